//! `kubectl_manifest`: one YAML document, applied as `kubectl apply` would apply it.

mod documents;
mod identity;
mod update;
mod wait;

use std::sync::Arc;

use kubetf_finding::{Code, Finding, ProposedFix};
use kubetf_hcl::yaml::{self, Dialect};
use kubetf_hcl::{Data, Entry, Instance, Span, Value};
use kubetf_kubernetes::{ApiResource, FieldPath, Json};

pub(crate) use documents::{DATA_SOURCES, read_data_source};
pub(crate) use identity::{import_id, imported_object, object_in_state};
pub(crate) use update::{field_manager, is_server_side, plan};

use crate::desired::{DesiredObject, Family, PreparedObject};
use crate::state::InstanceState;
use crate::{arguments, untyped};
use kubetf_conversion::{entries, from_json, synthetic_entry, to_json};

/// Mirrors `kubectlManifestSchema` in the provider's `kubernetes/resource_kubectl_manifest.go`.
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

/// These attributes are known only once the object exists.
pub(crate) const IDENTIFIERS: [&str; 3] = ["id", "uid", "live_uid"];

const MAX_ANNOTATION_BYTES: usize = 256 * 1024;

pub(crate) fn desired_object(instance: &Arc<Instance>) -> DesiredObject {
    let mut findings = arguments::check_undeclared("kubectl_manifest", &instance.body, &ARGUMENTS);
    // The provider's forks keep adding arguments, so only a near miss is surely wrong.
    findings.retain(|finding| !finding.fixes.is_empty());
    let written = written_object(instance, &mut findings);
    untyped::desired_object(instance, Family::Kubectl, written, findings)
}

fn written_object(instance: &Instance, findings: &mut Vec<Finding>) -> Value {
    let text = arguments::required(instance, "yaml_body", findings);
    let object = first_document(instance, &text, findings);
    match instance.body.entry("override_namespace") {
        Some(namespace) => with_namespace(object, namespace),
        None => object,
    }
}

/// Mirrors `ParseYAML` in the provider's `yaml/parser.go`.
fn first_document(instance: &Instance, text: &Value, findings: &mut Vec<Finding>) -> Value {
    let argument = arguments::name_span(instance, "yaml_body");
    let unreadable = Value::unknown("`yaml_body` is not a YAML document", argument);
    if matches!(text.data, Data::Object(_) | Data::List(_)) {
        let message = "`yaml_body` must be a string: pass an object through `yamlencode`";
        findings.push(Finding::new(Code::WrongType, argument, message));
        return unreadable;
    }

    let mut documents = match yaml::decode(text, Dialect::Kubernetes) {
        Ok(documents) => documents.into_iter().filter(|document| !document.is_null()),
        Err(error) => {
            let code = if error.exceeds_limit { Code::Limit } else { Code::Syntax };
            findings.push(Finding::new(code, error.span.or(argument), error.message));
            return unreadable;
        }
    };
    let first = documents.next().unwrap_or(unreadable);
    if let Some(second) = documents.next()
        && let Some(kind) = second.entry("kind")
    {
        let message = "kubectl_manifest applies only the first document of `yaml_body`, and drops \
                       this one without a word: split them with kubectl_file_documents";
        findings.push(Finding::new(Code::InvalidValue, kind.key_span.or(argument), message));
    }
    first
}

/// Mirrors `resourceKubectlManifestApply` in the provider's
/// `kubernetes/resource_kubectl_manifest.go`.
fn with_namespace(object: Value, namespace: &Entry) -> Value {
    if namespace.value.is_null() || namespace.value.as_str() == Some("") {
        return object;
    }
    let Some(metadata) = object.entry("metadata") else { return object };
    let namespace = Entry { key: "namespace".into(), ..namespace.clone() };
    with_entry(&object, metadata.with_value(with_entry(&metadata.value, namespace)))
}

fn with_entry(value: &Value, entry: Entry) -> Value {
    let Some(object) = value.as_object() else { return value.clone() };
    let entries = object.entries().iter().cloned().chain([entry]).collect();
    Value::object(entries, object.is_open, value.origin).sensitive_if(value.sensitive)
}

