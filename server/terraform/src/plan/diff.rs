//! The difference between two values, as an indented outline with the secrets masked.

use kubetf_kubernetes::Json;
use kubetf_provider::secrets::{MASK, Secrets};
use similar::{Algorithm, ChangeTag};

use crate::redactor::copies;

/// The changed lines and the lines that they stand under, each after `+`, `-` or a space.
/// Each of `marks` has the shape of the values, with `true` at what is sensitive.
pub(super) fn render(
    before: &Json,
    after: &Json,
    marks: &[&Json],
    secrets: &Secrets,
) -> Vec<String> {
    let extended = copies::with_secrets_of(before, after, secrets);
    let secrets = extended.as_ref().unwrap_or(secrets);
    let [before, after] = [before, after]
        .map(|side| lines_of(side, &[marks, &[&multiline_secret_marks(side, secrets)]].concat()));
    let compared = |lines: &[Line]| lines.iter().map(Line::compared).collect::<Vec<_>>();
    let (old, new) = (compared(&before), compared(&after));
    let steps = similar::capture_diff_slices(Algorithm::Patience, &old, &new);
    let changes: Vec<_> = steps.iter().flat_map(|step| step.iter_changes(&old, &new)).collect();

    let (mut wanted_before, mut wanted_after) =
        (vec![false; before.len()], vec![false; after.len()]);
    for change in &changes {
        match (change.old_index(), change.new_index()) {
            (Some(removed), None) => show_with_ancestors(&before, &mut wanted_before, removed),
            (None, Some(added)) => show_with_ancestors(&after, &mut wanted_after, added),
            _ => {}
        }
    }
    let shown = changes.iter().filter_map(|change| {
        let old =
            change.old_index().filter(|&index| wanted_before[index]).map(|index| &before[index]);
        let new =
            change.new_index().filter(|&index| wanted_after[index]).map(|index| &after[index]);
        let sign = match change.tag() {
            ChangeTag::Delete => '-',
            ChangeTag::Insert => '+',
            ChangeTag::Equal => ' ',
        };
        Some(format!("{sign} {}", new.or(old)?.shown(secrets)))
    });
    shown.collect()
}

/// Marks the strings that hold a secret of several lines, which would not be found in them line by
/// line.
fn multiline_secret_marks(value: &Json, secrets: &Secrets) -> Json {
    match value {
        Json::String(text) => Json::Bool(text.contains('\n') && secrets.has_multiline_match(text)),
        Json::List(items) => {
            Json::List(items.iter().map(|item| multiline_secret_marks(item, secrets)).collect())
        }
        _ => Json::Map(
            value
                .entries()
                .iter()
                .map(|(key, it)| (key.clone(), multiline_secret_marks(it, secrets)))
                .collect(),
        ),
    }
}

fn show_with_ancestors(lines: &[Line], wanted: &mut [bool], index: usize) {
    for index in std::iter::successors(Some(index), |&index| lines[index].under) {
        wanted[index] = true;
    }
}

struct Line {
    /// The keys that lead here. Indexes are left out, so that an inserted item shifts nothing.
    place: String,
    indent: String,
    key: Option<String>,
    content: Content,
    /// The line to show along with this one: its parent, or the name of the list item that it is
    /// in.
    under: Option<usize>,
}

enum Content {
    /// More lines follow, under this introduction.
    Opening(&'static str),
    Scalar(Json),
    Masked(Json),
    /// One line of a longer string.
    Text(String),
}

impl Line {
    fn compared(&self) -> String {
        let content = match &self.content {
            Content::Opening(mark) => (*mark).to_owned(),
            Content::Scalar(value) | Content::Masked(value) => format!("{value:?}"),
            Content::Text(text) => text.clone(),
        };
        format!("{}{}\0{content}", self.indent, self.place)
    }

