//! The values that must not be shown, and their removal from text.
//!
//! Terraform hides only what is marked sensitive, and only in its own words. Providers and API
//! servers quote values freely, and a manifest's `object` repeats them unmarked.

use std::collections::BTreeSet;
use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use kubetf_hcl::value::{PieceKind, TextSource};
use kubetf_hcl::yaml::{self, Dialect};
use kubetf_hcl::{Data, Span, Value};
use kubetf_kubernetes::{FieldPath, Json, Step};
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::convert::to_json;
use crate::desired::{DesiredObject, Family};
use crate::state::InstanceState;
use crate::{kubectl, sensitivity};

pub const MASK: &str = "(sensitive)";
/// kubectl's copy of the whole object, secrets included.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// A shorter secret, such as `1`, is hidden only where it is quoted as a value.
const MIN_WORD_LEN: usize = 4;
/// A shorter one is hidden only as a whole word.
const MIN_SUBSTRING_LEN: usize = 8;
/// A shorter piece of a sensitive document, such as `TCP`, is not a secret wherever else it occurs.
const MIN_FRAGMENT_LEN: usize = 13;

/// Every spelling of each. It has no `Debug`, so that no log can hold it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Secrets(BTreeSet<String>);

impl Secrets {
    /// Adds what is marked sensitive in a configured value, and its data if it is a Secret.
    pub fn add_configured(&mut self, value: &Value) {
        self.add_secret_data(&to_json(value));
        self.add_sensitive(value);
    }

    /// Adds the credentials in a `provider` block, marked or not.
    pub fn add_credentials(&mut self, provider: &Value) {
        self.add_sensitive(provider);
        let body = to_json(provider);
        for credential in
            ["token", "password", "client_key"].iter().filter_map(|name| body.get(name))
        {
            self.add_all(credential, 1);
        }
        for environment in
            body.get("exec").into_iter().flat_map(Json::items).filter_map(|exec| exec.get("env"))
        {
            self.add_all(environment, MIN_FRAGMENT_LEN);
        }
    }

    /// Adds the credentials among the settings of a state backend.
    pub fn add_backend(&mut self, settings: &Json) {
        for (name, value) in settings.entries() {
            let is_named_so = sensitivity::is_secret_name(name) && name != "secret_suffix";
            if is_named_so
                || ["conn_str", "encryption_key", "headers", "http_auth"].contains(&name.as_str())
            {
                self.add_all(value, 1);
            }
        }
    }

    /// Adds a resource's secrets, from its attributes and their marks as `show -json` prints them.
    pub fn add_resource(&mut self, resource_type: &str, attributes: &Json, marks: &Json) {
        if resource_type == "kubectl_manifest" {
            // The provider marks every body, whatever it holds.
            let body = attributes.get("yaml_body").and_then(Json::as_str).unwrap_or_default();
            let documents = yaml::decode(&Value::string(body, Span::NOWHERE), Dialect::Kubernetes);
            return documents
                .iter()
                .flatten()
                .for_each(|document| self.add_secret_data(&to_json(document)));
        }
        self.add_marked(attributes, marks);
        attributes.entries().iter().for_each(|(_, attribute)| self.add_secret_data(attribute));
        if is_typed_secret(resource_type) {
            attributes.get("data").into_iter().for_each(|data| self.add_all(data, 1));
        }
    }

    /// `marks` has the shape of `value`, with `true` at what is sensitive.
    pub fn add_marked(&mut self, value: &Json, marks: &Json) {
        if *marks == Json::Bool(true) {
            return self.add_whole(value);
        }
        for (key, marks) in marks.entries() {
            value.get(key).into_iter().for_each(|member| self.add_marked(member, marks));
        }
        value
            .items()
            .iter()
            .zip(marks.items())
            .for_each(|(item, marks)| self.add_marked(item, marks));
    }

    pub fn add(&mut self, secret: &str) {
        let decoded =
            BASE64_STANDARD.decode(secret).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        for text in
            [secret].into_iter().chain(decoded.as_deref()).filter(|text| !text.trim().is_empty())
        {
            let quoted = Json::from(text).to_string();
            let escaped = &quoted[1..quoted.len() - 1];
            // Go's JSON also escapes what HTML would read.
            let for_html =
                escaped.replace('&', "\\u0026").replace('<', "\\u003c").replace('>', "\\u003e");
            self.0.extend([
                text.trim().into(),
                escaped.into(),
                for_html,
                BASE64_STANDARD.encode(text),
            ]);
            self.0.extend(
                text.lines()
                    .map(str::trim)
                    .filter(|line| line.len() >= MIN_FRAGMENT_LEN)
                    .map(String::from),
            );
        }
    }

