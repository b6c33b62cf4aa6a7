//! Data that goes with a StatefulSet or a Secret, and data loss that only the state shows.

use crate::scenario::{Scenario, claim};

/// One StatefulSet of each family. `policy` is for `whenDeleted` and `whenScaled`.
fn stateful_sets(name: &str, policy: [&str; 2], replicas: u32, service: &str) -> String {
    let [deleted, scaled] = policy;
    let manifest = |name: String| {
        format!(
            r#"{{
    apiVersion = "apps/v1", kind = "StatefulSet", metadata = {{ name = "{name}", namespace = "NAMESPACE" }}
    spec = {{
      replicas = {replicas}, serviceName = "db", selector = {{ matchLabels = {{ app = "db" }} }}
      persistentVolumeClaimRetentionPolicy = {{ whenDeleted = "{deleted}", whenScaled = "{scaled}" }}
      template = {{
        metadata = {{ labels = {{ app = "db" }} }}, spec = {{ containers = [{{ name = "db", image = "db" }}] }}
      }}
      volumeClaimTemplates = [{{
        metadata = {{ name = "data" }}
        spec     = {{ accessModes = ["ReadWriteOnce"], resources = {{ requests = {{ storage = "1Gi" }} }} }}
      }}]
    }}
  }}"#
        )
    };
    format!(
        r#"
resource "kubernetes_manifest" "{name}_manifest" {{
  manifest = {}
}}
resource "kubectl_manifest" "{name}_kubectl" {{
  wait_for_rollout = false
  yaml_body = yamlencode({})
}}
resource "kubernetes_stateful_set_v1" "{name}_typed" {{
  wait_for_rollout = false
  metadata {{
    name      = "{name}"
    namespace = "NAMESPACE"
  }}
  spec {{
    service_name = "{service}"
    replicas     = {replicas}
    persistent_volume_claim_retention_policy {{
      when_deleted = "{deleted}"
      when_scaled  = "{scaled}"
    }}
    selector {{ match_labels = {{ app = "db" }} }}
    template {{
      metadata {{ labels = {{ app = "db" }} }}
      spec {{
        container {{
          name  = "db"
          image = "db"
        }}
      }}
    }}
    volume_claim_template {{
      metadata {{ name = "data" }}
      spec {{
        access_modes = ["ReadWriteOnce"]
        resources {{ requests = {{ storage = "1Gi" }} }}
      }}
    }}
  }}
}}
"#,
        manifest(format!("{name}-manifest-{service}")),
        manifest(format!("{name}-kubectl-{service}")),
    )
}

#[test]
fn a_stateful_set_loses_data_only_where_its_policy_deletes_claims() {
    let Some(scenario) = Scenario::new() else { return };
    let on_delete = ["Delete", "Retain"];
    let on_scale = ["Retain", "Delete"];
    scenario.write(
        "main.tf",
        &(stateful_sets("a", on_delete, 2, "db") + &stateful_sets("b", on_scale, 2, "db")),
    );
    scenario.apply_in_sync();

    let assert_lost = |text: String, action: &str, names: &str| {
        scenario.write("main.tf", &text);
        let plan = scenario.plan();
        assert!(plan.len() == 6 && plan.values().all(|planned| planned == action), "{plan:?}");
        scenario.check(&[]).assert_found("data-loss", names);
        scenario.check(&["--offline"]).assert_found("data-loss", names);
    };
    let both = |replicas, service| {
        stateful_sets("a", on_delete, replicas, service)
            + &stateful_sets("b", on_scale, replicas, service)
    };
    assert_lost(both(2, "other"), "replace", "a_typed a_manifest a_kubectl");
    assert_lost(both(1, "db"), "update", "b_typed b_manifest b_kubectl");
    assert_lost(both(3, "db"), "update", "");
    assert_lost(
        "provider \"kubernetes\" {}\n".to_owned(),
        "delete",
        "a_typed a_manifest a_kubectl",
    );
}

fn secret(name: &str, extra_lines: &str) -> String {
    format!(
        r#"
resource "kubernetes_secret_v1" "{name}" {{
  metadata {{
    name      = "{name}"
    namespace = "NAMESPACE"
  }}
  type = var.kind
  {extra_lines}
}}"#
    )
}

#[test]
fn a_secret_loses_data_only_where_the_configuration_does_not_have_it() {
    let Some(scenario) = Scenario::new() else { return };
    let ignoring = "lifecycle { ignore_changes = [data] }";
    let head = "provider \"kubernetes\" {}\nvariable \"kind\" { default = \"Opaque\" }";
    let text = [
        head.to_owned(),
        secret("filled", ignoring),
        secret("placeholder", &format!("data = {{ key = \"change me\" }}\n{ignoring}")),
        secret("empty", ignoring),
        secret("held", "data = { key = var.kind }"),
        r#"
resource "kubernetes_manifest" "manifest" {
  manifest = { apiVersion = "v1", kind = "Secret", metadata = { name = lower(basename(var.kind)), namespace = "NAMESPACE" } }
}"#
        .to_owned(),
    ];
    scenario.write("main.tf", &text.concat());
    scenario.apply_in_sync();
    for name in ["filled", "placeholder", "opaque"] {
        scenario.kubectl(&[
            "patch",
            "secret",
            name,
            "--patch",
            r#"{"stringData": {"key": "generated"}}"#,
        ]);
    }
    scenario.check(&[]).assert_found("data-loss", "");

    scenario.write("terraform.tfvars", r#"kind = "example.com/other""#);
    assert_eq!(scenario.plan().values().filter(|action| *action == "replace").count(), 5);
    scenario.check(&[]).assert_found("data-loss", "filled placeholder manifest");
    scenario.check(&["--offline"]).assert_skipped("filled placeholder empty");

    scenario.write("main.tf", head);
    scenario.check(&[]).assert_found("data-loss", "filled placeholder manifest");
}

#[test]
fn the_state_alone_shows_that_a_claim_is_replaced_or_removed() {
    let Some(scenario) = Scenario::new() else { return };
    let standard = |name| claim(name, r#""standard""#, "");
    scenario.write("main.tf", &["class", "name", "removed", "steady"].map(standard).concat());
    scenario.apply_in_sync();

    let renamed = standard("name").replace("= \"name\"", "= \"other\"");
    scenario.write("main.tf", &(claim("class", r#""ssd""#, "") + &renamed + &standard("steady")));
    scenario.check_against_plan().assert_found("data-loss", "class name removed");
    for unseen in [&["--offline"][..], &["--context", "nobody"]] {
        scenario.check(unseen).assert_found("data-loss", "class name removed");
    }
}
