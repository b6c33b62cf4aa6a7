//! Validation of built-in kinds.

use kubetf_kubernetes::api_status::resolve_field_path;
use kubetf_kubernetes::{ApiResource, Catalog, FieldError, FieldErrorKind, Json, validate};

use crate::api::Api;
use crate::samples::{
    assert_no_disagreements, edit_all, fields, gvk_of, rows, sample, samples, zero_of,
};

/// What a create would be refused for.
fn faults(object: &Json, kind: &ApiResource) -> Vec<FieldError> {
    let mut found = validate(object, kind, None);
    found.retain(|violation| violation.kind != FieldErrorKind::DuplicateKey);
    found
}

/// Checks one row of a table of rules, locally and against the server.
pub fn judge(
    api: &Api,
    kind: &ApiResource,
    valid: &Json,
    edits: &str,
    place: &str,
) -> Option<String> {
    let (object, first) = edit_all(valid, edits);
    let expected = match place {
        "ok" => None,
        "." => Some(first),
        _ => resolve_field_path(place, &object),
    };
    let (found, answer) = (faults(&object, kind), api.try_create(&object));
    let is_dropped = answer.warnings.iter().any(|warning| warning.starts_with("unknown field"));
    let agrees = found.iter().map(|violation| &violation.path).eq(&expected)
        && (answer.is_accepted() && !is_dropped) == expected.is_none();
    let messages: Vec<_> = found.iter().map(|violation| &violation.message).collect();
    (!agrees).then(|| format!("{edits}\n  here: {messages:?}\n  server: {}", answer.message()))
}

#[test]
fn each_rule_agrees_with_the_server() {
    let Some(api) = Api::open("rules") else { return };
    let table = include_str!("rules.txt")
        .replace("$C", "spec.containers[0]")
        .replace("$T", "spec.template.spec");
    let judged = rows(&table).filter_map(|(_, row)| {
        let valid = sample(row[0]);
        judge(&api, &api.api_resource(&valid), &valid, row[1], row[2])
    });
    assert_no_disagreements(&judged.collect::<Vec<_>>());
}

#[test]
fn no_spoilt_field_raises_a_false_alarm() {
    let Some(api) = Api::open("alarms") else { return };
    let (mut alarms, mut confirmed) = (Vec::new(), 0);
    for (name, valid) in samples("alarms") {
        let kind = api.api_resource(&valid);
        api.try_create(&valid).accepted();
        assert_eq!(validate(&valid, &kind, None), [], "{name}");
        for (path, value) in fields(&valid) {
            let odd = match value {
                Json::Int(_) => Some(Json::Int(-1)),
                Json::String(_) => Some("Odd_value/..".into()),
                _ => None,
            };
            for spoilt in [None, Some(zero_of(&value))].into_iter().chain(odd.map(Some)) {
                let object = valid.with_field(&path.0, spoilt.clone());
                let Some(fault) = faults(&object, &kind).pop() else { continue };
                if api.try_create(&object).is_accepted() {
                    alarms.push(format!("{name} {path} = {spoilt:?}: {}", fault.message));
                }
                confirmed += 1;
            }
        }
    }
    assert_no_disagreements(&alarms);
    assert!(confirmed > 700, "only {confirmed} faults were found");
}

#[test]
fn an_unknown_value_anywhere_gives_no_violation() {
    for (name, valid) in samples("unknown") {
        let kind = Catalog::builtin().api_resource(&gvk_of(&valid)).unwrap();
        for (path, value) in fields(&valid) {
            let open = value
                .as_map()
                .map(|_| Json::Map(kubetf_kubernetes::JsonMap::default().with_open(true)));
            for vague in [Json::Unknown].into_iter().chain(open) {
                assert_eq!(
                    validate(&valid.with_field(&path.0, Some(vague)), &kind, None),
                    [],
                    "{name} {path}"
                );
            }
        }
    }
}
