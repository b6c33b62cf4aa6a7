//! `kubectl_manifest`: one YAML document, applied as `kubectl apply` would apply it.

mod documents;
mod update;
mod wait;

use std::sync::Arc;

use kubetf_finding::{Code, Finding, ProposedFix};
use kubetf_hcl::yaml::{self, Dialect};
use kubetf_hcl::{Data, Entry, Instance, Value};
use kubetf_kubernetes::{ApiResource, FieldPath, Gvk, Json, ObjectRef, Step};
use smol_str::SmolStr;

pub(crate) use documents::{DATA_SOURCES, documents};
pub(crate) use update::{applied, field_manager, forecast, ignores, is_server_side};

use crate::convert::{from_json, synthetic_entry, to_json};
use crate::desired::{DesiredObject, Family, PreparedObject};
use crate::state::InstanceState;
use crate::{arguments, untyped};

const ARGUMENTS: [&str; 16] = [
    "yaml_body",
    "apply_only",
    "delete_cascade",
    "field_manager",
    "force_conflicts",
    "force_new",
    "ignore_fields",
    "override_namespace",
    "sensitive_fields",
    "server_side_apply",
    "timeouts",
    "upgrade_api_version",
    "validate_schema",
    "wait",
    "wait_for",
    "wait_for_rollout",
];

pub(crate) fn desire(instance: &Arc<Instance>) -> DesiredObject {
    // The forks keep adding arguments, so only a near miss is surely wrong.
    let undeclared = arguments::undeclared("kubectl_manifest", &instance.body, &ARGUMENTS);
    let mut findings: Vec<_> = undeclared.filter(|fault| !fault.fixes.is_empty()).collect();
    let written = written(instance, &mut findings);
    let gvk = untyped::gvk(&written);
    let mut desired = DesiredObject {
        instance: instance.clone(),
        index: 0,
        family: Family::Kubectl,
        provider_version: None,
        gvk,
        written,
        findings,
    };
    desired.findings.extend(untyped::identity_faults(&desired));
    desired
}

fn written(instance: &Instance, findings: &mut Vec<Finding>) -> Value {
    let text = arguments::required(instance, "yaml_body", findings);
    with_namespace(
        first_document(instance, &text, findings),
        instance.body.entry("override_namespace"),
    )
}

fn first_document(instance: &Instance, text: &Value, findings: &mut Vec<Finding>) -> Value {
    let argument =
        instance.body.entry("yaml_body").map_or(instance.block.header, |entry| entry.key_span);
    let unreadable = Value::unknown("`yaml_body` is not a YAML document", argument);
    if matches!(text.data, Data::Object(_) | Data::List(_)) {
        let message = "`yaml_body` must be a string: pass an object through `yamlencode`";
        findings.push(Finding::new(Code::WrongType, argument, message));
        return unreadable;
    }
    match yaml::decode(text, Dialect::Kubernetes) {
        Ok(documents) => {
            let mut documents = documents.into_iter().filter(|document| !document.is_null());
            let first = documents.next().unwrap_or(unreadable);
            if let Some(kind) = documents.next().as_ref().and_then(|second| second.entry("kind")) {
                let message = "kubectl_manifest applies only the first document of `yaml_body`, and drops this one \
                               without a word: split them with kubectl_file_documents";
                findings.push(Finding::new(
                    Code::InvalidValue,
                    kind.key_span.or(argument),
                    message,
                ));
            }
            first
        }
        Err(error) => {
            let kind = if error.exceeds_limit { Code::Limit } else { Code::Syntax };
            findings.push(Finding::new(kind, error.span.or(argument), error.message));
            unreadable
        }
    }
}

fn with_namespace(object: Value, replacement: Option<&Entry>) -> Value {
    let replacement =
        replacement.filter(|entry| !entry.value.is_null() && entry.value.as_str() != Some(""));
    let (Some(replacement), Some(metadata)) = (replacement, object.entry("metadata")) else {
        return object;
    };
    let namespace = Entry { key: "namespace".into(), ..replacement.clone() };
    with_entry(&object, metadata.with_value(with_entry(&metadata.value, namespace)))
}

fn with_entry(value: &Value, entry: Entry) -> Value {
    let Some(object) = value.as_object() else { return value.clone() };
    let entries = object.entries().iter().cloned().chain([entry]).collect();
    Value::object(entries, object.is_open, value.origin).sensitive_if(value.sensitive)
}

pub(crate) fn prepare(desired: &DesiredObject, kind: Option<&ApiResource>) -> PreparedObject {
    let object = normalize_for_apply(to_json(&desired.written), kind);
    let mut findings = wait::faults(&desired.instance, kind);
    findings.extend(oversize(&desired.instance, &object));
    PreparedObject { object, findings, null_objects: Vec::new() }
}

