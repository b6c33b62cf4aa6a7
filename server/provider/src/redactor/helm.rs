//! Knows where the Helm provider keeps a release's values, and where it repeats them with no mark.
//! It covers versions 2 and 3 of the provider.

use std::collections::BTreeSet;

use kubetf_kubernetes::Json;

use super::{Redactor, parts};
use crate::secrets::MASK;

/// The arguments that are lists of settings, each with a `name` and a `value`.
const SET_ARGUMENTS: [&str; 5] = ["set", "set_list", "set_string", "set_sensitive", "set_wo"];
const SENSITIVE_SET_ARGUMENTS: [&str; 2] = ["set_sensitive", "set_wo"];
/// The attributes that hold what the chart makes of the values. They may also hold passwords that
/// the chart generates or looks up.
const RENDERED_ATTRIBUTES: [&str; 4] = ["manifest", "manifests", "resources", "notes"];

pub(crate) fn is_helm_type(resource_type: &str) -> bool {
    matches!(resource_type, "helm_release" | "helm_template")
}

/// This is also true of a module that is named like the type, which only hides more.
pub(super) fn is_helm_address(address: &str) -> bool {
    address.split('.').any(is_helm_type)
}

pub(super) fn add_secrets(redactor: &mut Redactor, attributes: &Json, marks: &Json) {
    add_secret_settings(redactor, attributes, marks);
    add_secret_values(redactor, attributes, marks);

    // In version 2, `metadata` is a list of one.
    let metadata = attributes.get("metadata").unwrap_or(&Json::Null);
    let metadata = metadata.items().first().unwrap_or(metadata);
    // These are the values of the live release, which anyone may have set.
    if let Some(live_values) = metadata.get("values") {
        add_named_secrets(redactor, live_values);
        add_values_of_unknown_origin(redactor, live_values, attributes);
        add_rendered(redactor, live_values);
    }
    for parent in [attributes, metadata] {
        for rendered in RENDERED_ATTRIBUTES.iter().filter_map(|name| parent.get(name)) {
            add_rendered(redactor, rendered);
        }
    }
}

/// The names of the settings whose values are secret.
pub(crate) fn secret_setting_names<'a>(attributes: &'a Json, marks: &Json) -> Vec<&'a Json> {
    let settings = secret_settings(attributes, marks);
    settings.into_iter().filter_map(|setting| setting.get("name")).collect()
}

/// Marks all that the chart has rendered, and the values of the settings with these names.
pub(crate) fn marks(attributes: &Json, secret_names: &[&Json]) -> Json {
    let mut members = Vec::new();
    for attribute in RENDERED_ATTRIBUTES {
        members.push((attribute.into(), Json::Bool(true)));
    }
    for argument in SET_ARGUMENTS {
        let mut items = Vec::new();
        for setting in items_at(attributes, argument) {
            let is_secret = setting.get("name").is_some_and(|name| secret_names.contains(&name));
            items.push(Json::Map([("value".into(), Json::Bool(is_secret))].into_iter().collect()));
        }
        members.push((argument.into(), Json::List(items.into())));
    }
    Json::Map(members.into_iter().collect())
}

/// The provider's errors quote a whole document or setting that does not parse, sensitive or not.
pub(super) fn without_quoted_values(message: &str) -> String {
    if let Some((before, yaml_error)) = message.split_once("---> ") {
        return match line_number(yaml_error) {
            Some(line) => format!("{before}line {line} of an entry of `values` is not valid YAML"),
            None => format!("{before}an entry of `values` is not a YAML map"),
        };
    }
    if let Some((before, _)) = message.split_once(" with value ")
        && before.contains("parsing key")
    {
        return format!(
            "{before} with value {MASK}. \
             A comma or a backslash in a value needs a backslash before it"
        );
    }
    message.to_owned()
}

fn line_number(yaml_error: &str) -> Option<&str> {
    let (_, rest) = yaml_error.split_once("yaml: line ")?;
    let (number, _) = rest.split_once(':')?;
    number.parse::<usize>().ok()?;
    Some(number)
}

fn add_secret_settings(redactor: &mut Redactor, attributes: &Json, marks: &Json) {
    for setting in secret_settings(attributes, marks) {
        for scalar in parts::scalars(setting.get("value").unwrap_or(&Json::Null)) {
            redactor.secrets.add(&scalar.text);
            // Helm (`strvals.ParseInto`) takes out the backslashes, and splits at the commas.
            redactor.secrets.add(&scalar.text.replace('\\', ""));
            for piece in scalar.text.split([',', '=', '{', '}']) {
                redactor.helm_values.add(piece);
            }
        }
    }
}

fn add_secret_values(redactor: &mut Redactor, attributes: &Json, marks: &Json) {
    let Some(values) = attributes.get("values") else { return };
    add_named_secrets(redactor, values);
    for sensitive in parts::marked(values, marks.get("values").unwrap_or(marks)) {
        for scalar in parts::scalars(sensitive) {
            redactor.helm_values.add(&scalar.text);
        }
    }
}

/// A setting is secret if it is marked, is named like a secret, or is in a sensitive argument.
fn secret_settings<'a>(attributes: &'a Json, marks: &Json) -> Vec<&'a Json> {
    let mut found = Vec::new();
    for argument in SET_ARGUMENTS {
        for (index, setting) in items_at(attributes, argument).iter().enumerate() {
            let own_marks = items_at(marks, argument).get(index);
            let is_marked =
                own_marks.is_some_and(|marks| !parts::marked(setting, marks).is_empty());
            let name = setting.get("name").and_then(Json::as_str).unwrap_or_default();
            let value = setting.get("value").and_then(Json::as_str).unwrap_or_default();
            if is_marked
                || parts::is_named_secret(name, value)
                || SENSITIVE_SET_ARGUMENTS.contains(&argument)
            {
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

/// A live value that no argument holds has no mark to go by. It may be write-only, reused from an
/// earlier release, or left from a failed one.
fn add_values_of_unknown_origin(redactor: &mut Redactor, live_values: &Json, attributes: &Json) {
    let mut configured = BTreeSet::new();
    for argument in SET_ARGUMENTS.iter().chain(&["values"]).filter_map(|name| attributes.get(name))
    {
        configured.extend(parts::scalars(argument).into_iter().map(|scalar| scalar.text));
    }
    for scalar in parts::scalars(live_values) {
        if scalar.is_embedded && scalar.may_be_secret() && !configured.contains(&scalar.text) {
            redactor.secrets.add(&scalar.text);
        }
    }
}

/// Adds rendered text, so that a copy of it in another resource or in an output is recognised.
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
        redactor.secrets.add(text);
        return;
    }
    // Most lines of a manifest, such as `apiVersion: apps/v1`, are no secret.
    for line in text.lines() {
        if redactor.helm_values.redact(line) != line {
            redactor.secrets.add(line.trim());
        }
    }
}

fn items_at<'a>(parent: &'a Json, key: &str) -> &'a [Json] {
    parent.get(key).map(Json::items).unwrap_or_default()
}
