//! `check --fix`.

use kubetf_testkit::{Project, config_map};

use crate::{TYPO, errors_and_warnings};

const QUOTA: &str = r#"resource "kubernetes_manifest" "quota" {
  manifest = {
    apiVersion = "v1"
    kind       = "ResourceQuota"
    metadata   = { name = "quota", namespace = "default" }
    spec = {
      hard = {
        cpu    = "0.5" # Half a core.
        memory = "1024Mi"
      }
    }
  }
}
"#;

fn fixed(text: &str) -> String {
    text.replace("0.5", "500m").replace("1024Mi", "1Gi")
}

#[test]
fn safe_fixes_keep_comments_line_endings_and_the_byte_order_mark() {
    let saved = format!("\u{feff}{}", QUOTA.replace('\n', "\r\n"));
    let project = Project::with(&[("main.tf", &saved)]);
    let output = project.check(&["--fix"]);
    assert_eq!((output.status, output.json()["fixed"].as_u64()), (Some(0), Some(2)), "{output:?}");
    assert_eq!(project.read("main.tf"), fixed(&saved));
}

#[test]
fn a_module_that_two_roots_share_is_fixed_once() {
    let call = "module \"m\" {\n  source = \"../module\"\n}\n";
    let project =
        Project::with(&[("a/main.tf", call), ("b/main.tf", call), ("module/main.tf", QUOTA)]);
    project.check(&["--fix"]).ok();
    assert_eq!(project.read("module/main.tf"), fixed(QUOTA));
}

#[test]
fn each_instance_is_fixed_where_its_own_value_is_written() {
    let values: String = (10..40).map(|key| format!("    k{key} = \"0.5\"\n")).collect();
    let quotas = QUOTA
        .replace("  manifest", "  for_each = local.sizes\n  manifest")
        .replace("\"0.5\"", "each.value");
    let main = format!(
        "locals {{\n  sizes = {{\n{values}  }}\n}}\n{}",
        quotas.replace("name = \"quota\"", "name = each.key")
    );
    let project = Project::with(&[("main.tf", &main)]);
    project.check(&["--fix"]).ok();
    assert_eq!(project.read("main.tf"), fixed(&main));
}

#[test]
fn a_fix_that_needs_judgement_is_left_to_the_user() {
    let unclear = config_map("a", &TYPO.replace("imutable", "colour"));
    let project = Project::with(&[("main.tf", &unclear)]);
    assert_eq!(errors_and_warnings(&project.check(&["--fix"])), ["main.tf:6 unknown-field"]);
    assert_eq!(project.read("main.tf"), unclear);
}

#[cfg(unix)]
#[test]
fn a_fix_keeps_symlinks_and_does_not_follow_one_out_of_the_repository() {
    let project = Project::with(&[
        (".shared/quota.tf", QUOTA),
        ("../outside.tf", QUOTA),
        ("a/x", ""),
        ("b/x", ""),
    ]);
    std::os::unix::fs::symlink("../.shared/quota.tf", project.path("a/main.tf")).unwrap();
    std::os::unix::fs::symlink("../../outside.tf", project.path("b/main.tf")).unwrap();
    project.check(&["--fix"]);
    assert!(project.path("a/main.tf").is_symlink());
    assert_eq!(
        [project.read(".shared/quota.tf"), project.read("../outside.tf")],
        [fixed(QUOTA), QUOTA.into()]
    );
}
