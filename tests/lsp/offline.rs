//! What an editor shows with no cluster: custom resources, and code that is switched off.

use kubetf_testkit::{Project, SHELF_SCHEMA, crd_catalog, shelf, shelf_crd};

use crate::{correct, misspelt, open_editor, wait_for_codes};

#[test]
fn an_action_downloads_a_schema_for_findings_completion_and_hover() {
    let catalog = crd_catalog(SHELF_SCHEMA);
    let mut project = Project::with(&[("main.tf", &shelf("a", "widht = 1"))]);
    project.set_env("KUBETF_CATALOG", &catalog.url);
    let mut client = open_editor(&project, "main.tf");
    client.configure(serde_json::json!({ "offline": false }));
    client.wait_for_finding("main.tf", "cluster");
    assert!(catalog.requests().is_empty());

    client.take_action("main.tf", "resource", "Download the missing schemas");
    client.wait_for_message("downloaded library.example.com/v1 Shelf");
    client.wait_for_finding("main.tf", "unknown-field");
    let completions = client.request_after("textDocument/completion", "main.tf", "wid");
    assert!(completions.to_string().contains("\"width\""), "{completions}");
    client.replace("main.tf", "widht", "width");
    let hover = client.request_after("textDocument/hover", "main.tf", "wid");
    assert!(hover.to_string().contains("In millimetres."), "{hover}");
}

/// The object sets `depth`, which is no field of [`shelf_crd`].
fn project_with_crd(path: &str, crd: &str) -> Project {
    Project::with(&[("app/main.tf", &shelf("a", "depth = 1")), (path, crd)])
}

#[test]
fn a_crd_that_is_saved_in_the_repository_is_followed() {
    let project = project_with_crd("crd.yaml", "");
    let mut client = open_editor(&project, "app/main.tf");
    client.open("crd.yaml");
    wait_for_codes(&client, "app/main.tf", &[]);
    client.edit("crd.yaml", 0..0, &shelf_crd());
    client.save("crd.yaml");
    wait_for_codes(&client, "app/main.tf", &["unknown-field"]);
    client.replace("crd.yaml", "width", "depth");
    client.save("crd.yaml");
    wait_for_codes(&client, "app/main.tf", &[]);
}

#[test]
fn a_crd_that_was_written_before_it_is_opened_is_found() {
    let project = Project::with(&[("app/main.tf", &shelf("a", "depth = 1"))]);
    let mut client = open_editor(&project, "app/main.tf");
    wait_for_codes(&client, "app/main.tf", &[]);
    project.write("crds/shelf.yaml", shelf_crd());
    client.open("crds/shelf.yaml");
    wait_for_codes(&client, "app/main.tf", &["unknown-field"]);
}

#[test]
fn a_crd_that_another_program_rewrites_is_followed() {
    let project = project_with_crd("crds/shelf.yaml", &shelf_crd());
    let client = open_editor(&project, "app/main.tf");
    wait_for_codes(&client, "app/main.tf", &["unknown-field"]);
    for (field, codes) in [("depth", &[][..]), ("breadth", &["unknown-field"])] {
        project.write("crds/shelf.yaml", shelf_crd().replace("width", field));
        wait_for_codes(&client, "app/main.tf", codes);
    }
}

#[test]
fn a_crd_that_is_gone_for_a_while_is_found_again() {
    let project = project_with_crd("crds/v1/shelf.yaml", &shelf_crd());
    let client = open_editor(&project, "app/main.tf");
    wait_for_codes(&client, "app/main.tf", &["unknown-field"]);

    let empty = || _ = project.write("crds/v1/shelf.yaml", "");
    let remove = || std::fs::remove_dir_all(project.path("crds")).unwrap();
    for take_away in [&empty as &dyn Fn(), &remove] {
        take_away();
        wait_for_codes(&client, "app/main.tf", &[]);
        project.write("crds/v1/shelf.yaml", shelf_crd());
        wait_for_codes(&client, "app/main.tf", &["unknown-field"]);
    }
}

#[test]
fn a_module_that_is_off_is_followed_in_the_editor_and_on_disk() {
    let call = "module \"app\" {\n  source = \"./app\"\n  count  = 0\n}\n";
    let project = Project::with(&[("main.tf", call), ("app/main.tf", &misspelt("a"))]);
    let mut client = open_editor(&project, "main.tf");
    wait_for_codes(&client, "app/main.tf", &["unknown-field"]);
    project.write("app/main.tf", correct("a"));
    wait_for_codes(&client, "app/main.tf", &[]);

    client.open("app/main.tf");
    client.replace("app/main.tf", &correct("a"), &misspelt("a"));
    wait_for_codes(&client, "app/main.tf", &["unknown-field"]);
    // Once the module is on, the same fault is still shown once.
    client.replace("main.tf", "count  = 0", "count  = 1");
    client.wait_for_diagnostics(
        "app/main.tf",
        |diagnostics| matches!(diagnostics, [one] if !one.to_string().contains("switched off")),
    );
}