    pub fn redact(&self, text: &str) -> String {
        let occurrences = self.0.iter().filter(|secret| text.contains(secret.as_str()));
        let mut found: Vec<Range<usize>> = occurrences
            .flat_map(|secret| {
                text.match_indices(secret.as_str()).map(|(start, it)| start..start + it.len())
            })
            .filter(|range| should_redact(text, range))
            .collect();
        found.sort_by_key(|range| range.start);
        let (mut scrubbed, mut copied) = (String::new(), 0);
        for range in found {
            if range.start >= copied {
                scrubbed.extend([&text[copied..range.start], MASK]);
            }
            copied = copied.max(range.end);
        }
        scrubbed + &text[copied..]
    }

    pub fn extend(&mut self, other: Secrets) {
        self.0.extend(other.0);
    }

    /// Whether the value is a secret, or holds one.
    pub fn occur_in(&self, value: &str) -> bool {
        self.contains(value) || self.redact(value) != value
    }

    /// Whether the value is a secret as it stands.
    pub fn contains(&self, value: &str) -> bool {
        self.0.contains(value.trim())
    }

    /// Whether the text holds a secret of several lines.
    pub fn has_multiline_match(&self, text: &str) -> bool {
        self.0.iter().any(|secret| secret.contains('\n') && text.contains(secret))
    }

    fn add_sensitive(&mut self, value: &Value) {
        if value.sensitive {
            self.add_whole(&to_json(value));
        }
        let text = match &value.data {
            Data::List(list) => return list.items.iter().for_each(|item| self.add_sensitive(item)),
            Data::Object(object) => {
                return object.entries().iter().for_each(|entry| self.add_sensitive(&entry.value));
            }
            Data::String(text) => Some(text),
            Data::Unknown(unknown) => unknown.partial.as_ref(),
            _ => None,
        };
        match text.and_then(|text| text.source.as_deref()) {
            Some(TextSource::Encoded(part, _)) => self.add_sensitive(part),
            Some(TextSource::Pieces(pieces)) => {
                for piece in pieces {
                    if let PieceKind::Interpolated(part) = &piece.kind {
                        self.add_sensitive(part);
                    }
                }
            }
            None => {}
        }
    }

    /// One sensitive variable in a template marks the whole manifest that is decoded from it.
    fn add_whole(&mut self, value: &Json) {
        if value.get("apiVersion").is_none() {
            return self.add_all(value, 1);
        }
        for (key, member) in value.entries() {
            match key.as_str() {
                "apiVersion" | "kind" => {}
                "metadata" => {
                    member.entries().iter().filter(|(_, it)| it.as_map().is_some()).for_each(
                        |(_, map)| {
                            self.add_all(map, MIN_FRAGMENT_LEN);
                        },
                    )
                }
                _ => self.add_all(member, MIN_FRAGMENT_LEN),
            }
        }
    }

    /// Adds the data of an object that is a Secret.
    pub fn add_secret_data(&mut self, object: &Json) {
        if is_secret_object(object) {
            ["data", "stringData"]
                .iter()
                .filter_map(|key| object.get(key))
                .for_each(|data| self.add_all(data, 1));
        }
    }

    fn add_all(&mut self, value: &Json, shortest: usize) {
        match value {
            Json::String(text) if text.len() >= shortest => self.add(text),
            Json::Int(_) | Json::Float(_) => {
                self.add_all(&Json::from(value.to_string().as_str()), shortest)
            }
            Json::List(items) => items.iter().for_each(|item| self.add_all(item, shortest)),
            Json::Map(map) => {
                map.entries().iter().for_each(|(_, member)| self.add_all(member, shortest))
            }
            _ => {}
        }
    }
}

/// The parts of a resource's state in which something was sensitive when it was applied.
pub fn marked_parts(family: Family, recorded: &InstanceState) -> Vec<Json> {
    if family == Family::Kubectl {
        let was_marked = !recorded.sensitive.is_empty() || !listed_in(recorded).is_empty();
        return if was_marked {
            Vec::from_iter(kubectl::applied(recorded, None))
        } else {
            Vec::new()
        };
    }
    recorded.sensitive.iter().filter_map(|name| recorded.attributes.get(name).cloned()).collect()
}

/// Whether a string is in a part of the state that was sensitive when it was applied.
pub fn was_marked_sensitive(recorded: &InstanceState, text: &str) -> bool {
    let has_no_path = |name: &&SmolStr| {
        recorded
            .sensitive_paths
            .iter()
            .all(|path| path.0.first().and_then(Step::as_key) != Some(name))
    };
    let mut whole = recorded
        .sensitive
        .iter()
        .filter(has_no_path)
        .filter_map(|name| recorded.attributes.get(name));
    whole.any(|attribute| holds_below(attribute, &[], text))
        || recorded
            .sensitive_paths
            .iter()
            .any(|path| holds_below(&recorded.attributes, &path.0, text))
}

/// It looks into every item of a list, since a refresh may have moved the marked one.
fn holds_below(value: &Json, keys: &[Step], text: &str) -> bool {
    match (value, keys) {
        (Json::String(own), _) => own.contains(text),
        (Json::List(items), _) => items.iter().any(|item| holds_below(item, keys, text)),
        (_, [Step::Key(key), rest @ ..]) => {
            value.get(key).is_some_and(|member| holds_below(member, rest, text))
        }
        _ => value.entries().iter().any(|(_, member)| holds_below(member, &[], text)),
    }
}

