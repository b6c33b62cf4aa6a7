//! ConfigMaps and Secrets.

use super::syntax::Syntax;
use crate::field::Field;
use crate::json::Json;
use crate::validate::ErrorList;
use crate::validate::formats::decode_base64;

const MAX_BYTES: usize = 1024 * 1024;

pub(super) fn config_map(map: &Field<'_>, report: &mut ErrorList<'_>) {
    let (text, binary) = (map.get("data"), map.get("binaryData"));
    keys_and_size(&text, &binary, report);
    for (_, value) in
        binary.entries().filter(|(key, value)| value.is_set() && text.key(key).is_set())
    {
        report.invalid_key(&value, "not also be a key of `data`");
    }
}

pub(super) fn secret(secret: &Field<'_>, report: &mut ErrorList<'_>) {
    let (text, binary) = (secret.get("stringData"), secret.get("data"));
    keys_and_size(&text, &binary, report);
    let entry =
        |key| if *text.key(key).value == Json::Null { binary.key(key) } else { text.key(key) };
    let lacks = |key| *entry(key).value == Json::Null;
    let Some(secret_type) = secret.get("type").text() else { return };
    let keys: &[&str] = match secret_type {
        "kubernetes.io/tls" => &["tls.crt", "tls.key"],
        "kubernetes.io/dockerconfigjson" => &[".dockerconfigjson"],
        "kubernetes.io/dockercfg" => &[".dockercfg"],
        "kubernetes.io/ssh-auth" => &["ssh-privatekey"],
        "kubernetes.io/basic-auth" if lacks("username") => &["password"],
        "kubernetes.io/service-account-token" => {
            let account =
                secret.get("metadata.annotations").key("kubernetes.io/service-account.name");
            return report.require(&account, " in a service account's token");
        }
        _ => return,
    };
    let written = if binary.is_unset() && text.is_set() { &text } else { &binary };
    for key in keys {
        if lacks(key) {
            report.require(&written.key(key), " in a Secret of this type");
        } else if let Some(content) =
            entry(key).value.as_str().filter(|_| key.starts_with(".docker"))
        {
            let bytes = if *text.key(key).value == Json::Null {
                decode_base64(content)
            } else {
                Some(content.into())
            };
            if bytes.is_some_and(|bytes| {
                !matches!(serde_json::from_slice(&bytes), Ok(Json::Map(_) | Json::Null))
            }) {
                report.invalid(&entry(key), "hold a JSON object");
            }
        }
    }
}

fn keys_and_size(text: &Field<'_>, binary: &Field<'_>, report: &mut ErrorList<'_>) {
    Syntax::ConfigMapKey.check_keys(text, report);
    Syntax::ConfigMapKey.check_keys(binary, report);
    let plain: usize = text.entries().filter_map(|(_, value)| value.text()).map(str::len).sum();
    let encoded = binary
        .entries()
        .filter(|(key, _)| !text.key(key).is_set())
        .filter_map(|(_, value)| value.text());
    let decoded: usize = encoded.filter_map(decode_base64).map(|bytes| bytes.len()).sum();
    if plain + decoded > MAX_BYTES {
        report.invalid(if plain > decoded { text } else { binary }, "hold at most 1 MiB");
    }
}