/// A client-side apply keeps a copy of the object in an annotation. A dry run of the bare object
/// does not show that.
fn oversize(instance: &Instance, object: &Json) -> Option<Finding> {
    const MOST_BYTES: usize = 256 * 1024;
    let is_client_side = arguments::flag(&instance.body, "server_side_apply") == Some(false);
    let message = "a client-side apply copies the object into an annotation, and this one is over the 256 KiB that \
                   those may hold: set `server_side_apply = true`";
    (is_client_side && object.to_string().len() > MOST_BYTES).then(|| {
        let mend =
            ProposedFix::insert_at(instance.block.header, "server_side_apply", Json::Bool(true));
        Finding::new(Code::InvalidValue, instance.block.header, message).with_fixes([mend])
    })
}

/// The namespace as the scope needs it, and no `status`, which the server ignores.
fn normalize_for_apply(object: Json, kind: Option<&ApiResource>) -> Json {
    let namespace = FieldPath::from_dotted("metadata.namespace");
    let Some((kind, metadata)) = kind.zip(object.get("metadata").and_then(Json::as_map)) else {
        return object;
    };
    let is_unset = metadata
        .get("namespace")
        .map_or(!metadata.open, |set| *set == Json::Null || set.as_str() == Some(""));
    let object = match (kind.namespaced, is_unset) {
        (false, _) => object.with_field(&namespace.0, None),
        (true, true) => object.with_field(&namespace.0, Some("default".into())),
        (true, false) => object,
    };
    if kind.has_status {
        object.with_field(&FieldPath::from_dotted("status").0, None)
    } else {
        object
    }
}

/// A path as `ignore_fields` and `sensitive_fields` spell it: every step after a dot, and nothing
/// quoted.
pub fn flat_path(path: &FieldPath) -> String {
    let step = |step: &Step| match step {
        Step::Key(key) => key.to_string(),
        Step::Index(index) => index.to_string(),
    };
    path.0.iter().map(step).collect::<Vec<_>>().join(".")
}

pub(crate) fn is_at_or_below(flat: &str, prefix: &str) -> bool {
    flat.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

pub(crate) fn is_in_sensitive_fields(desired: &DesiredObject, path: &FieldPath) -> bool {
    let Some(listed) = arguments::non_null(&desired.instance.body, "sensitive_fields") else {
        return false;
    };
    let flat = flat_path(path);
    let overlaps = |listed: &&str| {
        flat.is_empty() || is_at_or_below(&flat, listed) || is_at_or_below(listed, &flat)
    };
    arguments::strings(listed).is_none_or(|listed| listed.iter().any(overlaps))
}

/// The namespace is as written, so it is absent for `default` and may be set on a cluster-scoped
/// kind.
pub(crate) fn recorded_object(recorded: &InstanceState) -> Option<(ObjectRef, Option<SmolStr>)> {
    let text =
        |name| recorded.attributes.get(name).and_then(Json::as_str).filter(|text| !text.is_empty());
    let object = ObjectRef {
        gvk: Gvk::new(text("api_version")?, text("kind")?),
        namespace: text("namespace").map(SmolStr::from),
        name: text("name")?.into(),
    };
    Some((object, text("live_uid").or(text("uid")).map(SmolStr::from)))
}

/// The object that an ID of the form `apiVersion//kind//name//namespace` names, if it is of the
/// target's kind.
pub(crate) fn imported(id: &Value, target: &ObjectRef) -> Option<ObjectRef> {
    let parts: Vec<_> = id.as_str()?.split("//").collect();
    let (kind, name, namespace) = match (parts.as_slice(), &target.namespace) {
        ([_, kind, name], None) => (kind, name, None),
        ([_, kind, name, namespace], Some(_)) => (kind, name, Some(SmolStr::from(*namespace))),
        _ => return None,
    };
    if id.contains_sensitive() || *kind != target.gvk.kind || name.is_empty() {
        return None;
    }
    Some(ObjectRef { gvk: target.gvk.clone(), namespace, name: (*name).into() })
}

/// The attributes that are known once the object exists.
pub(crate) const IDENTIFIERS: [&str; 3] = ["id", "uid", "live_uid"];

pub(crate) fn reference(instance: &Instance, recorded: Option<&InstanceState>) -> Value {
    let written = written(instance, &mut Vec::new());
    let metadata = |name| written.get("metadata")?.get(name);
    let derived = [
        ("api_version", written.get("apiVersion")),
        ("kind", written.get("kind")),
        ("name", metadata("name")),
        ("namespace", metadata("namespace")),
    ];
    let derived =
        derived.into_iter().filter_map(|(name, value)| Some(synthetic_entry(name, value?.clone())));
    let mut entries =
        instance.body.as_object().map(|body| body.entries().to_vec()).unwrap_or_default();
    entries.extend(derived);
    if let Some(recorded) =
        recorded.filter(|recorded| applied(recorded, None) == Some(to_json(&written)))
    {
        for name in IDENTIFIERS {
            entries.extend(
                recorded.attributes.get(name).map(|value| synthetic_entry(name, from_json(value))),
            );
        }
    }
    Value::object(entries, true, instance.block.header)
}
