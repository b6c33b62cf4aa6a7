//! Collects violations and words them.

use std::fmt::Display;

use super::{FieldEdit, FieldError, FieldErrorKind};
use crate::field::Field;
use crate::identity::Gvk;
use crate::json::Json;
use crate::path::FieldPath;
use crate::secret::is_secret;
use crate::spelling::nearest;

/// More than this in one object help nobody, and each costs a copy of its path through the object.
const MAX_ERRORS: usize = 200;

pub(crate) struct ErrorList<'a> {
    gvk: &'a Gvk,
    pub items: Vec<FieldError>,
}

impl<'a> ErrorList<'a> {
    pub fn new(gvk: &'a Gvk) -> ErrorList<'a> {
        ErrorList { gvk, items: Vec::new() }
    }

    /// An empty report, for trying out a schema.
    pub fn empty_copy(&self) -> ErrorList<'a> {
        ErrorList::new(self.gvk)
    }

    /// Drops repeats, and masks what quotes a Secret's data.
    pub fn finish(self) -> Vec<FieldError> {
        let mut kept: Vec<FieldError> = Vec::new();
        let (repeats, faults) = self
            .items
            .into_iter()
            .partition::<Vec<_>, _>(|it| it.kind == FieldErrorKind::DuplicateKey);
        for mut violation in faults.into_iter().chain(repeats) {
            if violation.quoted_paths.iter().any(|path| is_secret(self.gvk, path)) {
                violation.mask();
            }
            let is_repeat = |other: &FieldError| match violation.kind {
                FieldErrorKind::DuplicateKey => other.path.parent() == violation.path.parent(),
                _ => other.path == violation.path && other.message == violation.message,
            };
            if !kept.iter().any(is_repeat) {
                kept.push(violation);
            }
        }
        kept
    }

    /// Adds a violation whose message quotes no value.
    pub fn push(
        &mut self,
        kind: FieldErrorKind,
        path: FieldPath,
        message: String,
    ) -> &mut FieldError {
        self.items.truncate(MAX_ERRORS - 1);
        let masked = message.clone();
        self.items.push_mut(FieldError {
            path,
            kind,
            message,
            masked_message: masked,
            quoted_paths: Vec::new(),
            edit: None,
        })
    }

    /// "`path` is VALUE, but must ...". `must` quotes no value.
    pub fn push_quoting(
        &mut self,
        kind: FieldErrorKind,
        field: &Field<'_>,
        must: impl Display,
    ) -> &mut FieldError {
        let path = field.path();
        let subject = subject(&path);
        let violation = self.push(kind, path.clone(), format!("{subject} must {must}"));
        if let Some(value) = quote(field.value) {
            violation.message = format!("{subject} is {value}, but must {must}");
            violation.quoted_paths.push(path);
        }
        violation
    }

    pub fn invalid(&mut self, field: &Field<'_>, must: impl Display) -> &mut FieldError {
        self.push_quoting(FieldErrorKind::InvalidValue, field, must)
    }

    /// The fault is in the field's key, not in its value.
    pub fn invalid_key(&mut self, field: &Field<'_>, must: impl Display) -> &mut FieldError {
        let path = field.path();
        let message = format!("the key of `{path}` must {must}");
        self.push(FieldErrorKind::InvalidValue, path, message)
    }

    /// `when` is empty, or a clause that starts with a space.
    pub fn require(&mut self, field: &Field<'_>, when: &str) {
        if *field.value == Json::Null {
            let path = field.path();
            let message = format!("`{path}` is required{when}");
            self.push(FieldErrorKind::MissingField, path, message);
        } else if field.is_unset() {
            let path = field.path();
            let message = format!("`{path}` must not be empty{when}");
            self.push(FieldErrorKind::InvalidValue, path, message);
        }
    }

    pub fn forbid(&mut self, field: &Field<'_>, when: &str) {
        if field.is_set() {
            let path = field.path();
            let message = format!("`{path}` is not allowed{when}");
            self.push(FieldErrorKind::InvalidValue, path, message).edit = Some(FieldEdit::Remove);
        }
    }

    pub fn range(&mut self, field: &Field<'_>, least: i64, most: i64) {
        if field.int().is_some_and(|number| !(least..=most).contains(&number)) {
            self.invalid(field, format_args!("be between {least} and {most}"));
        }
    }

    pub fn at_least(&mut self, field: &Field<'_>, least: i64) {
        if field.int().is_some_and(|number| number < least) {
            self.invalid(field, format_args!("be at least {least}"));
        }
    }

