//! The command line, through the real binary.

mod bad_input;
mod baselines;
mod commands;
mod fixing;
mod formats;
mod limits;
mod log;
mod sarif;
mod stored;
mod team;

use kubetf_testkit::Ran;
use serde_json::Value;

/// A line for `config_map` that gives `unknown-field`.
const TYPO: &str = "imutable   = true";

/// The errors and warnings, each as `FILE:LINE CODE`.
#[track_caller]
fn alarms(ran: &Ran) -> Vec<String> {
    let describe = |it: &Value| {
        format!("{}:{} {}", it["file"].as_str().unwrap(), it["line"], it["code"].as_str().unwrap())
    };
    ran.alarms().iter().map(describe).collect()
}

/// It exited with 2, and said why in one line that holds each of `parts`.
#[track_caller]
fn assert_refused(ran: &Ran, parts: &[&str]) {
    assert_eq!((ran.status, ran.stderr.lines().count()), (Some(2), 1), "{ran:?}");
    assert!(parts.iter().all(|part| ran.stderr.contains(part)), "{parts:?} in {ran:?}");
}
