//! Compares which updates are predicted to be forbidden with those that the server rejects.

use kubetf_kubernetes::immutable::check_update;
use kubetf_kubernetes::{FieldPath, Json};

use crate::api::Api;
use crate::samples::{
    assert_no_disagreements, edit, edit_all, fields, rows, sample, samples, similar_value,
    string_at,
};

pub fn disagreement(api: &Api, live: &Json, changed: &Json, path: &FieldPath) -> Option<String> {
    let predicted = check_update(live, changed, &api.api_resource(live), path);
    let response = api.try_update(changed);
    if predicted.is_none() == response.is_accepted() {
        return None;
    }
    Some(format!("{} {path}: {predicted:?}; {}", string_at(live, "kind"), response.message()))
}

#[test]
fn agrees_with_the_server_on_a_change_to_each_field() {
    let Some(api) = Api::open("updates") else { return };
    let mut disagreements = Vec::new();
    let mut count = 0;
    for (name, valid) in samples("updates") {
        // The server writes to a CRD after creating it, so the response to the create is stale.
        if name == "crd" {
            continue;
        }
        let live = api.create(&valid).accepted();
        for (path, value) in fields(&valid) {
            let Some(value) = similar_value(&value) else { continue };
            // If a new object may have the value, only immutability can fail the update.
            let with_value = valid.with_field(&path.0, Some(value.clone()));
            if api.try_create(&edit(&with_value, "metadata.name", r#""other""#)).is_accepted() {
                let changed = live.with_field(&path.0, Some(value));
                disagreements.extend(disagreement(&api, &live, &changed, &path));
                count += 1;
            }
        }
    }
    assert_no_disagreements(&disagreements);
    assert!(count > 200, "only {count} changes were valid");
}

#[test]
fn agrees_with_the_server_where_other_fields_decide() {
    let Some(api) = Api::open("conditions") else { return };
    let mut disagreements = Vec::new();
    for (index, [name, setup, update]) in rows(include_str!("tables/updates.txt")).enumerate() {
        let named = edit(&sample(name), "metadata.name", &format!(r#""conditions-{index}""#));
        let (object, _) = edit_all(&named, setup);
        let live = api.create(&object).accepted();
        let (changed, path) = edit_all(&live, update);
        disagreements.extend(disagreement(&api, &live, &changed, &path));
    }
    assert_no_disagreements(&disagreements);
}

#[test]
fn a_bound_claim_grows_and_never_shrinks() {
    let Some(api) = Api::open("resize") else { return };
    api.create(&edit(&sample("storage-class"), "metadata.name", r#""resize""#)).accepted();
    let claim = edit(&sample("claim"), "spec.storageClassName", r#""resize""#);
    api.create(&claim).accepted();
    let live = api.patch(
        &claim,
        "/status",
        r#"{"status": {"phase": "Bound", "capacity": {"storage": "5Gi"}}}"#,
    );
    for (size, is_allowed) in [("6Gi", true), ("4Gi", false)] {
        let (changed, path) =
            edit_all(&live, &format!(r#"spec.resources.requests.storage = "{size}""#));
        assert_eq!(disagreement(&api, &live, &changed, &path), None);
        assert_eq!(api.try_update(&changed).is_accepted(), is_allowed);
    }
}
