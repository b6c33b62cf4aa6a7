//! Reports a replacement that no live field causes: a new name, a taint, a trigger, a value that is
//! known only after apply, or an import of another object. The code is `data-loss` or
//! `pending-replace`.

use kubetf_finding::{Action, Code, Finding, ProposedFix};
use kubetf_kubernetes::{FieldPath, Json, Live, ObjectRef};

use crate::check::CheckContext;
use crate::object::{NAME_IS_TAKEN, Object};
use crate::state_index::StateMatch;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) {
    let finding = match &object.state_match {
        StateMatch::InState(_) => of_applied_object(object),
        StateMatch::Imported => of_imported_object(object),
        // Whatever the state holds, this apply deletes the imported object and creates the
        // configured one.
        StateMatch::Unknown if object.live == Live::Absent => of_imported_object(object),
        _ => None,
    };
    if let Some(finding) = finding {
        cx.report(finding.with_fix(ProposedFix::plan()));
    }
}

fn of_applied_object(object: &Object) -> Option<Finding> {
    if let Some((path, applied)) = object.changed_identity() {
        let field = path.to_string();
        let written =
            if object.is_release() { field.trim_start_matches("metadata.") } else { &field };
        let finding = object.replacement_finding(Some(&path), &format!("`{written}` changed"));
        if object.desired.is_sensitive(&path) {
            return Some(finding);
        }
        let title = format!("Keep the applied value {}", applied.to_short_string());
        return Some(finding.with_fix(ProposedFix::new(title, Action::set_field(path, applied))));
    }
    if object.is_deleted_outside_terraform() {
        return None;
    }
    if object.state.as_ref()?.tainted {
        let cause = "it is tainted, since its last apply failed (`terraform untaint` keeps it)";
        return Some(object.replacement_finding(None, cause));
    }
    if let Some(trigger) = object.instance().lifecycle.replace_trigger
        && trigger.is_certain
    {
        let finding = under_same_name(object, None, "a resource in `replace_triggered_by` changes");
        return Some(Finding { span: trigger.span, ..finding });
    }

    // Terraform takes a value that it does not know yet for a new one.
    let field = object.uncompared.iter().find(|field| field.surely_replaces())?;
    if field.path.0.is_empty() {
        let cause = format!("its configuration is known only after apply ({})", field.reason);
        return Some(under_same_name(object, None, &cause));
    }
    let cause = format!(
        "`{}` is known only after apply ({}) and cannot change in place",
        field.path, field.reason
    );
    Some(under_same_name(object, Some(&field.path), &cause))
}

/// A replacement that keeps the object's name fails under `create_before_destroy`.
fn under_same_name(object: &Object, path: Option<&FieldPath>, cause: &str) -> Finding {
    let replacement = object.replacement_finding(path, cause);
    if object.live_object().is_none() || !object.is_blocked_by_its_name() {
        return replacement;
    }
    let message = format!("{cause}; {NAME_IS_TAKEN}");
    let blocked = object.finding_on(Code::ImmutableField, replacement.span, message);
    Finding { path: replacement.path, ..blocked }
}

/// Terraform imports the object that the ID names, and then replaces it to give it the configured
/// name.
fn of_imported_object(object: &Object) -> Option<Finding> {
    let imported = object.former.as_ref()?;
    if !matches!(imported.live, Live::Present(_)) {
        return None;
    }
    let (path, value) = differing_field(object, &imported.object_ref)?;
    let cause =
        format!("the `import` block names {}, which differs in `{path}`", imported.object_ref);
    let finding = object.replacement_finding(Some(&path), &cause);
    let title = format!("Take the imported value {}", value.to_short_string());
    Some(finding.with_fix(ProposedFix::new(title, Action::set_field(path, value))))
}

/// The field in which the imported object differs from the configured one, and its value there.
fn differing_field(object: &Object, imported: &ObjectRef) -> Option<(FieldPath, Json)> {
    let configured = object.object_ref.as_ref()?;
    let fields = [
        ("metadata.name", Some(&imported.name), Some(&configured.name)),
        ("metadata.namespace", imported.namespace.as_ref(), configured.namespace.as_ref()),
    ];
    for (field, imported, configured) in fields {
        let path = FieldPath::from_dotted(field);
        if imported != configured
            && let Some(imported) = imported
            && !object.desired.ignores_changes(&path)
        {
            return Some((path, Json::String(imported.clone())));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use crate::fixture::samples::{namespace_block, namespaces};
    use crate::fixture::{check, listing};

    #[test]
    fn a_new_name_replaces_the_object() {
        let renamed = |extra| {
            namespace_block("a", "store", "", extra)
                + &namespaces(&["shop"], &[("kubernetes_manifest.a", "shop")])
        };
        check(&renamed("").replacen("} }\n", "} } # expect: data-loss\n", 1));
        check(&renamed("lifecycle { ignore_changes = [manifest.metadata] }"));
    }

    #[test]
    fn a_replacement_that_prevent_destroy_stops_says_so() {
        let analysis = check(
            r#"
resource "kubernetes_namespace_v1" "a" {
  metadata { name = "new" } # expect: data-loss
  lifecycle { prevent_destroy = true }
}
#- live
{apiVersion: v1, kind: Namespace, metadata: {name: old}}
#- state
kubernetes_namespace_v1.a: {id: old, metadata: [{name: old}]}"#,
        );
        assert!(
            listing(&analysis)[0].ends_with("`prevent_destroy` fails the plan"),
            "{:?}",
            listing(&analysis)
        );
    }
}
