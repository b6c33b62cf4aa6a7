//! Compares the predicted stored form of an object with what the server stores.

use kubetf_kubernetes::api_status::resolve_field_path;
use kubetf_kubernetes::stored_form::{
    NormalizationReason, normalizations, normalize, semantically_equal,
};
use kubetf_kubernetes::{ApiResource, FieldPath, Json, Quantity, additions};

use crate::api::Api;
use crate::samples::{
    assert_no_disagreements, builtin_resource, edit, fields, gvk_of, json, sample, samples, zero_of,
};

fn reasons(object: &Json, resource: &ApiResource) -> Vec<NormalizationReason> {
    normalizations(object, resource).iter().map(|normalization| normalization.reason).collect()
}

fn size_at(object: &Json, path: &FieldPath) -> usize {
    object.at(path).map_or(0, |value| value.entries().len() + value.items().len())
}

#[test]
fn predicts_which_zero_values_are_lost() {
    let Some(api) = Api::open("zeros") else { return };
    let mut disagreements = Vec::new();
    let mut lost_count = 0;
    for (name, valid) in samples("zeros") {
        let resource = api.api_resource(&valid);
        assert_eq!(normalizations(&valid, &resource), [], "{name}");
        for (path, value) in fields(&valid) {
            let zero = zero_of(&value);
            let object = valid.with_field(&path.0, Some(zero.clone()));
            let response = api.try_create(&object);
            if !response.is_accepted() {
                continue;
            }

            let stored = response.body.at(&path);
            let is_kept = stored.is_some_and(|stored| *stored == zero || stored.as_map().is_some());
            // The server may add to an empty map, which hides whether it was lost.
            let is_filled = stored.is_some_and(|stored| !stored.entries().is_empty());
            let is_predicted_lost =
                normalizations(&object, &resource).iter().any(|found| found.path == path);
            let agrees = if is_predicted_lost { !is_kept || is_filled } else { is_kept };
            if !agrees {
                disagreements.push(format!("{name} {path} = {zero} is stored as {stored:?}"));
            }
            lost_count += usize::from(is_predicted_lost);
        }
    }
    assert_no_disagreements(&disagreements);
    assert!(lost_count > 100, "only {lost_count} were lost");
}

#[test]
fn spells_quantities_as_the_server_does() {
    const NUMBERS: &str = "0 1 5 8 12 1000 1024 1536 2048 1000000 0.5 1.5 1.0 1.125 1.250 0.125 \
                           0.0001 1.000001 007 +1 +8 1. .5 1..2";
    const SUFFIXES: [&str; 16] =
        ["", "m", "u", "k", "M", "G", "Ki", "Mi", "Gi", "Ti", "e3", "E3", "e-3", "e2", "K", "mi"];

    let Some(api) = Api::open("quantities") else { return };
    let mut disagreements = Vec::new();
    for number in NUMBERS.split(' ') {
        for suffix in SUFFIXES {
            compare_quantity(&api, &format!("{number}{suffix}"), &mut disagreements);
        }
    }
    assert_no_disagreements(&disagreements);
}

/// Tries the quantity both in a list of resources and outside one, since only the first is rounded.
fn compare_quantity(api: &Api, text: &str, disagreements: &mut Vec<String>) {
    const CPU_LIMIT: &str = "spec.template.spec.containers[0].resources.limits.cpu";

    let volumes = format!(r#"[{{"name": "scratch", "emptyDir": {{"sizeLimit": "{text}"}}}}]"#);
    let object = edit(&sample("deployment"), CPU_LIMIT, &format!("{text:?}"));
    let object = edit(&object, "spec.template.spec.volumes", &volumes);
    let resource = api.api_resource(&object);
    let normalized = normalize(&object, &resource);

    let response = api.try_create(&object);
    assert_eq!(response.is_accepted(), Quantity::parse(text).is_some(), "{text}");
    if !response.is_accepted() {
        return;
    }

    for field in [CPU_LIMIT, "spec.template.spec.volumes[0].emptyDir"] {
        let path = resolve_field_path(field, &object).unwrap();
        let stored = response.body.at(&path);
        let predicted = normalized.at(&path);
        if predicted != stored {
            disagreements.push(format!("{text}: {stored:?}, not {predicted:?}"));
        }
        assert!(semantically_equal(object.at(&path), stored, &resource, &path), "{text}");
    }
}

#[test]
fn string_data_is_stored_as_data() {
    let Some(api) = Api::open("string-data") else { return };
    let secret = edit(&sample("secret"), "stringData", r#"{"user": "root", "password": "é"}"#);
    let resource = api.api_resource(&secret);
    let live = api.try_create(&secret).accepted();

    let predicted = normalize(&secret, &resource);
    assert_eq!(predicted.get("data"), live.get("data"));
    assert_eq!(predicted.get("stringData"), None);
    assert_eq!(reasons(&secret, &resource), [NormalizationReason::WriteOnly]);
}

#[test]
fn a_zero_is_the_same_as_absent_only_where_it_is_omitted() {
    let resource = builtin_resource(&sample("deployment"));
    for (field, value, expected) in [
        ("spec.paused", json("false"), true),
        ("spec.strategy", json("{}"), true),
        ("metadata.labels", json("{}"), true),
        ("metadata.labels", json(r#"{"a": ""}"#), false),
        ("spec.replicas", json("0"), false),
        ("spec.replicas", Json::Unknown, true),
    ] {
        let path = FieldPath::from_dotted(field);
        let actual = semantically_equal(Some(&value), None, &resource, &path);
        assert_eq!(actual, expected, "{field} = {value:?}");
    }
}

#[test]
fn base64_is_stored_in_one_line() {
    let Some(api) = Api::open("base64") else { return };
    let data = r#"{"wrapped": "YWJj\nZGVm\n", "stray": "YWJ=", "tidy": "YWI="}"#;
    let secret = edit(&sample("secret"), "data", data);
    let resource = api.api_resource(&secret);
    let live = api.try_create(&secret).accepted();

    assert_eq!(normalize(&secret, &resource).get("data"), live.get("data"));
    assert_eq!(reasons(&secret, &resource), [NormalizationReason::Base64; 2]);
}

#[test]
fn predicts_which_maps_and_lists_the_server_adds_to() {
    let Some(api) = Api::open("additions") else { return };
    let mut objects: Vec<_> = samples("additions").into_iter().map(|(_, object)| object).collect();
    objects.push(edit(
        &sample("pod"),
        "spec.containers[0].resources",
        r#"{"limits": {"cpu": "1", "memory": "1Gi"}, "requests": {"cpu": "1"}}"#,
    ));
    objects.push(edit(
        &sample("limits"),
        "spec.limits",
        r#"[{"type": "Container", "max": {"cpu": "2"}, "defaultRequest": {"memory": "1Gi"}}]"#,
    ));

    let mut count = 0;
    for object in objects {
        let live = api.try_create(&object).accepted();
        for addition in additions::predict(&gvk_of(&object), &object) {
            let has_grown = size_at(&live, &addition.path) > size_at(&object, &addition.path);
            assert!(has_grown, "{addition:?} in {object}");
            count += 1;
        }
    }
    assert!(count >= 9, "only {count} were predicted");
}
