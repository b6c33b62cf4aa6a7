//! Renders the difference between two values as an indented outline, with the secrets masked.

use kubetf_kubernetes::Json;
use kubetf_provider::redactor::with_copied_secrets;
use kubetf_provider::secrets::{MASK, Secrets};
use similar::{Algorithm, ChangeTag};

/// Gives the changed lines and their ancestors, each after `+`, `-` or a space. Each of `marks` has
/// the shape of the values, with `true` at what is sensitive.
pub(super) fn render(
    before: &Json,
    after: &Json,
    marks: &[&Json],
    secrets: &Secrets,
) -> Vec<String> {
    let extended = with_copied_secrets(before, after, secrets);
    let secrets = extended.as_ref().unwrap_or(secrets);
    let mut before = ValueLines::new(before, marks, secrets);
    let mut after = ValueLines::new(after, marks, secrets);

    let old_keys = before.comparison_keys();
    let new_keys = after.comparison_keys();
    let operations = similar::capture_diff_slices(Algorithm::Patience, &old_keys, &new_keys);
    let changes: Vec<_> = operations
        .iter()
        .flat_map(|operation| operation.iter_changes(&old_keys, &new_keys))
        .collect();
    for change in &changes {
        match (change.old_index(), change.new_index()) {
            (Some(removed), None) => before.show_with_ancestors(removed),
            (None, Some(added)) => after.show_with_ancestors(added),
            _ => {}
        }
    }

    let mut rendered = Vec::new();
    for change in &changes {
        let sign = match change.tag() {
            ChangeTag::Delete => '-',
            ChangeTag::Insert => '+',
            ChangeTag::Equal => ' ',
        };
        if let Some(line) = after.shown(change.new_index()).or(before.shown(change.old_index())) {
            rendered.push(format!("{sign} {}", line.render(secrets)));
        }
    }
    rendered
}

/// One value, laid out in lines as YAML would be.
struct ValueLines {
    lines: Vec<Line>,
}

struct Line {
    location: Location,
    key: Option<String>,
    content: Content,
    is_shown: bool,
}

#[derive(Clone, Default)]
struct Location {
    /// The keys that lead here. Indexes are left out, so that an inserted item shifts nothing.
    path: String,
    indent: String,
    /// The line to show along with this one: its parent, or the first line of the list item that it
    /// is in.
    parent: Option<usize>,
}

enum Content {
    /// The value follows on further lines, after this indicator.
    Nested(&'static str),
    Scalar(Json),
    Masked(Json),
    /// One line of a longer string.
    Text(String),
}

impl ValueLines {
    fn new(value: &Json, marks: &[&Json], secrets: &Secrets) -> ValueLines {
        let multiline_marks = multiline_secret_marks(value, secrets);
        let mut marks = marks.to_vec();
        marks.push(&multiline_marks);

        let mut outline = ValueLines { lines: Vec::new() };
        outline.add_children(value, &marks, &Location::default());
        outline
    }

    fn comparison_keys(&self) -> Vec<String> {
        self.lines.iter().map(Line::comparison_key).collect()
    }

    fn show_with_ancestors(&mut self, index: usize) {
        let mut next = Some(index);
        while let Some(index) = next {
            self.lines[index].is_shown = true;
            next = self.lines[index].location.parent;
        }
    }

    fn shown(&self, index: Option<usize>) -> Option<&Line> {
        self.lines.get(index?).filter(|line| line.is_shown)
    }

    fn add_children(&mut self, value: &Json, marks: &[&Json], location: &Location) {
        for (key, member) in value.entries() {
            self.add_value(Some(key), member, &marks_at_key(marks, key), location);
        }
        for (index, item) in value.items().iter().enumerate() {
            let marks: Vec<_> = marks.iter().filter_map(|marks| marks.items().get(index)).collect();
            self.add_item(item, &marks, location);
        }
    }

