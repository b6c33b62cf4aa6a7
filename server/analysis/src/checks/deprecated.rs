//! Reports `deprecated` for a resource type, an API, an argument, a field or an annotation that will
//! be removed.

use kubetf_finding::{Action, Code, Finding, ProposedFix};
use kubetf_kubernetes::{FieldPath, deprecation};

use crate::check::CheckContext;
use crate::object::Object;
use crate::schema_lookup::SchemaError;
use crate::state_index::StateMatch;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) {
    // An API that is gone is past being deprecated.
    if matches!(object.schema.error.as_deref(), Some(SchemaError::UnservedVersion { .. })) {
        return;
    }
    if let Some(finding) = deprecated_type(cx, object).or_else(|| deprecated_api(object)) {
        cx.report(finding);
    } else if let Some((span, message)) = object.desired.deprecated_argument() {
        cx.report(object.finding_on(Code::Deprecated, span, message));
    }

    // A dry run gives the server's own warnings.
    let has_dry_runs = object.schema.is_served && cx.options().dry_run;
    if let Some(kind) = &object.api_resource
        && !has_dry_runs
    {
        let (body, minor) = (&object.prepared.object, object.schema.minor_version);
        for (path, message) in deprecation::deprecated_fields(body, kind, minor) {
            cx.report(object.finding_at(Code::Deprecated, &path, message));
        }
    }
}

fn deprecated_type(cx: &CheckContext<'_>, object: &Object) -> Option<Finding> {
    // The provider deprecates its types from version 3 on.
    if cx.options().provider_version.is_some_and(|(major, _)| major < 3) {
        return None;
    }
    let successor = object.desired.successor_type()?;
    let message = format!(
        "{} is deprecated in favour of {successor}; renaming the type by hand would delete the \
         object",
        object.address().resource_type
    );
    Some(object.finding(Code::Deprecated, message).with_fix(migrate_fix(successor)))
}

fn deprecated_api(object: &Object) -> Option<Finding> {
    let gvk = object.gvk()?;
    let deprecation = deprecation::lookup(gvk)?;
    if !deprecation.is_deprecated_in(object.schema.minor_version) {
        return None;
    }

    let mut message = format!(
        "{} {} is deprecated since Kubernetes 1.{}",
        gvk.api_version(),
        gvk.kind,
        deprecation.deprecated_in
    );
    if let Some(minor) = deprecation.removed_in {
        message += &format!(" and is not served from 1.{minor} on");
    }
    let mut fix = None;
    if let Some(version) = deprecation.replacement {
        message += &format!("; use {version}");
        if !object.desired.has_fixed_api_version() {
            fix = Some(change_version_fix(object, version));
        }
    } else if let Some(note) = deprecation.note {
        message += &format!("; {note}");
    }
    let path = FieldPath::from_dotted("apiVersion");
    Some(object.finding_at(Code::Deprecated, &path, message).with_fixes(fix))
}

pub(super) fn migrate_fix(successor: &str) -> ProposedFix {
    let title = format!("Migrate to {successor}, keeping the live object");
    ProposedFix::new(title, Action::Migrate(successor.into()))
}

/// The title warns that both providers replace an object whose `apiVersion` changes.
pub(super) fn change_version_fix(object: &Object, version: &str) -> ProposedFix {
    let risk = match object.state_match {
        StateMatch::InState(_) => " (replaces the object)",
        StateMatch::Unknown => " (replaces the object if it is applied)",
        _ => "",
    };
    let action = Action::set_field(FieldPath::from_dotted("apiVersion"), version);
    ProposedFix::new(format!("Change `apiVersion` to \"{version}\"{risk}"), action)
}

#[cfg(test)]
mod tests {
    use crate::fixes::tests::describe;
    use crate::fixture::samples::service;

    #[test]
    fn an_old_wait_argument_is_deprecated() {
        let text = service(r#"wait_for = { fields = { "spec.clusterIP" = "*" } }"#);
        insta::assert_snapshot!(describe(&text), @r"
        main.tf:8 deprecated `wait_for` is deprecated; use a `wait` block
        skipped: not checked against the cluster: kubetf is offline; not checked against the state: there is none
        ");
    }
}
