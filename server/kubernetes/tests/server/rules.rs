//! Compares the validation of built-in kinds with the server's.

use kubetf_kubernetes::api_status::resolve_field_path;
use kubetf_kubernetes::{ApiResource, FieldError, FieldErrorKind, Json, JsonMap, validate};

use crate::api::Api;
use crate::samples::{
    assert_no_disagreements, builtin_resource, edit_all, fields, rows, sample, samples, zero_of,
};

/// Checks one row of a table of rules, both locally and against the server.
pub fn disagreement(
    api: &Api,
    resource: &ApiResource,
    valid: &Json,
    edits: &str,
    error_field: &str,
) -> Option<String> {
    let (object, first_edited) = edit_all(valid, edits);
    let expected = match error_field {
        "ok" => None,
        "." => Some(first_edited),
        _ => resolve_field_path(error_field, &object),
    };

    let errors = errors_on_create(&object, resource);
    let response = api.try_create(&object);
    let drops_a_field = response.warnings.iter().any(|text| text.starts_with("unknown field"));
    let is_valid_on_server = response.is_accepted() && !drops_a_field;
    let paths = errors.iter().map(|error| &error.path);
    if paths.eq(&expected) && is_valid_on_server == expected.is_none() {
        return None;
    }

    let messages: Vec<_> = errors.iter().map(|error| &error.message).collect();
    Some(format!("{edits}\n  here: {messages:?}\n  server: {}", response.message()))
}

/// Leaves out duplicate keys, which only a server-side apply rejects.
fn errors_on_create(object: &Json, resource: &ApiResource) -> Vec<FieldError> {
    let mut errors = validate(object, resource, None);
    errors.retain(|error| error.kind != FieldErrorKind::DuplicateKey);
    errors
}

/// Returns replacements for a value that may well be invalid. `None` removes the field.
fn doubtful_values(value: &Json) -> Vec<Option<Json>> {
    let mut values = vec![None, Some(zero_of(value))];
    match value {
        Json::Int(_) => values.push(Some(Json::Int(-1))),
        Json::String(_) => values.push(Some("Odd_value/..".into())),
        _ => {}
    }
    values
}

#[test]
fn each_rule_agrees_with_the_server() {
    let Some(api) = Api::open("rules") else { return };
    let table = include_str!("tables/rules.txt")
        .replace("$C", "spec.containers[0]")
        .replace("$T", "spec.template.spec");

    let mut disagreements = Vec::new();
    for [name, edits, error_field] in rows(&table) {
        let valid = sample(name);
        let resource = api.api_resource(&valid);
        disagreements.extend(disagreement(&api, &resource, &valid, edits, error_field));
    }
    assert_no_disagreements(&disagreements);
}

#[test]
fn no_change_to_a_field_raises_a_false_alarm() {
    let Some(api) = Api::open("alarms") else { return };
    let mut false_alarms = Vec::new();
    let mut error_count = 0;
    for (name, valid) in samples("alarms") {
        let resource = api.api_resource(&valid);
        api.try_create(&valid).accepted();
        assert_eq!(validate(&valid, &resource, None), [], "{name}");

        for (path, value) in fields(&valid) {
            for new_value in doubtful_values(&value) {
                let object = valid.with_field(&path.0, new_value.clone());
                let Some(error) = errors_on_create(&object, &resource).pop() else { continue };
                if api.try_create(&object).is_accepted() {
                    false_alarms.push(format!("{name} {path} = {new_value:?}: {}", error.message));
                }
                error_count += 1;
            }
        }
    }
    assert_no_disagreements(&false_alarms);
    assert!(error_count > 700, "only {error_count} errors were found");
}

#[test]
fn an_unknown_value_anywhere_gives_no_error() {
    for (name, valid) in samples("unknown") {
        let resource = builtin_resource(&valid);
        for (path, value) in fields(&valid) {
            let mut unknown_values = vec![Json::Unknown];
            if value.as_map().is_some() {
                unknown_values.push(Json::Map(JsonMap::default().with_open(true)));
            }
            for unknown in unknown_values {
                let object = valid.with_field(&path.0, Some(unknown));
                assert_eq!(validate(&object, &resource, None), [], "{name} {path}");
            }
        }
    }
}
