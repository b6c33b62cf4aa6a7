//! Reports `rejected` where admission misses something in a dry run, such as an account or a class,
//! and neither this apply nor another unit creates it.

use kubetf_finding::Skip;
use kubetf_kubernetes::Live;
use kubetf_kubernetes::api_status::Rejection;

use super::dry_run_rejection::{may_be_resolved, rejected};
use crate::check::{CheckContext, DryRun};
use crate::neighbours::{Neighbour, Topic};
use crate::object::Object;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object, dry_run: &DryRun<'_>) {
    let Some(Rejection::MissingDependency(server_message)) = dry_run.rejection(object) else {
        return;
    };
    let lower_case = server_message.to_lowercase();
    let mut others = cx.objects().iter().filter(|other| !std::ptr::eq(other.as_ref(), object));
    if cx.opaque_installer().is_some() || others.any(|other| may_supply(other, &lower_case)) {
        cx.skip(may_be_resolved(object, &server_message));
    } else if let Some(creator) = creator_elsewhere(cx, object, &server_message) {
        cx.skip(Skip::of_checks(format!(
            "no dry run of `{}` until {} is applied: {server_message}",
            object.address(),
            creator.label()
        )));
    } else {
        cx.report(rejected(object, &server_message));
    }
}

/// The resource of another unit that creates an object which the server's message names.
fn creator_elsewhere<'a>(
    cx: &CheckContext<'a>,
    object: &Object,
    server_message: &str,
) -> Option<&'a Neighbour> {
    let provider = &object.instance().provider;
    let targets = object.references.iter().filter_map(|reference| object.target_of(reference));
    targets
        .filter(|target| server_message.contains(target.name.as_str()))
        .filter(|target| cx.live(provider, target) == Live::Absent)
        .find_map(|target| cx.neighbour(provider, Topic::creator(&target)))
}

/// Whether apply writes this object, and the server's message, in lower case, may be about it.
fn may_supply(object: &Object, server_message: &str) -> bool {
    let is_in_sync = object
        .planned_change
        .as_ref()
        .is_some_and(|planned| planned.request.is_none() && !planned.replaces());
    if is_in_sync {
        return false;
    }
    let (Some(kind), Some(object_ref)) = (&object.api_resource, &object.object_ref) else {
        return true;
    };
    // A custom resource's operator may create anything. The server's own admission names what it
    // misses, but a policy may give only the kind.
    kind.is_custom
        || server_message.contains(&object_ref.name.to_lowercase())
        || server_message.contains("denied")
            && server_message.contains(&kind.gvk.kind.to_lowercase())
}

#[cfg(test)]
mod tests {
    use crate::fixes::tests::describe;

    const POD: &str = r#"
resource "kubernetes_manifest" "web" {
  manifest = {
    apiVersion = "v1"
    kind       = "Pod"
    metadata   = { name = "web", namespace = "shop" }
    spec       = { serviceAccountName = "runner", containers = [{ name = "web", image = "web" }] }
  }
}
#- live
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
#- dry-run
web:
  status:
    code: 403
    message: 'pods "web" is forbidden: serviceaccount "runner" not found'"#;

    #[test]
    fn the_rejection_takes_the_place_of_the_dangling_reference() {
        insta::assert_snapshot!(describe(POD), @r#"
        main.tf:1 rejected the cluster refuses Pod shop/web: serviceaccount "runner" not found
        skipped: not checked against the state: there is none
        "#);
    }

    #[test]
    fn the_same_apply_may_create_what_is_missing() {
        let account = r#"
resource "kubernetes_service_account_v1" "runner" {
  metadata {
    name      = "runner"
    namespace = "shop"
  }
}"#;
        let text = format!("{account}{POD}");
        insta::assert_snapshot!(describe(&text), @r#"
        skipped: no dry run of `kubernetes_manifest.web`, as this apply may change the answer: serviceaccount "runner" not found
        skipped: not checked against the state: there is none
        "#);
    }
}
