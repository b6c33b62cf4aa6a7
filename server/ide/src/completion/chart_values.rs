//! Completes the values of a Helm release from its chart: keys, the names in `set` and its kin, and
//! the values that the chart's schema and defaults give.

use std::collections::VecDeque;

use kubetf_chart::Chart;
use kubetf_chart::requests::ChartLookup;
use kubetf_chart::values::documentation::{self, ValueDocumentation};
use kubetf_chart::values::{copies, set};
use kubetf_kubernetes::{FieldPath, Json, Schema, SchemaType, Step};
use kubetf_provider::helm::{is_secret_default, within_values};

use super::quoting::{self, escape_snippet};
use super::skeleton::{Skeleton, SnippetWriter};
use super::{ClusterNeeds, Completion, CompletionContext, CompletionKind, keys, names};
use crate::cursor::Quotes;
use crate::markdown;

/// A large chart has thousands of names. The nearest to what is typed are offered.
const MAX_NAMES: usize = 400;

pub(super) fn complete(cx: &CompletionContext, needs: &mut ClusterNeeds) -> Vec<Completion> {
    let chart = chart_of(cx);
    if let [Step::Key(_), Step::Index(_), Step::Key(key)] = &cx.probe.argument.0[..]
        && key == "name"
    {
        needs.is_incomplete = true;
        return chart.map(|chart| setting_names(cx, chart)).unwrap_or_default();
    }
    if !cx.probe.is_in_object {
        return Vec::new();
    }

    let path = within_values(&cx.probe.path);
    if cx.probe.is_key {
        return chart
            .zip(path)
            .map(|(chart, path)| key_items(cx, chart, &path))
            .unwrap_or_default();
    }
    let mut items = chart.zip(path).map(|(chart, at)| values(cx, chart, &at)).unwrap_or_default();
    items.extend(names::complete(cx, needs));
    items
}

/// Only the analysis has the chart of an installed release.
fn chart_of<'a>(cx: &CompletionContext<'a>) -> Option<&'a Chart> {
    let address = &cx.probe.desired.instance.address;
    if let Some(ChartLookup::Local(chart) | ChartLookup::Downloaded(chart)) =
        cx.probe.charts.lookups.get(address)
    {
        return Some(chart);
    }
    let mut releases = cx.ide.analysis.releases.iter();
    let release = releases.find(|release| release.instance().address == *address)?;
    release.chart.any().map(AsRef::as_ref)
}

fn key_items(cx: &CompletionContext, chart: &Chart, path: &FieldPath) -> Vec<Completion> {
    let present = cx.object.at(&cx.probe.path).unwrap_or(&Json::Null);
    let mut items = Vec::new();
    for name in documentation::keys(chart, path) {
        let child = path.key(name.clone());
        let described = documentation::describe(chart, &child);
        let mut item = key_item(&name, cx.bare_key(&name), &child, &described);
        // Another item of `values` may have the map too, so only a scalar counts as written.
        if present.get(&name).is_some_and(|value| value.as_map().is_none()) {
            continue;
        }
        if cx.may_add_value() {
            let value = skeleton(&described, !documentation::keys(chart, &child).is_empty());
            let snippet = escape_snippet(&item.insert_text)
                + &SnippetWriter::new(cx.cursor.language).separator_and_value(&value);
            item.snippet = Some(cx.align_to_key(&snippet));
            item.insert_text += quoting::separator(cx.cursor.language);
        }
        items.push(item);
    }

    if let Some(schema) = copied_schema(cx, chart, path) {
        for field in keys::of_schema(cx, schema) {
            let is_new = items.iter().all(|item| item.label != field.label);
            if is_new && present.get(&field.label).is_none() {
                items.push(field);
            }
        }
    }
    items
}

/// Gives the schema of the built-in field that the chart copies the value into.
fn copied_schema<'a>(
    cx: &CompletionContext,
    chart: &'a Chart,
    path: &FieldPath,
) -> Option<&'a Schema> {
    let destinations = copies::destinations(chart, cx.object.get("values")?, path);
    Some(destinations.first()?.schema)
}

