//! Which updates the server forbids.

use kubetf_kubernetes::immutable::check_update;
use kubetf_kubernetes::{FieldPath, Json};

use crate::api::Api;
use crate::samples::{
    assert_no_disagreements, edit, edit_all, fields, rows, sample, samples, similar_value,
};

pub fn disagreement(api: &Api, live: &Json, changed: &Json, path: &FieldPath) -> Option<String> {
    let (predicted, answer) =
        (check_update(live, changed, &api.api_resource(live), path), api.try_update(changed));
    let kind = live.get("kind").unwrap();
    (predicted.is_some() == answer.is_accepted())
        .then(|| format!("{kind} {path}: {predicted:?}; {}", answer.message()))
}

#[test]
fn agrees_with_the_server_on_a_change_to_each_field() {
    let Some(api) = Api::open("updates") else { return };
    let (mut wrong, mut tried) = (Vec::new(), 0);
    // The server writes to a CRD after it is created, which makes the answer to the create stale.
    for (_, valid) in samples("updates").into_iter().filter(|(name, _)| *name != "crd") {
        let live = api.create(&valid).accepted();
        for (path, value) in fields(&valid)
            .into_iter()
            .filter_map(|(path, value)| Some((path, similar_value(&value)?)))
        {
            let renamed = edit(
                &valid.with_field(&path.0, Some(value.clone())),
                "metadata.name",
                r#""other""#,
            );
            if api.try_create(&renamed).is_accepted() {
                wrong.extend(disagreement(
                    &api,
                    &live,
                    &live.with_field(&path.0, Some(value)),
                    &path,
                ));
                tried += 1;
            }
        }
    }
    assert_no_disagreements(&wrong);
    assert!(tried > 200, "only {tried} changes were valid");
}

#[test]
fn agrees_with_the_server_where_it_depends_on_the_rest() {
    const TABLE: &str = r#"
        service | metadata.labels.a = "b" | spec.clusterIP = "10.96.9.9"; spec.clusterIPs = -
        service | metadata.labels.a = "b" | spec.clusterIP = -; spec.clusterIPs = -
        job | spec.suspend = true | spec.template.spec.nodeSelector.disk = "hdd"
        job | spec.suspend = true | spec.template.spec.containers[0].image = "run:2"
        job | spec.suspend = false | spec.completions = 5; spec.parallelism = 5
        claim | spec.storageClassName = - | spec.storageClassName = "ssd"
        claim | spec.storageClassName = "" | spec.storageClassName = "ssd"
        claim | spec.volumeName = - | spec.volumeName = "disk"
        claim | spec.volumeName = "disk" | spec.volumeName = "other"
        claim | spec.volumeName = - | spec.accessModes[0] = "ReadWriteMany"
        claim | spec.volumeName = - | spec.volumeMode = -
        stateful | spec.podManagementPolicy = "OrderedReady" | spec.podManagementPolicy = -
        stateful | spec.podManagementPolicy = "Parallel" | spec.podManagementPolicy = -
        stateful | spec.replicas = 1 | spec.volumeClaimTemplates[0].spec.resources.requests.storage = "5120Mi"
        deployment | spec.replicas = 1 | spec.selector.matchExpressions = -
        pod | spec.activeDeadlineSeconds = 60 | spec.activeDeadlineSeconds = 30
        secret | immutable = true | data.user = "cm9vdA=="
        secret | immutable = false | immutable = true
        binding | roleRef.kind = "Role" | roleRef.kind = "ClusterRole"
        storage-class | reclaimPolicy = "Retain" | reclaimPolicy = "Delete"
        storage-class | reclaimPolicy = "Retain" | volumeBindingMode = "WaitForFirstConsumer"
        priority | value = 1 | preemptionPolicy = "PreemptLowerPriority"
        volume | spec.volumeMode = "Block" | spec.volumeMode = "Filesystem"
        volume | spec.volumeMode = "Block" | spec.persistentVolumeReclaimPolicy = "Delete"
        driver | spec.attachRequired = true | spec.volumeLifecycleModes[0] = "Ephemeral"
        quota | spec.scopeSelector = - | spec.scopes = ["BestEffort"]
        slice | endpoints = [] | addressType = "IPv6""#;
    let Some(api) = Api::open("conditions") else { return };
    let judged = rows(TABLE).enumerate().filter_map(|(index, (_, row))| {
        let named = edit(&sample(row[0]), "metadata.name", &format!(r#""conditions-{index}""#));
        let live = api.create(&edit_all(&named, row[1]).0).accepted();
        let (changed, path) = edit_all(&live, row[2]);
        disagreement(&api, &live, &changed, &path)
    });
    assert_no_disagreements(&judged.collect::<Vec<_>>());
}

#[test]
fn a_bound_claim_grows_and_never_shrinks() {
    let Some(api) = Api::open("resize") else { return };
    api.create(&edit(&sample("storage-class"), "metadata.name", r#""resize""#)).accepted();
    let claim = edit(&sample("claim"), "spec.storageClassName", r#""resize""#);
    api.create(&claim).accepted();
    let live = api.patch(
        &claim,
        "/status",
        r#"{"status": {"phase": "Bound", "capacity": {"storage": "5Gi"}}}"#,
    );
    for (size, is_allowed) in [("6Gi", true), ("4Gi", false)] {
        let (changed, path) =
            edit_all(&live, &format!(r#"spec.resources.requests.storage = "{size}""#));
        assert_eq!(disagreement(&api, &live, &changed, &path), None);
        assert_eq!(api.try_update(&changed).is_accepted(), is_allowed);
    }
}
