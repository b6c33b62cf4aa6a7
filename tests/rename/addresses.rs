//! Renaming a resource or a module call.

use kubetf_testkit::{Editor, LspClient, Project};
use serde_json::json;

use crate::{Case, rename, request, typed};

fn moved(from: &str, to: &str) -> String {
    format!("«→\nmoved {{\n  from = {from}\n  to   = {to}\n}}\n»")
}

#[test]
fn references_overrides_and_the_imports_of_every_root_follow() {
    let module = typed("secret", "«db→login»", "\"db\"")
        + &moved("kubernetes_secret_v1.db", "kubernetes_secret_v1.login");
    let uses = "output \"a\" {\n  value = \"${kubernetes_secret_v1.«db→login».id}\"\n}\n\
                output \"b\" {\n  value = [data.kubernetes_secret_v1.db.id, resource.kubernetes_secret_v1.«db→login».id]\n}\n";
    let root = |call: &str| {
        format!(
            "module \"{call}\" {{\n  source = \"../app\"\n}}\n\
             import {{\n  to = module.{call}.kubernetes_secret_v1.«db→login»\n  id = \"shop/db\"\n}}\n"
        )
    };
    let case = Case::new(&[
        ("app/main.tf", &module),
        ("app/outputs.tf", &uses.replace('\n', "\r\n")),
        (
            "app/override.tf",
            "resource \"kubernetes_secret_v1\" \"«db→login»\" {\n  immutable = true\n}\n",
        ),
        ("prod/main.tf", &root("shop")),
        ("staging/main.tf", &root("store")),
    ]);
    assert_eq!(case.assert_renames("app/outputs.tf", "v1.d|b.id}", "login"), "");
}

#[test]
fn a_file_that_another_program_has_just_written_is_edited_as_it_is_now() {
    let output = "output \"id\" {\n  value = kubernetes_secret_v1.db.id\n}\n";
    let project =
        Project::with(&[("main.tf", &typed("secret", "db", "\"db\"")), ("outputs.tf", output)]);
    let mut editor = LspClient::start(&project, Editor::Neovim, json!({}));
    editor.open("main.tf");
    editor.wait_for_diagnostics("main.tf", |_| true);

    let rewritten = format!("# The Secret's ID, for the other root modules to read.\n{output}");
    project.write("outputs.tf", &rewritten);
    let edit = request(&mut editor, "main.tf", "\"d|b\" {", "login").unwrap();
    editor.apply_edit(&edit);
    assert_eq!(editor.text("outputs.tf"), rewritten.replace(".db.", ".login."));
}

#[test]
fn renaming_back_takes_out_the_move_that_would_make_a_cycle() {
    let case = Case::new(&[("main.tf", &typed("secret", "db", "\"db\""))]);
    rename(&case.project, "main.tf", "\"d|b\" {", "login").unwrap();
    rename(&case.project, "main.tf", "\"l|ogin\" {", "db").unwrap();
    let back =
        "\nmoved {\n  from = kubernetes_secret_v1.login\n  to   = kubernetes_secret_v1.db\n}\n";
    assert_eq!(case.project.read("main.tf"), typed("secret", "db", "\"db\"") + back);
}

#[test]
fn a_taken_or_invalid_address_and_a_hidden_reference_are_refused() {
    let earlier =
        "moved {\n  from = kubernetes_secret_v1.old\n  to   = kubernetes_secret_v1.other\n}\n";
    let text = typed("secret", "db", "\"db\"") + &typed("secret", "other", "\"other\"") + earlier;
    let case = Case::new(&[("main.tf", &text)]);
    let refuses = |new_name, why| case.assert_refuses("main.tf", "\"d|b\" {", new_name, why);
    refuses("other", "`kubernetes_secret_v1.other` exists already");
    refuses("old", "a `moved` block still speaks of an earlier `kubernetes_secret_v1.old`");
    refuses("1st", "starts with a letter");
    refuses("a\" {", "starts with a letter");

    case.project
        .write("more.tf.json", r#"{"output": {"id": {"value": "${kubernetes_secret_v1.db.id}"}}}"#);
    refuses("login", "JSON");
    case.project.write("more.tf.json", "{}").write("half.tf", "output \"id\" {\n  value = [\n");
    refuses("login", "a syntax error");
}
