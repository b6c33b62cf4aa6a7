//! The values that the API server puts into fields that are left out.

use std::sync::LazyLock;

use crate::api_resource::ApiResource;
use crate::json::Json;
use crate::schema::Schema;

/// The defaults that depend on nothing else, by the API's type and then by field. Mirrors the
/// `defaults.go` of each API group in `pkg/apis`.
static CONSTANTS: LazyLock<Json> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../data/defaults.json"))
        .expect("the embedded table is valid")
});

/// Returns the default of a field of a built-in type such as `Container`. `parent` is the value of
/// that type which has the field.
pub fn of_field(type_name: &str, field: &str, parent: &Json) -> Option<Json> {
    match (type_name, field) {
        ("Container", "imagePullPolicy") => {
            Some(pull_policy(parent.get("image")?.as_str()?).into())
        }
        ("PodSpec", "serviceAccount") => parent.get("serviceAccountName").cloned(),
        ("ServicePort", "targetPort") => parent.get("port").cloned(),
        ("ServiceSpec", "ipFamilies" | "ipFamilyPolicy") => default_families(field, parent),
        // With `parallelism` alone, a Job works on a queue and has no number of completions.
        ("JobSpec", "completions" | "parallelism") => {
            let are_both_one = ["completions", "parallelism"]
                .iter()
                .all(|key| parent.get(key) == Some(&Json::Int(1)));
            are_both_one.then_some(Json::Int(1))
        }
        ("JobSpec", "podReplacementPolicy") if parent.get("podFailurePolicy").is_some() => {
            Some("Failed".into())
        }
        _ => CONSTANTS.get(type_name)?.get(field).cloned(),
    }
}

/// Returns the object without the fields that have their default values. List items keep their
/// indexes.
pub fn without_defaults(object: &Json, resource: &ApiResource) -> Json {
    strip(object, &resource.schema, resource.is_custom)
}

fn strip(value: &Json, schema: &Schema, is_custom: bool) -> Json {
    match (value, schema.items()) {
        (Json::List(items), Some(item_schema)) => {
            Json::List(items.iter().map(|item| strip(item, item_schema, is_custom)).collect())
        }
        (Json::Map(map), _) => {
            let members = map.entries().iter().filter_map(|(key, member)| {
                let Some(member_schema) = schema.member(key) else {
                    return Some((key.clone(), member.clone()));
                };
                let default = if is_custom {
                    custom_default(schema, key)
                } else {
                    of_field(schema.short_name(), key, value)
                };
                let stripped = strip(member, member_schema, is_custom);
                let is_default = default
                    .is_some_and(|default| default.equals(member) || default.equals(&stripped));
                (!is_default).then(|| (key.clone(), stripped))
            });
            Json::Map(members.collect())
        }
        _ => value.clone(),
    }
}

/// A named schema is a built-in type, whose published default is only Go's zero value.
fn custom_default(parent: &Schema, key: &str) -> Option<Json> {
    let property = parent.property(key).filter(|property| property.name.is_empty())?;
    property.default.clone().filter(|_| !parent.is_required(key))
}

/// The cluster chooses a Service's families, unless the Service asks for two.
fn default_families(field: &str, spec: &Json) -> Option<Json> {
    let has_no_address =
        spec.get("selector").is_none() && spec.get("clusterIP") == Some(&"None".into());
    let default_policy = if has_no_address { "RequireDualStack" } else { "SingleStack" };
    spec.get(field).filter(|_| spec.get("ipFamilyPolicy") == Some(&default_policy.into())).cloned()
}

fn pull_policy(image: &str) -> &'static str {
    let (name, digest) = image.split_once('@').unwrap_or((image, ""));
    match name.rsplit('/').next().and_then(|last| last.split_once(':')) {
        Some((_, "latest")) => "Always",
        None if digest.is_empty() => "Always",
        _ => "IfNotPresent",
    }
}
