//! `kubetf explain`.

use anyhow::{Context, Result};
use kubetf_analysis::Code;
use kubetf_repository::wording::unknown_name;

use crate::output;

pub fn run(name: Option<&str>) -> Result<()> {
    let Some(name) = name else {
        return output::print(&Code::ALL.iter().copied().map(row).collect::<String>());
    };
    let code = Code::from_name(name).with_context(|| unknown_code(name))?;
    output::print(code.page())
}

pub fn unknown_code(name: &str) -> String {
    unknown_name("code", name, Code::ALL.iter().map(|code| code.name()))
}

/// Returns the first sentence of a code's page.
pub fn summary(code: Code) -> String {
    let first = paragraphs(code.page()).into_iter().next().unwrap_or_default();
    first.split_inclusive(". ").next().unwrap_or_default().trim().into()
}

/// Returns what a code means, and why it matters.
pub fn description(code: Code) -> String {
    let mut paragraphs = paragraphs(code.page());
    paragraphs.retain(|paragraph| !paragraph.starts_with("Severity:"));
    paragraphs.truncate(2);
    paragraphs.join(" ")
}

/// Leaves out the headings. A page has CRLF line ends if Git checked it out with those.
fn paragraphs(page: &str) -> Vec<String> {
    let lines: Vec<_> = page.lines().filter(|line| !line.starts_with('#')).collect();
    let paragraphs = lines.split(|line| line.is_empty()).filter(|lines| !lines.is_empty());
    paragraphs.map(|lines| lines.join(" ")).collect()
}

fn row(code: Code) -> String {
    format!("{:<19} {:<8} {}\n", code.name(), code.default_severity().name(), summary(code))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_page_gives_a_description_that_github_takes_whatever_its_line_ends() {
        for code in Code::ALL {
            assert!(
                (summary(*code).len() + 1..=1024).contains(&description(*code).len()),
                "{code:?}"
            );
            let with_crlf = code.page().lines().collect::<Vec<_>>().join("\r\n");
            assert_eq!(paragraphs(&with_crlf), paragraphs(code.page()));
        }
    }
}
