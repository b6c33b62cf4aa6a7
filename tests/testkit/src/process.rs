//! Runs programs, and polls for conditions that send no event.

use std::io::{Seek, Write};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

/// How long a test waits for anything. Only a failing test waits this long.
pub const WAIT_TIMEOUT: Duration = Duration::from_secs(120);

/// The exit status and output of a program that has ended.
#[derive(Debug)]
pub struct CommandOutput {
    pub command: String,
    /// The status is `None` if a signal ended the program.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl CommandOutput {
    /// Asserts that the program succeeded, and returns its standard output.
    #[track_caller]
    pub fn ok(self) -> String {
        assert!(
            self.status == Some(0),
            "{} ended with {:?}\n{}",
            self.command,
            self.status,
            self.text()
        );
        self.stdout
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("{} printed no JSON ({error})\n{}", self.command, self.text()),
        }
    }

    /// The findings of the JSON report that the program printed.
    #[track_caller]
    pub fn findings(&self) -> Vec<Value> {
        self.json()["findings"].as_array().expect("a report").clone()
    }

    #[track_caller]
    pub fn errors_and_warnings(&self) -> Vec<Value> {
        self.findings().into_iter().filter(|finding| finding["severity"] != "info").collect()
    }

    /// Standard output, followed by standard error.
    pub fn text(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }
}

#[track_caller]
pub fn run(command: &mut Command) -> CommandOutput {
    finish(command.stdin(Stdio::null()))
}

#[track_caller]
pub fn run_with_input(command: &mut Command, input: &str) -> CommandOutput {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input.as_bytes()).unwrap();
    file.rewind().unwrap();
    finish(command.stdin(file))
}

#[track_caller]
fn finish(command: &mut Command) -> CommandOutput {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let name = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
    match command.output() {
        Ok(output) => CommandOutput {
            command: name,
            status: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        },
        Err(error) => panic!("cannot run {name}: {error}"),
    }
}

/// Reads a number from an environment variable, such as the seed of a generated test.
pub fn env_number(name: &str, default: u64) -> u64 {
    match std::env::var(name) {
        Ok(text) => text.parse().unwrap_or_else(|_| panic!("{name} is not a number")),
        Err(_) => default,
    }
}

/// Polls until `condition` is true.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    eventually(what, || if condition() { Some(()) } else { None });
}

/// Polls until `probe` returns a value.
#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + WAIT_TIMEOUT;
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
}
