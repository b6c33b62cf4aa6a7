//! Validates `--format sarif` against the parts of the SARIF 2.1.0 schema that kubetf uses.

use kubetf_testkit::{Project, config_map};
use serde_json::{Value, json};

use crate::TYPO;
use crate::formats::mixed_project;

#[derive(Clone, Copy)]
enum Shape {
    Text,
    Boolean,
    AtLeast(u64),
    OneOf(&'static [&'static str]),
    UriReference,
    TextMap,
    /// The items must be unique, as the schema requires of most lists.
    List(&'static Shape),
    /// An object with these properties and no others. A leading `!` marks a required property.
    Object(&'static [(&'static str, Shape)]),
}

use Shape::*;

const LEVEL: Shape = OneOf(&["none", "note", "warning", "error"]);
const MESSAGE: Shape = Object(&[("!text", Text), ("markdown", Text)]);
const REGION: Shape = Object(&[
    ("!startLine", AtLeast(1)),
    ("startColumn", AtLeast(1)),
    ("endLine", AtLeast(1)),
    ("endColumn", AtLeast(1)),
]);
const LOCATION: Shape = Object(&[
    ("id", AtLeast(0)),
    ("message", MESSAGE),
    (
        "physicalLocation",
        Object(&[("!artifactLocation", Object(&[("uri", UriReference)])), ("region", REGION)]),
    ),
    ("logicalLocations", List(&Object(&[("fullyQualifiedName", Text), ("kind", Text)]))),
]);
const RULE: Shape = Object(&[
    ("!id", Text),
    ("shortDescription", MESSAGE),
    ("!fullDescription", MESSAGE),
    ("help", MESSAGE),
    ("defaultConfiguration", Object(&[("level", LEVEL)])),
]);
const RESULT: Shape = Object(&[
    ("!message", MESSAGE),
    ("ruleId", Text),
    ("ruleIndex", AtLeast(0)),
    ("level", LEVEL),
    ("locations", List(&LOCATION)),
    ("relatedLocations", List(&LOCATION)),
    ("partialFingerprints", TextMap),
]);
const INVOCATION: Shape = Object(&[
    ("!executionSuccessful", Boolean),
    ("toolExecutionNotifications", List(&Object(&[("!message", MESSAGE), ("level", LEVEL)]))),
]);
const RUN: Shape = Object(&[
    (
        "!tool",
        Object(&[(
            "!driver",
            Object(&[("!name", Text), ("version", Text), ("rules", List(&RULE))]),
        )]),
    ),
    ("columnKind", OneOf(&["utf16CodeUnits", "unicodeCodePoints"])),
    ("invocations", List(&INVOCATION)),
    ("results", List(&RESULT)),
]);
const LOG: Shape =
    Object(&[("$schema", UriReference), ("!version", OneOf(&["2.1.0"])), ("!runs", List(&RUN))]);

fn assert_valid(value: &Value, shape: Shape) {
    let is_valid = match (shape, value) {
        (Text, Value::String(_)) | (Boolean, Value::Bool(_)) => true,
        (AtLeast(minimum), number) => number.as_u64() >= Some(minimum),
        (OneOf(names), Value::String(name)) => names.contains(&name.as_str()),
        (UriReference, Value::String(uri)) => {
            uri.chars().all(|c| c.is_ascii_alphanumeric() || "%/:.-_~".contains(c))
        }
        (TextMap, Value::Object(map)) => map.values().all(Value::is_string),
        (List(item), Value::Array(items)) => {
            for value in items {
                assert_valid(value, *item);
            }
            items.iter().enumerate().all(|(index, value)| !items[..index].contains(value))
        }
        (Object(properties), Value::Object(map)) => {
            for (key, member) in map {
                let property =
                    properties.iter().find(|(name, _)| name.trim_start_matches('!') == key);
                let Some((_, shape)) = property else { panic!("{key} in {value}") };
                assert_valid(member, *shape);
            }
            properties
                .iter()
                .filter_map(|(name, _)| name.strip_prefix('!'))
                .all(|name| map.contains_key(name))
        }
        _ => false,
    };
    assert!(is_valid, "{value}");
}

#[test]
fn the_log_matches_the_schema_and_its_rule_indexes_are_right() {
    let project = mixed_project();
    let log = project.kubetf(&["check", "--format", "sarif", "--require-cluster"]).json();
    assert_valid(&log, LOG);
    let run = &log["runs"][0];
    let results = run["results"].as_array().unwrap();
    for result in results {
        assert_eq!(
            run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize]["id"],
            result["ruleId"]
        );
    }
    let file =
        &results.last().unwrap()["locations"][0]["physicalLocation"]["artifactLocation"]["uri"];
    assert_eq!(file, "b%2C%20%C3%A9%20%26%20c/main.tf");
    assert_eq!(run["invocations"][0]["executionSuccessful"], false);
}

#[test]
fn a_clean_run_has_an_empty_list_of_results() {
    let log = kubetf_testkit::Project::with(&[("main.tf", "")])
        .kubetf(&["check", "--format", "sarif"])
        .json();
    assert_valid(&log, LOG);
    assert_eq!(log["runs"][0]["results"], json!([]));
}

#[test]
fn github_gets_the_path_behind_a_symlink_and_the_fingerprint_that_it_reads() {
    let project =
        Project::with(&[("shared/common.tf", &config_map("a", TYPO)), ("prod/own.tf", "")]);
    std::os::unix::fs::symlink("../shared/common.tf", project.path("prod/common.tf")).unwrap();
    let check = |format| project.kubetf(&["check", "--offline", "--format", format, "prod"]);

    let result = &check("sarif").json()["runs"][0]["results"][0];
    assert_eq!(
        result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        "shared/common.tf"
    );
    assert!(result["partialFingerprints"]["primaryLocationLineHash"].is_string());
    assert!(check("github").stdout.starts_with("::error file=shared/common.tf,"));
}
