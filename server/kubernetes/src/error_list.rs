//! Collects the errors of one object, and has the small checks that most rules are made of.
//!
//! Those checks say nothing about an unknown value. A parameter named `must` holds the words that
//! follow "must" in the message, and one named `when` is appended to the message as it is.

use std::collections::hash_map::Entry;
use std::fmt::Display;

use rustc_hash::FxHashMap;

use crate::field::Field;
use crate::field_error::{FieldEdit, FieldError, FieldErrorKind};
use crate::identity::Gvk;
use crate::json::Json;
use crate::message::{join_with_or, quote, subject};
use crate::path::FieldPath;
use crate::quantity::Quantity;
use crate::secret::is_secret;

/// More errors than this help nobody, and each one costs a copy of the maps along its path.
const MAX_ERRORS: usize = 200;

pub(crate) struct ErrorList<'a> {
    gvk: &'a Gvk,
    pub items: Vec<FieldError>,
}

impl<'a> ErrorList<'a> {
    pub fn new(gvk: &'a Gvk) -> ErrorList<'a> {
        ErrorList { gvk, items: Vec::new() }
    }

    /// Returns an empty list for the same object, with which to try out a schema.
    pub fn empty_copy(&self) -> ErrorList<'a> {
        ErrorList::new(self.gvk)
    }

    /// Drops repeated errors, and masks those that quote a Secret's data.
    pub fn finish(mut self) -> Vec<FieldError> {
        // Duplicate keys go last, so that they yield to a rule's error about the same item.
        self.items.sort_by_key(|error| error.kind == FieldErrorKind::DuplicateKey);

        let mut kept: Vec<FieldError> = Vec::new();
        for mut error in self.items {
            if error.quoted_paths.iter().any(|path| is_secret(self.gvk, path)) {
                error.mask();
            }
            if !kept.iter().any(|earlier| repeats(&error, earlier)) {
                kept.push(error);
            }
        }
        kept
    }

    /// Adds an error whose message quotes no value.
    pub fn push(
        &mut self,
        kind: FieldErrorKind,
        path: FieldPath,
        message: String,
    ) -> &mut FieldError {
        // A full list loses its last error, since the caller needs one to amend.
        self.items.truncate(MAX_ERRORS - 1);
        self.items.push_mut(FieldError {
            path,
            kind,
            masked_message: message.clone(),
            message,
            quoted_paths: Vec::new(),
            edit: None,
        })
    }

    /// Adds the error "`PATH` is VALUE, but must ...". The text of `must` may not quote a value.
    pub fn push_quoting(
        &mut self,
        kind: FieldErrorKind,
        field: &Field<'_>,
        must: impl Display,
    ) -> &mut FieldError {
        let path = field.path();
        let subject = subject(&path);
        let error = self.push(kind, path.clone(), format!("{subject} must {must}"));
        if let Some(value) = quote(field.value) {
            error.message = format!("{subject} is {value}, but must {must}");
            error.quoted_paths.push(path);
        }
        error
    }

    /// Adds an error about the field's value.
    pub fn invalid(&mut self, field: &Field<'_>, must: impl Display) -> &mut FieldError {
        self.push_quoting(FieldErrorKind::InvalidValue, field, must)
    }

    /// Adds an error about the field's key.
    pub fn invalid_key(&mut self, field: &Field<'_>, must: impl Display) -> &mut FieldError {
        let path = field.path();
        let message = format!("the key of `{path}` must {must}");
        self.push(FieldErrorKind::InvalidValue, path, message)
    }

    /// Adds an error that lists the allowed values.
    pub fn not_supported(&mut self, field: &Field<'_>, allowed: &[Json]) {
        const MAX_SHOWN: usize = 10;

        let mut names: Vec<_> = allowed.iter().take(MAX_SHOWN).map(Json::to_string).collect();
        if allowed.len() > MAX_SHOWN {
            names.push(format!("{} more", allowed.len() - MAX_SHOWN));
        }
        let error = self.invalid(field, format_args!("be {}", join_with_or(&names)));
        error.suggest_value(field, allowed.iter().filter_map(Json::as_str));
        if let [only] = allowed {
            error.edit = Some(FieldEdit::Set(only.clone()));
        }
    }