    /// An item's `name` comes first, so that it is shown along with any change in the item.
    fn add_item(&mut self, item: &Json, marks: &[&Json], list: &Location) {
        let first_line = self.lines.len();
        let mut location = Location { indent: format!("{}  ", list.indent), ..list.clone() };
        if item.entries().is_empty() || is_marked(marks) {
            self.add_value(None, item, marks, &location);
        } else {
            let (name, rest): (Vec<_>, Vec<_>) =
                item.entries().iter().partition(|(key, _)| key == "name");
            for (key, member) in name.into_iter().chain(rest) {
                self.add_value(Some(key), member, &marks_at_key(marks, key), &location);
                location.parent = Some(first_line);
            }
        }
        self.lines[first_line].location.indent = format!("{}- ", list.indent);
    }

    fn add_value(&mut self, key: Option<&str>, value: &Json, marks: &[&Json], location: &Location) {
        if is_marked(marks) {
            self.add_line(key, Content::Masked(value.clone()), location);
        } else if let Some(text) = value.as_str()
            && text.trim_end().contains('\n')
        {
            let inside = self.add_nested(key, "|", location);
            for line in text.lines() {
                self.add_line(None, Content::Text(line.into()), &inside);
            }
        } else if value.entries().is_empty() && value.items().is_empty() {
            self.add_line(key, Content::Scalar(value.clone()), location);
        } else {
            let inside = self.add_nested(key, "", location);
            self.add_children(value, marks, &inside);
        }
    }

    /// Returns the location of the lines below the new one.
    fn add_nested(
        &mut self,
        key: Option<&str>,
        indicator: &'static str,
        location: &Location,
    ) -> Location {
        let index = self.lines.len();
        self.add_line(key, Content::Nested(indicator), location);
        Location {
            path: self.lines[index].location.path.clone(),
            indent: format!("{}  ", location.indent),
            parent: Some(index),
        }
    }

    fn add_line(&mut self, key: Option<&str>, content: Content, location: &Location) {
        let location = Location {
            path: format!("{}.{}", location.path, key.unwrap_or_default()),
            indent: location.indent.clone(),
            parent: location.parent,
        };
        self.lines.push(Line { location, key: key.map(str::to_owned), content, is_shown: false });
    }
}

impl Line {
    /// It holds the unmasked value, so that a change to a secret shows as a change.
    fn comparison_key(&self) -> String {
        let content = match &self.content {
            Content::Nested(indicator) => (*indicator).to_owned(),
            Content::Scalar(value) | Content::Masked(value) => format!("{value:?}"),
            Content::Text(text) => text.clone(),
        };
        format!("{}{}\0{content}", self.location.indent, self.location.path)
    }

    fn render(&self, secrets: &Secrets) -> String {
        let indent = &self.location.indent;
        let content = self.content.render(secrets);
        let line = match &self.key {
            Some(key) => format!("{indent}{}: {content}", secrets.redact(key).escape_debug()),
            None => format!("{indent}{content}"),
        };
        line.trim_end().to_owned()
    }
}

impl Content {
    fn render(&self, secrets: &Secrets) -> String {
        match self {
            Content::Nested(indicator) => (*indicator).to_owned(),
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
            Content::Text(text) => secrets.redact(text).replace(is_unprintable, "\u{fffd}"),
        }
    }
}

fn is_unprintable(character: char) -> bool {
    character.is_control() && character != '\t'
}

/// Marks the strings that hold a secret of several lines. Redacting them line by line would miss
/// it.
fn multiline_secret_marks(value: &Json, secrets: &Secrets) -> Json {
    match value {
        Json::String(text) => Json::Bool(text.contains('\n') && secrets.has_multiline_match(text)),
        Json::List(items) => {
            Json::List(items.iter().map(|item| multiline_secret_marks(item, secrets)).collect())
        }
        _ => {
            let marks = value
                .entries()
                .iter()
                .map(|(key, member)| (key.clone(), multiline_secret_marks(member, secrets)));
            Json::Map(marks.collect())
        }
    }
}

fn is_marked(marks: &[&Json]) -> bool {
    marks.contains(&&Json::Bool(true))
}

fn marks_at_key<'a>(marks: &[&'a Json], key: &str) -> Vec<&'a Json> {
    marks.iter().filter_map(|marks| marks.get(key)).collect()
}
