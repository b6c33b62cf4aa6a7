use kubetf_kubernetes::{FieldPath, Json};
use kubetf_provider::typed;

use crate::fixture::{Fixture, check, listing};
use crate::{Code, Severity};

fn pod(container: &str, spec: &str) -> String {
    format!(
        "resource \"kubernetes_pod_v1\" \"web\" {{\n metadata {{ name = \"web\" }}\n spec {{\n \
         container {{\n name = \"web\"\n image = \"web\"\n {container}\n }}\n {spec}\n }}\n}}\n"
    )
}

fn json(text: &str) -> Json {
    serde_json::from_str(text).unwrap()
}

#[test]
fn what_terraform_refuses_is_reported_once_where_it_is_written() {
    for (container, words) in [
        (
            "imagePullPolicy = \"Always\" # expect: unknown-field",
            "did you mean `image_pull_policy`?",
        ),
        ("ports { container_port = 80 } # expect: unknown-field", "did you mean `port`?"),
        ("port { containerPort = 80 } # expect: unknown-field", "did you mean `container_port`?"),
        ("port { name = \"http\" } # expect: missing-field", "needs the argument `container_port`"),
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
        ("termination_message_policy = \"file\" # expect: invalid-value", "did you mean \"File\"?"),
        (
            "termination_message_policy = sensitive(\"file\") # expect: invalid-value",
            "not what is written",
        ),
    ] {
        let found = listing(&check(&pod(container, "")));
        assert!(matches!(&found[..], [only] if only.contains(words)), "{found:?}");
    }
}

#[test]
fn what_some_release_accepts_is_no_alarm_under_that_release() {
    let oldest = pod("resources {\n limits { cpu = 1 }\n }", "").replace("_v1", "");
    let newer = pod("resize_policy { resource_name = \"cpu\" }", "");
    let misspelt = pod("workingDir = \"/\"", "");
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
    let handlers = dynamic("exec", "command = [\"true\"]") + &dynamic("tcp_socket", "port = 80");
    let container = format!(
        "liveness_probe {{\n{handlers}}}\n volume_mount {{\n name = \"data\"\n mount_path = \"/data\"\n}}"
    );
    let volumes = "dynamic \"volume\" {\n for_each = var.unset\n content {\n name = volume.key\n emptydir {} # expect: unknown-field\n}\n}";
    check(&format!("variable \"unset\" {{}}\n{}", pod(&container, volumes)));
}

#[test]
fn a_part_needs_its_object() {
    for (name, mark) in [("shop", ""), ("absent", "# expect: dangling-reference")] {
        let analysis = check(&format!(
            "resource \"kubernetes_labels\" \"team\" {{\n api_version = \"v1\"\n kind = \"Namespace\"\n \
             metadata {{ name = \"{name}\" }} {mark}\n labels = {{ team = 1 }}\n}}\n\
             #- live\n{{apiVersion: v1, kind: Namespace, metadata: {{name: shop}}}}"
        ));
        assert_eq!(analysis.findings.is_empty(), mark.is_empty());
    }
}

#[test]
fn an_environment_needs_its_container() {
    let env = |argument: &str| {
        format!(
            "resource \"kubernetes_env\" \"mode\" {{\n api_version = \"apps/v1\"\n kind = \"Deployment\"\n {argument}\n \
             metadata {{ name = \"web\" }}\n env {{\n name = \"MODE\"\n value = \"calm\"\n}}\n}}\n"
        )
    };
    let live = "#- live\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: default}, \
                spec: {template: {spec: {containers: [{name: server, image: web}]}}}}";
    assert!(
        check(&(env("container = \"server\"") + live))
            .findings
            .iter()
            .all(|it| it.code != Code::DanglingReference)
    );
    check(&(env("init_container = \"server\" # expect: dangling-reference") + live));
    let misspelt = check(&(env("container = \"sever\" # expect: dangling-reference") + live));
    assert!(listing(&misspelt).concat().contains("did you mean \"server\""));

    for containers in ["[{ name = \"proxy\" }]", "[{ name = var.unset }]", "var.unset"] {
        let creator = format!(
            "variable \"unset\" {{}}\nresource \"kubernetes_manifest\" \"web\" {{\n manifest = {{\n \
             apiVersion = \"apps/v1\"\n kind = \"Deployment\"\n metadata = {{ name = \"web\", namespace = \"default\" }}\n \
             spec = {{ template = {{ spec = {{ containers = {containers} }} }} }}\n}}\n}}\n"
        );
        let analysis = Fixture::new(&(env("container = \"proxy\"") + &creator + live)).analyse();
        assert!(
            analysis.findings.iter().all(|it| it.code != Code::DanglingReference),
            "{containers}"
        );
    }
}

