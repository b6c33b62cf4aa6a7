//! Runs `scripts/tour`.

use kubetf_testkit::{Project, run_with_input, tools};

#[test]
fn the_tour_leaves_drift_and_a_conflict_to_find_and_then_cleans_up() {
    let Some(programs) = tools::cluster() else { return };
    let project = Project::new();
    let mut tour = project.command(tools::repository().join("scripts/tour"));
    tour.env("TOOLS", programs).env("SHELL", "bash").env("KUBETF", tools::kubetf());
    let output =
        run_with_input(&mut tour, "kubetf check --format github; echo \"folder $PWD\"").ok();
    let findings: Vec<_> = output
        .lines()
        .filter(|line| line.starts_with("::error") || line.starts_with("::warning"))
        .collect();
    assert_eq!(findings.len(), 3, "{output}");
    for code in ["ssa-conflict", "drift", "missing-object"] {
        assert!(findings.iter().any(|finding| finding.contains(code)), "{output}");
    }
    let folder = output.lines().find_map(|line| line.strip_prefix("folder ")).unwrap();
    assert!(!std::path::Path::new(folder).exists());
    assert_eq!(project.kubetf(&["trust", "--list"]).ok(), "");
}
