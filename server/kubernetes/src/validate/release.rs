//! Adapts validation with the embedded schemas to another release of Kubernetes.

use crate::error_list::ErrorList;
use crate::field::Field;
use crate::field_error::{FieldEdit, FieldErrorKind};
use crate::json::Json;
use crate::path::FieldPath;
use crate::releases::{self, Lifetime};
use crate::schema::Schema;
use crate::spelling::mistyped;

/// From this release on, `RelaxedEnvironmentVariableValidation` is on by default.
const RELAXED_ENV_VAR_NAMES: u32 = 32;

/// Reports the fields and values that `release` lacks. With no release, any known one will do.
///
/// It returns the object without the parts that the embedded schema cannot judge.
pub(super) fn check(
    object: &Json,
    schema: &Schema,
    release: Option<u32>,
    errors: &mut ErrorList<'_>,
) -> Json {
    let is_newer_than_known = release.is_some_and(|minor| minor > *releases::known().end());
    let mut checker = Checker { release, is_newer_than_known, errors, adapted: object.clone() };
    checker.visit(&Field::root(object), schema);
    checker.adapted
}

struct Checker<'a, 'e> {
    release: Option<u32>,
    is_newer_than_known: bool,
    errors: &'a mut ErrorList<'e>,
    adapted: Json,
}

impl Checker<'_, '_> {
    fn visit(&mut self, field: &Field<'_>, schema: &Schema) {
        // Most fields have nothing inside, and are not worth a search for their type's changes.
        if field.value.as_map().is_none() && field.value.items().is_empty() {
            return;
        }
        let changes = releases::changes_of(&schema.name);
        for (key, member) in field.entries().filter(|(_, member)| !member.is_null()) {
            let member_schema = schema.member(key);
            if let Some((_, lifetime)) = changes.iter().find(|(name, _)| key == name) {
                let is_lacking = self.report_field(&member, schema, key, *lifetime);
                if is_lacking || member_schema.is_none() {
                    self.leave_out(&member.path());
                    continue;
                }
            }
            match member_schema {
                Some(member_schema) => {
                    self.check_values(&member, member_schema, key, changes);
                    self.visit(&member, member_schema);
                }
                None if self.may_be_new(key, schema.property_names()) => {
                    self.leave_out(&member.path());
                }
                None => {}
            }
        }
        if let Some(item_schema) = schema.items() {
            for item in field.items() {
                self.visit(&item, item_schema);
            }
        }
        if schema.short_name() == "EnvVar" {
            self.check_env_var_name(&field.get("name"));
        }
    }

    /// Returns whether the release lacks the field.
    fn report_field(
        &mut self,
        field: &Field<'_>,
        owner: &Schema,
        key: &str,
        lifetime: Lifetime,
    ) -> bool {
        let Some(minor) = self.release.filter(|minor| !lifetime.includes(*minor)) else {
            return false;
        };
        let message = format!(
            "`{key}` is not a field of {} in Kubernetes 1.{minor}: {}",
            owner.short_name(),
            lifetime.describe_absence(minor)
        );
        self.errors.push(FieldErrorKind::UnknownField, field.path(), message).edit =
            Some(FieldEdit::Remove);
        true
    }

    /// Checks an enum, or each item of a list of enums.
    fn check_values(
        &mut self,
        field: &Field<'_>,
        schema: &Schema,
        key: &str,
        changes: &[(&str, Lifetime)],
    ) {
        let allowed = &schema.items().unwrap_or(schema).enum_values;
        if allowed.is_empty() {
            return;
        }
        for value in field.items().chain([field.clone()]) {
            let Some(text) = value.text() else { continue };
            let change = changes.iter().find(|(name, _)| name.split_once('=') == Some((key, text)));
            if let Some((_, lifetime)) = change
                && let Some(minor) = self.release.filter(|minor| !lifetime.includes(*minor))
            {
                let why = lifetime.describe_absence(minor);
                self.errors.invalid(
                    &value,
                    format_args!("be a value that Kubernetes 1.{minor} has: {why}"),
                );
            }
            let is_unlisted = !allowed.contains(value.value);
            let may_be_new = self.may_be_new(text, allowed.iter().filter_map(Json::as_str));
            if is_unlisted && (change.is_some() || may_be_new) {
                self.adapted = self.adapted.with_field(&value.path().0, Some(Json::Unknown));
            }
        }
    }

    /// Mirrors `IsEnvVarName` in `k8s.io/apimachinery/pkg/util/validation`.
    fn check_env_var_name(&mut self, name: &Field<'_>) {
        let (Some(text), Some(minor)) = (name.text(), self.release) else { return };
        let is_strict = text.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
            && !text.starts_with(|c: char| c.is_ascii_digit());
        if minor < RELAXED_ENV_VAR_NAMES && !is_strict {
            let must = format!(
                "have only letters, digits, `-`, `.` and `_`, and no digit first, before Kubernetes \
                 1.{RELAXED_ENV_VAR_NAMES}"
            );
            self.errors.invalid(name, must);
        }
    }

    /// A name that is one slip away from a known one is a typo in any release.
    fn may_be_new<'n>(&self, name: &str, known: impl Iterator<Item = &'n str>) -> bool {
        self.is_newer_than_known && mistyped(name, known).is_none()
    }

    /// The map around the field becomes open, so that no rule misses the field.
    fn leave_out(&mut self, path: &FieldPath) {
        let Some(parent) = path.parent() else { return };
        let without = self.adapted.with_field(&path.0, None);
        let map = without.at(&parent).and_then(Json::as_map).cloned();
        self.adapted = without.with_field(&parent.0, map.map(|map| Json::Map(map.with_open(true))));
    }
}
