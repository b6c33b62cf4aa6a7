//! Reads one kubeconfig file as leniently as kubectl does.

use std::path::Path;

use kube::config::Kubeconfig;
use serde_json::{Value, json};
use serde_saphyr::DuplicateKeyPolicy;

use super::{KubeconfigError, unreadable};

pub(crate) fn read_file(path: &Path) -> Result<Kubeconfig, KubeconfigError> {
    // Reading a pipe or a device might never end.
    if !path.is_file() {
        return Err(unreadable(path, "it is not a regular file"));
    }
    let bytes = std::fs::read(path).map_err(|error| unreadable(path, error))?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);

    // The parsers' own messages quote the text, which may hold tokens.
    let options = serde_saphyr::options! { duplicate_keys: DuplicateKeyPolicy::LastWins };
    let documents: Vec<Value> =
        serde_saphyr::from_multiple_with_options(&text, options).map_err(|error| {
            let line = error.location().map_or(1, |location| location.line());
            unreadable(path, format!("line {line} is not valid in a kubeconfig"))
        })?;
    let mut document = documents.into_iter().next().unwrap_or(json!({}));
    drop_unset(&mut document);
    complete(&mut document, path.parent().unwrap_or(path));
    serde_json::from_value(document).map_err(|_| unreadable(path, "it is not a kubeconfig"))
}

/// To Go, null and an empty string are the same as nothing. A variable's `value` may be empty.
fn drop_unset(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|key, value| !value.is_null() && (value != "" || key == "value"));
            fields.values_mut().for_each(drop_unset);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_unset),
        _ => {}
    }
}

/// Adds the names that kube insists on, and makes the paths absolute.
fn complete(document: &mut Value, folder: &Path) {
    for (list, entry) in [("clusters", "cluster"), ("contexts", "context"), ("users", "user")] {
        let named = document.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten();
        for named in named.filter_map(Value::as_object_mut) {
            named.entry("name").or_insert("".into());
            let Some(Value::Object(fields)) = named.get_mut(entry) else { continue };
            if entry == "context" {
                fields.entry("cluster").or_insert("".into());
            }
            for name in ["certificate-authority", "client-certificate", "client-key", "tokenFile"] {
                make_absolute(fields.get_mut(name), folder);
            }
            // A bare name is looked for on `PATH`.
            let command = fields.get_mut("exec").and_then(|exec| exec.get_mut("command"));
            let is_path = |command: &Value| {
                command.as_str().is_some_and(|text| text.contains(std::path::MAIN_SEPARATOR))
            };
            make_absolute(command.filter(|command| is_path(command)), folder);
        }
    }
}

fn make_absolute(field: Option<&mut Value>, folder: &Path) {
    if let Some(Value::String(path)) = field {
        *path = folder.join(&path).to_string_lossy().into_owned();
    }
}
