//! Tests readiness, and compares that of a rollout with `kubectl rollout status`.

use kubetf_kubernetes::health::{self, HealthStatus};

use crate::api::Api;
use crate::samples::{edit, gvk_of, rows, sample, string_at};

#[test]
fn a_rollout_is_ready_when_kubectl_says_so() {
    let Some(api) = Api::open("health") else { return };
    for name in ["deployment", "daemons", "stateful"] {
        api.create(&sample(name)).accepted();
    }

    for [name, fields, expected] in rows(include_str!("tables/rollouts.txt")) {
        let live = api.patch(&sample(name), "/status", &format!(r#"{{"status": {{{fields}}}}}"#));
        let gvk = gvk_of(&live);
        let status = health::assess(&gvk, &live).unwrap().status;
        assert_eq!(format!("{status:?}"), expected, "{name} {fields}");

        let target = format!("{}/{}", gvk.kind, string_at(&live, "metadata.name"));
        let arguments = ["rollout", "status", "--watch=false", "-n", &api.namespace, &target];
        let output = api.plane.kubectl(&arguments).stdout;
        let is_done = output.contains("successfully") || output.contains("complete");
        assert_eq!(status == HealthStatus::Ready, is_done, "{name} {fields}");
    }
}

#[test]
fn summarizes_other_kinds() {
    for [name, status, expected] in rows(include_str!("tables/health.txt")) {
        let live = edit(&sample(name), "status", status);
        let actual = match health::assess(&gvk_of(&live), &live) {
            Some(health) => format!("{:?}: {}", health.status, health.summary),
            None => "none".to_owned(),
        };
        assert_eq!(actual, expected);
    }
}
