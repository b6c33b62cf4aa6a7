//! What a command gives back: results on standard output, errors and progress on standard error,
//! and an exit status.

use std::borrow::Cow;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result};
use clap::builder::styling::{AnsiColor, Style};
use serde::Serialize;

pub const BOLD: Style = Style::new().bold();
pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();

const CLEAR_LINE: &str = "\r\x1b[K";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExitStatus {
    Success = 0,
    /// The command did its work, and found what it was told to fail on.
    Found = 1,
    Failed = 2,
}

impl ExitStatus {
    pub fn found_if(is_found: bool) -> ExitStatus {
        if is_found { ExitStatus::Found } else { ExitStatus::Success }
    }
}

/// Prints text for people. Colour is dropped unless it goes to a terminal, or as `NO_COLOR`,
/// `CLICOLOR_FORCE` and `--color` direct.
pub fn print(text: &str) -> Result<()> {
    write(anstream::stdout().lock(), text)
}

/// Prints text for programs, byte for byte.
pub fn print_data(text: &str) -> Result<()> {
    write(io::stdout().lock(), text)
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print_data(&(serde_json::to_string_pretty(value)? + "\n"))
}

pub fn error(message: &str) {
    let style = RED.bold();
    _ = writeln!(anstream::stderr(), "{style}error:{style:#} {}", printable(message));
}

pub fn note(message: &str) {
    _ = writeln!(io::stderr(), "{}", printable(message));
}

/// Escapes control characters, so that a file's name or a cluster's message stays on one line and
/// cannot drive the terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(needs_escape) {
        return text.into();
    }
    let mut escaped = String::new();
    for character in text.chars() {
        if needs_escape(character) {
            escaped.extend(character.escape_debug());
        } else {
            escaped.push(character);
        }
    }
    escaped.into()
}

/// XML does not allow the last two.
fn needs_escape(character: char) -> bool {
    character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}')
}

/// A reader that has seen enough, such as `head`, is no error.
fn write(mut output: impl Write, text: &str) -> Result<()> {
    match output.write_all(text.as_bytes()).and_then(|()| output.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

/// A line that counts units. It is shown only on a terminal, and is erased when this is dropped.
pub struct Progress {
    total: usize,
    started: AtomicUsize,
    is_shown: bool,
}

impl Progress {
    pub fn new(total: usize) -> Progress {
        // The log's lines would be written into the middle of this one.
        let is_shown = io::stderr().is_terminal()
            && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
            && !tracing::enabled!(tracing::Level::INFO);
        Progress { total, started: AtomicUsize::new(0), is_shown }
    }

    pub fn start(&self, name: &str) {
        let number = self.started.fetch_add(1, Ordering::Relaxed) + 1;
        self.show(&format!("Checking {number} of {}: {:.50}", self.total, printable(name)));
    }

    fn show(&self, line: &str) {
        if self.is_shown {
            _ = io::stderr().write_all(format!("{CLEAR_LINE}{line}").as_bytes());
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.show("");
    }
}
