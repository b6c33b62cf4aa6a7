//! The schemas of custom resources with no cluster: the repository's CRDs, and the CRD catalogue.

use kubetf_testkit::{MockServer, Project, SHELF_SCHEMA, crd_catalog, shelf, shelf_crd};

use crate::{assert_refused, errors_and_warnings};

const MISSPELT: &str = "widht = 1";
const FOUND: [&str; 1] = ["app/main.tf:7 unknown-field"];

fn project_with(catalog: &MockServer, line: &str) -> Project {
    let mut project = Project::with(&[("app/main.tf", &shelf("a", line))]);
    project.set_env("KUBETF_CATALOG", &catalog.url);
    project
}

#[test]
fn a_crd_counts_wherever_and_however_it_is_written() {
    let crd = shelf_crd();
    let template = format!("{{{{- if .Values.crds }}}}\n{crd}{{{{- end }}}}\n")
        .replace("metadata:\n", "metadata:\n  labels: {{ include \"labels\" . | nindent 4 }}\n");
    let in_hcl = format!(
        "resource \"kubectl_manifest\" \"crd\" {{\n  count = 0\n  yaml_body = <<EOT\n{crd}EOT\n}}\n"
    );
    for (file, text) in [
        ("vendor/bundle.yml", format!("kind: Namespace\n---\n{crd}---\nnot: [yaml\n")),
        ("vendor/windows.yaml", format!("\u{feff}{}", crd.replace('\n', "\r\n"))),
        ("charts/library/templates/crd.yaml", template),
        ("platform/main.tf", in_hcl),
    ] {
        let project = Project::with(&[("app/main.tf", &shelf("a", MISSPELT)), (file, &text)]);
        let check = project.check(&["--offline", "app"]);
        assert_eq!(errors_and_warnings(&check), FOUND, "{file}");
        assert!(check.stdout.contains(&format!("(by the CRD in {file})")), "{}", check.stdout);
    }
}

#[test]
fn of_two_versions_of_a_crd_the_one_with_more_fields_counts() {
    let newer = shelf_crd().replace(r#""width":"#, r#""depth": {"type": "integer"}, "width":"#);
    for [first, second] in [[&newer, &shelf_crd()], [&shelf_crd(), &newer]] {
        let main = shelf("a", "depth = 1");
        let project = Project::with(&[("main.tf", &main), ("a.yaml", first), ("b.yaml", second)]);
        let report = project.check(&["--offline"]).json();
        assert_eq!(
            (&report["checked"], report["findings"].as_array().unwrap().len()),
            (&1.into(), 0)
        );
    }
}

#[test]
fn only_fetch_asks_the_catalogue_and_it_names_no_private_kind() {
    let catalog = crd_catalog(SHELF_SCHEMA);
    let project = project_with(&catalog, MISSPELT);
    project.write("app/private.tf", shelf("b", "").replace("library.example", "secret.example"));
    let before = project.kubetf(&["check", "--offline"]).ok();
    assert!(before.contains("run `kubetf fetch`"), "{before}");
    assert_refused(&project.kubetf(&["fetch", "--offline"]), &["kubetf is offline"]);
    assert!(catalog.requests().is_empty());

    assert_eq!(
        project.kubetf(&["fetch"]).ok(),
        "Downloaded the schema of library.example.com/v1 Shelf.\n\
         Left out secret.example.com/v1 Shelf: the CRD catalogue has no schema for it.\n"
    );
    let check = project.check(&["--offline"]);
    assert_eq!(errors_and_warnings(&check), FOUND);
    assert_eq!(check.findings()[0]["severity"], "warning");
    assert!(check.stdout.contains("by the CRD catalogue"), "{}", check.stdout);
    let paths: Vec<_> = catalog.requests().into_iter().map(|request| request.path).collect();
    assert_eq!(paths, ["/index.yaml", "/library.example.com/shelf_v1.json"]);
}

#[test]
fn a_folder_is_read_in_place_and_its_schemas_say_nothing_of_scope_or_preserved_fields() {
    let main = shelf("a", "extras = { any = 1 }").replace(", namespace = \"default\"", "");
    let mut project = Project::with(&[("main.tf", &main)]);
    project.write(".catalog/library.example.com/shelf_v1.json", SHELF_SCHEMA);
    project.set_env("KUBETF_CATALOG", ".catalog");
    let report = project.check(&["--offline"]).json();
    assert_eq!((&report["checked"], report["findings"].as_array().unwrap().len()), (&1.into(), 0));
    assert_eq!(project.kubetf(&["fetch", "--offline"]).ok(), "Nothing is missing.\n");

    project.set_env("KUBETF_CATALOG", "nowhere");
    assert_refused(&project.kubetf(&["check", "--offline"]), &["KUBETF_CATALOG", "`nowhere`"]);
}

#[test]
fn the_repository_comes_before_the_catalogue() {
    let catalog = crd_catalog(SHELF_SCHEMA);
    let project = project_with(&catalog, "depth = 1");
    project.kubetf(&["fetch"]).ok();
    assert_eq!(errors_and_warnings(&project.check(&["--offline"])), FOUND);
    project.write("crds/shelf.yaml", shelf_crd().replace("width", "depth"));
    assert_eq!(errors_and_warnings(&project.check(&["--offline"])), [""; 0]);
}

#[test]
fn a_download_that_fails_is_named_and_not_kept() {
    let huge = format!("{{\"description\": \"{}\"}}", "x".repeat(17 << 20));
    for (catalog, cause) in [
        (crd_catalog("<html>"), "it is not a JSON schema"),
        (crd_catalog(&huge), "larger than 16 MiB"),
        (MockServer::http(|_| (503, String::new())), "cannot read the CRD catalogue's index"),
        (MockServer::http(|_| (200, "<html>".into())), "it lists no file"),
    ] {
        let project = project_with(&catalog, MISSPELT);
        assert_refused(&project.kubetf(&["fetch"]), &[cause]);
        assert_eq!(project.check(&["--offline"]).json()["blocks"]["partlyChecked"], 1);
    }
}
