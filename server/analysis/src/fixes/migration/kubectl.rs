//! Rewrites a `kubectl_manifest`, and the references to it, for `kubernetes_manifest`.

use kubetf_conversion::to_json;
use kubetf_generation::normalize;
use kubetf_hcl::ast::{Attribute, Block, Call, Expr, ExprKind};
use kubetf_hcl::yaml::{self, Dialect};
use kubetf_hcl::{Entry, ProviderAddress, Span, Value, types, write};
use kubetf_kubernetes::{FieldPath, validate};
use kubetf_provider::{DesiredObject, is_schemaless};

use super::key_order::in_written_order;
use super::uses::Use;
use crate::fixes::edit_builder::EditBuilder;
use crate::fixes::{arguments, syntax};
use crate::{Analysis, CheckedObject};

pub(super) const OLD_TYPE: &str = "kubectl_manifest";
pub(super) const NEW_TYPE: &str = "kubernetes_manifest";

const KEPT_ARGUMENTS: [&str; 4] = ["count", "for_each", "depends_on", "yaml_body"];
/// Any other argument has no counterpart, and dropping it could do harm, as with `apply_only`.
const DROPPED_ARGUMENTS: [&str; 5] =
    ["force_conflicts", "server_side_apply", "validate_schema", "wait", "wait_for_rollout"];

pub(super) struct KubectlRewrite<'a> {
    block: &'a Block,
    yaml_body: &'a Attribute,
    form: YamlBodyForm<'a>,
    /// The arguments of `field_manager` that keep apply writing as kubectl did.
    field_manager: Vec<String>,
    awaits_rollout: bool,
}

/// How `yaml_body` is written, which decides how it becomes `manifest`.
enum YamlBodyForm<'a> {
    /// A call of `yamlencode` or `jsonencode` gives way to this argument.
    Encoded(&'a Expr),
    /// YAML with nothing to evaluate and no comment to lose becomes this object.
    Literal(Value),
    /// Anything else is wrapped in `yamldecode`.
    Other,
}

impl<'a> KubectlRewrite<'a> {
    pub fn plan(
        analysis: &Analysis,
        block: &'a Block,
        uses: &[Use],
        objects: &[&CheckedObject],
    ) -> Option<KubectlRewrite<'a>> {
        let first = objects.first()?;
        let yaml_body = block.body.attribute("yaml_body")?;
        let can_rewrite = has_counterparts(block)
            && uses.iter().all(can_rewrite_use)
            && objects.iter().all(|object| is_convertible(analysis, object));
        if !can_rewrite {
            return None;
        }

        Some(KubectlRewrite {
            block,
            yaml_body,
            form: YamlBodyForm::of(analysis, &yaml_body.value, first),
            field_manager: field_manager_arguments(first),
            awaits_rollout: awaits_rollout(flag(first, "wait_for_rollout"), objects),
        })
    }

    /// What the new block evaluates to. Returns `None` if `yamldecode` would read the YAML
    /// otherwise than kubectl did.
    pub fn body(&self, object: &CheckedObject) -> Option<Value> {
        let manifest = match &self.form {
            YamlBodyForm::Literal(value) => value.clone(),
            YamlBodyForm::Encoded(_) => object.desired.written.clone(),
            YamlBodyForm::Other => {
                let text = object.instance().body.get("yaml_body")?;
                let documents = yaml::decode(text, Dialect::Terraform).ok()?;
                let [only] = &documents[..] else { return None };
                if to_json(only) != to_json(&object.desired.written) {
                    return None;
                }
                only.clone()
            }
        };
        let entry = Entry::at("manifest", manifest, self.yaml_body.name.span);
        Some(Value::object(vec![entry], false, self.block.header))
    }

    pub fn write(&self, builder: &mut EditBuilder, uses: &[Use]) -> Option<()> {
        self.write_manifest(builder)?;
        for argument in &self.block.body.attributes {
            if DROPPED_ARGUMENTS.contains(&argument.name.text.as_str()) {
                builder.remove(syntax::attribute_span(argument))?;
            }
        }

        let field_manager = write::bracketed("field_manager {", self.field_manager.clone(), "}");
        builder.add_to_block(self.block, &field_manager)?;
        if self.awaits_rollout {
            arguments::set_in_nested_block(builder, self.block, "wait", "rollout", "true")?;
        }

        for attribute in uses.iter().filter_map(|found| found.attribute.as_ref()) {
            builder.replace(attribute.span, new_attribute(&attribute.text)?)?;
        }
        Some(())
    }

    fn write_manifest(&self, builder: &mut EditBuilder) -> Option<()> {
        let old = self.yaml_body.value.span;
        builder.replace(self.yaml_body.name.span, "manifest")?;
        match &self.form {
            YamlBodyForm::Literal(value) => {
                // In a file with CRLF line endings, a heredoc would add to its string.
                let has_crlf = builder.sources().locate(old)?.file.text.contains('\r');
                let write_value = if has_crlf { write::value } else { write::value_with_heredocs };
                builder.replace(old, &write_value(value)?)
            }
            YamlBodyForm::Encoded(argument) => {
                builder.replace(Span { end: argument.span.start, ..old }, "")?;
                builder.replace(Span { start: argument.span.end, ..old }, "")
            }
            YamlBodyForm::Other => builder.surround(old, "yamldecode(", ")"),
        }
    }
}