/// Whether a `kubectl_manifest` has the field in its `sensitive_fields`.
pub fn is_listed_as_sensitive(desired: &DesiredObject, path: &FieldPath) -> bool {
    kubectl::is_in_sensitive_fields(desired, path)
}

/// Whether a `kubectl_manifest` had the field in its `sensitive_fields` when it was applied.
pub fn was_listed_as_sensitive(recorded: &InstanceState, path: &FieldPath) -> bool {
    let mut listed = listed_in(recorded).iter().filter_map(Json::as_str);
    listed.any(|field| kubectl::is_at_or_below(&kubectl::flat_path(path), field))
}

fn listed_in(recorded: &InstanceState) -> &[Json] {
    recorded.attributes.get("sensitive_fields").map_or(&[], Json::items)
}

pub fn is_secret_object(object: &Json) -> bool {
    object.get("kind").and_then(Json::as_str) == Some("Secret")
}

pub fn is_typed_secret(resource_type: &str) -> bool {
    resource_type.starts_with("kubernetes_secret")
}

fn should_redact(text: &str, range: &Range<usize>) -> bool {
    let neighbours = [text[..range.start].chars().next_back(), text[range.end..].chars().next()];
    match range.len() {
        MIN_SUBSTRING_LEN.. => true,
        MIN_WORD_LEN.. => !neighbours.iter().flatten().any(|it| it.is_alphanumeric()),
        // The API server does not quote a number: `Invalid value: 0: must be ...`.
        _ if text[..range.start].ends_with("value: ")
            && matches!(neighbours[1], None | Some(':')) =>
        {
            true
        }
        _ => neighbours.iter().all(|it| matches!(it, Some('"' | '\'' | '\\'))),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn of_resource(
        resource_type: &str,
        attributes: serde_json::Value,
        marks: serde_json::Value,
    ) -> Secrets {
        let node = |value| serde_json::from_value::<Json>(value).unwrap();
        let mut secrets = Secrets::default();
        secrets.add_resource(resource_type, &node(attributes), &node(marks));
        secrets
    }

    #[test]
    fn hides_a_secret_in_clear_in_base64_and_escaped() {
        let data = json!({ "a": BASE64_STANDARD.encode("pa\"ss&word") });
        let secrets = of_resource(
            "kubernetes_manifest",
            json!({ "object": { "kind": "Secret", "data": data } }),
            json!({}),
        );
        for spelling in ["pa\"ss&word", "cGEic3Mmd29yZA==", r#"pa\"ss&word"#, r#"pa\"ss\u0026word"#]
        {
            assert_eq!(secrets.redact(&format!("was {spelling}!")), "was (sensitive)!");
        }
    }

    #[test]
    fn short_secrets_do_not_shred_the_message() {
        let secrets = of_resource(
            "kubernetes_secret_v1",
            json!({ "data": { "a": "1", "b": "admin" } }),
            json!({}),
        );
        assert_eq!(
            secrets.redact(r#"v1 has 1 value, "1", for admin and the administrator"#),
            r#"v1 has 1 value, "(sensitive)", for (sensitive) and the administrator"#
        );
        assert_eq!(
            secrets.redact("Invalid value: 1: must be over 1"),
            "Invalid value: (sensitive): must be over 1"
        );
    }

    #[test]
    fn overlapping_secrets_leave_no_tail() {
        let secrets = of_resource(
            "a_b",
            json!({ "keys": ["abcdefgh12", "gh12345678"] }),
            json!({ "keys": true }),
        );
        assert_eq!(secrets.redact("<abcdefgh12345678>"), "<(sensitive)>");
    }

    #[test]
    fn a_sensitive_manifest_does_not_make_its_kind_and_name_secret() {
        let manifest = json!({
            "apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": { "name": "a-rather-long-name" },
            "spec": { "protocol": "TCP", "token": "0123456789abcdef" },
        });
        let secrets = of_resource(
            "kubernetes_manifest",
            json!({ "manifest": manifest }),
            json!({ "manifest": true }),
        );
        let harmless = "networking.k8s.io/v1 NetworkPolicy a-rather-long-name \"TCP\"";
        assert_eq!(
            secrets.redact(&format!("{harmless} 0123456789abcdef")),
            format!("{harmless} (sensitive)")
        );
    }

    #[test]
    fn of_a_yaml_body_only_secret_data_counts() {
        let body = json!({ "yaml_body": "apiVersion: v1\nkind: Secret\nstringData:\n  key: open sesame\n" });
        let secrets = of_resource("kubectl_manifest", body, json!({ "yaml_body": true }));
        assert_eq!(secrets.redact("apiVersion: v1, open sesame"), "apiVersion: v1, (sensitive)");
    }
}
