//! `--format markdown`.

use kubetf_testkit::{Project, config_map};

use crate::{committed, edit};

#[test]
fn a_large_change_fits_in_a_comment_with_its_dangers_first() {
    let many = r#"resource "kubernetes_config_map_v1" "many" {
  count = 2000
  metadata { name = "many-${count.index}" }
  data = { text = "old" }
}
"#;
    let namespace = "resource \"kubernetes_namespace_v1\" \"z\" {\n metadata { name = \"z\" }\n}\n";
    let project = committed(&[("main.tf", many), ("z.tf", namespace)]);
    edit(&project, "main.tf", "old", "new");
    project.write("z.tf", "");

    for command in ["check", "diff"] {
        let text = project.kubetf(&[command, "--base", "HEAD", "--format", "markdown"]).stdout;
        assert!((50_000..65_536).contains(&text.len()), "{}", text.len());
        assert!(text.lines().next().unwrap().ends_with("apply would lose data"), "{text}");
        assert!(text.find("Namespace z is deleted") < text.find("<details>"));
        assert_eq!(text.matches("<details>").count(), text.matches("</details>").count());
        assert!(text.ends_with("more did not fit. The text report has them all.\n"));
    }
}

#[test]
fn a_users_text_stays_text() {
    let hostile = "</details> @team #1 [a](https://example.com) ```";
    let project = committed(&[("main.tf", &config_map("settings", "data = { a = \"old\" }"))]);
    edit(&project, "main.tf", "a = \"old\"", &format!("a = \"one\\n```\\n{hostile}\""));
    project
        .write("new.tf", config_map("new", "").replace("\"default\"", &format!("\"{hostile}\"")));
    insta::assert_snapshot!(
        project.kubetf(&["check", "--base", "HEAD", "--format", "markdown"]).stdout
    );
}

#[test]
fn a_plain_check_has_a_verdict_too_and_a_summary_is_appended() {
    let project =
        Project::with(&[("main.tf", &config_map("settings", "")), ("summary.md", "Before\n")]);
    let report = project.kubetf(&["check", "--offline", "--format", "markdown"]).ok();
    assert!(report.starts_with("## kubetf: the check passes\n"), "{report}");
    project.check(&["--offline", "--summary", "summary.md"]).ok();
    assert_eq!(project.read("summary.md"), format!("Before\n{report}"));
}
