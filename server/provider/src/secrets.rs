//! The values that must not be shown, and their removal from text.
//!
//! Terraform hides only what is marked sensitive, and only in its own messages. Providers and API
//! servers quote values freely, and a manifest's `object` repeats them unmarked.

mod collect;
mod marks;
pub(crate) mod names;

use std::collections::BTreeSet;
use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use kubetf_kubernetes::Json;
use serde::{Deserialize, Serialize};

pub(crate) use marks::sensitive_fields;
pub use marks::{is_listed_as_sensitive, was_listed_as_sensitive, was_marked_sensitive};

use kubetf_kubernetes::decode_base64_text;

pub const MASK: &str = "(sensitive)";
/// kubectl keeps a copy of the whole object in this annotation, secrets included.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// A shorter secret, such as `1`, is hidden only where it is quoted as a value.
const MIN_WORD_LEN: usize = 4;
/// A shorter secret is hidden only where it is a whole word.
const MIN_SUBSTRING_LEN: usize = 8;
/// A shorter fragment of a sensitive document, such as `TCP`, is no secret of its own.
const MIN_FRAGMENT_LEN: usize = 13;

/// A set of secrets, each in all of its spellings. It has no `Debug`, so that no log can hold it.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Secrets(BTreeSet<String>);

impl Secrets {
    /// Adds a secret, and also the text that it encodes if it is base64.
    pub fn add(&mut self, secret: &str) {
        self.add_spellings(secret);
        if let Some(decoded) = decode_base64_text(secret) {
            self.add_spellings(&decoded);
        }
    }