    fn shown(&self, secrets: &Secrets) -> String {
        let content = match &self.content {
            Content::Opening(mark) => (*mark).to_owned(),
            Content::Masked(Json::Unknown) | Content::Scalar(Json::Unknown) => {
                "(known after apply)".into()
            }
            Content::Masked(_) => MASK.into(),
            Content::Scalar(Json::String(text)) if secrets.contains(text) => MASK.into(),
            Content::Scalar(Json::String(text)) => {
                Json::from(secrets.redact(text).as_str()).to_string()
            }
            Content::Scalar(value @ Json::Bool(_)) => value.to_string(),
            Content::Scalar(value) => secrets.redact(&value.to_string()),
            Content::Text(text) => {
                secrets.redact(text).replace(|it: char| it.is_control() && it != '\t', "\u{fffd}")
            }
        };
        let key = self
            .key
            .as_ref()
            .map(|key| format!("{}: ", secrets.redact(key).escape_debug()))
            .unwrap_or_default();
        format!("{}{key}{content}", self.indent).trim_end().to_owned()
    }
}

fn lines_of(value: &Json, marks: &[&Json]) -> Vec<Line> {
    let mut lines = Vec::new();
    add_children(
        &mut lines,
        value,
        marks,
        &Location { place: String::new(), indent: String::new(), under: None },
    );
    lines
}

struct Location {
    place: String,
    indent: String,
    under: Option<usize>,
}

impl Location {
    fn line(&self, key: Option<&str>, content: Content) -> Line {
        let place = format!("{}.{}", self.place, key.unwrap_or_default());
        Line {
            place,
            indent: self.indent.clone(),
            key: key.map(str::to_owned),
            content,
            under: self.under,
        }
    }
}

fn add_children(lines: &mut Vec<Line>, value: &Json, marks: &[&Json], spot: &Location) {
    for (key, member) in value.entries() {
        add_value(lines, Some(key), member, &step(marks, |mark| mark.get(key)), spot);
    }
    for (index, item) in value.items().iter().enumerate() {
        add_item(lines, item, &step(marks, |mark| mark.items().get(index)), spot);
    }
}

/// The item's name comes first, as the line that the rest stands under.
fn add_item(lines: &mut Vec<Line>, item: &Json, marks: &[&Json], list: &Location) {
    let first = lines.len();
    let mut spot = Location {
        place: list.place.clone(),
        indent: format!("{}  ", list.indent),
        under: list.under,
    };
    if item.entries().is_empty() || is_marked(marks) {
        add_value(lines, None, item, marks, &spot);
    } else {
        let (name, rest): (Vec<_>, Vec<_>) =
            item.entries().iter().partition(|(key, _)| key == "name");
        for (key, member) in name.into_iter().chain(rest) {
            add_value(lines, Some(key), member, &step(marks, |mark| mark.get(key)), &spot);
            spot.under = Some(first);
        }
    }
    lines[first].indent = format!("{}- ", list.indent);
}

fn add_value(
    lines: &mut Vec<Line>,
    key: Option<&str>,
    value: &Json,
    marks: &[&Json],
    spot: &Location,
) {
    let text = value.as_str().filter(|text| text.trim_end().contains('\n'));
    let content = match value {
        _ if is_marked(marks) => Content::Masked(value.clone()),
        _ if text.is_some() => Content::Opening("|"),
        _ if !value.entries().is_empty() || !value.items().is_empty() => Content::Opening(""),
        _ => Content::Scalar(value.clone()),
    };
    let line = spot.line(key, content);
    let inside = Location {
        place: line.place.clone(),
        indent: format!("{}  ", spot.indent),
        under: Some(lines.len()),
    };
    let opens = matches!(line.content, Content::Opening(_));
    lines.push(line);
    if opens {
        lines.extend(
            text.into_iter()
                .flat_map(str::lines)
                .map(|text| inside.line(None, Content::Text(text.into()))),
        );
        add_children(lines, value, marks, &inside);
    }
}

fn is_marked(marks: &[&Json]) -> bool {
    marks.contains(&&Json::Bool(true))
}

fn step<'a>(marks: &[&'a Json], into: impl Fn(&'a Json) -> Option<&'a Json>) -> Vec<&'a Json> {
    marks.iter().filter_map(|mark| into(mark)).collect()
}
