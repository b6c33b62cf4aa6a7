//! What a chart says about its values: their keys, defaults, comments and choices.

use std::collections::BTreeSet;
use std::ops::Range;

use kubetf_conversion::{descendant, to_json};
use kubetf_hcl::Value;
use kubetf_kubernetes::{FieldPath, Json, Step};
use smol_str::SmolStr;

use crate::{Chart, ChartFile};

#[derive(Debug, Default)]
pub struct ValueDocumentation {
    /// The comment in `values.yaml`, or else the description in the schema.
    pub description: Option<String>,
    pub default: Option<Json>,
    /// The types and the values that the schema lists.
    pub types: Vec<SmolStr>,
    pub choices: Vec<Json>,
}

/// Lists the keys that the chart knows in the map at `path`: those with a default, those in the
/// schema, and those that a template reads.
pub fn keys(chart: &Chart, path: &FieldPath) -> BTreeSet<SmolStr> {
    let mut keys = declared_keys(chart, &path.0);
    keys.extend(chart.templates().reads.keys_at(&path.0));
    keys
}

/// Lists the keys that have a default, are in the schema or name a subchart.
pub(super) fn declared_keys(chart: &Chart, path: &[Step]) -> BTreeSet<SmolStr> {
    let mut keys = BTreeSet::new();
    for (chart, path) in charts_along(chart, path) {
        let schemas = schemas_at(chart, path).into_iter();
        let maps = schemas.filter_map(|schema| schema.get("properties"));
        for map in maps.chain(default_at(&chart.defaults, path)) {
            keys.extend(map.entries().iter().map(|(key, _)| key.clone()));
        }
        if path.is_empty() {
            keys.extend(chart.subcharts().map(|subchart| subchart.key.clone()));
        }
    }
    keys
}

pub fn describe(chart: &Chart, path: &FieldPath) -> ValueDocumentation {
    let mut found = ValueDocumentation::default();
    for (chart, path) in charts_along(chart, &path.0) {
        if found.default.is_none() && !path.is_empty() {
            let default = descendant(chart.documented_defaults(), &FieldPath(path.to_vec()));
            let is_withheld = |value: &Json| chart.shown_values.is_some() && value.is_null();
            found.default = default.map(to_json).filter(|value| !is_withheld(value));
        }
        if found.description.is_none() {
            found.description = comment(chart, path);
        }
        for schema in schemas_at(chart, path) {
            found.add_schema(schema);
        }
    }
    found
}

/// Finds the key in the `values.yaml` of the chart or of a subchart. If the key has no default,
/// this gives the nearest one around it that has.
pub fn definition<'a>(
    chart: &'a Chart,
    path: &FieldPath,
) -> Option<(&'a Chart, &'a ChartFile, Range<usize>)> {
    for depth in (1..=path.0.len()).rev() {
        for (chart, path) in charts_along(chart, &path.0[..depth]) {
            if let Some(range) = key_range(chart.documented_defaults(), path) {
                return Some((chart, chart.documentation()?, range));
            }
        }
    }
    None
}

impl ValueDocumentation {
    fn add_schema(&mut self, schema: &Json) {
        if self.description.is_none() {
            self.description = schema.get("description").and_then(Json::as_str).map(String::from);
        }
        let types = schema.get("type").unwrap_or(&Json::Null);
        for name in types.items().iter().chain([types]).filter_map(Json::as_str) {
            if !self.types.iter().any(|known| known == name) {
                self.types.push(name.into());
            }
        }
        for choice in schema.get("enum").map_or(&[][..], Json::items) {
            if !self.choices.contains(choice) {
                self.choices.push(choice.clone());
            }
        }
    }
}

/// Returns the chart and each subchart that the path leads into, with the rest of the path there.
fn charts_along<'c, 'p>(chart: &'c Chart, path: &'p [Step]) -> Vec<(&'c Chart, &'p [Step])> {
    let mut charts = vec![(chart, path)];
    if let Some((Step::Key(key), rest)) = path.split_first()
        && let Some(subchart) = chart.subchart(key).and_then(|subchart| subchart.chart)
    {
        charts.extend(charts_along(subchart, rest));
    }
    charts
}

fn schemas_at<'a>(chart: &'a Chart, path: &[Step]) -> Vec<&'a Json> {
    match chart.schema() {
        Ok(Some(schema)) => schema.at(path),
        Ok(None) | Err(_) => Vec::new(),
    }
}

/// The first item of a default list shows what every item looks like.
fn default_at<'a>(defaults: &'a Json, path: &[Step]) -> Option<&'a Json> {
    path.iter().try_fold(defaults, |value, step| match step {
        Step::Key(key) => value.get(key),
        Step::Index(_) => value.items().first(),
    })
}

fn key_range(defaults: &Value, path: &[Step]) -> Option<Range<usize>> {
    let (Step::Key(key), parents) = path.split_last()? else { return None };
    let parent = parents.iter().try_fold(defaults, |value, step| match step {
        Step::Key(key) => value.get(key),
        Step::Index(_) => value.as_items()?.first(),
    })?;
    let span = parent.entry(key)?.key_span;
    Some(span.start as usize..span.end as usize)
}

/// Returns the comment lines right above the key, or else the comment after it.
fn comment(chart: &Chart, path: &[Step]) -> Option<String> {
    let range = key_range(chart.documented_defaults(), path)?;
    let text = chart.documentation()?.text();
    let (before, key_line_start) = text.get(..range.start)?.rsplit_once('\n').unwrap_or_default();

    let mut lines = Vec::new();
    for line in before.lines().rev() {
        let indentation = line.len() - line.trim_start().len();
        // A comment that is indented further is an example for the key above.
        if !line.trim_start().starts_with('#') || indentation > key_line_start.len() {
            break;
        }
        let words = line.trim().trim_start_matches('#');
        let words = words.strip_prefix(' ').unwrap_or(words);
        // These are the two ways in which documentation tools mark the start of a description.
        if let Some(start) = words.strip_prefix("-- ").or_else(|| described_parameter(words, path))
        {
            lines.push(start);
            break;
        }
        if !words.starts_with('@') {
            lines.push(words);
        }
    }
    lines.reverse();

    let mut comment = lines.join("\n").trim().to_owned();
    if comment.is_empty() {
        let rest_of_line = text.get(range.end..)?.lines().next()?;
        comment = rest_of_line.rsplit_once(" # ")?.1.trim().trim_start_matches("-- ").to_owned();
    }
    Some(comment)
}

/// Reads a line such as `@param image.tag The image's tag`, if it is about this path.
fn described_parameter<'a>(line: &'a str, path: &[Step]) -> Option<&'a str> {
    let (name, description) = line.strip_prefix("@param ")?.split_once(' ')?;
    (name == FieldPath(path.to_vec()).to_string()).then_some(description)
}
