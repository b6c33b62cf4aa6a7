//! Restates an edit to a release's values as an edit to the argument that sets them.

use kubetf_chart::values::set;
use kubetf_conversion::descendant;
use kubetf_hcl::Value;
use kubetf_hcl::value::ListKind;
use kubetf_kubernetes::{FieldEdit, FieldPath, Json, JsonMap};

use super::values::{Setting, Source};
use super::{ReleaseConfig, within_values};
use crate::arguments::non_null;
use crate::desired::DesiredObject;

/// Returns the resource's body, with each item of `values` decoded.
pub(crate) fn argument_tree(desired: &DesiredObject) -> Value {
    let body = &desired.instance.body;
    let (Some(config), Some(arguments), Some(entry)) =
        (desired.release_config(), body.as_object(), body.entry("values"))
    else {
        return body.clone();
    };
    let Some(texts) = entry.value.as_items() else { return body.clone() };
    let mut items = texts.to_vec();
    for source in &config.values.sources {
        if let Source::Document { index, document, .. } = source {
            items[*index] = document.clone();
        }
    }
    let decoded = Value::list(ListKind::Tuple, items, entry.value.origin);
    let decoded = entry.with_value(decoded.sensitive_if(entry.value.sensitive));
    let entries = arguments.entries().iter().cloned().chain([decoded]);
    Value::object(entries.collect(), arguments.is_open, body.origin)
}

/// Whether a new entry of this argument is written as a block.
pub(crate) fn is_block(desired: &DesiredObject, names: &[&str]) -> bool {
    let is_version_2 = desired.release_config().map(|config| config.options.is_version_2());
    let has_blocks = desired.instance.block.body.block("set").is_some();
    names == ["set"] && is_version_2.is_some_and(|is_version_2| is_version_2 || has_blocks)
}

impl ReleaseConfig {
    /// Takes an edit to the release's object, and returns it with a path in the argument tree.
    /// Returns `None` if the argument that sets the value cannot express the edit.
    pub fn restate_edit(
        &self,
        body: &Value,
        path: &FieldPath,
        edit: &FieldEdit,
    ) -> Option<(FieldPath, FieldEdit)> {
        let Some(path) = within_values(path) else {
            let argument = FieldPath(vec![path.0.last()?.clone()]);
            return Some((argument, edit.clone()));
        };

        let mut sources = self.values.sources.iter().rev();
        let winner = sources.find(|source| match source {
            Source::Document { document, .. } => descendant(document, &path).is_some(),
            Source::Setting(setting) => setting.path.overlaps(&path),
        });
        match (winner, edit) {
            (Some(Source::Document { index, .. }), FieldEdit::Move(to)) => {
                let to = in_document(*index, &within_values(to)?);
                Some((in_document(*index, &path), FieldEdit::Move(to)))
            }
            (Some(Source::Document { index, .. }), _) => {
                Some((in_document(*index, &path), edit.clone()))
            }
            (Some(Source::Setting(setting)), _) => edit_setting(setting, &path, edit),
            (None, FieldEdit::Set(value)) => self.add(body, &path, value),
            (None, _) => None,
        }
    }

    /// A new value goes into the last item of `values`, or else into `set`.
    fn add(&self, body: &Value, path: &FieldPath, value: &Json) -> Option<(FieldPath, FieldEdit)> {
        // A list replaces the chart's whole list, so one item cannot be set by itself.
        if path.0.iter().any(|step| step.as_key().is_none()) {
            return None;
        }
        for source in self.values.sources.iter().rev() {
            if let Source::Document { index, .. } = source {
                return Some((in_document(*index, path), FieldEdit::Set(value.clone())));
            }
        }

        let (text, needs_type) = setting_text(value)?;
        let name = set::format_name(path);
        let mut members = vec![("name".into(), name.as_str().into()), ("value".into(), text)];
        if needs_type {
            members.push(("type".into(), "string".into()));
        }
        let count = non_null(body, "set").map_or(Some(0), |list| Some(list.as_items()?.len()))?;
        let setting = Json::Map(JsonMap::from_iter(members));
        Some((FieldPath::from_dotted("set").index(count), FieldEdit::Set(setting)))
    }
}

fn in_document(index: usize, path: &FieldPath) -> FieldPath {
    let mut steps = FieldPath::from_dotted("values").index(index).0;
    steps.extend_from_slice(&path.0);
    FieldPath(steps)
}

fn edit_setting(
    setting: &Setting,
    path: &FieldPath,
    edit: &FieldEdit,
) -> Option<(FieldPath, FieldEdit)> {
    if !setting.path.starts_with(path) || !setting.strays.is_empty() {
        return None;
    }
    let entry = FieldPath::default().key(setting.argument).index(setting.index);
    let moved_to = |to: &FieldPath| {
        let steps = [to.0.as_slice(), &setting.path.0[path.0.len()..]].concat();
        let name = set::format_name(&FieldPath(steps));
        (setting.value_type != "literal")
            .then(|| (entry.key("name"), FieldEdit::Set(name.as_str().into())))
    };
    match edit {
        FieldEdit::Rename(key) => moved_to(&path.parent()?.key(key.clone())),
        FieldEdit::Move(to) => moved_to(&within_values(to)?),
        FieldEdit::Remove => Some((entry, FieldEdit::Remove)),
        FieldEdit::Set(value) if setting.argument == "set" && setting.path == *path => {
            let (text, needs_type) = setting_text(value)?;
            let keeps_type = match setting.value_type.as_str() {
                "" | "auto" => !needs_type,
                "string" => value.as_str().is_some(),
                _ => false,
            };
            keeps_type.then(|| (entry.key("value"), FieldEdit::Set(text)))
        }
        FieldEdit::Set(_) | FieldEdit::WrapInList => None,
    }
}

/// Returns the `value` of a setting, and whether it needs `type = "string"` to stay a string.
fn setting_text(value: &Json) -> Option<(Json, bool)> {
    match value {
        Json::Bool(_) | Json::Int(_) => Some((value.to_string().as_str().into(), false)),
        Json::String(text) => {
            let escaped = set::format_value(text);
            let parsed = set::parse(&format!("key={escaped}"), false).ok()?;
            Some((escaped.as_str().into(), parsed.first()?.value != *value))
        }
        _ => None,
    }
}
