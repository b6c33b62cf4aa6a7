//! `--write-baseline` and `--baseline`.

use kubetf_testkit::{Project, config_map, run};

use crate::{TYPO, assert_refused, errors_and_warnings};

#[test]
fn findings_in_the_baseline_stay_hidden_after_they_move() {
    let old = config_map("old", TYPO);
    let other = config_map("other", TYPO);
    let project = Project::with(&[("site/main.tf", &format!("{old}{other}")), ("kubetf.toml", "")]);
    project.check(&["--write-baseline", "baseline.json"]).ok();

    project.write("site/main.tf", format!("# A comment.\n\n{other}")).write("site/moved.tf", &old);
    let output = project.check(&["--baseline", "baseline.json", "--fail-on", "info"]);
    assert_eq!(
        (output.status, output.json()["findings"].clone()),
        (Some(0), serde_json::json!([]))
    );

    let mut from_inside = project.command("kubetf");
    from_inside.current_dir(project.path("site"));
    run(from_inside.args(["check", "--baseline", "../baseline.json"])).ok();
}

#[test]
fn a_new_finding_shows_beside_listed_ones() {
    let project = Project::with(&[("main.tf", &config_map("old", TYPO))]);
    project.check(&["--write-baseline", "baseline.json"]).ok();
    project.write(
        "main.tf",
        config_map("new", TYPO) + &config_map("old", &format!("dta = {{}}\n{TYPO}")),
    );
    let output = project.check(&["--baseline", "baseline.json"]);
    assert_eq!(
        errors_and_warnings(&output),
        ["main.tf:6 unknown-field", "main.tf:14 unknown-field"]
    );
    assert_eq!(output.status, Some(1));
}

#[test]
fn a_newer_or_damaged_baseline_is_refused() {
    let project = Project::with(&[("main.tf", "")]);
    let misspelt = "{\"version\": 1, \"findings\": [\n\
         {\"root\": \".\", \"code\": \"drfit\", \"subject\": \"a\", \"count\": 1}]}";
    for (text, cause) in [
        ("{\n\"version\": 2, \"entries\": 1}", "baseline.json:2: its version is 2"),
        ("{\"version\": 1,\n<<<<<<<", "baseline.json:2:"),
        (misspelt, "baseline.json:2: unknown code `drfit`: the nearest is `drift`"),
    ] {
        assert_refused(
            &project.write("baseline.json", text).check(&["--baseline", "baseline.json"]),
            &[cause],
        );
    }
}

#[test]
fn an_incomplete_check_leaves_the_baseline_as_it_is() {
    let project =
        Project::with(&[("main.tf", &config_map("a", TYPO)), ("baseline.json", "earlier")]);
    assert_eq!(
        project.check(&["--write-baseline", "baseline.json", "--require-cluster"]).status,
        Some(2)
    );
    assert_eq!(project.read("baseline.json"), "earlier");
}
