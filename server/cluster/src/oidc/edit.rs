//! Puts new tokens into the text of a kubeconfig, YAML or JSON, and leaves every other byte as it
//! is.

use std::ops::Range;

use granit_parser::{Event, Parser, StructureStyle};
use kube::config::Kubeconfig;
use serde_json::Value;

use super::{ID_TOKEN, REFRESH_TOKEN, Tokens};

const UNEDITABLE: &str = "the user's tokens are not written as plain keys of its own `config`";

/// A scalar that is the value of a key.
struct Member {
    /// The keys and indexes that lead to it, its own key last.
    path: Vec<String>,
    text: String,
    key_start: usize,
    range: Range<usize>,
    is_in_flow_style: bool,
}

/// A mapping or a sequence that is being read.
enum Parent {
    Mapping { key: Option<(String, usize)>, is_in_flow_style: bool },
    Sequence { index: usize },
}

pub(super) fn with_tokens(text: &str, user: &str, tokens: &Tokens) -> Result<String, &'static str> {
    let body = text.trim_start_matches('\u{feff}');
    let mut edited = body.to_owned();
    let mut expected = parse(body)?;
    for (key, token) in [(REFRESH_TOKEN, &tokens.refresh_token), (ID_TOKEN, &tokens.id_token)] {
        let Some(token) = token else { continue };
        edited = with_setting(&edited, user, key, token).ok_or(UNEDITABLE)?;
        let mut users = expected["users"].as_array_mut().into_iter().flatten();
        let entry = users.find(|entry| entry["name"] == user).ok_or(UNEDITABLE)?;
        entry["user"]["auth-provider"]["config"][key] = token.as_str().into();
    }
    // An anchor or an unusual scalar could make the edit mean something else.
    if parse(&edited)? != expected {
        return Err(UNEDITABLE);
    }
    let byte_order_mark = &text[..text.len() - body.len()];
    Ok(format!("{byte_order_mark}{edited}"))
}

fn parse(text: &str) -> Result<Value, &'static str> {
    let config = Kubeconfig::from_yaml(text).map_err(|_| UNEDITABLE)?;
    serde_json::to_value(config).map_err(|_| UNEDITABLE)
}

fn with_setting(text: &str, user: &str, key: &str, value: &str) -> Option<String> {
    let members = members(text)?;
    let is_name = |member: &&Member| matches!(&member.path[..], [users, _, name] if users == "users" && name == "name");
    let index = &members.iter().filter(is_name).find(|member| member.text == user)?.path[1];
    let find = |key| {
        members
            .iter()
            .find(|member| member.path == ["users", index, "user", "auth-provider", "config", key])
    };
    // A JSON string is a YAML string too.
    let quoted = Value::from(value).to_string();
    let mut edited = text.to_owned();
    if let Some(member) = find(key) {
        let written = text[member.range.clone()].trim_end();
        let is_quoted = written.starts_with(['"', '\'']);
        let new = if is_quoted || !can_be_plain(value) { &quoted } else { value };
        edited.replace_range(member.range.start..member.range.start + written.len(), new);
        return Some(edited);
    }
    let neighbour = find(REFRESH_TOKEN)?;
    let entry = if neighbour.is_in_flow_style {
        format!("\"{key}\": {quoted}, ")
    } else {
        let line_start = text[..neighbour.key_start].rfind('\n')? + 1;
        let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
        format!("{key}: {quoted}{line_end}{}", &text[line_start..neighbour.key_start])
    };
    edited.insert_str(neighbour.key_start, &entry);
    Some(edited)
}

/// Scripts read tokens out of a kubeconfig with `grep`, so one that needs no quotes gets none, as
/// with kubectl.
fn can_be_plain(token: &str) -> bool {
    const LONGEST_KEYWORD: usize = "false".len();
    token.len() > LONGEST_KEYWORD
        && token.starts_with(|first: char| first.is_ascii_alphabetic())
        && token
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || "-_.".contains(character))
}

fn members(text: &str) -> Option<Vec<Member>> {
    let mut members = Vec::new();
    let mut parents: Vec<Parent> = Vec::new();
    for parsed in
        Parser::new_from_str_with_options(text, granit_parser::options! { emit_comments: false })
    {
        let (event, span) = parsed.ok()?;
        if let Some((scalar, _)) = event.scalar() {
            let range = span.byte_range()?;
            match parents.last_mut() {
                Some(Parent::Mapping { key: key @ None, .. }) => {
                    *key = Some((scalar.to_string(), range.start));
                    continue;
                }
                Some(&mut Parent::Mapping { key: Some((_, key_start)), is_in_flow_style }) => {
                    let path = parents.iter().map(Parent::step).collect();
                    members.push(Member {
                        path,
                        text: scalar.to_string(),
                        key_start,
                        range,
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
                parents.push(Parent::Mapping {
                    key: None,
                    is_in_flow_style: style == StructureStyle::Flow,
                });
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
    Some(members)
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

    fn edit(text: &str) -> Result<String, &'static str> {
        with_tokens(
            text,
            "me",
            &Tokens { id_token: Some("new.id".into()), refresh_token: Some("1/new".into()) },
        )
    }

    #[test]
    fn only_the_tokens_change() {
        let json = r#"{"users": [{"name": "me", "user": {"auth-provider": {"name": "oidc", "config":
            {"id-token": "OLD_ID", "refresh-token": "OLD_REFRESH"}}}}]}"#;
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
        let flow = "users: [{name: me, user: {auth-provider: {name: oidc, config: {refresh-token: 'r'}}}}]";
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
            assert_eq!(edit(&text), Err(UNEDITABLE));
        }
    }
}
