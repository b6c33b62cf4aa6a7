//! Formats values as people write them in YAML: in block style, and quoted only where they must be.

use kubetf_hcl::yaml;
use kubetf_kubernetes::Json;

/// Formats a value on one line. With `quoted`, the result is JSON.
pub(super) fn inline(value: &Json, quoted: bool) -> String {
    match value.as_str() {
        Some(text) if !quoted && yaml::is_plain(text) => text.into(),
        _ => value.to_string(),
    }
}

pub(super) fn key(name: &str) -> String {
    inline(&name.into(), false)
}

/// Whether block style puts the value on lines of its own.
pub(super) fn takes_lines(value: &Json) -> bool {
    !value.entries().is_empty() || !value.items().is_empty()
}

/// Formats a value in block style, without a final line break.
pub(super) fn block(value: &Json) -> String {
    if !takes_lines(value) {
        return inline(value, false);
    }
    let mut members = Vec::new();
    for (name, member) in value.entries() {
        let gap = if takes_lines(member) { "\n" } else { " " };
        members.push(indented(&format!("{}:{gap}{}", key(name), block(member)), 2));
    }
    for item in value.items() {
        members.push(indented(&format!("- {}", block(item)), 2));
    }
    members.join("\n")
}

/// Indents every line but the first, and leaves blank lines as they are.
pub(super) fn indented(text: &str, columns: usize) -> String {
    let mut lines = text.split('\n');
    let mut result = lines.next().unwrap_or_default().to_owned();
    for line in lines {
        result.push('\n');
        if !line.trim().is_empty() {
            result += &" ".repeat(columns);
        }
        result += line;
    }
    result
}
