//! Inlay hints: names that are computed, and live values that differ.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use kubetf_hcl::Location;
use kubetf_hcl::syntax::token::line_end;
use kubetf_kubernetes::{FieldPath, Json};

use super::{IdeContext, fields};
use kubetf_analysis::CheckedObject;

/// VS Code cuts the hints of a line off after this many characters.
const MAX_LENGTH: usize = 42;

#[derive(Debug, PartialEq, Eq)]
pub struct Hint {
    pub offset: usize,
    pub label: String,
}

/// `with_live` is for editors that can be told to ask again: in others a live value would go stale
/// unseen.
pub fn hints(view: IdeContext, path: &Path, range: Range<usize>, with_live: bool) -> Vec<Hint> {
    let mut labels = BTreeMap::<(usize, &str), Vec<String>>::new();
    let mut add = |at: Location, prefix, text: String| {
        let offset = at.range.end.min(line_end(&at.file.text, at.range.start));
        if at.file.path == path && (range.start..=range.end).contains(&offset) {
            let texts = labels.entry((offset, prefix)).or_default();
            // More than these would not be shown.
            if texts.len() < MAX_LENGTH && !texts.contains(&text) {
                texts.push(text);
            }
        }
    };
    let names = ["metadata.name", "metadata.namespace"].map(FieldPath::from_dotted);
    for object in view.analysis.objects_near(path) {
        for (at, name) in names.iter().filter_map(|field| computed(view, object, field)) {
            add(at, "= ", name);
        }
        let differences = with_live.then(|| object.diffs()).flatten().unwrap_or_default();
        for (at, value) in
            differences.iter().filter_map(|it| differing(view, object, &it.path, it.live.as_ref()))
        {
            add(at, "live: ", value);
        }
    }
    labels
        .into_iter()
        .map(|((offset, prefix), texts)| Hint { offset, label: shortened(prefix, &texts) })
        .collect()
}

fn computed(
    view: IdeContext,
    object: &CheckedObject,
    field: &FieldPath,
) -> Option<(Location, String)> {
    let name = object
        .prepared
        .object
        .at(field)?
        .as_str()
        .filter(|_| !object.desired.is_sensitive(field))?;
    let place = Some(object.desired.locate(field)).filter(|place| place.is_exact)?;
    let at = view.sources().locate(place.expression)?;
    let is_computed = at.text().trim_matches(['"', '\'']) != name;
    is_computed.then(|| (past_interpolation(at), name.to_owned()))
}

fn differing(
    view: IdeContext,
    object: &CheckedObject,
    field: &FieldPath,
    live: Option<&Json>,
) -> Option<(Location, String)> {
    let place = Some(object.desired.locate(field)).filter(|place| place.is_exact)?;
    let shown = match live {
        None => "not set".into(),
        Some(Json::Map(_) | Json::List(_)) => "differs".into(),
        Some(live) if fields::hides_live(object, field, live) => "differs".into(),
        Some(live) => live.to_short_string(),
    };
    let is_collection =
        matches!(object.prepared.object.at(field), Some(Json::Map(_) | Json::List(_)));
    let at = view.sources().locate(if is_collection { place.key } else { place.expression })?;
    let end = if is_collection { line_end(&at.file.text, at.range.start) } else { at.range.end };
    Some((past_interpolation(Location { range: at.range.start..end, ..at }), shown))
}

/// In YAML an expression ends before its `}`, and before the quote that may follow.
fn past_interpolation(mut at: Location) -> Location {
    let (before, after) = (&at.file.text[..at.range.start], &at.file.text[at.range.end..]);
    let is_open =
        before.ends_with("${") || at.text().matches("${").count() > at.text().matches('}').count();
    if is_open && after.starts_with('}') {
        at.range.end += if after[1..].starts_with(['"', '\'']) { 2 } else { 1 };
    }
    at
}

fn shortened(prefix: &str, texts: &[String]) -> String {
    let label = format!("{prefix}{}", texts.join(", ")).replace(char::is_control, " ");
    if label.chars().count() > MAX_LENGTH {
        label.chars().take(MAX_LENGTH - 1).chain(['…']).collect()
    } else {
        label
    }
}