#[test]
fn of_two_parts_under_one_manager_the_called_modules_is_reported() {
    let part = "resource \"kubernetes_labels\" \"team\" {\n api_version = \"v1\"\n kind = \"Namespace\"\n \
                metadata { name = \"shop\" }\n labels = { team = 1 } MARK\n}";
    let [own, called] = ["", "# expect: perpetual-diff"].map(|mark| part.replace("MARK", mark));
    check(&format!(
        "module \"m\" {{ source = \"./m\" }}\n#- patches.tf\n{own}\n#- m/main.tf\n{called}"
    ));
}

const HELD: &str = "#- state
kubernetes_config_map_v1.settings:
  id: default/settings
  data: {level: LEVEL}
  metadata: [{name: settings, namespace: default, uid: one, labels: {}, annotations: {}}]";

/// The live level was set by `kubectl`, after Terraform's own write.
fn settings(data: &str, extra: &str, recorded: &str, live: &str, annotation: &str) -> String {
    format!(
        "resource \"kubernetes_config_map_v1\" \"settings\" {{\n metadata {{ name = \"settings\" }} {}\n data = {data}\n {extra}\n}}\n\
         #- live\n{{apiVersion: v1, kind: ConfigMap, data: {{level: {live}}}, metadata: {{name: settings, namespace: default, \
         uid: one, annotations: {{{annotation}}}, managedFields: [\
         {{manager: HashiCorp, operation: Update, time: '2030-01-02T00:00:00Z', fieldsV1: {{'f:immutable': {{}}}}}}, \
         {{manager: kubectl, operation: Update, time: 'WHEN', fieldsV1: {{'f:data': {{'f:level': {{}}}}}}}}]}}}}\n{}",
        if annotation.starts_with("extra") { "# expect: drift" } else { "" },
        HELD.replace("LEVEL", recorded),
    )
}

#[test]
fn drift_that_a_refresh_wrote_into_the_state_is_still_drift() {
    let refreshed = |mark| {
        settings(&format!("{{ level = \"info\" }} # expect: {mark}"), "", "debug", "debug", "")
    };
    check(&refreshed("drift").replace("WHEN", "2030-01-03T00:00:00Z"));
    // Made by hand, imported and applied since: this is an edit.
    check(&refreshed("pending-change").replace("WHEN", "2030-01-01T00:00:00Z"));
}

#[test]
fn hidden_and_ignored_keys_are_not_drift() {
    let annotated = |annotation| settings("{ level = \"info\" }", "", "info", "info", annotation);
    check(&annotated("extra: set"));
    check(&annotated("kubectl.kubernetes.io/note: set"));
    check(&format!(
        "provider \"kubernetes\" {{ ignore_annotations = [\"^mesh\"] }}\n{}",
        annotated("mesh.example.com/on: set")
    ));
    for ignored in ["all", "[data]", "[data[\"level\"]]"] {
        check(&settings(
            "{ level = \"info\" }",
            &format!("lifecycle {{ ignore_changes = {ignored} }}"),
            "info",
            "debug",
            "",
        ));
    }
}

