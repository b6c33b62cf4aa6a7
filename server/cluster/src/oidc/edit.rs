//! Puts new tokens into the text of a kubeconfig, YAML or JSON, and leaves every other byte as it
//! is.

use std::ops::Range;

use granit_parser::{Event, Parser, StructureStyle};
use kube::config::Kubeconfig;
use serde_json::Value;

use super::auth_provider::Tokens;
use crate::kubeconfig::{ID_TOKEN, REFRESH_TOKEN};

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("the user's tokens are not written as plain keys of its own `config`")]
pub(super) struct Uneditable;

pub(super) fn with_tokens(text: &str, user: &str, tokens: &Tokens) -> Result<String, Uneditable> {
    let body = text.trim_start_matches('\u{feff}');
    let byte_order_mark = &text[..text.len() - body.len()];

    let mut edited = body.to_owned();
    let mut expected = parse(body)?;
    for (key, token) in [(REFRESH_TOKEN, &tokens.refresh_token), (ID_TOKEN, &tokens.id_token)] {
        let Some(token) = token else { continue };
        edited = with_setting(&edited, user, key, token).ok_or(Uneditable)?;
        let users = expected["users"].as_array_mut().ok_or(Uneditable)?;
        let entry = users.iter_mut().find(|entry| entry["name"] == user).ok_or(Uneditable)?;
        entry["user"]["auth-provider"]["config"][key] = token.as_str().into();
    }

    // An anchor or an unusual scalar could make the edit mean something else.
    if parse(&edited)? != expected {
        return Err(Uneditable);
    }
    Ok(format!("{byte_order_mark}{edited}"))
}

fn parse(text: &str) -> Result<Value, Uneditable> {
    let config = Kubeconfig::from_yaml(text).map_err(|_| Uneditable)?;
    serde_json::to_value(config).map_err(|_| Uneditable)
}

/// Replaces a value in the user's auth-provider `config`, or adds it before `refresh-token`.
fn with_setting(text: &str, user: &str, key: &str, value: &str) -> Option<String> {
    let entries = scalar_entries(text)?;
    let user_index = entries.iter().find_map(|entry| match &entry.path[..] {
        [users, index, name] if users == "users" && name == "name" && entry.value == user => {
            Some(index)
        }
        _ => None,
    })?;
    // A JSON string is a YAML string too.
    let quoted = Value::from(value).to_string();
    let mut edited = text.to_owned();

    if let Some(entry) = find_setting(&entries, user_index, key) {
        let old = text[entry.value_range.clone()].trim_end();
        let needs_quotes = old.starts_with(['"', '\'']) || !can_be_plain(value);
        let start = entry.value_range.start;
        edited.replace_range(start..start + old.len(), if needs_quotes { &quoted } else { value });
        return Some(edited);
    }

    let next = find_setting(&entries, user_index, REFRESH_TOKEN)?;
    let inserted = if next.is_in_flow_style {
        format!("\"{key}\": {quoted}, ")
    } else {
        let line_start = text[..next.key_start].rfind('\n')? + 1;
        let indent = &text[line_start..next.key_start];
        let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
        format!("{key}: {quoted}{line_end}{indent}")
    };
    edited.insert_str(next.key_start, &inserted);
    Some(edited)
}

fn find_setting<'a>(
    entries: &'a [ScalarEntry],
    user_index: &str,
    key: &str,
) -> Option<&'a ScalarEntry> {
    let path = ["users", user_index, "user", "auth-provider", "config", key];
    entries.iter().find(|entry| entry.path == path)
}

/// Scripts read tokens out of a kubeconfig with `grep`. So a token that needs no quotes gets none,
/// as with kubectl.
fn can_be_plain(token: &str) -> bool {
    const MAX_KEYWORD_LENGTH: usize = "false".len();
    token.len() > MAX_KEYWORD_LENGTH
        && token.starts_with(|first: char| first.is_ascii_alphabetic())
        && token
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || "-_.".contains(character))
}

/// An entry of a YAML mapping whose value is a scalar.
struct ScalarEntry {
    /// The keys and indexes that lead to it, with its own key last.
    path: Vec<String>,
    key_start: usize,
    value: String,
    value_range: Range<usize>,
    is_in_flow_style: bool,
}

/// A mapping or a sequence that the parser is inside.
enum Parent {
    /// `key` is the key whose value comes next, with its offset.
    Mapping {
        key: Option<(String, usize)>,
        is_in_flow_style: bool,
    },
    Sequence {
        index: usize,
    },
}

