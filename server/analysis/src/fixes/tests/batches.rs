//! Safe fixes that are verified together.

use super::{OnlyUnit, all_text, edited, pod};
use crate::fixes::{EditSet, safe_fixes};
use crate::fixture::Fixture;

fn limited(name: &str, cpu: &str) -> String {
    let container =
        format!("{{ name = \"a\", image = \"a\", resources = {{ limits = {{ cpu = {cpu} }} }} }}");
    pod(name, &format!("\n      containers = [{container}]"))
}

/// Returns the text after all safe fixes, and the number of analyses that they took.
fn fix_all(text: &str) -> (String, usize) {
    let fixture = Fixture::new(text);
    let unit = OnlyUnit::of(&fixture);
    let findings: Vec<_> = unit.analysis.findings.iter().collect();
    let mut edits = EditSet::default();
    for fix in safe_fixes(&unit, &findings).iter().flatten() {
        assert!(edits.admits(fix));
        edits.add(fix);
    }
    (all_text(&edited(&fixture, &edits.into_edits())), unit.analyses.get())
}

#[test]
fn many_fixes_cost_one_analysis() {
    let pods = |cpu: fn(usize) -> String| -> String {
        (1..=30).map(|index| limited(&format!("p{index}"), &cpu(index))).collect()
    };
    let (fixed, analyses) = fix_all(&pods(|index| format!("\"0.{index:03}\"")));
    assert_eq!(fixed.trim_end(), pods(|index| format!("\"{index}m\"")).trim_end());
    assert_eq!(analyses, 1);
}

#[test]
fn a_fix_that_would_change_something_else_is_left_out_alone() {
    let shared = "locals {\n  half = { cpu = \"0.5\" }\n}\n\
        resource \"kubernetes_config_map_v1\" \"a\" {\n  metadata { name = \"a\" }\n  data = local.half\n}\n";
    let uses_local = limited("shared", "1").replace("{ cpu = 1 }", "local.half");
    let others: String = (0..8).map(|index| limited(&format!("p{index}"), "\"0.25\"")).collect();
    let (fixed, _) = fix_all(&format!("{shared}{uses_local}{others}"));
    assert!(fixed.contains(shared), "{fixed}");
    assert_eq!(fixed.matches("\"250m\"").count(), 8, "{fixed}");
}

#[test]
fn many_unsafe_fixes_cost_no_more_analyses_than_a_few() {
    let shared = |index: usize| {
        let pod =
            limited(&format!("s{index}"), "1").replace("{ cpu = 1 }", &format!("local.l{index}"));
        format!(
            "locals {{\n  l{index} = {{ cpu = \"0.5\" }}\n}}\n\
             resource \"kubernetes_config_map_v1\" \"c{index}\" {{\n  \
             metadata {{ name = \"c{index}\" }}\n  data = local.l{index}\n}}\n{pod}"
        )
    };
    let analyses_for = |count: usize| {
        let text = |cpu: &str| -> String {
            (0..count).map(|index| shared(index) + &limited(&format!("p{index}"), cpu)).collect()
        };
        let (fixed, analyses) = fix_all(&text("\"0.25\""));
        assert_eq!(fixed.trim_end(), text("\"250m\"").trim_end());
        analyses
    };
    assert_eq!(analyses_for(20), analyses_for(2));
}

#[test]
fn a_fix_is_not_blamed_for_the_error_that_another_causes_in_its_object() {
    let uses_local = limited("a", "1").replace("{ cpu = 1 }", "local.size");
    let text = format!(
        r#"locals {{
  size = {{ memory = "1024Mi" }}
}}
{uses_local}
resource "kubernetes_manifest" "b" {{
  manifest = {{
    apiVersion = "apps/v1"
    kind       = "Deployment"
    metadata   = {{ name = "b", namespace = "default" }}
    spec = {{
      selector = {{ matchLabels = {{ memory = "1024Mi" }} }}
      template = {{
        metadata = {{ labels = local.size }}
        spec     = {{ containers = [{{ name = "b", image = "b", resources = {{ limits = {{ cpu = "0.25" }} }} }}] }}
      }}
    }}
  }}
}}"#
    );
    assert_eq!(fix_all(&text).0.trim_end(), text.replace("0.25", "250m"));
}