#[test]
fn write_only_data_is_compared_by_its_revision_alone() {
    for (revision, findings) in [(1, 0), (2, 1)] {
        let analysis = check(&format!(
            "resource \"kubernetes_secret_v1\" \"login\" {{\n metadata {{ name = \"login\" }}\n \
             data_wo = {{ password = \"new\" }}\n data_wo_revision = {revision}\n}}\n\
             #- live\n{{apiVersion: v1, kind: Secret, type: Opaque, data: {{password: b2xk}}, \
             metadata: {{name: login, namespace: default}}}}\n\
             #- state\nkubernetes_secret_v1.login:\n  {{id: default/login, type: Opaque, data: null, data_wo_revision: 1, \
             metadata: [{{name: login, namespace: default}}]}}"
        ));
        assert_eq!(analysis.findings.len(), findings, "{:?}", listing(&analysis));
    }
}

#[test]
fn a_reference_takes_the_state_only_while_the_configuration_is_unchanged() {
    for (level, uid) in [("info", Json::from("one")), ("debug", Json::Unknown)] {
        let user = "resource \"kubernetes_config_map_v1\" \"user\" {\n metadata { name = \"user\" }\n data = {\n \
                    id = kubernetes_config_map_v1.settings.id\n uid = kubernetes_config_map_v1.settings.metadata[0].uid\n}\n}\n";
        let text = format!(
            "{user}{}",
            settings(&format!("{{ level = \"{level}\" }}"), "", "info", "info", "")
        );
        let analysis = Fixture::new(&text).analyse();
        let object = &analysis
            .objects
            .iter()
            .find(|object| object.address().name == "user")
            .unwrap()
            .prepared
            .object;
        assert_eq!(
            (object.at_dotted("data.id"), object.at_dotted("data.uid")),
            (Some(&"default/settings".into()), Some(&uid))
        );
    }
}

#[test]
fn api_paths_and_values_are_spelt_as_the_resource_writes_them() {
    let analysis = check(&pod("", ""));
    let spell = |path: FieldPath, value| {
        let (path, value) =
            typed::to_argument(&analysis.objects[0].desired, &path, Some(&json(value)))?;
        Some((path.to_string(), value?))
    };
    let volume = FieldPath::from_dotted("spec.volumes").index(1);
    assert_eq!(
        spell(volume.key("secret").key("defaultMode"), "288"),
        Some(("spec[0].volume[1].secret[0].default_mode".to_owned(), "0440".into()))
    );
    assert_eq!(
        spell(
            volume.clone(),
            r#"{"name": "a", "image": {}, "secret": {"secretName": "b", "defaultMode": 420}}"#
        ),
        Some((
            "spec[0].volume[1]".to_owned(),
            json(r#"{"name": "a", "secret": [{"secret_name": "b"}]}"#)
        ))
    );
    assert_eq!(spell(volume.key("image"), "{}"), None);
}

#[test]
fn what_the_server_fills_in_is_known_without_a_dry_run() {
    let probe = |path: &str, mark: &str| {
        format!("liveness_probe {{\n http_get {{ {mark}\n port = 80\n {path}\n }}\n }}")
    };
    check(&pod(&probe("", "# expect: perpetual-diff"), ""));
    check(&pod(&probe("path = \"/\"", ""), ""));
    let limits = |mark: &str, defaults: &str, lifecycle: &str| {
        check(&format!(
            "resource \"kubernetes_limit_range_v1\" \"a\" {{\n metadata {{ name = \"a\" }}\n spec {{\n limit {{ {mark}\n \
             type = \"Container\"\n max = {{ cpu = 2, memory = \"1Gi\" }}\n {defaults}\n }}\n }}\n {lifecycle}\n}}"
        ));
    };
    let both = "default = { cpu = 1, memory = \"1Gi\" }";
    limits("# expect: perpetual-diff", "", "");
    limits("", "", "lifecycle { ignore_changes = [spec[0].limit[0].default] }");
    limits("", both, "");
    limits("", &format!("{both}\n default_request = {{ cpu = 1 }} # expect: perpetual-diff"), "");
}

#[test]
fn a_blank_block_that_crashes_the_provider() {
    check(&pod("", "image_pull_secrets { name = \"\" } # expect: invalid-value"));
    check(&pod("", "image_pull_secrets { name = uuid() }"));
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
