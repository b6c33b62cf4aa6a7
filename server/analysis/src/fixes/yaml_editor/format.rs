//! Values as people write them in YAML: in block style, and quoted only where they must be.

use kubetf_hcl::yaml;
use kubetf_kubernetes::Json;

use super::indented;

/// On one line. With `quoted` it is JSON.
pub(super) fn inline(value: &Json, quoted: bool) -> String {
    match value.as_str() {
        Some(text) if !quoted && yaml::is_plain(text) => text.into(),
        _ => value.to_string(),
    }
}

pub(super) fn takes_lines(value: &Json) -> bool {
    !value.entries().is_empty() || !value.items().is_empty()
}

/// Without a final line break.
pub(super) fn block(value: &Json) -> String {
    if !takes_lines(value) {
        return inline(value, false);
    }
    let members = value.entries().iter().map(|(key, member)| {
        let gap = if takes_lines(member) { "\n" } else { " " };
        format!("{}:{gap}{}", inline(&key.as_str().into(), false), block(member))
    });
    let items = value.items().iter().map(|item| format!("- {}", block(item)));
    members.chain(items).map(|lines| indented(&lines, 2)).collect::<Vec<_>>().join("\n")
}
