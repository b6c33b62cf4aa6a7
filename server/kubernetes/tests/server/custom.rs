//! Custom resources, with the schema that the server publishes and with the one read from the CRD.

use kubetf_kubernetes::{ApiResource, Json, validate};

use crate::api::Api;
use crate::samples::{assert_no_disagreements, edit, edit_all, json, rows};
use crate::{immutable, ownership, rules};

const TOPIC: &str = r#"{"apiVersion": "shared.example.com/v1", "kind": "Topic", "metadata": {"name": "orders"}, "spec": {
    "partitions": 4, "class": "fast", "prefix": "ord", "tags": ["a", "b"], "pools": [{"name": "a", "disks": 1}],
    "users": [{"name": "ann", "uid": 1, "admin": true}, {"name": "bo", "uid": 2}], "limits": {"rate": 5},
    "match": {"a": "b", "c": "d"}, "values": {"deep": {"count": 1, "list": [1]}}}}"#;

/// The CRD and a valid object, in a group of their own.
fn topics(api: &Api) -> [Json; 2] {
    [include_str!("topics.json"), TOPIC].map(|text| json(&text.replace("shared", &api.namespace)))
}

#[test]
fn each_keyword_agrees_with_the_server() {
    const TABLE: &str = r#"
        spec.partitions = 4 | ok
        spec.partitions = - | .
        spec.partitions = null | .
        spec.partitons = 4; spec.partitions = - | .
        spec.partitions = 0 | .
        spec.partitions = 101 | .
        spec.partitions = "4" | .
        spec.partitions = 1 | spec.copies
        spec.copies = 5 | .
        spec.copies = null | ok
        metadata.name = "Orders" | .
        metadata.lables = {"a": "b"} | .
        status = {} | ok
        spec.namespace = "kube-system" | spec
        spec.cleanup = "compact" | .
        spec.cleanup = "" | .
        spec.ratio = 0 | .
        spec.ratio = 0.3 | .
        spec.ratio = 0.75 | ok
        spec.ratio = 6 | .
        spec.prefix = "1ab" | .
        spec.prefix = "a" | .
        spec.prefix = "abcdef" | .
        spec.title = "long" | .
        spec.title = "été" | ok
        spec.note = null | ok
        spec.port = "http" | ok
        spec.port = true | .
        spec.since = "2030-01-31T12:00:00.5+01:00" | ok
        spec.since = "2030-01-31" | .
        spec.day = "2030-02-30" | .
        spec.ttl = "90m" | ok
        spec.ttl = "25h" | .
        spec.ttl = "soon" | .
        spec.address = "10.0.0.256" | .
        spec.range = "10.0.0.0/33" | .
        spec.id = "123" | .
        spec.id = "123e4567-e89b-12d3-a456-426614174000" | ok
        spec.key = "a b" | .
        spec.link = "example.com" | .
        spec.mail = "nobody" | .
        spec.host = "a b" | .
        spec.mac = "00:11" | .
        spec.tags[2] = "a" | .
        spec.tags = ["a", "b", "c", "d"] | .
        spec.users[1].name = "ann" | .
        spec.users[1].name = "ann"; spec.users[1].realm = "ldap" | ok
        spec.users[1].admin = true | spec.users
        spec.pools[0].disk = 1 | .
        spec.limits = {"a": 1, "b": 2, "c": 3} | .
        spec.limits.rate = "5" | .
        spec.source = {"git": "a"} | ok
        spec.source = {} | .
        spec.source = {"git": "a", "oci": "b"} | .
        spec.values.any = [1, "a"] | ok
        spec.template = {"apiVersion": "v1", "kind": "Pod", "spec": {"any": 1}} | ok
        spec.template = {"apiVersion": "v1"} | spec.template.kind"#;
    let Some(mut api) = Api::open("keywords") else { return };
    let [crd, topic] = topics(&api);
    for kind in [api.create_crd(&crd), ApiResource::from_crd(&crd).remove(0)] {
        assert!(kind.is_custom && kind.has_status && kind.namespaced);
        let judged =
            rows(TABLE).filter_map(|(_, row)| rules::judge(&api, &kind, &topic, row[0], row[1]));
        assert_no_disagreements(&judged.collect::<Vec<_>>());
        let temporary = edit(&topic, "metadata.name", r#""tmp-orders""#);
        assert!(!api.try_create(&temporary).is_accepted());
        assert_eq!(
            validate(&temporary, &kind, None)[0].message,
            "the object breaks a rule of its CRD: not a temporary name"
        );
    }
}

#[test]
fn transition_rules_and_conflicts_agree_with_the_server() {
    const CHANGES: &str = r#"
        spec.partitions = 5
        spec.partitions = 3
        spec.class = "slow"
        spec.class = -
        spec.prefix = "abc"
        spec.tags = ["b", "a"]
        spec.tags[1] = "c"
        spec.users[1].uid = 3
        spec.users = [{"name": "bo", "uid": 2}, {"name": "cy", "uid": 3}]"#;
    let Some(mut api) = Api::open("transitions") else { return };
    let [crd, topic] = topics(&api);
    api.create_crd(&crd);
    let live = api.create(&topic).accepted();
    let mut wrong = Vec::new();
    for (line, _) in rows(CHANGES) {
        let (changed, path) = edit_all(&live, line);
        wrong.extend(immutable::disagreement(&api, &live, &changed, &path));
    }
    assert!(ownership::compare_each_change(&api, &live, &topic, &mut wrong) >= 10);
    assert_no_disagreements(&wrong);
}

#[test]
fn a_fault_that_the_live_object_has_may_stay() {
    let Some(mut api) = Api::open("ratchet") else { return };
    let [crd, topic] = topics(&api);
    api.create_crd(&crd);
    let live = api.create(&topic).accepted();
    let strict = edit(
        &crd,
        "spec.versions[0].schema.openAPIV3Schema.properties.spec.properties.prefix.maxLength",
        "2",
    );
    api.apply(&strict, "fieldManager=stricter&force=true").accepted();
    let (kept, changed) =
        (edit(&live, "spec.partitions", "5"), edit(&live, "spec.prefix", r#""abc""#));
    kubetf_testkit::eventually("the stricter schema", || {
        (!api.try_update(&changed).is_accepted()).then_some(())
    });
    api.try_update(&kept).accepted();

    let kind = ApiResource::from_crd(&strict).remove(0);
    let count = |object, old| validate(object, &kind, old).len();
    assert_eq!(
        [count(&kept, None), count(&kept, Some(&live)), count(&changed, Some(&live))],
        [1, 0, 1]
    );
}
