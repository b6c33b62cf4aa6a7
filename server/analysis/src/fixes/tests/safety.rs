//! What `--fix` may remove: only what is dead for every value of the variables, and has no right
//! spelling.

use super::{offered, pod};
use crate::fixture::Fixture;

#[track_caller]
fn is_safe(title: &str, text: &str) -> bool {
    offered(&Fixture::new(text), title).unwrap().safe
}

#[test]
fn an_argument_that_a_neighbour_switches_off_was_meant() {
    let service = "resource \"kubernetes_service_v1\" \"a\" {\n  metadata { name = \"a\" }\n  \
        spec {\n    \
        type = \"ClusterIP\"\n    load_balancer_class = \"example.com/a\"\n    \
        port { port = 80 }\n  }\n}";
    assert!(!is_safe("Remove it", service));
    let autoscaler = "resource \"kubernetes_horizontal_pod_autoscaler_v2\" \"a\" {\n  \
        metadata { name = \"a\" }\n  spec {\n    \
        max_replicas = 2\n    scale_target_ref {\n      api_version = \"apps/v1\"\n      \
        kind = \"Deployment\"\n      name = \"a\"\n    }\n    \
        metric {\n      type = \"Resource\"\n      resource {\n        name = \"cpu\"\n        \
        target {\n          \
        type = \"AverageValue\"\n          average_value = \"1\"\n          \
        average_utilization = 80\n        }\n      }\n    }\n  }\n}";
    assert!(!is_safe("Remove it", autoscaler));
}

#[test]
fn an_empty_value_is_dead_only_where_nothing_else_can_take_its_place() {
    let variable = "variable \"extra\" {\n  default = {}\n}\n";
    let with = |container: &str| {
        format!("{variable}{}", pod("a", &format!("\n      containers = [{container}]")))
    };
    let container = "{ name = \"a\", image = \"a\", args = [] }";
    assert!(is_safe("Remove `spec", &with(container)));
    assert!(is_safe("Remove `spec", &with(&format!("merge({{}}, {container})"))));
    assert!(!is_safe("Remove `spec", &with(&format!("merge(var.extra, {container})"))));
}

#[test]
fn a_block_that_is_switched_off_may_need_a_shared_value() {
    let local = "locals {\n  container = { name = \"a\", image = \"a\", args = [] }\n}\n";
    let user = |name| pod(name, "\n      containers = [local.container]");
    let off = user("b").replace("  manifest =", "  count = 0\n  manifest =");
    assert!(is_safe("Remove `spec", &format!("{local}{}", user("a"))));
    assert!(!is_safe("Remove `spec", &format!("{local}{}{off}", user("a"))));
}

#[test]
fn a_namespace_is_dead_only_on_a_fixed_kind_that_has_no_namespaced_twin() {
    let with = |version: &str, kind: &str| {
        format!(
            "variable \"kind\" {{\n  default = \"Namespace\"\n}}\n\
             resource \"kubernetes_manifest\" \"a\" {{\n  manifest = {{\n    \
             apiVersion = \"{version}\"\n    kind = {kind}\n    \
             metadata = {{ name = \"a\", namespace = \"shop\" }}\n  }}\n}}"
        )
    };
    assert!(is_safe("Remove `metadata", &with("v1", "\"Namespace\"")));
    assert!(!is_safe("Remove `metadata", &with("v1", "var.kind")));
    assert!(!is_safe("Remove `metadata", &with("rbac.authorization.k8s.io/v1", "\"ClusterRole\"")));
}
