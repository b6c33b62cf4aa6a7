//! The object that a resource instance asks for, and the place in the source behind each of its
//! fields.

use std::sync::Arc;

use kubetf_finding::{Code, Finding};
use kubetf_hcl::{Instance, Span, Value};
use kubetf_kubernetes::{FieldPath, Gvk, Json, Step, is_secret};
use smol_str::SmolStr;

use crate::kubectl;

#[derive(Debug)]
pub struct DesiredObject {
    pub instance: Arc<Instance>,
    /// Its position among the objects that the instance yields.
    pub index: usize,
    pub family: Family,
    /// The major and minor version of hashicorp/kubernetes, for a typed resource whose root has a
    /// lock file.
    pub provider_version: Option<(u32, u32)>,
    /// The kind, or why it is not known.
    pub gvk: Result<Gvk, SmolStr>,
    /// What the user wrote, in the API's shape and with the API's names. Each entry keeps the spans
    /// of the argument, block or YAML key behind it; one that the provider adds by itself has
    /// [`Span::NOWHERE`].
    pub written: Value,
    /// Faults that the provider finds with no schema of the kind: its own arguments, and YAML that
    /// does not parse.
    pub findings: Vec<Finding>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Manifest,
    Typed,
    /// Manages some fields of an object that something else creates.
    Partial,
    Kubectl,
}

/// Where a field is written.
#[derive(Clone, Copy, Debug)]
pub struct FieldLocation {
    /// The field's key, or else that of the nearest enclosing field that is written.
    pub key: Span,
    /// The expression at that key.
    pub expression: Span,
    /// Where the value came from.
    pub origin: Span,
    /// False where `key` is an enclosing field's.
    pub is_exact: bool,
}

impl DesiredObject {
    pub fn locate(&self, path: &FieldPath) -> FieldLocation {
        let whole =
            ["manifest", "yaml_body"].into_iter().find_map(|name| self.instance.body.entry(name));
        let header = whole.map_or(self.instance.block.header, |entry| entry.key_span);
        let mut place = FieldLocation {
            key: header,
            expression: self.written.origin,
            origin: self.written.origin,
            is_exact: true,
        };
        let mut value = &self.written;
        for step in &path.0 {
            let next = match step {
                Step::Key(key) => entry(value, key, path)
                    .map(|entry| (entry.key_span, entry.value_span, &entry.value)),
                Step::Index(index) => value
                    .as_items()
                    .and_then(|items| items.get(*index))
                    .map(|item| (item.origin, item.origin, item)),
            };
            let Some((key, expression, below)) = next else {
                return FieldLocation { is_exact: false, ..place };
            };
            place = match key.is_nowhere() {
                true => FieldLocation { is_exact: false, ..place },
                false => FieldLocation { key, expression, origin: below.origin, is_exact: true },
            };
            value = below;
        }
        place
    }

    /// The YAML, if it is all known and does not parse. Once mended, it can only be of a kind that
    /// it names.
    pub fn unparsable_yaml(&self) -> Option<&str> {
        let is_broken = self.findings.iter().any(|fault| fault.code == Code::Syntax);
        self.instance.body.get("yaml_body").filter(|_| is_broken)?.as_str()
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
        let is_secret = match &self.gvk {
            Ok(gvk) => is_secret(gvk, path),
            Err(_) => is_secret(&Gvk::new("v1", "Secret"), path),
        };
        is_secret
            || is_marked(&self.written, &path.0)
            || kubectl::is_in_sensitive_fields(self, path)
    }
}

/// A key of a Secret's `data` may be written in its `stringData`.
fn entry<'a>(value: &'a Value, key: &str, path: &FieldPath) -> Option<&'a kubetf_hcl::Entry> {
    let plain = || match path.0.as_slice() {
        [Step::Key(data), Step::Key(name)] if data == "data" && key == "data" => {
            value.entry("stringData").filter(|plain| plain.value.get(name).is_some())
        }
        _ => None,
    };
    plain().or_else(|| value.entry(key))
}

fn is_marked(value: &Value, path: &[Step]) -> bool {
    let Some((step, rest)) = path.split_first() else { return value.contains_sensitive() };
    value.sensitive
        || crate::convert::child(value, step).is_some_and(|below| is_marked(below, rest))
}

/// The object as the provider would create it.
#[derive(Debug)]
pub struct PreparedObject {
    /// Scalars are converted as the family converts them; one that cannot be stays as written.
    /// Keys that the schema lacks are still there. Indexes are those of [`Desired::written`].
    pub object: Json,
    /// Faults that come from the provider's habits, not from the kind's schema.
    pub findings: Vec<Finding>,
    /// The fields that are written as null, and that the provider sends as `{}`.
    pub null_objects: Vec<FieldPath>,
}

impl PreparedObject {
    /// Whether the field is a null that the provider takes out, so that the server never sees it.
    pub fn drops_null_at(&self, path: &FieldPath) -> bool {
        let mut quirks = self.findings.iter().filter_map(|finding| finding.path.as_ref());
        self.object.at(path) == Some(&Json::Null) && quirks.any(|quirk| path.starts_with(quirk))
    }
}