    pub fn one_of(&mut self, field: &Field<'_>, allowed: &[&str]) {
        if field.text().is_some_and(|text| !allowed.contains(&text)) {
            self.not_supported(
                field,
                &allowed.iter().map(|text| Json::from(*text)).collect::<Vec<_>>(),
            );
        }
    }

    pub fn not_supported(&mut self, field: &Field<'_>, allowed: &[Json]) {
        const SHOWN: usize = 10;
        let mut names: Vec<_> = allowed.iter().take(SHOWN).map(Json::to_string).collect();
        names.extend((allowed.len() > SHOWN).then(|| format!("{} more", allowed.len() - SHOWN)));
        let violation = self.invalid(field, format_args!("be {}", join_with_or(&names)));
        violation.suggest(field, allowed.iter().filter_map(Json::as_str));
        if let [only] = allowed {
            violation.edit = Some(FieldEdit::Set(only.clone()));
        }
    }

    /// Faults each later field whose value an earlier one has.
    pub fn unique<'f>(&mut self, fields: impl IntoIterator<Item = Field<'f>>) {
        let mut seen = rustc_hash::FxHashMap::<String, Field<'f>>::default();
        for field in fields.into_iter().filter(|field| field.is_set() && field.int() != Some(0)) {
            match seen.get(&field.value.to_string()) {
                Some(first) => {
                    _ = self.invalid(&field, format_args!("differ from `{}`", first.path()))
                }
                None => _ = seen.insert(field.value.to_string(), field),
            }
        }
    }

    pub fn at_most_one(&mut self, parent: &Field<'_>, keys: &[&str]) {
        let mut set = keys.iter().filter(|key| parent.get(key).is_set());
        if let (Some(first), Some(second)) = (set.next(), set.next()) {
            self.forbid(&parent.get(second), &format!(" together with `{first}`"));
        }
    }

    pub fn exactly_one(&mut self, parent: &Field<'_>, keys: &[&str]) {
        self.at_most_one(parent, keys);
        if parent.is_set() && keys.iter().all(|key| parent.get(key).is_unset()) {
            let names: Vec<_> = keys.iter().map(|key| format!("`{key}`")).collect();
            let message = format!("`{}` needs one of {}", parent.path(), join_with_or(&names));
            self.push(FieldErrorKind::MissingField, parent.path(), message);
        }
    }
}

impl FieldError {
    /// Takes every value out of the message and the hint.
    pub fn mask(&mut self) {
        self.message.clone_from(&self.masked_message);
        self.edit.take_if(|hint| matches!(hint, FieldEdit::Set(_)));
        self.quoted_paths.clear();
    }

    /// Appends the value of another field, as in "... `limits.memory` ("1Gi")".
    pub(crate) fn quoting(&mut self, other: &Field<'_>) -> &mut FieldError {
        if let Some(value) = quote(other.value) {
            self.message += &format!(" ({value})");
            self.quoted_paths.push(other.path());
        }
        self
    }

    pub(crate) fn suggest<'c>(
        &mut self,
        field: &Field<'_>,
        candidates: impl IntoIterator<Item = &'c str>,
    ) {
        if let Some(meant) = field.text().and_then(|written| nearest(written, candidates)) {
            self.propose(meant.into());
        }
    }

    pub(crate) fn suggest_key<'c>(
        &mut self,
        written: &str,
        candidates: impl IntoIterator<Item = &'c str>,
    ) {
        if let Some(meant) = nearest(written, candidates) {
            self.message += &format!("; did you mean `{meant}`?");
            self.edit = Some(FieldEdit::Rename(meant.into()));
        }
    }

    pub(crate) fn propose(&mut self, value: Json) {
        self.message += &format!("; did you mean {value}?");
        self.edit = Some(FieldEdit::Set(value));
    }
}

pub(super) fn subject(path: &FieldPath) -> String {
    if path.0.is_empty() { "the object".to_owned() } else { format!("`{path}`") }
}

/// A scalar that is short enough to show.
fn quote(value: &Json) -> Option<String> {
    let is_scalar =
        matches!(value, Json::String(_) | Json::Int(_) | Json::Float(_) | Json::Bool(_));
    is_scalar.then(|| value.to_string()).filter(|text| text.len() <= 100)
}

fn join_with_or(names: &[String]) -> String {
    match names {
        [rest @ .., last] if !rest.is_empty() => format!("{} or {last}", rest.join(", ")),
        _ => names.concat(),
    }
}
