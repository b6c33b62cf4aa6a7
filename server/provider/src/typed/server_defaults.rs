//! What the API server puts into the fields that the provider marks as computed. A default has the
//! same field manager as a written value, so only its content tells them apart.

use kubetf_kubernetes::Json;
use serde_json::json;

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
        "scaleDown" => to_json(json!({
            "selectPolicy": "Max",
            "stabilizationWindowSeconds": 300,
            "policies": [scaling_policy("Percent", 100)],
        })),
        _ => default(name, parent, object),
    }
}

/// Mirrors the `defaults.go` of each API group in Kubernetes' `pkg/apis`.
fn default(name: &str, parent: &Json, object: &Json) -> Option<Json> {
    let rolling_update = match kind(object) {
        "DaemonSet" => json!({ "maxSurge": 0, "maxUnavailable": 1 }),
        _ => json!({ "maxSurge": "25%", "maxUnavailable": "25%" }),
    };
    to_json(match name {
        "targetPort" => return parent.get("port").cloned(),
        "imagePullPolicy" => pull_policy(parent.get("image")?.as_str()?).into(),
        "clientIP" => json!({ "timeoutSeconds": 10800 }),
        "completionMode" => "NonIndexed".into(),
        "dnsPolicy" => "ClusterFirst".into(),
        "externalTrafficPolicy" | "internalTrafficPolicy" | "scope" => "Cluster".into(),
        "ipFamilyPolicy" => "SingleStack".into(),
        "keyring" => "/etc/ceph/keyring".into(),
        "kind" => "Shared".into(),
        "metrics" => {
            let target = json!({ "type": "Utilization", "averageUtilization": 80 });
            json!([{ "type": "Resource", "resource": { "name": "cpu", "target": target } }])
        }
        "persistentVolumeClaimRetentionPolicy" => {
            json!({ "whenDeleted": "Retain", "whenScaled": "Retain" })
        }
        "podManagementPolicy" => "OrderedReady".into(),
        "restartPolicy" if parent.get("containers").is_some() => "Always".into(),
        "revisionHistoryLimit" => 10.into(),
        "rollingUpdate" => rolling_update,
        "scaleDown" => {
            json!({ "selectPolicy": "Max", "policies": [scaling_policy("Percent", 100)] })
        }
        "scaleUp" => json!({
            "selectPolicy": "Max",
            "stabilizationWindowSeconds": 0,
            "policies": [scaling_policy("Pods", 4), scaling_policy("Percent", 100)],
        }),
        "schedulerName" => "default-scheduler".into(),
        "sessionAffinityConfig" => json!({ "clientIP": { "timeoutSeconds": 10800 } }),
        "strategy" | "updateStrategy" => {
            json!({ "type": "RollingUpdate", "rollingUpdate": rolling_update })
        }
        "targetCPUUtilizationPercentage" => 80.into(),
        "terminationGracePeriodSeconds" => 30.into(),
        "terminationMessagePolicy" => "File".into(),
        "timeoutSeconds" => 10800.into(),
        "volumeMode" => "Filesystem".into(),
        _ => return None,
    })
}

fn scaling_policy(kind: &str, value: u32) -> serde_json::Value {
    json!({ "type": kind, "value": value, "periodSeconds": 15 })
}

fn pull_policy(image: &str) -> &'static str {
    let (name, digest) = image.split_once('@').unwrap_or((image, ""));
    match name.rsplit('/').next().and_then(|last| last.split_once(':')) {
        Some((_, "latest")) => "Always",
        None if digest.is_empty() => "Always",
        _ => "IfNotPresent",
    }
}

fn kind(object: &Json) -> &str {
    object.get("kind").and_then(Json::as_str).unwrap_or_default()
}

fn to_json(value: serde_json::Value) -> Option<Json> {
    serde_json::from_value(value).ok()
}
