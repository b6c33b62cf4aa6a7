//! What changes inside a `kubectl_manifest`, and in references to it, when it becomes a
//! `kubernetes_manifest`.

use kubetf_hcl::ast::{Attribute, Block, Expr, ExprKind};
use kubetf_hcl::yaml::{self, Dialect};
use kubetf_hcl::{Entry, Span, Value, types, write};
use kubetf_kubernetes::{FieldPath, validate};
use kubetf_provider::convert::to_json;
use kubetf_provider::{DesiredObject, manifest};

use super::uses::Use;
use crate::convert::{in_written_order, normalize};
use crate::fixes::edit_builder::EditBuilder;
use crate::fixes::{arguments, syntax};
use crate::{Analysis, CheckedObject};

pub(super) const SUCCESSOR: &str = "kubernetes_manifest";

const KEPT: [&str; 4] = ["count", "for_each", "depends_on", "yaml_body"];
/// Any other argument has no counterpart, and dropping it could do harm, as with `apply_only`.
const DROPPED: [&str; 5] =
    ["force_conflicts", "server_side_apply", "validate_schema", "wait", "wait_for_rollout"];

pub(super) struct KubectlRewrite<'a> {
    block: &'a Block,
    yaml_body: &'a Attribute,
    form: YamlBodyForm<'a>,
    uses: &'a [Use<'a>],
    /// The arguments of `field_manager` that go on writing as kubectl did.
    field_manager: Vec<String>,
    awaits_rollout: bool,
}

enum YamlBodyForm<'a> {
    /// The argument of `yamlencode`.
    Encoded(&'a Expr),
    /// YAML with nothing to evaluate and no comment to lose becomes an object.
    Literal(Value),
    Decoded,
}

impl<'a> KubectlRewrite<'a> {
    pub fn plan(
        analysis: &Analysis,
        block: &'a Block,
        uses: &'a [Use<'a>],
        objects: &[&CheckedObject],
    ) -> Option<KubectlRewrite<'a>> {
        let (body, first) = (&block.body, objects.first()?);
        let is_known = |it: &Attribute| {
            KEPT.contains(&&*it.name.text)
                || (DROPPED.contains(&&*it.name.text) && syntax::is_literal(&it.value))
        };
        let is_portable = |it: &Block| {
            it.kind.text == "lifecycle" && it.body.attribute("ignore_changes").is_none()
        };
        let is_followed = |it: &Use<'_>| {
            it.attribute.map_or(it.argument == "depends_on", |name| reading(&name.text).is_some())
        };
        let has_counterpart =
            body.attributes.iter().all(is_known) && body.blocks.iter().all(|it| is_portable(it));
        if !(has_counterpart
            && uses.iter().all(is_followed)
            && objects.iter().all(|it| is_convertible(analysis, it)))
        {
            return None;
        }
        let setting = |name| types::to_bool(first.instance().body.get(name)?).ok()?;
        let flag = |name| setting(name) == Some(true);
        // Client-side apply takes any field without asking, and leaves its own name on those that
        // it set.
        let name = flag("server_side_apply").then(|| "name = \"kubectl\"".to_owned());
        let force = (name.is_none() || flag("force_conflicts"))
            .then(|| "force_conflicts = true".to_owned());
        // It is on unless it is switched off, but only for a Deployment does every kubectl provider
        // then wait.
        let awaited: &[&str] = match setting("wait_for_rollout") {
            Some(true) => &["Deployment", "DaemonSet", "StatefulSet"],
            Some(false) => &[],
            None => &["Deployment"],
        };
        let is_awaited = |it: &&CheckedObject| {
            it.gvk().is_some_and(|gvk| awaited.iter().any(|kind| gvk.is("apps", kind)))
        };
        let yaml_body = body.attribute("yaml_body")?;
        Some(KubectlRewrite {
            block,
            yaml_body,
            form: form(analysis, &yaml_body.value, first),
            uses,
            field_manager: name.into_iter().chain(force).collect(),
            awaits_rollout: objects.iter().all(is_awaited),
        })
    }

    /// What the new block evaluates to. `None` where `yamldecode` would read the YAML otherwise
    /// than kubectl did.
    pub fn body(&self, object: &CheckedObject) -> Option<Value> {
        let manifest = match &self.form {
            YamlBodyForm::Literal(value) => value.clone(),
            YamlBodyForm::Encoded(_) => object.desired.written.clone(),
            YamlBodyForm::Decoded => {
                let documents =
                    yaml::decode(object.instance().body.get("yaml_body")?, Dialect::Terraform)
                        .ok()?;
                let [only] = &documents[..] else { return None };
                (to_json(only) == to_json(&object.desired.written)).then(|| only.clone())?
            }
        };
        Some(Value::object(
            vec![Entry::at("manifest", manifest, self.yaml_body.name.span)],
            false,
            self.block.header,
        ))
    }

    pub fn write(&self, draft: &mut EditBuilder<'_>) -> Option<()> {
        let old = self.yaml_body.value.span;
        draft.replace(self.yaml_body.name.span, "manifest")?;
        match &self.form {
            YamlBodyForm::Literal(value) => {
                let has_crlf = draft.sources().locate(old)?.file.text.contains('\r');
                draft.replace(
                    old,
                    &if has_crlf {
                        write::value(value)
                    } else {
                        write::value_with_heredocs(value)
                    }?,
                )?;
            }
            YamlBodyForm::Encoded(inner) => {
                draft.replace(Span { end: inner.span.start, ..old }, "")?;
                draft.replace(Span { start: inner.span.end, ..old }, "")?;
            }
            YamlBodyForm::Decoded => draft.surround(old, "yamldecode(", ")")?,
        }
        for dropped in
            self.block.body.attributes.iter().filter(|it| DROPPED.contains(&&*it.name.text))
        {
            draft.remove(syntax::attribute_span(dropped))?;
        }
        arguments::add_to_block(
            draft,
            self.block,
            &write::bracketed("field_manager {", self.field_manager.clone(), "}"),
        )?;
        if self.awaits_rollout {
            arguments::set(draft, self.block, Some("wait"), "rollout", "true")?;
        }
        let mut attributes = self.uses.iter().filter_map(|it| it.attribute);
        attributes.try_for_each(|name| draft.replace(name.span, reading(&name.text)?))
    }
}

