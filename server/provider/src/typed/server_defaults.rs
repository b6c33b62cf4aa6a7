//! What the API server puts into the fields that the provider marks as computed. A default has the
//! same field manager as a written value, so only its content tells them apart.

use kubetf_kubernetes::{FieldPath, Json, defaults};
use serde_json::json;
use smol_str::SmolStr;

/// The server chooses these, or they are left to others on purpose.
const NEVER_MISSED: [&str; 10] = [
    "apiGroup",
    "clusterIP",
    "clusterIPs",
    "healthCheckNodePort",
    "ipFamilies",
    "nodePort",
    "replicas",
    "selector",
    "storageClassName",
    "volumeName",
];

/// Whether the field `name` of `parent` may have this value though it was never written.
pub(super) fn explains(name: &str, value: &Json, parent: &Json, object: &Json) -> bool {
    // The server copies these from a neighbour, key by key.
    let is_copied_from = |value: &Json, sources: &[Option<&Json>]| {
        value
            .entries()
            .iter()
            .all(|(key, own)| sources.iter().flatten().any(|source| source.get(key) == Some(own)))
    };
    match name {
        _ if NEVER_MISSED.contains(&name) => true,
        "labels" => is_copied_from(value, &[object.at_dotted("spec.template.metadata.labels")]),
        "requests" if kind(object) == "Pod" => is_copied_from(value, &[parent.get("limits")]),
        // The provider sends an empty one unasked, and the server fills it in.
        "behavior" => {
            value.entries().iter().all(|(key, rules)| explains(key, rules, value, object))
        }
        "defaultRequest" => is_copied_from(value, &[parent.get("default"), parent.get("min")]),
        "ipFamilyPolicy" if parent.get("selector").is_none() => true,
        "serviceAccountName" => value.as_str() == Some("default"),
        _ => default(name, parent, object).as_ref() == Some(value),
    }
}

/// Returns a value to write, so that the field is as if it had never been set.
pub(super) fn reset(name: &str, parent: &Json, object: &Json) -> Option<Json> {
    match name {
        "resources" => to_json(json!({ "limits": {}, "requests": {} })),
        "limits" | "requests" | "data" | "nodeSelector" => to_json(json!({})),
        "serviceAccountName" => Some("default".into()),
        // The provider would send a window of zero, where the controller's default is five minutes.
        "scaleDown" => {
            let window = FieldPath::from_dotted("stabilizationWindowSeconds");
            Some(default(name, parent, object)?.with_field(&window.0, Some(Json::Int(300))))
        }
        _ => default(name, parent, object),
    }
}

/// The type under which [`defaults::of_field`] knows each of these fields.
const OWNERS: [(&str, &str); 18] = [
    ("completionMode", "JobSpec"),
    ("dnsPolicy", "PodSpec"),
    ("externalTrafficPolicy", "ServiceSpec"),
    ("imagePullPolicy", "Container"),
    ("internalTrafficPolicy", "ServiceSpec"),
    ("keyring", "RBDVolumeSource"),
    ("kind", "AzureDiskVolumeSource"),
    ("persistentVolumeClaimRetentionPolicy", "StatefulSetSpec"),
    ("podManagementPolicy", "StatefulSetSpec"),
    ("revisionHistoryLimit", "DeploymentSpec"),
    ("scaleDown", "HorizontalPodAutoscalerBehavior"),
    ("scaleUp", "HorizontalPodAutoscalerBehavior"),
    ("schedulerName", "PodSpec"),
    ("targetPort", "ServicePort"),
    ("terminationGracePeriodSeconds", "PodSpec"),
    ("terminationMessagePolicy", "Container"),
    ("timeoutSeconds", "ClientIPConfig"),
    ("volumeMode", "PersistentVolumeClaimSpec"),
];

/// A block's default is given whole here, with the defaults of its own fields.
fn default(name: &str, parent: &Json, object: &Json) -> Option<Json> {
    if let Some((_, owner)) = OWNERS.iter().find(|(field, _)| *field == name) {
        return defaults::of_field(owner, name, parent);
    }
    let with_default = |key: &str| Some((key.into(), default(key, parent, object)?));
    let block = |members: &[Option<(SmolStr, Json)>]| {
        Some(Json::Map(members.iter().flatten().cloned().collect()))
    };
    match name {
        "clientIP" => block(&[with_default("timeoutSeconds")]),
        "ipFamilyPolicy" => Some("SingleStack".into()),
        "metrics" => {
            let target = json!({ "type": "Utilization", "averageUtilization": 80 });
            to_json(
                json!([{ "type": "Resource", "resource": { "name": "cpu", "target": target } }]),
            )
        }
        "restartPolicy" if parent.get("containers").is_some() => Some("Always".into()),
        "rollingUpdate" if kind(object) == "DaemonSet" => {
            defaults::of_field("DaemonSetUpdateStrategy", name, parent)
        }
        "rollingUpdate" => defaults::of_field("DeploymentStrategy", name, parent),
        "scope" => Some("Cluster".into()),
        "sessionAffinityConfig" => block(&[with_default("clientIP")]),
        "strategy" | "updateStrategy" => {
            block(&[Some(("type".into(), "RollingUpdate".into())), with_default("rollingUpdate")])
        }
        "targetCPUUtilizationPercentage" => Some(Json::Int(80)),
        _ => None,
    }
}

fn kind(object: &Json) -> &str {
    object.get("kind").and_then(Json::as_str).unwrap_or_default()
}

fn to_json(value: serde_json::Value) -> Option<Json> {
    serde_json::from_value(value).ok()
}
