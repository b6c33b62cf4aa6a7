//! The command line, through the real binary.

mod all_environments;
mod bad_input;
mod baselines;
mod commands;
mod custom_resources;
mod fixing;
mod formats;
mod limits;
mod log;
mod neighbours;
mod noise;
mod releases;
mod sarif;
mod stored_formats;
mod switched_off;
mod team;

use kubetf_testkit::CommandOutput;
use serde_json::Value;

/// A line for `config_map` that gives `unknown-field`.
const TYPO: &str = "imutable   = true";

/// The errors and warnings, each as `FILE:LINE CODE`.
#[track_caller]
fn errors_and_warnings(output: &CommandOutput) -> Vec<String> {
    output.errors_and_warnings().iter().map(describe).collect()
}

fn describe(finding: &Value) -> String {
    let file = finding["file"].as_str().unwrap();
    let code = finding["code"].as_str().unwrap();
    format!("{file}:{} {code}", finding["line"])
}

/// Asserts that kubetf exited with 2, and gave its reason in one line that contains each of
/// `parts`.
#[track_caller]
fn assert_refused(output: &CommandOutput, parts: &[&str]) {
    assert_eq!((output.status, output.stderr.lines().count()), (Some(2), 1), "{output:?}");
    assert!(parts.iter().all(|part| output.stderr.contains(part)), "{parts:?} in {output:?}");
}
