//! Finds the secrets in configured values, provider blocks, backend settings and resources.

use kubetf_conversion::{items_of, to_json};
use kubetf_hcl::value::{PieceKind, Text, TextSource};
use kubetf_hcl::yaml::{self, Dialect};
use kubetf_hcl::{Data, Span, Value};
use kubetf_kubernetes::Json;

use super::{MIN_FRAGMENT_LEN, Secrets, is_secret_object, is_typed_secret, names};
use crate::redactor::marked;
use crate::resource_type::KUBECTL;

const PROVIDER_CREDENTIALS: [&str; 3] = ["token", "password", "client_key"];

/// These settings of a backend hold credentials, although their names do not say so.
const BACKEND_CREDENTIALS: [&str; 4] = ["conn_str", "encryption_key", "headers", "http_auth"];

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
        for credential in PROVIDER_CREDENTIALS.iter().filter_map(|name| body.get(name)) {
            self.add_scalars(credential, 1);
        }
        let plugins = items_of(body.get("exec"));
        for variables in plugins.iter().filter_map(|exec| exec.get("env")) {
            self.add_scalars(variables, MIN_FRAGMENT_LEN);
        }
    }

    /// Adds the credentials among the settings of a state backend.
    pub fn add_backend(&mut self, settings: &Json) {
        for (name, value) in settings.entries() {
            // `secret_suffix` only names the Secret in which the Kubernetes backend keeps a state.
            let has_secret_name = names::is_secret(name) && name != "secret_suffix";
            if has_secret_name || BACKEND_CREDENTIALS.contains(&name.as_str()) {
                self.add_scalars(value, 1);
            }
        }
    }

    /// Adds a resource's secrets, from its attributes and their marks as `show -json` prints them.
    pub fn add_resource(&mut self, resource_type: &str, attributes: &Json, marks: &Json) {
        // The provider marks every `yaml_body`, whatever it holds, so those marks say nothing.
        if resource_type == KUBECTL {
            let text = attributes.get("yaml_body").and_then(Json::as_str).unwrap_or_default();
            let documents = yaml::decode(&Value::string(text, Span::NOWHERE), Dialect::Kubernetes);
            for document in documents.unwrap_or_default() {
                self.add_secret_data(&to_json(&document));
            }
            return;
        }

        self.add_marked(attributes, marks);
        for (_, attribute) in attributes.entries() {
            self.add_secret_data(attribute);
        }
        if is_typed_secret(resource_type)
            && let Some(data) = attributes.get("data")
        {
            self.add_scalars(data, 1);
        }
    }

    /// `marks` has the shape of `value`, with `true` at what is sensitive.
    pub fn add_marked(&mut self, value: &Json, marks: &Json) {
        for part in marked(value, marks) {
            self.add_whole(part);
        }
    }

    /// Adds the object's data, if it is a Secret.
    pub fn add_secret_data(&mut self, object: &Json) {
        if !is_secret_object(object) {
            return;
        }
        for data in ["data", "stringData"].iter().filter_map(|key| object.get(key)) {
            self.add_scalars(data, 1);
        }
    }

    fn add_sensitive(&mut self, value: &Value) {
        if value.sensitive {
            self.add_whole(&to_json(value));
        }
        match &value.data {
            Data::List(list) => {
                for item in list.items.iter() {
                    self.add_sensitive(item);
                }
            }
            Data::Object(object) => {
                for entry in object.entries() {
                    self.add_sensitive(&entry.value);
                }
            }
            Data::String(text) => self.add_sensitive_sources(text),
            Data::Unknown(unknown) => {
                if let Some(text) = &unknown.partial {
                    self.add_sensitive_sources(text);
                }
            }
            Data::Null | Data::Bool(_) | Data::Number(_) => {}
        }
    }

    /// Adds the sensitive values that were interpolated or encoded into a text.
    fn add_sensitive_sources(&mut self, text: &Text) {
        match text.source.as_deref() {
            Some(TextSource::Encoded(value, _)) => self.add_sensitive(value),
            Some(TextSource::Pieces(pieces)) => {
                for piece in pieces {
                    if let PieceKind::Interpolated(value) = &piece.kind {
                        self.add_sensitive(value);
                    }
                }
            }
            None => {}
        }
    }

    /// Adds a value that is marked as a whole. One sensitive variable in a template marks all of
    /// the manifest that is decoded from it, so a manifest's identity and short values are spared.
    fn add_whole(&mut self, value: &Json) {
        if value.get("apiVersion").is_none() {
            self.add_scalars(value, 1);
            return;
        }
        for (key, member) in value.entries() {
            match key.as_str() {
                "apiVersion" | "kind" => {}
                "metadata" => {
                    for (_, field) in member.entries() {
                        if field.as_map().is_some() {
                            self.add_scalars(field, MIN_FRAGMENT_LEN);
                        }
                    }
                }
                _ => self.add_scalars(member, MIN_FRAGMENT_LEN),
            }
        }
    }

    /// Adds every string and number in the value that has at least `min_len` bytes.
    fn add_scalars(&mut self, value: &Json, min_len: usize) {
        match value {
            Json::String(text) if text.len() >= min_len => self.add(text),
            Json::Int(_) | Json::Float(_) => {
                self.add_scalars(&Json::from(value.to_string().as_str()), min_len);
            }
            Json::List(items) => {
                for item in items.iter() {
                    self.add_scalars(item, min_len);
                }
            }
            Json::Map(map) => {
                for (_, member) in map.entries() {
                    self.add_scalars(member, min_len);
                }
            }
            _ => {}
        }
    }
}
