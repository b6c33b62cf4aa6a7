//! Reports what the provider refuses by its own rules, such as an argument that it does not have.
//! The rules are in `kubetf-provider`.

use kubetf_finding::Code;

use crate::check::CheckContext;
use crate::object::Object;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) {
    for finding in object.provider_findings() {
        // `provider_quirk` reports `perpetual-diff`, so that an error of the schema can hide it.
        if finding.code != Code::PerpetualDiff {
            cx.report(object.finding_from_provider(finding));
        }
    }
}

#[cfg(test)]
mod tests {
    use kubetf_finding::Severity;

    use crate::fixture::samples::{service, typed_pod};
    use crate::fixture::{Fixture, check, listing};

    #[test]
    fn a_wait_that_cannot_match_offers_the_path_that_does() {
        for (written, meant) in [
            ("status.loadbalancer.ingress[0].ip", "status.loadBalancer.ingress[0].ip"),
            ("status.loadBalancer.ingress.ip", "status.loadBalancer.ingress[0].ip"),
            ("status.loadBalancer.ingress.0.ip", "status.loadBalancer.ingress[0].ip"),
            ("metadata.annotations.ready", r#"metadata.annotations["ready"]"#),
            (
                "metadata.annotations.example.com/ready",
                r#"metadata.annotations["example.com/ready"]"#,
            ),
            (r#"spec[\"clusterIP\"]"#, "spec.clusterIP"),
        ] {
            let wait = |path: &str, mark| {
                service(&format!("wait {{\n fields = {{ \"{path}\" = \"*\" }} {mark}\n}}"))
            };
            let analysis = check(&wait(written, "# expect: wait-field"));
            assert_eq!(
                analysis.findings[0].fixes[0].title,
                format!("Change to `{meant}`"),
                "{written}"
            );
            check(&wait(&meant.replace('"', "\\\""), ""));
        }
    }

    #[test]
    fn other_waits_that_are_never_met() {
        check(&service("wait {\n rollout = true # expect: wait-field\n}"));
        check(&service(
            "wait {\n fields = { \"status.loadBalancer\" = \"*\" } # expect: wait-field\n}",
        ));
        check(&service("wait {\n fields = { \"spec.type\" = \"(\" } # expect: wait-field\n}"));
        check(&service(
            "wait {\n fields = { \"spec.type\" = \"*\" }\n rollout = false # expect: wait-field\n}",
        ));
        check(&service(
            "wait {\n condition {\n type = \"Ready\"\n status = true # expect: wait-field\n}\n}",
        ));
        check(&service(
            "timeouts {\n create = \"1d\" # expect: invalid-value\n update = \"1h30m\"\n}",
        ));
    }

    #[test]
    fn a_wait_for_a_value_or_condition_that_the_kind_never_has() {
        let waiting = |api_version: &str, kind: &str, wait: &str| {
            format!(
                "resource \"kubernetes_manifest\" \"a\" {{\n manifest = merge({{ apiVersion = \"{api_version}\" }}, var.rest, \
             {{ apiVersion = \"{api_version}\", kind = \"{kind}\" }})\n wait {{\n {wait}\n }}\n}}\nvariable \"rest\" {{}}"
            )
        };
        let condition = |name: &str, mark: &str| {
            format!("condition {{\n type = \"{name}\" {mark}\n status = \"True\"\n }}")
        };
        check(&waiting("apps/v1", "Deployment", &condition("Ready", "# expect: wait-field")));
        check(&waiting("apps/v1", "Deployment", &condition("Available", "")));
        check(&waiting("batch/v1", "Job", &condition("Completed", "# expect: wait-field")));
        check(&waiting("v1", "Pod", &condition("example.com/gate", "")));
        check(&waiting(
            "v1",
            "Pod",
            r#"fields = { "status.phase" = "running" } # expect: wait-field"#,
        ));
        check(&waiting("v1", "Pod", r#"fields = { "status.phase" = "^(Running|Succeeded)$" }"#));
    }

    #[test]
    fn kubectl_waits_by_its_own_path_syntax() {
        let waiting = |key: &str, mark: &str| {
            format!(
                "resource \"kubectl_manifest\" \"a\" {{\n \
             yaml_body = \"{{apiVersion: v1, kind: Service, metadata: {{name: a}}, spec: {{ports: [{{port: 80}}]}}}}\"\n \
             wait_for {{\n field {{\n key = \"{key}\" {mark}\n value = \"a\"\n }}\n }}\n}}"
            )
        };
        let meant = "status.loadBalancer.ingress.[0].ip";
        check(&waiting(meant, ""));
        for written in [
            "status.loadBalancer.ingress[0].ip",
            "status.loadbalancer.ingress.[0].ip",
            "status.loadBalancer.ingress.ip",
        ] {
            let analysis = check(&waiting(written, "# expect: wait-field"));
            assert_eq!(analysis.findings[0].fixes[0].title, format!("Change to \"{meant}\""));
        }
    }

    #[test]
    fn a_client_side_apply_has_no_room_for_a_large_object() {
        let large = |argument: &str, mark: &str| {
            format!(
                "resource \"kubectl_manifest\" \"a\" {{ {mark}\n {argument}\n \
             yaml_body = \"{{apiVersion: v1, kind: ConfigMap, metadata: {{name: a}}, data: {{a: {}}}}}\"\n}}",
                "x".repeat(300_000)
            )
        };
        check(&large("", "# expect: invalid-value"));
        check(&large("server_side_apply = true", ""));
    }

    #[test]
    fn what_kubectl_cannot_apply_is_one_finding() {
        for (object, code) in [
            ("kind: ConfigMap, metadata: {generateName: a}", "missing-field"),
            ("kind: List, items: []", "unknown-kind"),
        ] {
            check(&format!(
                "resource \"kubectl_manifest\" \"a\" {{\n yaml_body = \"{{apiVersion: v1, {object}}}\" # expect: {code}\n}}"
            ));
        }
    }

    #[test]
    fn what_terraform_refuses_is_reported_once_where_it_is_written() {
        for (container, words) in [
            (
                "imagePullPolicy = \"Always\" # expect: unknown-field",
                "did you mean `image_pull_policy`?",
            ),
            ("ports { container_port = 80 } # expect: unknown-field", "did you mean `port`?"),
            (
                "port { containerPort = 80 } # expect: unknown-field",
                "did you mean `container_port`?",
            ),
            (
                "port { name = \"http\" } # expect: missing-field",
                "needs the argument `container_port`",
            ),
            (
                "port { container_port = null } # expect: missing-field",
                "needs the argument `container_port`",
            ),
            ("port { container_port = \"http\" } # expect: wrong-type", "a whole number"),
            ("port { container_port = 80.5 } # expect: wrong-type", "a whole number"),
            ("port { container_port = 70000 } # expect: invalid-value", "between 1 and 65535"),
            ("resources = { limits = {} } # expect: wrong-type", "is a block, not an argument"),
            ("args { one = 1 } # expect: wrong-type", "is an argument, not a block"),
            ("args = \"serve\" # expect: wrong-type", "must be a list"),
            ("args = [\"serve\", null] # expect: wrong-type", "must be a string"),
            ("resources {}\n resources {} # expect: invalid-value", "at most 1"),
            (
                "termination_message_policy = \"file\" # expect: invalid-value",
                "did you mean \"File\"?",
            ),
            (
                "termination_message_policy = sensitive(\"file\") # expect: invalid-value",
                "not what is written",
            ),
        ] {
            let found = listing(&check(&typed_pod(container, "")));
            assert!(matches!(&found[..], [only] if only.contains(words)), "{found:?}");
        }
    }

    #[test]
    fn what_some_release_accepts_is_no_alarm_under_that_release() {
        let oldest = typed_pod("resources {\n limits { cpu = 1 }\n }", "").replace("_v1", "");
        let newer = typed_pod("resize_policy { resource_name = \"cpu\" }", "");
        let misspelt = typed_pod("workingDir = \"/\"", "");
        for (text, version, alarms) in [
            (&oldest, None, 0),
            (&oldest, Some((1, 13)), 0),
            (&oldest, Some((2, 38)), 1),
            (&newer, Some((3, 1)), 1),
            (&newer, Some((3, 9)), 0),
            (&misspelt, Some((3, 9)), 1),
        ] {
            let mut fixture = Fixture::new(text);
            fixture.options.provider_version = version;
            let found = fixture
                .analyse()
                .findings
                .iter()
                .filter(|finding| finding.severity > Severity::Info)
                .count();
            assert_eq!(found, alarms, "{version:?}\n{text}");
        }
    }

    #[test]
    fn blocks_of_an_unknown_number_are_checked_but_not_counted() {
        let dynamic = |name, content| {
            format!("dynamic \"{name}\" {{\n for_each = var.unset\n content {{ {content} }}\n}}\n")
        };
        let handlers =
            dynamic("exec", "command = [\"true\"]") + &dynamic("tcp_socket", "port = 80");
        let container = format!(
            "liveness_probe {{\n{handlers}}}\n volume_mount {{\n name = \"data\"\n mount_path = \"/data\"\n}}"
        );
        let volumes = "dynamic \"volume\" {\n for_each = var.unset\n content {\n name = volume.key\n emptydir {} # expect: unknown-field\n}\n}";
        check(&format!("variable \"unset\" {{}}\n{}", typed_pod(&container, volumes)));
    }

    #[test]
    fn a_blank_block_that_crashes_the_provider() {
        check(&typed_pod("", "image_pull_secrets { name = \"\" } # expect: invalid-value"));
        check(&typed_pod("", "image_pull_secrets { name = uuid() }"));
    }

    #[test]
    fn the_providers_rules_between_arguments_are_checked() {
        check(
            r#"
resource "kubernetes_annotations" "a" { # expect: missing-field
  api_version = "v1"
  kind        = "Namespace"
  metadata { name = "a" }
}
resource "kubernetes_secret_v1" "a" {
  metadata { name = "a" }
  data_wo_revision = 1 # expect: missing-field
}
resource "kubernetes_persistent_volume_v1" "a" {
  metadata { name = "a" }
  spec {
    capacity     = { storage = "1Gi" }
    access_modes = ["ReadWriteOnce"]
    persistent_volume_source {
      azure_disk {
        caching_mode  = "None"
        disk_name     = "a"
        data_disk_uri = "/subscriptions/a/providers/Microsoft.Compute/disks/a" # expect: invalid-value
      }
    }
  }
}"#,
        );
    }
}
