//! Values as people write them in YAML: in block style, and quoted only where they must be.

use kubetf_hcl::yaml::{self, Dialect};
use kubetf_hcl::{Span, Value};
use kubetf_kubernetes::Node;

use super::indented;

/// On one line. With `quoted` it is JSON.
pub(super) fn inline(value: &Node, quoted: bool) -> String {
    match value.as_str() {
        Some(text) if !quoted && is_plain(text) => text.into(),
        _ => value.to_string(),
    }
}

pub(super) fn takes_lines(value: &Node) -> bool {
    !value.entries().is_empty() || !value.items().is_empty()
}

/// Without a final line break.
pub(super) fn block(value: &Node) -> String {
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

/// Whether both Terraform and Kubernetes read it as this string, inside brackets too.
fn is_plain(text: &str) -> bool {
    let reads_back = |dialect| {
        let documents = yaml::decode(&Value::string(text, Span::NOWHERE), dialect).unwrap_or_default();
        documents.first().and_then(Value::as_str) == Some(text)
    };
    text.starts_with(|first: char| first.is_ascii_alphanumeric() || first == '/')
        && text.chars().all(|character| character.is_ascii_alphanumeric() || "-_./:@".contains(character))
        && [Dialect::Terraform, Dialect::Kubernetes].into_iter().all(reads_back)
}
