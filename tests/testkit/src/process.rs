//! Running programs, and waiting for what gives no event.

use std::io::{Seek, Write};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

/// How long anything is waited for. Only a failing test waits it out.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// A program that has ended.
#[derive(Debug)]
pub struct CommandOutput {
    pub command: String,
    /// `None` if a signal ended it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl CommandOutput {
    /// The output of a program that must have succeeded.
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

    /// Those of a JSON report.
    #[track_caller]
    pub fn findings(&self) -> Vec<Value> {
        self.json()["findings"].as_array().expect("a report").clone()
    }

    /// The findings that are errors or warnings.
    #[track_caller]
    pub fn errors_and_warnings(&self) -> Vec<Value> {
        self.findings().into_iter().filter(|finding| finding["severity"] != "info").collect()
    }

    /// Both streams.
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

/// A number from the environment, such as the seed of a generated test.
pub fn env_number(name: &str, default: u64) -> u64 {
    std::env::var(name)
        .map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}

/// Asks again and again until `probe` gives something.
#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
}
