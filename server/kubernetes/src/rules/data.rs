//! Rules for ConfigMaps and Secrets.

use super::syntax::Syntax;
use crate::encoding::decode_base64;
use crate::error_list::ErrorList;
use crate::field::Field;
use crate::json::Json;

const MAX_BYTES: usize = 1024 * 1024;

/// Mirrors `ValidateConfigMap` in `pkg/apis/core/validation`.
pub(super) fn config_map(config_map: &Field<'_>, errors: &mut ErrorList<'_>) {
    let data = Data { plain: config_map.get("data"), encoded: config_map.get("binaryData") };
    data.check_keys_and_size(errors);
    for (key, value) in data.encoded.entries() {
        if value.is_set() && data.plain.key(key).is_set() {
            errors.invalid_key(&value, "not also be a key of `data`");
        }
    }
}

/// Mirrors `ValidateSecret` in `pkg/apis/core/validation`.
pub(super) fn secret(secret: &Field<'_>, errors: &mut ErrorList<'_>) {
    let data = Data { plain: secret.get("stringData"), encoded: secret.get("data") };
    data.check_keys_and_size(errors);

    let Some(secret_type) = secret.get("type").text() else { return };
    match secret_type {
        "kubernetes.io/tls" => {
            data.require_key("tls.crt", errors);
            data.require_key("tls.key", errors);
        }
        "kubernetes.io/dockerconfigjson" => data.require_json_object(".dockerconfigjson", errors),
        "kubernetes.io/dockercfg" => data.require_json_object(".dockercfg", errors),
        "kubernetes.io/ssh-auth" => data.require_key("ssh-privatekey", errors),
        "kubernetes.io/basic-auth" if data.entry("username").is_null() => {
            data.require_key("password", errors);
        }
        "kubernetes.io/service-account-token" => {
            let annotations = secret.get("metadata.annotations");
            let account = annotations.key("kubernetes.io/service-account.name");
            errors.require_when(&account, " in a service account's token");
        }
        _ => {}
    }
}

/// The two maps in which a ConfigMap or a Secret holds its data.
struct Data<'a> {
    plain: Field<'a>,
    /// The map whose values are in base64.
    encoded: Field<'a>,
}

impl<'a> Data<'a> {
    /// If both maps have the key, the plain one wins.
    fn entry(&self, key: &str) -> Field<'a> {
        let plain = self.plain.key(key);
        if plain.is_null() { self.encoded.key(key) } else { plain }
    }

    fn check_keys_and_size(&self, errors: &mut ErrorList<'_>) {
        Syntax::ConfigMapKey.check_keys(&self.plain, errors);
        Syntax::ConfigMapKey.check_keys(&self.encoded, errors);

        let plain_bytes: usize =
            self.plain.entries().filter_map(|(_, value)| value.text()).map(str::len).sum();
        let decoded_bytes: usize = self
            .encoded
            .entries()
            .filter(|(key, _)| !self.plain.key(key).is_set())
            .filter_map(|(_, value)| decode_base64(value.text()?))
            .map(|bytes| bytes.len())
            .sum();
        if plain_bytes + decoded_bytes > MAX_BYTES {
            let larger = if plain_bytes > decoded_bytes { &self.plain } else { &self.encoded };
            errors.invalid(larger, "hold at most 1 MiB");
        }
    }

    fn require_key(&self, key: &str, errors: &mut ErrorList<'_>) {
        if self.entry(key).is_null() {
            // The error goes on the map that the user already writes.
            let uses_only_plain = self.encoded.is_unset() && self.plain.is_set();
            let map = if uses_only_plain { &self.plain } else { &self.encoded };
            errors.require_when(&map.key(key), " in a Secret of this type");
        }
    }

    fn require_json_object(&self, key: &str, errors: &mut ErrorList<'_>) {
        self.require_key(key, errors);

        let entry = self.entry(key);
        let Some(text) = entry.value.as_str() else { return };
        let is_encoded = self.plain.key(key).is_null();
        let content = if is_encoded { decode_base64(text) } else { Some(text.into()) };
        if let Some(bytes) = content
            && !matches!(serde_json::from_slice(&bytes), Ok(Json::Map(_) | Json::Null))
        {
            errors.invalid(&entry, "hold a JSON object");
        }
    }
}
