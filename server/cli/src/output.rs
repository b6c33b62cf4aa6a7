//! The terminal: results on standard output, and errors and progress on standard error.

use std::borrow::Cow;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result};
use clap::builder::styling::{AnsiColor, Style};

pub const BOLD: Style = Style::new().bold();
pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
const CLEAR_LINE: &str = "\r\x1b[K";

/// For people. Colour is dropped unless it goes to a terminal, as `NO_COLOR`, `CLICOLOR_FORCE` and
/// `--color` direct.
pub fn print(text: &str) -> Result<()> {
    write(anstream::stdout().lock(), text)
}

/// For programs: byte for byte.
pub fn print_data(text: &str) -> Result<()> {
    write(io::stdout().lock(), text)
}

/// A reader that has seen enough, such as `head`, is no failure.
fn write(mut output: impl Write, text: &str) -> Result<()> {
    match output.write_all(text.as_bytes()).and_then(|()| output.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

pub fn complain(message: &str) {
    let style = RED.bold();
    _ = writeln!(anstream::stderr(), "{style}error:{style:#} {}", printable(message));
}

pub fn remark(message: &str) {
    _ = writeln!(io::stderr(), "{}", printable(message));
}

/// One line with no control characters, so that a file's name or a cluster's words cannot drive the
/// terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unfit = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
    if !text.contains(is_unfit) {
        return text.into();
    }
    text.chars()
        .map(|c| if is_unfit(c) { c.escape_debug().to_string() } else { c.to_string() })
        .collect()
}

/// A line that counts root modules, shown on a terminal only and gone when dropped.
pub struct Progress {
    total: usize,
    started: AtomicUsize,
    is_shown: bool,
}

impl Progress {
    pub fn new(total: usize) -> Progress {
        let is_shown = io::stderr().is_terminal()
            && std::env::var_os("TERM").is_none_or(|name| name != "dumb");
        Progress { total, started: AtomicUsize::new(0), is_shown }
    }

    pub fn start(&self, root: &str) {
        let number = self.started.fetch_add(1, Ordering::Relaxed) + 1;
        self.show(&format!("Checking {number} of {}: {:.50}", self.total, printable(root)));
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
