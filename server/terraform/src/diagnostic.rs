//! Terraform's errors and warnings, as its `-json` output gives them.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// The source snippet and the values beside it are left out.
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
    /// From the root.
    pub filename: PathBuf,
    pub start: Position,
    pub end: Position,
}

/// Both count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

impl Diagnostic {
    pub(crate) fn error(summary: impl Into<String>) -> Diagnostic {
        Diagnostic { severity: "error".into(), summary: summary.into(), ..Diagnostic::default() }
    }

    /// The first error that a command with no `-json` printed.
    pub(crate) fn from_stderr(stderr: &str) -> Diagnostic {
        let mut diagnostic = Diagnostic::error(crate::program::error_summary(stderr));
        let after = stderr.split_once(&diagnostic.summary).map_or("", |(_, after)| after);
        let first = after.split("\nError: ").next().unwrap_or_default();
        // An indented paragraph quotes the source.
        let paragraphs: Vec<_> = first
            .split("\n\n")
            .filter(|it| !it.trim_start_matches('\n').starts_with(' '))
            .collect();
        diagnostic.detail = paragraphs.join("\n\n").trim().to_owned();
        diagnostic
    }

    pub fn is_error(&self) -> bool {
        self.severity == "error"
    }

    pub fn range(&self) -> Option<&Range> {
        self.range.as_ref()
    }

    /// Errors about a provider's inconsistent plan or result name their resource only in the
    /// detail.
    pub fn address(&self) -> Option<&str> {
        let named = |(before, after)| Some(self.detail.strip_prefix(before)?.split_once(after)?.0);
        let forms = [
            ("When applying changes to ", ", provider "),
            ("When expanding the plan for ", " to include "),
        ];
        self.address.as_deref().or_else(|| forms.into_iter().find_map(named))
    }

    /// One line that stands alone.
    pub fn message(&self) -> String {
        const LONGEST: usize = 500;
        if let Some(holder) = self.lock_holder() {
            return holder;
        }
        let detail =
            self.detail.split("\n\nThis is a bug in the provider").next().unwrap_or_default();
        let whole = if detail.is_empty() {
            self.summary.clone()
        } else {
            format!("{}: {detail}", self.summary)
        };
        let line = whole.split_whitespace().collect::<Vec<_>>().join(" ");
        if line.len() > LONGEST {
            format!("{}…", &line[..line.floor_char_boundary(LONGEST)])
        } else {
            line
        }
    }

    pub(crate) fn full_text(&self) -> String {
        let place = self
            .range
            .as_ref()
            .map(|it| format!(" at {}:{}", it.filename.display(), it.start.line));
        let address = self.address.as_ref().map(|address| format!(" in {address}"));
        let (place, address) = (place.unwrap_or_default(), address.unwrap_or_default());
        format!("{}{address}{place}: {}\n{}", self.severity, self.summary, self.detail)
            .trim_end()
            .to_owned()
    }

    /// An error in a resource may say anything, as a provisioner's output is part of it.
    pub(crate) fn asks_for_init(&self) -> bool {
        let text = format!("{} {}", self.summary, self.detail);
        self.is_error()
            && self.address.is_none()
            && ["terraform init", "tofu init"].iter().any(|command| text.contains(command))
    }

    pub(crate) fn map_text(&self, reword: impl Fn(&str) -> String) -> Diagnostic {
        Diagnostic { summary: reword(&self.summary), detail: reword(&self.detail), ..self.clone() }
    }

    fn lock_holder(&self) -> Option<String> {
        let (_, info) = self.detail.split_once("Lock Info:")?;
        let field =
            |name: &str| Some(info.lines().find_map(|line| line.trim().strip_prefix(name))?.trim());
        let operation = field("Operation:")?.trim_start_matches("OperationType").to_lowercase();
        let since = field("Created:")?.split(['.', '+']).next()?.trim();
        Some(format!(
            "the state is locked by {} ({operation} since {since} UTC, lock {})",
            field("Who:")?,
            field("ID:")?
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_error_names_the_holder() {
        let stderr = "\nError: Error acquiring the state lock\n\nError message: resource temporarily unavailable\n\
            Lock Info:\n  ID:        52010eb2\n  Operation: OperationTypeApply\n  Who:       ci@runner\n  \
            Created:   2026-01-02 14:45:06.97628409 +0000 UTC\n\n\nTerraform acquires a state lock.\n";
        assert_eq!(
            Diagnostic::from_stderr(stderr).message(),
            "the state is locked by ci@runner (apply since 2026-01-02 14:45:06 UTC, lock 52010eb2)"
        );
    }

    #[test]
    fn plain_errors_lose_their_quoted_source() {
        let stderr = "\nError: Bad value\n\n  on main.tf line 2:\n   2: token = \"abc\"\n\nIt is\nwrong.\n\nError: Other\n";
        assert_eq!(Diagnostic::from_stderr(stderr).message(), "Bad value: It is wrong.");
    }

    #[test]
    fn an_inconsistent_result_is_traced_to_its_resource() {
        let detail = "When applying changes to a_b.c[\"d\"], provider \"x\" differs.\n\nThis is a bug in the provider, so";
        let diagnostic = Diagnostic { detail: detail.into(), ..Diagnostic::error("Inconsistent") };
        assert_eq!(diagnostic.address(), Some("a_b.c[\"d\"]"));
        assert!(diagnostic.message().ends_with("differs."));
    }
}