fn key_item(
    label: &str,
    insert_text: String,
    path: &FieldPath,
    described: &ValueDocumentation,
) -> Completion {
    let detail = match &described.default {
        Some(Json::Map(map)) if !map.entries().is_empty() => "map".to_owned(),
        Some(default) if !is_secret_default(path, default) => {
            format!("default: {}", default.to_short_string())
        }
        _ => described.types.join(" or "),
    };
    Completion {
        documentation: described.description.as_deref().map(markdown::lines),
        ..Completion::new(CompletionKind::Key, label, insert_text, detail)
    }
}

fn skeleton(described: &ValueDocumentation, has_keys: bool) -> Skeleton {
    let has_type = |name: &str| described.types.first().is_some_and(|first| first == name);
    let blank = Skeleton::Blank { is_string: false };
    match described.default.as_ref().filter(|default| !default.is_null()) {
        Some(Json::Map(_)) => Skeleton::Map(Vec::new()),
        Some(Json::List(_)) => Skeleton::List(Box::new(blank)),
        Some(Json::String(_)) => Skeleton::BLANK_STRING,
        None if has_keys || has_type("object") => Skeleton::Map(Vec::new()),
        None if has_type("array") => Skeleton::List(Box::new(blank)),
        None if has_type("string") => Skeleton::BLANK_STRING,
        _ => blank,
    }
}

fn values(cx: &CompletionContext, chart: &Chart, path: &FieldPath) -> Vec<Completion> {
    let ValueDocumentation { default, types, mut choices, .. } =
        documentation::describe(chart, path);
    // In `set`, a boolean is written in quotes too.
    let is_setting = cx.probe.argument.0.last().and_then(Step::as_key) == Some("value");
    let takes_scalars = is_setting || cx.cursor.quotes == Quotes::None;
    if matches!(default, Some(Json::Bool(_))) || types.iter().any(|name| name == "boolean") {
        choices.extend([Json::Bool(true), Json::Bool(false)]);
    }
    if let Some(schema) = copied_schema(cx, chart, path) {
        choices.extend_from_slice(&schema.enum_values);
        if schema.ty == SchemaType::Boolean {
            choices.extend([Json::Bool(true), Json::Bool(false)]);
        }
    }
    choices.extend(default.clone().filter(|default| !is_secret_default(path, default)));

    let mut items: Vec<Completion> = Vec::new();
    for choice in &choices {
        let fits = match choice {
            Json::String(text) => !text.is_empty() && !text.contains('\n'),
            Json::Bool(_) | Json::Int(_) | Json::Float(_) => takes_scalars,
            Json::Unknown | Json::Null | Json::List(_) | Json::Map(_) => false,
        };
        let written = match choice.as_str() {
            Some(text) if is_setting => set::format_value(text).as_str().into(),
            _ => choice.clone(),
        };
        let detail = if Some(choice) == default.as_ref() { "default" } else { "" };
        let item = cx.value_item(CompletionKind::Value, &written, detail);
        if fits && items.iter().all(|other| other.label != item.label) {
            items.push(item);
        }
    }
    items
}

/// Offers whole names, such as `image.tag`, below the keys that are typed so far.
fn setting_names(cx: &CompletionContext, chart: &Chart) -> Vec<Completion> {
    let mut items = Vec::new();
    let mut pending = VecDeque::from([typed_parent(cx, chart)]);
    while let Some(parent) = pending.pop_front()
        && items.len() < MAX_NAMES
    {
        for key in documentation::keys(chart, &parent) {
            let path = parent.key(key);
            let name = set::format_name(&path);
            let text = cx.value_item(CompletionKind::Key, &name.as_str().into(), "").insert_text;
            items.push(key_item(&name, text, &path, &documentation::describe(chart, &path)));
            pending.push_back(path);
        }
    }
    items
}

/// Gives the longest start of the typed name that has keys in the chart.
fn typed_parent(cx: &CompletionContext, chart: &Chart) -> FieldPath {
    let typed = cx.typed_word().replace("\\\\", "\\");
    let parents = typed.rmatch_indices('.').filter_map(|(end, _)| {
        let assignments = set::parse(&format!("{}=", &typed[..end]), true).ok()?;
        Some(assignments.into_iter().next()?.path)
    });
    let mut known = parents.filter(|path| !documentation::keys(chart, path).is_empty());
    known.next().unwrap_or_default()
}
