//! The command line, through the real binary.

mod bad_input;
mod baselines;
mod commands;
mod fixing;
mod formats;
mod limits;
mod log;
mod sarif;
mod stored_formats;
mod team;

use kubetf_testkit::CommandOutput;
use serde_json::Value;

/// A line for `config_map` that gives `unknown-field`.
const TYPO: &str = "imutable   = true";

/// The errors and warnings, each as `FILE:LINE CODE`.
#[track_caller]
fn errors_and_warnings(output: &CommandOutput) -> Vec<String> {
    let describe = |it: &Value| {
        format!("{}:{} {}", it["file"].as_str().unwrap(), it["line"], it["code"].as_str().unwrap())
    };
    output.errors_and_warnings().iter().map(describe).collect()
}

/// It exited with 2, and said why in one line that holds each of `parts`.
#[track_caller]
fn assert_refused(output: &CommandOutput, parts: &[&str]) {
    assert_eq!((output.status, output.stderr.lines().count()), (Some(2), 1), "{output:?}");
    assert!(parts.iter().all(|part| output.stderr.contains(part)), "{parts:?} in {output:?}");
}
