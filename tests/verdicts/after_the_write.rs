//! What goes wrong once the provider has written an object: waits that cannot end, pods that are not
//! admitted, and values that stay. The real controllers run here.

use std::collections::BTreeSet;

use kubetf_testkit::{ControlPlane, Editor, LspClient, Project, eventually};
use serde_json::{Value, json};

/// `spec` and `container` are more arguments for those blocks.
fn workload(kind: &str, name: &str, arguments: &str, spec: &str, container: &str) -> String {
    format!(
        r#"resource "kubernetes_{kind}_v1" "{name}" {{
  {arguments}
  metadata {{
    name      = "{name}"
    namespace = kubernetes_namespace_v1.own.id
  }}
  spec {{
    {spec}
    selector {{ match_labels = {{ app = "{name}" }} }}
    template {{
      metadata {{ labels = {{ app = "{name}" }} }}
      spec {{
        container {{
          name  = "web"
          image = "web:1"
          {container}
        }}
      }}
    }}
  }}
}}
"#
    )
}

fn project_on(plane: &ControlPlane, labels: &str) -> Project {
    let project = Project::on(plane);
    let namespace = format!(
        "resource \"kubernetes_namespace_v1\" \"own\" {{\n  metadata {{\n    name = \"own\"\n    labels = {{ {labels} }}\n  }}\n}}\n"
    );
    project.write("namespace.tf", namespace).terraform(&["init"]).ok();
    project
}

fn addresses_with(project: &Project, code: &str, flags: &[&str]) -> BTreeSet<String> {
    let findings = project.check(flags).findings();
    let with_code = findings.iter().filter(|finding| finding["code"] == code);
    with_code.map(|finding| finding["address"].as_str().unwrap().to_owned()).collect()
}

fn claim_and_volume(name: &str, claim: &str, volume: &str) -> String {
    format!(
        r#"resource "kubernetes_persistent_volume_v1" "{name}" {{
  metadata {{ name = "{name}" }}
  spec {{
    {volume}
    capacity = {{ storage = "1Gi" }}
    persistent_volume_source {{
      host_path {{ path = "/srv" }}
    }}
  }}
}}
resource "kubernetes_persistent_volume_claim_v1" "{name}" {{
  metadata {{ name = "{name}" }}
  spec {{
    {claim}
    access_modes = ["ReadWriteOnce"]
    volume_name  = kubernetes_persistent_volume_v1.{name}.metadata[0].name
  }}
  timeouts {{ create = "8s" }}
}}
"#
    )
}

const LATE_BINDING: &str = r#"
resource "kubernetes_storage_class_v1" "late" {
  metadata { name = "late" }
  storage_provisioner = "example.com/disk"
  volume_binding_mode = "WaitForFirstConsumer"
}
resource "kubernetes_persistent_volume_claim_v1" "late" {
  metadata { name = "late" }
  spec {
    access_modes       = ["ReadWriteOnce"]
    storage_class_name = kubernetes_storage_class_v1.late.metadata[0].name
    resources { requests = { storage = "1Gi" } }
  }
  timeouts { create = "8s" }
}
resource "kubernetes_pod_v1" "late" {
  metadata { name = "late" }
  spec {
    container {
      name  = "web"
      image = "web:1"
    }
    volume {
      name = "data"
      persistent_volume_claim { claim_name = kubernetes_persistent_volume_claim_v1.late.metadata[0].name }
    }
  }
}
"#;

#[test]
fn exactly_the_waits_that_cannot_end_are_reported() {
    let Some(plane) = ControlPlane::with_controllers() else { return };
    let project = project_on(&plane, "");
    let soon = "timeouts { create = \"8s\" }";
    let on_delete = "replicas = 0\nservice_name = \"a\"\nupdate_strategy { type = \"OnDelete\" }";
    let size = |size| format!("resources {{ requests = {{ storage = \"{size}\" }} }}");
    let once = "access_modes = [\"ReadWriteOnce\"]";
    let files = [
        workload("deployment", "paused", soon, "paused = true", ""),
        workload("deployment", "idle", "", "paused = true\nreplicas = 0", ""),
        workload("stateful_set", "on-delete", soon, on_delete, ""),
        claim_and_volume("fits", &size("1Gi"), once).replace("8s", "60s"),
        claim_and_volume("too-small", &size("2Gi"), once),
        claim_and_volume("other-mode", &size("1Gi"), "access_modes = [\"ReadOnlyMany\"]"),
        claim_and_volume("other-class", &(size("1Gi") + "\nstorage_class_name = \"a\""), once),
        LATE_BINDING.to_owned(),
    ];
    project
        .write("main.tf", files.concat().replace("kubernetes_namespace_v1.own.id", "\"default\""));
    let reported = addresses_with(&project, "wait-field", &[]);
    assert_eq!(addresses_with(&project, "wait-field", &["--offline"]), reported);

    let applied = project.terraform(&["apply", "-auto-approve", "-json"]).stdout;
    let events = applied.lines().map(|line| line.parse::<Value>().unwrap());
    let failed: BTreeSet<_> = events
        .filter(|event| event["type"] == "apply_errored")
        .map(|event| event["hook"]["resource"]["addr"].as_str().unwrap().to_owned())
        .collect();
    assert_eq!((failed.len(), &failed), (6, &reported));
}

