//! Inlay hints: names that are computed, and live values that differ.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use kubetf_analysis::{CheckedObject, value_behind};
use kubetf_hcl::Location;
use kubetf_hcl::syntax::token::line_end;
use kubetf_kubernetes::{FieldPath, Json};
use kubetf_provider::helm::in_values;
use kubetf_provider::planned_change::FieldDiff;

use crate::context::IdeContext;
use crate::redaction::hides_live_value;

/// VS Code cuts the hints of a line off after this many characters.
const MAX_LENGTH: usize = 42;

#[derive(Debug, PartialEq, Eq)]
pub struct Hint {
    pub offset: usize,
    pub label: String,
}

/// Set `with_live` only for a client that can be told to ask again. In any other, a live value
/// would go stale unnoticed.
pub fn hints(ide: IdeContext, file: &Path, range: Range<usize>, with_live: bool) -> Vec<Hint> {
    let mut collector = HintCollector { file, range, texts: BTreeMap::new() };
    let name_paths = ["metadata.name", "metadata.namespace"].map(FieldPath::from_dotted);
    for object in ide.analysis.objects_near(file) {
        for path in &name_paths {
            if let Some((location, name)) = computed_name(ide, object, path) {
                collector.add(location, "= ", name);
            }
        }
        if with_live {
            for diff in object.diffs().unwrap_or_default() {
                if let Some((location, value)) = live_value(ide, object, &diff) {
                    collector.add(location, "live: ", value);
                }
            }
            for (location, value) in drifted_values(ide, object) {
                collector.add(location, "live: ", value);
            }
        }
    }
    collector.finish()
}

/// Joins the texts that several instances have for one place into one hint.
struct HintCollector<'a> {
    file: &'a Path,
    range: Range<usize>,
    /// The distinct texts for each offset and prefix.
    texts: BTreeMap<(usize, &'static str), Vec<String>>,
}

impl HintCollector<'_> {
    fn add(&mut self, location: Location, prefix: &'static str, text: String) {
        let offset = location.range.end.min(line_end(&location.file.text, location.range.start));
        if location.file.path != self.file || offset < self.range.start || offset > self.range.end {
            return;
        }
        let texts = self.texts.entry((offset, prefix)).or_default();
        // Any further text would be cut off.
        if texts.len() < MAX_LENGTH && !texts.contains(&text) {
            texts.push(text);
        }
    }

    fn finish(self) -> Vec<Hint> {
        self.texts
            .into_iter()
            .map(|((offset, prefix), texts)| Hint { offset, label: label(prefix, &texts) })
            .collect()
    }
}

/// The expression at `path` and the name that it gives, unless the name is written out there.
fn computed_name(
    ide: IdeContext,
    object: &CheckedObject,
    path: &FieldPath,
) -> Option<(Location, String)> {
    let name = object.prepared.object.at(path)?.as_str()?;
    let field = object.desired.locate(path);
    if !field.is_exact || object.desired.is_sensitive(path) {
        return None;
    }

    let location = ide.sources().locate(field.expression)?;
    if location.text().trim_matches(['"', '\'']) == name {
        return None;
    }
    Some((past_interpolation(location), name.to_owned()))
}

fn live_value(
    ide: IdeContext,
    object: &CheckedObject,
    diff: &FieldDiff,
) -> Option<(Location, String)> {
    // A value that a release does not set has the chart's default, so it is not missing.
    if object.is_release() && diff.live.is_none() {
        return None;
    }
    Some((end_of_field(ide, object, &diff.path)?, live_text(object, diff)))
}

/// Where a rendered object has drifted, this puts the live field beside the value that sets it.
fn drifted_values(ide: IdeContext, object: &CheckedObject) -> Vec<(Location, String)> {
    let Some(release) = &object.release else { return Vec::new() };
    let mut hints = Vec::new();
    for rendered in ide.analysis.rendered_objects(object.address()) {
        let diffs = rendered.planned_change.iter().flat_map(|planned| &planned.diffs);
        for diff in diffs.filter(|diff| rendered.is_drift(diff)) {
            if let Some(source) = value_behind(release, rendered, &diff.path)
                && let Some(location) = end_of_field(ide, object, &in_values(&source.path))
            {
                hints.push((location, live_text(rendered, diff)));
            }
        }
    }
    hints
}

fn live_text(object: &CheckedObject, diff: &FieldDiff) -> String {
    match &diff.live {
        None => "not set".into(),
        Some(Json::Map(_) | Json::List(_)) => "differs".into(),
        Some(live) if hides_live_value(object, &diff.path, live) => "differs".into(),
        Some(live) => live.to_short_string(),
    }
}

/// Gives the text after which a field's hint goes, if the field is written out.
fn end_of_field(ide: IdeContext, object: &CheckedObject, path: &FieldPath) -> Option<Location> {
    let field = object.desired.locate(path);
    if !field.is_exact {
        return None;
    }
    // A collection may take many lines, so its hint goes at the end of its key's line.
    let location = match object.prepared.object.at(path) {
        Some(Json::Map(_) | Json::List(_)) => {
            let mut key = ide.sources().locate(field.key)?;
            key.range.end = line_end(&key.file.text, key.range.start);
            key
        }
        _ => ide.sources().locate(field.expression)?,
    };
    Some(past_interpolation(location))
}

/// In YAML an expression ends before its `}`, and before the quote that may follow. A hint belongs
/// after both.
fn past_interpolation(mut location: Location) -> Location {
    let before = &location.file.text[..location.range.start];
    let inside = location.text();
    let after = &location.file.text[location.range.end..];

    let is_open =
        before.ends_with("${") || inside.matches("${").count() > inside.matches('}').count();
    if is_open && let Some(rest) = after.strip_prefix('}') {
        location.range.end += if rest.starts_with(['"', '\'']) { 2 } else { 1 };
    }
    location
}

fn label(prefix: &str, texts: &[String]) -> String {
    let label = format!("{prefix}{}", texts.join(", ")).replace(char::is_control, " ");
    if label.chars().count() > MAX_LENGTH {
        label.chars().take(MAX_LENGTH - 1).chain(['…']).collect()
    } else {
        label
    }
}
