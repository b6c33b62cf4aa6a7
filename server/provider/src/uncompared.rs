//! The configured values that cannot be held against the cluster: those that are unknown, and those
//! that rest on an assumption.

use kubetf_hcl::{Instance, Span, UnknownReason, Value};
use kubetf_kubernetes::{ApiResource, FieldPath};

use crate::convert::children;
use crate::desired::{DesiredObject, Family};
use crate::state::InstanceState;
use crate::{arguments, kubectl, manifest, typed};

#[derive(Clone, Debug)]
pub struct UncomparedField {
    /// The field in the API. It is empty for an argument that is no part of the object.
    pub path: FieldPath,
    /// If it is known only after apply, the plan surely shows a change.
    pub reason: UnknownReason,
    /// A change to it replaces the object, or may.
    pub replaces: bool,
}

impl UncomparedField {
    pub fn surely_replaces(&self) -> bool {
        self.replaces && self.reason.is_after_apply
    }
}

/// Without what `ignore_changes` keeps out of the plan.
pub fn uncompared(
    desired: &DesiredObject,
    kind: Option<&ApiResource>,
    recorded: Option<&InstanceState>,
) -> Vec<UncomparedField> {
    let instance = &desired.instance;
    let is_certain = instance.body.is_wholly_known() && instance.assumptions.is_empty();
    if is_certain || instance.lifecycle.ignore_changes.iter().any(Vec::is_empty) {
        return Vec::new();
    }
    let mut found = match desired.family {
        Family::Typed | Family::Partial => typed::uncompared(desired, recorded),
        Family::Manifest | Family::Kubectl => untyped(desired, kind),
    };
    // Another `count` or `for_each` may take the instance away.
    if let Some(assumption) =
        instance.assumptions.iter().find(|assumption| assumption.span.is_nowhere())
    {
        found.push(UncomparedField {
            path: FieldPath::default(),
            reason: assumption.reason.clone().into(),
            replaces: true,
        });
    }
    found
}

/// Why a value is uncompared, given the expression that it is written as.
pub(crate) fn reason(
    instance: &Instance,
    value: &Value,
    expression: Span,
) -> Option<UnknownReason> {
    value.unknown_reason().or_else(|| assumed_in(instance, expression))
}

fn assumed_in(instance: &Instance, expression: Span) -> Option<UnknownReason> {
    let mut assumptions =
        instance.assumptions.iter().filter(|assumption| !assumption.span.is_nowhere());
    Some(assumptions.find(|assumption| expression.contains(assumption.span))?.reason.clone().into())
}

/// Why the object's name or namespace may turn out to be another.
pub(crate) fn assumed_identity(desired: &DesiredObject) -> Option<UnknownReason> {
    let instance = &desired.instance;
    let whole = ["manifest", "yaml_body"].into_iter().find_map(|name| instance.body.entry(name));
    let metadata = desired.written.entry("metadata")?;
    ["name", "namespace"].into_iter().find_map(|name| {
        // The field may be written in a local or a file, and then only an expression around it is
        // in this block.
        let mut entries =
            [Some(metadata.value.entry(name)?), Some(metadata), whole].into_iter().flatten();
        let innermost = entries.find(|entry| instance.block.span.contains(entry.value_span))?;
        assumed_in(instance, innermost.value_span)
    })
}

fn untyped(desired: &DesiredObject, kind: Option<&ApiResource>) -> Vec<UncomparedField> {
    let instance = &desired.instance;
    let is_manifest = desired.family == Family::Manifest;
    let main = if is_manifest { "manifest" } else { "yaml_body" };
    let mut found = Vec::new();
    for entry in instance.body.as_object().map(|body| body.entries()).unwrap_or_default() {
        if entry.key != main
            && !kubectl::ignores(instance, &entry.key)
            && let Some(reason) = reason(instance, &entry.value, entry.value_span)
        {
            found.push(UncomparedField { path: FieldPath::default(), reason, replaces: false });
        }
    }
    let Some(entry) = instance.body.entry(main).filter(|_| !kubectl::ignores(instance, main))
    else {
        return found;
    };

    let mut unknown = Vec::new();
    unknown_fields(&desired.written, &mut FieldPath::default(), &mut unknown);
    if is_manifest {
        unknown.retain(|(path, _)| {
            !manifest::ignored_paths(instance).any(|ignored| path.starts_with(&ignored))
        });
    } else if unknown.is_empty() {
        // It may be in a comment, which is still a change to the text.
        unknown.extend(entry.value.unknown_reason().map(|reason| (FieldPath::default(), reason)));
    }
    let always_replaces = match is_manifest {
        true => kind.is_some_and(manifest::is_schemaless),
        false => arguments::flag(&instance.body, "force_new") == Some(true),
    };
    for (path, mut reason) in unknown {
        let identity = ["apiVersion", "kind", "metadata.name", "metadata.namespace"]
            .map(FieldPath::from_dotted);
        let may_be_identity = identity.iter().any(|field| field.starts_with(&path));
        // kubectl_manifest does not read a body that is partly unknown, and a part above the name
        // may be known to Terraform.
        if may_be_identity && !always_replaces && !(is_manifest && identity.contains(&path)) {
            reason.is_after_apply = false;
        }
        found.push(UncomparedField { path, reason, replaces: may_be_identity || always_replaces });
    }
    if let Some(reason) = assumed_identity(desired) {
        found.push(UncomparedField {
            path: FieldPath::from_dotted("metadata.name"),
            reason,
            replaces: true,
        });
    } else if let Some(reason) = assumed_in(instance, entry.value_span) {
        found.push(UncomparedField {
            path: FieldPath::default(),
            reason,
            replaces: always_replaces,
        });
    }
    found
}

fn unknown_fields(
    value: &Value,
    path: &mut FieldPath,
    found: &mut Vec<(FieldPath, UnknownReason)>,
) {
    let Some(reason) = value.unknown_reason() else { return };
    let before = found.len();
    for (step, member) in children(value) {
        path.0.push(step);
        unknown_fields(member, path, found);
        path.0.pop();
    }
    if found.len() == before {
        found.push((path.clone(), reason));
    }
}