#[test]
fn pod_security_is_judged_offline_as_the_server_judges_it() {
    let Some(plane) = ControlPlane::with_controllers() else { return };
    let project = project_on(&plane, "\"pod-security.kubernetes.io/enforce\" = \"restricted\"");
    let context = "security_context {\n run_as_non_root = true\n allow_privilege_escalation = false\n \
                   capabilities { drop = [\"ALL\"] }\n seccomp_profile { type = \"RuntimeDefault\" }\n}";
    let variants = [
        ("good", context.to_owned()),
        ("bare", String::new()),
        ("root", context.replace("run_as_non_root = true", "")),
        ("user-zero", context.replace("= true", "= true\n run_as_user = 0")),
        ("escalates", context.replace("allow_privilege_escalation = false", "")),
        ("keeps", context.replace("\"ALL\"", "\"NET_RAW\"")),
        (
            "adds",
            context.replace("{ drop = [\"ALL\"] }", "{\n drop = [\"ALL\"]\n add = [\"CHOWN\"]\n}"),
        ),
        ("unconfined", context.replace("RuntimeDefault", "Unconfined")),
        ("host-port", format!("{context}\nport {{\n container_port = 80\n host_port = 80\n}}")),
    ];
    let files = variants.iter().map(|(name, container)| {
        let text = workload("deployment", name, "wait_for_rollout = false", "", container);
        text.replace(".own.id", ".own.metadata[0].name")
    });
    project.write("main.tf", files.collect::<String>());
    let reported = addresses_with(&project, "rejected", &["--offline"]);
    assert_eq!(reported.len(), variants.len() - 1);

    project.terraform(&["apply", "-auto-approve"]).ok();
    for (name, _) in &variants {
        let is_refused = eventually(name, || {
            let status = plane.get("own", &format!("deployment/{name}"))?["status"].to_string();
            let is_refused = status.contains("PodSecurity");
            (is_refused || status.contains("\"replicas\":1")).then_some(is_refused)
        });
        assert_eq!(
            is_refused,
            reported.contains(&format!("kubernetes_deployment_v1.{name}")),
            "{name}"
        );
    }
    assert_eq!(addresses_with(&project, "rejected", &[]), reported);

    project.write("kubetf.toml", "severity = { rejected = \"off\" }");
    assert!(project.check(&[]).stdout.contains("violates PodSecurity"));
}

#[test]
fn the_fix_for_a_value_that_stays_takes_it_away() {
    let Some(plane) = ControlPlane::private() else { return };
    let project = project_on(&plane, "");
    let deployment = |spec, container| {
        let text = workload("deployment", "web", "wait_for_rollout = false", spec, container);
        text.replace(".own.id", ".own.metadata[0].name")
    };
    let container = "image_pull_policy = \"Never\"\nresources { limits = { memory = \"1Gi\" } }";
    project.write("main.tf", deployment("strategy { type = \"Recreate\" }", container));
    project.terraform(&["apply", "-auto-approve"]).ok();
    project.write("main.tf", deployment("", ""));
    project.terraform(&["plan", "-detailed-exitcode"]).ok();

    let mut client = LspClient::start(&project, Editor::Neovim, json!({}));
    client.open("main.tf");
    for (line, title) in [
        ("container {", "imagePullPolicy` to"),
        ("container {", "resources` to"),
        ("spec {", "strategy` to"),
    ] {
        let action = eventually(title, || {
            let actions = client.code_actions("main.tf", line);
            actions.into_iter().find(|action| action["title"].as_str().unwrap().contains(title))
        });
        client.take_action("main.tf", line, action["title"].as_str().unwrap());
    }
    client.save("main.tf");
    project.terraform(&["apply", "-auto-approve"]).ok();
    project.terraform(&["plan", "-detailed-exitcode"]).ok();

    let spec = &plane.get("own", "deployment/web").unwrap()["spec"];
    let container = &spec["template"]["spec"]["containers"][0];
    assert_eq!(spec["strategy"]["type"], "RollingUpdate");
    assert_eq!(
        (&container["imagePullPolicy"], &container["resources"]),
        (&json!("IfNotPresent"), &json!({}))
    );
    assert!(addresses_with(&project, "never-applied", &[]).is_empty());
}
