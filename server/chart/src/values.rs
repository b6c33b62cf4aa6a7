//! A release's values: how they are merged, and what a chart says about them.

pub mod copies;
pub mod documentation;
pub mod schema;
pub mod set;
pub mod unread;

use kubetf_hcl::{Entry, Value};
use kubetf_kubernetes::{Json, JsonMap};
use smol_str::SmolStr;

use crate::Chart;

/// Lays one map of values over another. Maps are merged, and anything else is replaced.
///
/// Mirrors `mergeMaps` in `pkg/cli/values/options.go`.
pub fn merge(base: &Value, over: &Value) -> Value {
    let Some(over_map) = over.as_object() else { return over.clone() };
    if base.as_object().is_none() && !base.is_unknown() {
        return over.clone();
    }

    // A key that is not known may replace any value below it.
    let mut entries = Vec::new();
    for entry in members(base) {
        if over_map.is_open && over_map.entry(&entry.key).is_none() {
            entries.push(entry.with_value(may_be_replaced(&entry.value, over)));
        } else {
            entries.push(entry);
        }
    }
    let base_is_open = base.as_object().is_none_or(|map| map.is_open);
    for entry in members(over) {
        let merged = match base.get(&entry.key) {
            Some(old) => merge(&old.clone().sensitive_if(base.sensitive), &entry.value),
            None if base_is_open => merge(&unknown_like(base), &entry.value),
            None => entry.value.clone(),
        };
        entries.push(entry.with_value(merged));
    }
    Value::object(entries, base_is_open || over_map.is_open, over.origin.or(base.origin))
}

/// Keeps the keys, which are still checked, and forgets the values.
fn may_be_replaced(value: &Value, by: &Value) -> Value {
    if value.as_object().is_none() {
        let unknown = Value { origin: value.origin, ..unknown_like(by) };
        return unknown.sensitive_if(value.contains_sensitive());
    }
    let entries = members(value).map(|entry| entry.with_value(may_be_replaced(&entry.value, by)));
    Value::object(entries.collect(), true, value.origin)
}

fn unknown_like(value: &Value) -> Value {
    Value::unknown(value.unknown_reason().unwrap_or_default(), value.origin)
}

/// Returns the entries of a map. Each is sensitive if the map is, so that it can leave the map.
pub(crate) fn members(map: &Value) -> impl Iterator<Item = Entry> {
    let entries = kubetf_conversion::entries(map).iter();
    entries.map(|entry| entry.with_value(entry.value.clone().sensitive_if(map.sensitive)))
}

/// Puts the chart's defaults, and those of its subcharts, under the user's values.
///
/// Mirrors `CoalesceValues` in `pkg/chartutil/coalesce.go`.
pub fn with_defaults(chart: &Chart, values: &Json) -> Json {
    let mut merged = coalesce(values, &chart.defaults);
    let global = merged.get("global").cloned().unwrap_or(Json::Map(JsonMap::default()));
    for subchart in chart.subcharts() {
        let Some(loaded) = subchart.chart else { continue };
        // A null must reach the subchart, since it deletes that chart's default too.
        let own = keep_nulls(values.get(subchart.key), chart.defaults.get(subchart.key));
        if own.as_map().is_none() {
            continue;
        }
        let own = with_member(&own, "global", keep_nulls(Some(&global), own.get("global")));
        merged = with_member(&merged, subchart.key, with_defaults(loaded, &own));
    }
    merged
}

/// Puts `defaults` under `values`. A null deletes a default.
///
/// Mirrors `CoalesceTables` in `pkg/chartutil/coalesce.go`.
pub fn coalesce(values: &Json, defaults: &Json) -> Json {
    coalesce_maps(values, defaults, true)
}

fn keep_nulls(values: Option<&Json>, defaults: Option<&Json>) -> Json {
    let empty = Json::Map(JsonMap::default());
    let defaults = defaults.filter(|defaults| !defaults.is_null()).unwrap_or(&empty);
    values.map_or_else(|| defaults.clone(), |values| coalesce_maps(values, defaults, false))
}

fn coalesce_maps(values: &Json, defaults: &Json, null_deletes: bool) -> Json {
    let (Json::Map(map), Json::Map(default_map)) = (values, defaults) else {
        return values.clone();
    };
    let mut members: Vec<(SmolStr, Json)> = Vec::new();
    for (key, default) in default_map.entries() {
        if map.get(key).is_none() {
            members.push((key.clone(), if map.open { Json::Unknown } else { default.clone() }));
        }
    }
    for (key, value) in map.entries() {
        match default_map.get(key) {
            Some(_) if null_deletes && value.is_null() => {}
            Some(default) => {
                members.push((key.clone(), coalesce_maps(value, default, null_deletes)))
            }
            None => members.push((key.clone(), value.clone())),
        }
    }
    Json::Map(JsonMap::from_iter(members).with_open(map.open))
}

fn with_member(map: &Json, key: &str, value: Json) -> Json {
    map.with_field(&[kubetf_kubernetes::Step::Key(key.into())], Some(value))
}
