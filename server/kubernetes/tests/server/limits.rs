//! Tests that costly or malformed input gets an answer, and gets it quickly.

use kubetf_kubernetes::api_status::resolve_field_path;
use kubetf_kubernetes::{ApiResource, FieldErrorKind, Json, Quantity, validate};

use crate::samples::{edit, json, sample};

/// Validates an object that has 200 numbers and a string, with a CRD that has this CEL rule.
fn errors_with_rule(rule: &str) -> Vec<FieldErrorKind> {
    let spec = serde_json::json!({
        "type": "object",
        "properties": {
            "list": { "type": "array", "items": { "type": "integer" } },
            "text": { "type": "string" },
        },
        "x-kubernetes-validations": [{ "rule": rule }],
    });
    let crd = edit(
        &sample("crd"),
        "spec.versions[0].schema.openAPIV3Schema.properties.spec",
        &spec.to_string(),
    );

    let list: Vec<_> = (0..200).collect();
    let object = serde_json::json!({
        "metadata": { "name": "a" },
        "spec": { "list": list, "text": "abcdefgh" },
    });
    let errors = validate(&json(&object.to_string()), &ApiResource::from_crd(&crd)[0], None);
    errors.iter().map(|error| error.kind).collect()
}

#[test]
fn a_costly_rule_is_reported_and_not_run() {
    let nested_loops = "self.list.all(a, self.list.all(b, self.list.all(c, \
                        self.list.all(d, a + b + c + d >= 0))))";
    for rule in [
        nested_loops.to_owned(),
        format!("[self.text]{}.size() > 0", ".map(a, a + a)".repeat(40)),
        format!("[self.list]{}.size() > 0", ".map(a, [a, a])".repeat(40)),
        format!("self.text{}.size() > 0", ".replace('', 'aaaaaaaaaaaaaaaa')".repeat(12)),
        "(".repeat(100),
        "lists.range(1000000000).size() > 0".to_owned(),
        format!("0{} > 0", " + 1".repeat(1500)),
        format!("0{} > 0", " + 1".repeat(200_000)),
    ] {
        assert_eq!(errors_with_rule(&rule), [FieldErrorKind::Limit], "{}", &rule[..30]);
    }
}

#[test]
fn a_rule_of_a_usual_cost_runs() {
    assert_eq!(errors_with_rule("self.list.all(a, self.list.exists_one(b, a == b))"), []);
    assert_eq!(
        errors_with_rule("self.list.filter(a, a > 5).all(a, a < 100)"),
        [FieldErrorKind::InvalidValue]
    );
}

#[test]
fn a_rule_that_cannot_be_parsed_or_run_gives_no_error() {
    for rule in ["self.(", "", "'", "self.absent > 1", "1 / 0 == 1", "unheard(self)"] {
        assert_eq!(errors_with_rule(rule), [], "{rule}");
    }
}

#[test]
fn odd_quantities_and_paths_do_not_panic() {
    let digits = "9".repeat(150);
    for text in [
        "1e9223372036854775807",
        "1e-9223372036854775808",
        "-9e99",
        &digits,
        &format!("{digits}Ei"),
        "-",
        "é",
    ] {
        let stored = Quantity::stored_text(&Json::from(text), true);
        assert_eq!(stored.is_some(), Quantity::parse(text).is_some(), "{text}");
    }

    let pod = sample("pod");
    for field in
        ["", ".", "[", "spec..", "spec.containers[é", r#"spec.containers[name="\"]"#, "spec[]]"]
    {
        assert!(
            resolve_field_path(field, &pod).is_none_or(|path| path.to_string().starts_with("spec")),
            "{field}"
        );
    }
}
