//! Tests custom resources, both with the schema that the server publishes and with the one that is
//! read from the CRD.

use kubetf_kubernetes::{ApiResource, Json, validate};

use crate::api::{Api, wait_for_rejection};
use crate::samples::{assert_no_disagreements, edit, edit_all, json, rows};
use crate::{immutable, ownership, rules};

/// Returns the CRD and a valid object, in an API group that no other test uses.
fn crd_and_topic(api: &Api) -> [Json; 2] {
    [include_str!("topic-crd.json"), include_str!("topic.json")]
        .map(|text| json(&text.replace("shared", &api.namespace)))
}

#[test]
fn each_keyword_agrees_with_the_server() {
    let Some(mut api) = Api::open("keywords") else { return };
    let [crd, topic] = crd_and_topic(&api);
    for resource in [api.create_crd(&crd), ApiResource::from_crd(&crd).remove(0)] {
        assert!(resource.is_custom && resource.has_status && resource.namespaced);
        let mut disagreements = Vec::new();
        for [edits, error_field] in rows(include_str!("tables/keywords.txt")) {
            disagreements.extend(rules::disagreement(&api, &resource, &topic, edits, error_field));
        }
        assert_no_disagreements(&disagreements);

        let temporary = edit(&topic, "metadata.name", r#""tmp-orders""#);
        assert!(!api.try_create(&temporary).is_accepted());
        assert_eq!(
            validate(&temporary, &resource, None)[0].message,
            "the object breaks a rule of its CRD: not a temporary name"
        );
    }
}

#[test]
fn transition_rules_and_conflicts_agree_with_the_server() {
    let Some(mut api) = Api::open("transitions") else { return };
    let [crd, topic] = crd_and_topic(&api);
    api.create_crd(&crd);
    let live = api.create(&topic).accepted();

    let mut disagreements = Vec::new();
    for change in [
        "spec.partitions = 5",
        "spec.partitions = 3",
        r#"spec.class = "slow""#,
        "spec.class = -",
        r#"spec.prefix = "abc""#,
        r#"spec.tags = ["b", "a"]"#,
        r#"spec.tags[1] = "c""#,
        "spec.users[1].uid = 3",
        r#"spec.users = [{"name": "bo", "uid": 2}, {"name": "cy", "uid": 3}]"#,
    ] {
        let (changed, path) = edit_all(&live, change);
        disagreements.extend(immutable::disagreement(&api, &live, &changed, &path));
    }
    assert!(ownership::compare_each_change(&api, &live, &topic, &mut disagreements) >= 10);
    assert_no_disagreements(&disagreements);
}

#[test]
fn an_update_may_keep_an_invalid_value() {
    let Some(mut api) = Api::open("ratchet") else { return };
    let [crd, topic] = crd_and_topic(&api);
    api.create_crd(&crd);
    let live = api.create(&topic).accepted();

    let strict_crd = edit(
        &crd,
        "spec.versions[0].schema.openAPIV3Schema.properties.spec.properties.prefix.maxLength",
        "2",
    );
    api.apply(&strict_crd, "fieldManager=stricter&force=true").accepted();
    let same_prefix = edit(&live, "spec.partitions", "5");
    let new_prefix = edit(&live, "spec.prefix", r#""abc""#);
    wait_for_rejection(|| api.try_update(&new_prefix));
    api.try_update(&same_prefix).accepted();

    let resource = ApiResource::from_crd(&strict_crd).remove(0);
    assert_eq!(validate(&same_prefix, &resource, None).len(), 1);
    assert_eq!(validate(&same_prefix, &resource, Some(&live)).len(), 0);
    assert_eq!(validate(&new_prefix, &resource, Some(&live)).len(), 1);
}