    fn add_spellings(&mut self, text: &str) {
        if text.trim().is_empty() {
            return;
        }
        let quoted = Json::from(text).to_string();
        let escaped = &quoted[1..quoted.len() - 1];
        // Go's JSON also escapes what HTML would read.
        let html_escaped =
            escaped.replace('&', "\\u0026").replace('<', "\\u003c").replace('>', "\\u003e");
        let encoded = BASE64_STANDARD.encode(text);
        self.0.extend([text.trim().into(), escaped.into(), html_escaped, encoded]);

        let lines = text.lines().map(str::trim).filter(|line| line.len() >= MIN_FRAGMENT_LEN);
        self.0.extend(lines.map(String::from));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn extend(&mut self, other: Secrets) {
        self.0.extend(other.0);
    }

    /// Replaces each secret in the text with [`MASK`]. Secrets that overlap get one mask.
    pub fn redact(&self, text: &str) -> String {
        let mut ranges = Vec::new();
        // Few secrets occur at all, and `contains` is faster than `match_indices`.
        for secret in self.0.iter().filter(|secret| text.contains(secret.as_str())) {
            for (start, _) in text.match_indices(secret.as_str()) {
                let range = start..start + secret.len();
                if should_redact(text, &range) {
                    ranges.push(range);
                }
            }
        }
        ranges.sort_by_key(|range| range.start);

        let mut redacted = String::new();
        let mut copied_to = 0;
        for range in ranges {
            if range.start >= copied_to {
                redacted.push_str(&text[copied_to..range.start]);
                redacted.push_str(MASK);
            }
            copied_to = copied_to.max(range.end);
        }
        redacted + &text[copied_to..]
    }

    /// Whether the value is a secret, or has one in it.
    pub fn occur_in(&self, value: &str) -> bool {
        self.contains(value) || self.redact(value) != value
    }

    /// Whether the whole value is a secret.
    pub fn contains(&self, value: &str) -> bool {
        self.0.contains(value.trim())
    }

    /// Whether the text holds a secret of several lines.
    pub fn has_multiline_match(&self, text: &str) -> bool {
        self.0.iter().any(|secret| secret.contains('\n') && text.contains(secret))
    }
}

/// The shorter a secret is, the likelier it is to occur by chance, so the more it must stand apart.
fn should_redact(text: &str, range: &Range<usize>) -> bool {
    let before = &text[..range.start];
    let previous = before.chars().next_back();
    let next = text[range.end..].chars().next();
    match range.len() {
        MIN_SUBSTRING_LEN.. => true,
        MIN_WORD_LEN.. => {
            !previous.is_some_and(char::is_alphanumeric) && !next.is_some_and(char::is_alphanumeric)
        }
        // The API server does not quote a number: `Invalid value: 0: must be ...`.
        _ if before.ends_with("value: ") && matches!(next, None | Some(':')) => true,
        _ => previous.is_some_and(is_quote) && next.is_some_and(is_quote),
    }
}

/// A backslash counts, since it starts an escaped quote.
fn is_quote(character: char) -> bool {
    matches!(character, '"' | '\'' | '\\')
}

/// Whether the value of an environment variable may be a secret, going by its name and its shape.
pub fn is_secret_variable(name: &str, value: &str) -> bool {
    let name = name.to_lowercase();
    let names_a_file = name.contains("kubeconfig") || name.contains("kube_config");
    let has_secret_name =
        names::is_secret(&name) || name.ends_with("_key") || name.ends_with("_pass");
    has_secret_name && !names_a_file || names::may_hold_credentials(value)
}

pub fn is_secret_object(object: &Json) -> bool {
    object.get("kind").and_then(Json::as_str) == Some("Secret")
}

pub fn is_typed_secret(resource_type: &str) -> bool {
    resource_type.starts_with("kubernetes_secret")
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn secrets_of(resource_type: &str, attributes: Value, marks: Value) -> Secrets {
        let attributes = serde_json::from_value(attributes).unwrap();
        let marks = serde_json::from_value(marks).unwrap();
        let mut secrets = Secrets::default();
        secrets.add_resource(resource_type, &attributes, &marks);
        secrets
    }

    #[test]
    fn an_exec_plugins_variables_are_secrets_in_a_block_and_in_an_object() {
        let exec = json!({ "env": { "KEY": "0123456789abcdef" } });
        for written in [json!({ "exec": [exec] }), json!({ "exec": exec })] {
            let mut secrets = Secrets::default();
            let provider = kubetf_conversion::from_json(&serde_json::from_value(written).unwrap());
            secrets.add_credentials(&provider);
            assert_eq!(secrets.redact("got 0123456789abcdef"), "got (sensitive)");
        }
    }

    #[test]
    fn base64_with_line_breaks_is_decoded_too() {
        let mut secrets = Secrets::default();
        secrets.add("aHVudGVyMi1o\ndW50ZXIy");
        assert_eq!(secrets.redact("got hunter2-hunter2"), "got (sensitive)");
    }

    #[test]
    fn redacts_a_secret_in_clear_in_base64_and_escaped() {
        let data = json!({ "a": BASE64_STANDARD.encode("pa\"ss&word") });
        let attributes = json!({ "object": { "kind": "Secret", "data": data } });
        let secrets = secrets_of("kubernetes_manifest", attributes, json!({}));
        for spelling in ["pa\"ss&word", "cGEic3Mmd29yZA==", r#"pa\"ss&word"#, r#"pa\"ss\u0026word"#]
        {
            assert_eq!(secrets.redact(&format!("was {spelling}!")), "was (sensitive)!");
        }
    }

    #[test]
    fn redacts_a_short_secret_only_where_it_stands_apart() {
        let attributes = json!({ "data": { "a": "1", "b": "admin" } });
        let secrets = secrets_of("kubernetes_secret_v1", attributes, json!({}));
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
    fn overlapping_secrets_get_one_mask() {
        let attributes = json!({ "keys": ["abcdefgh12", "gh12345678"] });
        let secrets = secrets_of("a_b", attributes, json!({ "keys": true }));
        assert_eq!(secrets.redact("<abcdefgh12345678>"), "<(sensitive)>");
    }

    #[test]
    fn a_sensitive_manifest_does_not_make_its_kind_and_name_secret() {
        let attributes = json!({ "manifest": {
            "apiVersion": "networking.k8s.io/v1",
            "kind": "NetworkPolicy",
            "metadata": { "name": "a-rather-long-name" },
            "spec": { "protocol": "TCP", "token": "0123456789abcdef" },
        } });
        let secrets = secrets_of("kubernetes_manifest", attributes, json!({ "manifest": true }));
        let harmless = "networking.k8s.io/v1 NetworkPolicy a-rather-long-name \"TCP\"";
        assert_eq!(
            secrets.redact(&format!("{harmless} 0123456789abcdef")),
            format!("{harmless} (sensitive)")
        );
    }

    #[test]
    fn only_the_secret_data_in_a_yaml_body_is_redacted() {
        let yaml = "apiVersion: v1\nkind: Secret\nstringData:\n  key: open sesame\n";
        let attributes = json!({ "yaml_body": yaml });
        let secrets = secrets_of("kubectl_manifest", attributes, json!({ "yaml_body": true }));
        assert_eq!(secrets.redact("apiVersion: v1, open sesame"), "apiVersion: v1, (sensitive)");
    }
}
