//! Helm releases whose chart is not at hand.

use kubetf_testkit::Project;

use crate::scenario::Report;

fn release(name: &str, line: &str) -> String {
    format!(
        r#"resource "helm_release" "{name}" {{
  name  = "{name}${{try(each.key, "")}}"
  chart = "oci://registry.example.com/shop"
  {line}
}}
"#
    )
}

#[test]
fn every_release_with_no_chart_is_a_skip_also_in_a_root_with_nothing_else() {
    let main = [
        "variable \"tenants\" {}\nmodule \"inner\" { source = \"./inner\" }\n".to_owned(),
        release("one", ""),
        release("each", r#"for_each = toset(["a", "b"])"#),
        release("off", "count = 0"),
        release("unknown", "for_each = var.tenants"),
    ];
    let project =
        Project::with(&[("main.tf", &main.concat()), ("inner/main.tf", &release("inner", ""))]);
    let report = Report { json: project.check(&["--offline"]).json() };
    report.assert_skipped(r#"one each["a"] each["b"] unknown inner off"#);

    let text = project.kubetf(&["check", "--offline"]).ok();
    assert!(text.contains("skipped helm_release.one and 4 more: the chart shop has no"), "{text}");
    assert!(
        text.contains("1 object checked only in part; 5 objects and some checks skipped"),
        "{text}"
    );
    let diff = project.kubetf(&["diff"]).stdout;
    assert!(diff.contains("@@ helm_release.one: ") && diff.contains("5 not compared"), "{diff}");
}
