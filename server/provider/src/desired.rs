//! The object that a resource instance asks for, and the source text behind each of its fields.

mod family;

use std::sync::Arc;

use kubetf_finding::{Code, Finding};
use kubetf_hcl::{Entry, Instance, Span, Value};
use kubetf_kubernetes::{FieldPath, Gvk, Json, Step, is_secret};
use smol_str::SmolStr;

pub(crate) use family::Family;

use crate::arguments;
use crate::flat_path::{flat_path, is_at_or_below};
use crate::helm::{ReleaseConfig, Rendered};
use kubetf_conversion::child;

#[derive(Debug)]
pub struct DesiredObject {
    pub instance: Arc<Instance>,
    /// This is the object's position among the objects that the instance yields.
    pub index: usize,
    pub family: Family,
    /// A typed resource has the major and minor version of hashicorp/kubernetes here, if its root
    /// module has a lock file.
    pub provider_version: Option<(u32, u32)>,
    /// The error says why the kind is not known.
    pub gvk: Result<Gvk, SmolStr>,
    /// This is what the user wrote, in the API's shape and with the API's names. Each entry keeps
    /// the spans of its argument, block or YAML key. One that the provider adds by itself has
    /// [`Span::NOWHERE`].
    pub written: Value,
    /// These findings need no schema of the kind. They are about the resource's own arguments, and
    /// about YAML that does not parse.
    pub findings: Vec<Finding>,
    pub(crate) release_config: Option<Box<ReleaseConfig>>,
    pub(crate) rendered: Option<Box<Rendered>>,
}

/// Where a field is written.
#[derive(Clone, Copy, Debug)]
pub struct FieldLocation {
    /// This is the field's key. If the field is not written, it is the key of the nearest enclosing
    /// field that is.
    pub key: Span,
    /// This is the expression at that key.
    pub expression: Span,
    /// The value came from here, which may be a variable, a local or a file.
    pub origin: Span,
    /// This is false if `key` belongs to an enclosing field.
    pub is_exact: bool,
}

impl DesiredObject {
    /// This is set if the object is a Helm release.
    pub fn release_config(&self) -> Option<&ReleaseConfig> {
        self.release_config.as_deref()
    }

    /// This is set if the object comes from a release's chart.
    pub fn rendered(&self) -> Option<&Rendered> {
        self.rendered.as_deref()
    }

    pub fn locate(&self, path: &FieldPath) -> FieldLocation {
        let mut location = FieldLocation {
            key: self.object_argument().map_or(self.instance.block.header, |entry| entry.key_span),
            expression: self.written.origin,
            origin: self.written.origin,
            is_exact: true,
        };
        let mut value = &self.written;
        for step in &path.0 {
            let Some((child_location, child)) = locate_child(value, step, path) else {
                location.is_exact = false;
                break;
            };
            if child_location.key.is_nowhere() {
                location.is_exact = false;
            } else {
                location = child_location;
            }
            value = child;
        }
        location
    }

    /// Returns the argument that holds the whole object. A typed resource has none.
    pub(crate) fn object_argument(&self) -> Option<&Entry> {
        let body = &self.instance.body;
        body.entry("manifest").or_else(|| body.entry("yaml_body"))
    }

    /// Returns the YAML if all of it is known and it does not parse. Once it is corrected, the
    /// object can only be of a kind that this text names.
    pub fn unparsable_yaml(&self) -> Option<&str> {
        if !self.findings.iter().any(|finding| finding.code == Code::Syntax) {
            return None;
        }
        self.instance.body.get("yaml_body")?.as_str()
    }

    pub(crate) fn finding_at(
        &self,
        code: Code,
        path: &FieldPath,
        message: impl Into<String>,
    ) -> Finding {
        Finding { path: Some(path.clone()), ..Finding::new(code, self.locate(path).key, message) }
    }

    /// Whether the field, configured or live, is or holds something that must not be shown.
    pub fn is_sensitive(&self, path: &FieldPath) -> bool {
        // An object of an unknown kind may be a Secret.
        let is_secret_data = match &self.gvk {
            Ok(gvk) => is_secret(gvk, path),
            Err(_) => is_secret(&Gvk::new("v1", "Secret"), path),
        };
        is_secret_data || is_marked(&self.written, &path.0) || self.is_in_sensitive_fields(path)
    }

    /// Whether the `sensitive_fields` of a `kubectl_manifest` overlap the field, or may do so.
    pub(crate) fn is_in_sensitive_fields(&self, path: &FieldPath) -> bool {
        let Some(list) = arguments::non_null(&self.instance.body, "sensitive_fields") else {
            return false;
        };
        let Some(fields) = arguments::strings(list) else { return true };
        let path = flat_path(path);
        fields.iter().any(|field| {
            path.is_empty() || is_at_or_below(&path, field) || is_at_or_below(field, &path)
        })
    }
}

/// Follows one step of `path`.
fn locate_child<'a>(
    value: &'a Value,
    step: &Step,
    path: &FieldPath,
) -> Option<(FieldLocation, &'a Value)> {
    let (key, expression, child) = match step {
        Step::Key(key) => {
            let entry = string_data_entry(value, key, path).or_else(|| value.entry(key))?;
            (entry.key_span, entry.value_span, &entry.value)
        }
        Step::Index(index) => {
            let item = value.as_items()?.get(*index)?;
            (item.origin, item.origin, item)
        }
    };
    Some((FieldLocation { key, expression, origin: child.origin, is_exact: true }, child))
}

/// A key of a Secret's `data` may be written in its `stringData`.
fn string_data_entry<'a>(value: &'a Value, key: &str, path: &FieldPath) -> Option<&'a Entry> {
    let [Step::Key(top), Step::Key(name)] = path.0.as_slice() else { return None };
    if top != "data" || key != "data" {
        return None;
    }
    value.entry("stringData").filter(|entry| entry.value.get(name).is_some())
}

fn is_marked(value: &Value, path: &[Step]) -> bool {
    let Some((step, rest)) = path.split_first() else { return value.contains_sensitive() };
    value.sensitive || child(value, step).is_some_and(|child| is_marked(child, rest))
}

/// The object as the provider would create it.
#[derive(Debug)]
pub struct PreparedObject {
    /// Scalars are converted as the family converts them, and stay as written if that fails. Keys
    /// that the schema lacks are still there. Indexes are those of [`DesiredObject::written`].
    pub object: Json,
    /// These findings come from the provider's quirks, and not from the kind's schema.
    pub findings: Vec<Finding>,
    /// These fields are written as null, and the provider sends them as `{}`.
    pub null_objects: Vec<FieldPath>,
}

impl PreparedObject {
    /// Whether the field is a null that the provider takes out, so that the server never sees it.
    pub fn drops_null_at(&self, path: &FieldPath) -> bool {
        self.object.at(path) == Some(&Json::Null) && is_reported_at_or_above(&self.findings, path)
    }
}

pub(crate) fn is_reported_at(findings: &[Finding], path: &FieldPath) -> bool {
    findings.iter().any(|finding| finding.path.as_ref() == Some(path))
}

pub(crate) fn is_reported_at_or_above(findings: &[Finding], path: &FieldPath) -> bool {
    let mut reported = findings.iter().filter_map(|finding| finding.path.as_ref());
    reported.any(|reported| path.starts_with(reported))
}
