//! Findings that cross units, with no cluster.

use kubetf_testkit::{Project, config_map};
use serde_json::json;

use crate::errors_and_warnings;

const PROD: &str = "config_context = \"prod\"";

fn root(provider: &str, resources: &str) -> String {
    format!("{resources}provider \"kubernetes\" {{\n{provider}\n}}\nvariable \"unset\" {{}}\n")
}

fn two_roots(first: &str, second: &str) -> Project {
    let settings = config_map("settings", "");
    Project::with(&[
        ("a/main.tf", &root(first, &settings)),
        ("b/main.tf", &root(second, &settings)),
    ])
}

#[test]
fn a_duplicate_points_to_the_other_root_and_goes_into_a_baseline() {
    let project = two_roots(PROD, PROD);
    let output = project.check(&["--offline"]);
    assert_eq!(errors_and_warnings(&output), ["b/main.tf:1 duplicate-object"]);
    let related = &output.findings()[0]["related"][0];
    assert_eq!(
        json!([related["file"], related["line"], related["message"]]),
        json!(["a/main.tf", 1, "the resource in a"])
    );

    project.check(&["--offline", "b"]).ok();
    project.check(&["--offline", "--write-baseline", "baseline.json"]).ok();
    project.check(&["--offline", "--baseline", "baseline.json"]).ok();
}

#[test]
fn roots_share_a_cluster_only_if_they_name_the_same_one() {
    let in_file = |file: &str| format!("{PROD}\nconfig_path = \"{file}\"");
    let host = |url: &str| format!("host = \"{url}\"");
    let with_authority =
        |text: &str| format!("{}\ncluster_ca_certificate = \"{text}\"", host("https://k8s.test"));
    let both = |text: &str| [text.to_owned(), text.to_owned()];
    for ([first, second], is_shared) in [
        (both(&in_file("../kubeconfig")), true),
        ([host("https://k8s.test"), host("https://K8S.test:443/")], true),
        (both(""), false),
        (both("config_path = \"~/.kube/config\""), false),
        (both("config_context = var.unset"), false),
        (both(&in_file("kubeconfig")), false),
        (both(&host("https://kubernetes.default.svc")), false),
        ([PROD.into(), "config_context = \"dev\"".into()], false),
        ([with_authority("one"), with_authority("two")], false),
    ] {
        let mut project = two_roots(&first, &second);
        project.set_env("KUBE_CTX", "current");
        let output = project.check(&["--offline", "--context", "chosen"]);
        assert_eq!(output.status, Some(is_shared.into()), "{first}: {output:?}");
    }
}

#[test]
fn examples_are_alternatives() {
    let text = root(PROD, &config_map("settings", ""));
    let project = Project::with(&[("examples/a/main.tf", &text), ("examples/b/main.tf", &text)]);
    project.check(&["--offline"]).ok();
}

#[test]
fn two_environments_clash_only_in_one_context_and_with_two_states() {
    let project = Project::with(&[("main.tf", &config_map("settings", ""))]);
    let check = |dev: &str, prod: &str| {
        let config = format!("[environments.dev]\n{dev}\n[environments.prod]\n{prod}\n");
        project.write("kubetf.toml", config).check(&["--offline", "--all-envs"])
    };
    let settings =
        |workspace, context| format!("workspace = \"{workspace}\"\ncontext = \"{context}\"");

    let output = check(&settings("dev", "one"), &settings("prod", "one"));
    let finding = &output.findings()[0];
    assert_eq!(
        json!([finding["code"], finding["environments"]]),
        json!(["duplicate-object", ["prod"]])
    );
    assert!(finding["message"].as_str().unwrap().contains("in the environment dev also creates"));

    check(&settings("dev", "one"), &settings("prod", "two")).ok();
    let only_context = "context = \"one\"";
    check(only_context, only_context).ok();

    // Here `-backend-config` gives each its state.
    project.write("backend.tf", "terraform {\n  backend \"s3\" {}\n}\n");
    assert_eq!(check(only_context, only_context).status, Some(1));
}

#[test]
fn a_crd_of_another_root_checks_custom_resources_and_shows_their_duplicates() {
    let crd = "resource \"kubernetes_manifest\" \"crd\" {\n  \
        manifest = yamldecode(file(\"widgets.yaml\"))\n}\n";
    let widget = |spec| {
        config_map("w", spec).replace("\"v1\"", "\"example.com/v1\"").replace("ConfigMap", "Widget")
    };
    let project = Project::with(&[
        ("a/main.tf", &root(PROD, &widget("spec = { sise = 1 }"))),
        ("b/main.tf", &root(PROD, &widget(""))),
        ("crds/main.tf", &root(PROD, crd)),
        ("crds/widgets.yaml", include_str!("samples/widgets.yaml")),
    ]);
    assert_eq!(
        errors_and_warnings(&project.check(&["--offline"])),
        ["a/main.tf:6 unknown-field", "b/main.tf:1 duplicate-object"]
    );
    let text = project.kubetf(&["check", "--offline"]).stdout;
    assert!(text.contains("fix: Change to `size`"), "{text}");
}