fn scalar_entries(text: &str) -> Option<Vec<ScalarEntry>> {
    let options = granit_parser::options! { emit_comments: false };
    let mut entries = Vec::new();
    let mut parents: Vec<Parent> = Vec::new();
    for parsed in Parser::new_from_str_with_options(text, options) {
        let (event, span) = parsed.ok()?;
        if let Some((scalar, _)) = event.scalar() {
            let range = span.byte_range()?;
            match parents.last_mut() {
                Some(Parent::Mapping { key: key @ None, .. }) => {
                    *key = Some((scalar.to_string(), range.start));
                    continue;
                }
                Some(&mut Parent::Mapping { key: Some((_, key_start)), is_in_flow_style }) => {
                    entries.push(ScalarEntry {
                        path: parents.iter().map(Parent::step).collect(),
                        key_start,
                        value: scalar.to_string(),
                        value_range: range,
                        is_in_flow_style,
                    });
                }
                _ => {}
            }
            advance(&mut parents);
            continue;
        }

        match event {
            Event::MappingStart { style, .. } => {
                let is_in_flow_style = style == StructureStyle::Flow;
                parents.push(Parent::Mapping { key: None, is_in_flow_style });
            }
            Event::SequenceStart { .. } => parents.push(Parent::Sequence { index: 0 }),
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                parents.pop();
                advance(&mut parents);
            }
            Event::Alias { .. } => advance(&mut parents),
            _ => {}
        }
    }
    Some(entries)
}

/// Moves past a value that has ended.
fn advance(parents: &mut [Parent]) {
    match parents.last_mut() {
        Some(Parent::Mapping { key, .. }) => *key = None,
        Some(Parent::Sequence { index }) => *index += 1,
        None => {}
    }
}

impl Parent {
    /// The key or the index of the value that is being read.
    fn step(&self) -> String {
        match self {
            Parent::Mapping { key: Some((key, _)), .. } => key.clone(),
            Parent::Mapping { key: None, .. } => String::new(),
            Parent::Sequence { index } => index.to_string(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BLOCK: &str = "# Für alle
users:
- name: other
  user: {auth-provider: {name: oidc, config: {id-token: kept, refresh-token: kept}}}
- user:
    auth-provider:
      config:
        id-token: OLD_ID   # from the login page
        refresh-token: OLD_REFRESH
      name: oidc
  name: me
x-unknown: [1, {a: b}]
";

    fn edit(text: &str) -> Result<String, Uneditable> {
        let tokens =
            Tokens { id_token: Some("new.id".into()), refresh_token: Some("1/new".into()) };
        with_tokens(text, "me", &tokens)
    }

    #[test]
    fn only_the_tokens_change() {
        let json = r#"{"users": [{"name": "me", "user": {"auth-provider": {"name": "oidc",
            "config": {"id-token": "OLD_ID", "refresh-token": "OLD_REFRESH"}}}}]}"#;
        assert_eq!(
            edit(json).unwrap(),
            json.replace("OLD_ID", "new.id").replace("OLD_REFRESH", "1/new")
        );
        for text in [BLOCK.to_owned(), format!("\u{feff}{}", BLOCK.replace('\n', "\r\n"))] {
            assert_eq!(
                edit(&text).unwrap(),
                text.replace("OLD_ID", "new.id").replace("OLD_REFRESH", "\"1/new\"")
            );
        }
    }

    #[test]
    fn a_missing_id_token_is_added() {
        let block = BLOCK.replace("        id-token: OLD_ID   # from the login page\n", "");
        let added = "id-token: \"new.id\"\n        refresh-token: \"1/new\"";
        assert_eq!(edit(&block).unwrap(), block.replace("refresh-token: OLD_REFRESH", added));
        let flow = "users: [{name: me, user: {auth-provider: \
                    {name: oidc, config: {refresh-token: 'r'}}}}]";
        let added = r#""id-token": "new.id", refresh-token: "1/new""#;
        assert_eq!(edit(flow).unwrap(), flow.replace("refresh-token: 'r'", added));
    }

    #[test]
    fn tokens_that_are_shared_through_an_anchor_are_left_alone() {
        let user = "{auth-provider: {name: oidc, config: {id-token: a, refresh-token: b}}}";
        for names in [["me", "other"], ["other", "me"]] {
            let text = format!(
                "users: [{{name: {}, user: &it {user}}}, {{name: {}, user: *it}}]",
                names[0], names[1]
            );
            assert_eq!(edit(&text), Err(Uneditable));
        }
    }
}
