//! What each kind of change shows, and which findings count as new.

use kubetf_testkit::{Project, config_map};

use crate::{check, codes, committed, diff, edit, object};

const CLAIM: &str = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, \
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";

const WEB: &str = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {\
    selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [\
    {name: web, image: web, args: [a, c], env: [{name: A, value: a}, {name: C, value: c}]}]}}}}";

#[test]
fn every_family_is_unchanged_against_itself() {
    let project = Project::new();
    project.copy_from("tests/families/configuration").commit();
    assert_eq!(codes(&check(&project)), [""; 0]);
    let output = project.kubetf(&["diff", "--base", "HEAD", "--exit-code"]).ok();
    assert_eq!(output.lines().count(), 1, "{output}");
}

#[test]
fn only_the_fields_that_differ_are_shown() {
    let text = "{apiVersion: v1, kind: ConfigMap, metadata: {name: nginx}, data: {conf: \\\"a\\\\nb\\\\nc\\\\nd\\\\ne\\\\n\\\"}}";
    let project = committed(&[("main.tf", &(object("web", WEB) + &object("conf", text)))]);
    edit(&project, "main.tf", "[a, c]", "[a, b, c]");
    edit(&project, "main.tf", "{name: C, value: c}", "{name: B, value: b}, {name: C, value: d}");
    edit(&project, "main.tf", "ne\\\\n", "nE\\\\n");
    project.write(
        "new.tf",
        object("account", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: web}}"),
    );
    insta::assert_snapshot!(diff(&project));
    assert_eq!(project.kubetf(&["diff", "--base", "HEAD", "--exit-code"]).status, Some(1));
}

#[test]
fn a_deletion_depends_on_what_becomes_of_the_address() {
    let before = object("data", CLAIM);
    let project = committed(&[("main.tf", &before)]);
    let renamed = object("store", CLAIM);
    let moved = "moved {\n from = kubectl_manifest.data\n to = kubectl_manifest.store\n}\n";
    let removed = "removed {\n from = kubectl_manifest.data\n lifecycle { destroy = false }\n}\n";
    let counted = before.replace("{\n", "{\n  count = var.n\n") + "variable \"n\" {}\n";
    let mut listing = String::new();
    for text in ["locals {}", &renamed, &(renamed.clone() + moved), removed, &counted] {
        project.write("main.tf", text);
        let diff = diff(&project);
        let headings = diff.lines().filter(|line| line.starts_with("@@"));
        listing += &format!("{:?}\n", codes(&check(&project)));
        listing.extend(headings.map(|line| format!("  {line}\n")));
    }
    insta::assert_snapshot!(listing);
}

#[test]
fn a_claim_in_an_unknown_namespace_is_still_lost() {
    let claim = CLAIM.replace("name: data", "name: data, namespace: ${var.namespace}");
    let project = committed(&[
        ("main.tf", &object("data", &claim)),
        ("variables.tf", "variable \"namespace\" {}"),
    ]);
    assert_eq!(codes(&check(&project)), [""; 0]);
    edit(&project, "main.tf", "name: data", "name: files");
    assert_eq!(codes(&check(&project)), ["data-loss kubectl_manifest.data"]);
    project.write("main.tf", "");
    assert_eq!(codes(&check(&project)), ["data-loss kubectl_manifest.data"]);
}

#[test]
fn an_immutable_field_fails_and_a_claim_may_grow() {
    let project = committed(&[("main.tf", &(object("web", WEB) + &object("data", CLAIM)))]);
    edit(&project, "main.tf", "1Gi", "2Gi");
    assert_eq!(codes(&check(&project)), [""; 0]);
    edit(&project, "main.tf", "app: web", "app: shop");
    assert_eq!(codes(&check(&project)), ["immutable-field kubectl_manifest.web"]);
    assert!(diff(&project).contains("spec.selector.matchLabels.app; cannot change in place"));
}

#[test]
fn an_old_finding_is_not_new_after_it_moves() {
    let old = config_map("old", "imutable = true");
    let project = committed(&[("main.tf", &old)]);
    let moved = "moved {\n from = kubernetes_manifest.old\n to = kubernetes_manifest.older\n}\n";
    project.write("main.tf", moved).write("other.tf", old.replacen("\"old\"", "\"older\"", 1));
    assert_eq!((check(&project).status, &check(&project).json()["notNew"]), (Some(0), &1.into()));

    project.write("new.tf", config_map("new", "imutable = true"));
    assert_eq!(codes(&check(&project)), ["unknown-field kubernetes_manifest.new"]);
}

