//! What `kubernetes_manifest` and `kubectl_manifest` share: the user writes the object itself.

use kubetf_finding::{Code, Finding, ProposedFix};
use kubetf_hcl::{Data, Instance, Value};
use kubetf_kubernetes::{ApiResource, FieldPath, Gvk, Json, nearest, stored_form};
use smol_str::{SmolStr, format_smolstr};

use crate::arguments;
use crate::desired::DesiredObject;

/// Metadata that the server sets, and that neither provider compares.
const SERVER_METADATA: [&str; 6] =
    ["uid", "creationTimestamp", "resourceVersion", "generation", "selfLink", "managedFields"];

pub(crate) fn gvk(written: &Value) -> Result<Gvk, SmolStr> {
    let part = |name: &str| match (&written.data, written.get(name).map(|value| &value.data)) {
        (_, Some(Data::String(text))) => Ok(text.text.clone()),
        (Data::Unknown(unknown), _) | (_, Some(Data::Unknown(unknown))) => {
            Err(unknown.reason.text.clone())
        }
        _ => Err(format_smolstr!("`{name}` is not known")),
    };
    Ok(Gvk::new(&part("apiVersion")?, &part("kind")?))
}

/// Faults of an object that lacks what both providers need before they ask the cluster anything.
pub(crate) fn identity_faults(desired: &DesiredObject) -> Vec<Finding> {
    let root = FieldPath::default();
    let object = match &desired.written.data {
        Data::Object(object) if !object.is_open => object,
        Data::Object(_) | Data::Unknown(_) => return Vec::new(),
        other => {
            return vec![desired.finding_at(
                Code::WrongType,
                &root,
                not_an_object(&desired.instance, other),
            )];
        }
    };
    let fault = |name: &str| {
        let path = root.key(name);
        match object.entry(name).map(|entry| &entry.value.data) {
            // A list of objects has none, and its kind is the fault.
            None if name == "metadata" && object.entry("items").is_some() => None,
            None | Some(Data::Null) => Some(absent(desired, name)),
            Some(Data::String(_) | Data::Unknown(_)) => None,
            Some(_) if name == "metadata" => None,
            Some(_) => Some(desired.finding_at(
                Code::WrongType,
                &path,
                format!("`{name}` must be a string"),
            )),
        }
    };
    ["apiVersion", "kind", "metadata"]
        .into_iter()
        .filter_map(fault)
        .chain(unnamed(desired))
        .collect()
}

/// The API would make a name up, but an apply must say which object it is about.
fn unnamed(desired: &DesiredObject) -> Option<Finding> {
    let metadata = desired.written.get("metadata")?;
    let is_set = |name| arguments::non_null(metadata, name).is_some();
    (!metadata.as_object()?.is_open && is_set("generateName") && !is_set("name")).then(|| {
        let resource_type = &desired.instance.address.resource_type;
        let message = format!(
            "{resource_type} needs `metadata.name`: it cannot apply with `generateName` alone"
        );
        desired.finding_at(Code::MissingField, &FieldPath::from_dotted("metadata.name"), message)
    })
}

fn not_an_object(instance: &Instance, data: &Data) -> String {
    match (instance.address.resource_type.as_str(), data) {
        ("kubernetes_manifest", Data::String(_)) => {
            "`manifest` must be an object: pass YAML through `yamldecode`"
        }
        ("kubernetes_manifest", _) => {
            "`manifest` must be one object, with `apiVersion`, `kind` and `metadata`"
        }
        _ => "`yaml_body` must hold one YAML mapping, with `apiVersion`, `kind` and `metadata`",
    }
    .to_owned()
}

fn absent(desired: &DesiredObject, name: &str) -> Finding {
    let root = FieldPath::default();
    let keys = desired.written.as_object().map(|object| object.entries()).unwrap_or_default();
    let others =
        keys.iter().map(|entry| entry.key.as_str()).filter(|key| *key != name && *key != "data");
    match nearest(name, others) {
        Some(key) => {
            let message =
                format!("`{key}` is not a field of a Kubernetes object; did you mean `{name}`?");
            let finding = desired.finding_at(Code::UnknownField, &root.key(key), message);
            let rename = ProposedFix::rename_at(finding.span, name);
            finding.with_fix(rename)
        }
        None => desired.finding_at(
            Code::MissingField,
            &root.key(name),
            format!("the object has no `{name}`"),
        ),
    }
}

/// The object as the server would store it, which is the form that compares with a live one.
pub(crate) fn as_stored(object: &Json, kind: Option<&ApiResource>) -> Json {
    kind.map_or_else(|| object.clone(), |kind| stored_form::normalize(object, kind))
}

pub(crate) fn is_server_set(path: &FieldPath) -> bool {
    use kubetf_kubernetes::Step::Key;
    match path.0.as_slice() {
        [Key(top)] => matches!(top.as_str(), "status" | "apiVersion" | "kind"),
        [Key(top), Key(name)] => top == "metadata" && SERVER_METADATA.contains(&name.as_str()),
        _ => false,
    }
}
