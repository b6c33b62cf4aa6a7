//! Runs `kubetf check` on each folder in `tests/cases`, after its `setup.sh` has prepared a cluster
//! and a state. A file `flags` may hold more flags for `check`.
//!
//! Errors and warnings must start on exactly the lines marked `# expect: CODE`, and a snapshot pins
//! the messages and fixes. Each case is a test of its folder's name, so
//! `cargo test --test acceptance -- core-` picks some.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use kubetf_testkit::{ControlPlane, Project, run, tools};
use libtest_mimic::{Arguments, Failed, Trial};
use regex::Regex;
use serde_json::Value;

/// The file, line and code of a finding, or of an `# expect:` comment.
type Marker = (String, u64, String);

fn main() -> ExitCode {
    // The cases share one control plane, and some change what the whole cluster serves or admits.
    let arguments = Arguments { test_threads: Some(1), ..Arguments::from_args() };
    let entries = tools::repository().join("tests/cases").read_dir().unwrap();
    let cases: BTreeSet<PathBuf> =
        entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect();
    assert!(!cases.is_empty(), "there are no cases");

    let mut trials = Vec::new();
    for case in cases {
        let name = case.file_name().unwrap().display().to_string();
        trials.push(Trial::test(name, move || check(&case)));
    }
    libtest_mimic::run(&arguments, trials).exit_code()
}

fn check(case: &Path) -> Result<(), Failed> {
    let Some(plane) = tools::terragrunt().and(ControlPlane::shared()) else { return Ok(()) };
    let mismatches = mismatches(plane, case);
    if mismatches.is_empty() { Ok(()) } else { Err(mismatches.join("\n").into()) }
}

fn mismatches(plane: &ControlPlane, case: &Path) -> Vec<String> {
    let project = Project::on(plane);
    project.copy_from(case);
    let setup = run(project.command("bash").arg("setup.sh"));
    if setup.status != Some(0) {
        return vec![format!("setup.sh failed: {}", setup.stderr)];
    }
    let flags = std::fs::read_to_string(case.join("flags")).unwrap_or_default();
    let arguments: Vec<_> = flags.split_whitespace().chain(["."]).collect();
    let check = project.check(&arguments);
    if !matches!(check.status, Some(0 | 1)) {
        return vec![format!("exit status {:?}: {}", check.status, check.stderr)];
    }

    let reported = check.errors_and_warnings();
    let mut found = BTreeMap::<Marker, Vec<&Value>>::new();
    for finding in &reported {
        let file = finding["file"].as_str().unwrap().to_owned();
        let line = finding["line"].as_u64().unwrap();
        let code = finding["code"].as_str().unwrap().to_owned();
        found.entry((file, line, code)).or_default().push(finding);
    }

    let expected = markers(case);
    let missed = expected.iter().filter(|marker| !found.contains_key(marker));
    let mut mismatches: Vec<_> =
        missed.map(|(file, line, code)| format!("missed {file}:{line} {code}")).collect();
    for (marker @ (file, line, code), findings) in &found {
        if !expected.contains(marker) {
            mismatches
                .push(format!("false alarm {file}:{line} {code}: {}", findings[0]["message"]));
        }
        let addresses: BTreeSet<_> =
            findings.iter().map(|finding| finding["address"].as_str()).collect();
        if addresses.len() < findings.len() {
            mismatches.push(format!("reported twice {file}:{line} {code}"));
        }
    }
    if check.status != Some(i32::from(!found.is_empty())) {
        mismatches.push(format!("exit status {:?} with {} findings", check.status, found.len()));
    }
    if mismatches.is_empty() {
        let name = case.file_name().unwrap().display().to_string();
        let report = messages_and_fixes(plane, &project, &arguments);
        insta::assert_snapshot!(name, report, "kubetf check");
    }
    mismatches
}

/// The text report without its source lines, and without the values that differ from run to run.
fn messages_and_fixes(plane: &ControlPlane, project: &Project, arguments: &[&str]) -> String {
    let report = project.kubetf(&[&["check", "--all"], arguments].concat()).stdout;
    let report = report.replace(&plane.server(), "SERVER");
    let time = Regex::new(r"\d{4}-\d\d-\d\dT[\d:]+Z").unwrap();
    let node_port = Regex::new(r"TCP 3\d{4}").unwrap();
    let report = time.replace_all(&report, "TIME");
    let report = node_port.replace_all(&report, "TCP PORT");
    let lines: Vec<_> =
        report.lines().filter(|line| !is_source_line(line)).map(str::trim).collect();
    lines.join("\n")
}

fn is_source_line(line: &str) -> bool {
    line.trim_start_matches(|c: char| c == ' ' || c.is_ascii_digit()).starts_with('|')
}

fn markers(case: &Path) -> BTreeSet<Marker> {
    let mut markers = BTreeSet::new();
    for path in kubetf_testkit::files_under(case).iter().filter(|path| !path.ends_with("setup.sh"))
    {
        let file = path.strip_prefix(case).unwrap().display();
        for (line, text) in (1..).zip(std::fs::read_to_string(path).unwrap().lines()) {
            let Some((_, list)) = text.split_once("# expect: ") else { continue };
            let codes = list.split(',').filter_map(|code| code.split_whitespace().next());
            markers.extend(codes.map(|code| (file.to_string(), line, code.to_owned())));
        }
    }
    markers
}