impl<'a> YamlBodyForm<'a> {
    fn of(analysis: &Analysis, yaml_body: &'a Expr, object: &CheckedObject) -> YamlBodyForm<'a> {
        let location = analysis.input.evaluation.sources.locate(yaml_body.span);
        let code = location.as_ref().map_or("", |location| location.text());
        if let ExprKind::Call(call) = &yaml_body.kind
            && let Some(argument) = encoded_argument(call, code)
        {
            return YamlBodyForm::Encoded(argument);
        }

        if let Some(gvk) = object.gvk()
            && syntax::is_literal(yaml_body)
            && !code.contains('#')
        {
            let written = &object.desired.written;
            let normalized = normalize(&to_json(written), gvk, object.api_resource.as_deref());
            return YamlBodyForm::Literal(in_written_order(&normalized, Some(written)));
        }
        YamlBodyForm::Other
    }
}

/// The argument of a `yamlencode` or `jsonencode` call, if it can stand without the call. `code` is
/// the call's text.
fn encoded_argument<'a>(call: &'a Call, code: &str) -> Option<&'a Expr> {
    let name = call.name.text.as_str();
    let [argument] = &call.arguments[..] else { return None };
    if !matches!(name, "yamlencode" | "jsonencode") || call.expands_last_argument {
        return None;
    }

    // The call's parentheses allow line breaks that a bare expression may not.
    let has_own_brackets = matches!(argument.kind, ExprKind::Object(_) | ExprKind::Call(_));
    let inside = code.strip_prefix(name)?.strip_prefix('(')?;
    if inside.starts_with(char::is_whitespace) || (code.contains('\n') && !has_own_brackets) {
        return None;
    }
    Some(argument)
}

/// Whether every argument and nested block can be kept or safely dropped.
fn has_counterparts(block: &Block) -> bool {
    let has_known_arguments = block.body.attributes.iter().all(|argument| {
        let name = argument.name.text.as_str();
        KEPT_ARGUMENTS.contains(&name)
            || (DROPPED_ARGUMENTS.contains(&name) && syntax::is_literal(&argument.value))
    });
    let has_portable_blocks = block.body.blocks.iter().all(|nested| {
        nested.kind.text == "lifecycle" && nested.body.attribute("ignore_changes").is_none()
    });
    has_known_arguments && has_portable_blocks
}

fn can_rewrite_use(found: &Use) -> bool {
    match &found.attribute {
        Some(attribute) => new_attribute(&attribute.text).is_some(),
        None => found.argument == "depends_on",
    }
}

/// What takes the place of an attribute of the old resource in a reference.
fn new_attribute(old: &str) -> Option<&'static str> {
    match old {
        "api_version" => Some("manifest.apiVersion"),
        "kind" => Some("manifest.kind"),
        "name" => Some("manifest.metadata.name"),
        "namespace" => Some("manifest.metadata.namespace"),
        _ => None,
    }
}

fn flag(object: &CheckedObject, argument: &str) -> Option<bool> {
    types::to_bool(object.instance().body.get(argument)?).ok()?
}

fn field_manager_arguments(object: &CheckedObject) -> Vec<String> {
    let force = "force_conflicts = true".to_owned();
    if flag(object, "server_side_apply") != Some(true) {
        // Client-side apply takes any field without asking, and leaves its own name on those that
        // it set.
        return vec![force];
    }
    let mut arguments = vec!["name = \"kubectl\"".to_owned()];
    if flag(object, "force_conflicts") == Some(true) {
        arguments.push(force);
    }
    arguments
}

/// `wait_for_rollout` is on by default, but only for a Deployment does every kubectl provider then
/// wait.
fn awaits_rollout(wait_for_rollout: Option<bool>, objects: &[&CheckedObject]) -> bool {
    let awaited_kinds: &[&str] = match wait_for_rollout {
        Some(true) => &["Deployment", "DaemonSet", "StatefulSet"],
        Some(false) => &[],
        None => &["Deployment"],
    };
    objects.iter().all(|object| {
        object.gvk().is_some_and(|gvk| awaited_kinds.iter().any(|kind| gvk.is("apps", kind)))
    })
}

/// `kubernetes_manifest` prints Secrets in its plans. On every change it also replaces an object
/// whose kind has no schema.
fn is_convertible(analysis: &Analysis, object: &CheckedObject) -> bool {
    let provider = &object.instance().provider;
    provider.alias.is_none()
        && stays_in_its_cluster(analysis, provider)
        && object.api_resource.as_ref().is_some_and(|resource| !is_schemaless(resource))
        && !object.desired.is_sensitive(&FieldPath::default())
}

/// Whether no default `kubernetes` provider is known to use another cluster than `kubectl`.
fn stays_in_its_cluster(analysis: &Analysis, kubectl: &ProviderAddress) -> bool {
    let input = &analysis.input;
    let providers = input.bindings.keys();
    let mut defaults =
        providers.filter(|other| other.name == "kubernetes" && other.alias.is_none());
    defaults.all(|kubernetes| {
        let are_bound =
            input.connection(kubernetes).is_some() && input.connection(kubectl).is_some();
        !are_bound || input.cluster_id(kubernetes) == input.cluster_id(kubectl)
    })
}

/// Whether the stricter provider takes the object as it is.
pub(super) fn converges(old: &CheckedObject, new: &DesiredObject) -> bool {
    let Some(resource) = old.api_resource.as_deref() else { return false };
    let prepared = new.prepare(Some(resource));
    validate(&prepared.object, resource, None).is_empty()
        && old.desired.findings.is_empty()
        && new.findings.is_empty()
        && prepared.findings.is_empty()
        && prepared.null_objects.is_empty()
}
