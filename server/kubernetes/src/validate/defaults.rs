//! Prepares a custom resource as the server does before it validates one.

use crate::json::{Json, JsonMap};
use crate::schema::Schema;

/// Drops undeclared keys and nulls, and adds the schema's defaults.
///
/// Mirrors `Prune` in `k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning`, and
/// `PruneNonNullableNullsWithoutDefaults` and `Default` in
/// `k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting`.
pub(super) fn prune_and_default(value: &Json, schema: &Schema) -> Json {
    match value {
        Json::List(items) if let Some(item_schema) = schema.items() => {
            Json::List(items.iter().map(|item| prune_and_default(item, item_schema)).collect())
        }
        Json::Map(map) if !schema.is_free_form() && schema.short_name() != "ObjectMeta" => {
            Json::Map(prune_and_default_map(map, schema))
        }
        _ => value.clone(),
    }
}

fn prune_and_default_map(map: &JsonMap, schema: &Schema) -> JsonMap {
    // The defaults come first, so that written entries replace them. An open map gets none, since
    // it may already have any key.
    let mut entries = Vec::new();
    if !map.open {
        for (key, property) in schema.properties() {
            // A named schema is a built-in type, whose published default is only Go's zero value.
            if let Some(default) = &property.default
                && property.name.is_empty()
            {
                entries.push((key.clone(), prune_and_default(default, property)));
            }
        }
    }

    for (key, member) in map.entries() {
        match schema.member(key) {
            Some(member_schema) if !member.is_null() || member_schema.nullable => {
                entries.push((key.clone(), prune_and_default(member, member_schema)));
            }
            None if schema.preserve_unknown_fields => entries.push((key.clone(), member.clone())),
            _ => {}
        }
    }
    JsonMap::from_iter(entries).with_open(map.open)
}