#[test]
fn a_change_in_one_root_breaks_another() {
    let provider = "provider \"kubectl\" { config_context = \"prod\" }\n";
    let secret = object("login", "{apiVersion: v1, kind: Secret, metadata: {name: login}}");
    let account = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: a}, imagePullSecrets: [{name: login}]}";
    let project = committed(&[
        ("base/main.tf", &(secret + provider)),
        ("app/main.tf", &(object("account", account) + provider)),
    ]);
    edit(&project, "base/main.tf", "name: login", "name: registry");
    assert_eq!(
        codes(&check(&project)),
        ["broken-reference kubectl_manifest.account", "pending-replace kubectl_manifest.login"]
    );
}

#[test]
fn a_secret_of_either_side_is_never_shown() {
    let variables = "variable \"token\" {\n default = \"old-token\"\n sensitive = true\n}\n";
    let secret =
        "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: old-password}}";
    let web =
        WEB.replace("value: a", "value: ${var.token}").replace("value: c", "value: leaked-once");
    let project =
        committed(&[("main.tf", &(object("a", secret) + &object("web", &web) + variables))]);
    edit(&project, "main.tf", "old-password}}", "new-password, b: other-password}}");
    edit(&project, "main.tf", "old-token", "new-token");
    edit(&project, "main.tf", "${var.token}", "public");
    edit(&project, "main.tf", "leaked-once", "x-${var.token}");
    project.write("new.tf", object("b", &secret.replace("name: a", "name: b")));

    for command in ["diff", "check"] {
        let output = project.kubetf(&[command, "--base", "HEAD", "--format", "markdown"]).ok();
        assert!(output.contains("stringData.b") && output.contains("env[1].value"), "{output}");
        for secret in ["-password", "-token", "leaked"] {
            assert!(!output.contains(secret), "{output}");
        }
    }
}

#[test]
fn what_is_unknown_is_never_taken_for_unchanged() {
    let web = WEB.replace("image: web", "image: '${var.registry}/web:1'");
    let remote = "module \"dns\" {\n source = \"acme/dns/kubernetes\"\n version = \"1.0.0\"\n}\n";
    let project =
        committed(&[("main.tf", &(object("web", &web) + remote + "variable \"registry\" {}\n"))]);
    edit(&project, "main.tf", "web:1", "web:2");
    edit(&project, "main.tf", "1.0.0", "2.0.0");
    insta::assert_snapshot!(diff(&project));
    assert!(check(&project).json()["skipped"].to_string().contains("its call has changed"));
}

#[test]
fn a_root_that_comes_or_goes_is_listed() {
    let project = committed(&[("old/main.tf", &object("data", CLAIM))]);
    std::fs::remove_dir_all(project.path("old")).unwrap();
    project.write("new/main.tf", config_map("new", ""));
    let output = diff(&project);
    assert!(
        output.contains("new is added") && output.contains("if its removed unit is destroyed"),
        "{output}"
    );
    assert!(check(&project).json()["skipped"].to_string().contains("removed unit"));
}

#[test]
fn terragrunt_units_are_compared_with_their_inputs() {
    let unit = |level: &str| {
        format!("terraform {{ source = \"../module\" }}\ninputs = {{ level = \"{level}\" }}\n")
    };
    let module = config_map("settings", "data = { level = var.level }") + "variable \"level\" {}\n";
    let project = committed(&[
        ("module/main.tf", &module),
        ("dev/terragrunt.hcl", &unit("debug")),
        ("prod/terragrunt.hcl", &unit("info")),
    ]);
    edit(&project, "prod/terragrunt.hcl", "info", "warn");
    let output = diff(&project);
    assert!(output.starts_with("== prod ==") && output.contains("-   info\n+   warn"), "{output}");
    assert!(output.ends_with("1 changed, 1 unchanged.\n"), "{output}");
}

#[test]
fn what_silences_pending_change_silences_pending_replace_too() {
    let settings = |name: &str, comment: &str| {
        format!(
            "resource \"kubernetes_config_map_v1\" \"a\" {{\n  metadata {{\n    name = \"{name}\" {comment}\n  }}\n}}\n"
        )
    };
    let project = committed(&[("main.tf", &settings("old", "")), ("kubetf.toml", "")]);
    let replaced = ["pending-replace kubernetes_config_map_v1.a"];
    project.write("main.tf", settings("new", "# kubetf:ignore pending-change"));
    assert_eq!(codes(&check(&project)), [""; 0]);

    project
        .write("main.tf", settings("new", ""))
        .write("kubetf.toml", "[severity]\npending-change = \"off\"\n");
    assert_eq!(codes(&check(&project)), [""; 0]);
    project.write(
        "kubetf.toml",
        "[severity]\npending-change = \"off\"\npending-replace = \"error\"\n",
    );
    assert_eq!(codes(&check(&project)), replaced);
    assert_eq!(check(&project).status, Some(1));
}