    /// Checks that the field is written and not empty.
    pub fn require(&mut self, field: &Field<'_>) {
        self.require_when(field, "");
    }

    pub fn require_when(&mut self, field: &Field<'_>, when: &str) {
        if field.is_null() {
            let path = field.path();
            let message = format!("`{path}` is required{when}");
            self.push(FieldErrorKind::MissingField, path, message);
        } else if field.is_unset() {
            let path = field.path();
            let message = format!("`{path}` must not be empty{when}");
            self.push(FieldErrorKind::InvalidValue, path, message);
        }
    }

    /// Checks that the field is absent or empty.
    pub fn forbid(&mut self, field: &Field<'_>, when: &str) {
        if field.is_set() {
            let path = field.path();
            let message = format!("`{path}` is not allowed{when}");
            self.push(FieldErrorKind::InvalidValue, path, message).edit = Some(FieldEdit::Remove);
        }
    }

    pub fn range(&mut self, field: &Field<'_>, min: i64, max: i64) {
        if field.int().is_some_and(|number| !(min..=max).contains(&number)) {
            self.invalid(field, format_args!("be between {min} and {max}"));
        }
    }

    pub fn at_least(&mut self, field: &Field<'_>, min: i64) {
        if field.int().is_some_and(|number| number < min) {
            self.invalid(field, format_args!("be at least {min}"));
        }
    }

    /// Mirrors `ValidateNonnegativeQuantity` in `pkg/apis/core/validation`.
    pub fn not_negative(&mut self, amount: &Field<'_>) {
        if amount.quantity().is_some_and(|amount| amount < Quantity::ZERO) {
            self.invalid(amount, "not be negative");
        }
    }

    /// Mirrors `ValidatePositiveQuantityValue` in `pkg/apis/core/validation`.
    pub fn positive(&mut self, amount: &Field<'_>) {
        if amount.quantity().is_some_and(|amount| amount <= Quantity::ZERO) {
            self.invalid(amount, "be above 0");
        }
    }

    pub fn one_of(&mut self, field: &Field<'_>, allowed: &[&str]) {
        if field.text().is_some_and(|text| !allowed.contains(&text)) {
            let allowed: Vec<_> = allowed.iter().copied().map(Json::from).collect();
            self.not_supported(field, &allowed);
        }
    }

    /// Reports each field that has the value of an earlier one. The number 0 counts as unset.
    pub fn unique<'f>(&mut self, fields: impl IntoIterator<Item = Field<'f>>) {
        let mut seen = FxHashMap::<String, Field<'f>>::default();
        for field in fields {
            if !field.is_set() || field.int() == Some(0) {
                continue;
            }
            match seen.entry(field.value.to_string()) {
                Entry::Occupied(first) => {
                    self.invalid(&field, format_args!("differ from `{}`", first.get().path()));
                }
                Entry::Vacant(entry) => {
                    entry.insert(field);
                }
            }
        }
    }

    pub fn at_most_one(&mut self, parent: &Field<'_>, keys: &[&str]) {
        let mut set_keys = keys.iter().filter(|key| parent.key(key).is_set());
        if let Some(first) = set_keys.next()
            && let Some(second) = set_keys.next()
        {
            self.forbid(&parent.key(second), &format!(" together with `{first}`"));
        }
    }

    pub fn exactly_one(&mut self, parent: &Field<'_>, keys: &[&str]) {
        self.at_most_one(parent, keys);
        if parent.is_set() && keys.iter().all(|key| parent.key(key).is_unset()) {
            let names: Vec<_> = keys.iter().map(|key| format!("`{key}`")).collect();
            let message = format!("`{}` needs one of {}", parent.path(), join_with_or(&names));
            self.push(FieldErrorKind::MissingField, parent.path(), message);
        }
    }
}

fn repeats(error: &FieldError, earlier: &FieldError) -> bool {
    if error.kind == FieldErrorKind::DuplicateKey {
        earlier.path.parent() == error.path.parent()
    } else {
        earlier.path == error.path && earlier.message == error.message
    }
}
