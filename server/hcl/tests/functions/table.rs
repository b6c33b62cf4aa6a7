//! Every function on chosen arguments. `table.txt` has an expression a line; `?` marks those that
//! kubetf leaves unknown.

use kubetf_testkit::{Project, tools};

use crate::console::{ask, assert_never_wrong};

const TABLE: &str = include_str!("table.txt");

#[test]
fn agrees_with_terraform() {
    let lines: Vec<_> =
        TABLE.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
    let expressions: Vec<_> =
        lines.iter().map(|line| line.trim_start_matches("? ").to_owned()).collect();
    let Some(answers) = ask(&expressions) else { return };
    let surprises = lines
        .iter()
        .zip(&answers)
        .filter(|(line, answers)| line.starts_with('?') != answers.ours.is_none());
    let surprises: Vec<_> =
        surprises.map(|(line, answers)| format!("{line} -> {}", answers.terraform)).collect();

    assert_never_wrong(&expressions, &answers);
    assert!(
        surprises.is_empty(),
        "unknown where it should be known, or the reverse:\n{}",
        surprises.join("\n")
    );
}

#[test]
fn covers_every_function_that_terraform_lists() {
    if tools::cluster().is_none() {
        return;
    }
    let listed = Project::new().terraform(&["metadata", "functions", "-json"]).json();
    let names: Vec<_> = listed["function_signatures"]
        .as_object()
        .unwrap()
        .keys()
        .filter(|name| !name.contains("::"))
        .collect();
    assert!(names.len() > 100);
    for name in names {
        let start = format!("{name}(");
        let is_tested = TABLE.lines().any(|line| line.trim_start_matches("? ").starts_with(&start));
        let called = crate::module::evaluate(&format!("{name}()")).values[0]
            .unknown_reason()
            .unwrap_or_default();

        assert!(is_tested || called.contains("on each run"), "`{name}` is not in the table");
    }
}