pub(crate) fn prepare(desired: &DesiredObject, kind: Option<&ApiResource>) -> PreparedObject {
    let object = normalize_for_apply(to_json(&desired.written), kind);
    let mut findings = wait::check(&desired.instance, kind);
    findings.extend(check_size(&desired.instance, &object));
    PreparedObject { object, findings, null_objects: Vec::new() }
}

/// A client-side apply keeps a copy of the object in an annotation, which a dry run of the bare
/// object does not show. Mirrors `CreateApplyAnnotation` in kubectl's `pkg/util/apply.go`.
fn check_size(instance: &Instance, object: &Json) -> Option<Finding> {
    let is_client_side = arguments::flag(&instance.body, "server_side_apply") == Some(false);
    if !is_client_side || object.to_string().len() <= MAX_ANNOTATION_BYTES {
        return None;
    }
    let header = instance.block.header;
    let message = "a client-side apply copies the object into an annotation, and this one is over \
                   the 256 KiB that those may hold: set `server_side_apply = true`";
    let fix = ProposedFix::insert_at(header, "server_side_apply", Json::Bool(true));
    Some(Finding::new(Code::InvalidValue, header, message).with_fix(fix))
}

/// Sets the namespace as the kind's scope needs it, and removes `status`, which the server ignores.
///
/// Mirrors `getRestClientFromUnstructured` in the provider's
/// `kubernetes/resource_kubectl_manifest.go`.
fn normalize_for_apply(mut object: Json, kind: Option<&ApiResource>) -> Json {
    let Some(kind) = kind else { return object };
    let Some(metadata) = object.get("metadata").and_then(Json::as_map) else { return object };
    let lacks_namespace = match metadata.get("namespace") {
        Some(namespace) => namespace.is_null() || namespace.as_str() == Some(""),
        None => !metadata.open,
    };

    let namespace = FieldPath::from_dotted("metadata.namespace");
    if !kind.namespaced {
        object = object.with_field(&namespace.0, None);
    } else if lacks_namespace && kind.has_known_scope() {
        object = object.with_field(&namespace.0, Some("default".into()));
    }
    if kind.has_status {
        object = object.with_field(&FieldPath::from_dotted("status").0, None);
    }
    object
}

/// Returns the object that the state's `yaml_body` holds.
pub(crate) fn last_applied(state: &InstanceState, kind: Option<&ApiResource>) -> Option<Json> {
    let text = Value::string(state.string("yaml_body")?, Span::NOWHERE);
    let documents = yaml::decode(&text, Dialect::Kubernetes).ok()?;
    let mut object = to_json(documents.iter().find(|document| !document.is_null())?);
    if let Some(namespace) = state.string("override_namespace") {
        let path = FieldPath::from_dotted("metadata.namespace");
        object = object.with_field(&path.0, Some(namespace.into()));
    }
    Some(normalize_for_apply(object, kind))
}

/// Returns the value of a reference to the resource.
///
/// Mirrors the `CustomizeDiff` of `resourceKubectlManifest` in the provider's
/// `kubernetes/resource_kubectl_manifest.go`.
pub(crate) fn reference(instance: &Instance, state: Option<&InstanceState>) -> Value {
    let mut attributes = entries(&instance.body).to_vec();

    let object = written_object(instance, &mut Vec::new());
    let metadata = object.get("metadata");
    let derived = [
        ("api_version", object.get("apiVersion")),
        ("kind", object.get("kind")),
        ("name", metadata.and_then(|metadata| metadata.get("name"))),
        ("namespace", metadata.and_then(|metadata| metadata.get("namespace"))),
    ];
    for (name, value) in derived {
        if let Some(value) = value {
            attributes.push(synthetic_entry(name, value.clone()));
        }
    }

    if let Some(state) = state
        && last_applied(state, None) == Some(to_json(&object))
    {
        for name in IDENTIFIERS {
            if let Some(value) = state.attributes.get(name) {
                attributes.push(synthetic_entry(name, from_json(value)));
            }
        }
    }
    Value::object(attributes, true, instance.block.header)
}
