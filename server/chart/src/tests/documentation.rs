use kubetf_kubernetes::FieldPath;

use super::{chart, yaml};
use crate::values::{documentation, schema, with_defaults};

#[test]
fn a_comment_is_found_in_each_common_style() {
    let chart = chart(
        "#- values.yaml
# Two lines
# of text.
plain: 1
# A heading
# -- For helm-docs.
# @default -- none
marked: 1
## @param first The first.
## @param second The second.
##
first: 1
second: 1 # After the key.
map:
  # example: 1
bare: 1
#- values.schema.json
{\"properties\": {\"described\": {\"description\": \"In the schema.\"}}}",
    );
    for (key, comment) in [
        ("plain", Some("Two lines\nof text.")),
        ("marked", Some("For helm-docs.")),
        ("first", Some("The first.")),
        ("second", Some("After the key.")),
        ("bare", None),
        ("described", Some("In the schema.")),
    ] {
        let described = documentation::describe(&chart, &FieldPath::from_dotted(key));
        assert_eq!(described.description.as_deref(), comment, "{key}");
    }
}

#[test]
fn the_schema_of_an_enabled_subchart_applies_with_its_defaults() {
    let chart = chart(
        r#"#- Chart.yaml
{name: shop, version: 1.0.0, dependencies: [{name: db, condition: db.enabled}]}
#- charts/db/Chart.yaml
{name: db, version: 1.0.0}
#- charts/db/values.yaml
size: 1
#- charts/db/values.schema.json
{"required": ["size"], "properties": {"size": {"type": "integer", "minimum": 1}}}"#,
    );
    let violations = |values: &str| {
        let found = schema::validate(&chart, &with_defaults(&chart, &yaml(values))).violations;
        found.iter().map(|found| format!("{} {}", found.path, found.rule)).collect::<Vec<_>>()
    };
    assert_eq!(violations("{}"), [""; 0]);
    assert_eq!(violations("db: {size: 0}"), ["db.size must be at least 1"]);
    assert_eq!(violations("db: {size: null}"), ["db.size must be set"]);
    assert_eq!(violations("db: {size: big, enabled: false}"), [""; 0]);
}

#[test]
fn a_schema_that_refers_to_a_url_or_a_file_is_skipped() {
    for target in ["http://127.0.0.1:1/schema.json", "file:///etc/hostname"] {
        let chart = chart(&format!("#- values.schema.json\n{{\"$ref\": \"{target}\"}}"));
        assert!(schema::validate(&chart, &yaml("{}")).skipped.is_some(), "{target}");
    }
}
