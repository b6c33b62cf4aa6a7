//! Helm releases, which kubetf does not read.

use kubetf_testkit::Project;

use crate::scenario::Report;

const RELEASES: &str = r#"
variable "tenants" {}
resource "helm_release" "one" { name = "one" }
resource "helm_release" "each" { for_each = toset(["a", "b"]) }
resource "helm_release" "off" { count = 0 }
resource "helm_release" "unknown" { for_each = var.tenants }
module "inner" { source = "./inner" }
"#;

#[test]
fn every_release_is_a_skip_also_in_a_root_with_nothing_else() {
    let project = Project::with(&[
        ("main.tf", RELEASES),
        ("inner/main.tf", r#"resource "helm_release" "inner" {}"#),
    ]);
    let report = Report { json: project.check(&["--offline"]).json() };
    report.assert_skipped(r#"one each["a"] each["b"] unknown inner"#);

    let text = project.kubetf(&["check", "--offline"]).ok();
    for address in ["helm_release.one", "helm_release.unknown", "module.inner.helm_release.inner"] {
        assert!(text.contains(address), "{text}");
    }
    assert!(text.contains("5 objects skipped"), "{text}");
    let diff = project.kubetf(&["diff"]).stdout;
    assert!(
        diff.contains("@@ helm_release.one: is not compared") && diff.contains("5 not compared"),
        "{diff}"
    );
}
