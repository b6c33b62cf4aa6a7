//! Reports `pending-destroy` or `data-loss` where the state has an object at an address that has
//! left the configuration.

use kubetf_finding::{Action, Code, Finding, ProposedFix, Skip};
use kubetf_kubernetes::snapshot::Unobserved;
use kubetf_kubernetes::{Catalog, Live};
use kubetf_provider::helm;

use crate::check::{CheckContext, Deletion};
use crate::neighbours::Topic;
use crate::object::lost_on_deletion;
use crate::report::start_of_root;
use crate::state_index::{OrphanReason, StateObject};

pub(super) fn check(cx: &CheckContext<'_>) {
    // A block that does not parse may be the one that has the address.
    if cx.has_syntax_errors() {
        return;
    }
    for deletion in cx.deletions() {
        let loss = lost_on_deletion(deletion.object, &deletion.live);
        if let Some(loss) = loss.as_ref().filter(|loss| !loss.is_certain) {
            let reason = format!(
                "apply uninstalls it, and deletes {}: the installed release was not seen",
                loss.what
            );
            cx.skip(Skip {
                risks_data: true,
                ..Skip::of_object(deletion.object.address.clone(), reason)
            });
        }
        cx.report(finding(
            cx,
            &deletion,
            loss.filter(|loss| loss.is_certain).map(|loss| loss.what),
        ));
    }
    for orphan in cx.orphans() {
        if orphan.reason.is_none() {
            cx.skip(may_be_deleted(&orphan.object));
        }
    }
}

fn finding(cx: &CheckContext<'_>, deletion: &Deletion<'_>, lost: Option<String>) -> Finding {
    let Deletion { object, object_ref, reason, .. } = deletion;
    let address = &object.address;
    let (span, cause) = match reason {
        OrphanReason::Key(span) => (*span, "is no longer among the instances"),
        OrphanReason::Block => (start_of_root(cx.evaluation()), "has left the configuration"),
    };
    let label = if object.has_sensitive_name() {
        format!("its {}", object_ref.gvk.kind)
    } else {
        object_ref.to_string()
    };
    let message = format!("`{address}` {cause}, so apply would delete {label}");
    let finding = match lost {
        Some(data) => Finding::new(Code::DataLoss, span, format!("{message}, and {data}")),
        None => Finding::new(Code::PendingDestroy, span, message),
    };
    let finding = with_other_manager(cx, deletion, finding);

    let keep = ProposedFix::new(
        "Keep the object: add a `removed` block without destroy",
        Action::AddRemoved(address.clone()),
    );
    Finding { address: Some(address.clone()), object_index: object.index, ..finding }
        .with_fixes([keep, ProposedFix::plan()])
}

/// Says so if another unit manages the object, or one that goes with its release.
fn with_other_manager(cx: &CheckContext<'_>, deletion: &Deletion<'_>, finding: Finding) -> Finding {
    let object = deletion.object;
    let Some(provider) = cx.provider_of(object).filter(|_| object.is_whole()) else {
        return finding;
    };
    let catalog = cx.catalog(provider).unwrap_or_else(|| Catalog::builtin());
    let Some(object_ref) = object.in_cluster(catalog) else { return finding };
    if let Some(manager) = cx.neighbour(provider, Topic::manager(&object_ref)) {
        return manager.loses_its_object(finding, "it");
    }
    if helm::is_release(&object_ref.gvk) {
        for installed in cx.deleted_on_uninstall(provider, &object_ref) {
            if let Some(manager) = cx.neighbour(provider, Topic::manager(&installed)) {
                return manager.loses_its_object(finding, &format!("its {}", installed.gvk.kind));
            }
        }
    }
    finding
}

/// An unknown `count` or `for_each`, or a module that cannot be read, may still have the address.
fn may_be_deleted(object: &StateObject) -> Skip {
    let mut reason =
        "kubetf cannot tell whether the configuration still has it, or apply deletes it".to_owned();
    let data = lost_on_deletion(object, &Live::Unobserved(Unobserved::Offline));
    if let Some(data) = &data {
        reason += &format!(", and {}", data.what);
    }
    Skip { risks_data: data.is_some(), ..Skip::of_object(object.address.clone(), reason) }
}

#[cfg(test)]
mod tests {
    use crate::fixture::check;
    use crate::fixture::samples::{namespace_block, namespaces};

    #[test]
    fn data_is_lost_only_where_the_destroy_is_certain_and_the_object_live() {
        let applied = [("kubernetes_manifest.a[0]", "shop")];
        check(
            &(namespace_block("a", "shop", "", "count = 0 # expect: data-loss")
                + &namespaces(&["shop"], &applied)),
        );
        check(&("locals {} # expect: data-loss".to_owned() + &namespaces(&["shop"], &applied)));
        check(&(namespace_block("a", "shop", "", "count = 0") + &namespaces(&[], &applied)));
        check(
            &(namespace_block("a", "shop", "", "count = var.n")
                + "variable \"n\" {}"
                + &namespaces(&["shop"], &applied)),
        );
        check(&("locals { a = } # expect: syntax".to_owned() + &namespaces(&["shop"], &applied)));
        let in_module = namespaces(&["shop"], &[("module.m.kubernetes_manifest.a", "shop")]);
        check(&("module \"m\" { source = \"example/m/kubernetes\" }".to_owned() + &in_module));
    }

    #[test]
    fn labelling_an_object_does_not_carry_it_over() {
        let labels = r#"resource "kubernetes_labels" "a" { # expect: data-loss
  api_version = "v1"
  kind        = "Namespace"
  metadata { name = "shop" }
  labels = { a = "b" }
}"#;
        check(
            &(labels.to_owned() + &namespaces(&["shop"], &[("kubernetes_manifest.old", "shop")])),
        );
    }
}
