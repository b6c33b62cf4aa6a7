//! What is wrong with a field of an object, and the edit that would correct it.

use smol_str::SmolStr;

use crate::field::Field;
use crate::json::Json;
use crate::message::quote;
use crate::path::FieldPath;
use crate::spelling::nearest;

/// The counterpart of apimachinery's `field.Error`.
#[derive(Clone, Debug, PartialEq)]
pub struct FieldError {
    /// The field at fault or, if it is missing, where it would be.
    pub path: FieldPath,
    pub kind: FieldErrorKind,
    pub message: String,
    /// The same message without any of the object's values.
    pub masked_message: String,
    /// The fields whose values `message` and `edit` reveal.
    pub quoted_paths: Vec<FieldPath>,
    pub edit: Option<FieldEdit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldErrorKind {
    UnknownField,
    MissingField,
    WrongType,
    InvalidValue,
    /// Two items of a built-in keyed list have the same key. Only a server-side apply rejects this.
    DuplicateKey,
    /// A CEL rule was too costly to evaluate.
    Limit,
    /// The server rejects a change to the field.
    Immutable,
    /// A webhook, a policy or the server's own admission rejects the object.
    Admission,
    /// The server accepts the object, with a warning.
    Warning,
}

/// A change to the field at an error's path.
#[derive(Clone, Debug, PartialEq)]
pub enum FieldEdit {
    /// Gives the key this name.
    Rename(SmolStr),
    /// Moves the key and its value to this path.
    Move(FieldPath),
    Set(Json),
    WrapInList,
    Remove,
}

impl FieldError {
    /// Takes every value out of the message and the edit.
    pub fn mask(&mut self) {
        self.message.clone_from(&self.masked_message);
        if matches!(self.edit, Some(FieldEdit::Set(_))) {
            self.edit = None;
        }
        self.quoted_paths.clear();
    }

    /// Appends the value of another field, as in `must not be above its limit ("1Gi")`.
    pub(crate) fn quoting(&mut self, other: &Field<'_>) {
        if let Some(value) = quote(other.value) {
            self.message += &format!(" ({value})");
            self.quoted_paths.push(other.path());
        }
    }

    /// Proposes the candidate that the field's value may be a misspelling of.
    pub(crate) fn suggest_value<'c>(
        &mut self,
        field: &Field<'_>,
        candidates: impl IntoIterator<Item = &'c str>,
    ) {
        if let Some(intended) = field.text().and_then(|written| nearest(written, candidates)) {
            self.propose(intended.into());
        }
    }

    /// Proposes the candidate that the key may be a misspelling of.
    pub(crate) fn suggest_key<'c>(
        &mut self,
        key: &str,
        candidates: impl IntoIterator<Item = &'c str>,
    ) {
        if let Some(intended) = nearest(key, candidates) {
            self.message += &format!("; did you mean `{intended}`?");
            self.edit = Some(FieldEdit::Rename(intended.into()));
        }
    }

    /// Offers a value, both in the message and as the edit.
    pub(crate) fn propose(&mut self, value: Json) {
        self.message += &format!("; did you mean {value}?");
        self.edit = Some(FieldEdit::Set(value));
    }
}
