//! A release's merged values. Each key keeps the place where it is written.

mod merger;
mod set_errors;

use kubetf_chart::values::merge;
use kubetf_conversion::{children, descendant};
use kubetf_finding::Finding;
use kubetf_hcl::{Data, Span, UnknownReason, Value};
use kubetf_kubernetes::{FieldPath, Step};
use smol_str::SmolStr;

use self::merger::Merger;
use crate::redactor::is_named_secret;

#[derive(Debug)]
pub struct Values {
    /// What the provider sends, without `set_wo`.
    pub merged: Value,
    /// What `set_wo` adds, when it is sent.
    pub write_only: Value,
    /// These are set as integers. Every other number reaches the chart as a float.
    pub integers: Vec<FieldPath>,
    /// Why some of the keys are not known.
    pub unknown: Option<UnknownReason>,
    /// Whether apply fails on one of the arguments.
    pub is_invalid: bool,
    /// The parts that the values are merged from, the weakest first.
    pub(super) sources: Vec<Source>,
}

#[derive(Debug)]
pub(super) enum Source {
    /// The item of `values` with this index, decoded.
    Document {
        index: usize,
        text: Value,
        document: Value,
    },
    Setting(Setting),
}

/// One entry of `set` or its kin.
#[derive(Debug)]
pub(super) struct Setting {
    pub argument: &'static str,
    pub index: usize,
    pub path: FieldPath,
    pub name_span: Span,
    pub value_type: SmolStr,
    /// The further keys that a comma in the value has set by accident.
    pub strays: Vec<FieldPath>,
}

impl Values {
    /// Adds what apply would fail on to `findings`.
    pub(super) fn of(body: &Value, findings: &mut Vec<Finding>) -> Values {
        let empty = Value::object(Vec::new(), false, Span::NOWHERE);
        let values = Values {
            merged: empty.clone(),
            write_only: empty,
            integers: Vec::new(),
            unknown: None,
            is_invalid: false,
            sources: Vec::new(),
        };
        let mut merger = Merger { values, findings };
        merger.add_documents(body);
        for argument in super::arguments::SET_ARGUMENTS {
            merger.add_settings(body, argument);
        }

        let mut values = merger.values;
        values.merged = mark_named_secrets("", &values.merged);
        values
    }

    /// Returns why any part of the values is not known.
    pub fn why_unknown(&self) -> Option<UnknownReason> {
        self.unknown.clone().or_else(|| self.merged.unknown_reason())
    }

    pub fn with_write_only(&self) -> Value {
        if self.write_only.is_unknown() {
            self.write_only.clone()
        } else {
            merge(&self.merged, &self.write_only)
        }
    }

    /// Lists the decoded items of `values`, and what `set_wo` adds.
    pub fn parts(&self) -> impl Iterator<Item = &Value> {
        let documents = self.sources.iter().filter_map(|source| match source {
            Source::Document { document, .. } => Some(document),
            Source::Setting(_) => None,
        });
        documents.chain([&self.write_only])
    }

    /// Lists every place where a key is written, the weakest first.
    pub fn places_of(&self, path: &FieldPath) -> Vec<Span> {
        let places = self.sources.iter().filter_map(|source| match source {
            Source::Document { document, text, .. } => {
                let parent = descendant(document, &path.parent()?)?;
                Some(parent.entry(path.0.last()?.as_key()?)?.key_span.or(text.origin))
            }
            Source::Setting(setting) => {
                let mut paths = setting.strays.iter().chain([&setting.path]);
                paths.any(|set| set.overlaps(path)).then_some(setting.name_span)
            }
        });
        places.collect()
    }

    /// Whether a comma in some setting's value has made this key. Its name is then a part of that
    /// value, which may be a secret.
    pub fn is_stray(&self, path: &FieldPath) -> bool {
        self.settings().any(|setting| {
            setting.strays.iter().any(|stray| stray.starts_with(path))
                && !setting.path.overlaps(path)
        })
    }

    /// Whether the key, or a key inside it, holds a YAML anchor for other keys to use.
    pub fn holds_anchor(&self, path: &FieldPath) -> bool {
        self.sources.iter().any(|source| {
            let Source::Document { text, document, .. } = source else { return false };
            let (Some(text), Some(value)) = (text.as_text(), descendant(document, path)) else {
                return false;
            };
            let key = path.0.last().and_then(Step::as_key).unwrap_or_default();
            anchored_keys(&text.text).any(|anchored| anchored == key || has_key(value, anchored))
        })
    }

    pub(super) fn settings(&self) -> impl Iterator<Item = &Setting> {
        self.sources.iter().filter_map(|source| match source {
            Source::Setting(setting) => Some(setting),
            Source::Document { .. } => None,
        })
    }
}

/// A plan masks the value of a key such as `adminPassword`, and so does everything else.
fn mark_named_secrets(key: &str, value: &Value) -> Value {
    let marked = match &value.data {
        Data::String(text) => {
            return value
                .clone()
                .sensitive_if(!text.text.is_empty() && is_named_secret(key, &text.text));
        }
        Data::Object(object) => {
            let members = object.entries().iter();
            let members =
                members.map(|entry| entry.with_value(mark_named_secrets(&entry.key, &entry.value)));
            Value::object(members.collect(), object.is_open, value.origin)
        }
        Data::List(list) => Value::list(
            list.kind,
            list.items.iter().map(|item| mark_named_secrets(key, item)),
            value.origin,
        ),
        _ => return value.clone(),
    };
    marked.sensitive_if(value.sensitive)
}

/// Lists the keys that have an anchor after them, or on one of their list's items.
fn anchored_keys(text: &str) -> impl Iterator<Item = &str> {
    let mut key = "";
    text.lines().filter_map(move |line| {
        let content = line.trim().trim_start_matches(['-', ' ']);
        let rest = match content.split_once(':') {
            Some((own_key, rest)) if !content.starts_with('&') => {
                key = own_key.trim_matches(['"', '\'']);
                rest
            }
            _ => content,
        };
        rest.trim_start().starts_with('&').then_some(key)
    })
}

fn has_key(value: &Value, key: &str) -> bool {
    children(value).any(|(step, child)| step.as_key() == Some(key) || has_key(child, key))
}
