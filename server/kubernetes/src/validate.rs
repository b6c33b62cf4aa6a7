//! Finds what the API server would reject or drop in an object.
//!
//! Validation has three stages: keys and types (`shape`), the schema's constraints on each value
//! (`values`), and the rules that span fields (`rules` and `cel`). A field with an error in one
//! stage is unknown to the next, so that one cause gives one error.

mod bounds;
pub(crate) mod cel;
mod correlated;
mod defaults;
mod formats;
mod misplaced;
mod release;
mod shape;
mod values;

use std::cell::LazyCell;

use crate::api_resource::{ApiResource, SchemaSource};
use crate::error_list::ErrorList;
use crate::field::Field;
use crate::field_error::{FieldEdit, FieldError, FieldErrorKind};
use crate::json::Json;
use crate::path::{FieldPath, Step};
use crate::rules;

/// Validates a create or, given the live object `old`, an update.
///
/// An update may keep an invalid value that the live object already has. The rules that compare
/// the two objects are in [`crate::immutable`].
pub fn validate(object: &Json, resource: &ApiResource, old: Option<&Json>) -> Vec<FieldError> {
    let mut errors = run_stages(object, resource, old);
    let Some(old) = old else { return errors };
    if errors.is_empty() {
        return errors;
    }

    // For a custom resource, the stages themselves have let unchanged values pass.
    let old_errors = LazyCell::new(|| run_stages(old, resource, None));
    let is_preexisting = |error: &FieldError| {
        !resource.is_custom
            && may_be_kept(error, object, old)
            && old_errors.iter().any(|old_error| old_error.message == error.message)
    };
    errors.retain(|error| {
        !is_preexisting(error) && !is_waived_on_update(error, resource, object, old)
    });
    errors
}

fn run_stages(object: &Json, resource: &ApiResource, old: Option<&Json>) -> Vec<FieldError> {
    let mut errors = ErrorList::new(&resource.gvk);

    let mut object = without_ignored_status(object, resource);
    if let SchemaSource::Builtin { release } = resource.source {
        object = release::check(&object, &resource.schema, release, &mut errors);
    }
    shape::check(&Field::root(&object), resource, &mut errors);
    let shape_error_count = errors.items.len();

    object = with_errors_unknown(object, &errors.items);
    if resource.is_custom {
        object = defaults::prune_and_default(&object, &resource.schema);
    }
    values::check(&Field::root(&object), resource, old, &mut errors);

    object = with_errors_unknown(object, &errors.items[shape_error_count..]);
    rules::check(&Field::root(&object), resource, &mut errors);
    if resource.is_custom {
        cel::check(&object, resource, old, &mut errors);
    }
    errors.finish()
}

/// The server ignores `status` in a write to the object, if it is a subresource or built in.
fn without_ignored_status(object: &Json, resource: &ApiResource) -> Json {
    let has_builtin_status = !resource.is_custom && resource.schema.property("status").is_some();
    if resource.has_status || has_builtin_status {
        object.with_field(&[Step::Key("status".into())], None)
    } else {
        object.clone()
    }
}

/// Makes each field that has an error unknown.
fn with_errors_unknown(mut object: Json, errors: &[FieldError]) -> Json {
    for error in errors {
        if error.kind == FieldErrorKind::DuplicateKey {
            continue;
        }
        // If a key belongs below a parent that is not written, that whole parent becomes unknown.
        // Otherwise its other required fields would be reported as missing.
        let path = intended_path(error);
        let depth = depth_of_first_unwritten(&object, &path);
        object = object.with_field(&path.0[..depth], Some(Json::Unknown));
    }
    object
}

/// Returns the error's path or, for a misspelt or misplaced key, the path that the user meant.
fn intended_path(error: &FieldError) -> FieldPath {
    match (error.kind, &error.edit, error.path.parent()) {
        (FieldErrorKind::UnknownField, Some(FieldEdit::Rename(name)), Some(parent)) => {
            parent.key(name.clone())
        }
        (FieldErrorKind::UnknownField, Some(FieldEdit::Move(destination)), _) => {
            destination.clone()
        }
        _ => error.path.clone(),
    }
}

/// Returns how many steps lead to the first absent or null value on the path, or else all of them.
fn depth_of_first_unwritten(object: &Json, path: &FieldPath) -> usize {
    let mut value = object;
    for (depth, step) in path.0.iter().enumerate() {
        if value.is_null() {
            return depth;
        }
        value = value.child(step).unwrap_or(&Json::Null);
    }
    path.0.len()
}

/// Whether the error may be about a value that the live object has too. A message that quotes one
/// string cannot be about another.
fn may_be_kept(error: &FieldError, object: &Json, old: &Json) -> bool {
    let [text, old_text] = [object, old].map(|body| body.at(&error.path).and_then(Json::as_str));
    let quotes_new_text =
        text.is_some() && text != old_text && error.quoted_paths.contains(&error.path);
    error.kind == FieldErrorKind::InvalidValue && !quotes_new_text
}

/// Whether the server would raise this error for a new object, but not for this update.
fn is_waived_on_update(
    error: &FieldError,
    resource: &ApiResource,
    object: &Json,
    old: &Json,
) -> bool {
    match (resource.gvk.group.as_str(), resource.gvk.kind.as_str()) {
        // A change of type clears the fields that the new type forbids, unless the update changes
        // them too. Mirrors `dropTypeDependentFields` in `pkg/registry/core/service`.
        ("", "Service") => {
            error.kind == FieldErrorKind::InvalidValue
                && error.edit == Some(FieldEdit::Remove)
                && object.at(&error.path) == old.at(&error.path)
        }
        // The class annotation must equal `spec.ingressClassName` only on a create. Mirrors
        // `ValidateIngressUpdate` in `pkg/apis/networking/validation`.
        ("networking.k8s.io", "Ingress") => {
            let class = FieldPath::from_dotted("spec.ingressClassName");
            let is_on_annotation = error.path.0.len() > class.0.len();
            is_on_annotation && error.quoted_paths.contains(&class)
        }
        _ => false,
    }
}
