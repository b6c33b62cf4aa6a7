//! The text report of a repository with many root modules fits on a screen.

use kubetf_testkit::{Project, config_map, shelf};

use crate::TYPO;

/// Twelve root modules share a module with a fault. Each has a note and a skip of its own.
fn repository() -> Project {
    let project = Project::with(&[("modules/app/main.tf", &config_map("shared", TYPO))]);
    for number in 10..22 {
        let call = format!("module \"app{number}\" {{\n  source = \"../../modules/app\"\n}}\n");
        let old = "resource \"kubernetes_namespace\" \"a\" {\n  metadata { name = \"a\" }\n}\n";
        let custom = shelf("b", "").replace("Shelf", &format!("Shelf{number}"));
        project.write(format!("stacks/{number}/main.tf"), call + old + &custom);
    }
    project
}

#[test]
fn a_place_is_reported_once_and_notes_and_skips_are_grouped() {
    insta::assert_snapshot!(repository().kubetf(&["check", "--offline"]).stdout);
}

#[test]
fn a_flag_and_json_list_everything() {
    let project = repository();
    let all = project.kubetf(&["check", "--offline", "--all"]).stdout;
    let counts = ["error[", "info[", "there is no schema"].map(|part| all.matches(part).count());
    assert_eq!(counts, [1, 12, 12], "{all}");

    let check = project.check(&["--offline"]);
    assert_eq!((check.errors_and_warnings().len(), check.findings().len()), (12, 24));
    assert_eq!(check.json()["skipped"].as_array().unwrap().len(), 24);
}

#[test]
fn a_module_that_is_not_downloaded_is_a_skip_only_where_kubernetes_is_used() {
    let call = "module \"vpc\" {\n  source = \"example/vpc/aws\"\n}\n";
    let project = Project::with(&[("main.tf", call)]);
    assert_eq!(project.check(&["--offline"]).json()["skipped"].as_array().unwrap().len(), 0);
    project.write("app.tf", config_map("a", ""));
    assert!(project.check(&["--offline"]).stdout.contains("the module `vpc` is not checked"));
}

#[test]
fn a_message_names_the_argument_first_and_a_shortened_address_last() {
    let binding = format!(
        r#"resource "kubernetes_role_binding_v1" "a" {{
  for_each = toset(["{}"])
  metadata {{ name = "a" }}
  role_ref {{
    api_group = "rbac"
    kind      = "Role"
    name      = "a"
  }}
  subject {{
    kind = "User"
    name = "a"
  }}
}}
"#,
        "k".repeat(500)
    );
    let findings = Project::with(&[("main.tf", &binding)]).check(&["--offline"]).findings();
    let message = findings[0]["message"].as_str().unwrap();
    assert!(message.starts_with("`api_group`"), "{message}");
    assert!(message.ends_with("kkk...\"])") && message.len() < 250, "{message}");
}
