//! Readiness. That of a rollout is held to `kubectl rollout status`.

use kubetf_kubernetes::health::{self, HealthStatus};

use crate::api::Api;
use crate::samples::{edit, gvk_of, rows, sample};

#[test]
fn a_rollout_is_ready_when_kubectl_says_so() {
    const TABLE: &str = r#"
        deployment | "observedGeneration": 0 | Progressing
        deployment | "observedGeneration": 1, "replicas": 2, "updatedReplicas": 2, "readyReplicas": 1, "availableReplicas": 1 | Progressing
        deployment | "replicas": 3, "readyReplicas": 2, "availableReplicas": 2 | Progressing
        deployment | "replicas": 2 | Ready
        deployment | "conditions": [{"type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded"}] | Failed
        daemons | "observedGeneration": 1, "desiredNumberScheduled": 2, "updatedNumberScheduled": 1, "numberAvailable": 2 | Progressing
        daemons | "updatedNumberScheduled": 2 | Ready
        stateful | "observedGeneration": 1, "replicas": 1 | Progressing
        stateful | "readyReplicas": 1 | Ready"#;
    let Some(api) = Api::open("health") else { return };
    for name in ["deployment", "daemons", "stateful"] {
        api.create(&sample(name)).accepted();
    }
    for (line, row) in rows(TABLE) {
        let live =
            api.patch(&sample(row[0]), "/status", &format!(r#"{{"status": {{{}}}}}"#, row[1]));
        let (gvk, name) =
            (gvk_of(&live), live.at_dotted("metadata.name").unwrap().as_str().unwrap());
        let state = health::assess(&gvk, &live).unwrap().status;
        let told = api.plane.kubectl(&[
            "rollout",
            "status",
            "--watch=false",
            "-n",
            &api.namespace,
            &gvk.kind,
            name,
        ]);
        let is_done = told.stdout.contains("successfully") || told.stdout.contains("complete");
        assert_eq!(
            (format!("{state:?}").as_str(), state == HealthStatus::Ready),
            (row[2], is_done),
            "{line}"
        );
    }
}

#[test]
fn sums_up_other_kinds() {
    const TABLE: &str = r#"
        job | {"conditions": [{"type": "Failed", "status": "True", "reason": "BackoffLimitExceeded"}]} | Failed: failed, BackoffLimitExceeded
        pod | {"containerStatuses": [{"state": {"waiting": {"reason": "ImagePullBackOff"}}}]} | Failed: ImagePullBackOff
        claim | {"phase": "Pending"} | Progressing: pending
        balancer | {"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}} | Ready: 192.0.2.1
        crd | {"conditions": [{"type": "Established", "status": "True"}]} | Ready: established
        service | {"loadBalancer": {}} | none"#;
    for (_, row) in rows(TABLE) {
        let live = edit(&sample(row[0]), "status", row[1]);
        let health = health::assess(&gvk_of(&live), &live)
            .map(|it| format!("{:?}: {}", it.status, it.summary));
        assert_eq!(health.as_deref().unwrap_or("none"), row[2]);
    }
}
