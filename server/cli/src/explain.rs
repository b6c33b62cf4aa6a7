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
    let first_paragraph = code.page().split("\n\n").find(|paragraph| !paragraph.starts_with('#'));
    let text = first_paragraph.unwrap_or_default().replace('\n', " ");
    text.split_inclusive(". ").next().unwrap_or_default().trim().into()
}

fn row(code: Code) -> String {
    format!("{:<19} {:<8} {}\n", code.name(), code.default_severity().name(), summary(code))
}
