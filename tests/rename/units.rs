//! Renaming a name that several units use.

use crate::{Case, reader, typed};

fn provider(context: &str) -> String {
    format!(
        "provider \"kubernetes\" {{\n  config_context = \"{context}\"\n}}\nprovider \"kubectl\" {{\n  config_context = \"{context}\"\n}}\n"
    )
}

#[test]
fn another_root_follows_only_if_it_shares_the_cluster() {
    let case = Case::new(&[
        ("platform/main.tf", &(provider("prod") + &typed("secret", "db", "\"«db→login»\""))),
        ("shop/main.tf", &(provider("prod") + &reader("«db→login»"))),
        ("sandbox/main.tf", &(provider("dev") + &reader("db"))),
    ]);
    case.assert_renames("platform/main.tf", "= \"d|b\"", "login");
}

#[test]
fn with_no_named_cluster_a_use_belongs_to_the_nearest_root_that_makes_the_object() {
    let secret = |name: &str| typed("secret", "db", name);
    let case = Case::new(&[
        ("staging/platform/main.tf", &secret("\"«db→login»\"")),
        ("staging/shop/main.tf", &reader("«db→login»")),
        ("prod/platform/main.tf", &secret("\"db\"")),
        ("prod/shop/main.tf", &reader("db")),
    ]);
    case.assert_renames("staging/platform/main.tf", "= \"d|b\"", "login");

    let case = Case::new(&[
        ("a/main.tf", &secret("\"db\"")),
        ("b/main.tf", &secret("\"db\"")),
        ("shop/main.tf", &reader("db")),
    ]);
    case.assert_refuses("a/main.tf", "= \"d|b\"", "login", "cannot tell which");
}

#[test]
fn a_template_in_a_shared_module_renames_the_object_of_each_environment() {
    let root = |name: &str| {
        format!("module \"app\" {{\n  source = \"../app\"\n  env    = \"{name}\"\n}}\n")
            + &reader(&format!("{name}-«db→login»"))
    };
    let module =
        "variable \"env\" {}\n".to_owned() + &typed("secret", "db", "\"${var.env}-«db→login»\"");
    let case = Case::new(&[
        ("app/main.tf", &module),
        ("prod/main.tf", &root("prod")),
        ("staging/main.tf", &root("staging")),
    ]);
    let question = case.assert_renames("staging/main.tf", "staging-d|b", "staging-login");
    assert!(
        question.contains(
            "Apply deletes Secret shop/prod-db in prod, and creates Secret shop/prod-login."
        ),
        "{question}"
    );
}

#[test]
fn a_name_in_a_variable_file_or_in_inputs_is_renamed_for_its_environment_alone() {
    let module = "variable \"secret\" {}\n".to_owned()
        + &typed("secret", "db", "var.secret")
        + &reader("${var.secret}");
    let unit = |name: &str| {
        format!("terraform {{\n  source = \"../app\"\n}}\ninputs = {{\n  secret = \"{name}\"\n}}\n")
    };
    let case = Case::new(&[
        ("app/main.tf", &module),
        ("prod/terragrunt.hcl", &unit("db")),
        ("staging/terragrunt.hcl", &unit("«db→login»")),
    ]);
    let question = case.assert_renames("staging/terragrunt.hcl", "\"d|b\"", "login");
    assert!(!question.contains("prod"), "{question}");

    let case =
        Case::new(&[("main.tf", &module), ("terraform.tfvars", "secret = \"«db→login»\"\n")]);
    case.assert_renames("terraform.tfvars", "\"d|b\"", "login");
}
