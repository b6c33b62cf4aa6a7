//! Other releases of Kubernetes than that of the embedded schemas.

use kubetf_testkit::{CommandOutput, Project};

fn check(object: &str, release: Option<&str>) -> CommandOutput {
    let text =
        format!("resource \"kubectl_manifest\" \"a\" {{\n  yaml_body = yamlencode({object})\n}}\n");
    let flags = release.map(|release| ["--kubernetes-version", release]);
    let arguments: Vec<_> = flags.into_iter().flatten().chain(["--offline"]).collect();
    Project::with(&[("main.tf", &text)]).check(&arguments)
}

fn messages(object: &str, release: Option<&str>) -> Vec<String> {
    let findings = check(object, release).findings();
    findings.iter().map(|finding| finding["message"].as_str().unwrap().to_owned()).collect()
}

fn service(name: &str, fields: &str) -> String {
    format!(
        r#"{{ apiVersion = "v1", kind = "Service", metadata = {{ name = "{name}" }}, spec = {{ ports = [{{ port = 80 }}], {fields} }} }}"#
    )
}

fn pod(fields: &str) -> String {
    format!(
        r#"{{ apiVersion = "v1", kind = "Pod", metadata = {{ name = "a" }}, spec = {{ containers = [{{ name = "a", image = "a" }}], {fields} }} }}"#
    )
}

#[test]
fn a_field_or_a_rule_is_judged_by_the_chosen_release() {
    let driver = r#"{ apiVersion = "storage.k8s.io/v1", kind = "CSIDriver", metadata = { name = "a" }, spec = { serviceAccountTokenInSecrets = true, tokenRequests = [{ audience = "a" }] } }"#;
    for (object, last_without, first_with) in [
        (driver.to_owned(), "1.34", "1.35"),
        (service("3d-viewer", ""), "1.35", "1.36"),
        (pod(r#"volumes = [{ name = "v", emptyDir = { mode = 448 } }]"#), "1.36", "1.37"),
        (service("web", r#"trafficDistribution = "PreferClose""#), "1.29", "1.30"),
    ] {
        assert_eq!(messages(&object, Some(last_without)).len(), 1, "{object}");
        assert_eq!(messages(&object, Some(first_with)), [""; 0], "{object}");
    }
}

#[test]
fn with_no_release_chosen_a_field_of_any_is_accepted() {
    assert_eq!(
        messages(&pod(r#"volumes = [{ name = "v", emptyDir = { mode = 448 } }]"#), None),
        [""; 0]
    );
}

#[test]
fn past_the_known_releases_only_a_near_miss_is_reported() {
    let check = check(&service("web", "somethingEntirelyNew = true"), Some("1.45"));
    assert!(check.findings().is_empty() && check.stdout.contains("knows Kubernetes up to 1.37"));
    assert_eq!(messages(&service("web", r#"sessionAfinity = "None""#), Some("1.45")).len(), 1);
}

#[test]
fn a_field_is_deprecated_from_its_release_on() {
    let old_label = pod(r#"nodeSelector = { "beta.kubernetes.io/os" = "linux" }"#);
    assert_eq!(
        messages(&old_label, None),
        ["`beta.kubernetes.io/os` is deprecated since Kubernetes 1.14; use `kubernetes.io/os`"]
    );
    let external = service("web", r#"externalIPs = ["192.0.2.1"]"#);
    assert_eq!(messages(&external, Some("1.35")).len(), 0);
    assert_eq!(messages(&external, Some("1.36")).len(), 1);
}
