//! Where the Helm provider keeps values, and where it repeats them with no mark. Versions 2 and 3
//! are both covered.

use std::collections::BTreeSet;

use kubetf_kubernetes::Json;
use kubetf_provider::secrets::MASK;

use super::{Redactor, parts};

/// Lists of `name` and `value`.
const SETTINGS: [&str; 5] = ["set", "set_list", "set_string", "set_sensitive", "set_wo"];
const SENSITIVE_SETTINGS: [&str; 2] = ["set_sensitive", "set_wo"];
/// What the chart makes of the values. It may also hold passwords that the chart generates or looks
/// up.
const RENDERED: [&str; 4] = ["manifest", "manifests", "resources", "notes"];

pub(crate) fn handles(resource_type: &str) -> bool {
    matches!(resource_type, "helm_release" | "helm_template")
}

/// Also true of a module that is named like the type, which only hides more.
pub(super) fn handles_address(address: &str) -> bool {
    address.split('.').any(handles)
}

pub(super) fn add_secrets(redactor: &mut Redactor, attributes: &Json, marks: &Json) {
    add_inputs(redactor, attributes, marks);

    // Version 2 has a list of one. Its values are those of the live release, which anyone may have
    // set.
    let metadata =
        attributes.get("metadata").map(|metadata| metadata.items().first().unwrap_or(metadata));
    if let Some(values) = metadata.and_then(|metadata| metadata.get("values")) {
        add_named_secrets(redactor, values);
        add_values_of_unknown_origin(redactor, values, attributes);
        add_rendered(redactor, values);
    }
    for owner in [Some(attributes), metadata].into_iter().flatten() {
        for rendered in RENDERED.iter().filter_map(|name| owner.get(name)) {
            add_rendered(redactor, rendered);
        }
    }
}

/// Marks for all that must not be shown of one side of a change. `changes` has both sides, each
/// with its own marks.
pub(crate) fn marks(side: &Json, changes: [(&Json, &Json); 2]) -> Json {
    let mut secret_names = Vec::new();
    for (attributes, marks) in changes {
        secret_names.extend(
            secret_settings(attributes, marks)
                .into_iter()
                .filter_map(|setting| setting.get("name")),
        );
    }
    let mut members = Vec::new();
    for name in RENDERED {
        members.push((name.into(), Json::Bool(true)));
    }
    for name in SETTINGS {
        let mut items = Vec::new();
        for setting in side.get(name).map_or(&[][..], Json::items) {
            let is_secret = setting.get("name").is_some_and(|name| secret_names.contains(&name));
            items.push(Json::Map([("value".into(), Json::Bool(is_secret))].into_iter().collect()));
        }
        members.push((name.into(), Json::List(items.into())));
    }
    Json::Map(members.into_iter().collect())
}

/// The provider's errors quote a whole document or setting that does not parse, sensitive or not.
pub(super) fn without_quoted_values(message: &str) -> String {
    if let Some((before, after)) = message.split_once("---> ") {
        let line = after.split_once("yaml: line ").and_then(|(_, rest)| rest.split_once(':'));
        return match line {
            Some((number, _)) if number.parse::<usize>().is_ok() => {
                format!("{before}line {number} of an entry of `values` is not valid YAML")
            }
            _ => format!("{before}an entry of `values` is not a YAML map"),
        };
    }
    match message.split_once(" with value ") {
        Some((before, _)) if before.contains("parsing key") => {
            format!(
                "{before} with value {MASK}. A comma or a backslash in a value needs a backslash before it"
            )
        }
        _ => message.to_owned(),
    }
}

fn add_inputs(redactor: &mut Redactor, attributes: &Json, marks: &Json) {
    for setting in secret_settings(attributes, marks) {
        for scalar in parts::scalars(setting.get("value").unwrap_or(&Json::Null)) {
            redactor.secrets.add(&scalar.text);
            // Helm splits a setting at its commas, and takes out the backslashes.
            redactor.secrets.add(&scalar.text.replace('\\', ""));
            for piece in scalar.text.split([',', '=', '{', '}']) {
                redactor.helm_values.add(piece);
            }
        }
    }
    let Some(values) = attributes.get("values") else { return };
    add_named_secrets(redactor, values);
    for sensitive in parts::marked(values, marks.get("values").unwrap_or(marks)) {
        for scalar in parts::scalars(sensitive) {
            redactor.helm_values.add(&scalar.text);
        }
    }
}

fn secret_settings<'a>(attributes: &'a Json, marks: &Json) -> Vec<&'a Json> {
    let mut found = Vec::new();
    for list in SETTINGS {
        let Some(settings) = attributes.get(list) else { continue };
        let own_marks = marks.get(list).map_or(&[][..], Json::items);
        for (index, setting) in settings.items().iter().enumerate() {
            let is_marked =
                own_marks.get(index).is_some_and(|marks| !parts::marked(setting, marks).is_empty());
            let text = |key| setting.get(key).and_then(Json::as_str).unwrap_or_default();
            let is_named = parts::is_named_secret(text("name"), text("value"));
            if is_marked || is_named || SENSITIVE_SETTINGS.contains(&list) {
                found.push(setting);
            }
        }
    }
    found
}

fn add_named_secrets(redactor: &mut Redactor, values: &Json) {
    for scalar in parts::scalars(values) {
        if parts::is_named_secret(&scalar.key, &scalar.text) {
            redactor.secrets.add(&scalar.text);
        }
    }
}

/// A live value that no argument holds has no mark to go by. It may be write-only, reused, or from
/// before a failure.
fn add_values_of_unknown_origin(redactor: &mut Redactor, live: &Json, attributes: &Json) {
    let mut given = BTreeSet::new();
    for argument in SETTINGS.iter().chain(&["values"]).filter_map(|name| attributes.get(name)) {
        given.extend(parts::scalars(argument).into_iter().map(|scalar| scalar.text));
    }
    for scalar in parts::scalars(live) {
        if scalar.is_embedded && scalar.may_be_secret() && !given.contains(&scalar.text) {
            redactor.secrets.add(&scalar.text);
        }
    }
}

/// Lets a copy in another resource or in an output be recognised.
fn add_rendered(redactor: &mut Redactor, rendered: &Json) {
    for (_, member) in rendered.entries() {
        add_rendered(redactor, member);
    }
    let Some(text) = rendered.as_str() else { return };
    let documents = parts::documents(text);
    for document in &documents {
        redactor.secrets.add_secret_data(document);
    }
    let holds_objects = documents.iter().any(|document| document.get("apiVersion").is_some());
    if !holds_objects && !matches!(text.trim(), "{}" | "null") {
        return redactor.secrets.add(text);
    }
    // Most lines of a manifest, such as `apiVersion: apps/v1`, are no secret.
    for line in text.lines() {
        if redactor.helm_values.redact(line) != line {
            redactor.secrets.add(line.trim());
        }
    }
}
