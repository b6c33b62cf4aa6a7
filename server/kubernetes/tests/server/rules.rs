//! Validation of built-in kinds.

use kubetf_kubernetes::verdict::locate;
use kubetf_kubernetes::{Catalog, Kind, Node, Violation, ViolationKind, validate};

use crate::api::Api;
use crate::samples::{assert_none, edit_all, fields, gvk_of, rows, sample, samples, zero_of};

/// What a create would be refused for.
fn faults(object: &Node, kind: &Kind) -> Vec<Violation> {
    let mut found = validate(object, kind, None);
    found.retain(|violation| violation.kind != ViolationKind::DuplicateKey);
    found
}

/// Checks one row of a table of rules, locally and against the server.
pub fn judge(api: &Api, kind: &Kind, valid: &Node, edits: &str, place: &str) -> Option<String> {
    let (object, first) = edit_all(valid, edits);
    let expected = match place {
        "ok" => None,
        "." => Some(first),
        _ => locate(place, &object),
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
        judge(&api, &api.kind(&valid), &valid, row[1], row[2])
    });
    assert_none(&judged.collect::<Vec<_>>());
}

#[test]
fn no_spoilt_field_raises_a_false_alarm() {
    let Some(api) = Api::open("alarms") else { return };
    let (mut alarms, mut confirmed) = (Vec::new(), 0);
    for (name, valid) in samples("alarms") {
        let kind = api.kind(&valid);
        api.try_create(&valid).accepted();
        assert_eq!(validate(&valid, &kind, None), [], "{name}");
        for (path, value) in fields(&valid) {
            let odd = match value {
                Node::Int(_) => Some(Node::Int(-1)),
                Node::String(_) => Some("Odd_value/..".into()),
                _ => None,
            };
            for spoilt in [None, Some(zero_of(&value))].into_iter().chain(odd.map(Some)) {
                let object = valid.with(&path.0, spoilt.clone());
                let Some(fault) = faults(&object, &kind).pop() else { continue };
                if api.try_create(&object).is_accepted() {
                    alarms.push(format!("{name} {path} = {spoilt:?}: {}", fault.message));
                }
                confirmed += 1;
            }
        }
    }
    assert_none(&alarms);
    assert!(confirmed > 700, "only {confirmed} faults were found");
}

#[test]
fn an_unknown_value_anywhere_gives_no_violation() {
    for (name, valid) in samples("unknown") {
        let kind = Catalog::builtin().kind(&gvk_of(&valid)).unwrap();
        for (path, value) in fields(&valid) {
            let open = value
                .as_map()
                .map(|_| Node::Map(kubetf_kubernetes::Map::default().with_open(true)));
            for vague in [Node::Unknown].into_iter().chain(open) {
                assert_eq!(
                    validate(&valid.with(&path.0, Some(vague)), &kind, None),
                    [],
                    "{name} {path}"
                );
            }
        }
    }
}
