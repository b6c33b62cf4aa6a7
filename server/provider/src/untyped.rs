//! What `kubernetes_manifest` and `kubectl_manifest` share: the user writes the object itself.

mod uncompared;

use std::sync::Arc;

use kubetf_finding::{Code, Finding, ProposedFix};
use kubetf_hcl::{Data, Instance, Value};
use kubetf_kubernetes::{ApiResource, FieldPath, Gvk, Json, Step, nearest, stored_form};
use smol_str::{SmolStr, format_smolstr};

pub(crate) use uncompared::uncompared_fields;

use crate::arguments;
use crate::desired::{DesiredObject, Family};
use kubetf_conversion::{entries, is_closed_object};

/// The server sets this metadata, and neither provider compares it.
const UNCOMPARED_METADATA: [&str; 6] =
    ["uid", "creationTimestamp", "resourceVersion", "generation", "selfLink", "managedFields"];

/// `findings` holds what the family has found in the resource's own arguments.
pub(crate) fn desired_object(
    instance: &Arc<Instance>,
    family: Family,
    written: Value,
    findings: Vec<Finding>,
) -> DesiredObject {
    let mut desired = DesiredObject {
        instance: instance.clone(),
        index: 0,
        family,
        provider_version: None,
        gvk: gvk(&written),
        written,
        findings,
        release_config: None,
        rendered: None,
    };
    desired.findings.extend(check_identity(&desired));
    desired
}

fn gvk(object: &Value) -> Result<Gvk, SmolStr> {
    Ok(Gvk::new(string_field(object, "apiVersion")?, string_field(object, "kind")?))
}

/// The error says why the field is not known.
fn string_field<'a>(object: &'a Value, name: &str) -> Result<&'a str, SmolStr> {
    match (&object.data, object.get(name).map(|value| &value.data)) {
        (_, Some(Data::String(text))) => Ok(&text.text),
        (Data::Unknown(unknown), _) | (_, Some(Data::Unknown(unknown))) => {
            Err(unknown.reason.text.clone())
        }
        _ => Err(format_smolstr!("`{name}` is not known")),
    }
}

pub(crate) fn is_secret(object: &Value) -> bool {
    gvk(object).is_ok_and(|gvk| gvk.is("", "Secret"))
}

/// Checks what both providers need before they ask the cluster anything.
///
/// Mirrors `ValidateResourceTypeConfig` in the Kubernetes provider's
/// `manifest/provider/validate.go`, and `ParseYAML` in the kubectl provider's `yaml/parser.go`.
fn check_identity(desired: &DesiredObject) -> Vec<Finding> {
    match &desired.written.data {
        Data::Object(object) if !object.is_open => {
            let required = ["apiVersion", "kind", "metadata"].into_iter();
            let findings = required.filter_map(|name| check_required_field(desired, name));
            findings.chain(check_generate_name(desired)).collect()
        }
        Data::Object(_) | Data::Unknown(_) => Vec::new(),
        _ => vec![not_an_object(desired)],
    }
}

fn check_required_field(desired: &DesiredObject, name: &str) -> Option<Finding> {
    match desired.written.get(name).map(|value| &value.data) {
        // A list of objects has no metadata, and the finding about it is on its kind.
        None if name == "metadata" && desired.written.get("items").is_some() => None,
        None | Some(Data::Null) => Some(missing_field(desired, name)),
        Some(Data::String(_) | Data::Unknown(_)) => None,
        Some(_) if name == "metadata" => None,
        Some(_) => {
            let message = format!("`{name}` must be a string");
            Some(desired.finding_at(Code::WrongType, &FieldPath::from_dotted(name), message))
        }
    }
}

/// The API would make up a name, but an apply must say which object it is about.
fn check_generate_name(desired: &DesiredObject) -> Option<Finding> {
    let metadata = desired.written.get("metadata")?;
    if !is_closed_object(metadata)
        || arguments::non_null(metadata, "generateName").is_none()
        || arguments::non_null(metadata, "name").is_some()
    {
        return None;
    }
    if desired.rendered().is_some_and(|rendered| !rendered.is_owned()) {
        return None;
    }
    let resource_type = &desired.instance.address.resource_type;
    let message =
        format!("{resource_type} needs `metadata.name`: it cannot apply with `generateName` alone");
    Some(desired.finding_at(Code::MissingField, &FieldPath::from_dotted("metadata.name"), message))
}

fn not_an_object(desired: &DesiredObject) -> Finding {
    let message = match (desired.family, &desired.written.data) {
        (Family::Manifest, Data::String(_)) => {
            "`manifest` must be an object: pass YAML through `yamldecode`"
        }
        (Family::Manifest, _) => {
            "`manifest` must be one object, with `apiVersion`, `kind` and `metadata`"
        }
        _ => "`yaml_body` must hold one YAML mapping, with `apiVersion`, `kind` and `metadata`",
    };
    desired.finding_at(Code::WrongType, &FieldPath::default(), message)
}

fn missing_field(desired: &DesiredObject, name: &str) -> Finding {
    let root = FieldPath::default();
    // `data` is a field of its own, and no misspelling of `metadata`.
    let other_keys = entries(&desired.written)
        .iter()
        .map(|entry| entry.key.as_str())
        .filter(|key| *key != name && *key != "data");
    let Some(key) = nearest(name, other_keys) else {
        let message = format!("the object has no `{name}`");
        return desired.finding_at(Code::MissingField, &root.key(name), message);
    };

    let message = format!("`{key}` is not a field of a Kubernetes object; did you mean `{name}`?");
    let finding = desired.finding_at(Code::UnknownField, &root.key(key), message);
    let fix = ProposedFix::rename_at(finding.span, name);
    finding.with_fix(fix)
}

/// Returns the object as the server would store it, which is the form to compare with a live one.
pub(crate) fn as_stored(object: &Json, kind: Option<&ApiResource>) -> Json {
    match kind {
        Some(kind) => stored_form::normalize(object, kind),
        None => object.clone(),
    }
}

/// Mirrors `RemoveServerSideFields` in the Kubernetes provider's `manifest/provider/resource.go`.
/// `apiVersion` and `kind` count too, since they only select the object.
pub(crate) fn is_server_set(path: &FieldPath) -> bool {
    match path.0.as_slice() {
        [Step::Key(top)] => matches!(top.as_str(), "status" | "apiVersion" | "kind"),
        [Step::Key(top), Step::Key(name)] => {
            top == "metadata" && UNCOMPARED_METADATA.contains(&name.as_str())
        }
        _ => false,
    }
}