fn form<'a>(analysis: &Analysis, yaml_body: &'a Expr, object: &CheckedObject) -> YamlBodyForm<'a> {
    let written = &object.desired.written;
    let source = analysis.input.evaluation.sources.locate(yaml_body.span);
    let text = source.as_ref().map_or("", |at| at.text());
    match (&yaml_body.kind, object.gvk()) {
        (ExprKind::Call(call), _)
            if matches!(call.name.text.as_str(), "yamlencode" | "jsonencode") =>
        {
            match &call.arguments[..] {
                // Line breaks may stand inside the call's brackets that the bare argument does not
                // allow.
                [only]
                    if !call.expands_last_argument
                        && (matches!(only.kind, ExprKind::Object(_) | ExprKind::Call(_))
                            || !text.contains('\n')) =>
                {
                    let is_tight = text.starts_with(&format!("{}(", call.name.text))
                        && !text[call.name.text.len() + 1..].starts_with(char::is_whitespace);
                    if is_tight { YamlBodyForm::Encoded(only) } else { YamlBodyForm::Decoded }
                }
                _ => YamlBodyForm::Decoded,
            }
        }
        (_, Some(gvk)) if syntax::is_literal(yaml_body) && !text.contains('#') => {
            YamlBodyForm::Literal(in_written_order(
                &normalize(&to_json(written), gvk, object.api_resource.as_deref()),
                Some(written),
            ))
        }
        _ => YamlBodyForm::Decoded,
    }
}

/// What stands for an attribute of the old resource.
fn reading(attribute: &str) -> Option<&'static str> {
    Some(match attribute {
        "api_version" => "manifest.apiVersion",
        "kind" => "manifest.kind",
        "name" => "manifest.metadata.name",
        "namespace" => "manifest.metadata.namespace",
        _ => return None,
    })
}

/// `kubernetes_manifest` prints Secrets in its plans, and replaces on every change an object whose
/// kind has no schema.
fn is_convertible(analysis: &Analysis, object: &CheckedObject) -> bool {
    let (provider, world) = (&object.instance().provider, &analysis.input);
    let mut heirs =
        world.bindings.keys().filter(|other| other.name == "kubernetes" && other.alias.is_none());
    let is_same_cluster = heirs.all(|heir| {
        let are_bound = world.connection(heir).and(world.connection(provider)).is_some();
        !are_bound || world.cluster_id(heir) == world.cluster_id(provider)
    });
    let has_schema =
        object.api_resource.as_ref().is_some_and(|kind| !manifest::is_schemaless(kind));
    is_same_cluster
        && provider.alias.is_none()
        && has_schema
        && !object.desired.is_sensitive(&FieldPath::default())
}

/// Whether the stricter provider takes the object as it is.
pub(super) fn converges(object: &CheckedObject, desired: &DesiredObject) -> bool {
    let prepared = desired.prepare(object.api_resource.as_deref());
    let is_valid = object
        .api_resource
        .as_ref()
        .is_some_and(|kind| validate(&prepared.object, kind, None).is_empty());
    is_valid
        && object.desired.findings.is_empty()
        && desired.findings.is_empty()
        && prepared.findings.is_empty()
        && prepared.null_objects.is_empty()
}
