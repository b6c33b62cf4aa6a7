//! Terraform's errors and warnings, as its `-json` output gives them.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

const MAX_MESSAGE_BYTES: usize = 500;

/// The source snippet, and the values that Terraform prints beside it, are left out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Diagnostic {
    severity: String,
    summary: String,
    detail: String,
    address: Option<String>,
    range: Option<Range>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Range {
    /// This is relative to the root module.
    pub filename: PathBuf,
    pub start: Position,
    pub end: Position,
}

/// Lines and columns count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

impl Diagnostic {
    pub(crate) fn error(summary: impl Into<String>) -> Diagnostic {
        Diagnostic { severity: "error".into(), summary: summary.into(), ..Diagnostic::default() }
    }

    /// Reads the first error of a command that has no `-json` output.
    pub(crate) fn from_stderr(stderr: &str) -> Diagnostic {
        let summary = error_summary(stderr);
        let (_, after_summary) = stderr.split_once(summary).unwrap_or_default();
        let detail = after_summary.split("\nError: ").next().unwrap_or_default();
        // An indented paragraph quotes the source.
        let paragraphs: Vec<_> = detail
            .split("\n\n")
            .filter(|paragraph| !paragraph.trim_start_matches('\n').starts_with(' '))
            .collect();
        Diagnostic { detail: paragraphs.join("\n\n").trim().into(), ..Diagnostic::error(summary) }
    }

    pub fn is_error(&self) -> bool {
        self.severity == "error"
    }

    pub fn range(&self) -> Option<&Range> {
        self.range.as_ref()
    }

    /// The address of the resource instance that it is about.
    pub fn address(&self) -> Option<&str> {
        // Errors about a provider's inconsistent plan or result name it only in their detail.
        self.address
            .as_deref()
            .or_else(|| between(&self.detail, "When applying changes to ", ", provider "))
            .or_else(|| between(&self.detail, "When expanding the plan for ", " to include "))
    }

    /// Says it in one line, which can be understood by itself.
    pub fn message(&self) -> String {
        if let Some(message) = self.state_lock_message() {
            return message;
        }

        let detail =
            self.detail.split("\n\nThis is a bug in the provider").next().unwrap_or_default();
        let text = if detail.is_empty() {
            self.summary.clone()
        } else {
            format!("{}: {detail}", self.summary)
        };
        let mut line = text.split_whitespace().collect::<Vec<_>>().join(" ");
        if line.len() > MAX_MESSAGE_BYTES {
            line.truncate(line.floor_char_boundary(MAX_MESSAGE_BYTES));
            line.push('…');
        }
        line
    }

    pub(crate) fn full_text(&self) -> String {
        let mut text = self.severity.clone();
        if let Some(address) = &self.address {
            text += &format!(" in {address}");
        }
        if let Some(range) = &self.range {
            text += &format!(" at {}:{}", range.filename.display(), range.start.line);
        }
        text += &format!(": {}\n{}", self.summary, self.detail);
        text.trim_end().to_owned()
    }

    /// An error in a resource never counts. It may say anything, since a provisioner's output is
    /// part of it.
    pub(crate) fn asks_for_init(&self) -> bool {
        if !self.is_error() || self.address.is_some() {
            return false;
        }
        let text = format!("{} {}", self.summary, self.detail);
        text.contains("terraform init") || text.contains("tofu init")
    }

    pub(crate) fn map_text(&self, map: impl Fn(&str) -> String) -> Diagnostic {
        Diagnostic { summary: map(&self.summary), detail: map(&self.detail), ..self.clone() }
    }

    /// Shortens the error about a locked state, whose detail is Terraform's `LockInfo.String`.
    fn state_lock_message(&self) -> Option<String> {
        let (_, info) = self.detail.split_once("Lock Info:")?;
        let id = lock_info_field(info, "ID:")?;
        let who = lock_info_field(info, "Who:")?;
        let operation = lock_info_field(info, "Operation:")?;
        let operation = operation.trim_start_matches("OperationType").to_lowercase();
        let since = lock_info_field(info, "Created:")?.split(['.', '+']).next()?.trim();
        Some(format!("the state is locked by {who} ({operation} since {since} UTC, lock {id})"))
    }
}

/// Finds the summary of the first error. The lines after it may quote the source and values.
pub(crate) fn error_summary(stderr: &str) -> &str {
    let mut lines = stderr.lines().map(str::trim);
    if let Some(summary) = lines.clone().find_map(|line| line.strip_prefix("Error: ")) {
        return summary;
    }
    lines.find(|line| !line.is_empty()).unwrap_or("it gave no reason")
}

fn between<'a>(text: &'a str, prefix: &str, end: &str) -> Option<&'a str> {
    let (inner, _) = text.strip_prefix(prefix)?.split_once(end)?;
    Some(inner)
}

fn lock_info_field<'a>(info: &'a str, label: &str) -> Option<&'a str> {
    info.lines().find_map(|line| line.trim().strip_prefix(label)).map(str::trim)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_error_names_the_holder() {
        let stderr = "\nError: Error acquiring the state lock\n\n\
            Error message: resource temporarily unavailable\n\
            Lock Info:\n  \
            ID:        52010eb2\n  \
            Operation: OperationTypeApply\n  \
            Who:       ci@runner\n  \
            Created:   2026-01-02 14:45:06.97628409 +0000 UTC\n\n\n\
            Terraform acquires a state lock.\n";
        assert_eq!(
            Diagnostic::from_stderr(stderr).message(),
            "the state is locked by ci@runner (apply since 2026-01-02 14:45:06 UTC, lock 52010eb2)"
        );
    }

    #[test]
    fn plain_errors_lose_their_quoted_source() {
        let stderr = "\nError: Bad value\n\n  on main.tf line 2:\n   2: token = \"abc\"\n\n\
            It is\nwrong.\n\nError: Other\n";
        assert_eq!(Diagnostic::from_stderr(stderr).message(), "Bad value: It is wrong.");
    }

    #[test]
    fn an_inconsistent_result_is_traced_to_its_resource() {
        let detail = "When applying changes to a_b.c[\"d\"], provider \"x\" differs.\n\n\
            This is a bug in the provider, so";
        let diagnostic = Diagnostic { detail: detail.into(), ..Diagnostic::error("Inconsistent") };
        assert_eq!(diagnostic.address(), Some("a_b.c[\"d\"]"));
        assert!(diagnostic.message().ends_with("differs."));
    }
}
