//! What the server stores in place of what it was sent.

use kubetf_kubernetes::stored_form::{
    NormalizationReason, normalizations, normalize, semantically_equal,
};
use kubetf_kubernetes::{FieldPath, Json, additions};

use crate::api::Api;
use crate::samples::{assert_no_disagreements, edit, fields, json, sample, samples, zero_of};

#[test]
fn predicts_which_zero_values_are_lost() {
    let Some(api) = Api::open("zeros") else { return };
    let (mut wrong, mut lost) = (Vec::new(), 0);
    for (name, valid) in samples("zeros") {
        let kind = api.api_resource(&valid);
        assert_eq!(normalizations(&valid, &kind), [], "{name}");
        for (path, value) in fields(&valid) {
            let zero = zero_of(&value);
            let object = valid.with_field(&path.0, Some(zero.clone()));
            let answer = api.try_create(&object);
            // The server may add to a map or struct, which is another matter.
            let is_kept =
                answer.body.at(&path).is_some_and(|kept| *kept == zero || kept.as_map().is_some());
            let is_predicted =
                normalizations(&object, &kind).iter().any(|rewrite| rewrite.path == path);
            let is_filled = is_predicted
                && answer.body.at(&path).is_some_and(|kept| !kept.entries().is_empty());
            if answer.is_accepted() && is_kept == is_predicted && !is_filled {
                wrong.push(format!(
                    "{name} {path} = {zero} is stored as {:?}",
                    answer.body.at(&path)
                ));
            }
            lost += usize::from(answer.is_accepted() && is_predicted);
        }
    }
    assert_no_disagreements(&wrong);
    assert!(lost > 100, "only {lost} were lost");
}

#[test]
fn spells_quantities_as_the_server_does() {
    let Some(api) = Api::open("quantities") else { return };
    let numbers = "0 1 5 8 12 1000 1024 1536 2048 1000000 0.5 1.5 1.0 1.125 1.250 0.125 0.0001 1.000001 007 +1 +8 1. .5 1..2";
    let suffixes =
        ["", "m", "u", "k", "M", "G", "Ki", "Mi", "Gi", "Ti", "e3", "E3", "e-3", "e2", "K", "mi"];
    let pod = sample("deployment");
    let (kind, mut wrong) = (api.api_resource(&pod), Vec::new());
    for text in
        numbers.split(' ').flat_map(|number| suffixes.map(|suffix| format!("{number}{suffix}")))
    {
        let volumes = format!(r#"[{{"name": "scratch", "emptyDir": {{"sizeLimit": "{text}"}}}}]"#);
        let places = [
            "spec.template.spec.containers[0].resources.limits.cpu",
            "spec.template.spec.volumes[0].emptyDir",
        ];
        let object = edit(
            &edit(&pod, places[0], &format!("{text:?}")),
            "spec.template.spec.volumes",
            &volumes,
        );
        let (answer, predicted) = (api.try_create(&object), normalize(&object, &kind));
        assert_eq!(
            answer.is_accepted(),
            kubetf_kubernetes::Quantity::parse(&text).is_some(),
            "{text}"
        );
        for path in places.iter().filter(|_| answer.is_accepted()) {
            let path = kubetf_kubernetes::api_status::resolve_field_path(path, &object).unwrap();
            if predicted.at(&path) != answer.body.at(&path) {
                wrong.push(format!(
                    "{text}: {:?}, not {:?}",
                    answer.body.at(&path),
                    predicted.at(&path)
                ));
            }
            assert!(
                semantically_equal(object.at(&path), answer.body.at(&path), &kind, &path),
                "{text}"
            );
        }
    }
    assert_no_disagreements(&wrong);
}

#[test]
fn string_data_is_stored_as_data() {
    let Some(api) = Api::open("string-data") else { return };
    let secret = edit(&sample("secret"), "stringData", r#"{"user": "root", "password": "é"}"#);
    let (kind, live) = (api.api_resource(&secret), api.try_create(&secret).accepted());
    let predicted = normalize(&secret, &kind);
    assert_eq!((predicted.get("data"), predicted.get("stringData")), (live.get("data"), None));
    assert_eq!(
        normalizations(&secret, &kind).iter().map(|rewrite| rewrite.reason).collect::<Vec<_>>(),
        [NormalizationReason::WriteOnly]
    );
}

#[test]
fn a_zero_is_the_same_as_absent_only_where_it_is_omitted() {
    let kind = kubetf_kubernetes::Catalog::builtin()
        .api_resource(&crate::samples::gvk_of(&sample("deployment")))
        .unwrap();
    let is_absent = |field, value| {
        semantically_equal(Some(&json(value)), None, &kind, &FieldPath::from_dotted(field))
    };
    assert!(
        is_absent("spec.paused", "false")
            && is_absent("spec.strategy", "{}")
            && is_absent("metadata.labels", "{}")
    );
    assert!(!is_absent("spec.replicas", "0") && !is_absent("metadata.labels", r#"{"a": ""}"#));
    assert!(semantically_equal(
        Some(&Json::Unknown),
        None,
        &kind,
        &FieldPath::from_dotted("spec.replicas")
    ));
}

#[test]
fn base64_is_stored_in_one_line() {
    let Some(api) = Api::open("base64") else { return };
    let secret = edit(
        &sample("secret"),
        "data",
        r#"{"wrapped": "YWJj\nZGVm\n", "stray": "YWJ=", "tidy": "YWI="}"#,
    );
    let (kind, live) = (api.api_resource(&secret), api.try_create(&secret).accepted());
    assert_eq!(normalize(&secret, &kind).get("data"), live.get("data"));
    assert_eq!(
        normalizations(&secret, &kind)
            .iter()
            .filter(|rewrite| rewrite.reason == NormalizationReason::Base64)
            .count(),
        2
    );
}

#[test]
fn predicts_which_maps_and_lists_the_server_adds_to() {
    let Some(api) = Api::open("additions") else { return };
    let partial = [
        (
            "pod",
            "spec.containers[0].resources",
            r#"{"limits": {"cpu": "1", "memory": "1Gi"}, "requests": {"cpu": "1"}}"#,
        ),
        (
            "limits",
            "spec.limits",
            r#"[{"type": "Container", "max": {"cpu": "2"}, "defaultRequest": {"memory": "1Gi"}}]"#,
        ),
    ];
    let partial = partial.map(|(name, path, value)| edit(&sample(name), path, value));
    let mut added = 0;
    for object in samples("additions").into_iter().map(|(_, object)| object).chain(partial) {
        let live = api.try_create(&object).accepted();
        let size =
            |node: Option<&Json>| node.map_or(0, |node| node.entries().len() + node.items().len());
        for addition in additions::predict(&api.api_resource(&object).gvk, &object) {
            assert!(
                size(live.at(&addition.path)) > size(object.at(&addition.path)),
                "{addition:?} in {object}"
            );
            added += 1;
        }
    }
    assert!(added >= 9, "only {added} were predicted");
}
