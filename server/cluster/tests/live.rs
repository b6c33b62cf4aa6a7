//! What a `Cluster` asks of a real API server, and what it makes of the answers.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use kubetf_cluster::{
    Cluster, ClusterOptions, FetchMode, Kubeconfig, KubeconfigOptions, RequesterId,
};
use kubetf_kubernetes::snapshot::{
    CollectionRef, ConnectionStatus, DryRunOutcome, DryRunRequest, RequestVerb, Unobserved,
};
use kubetf_kubernetes::{
    ApiResource, ClusterRequests, Gvk, Json, KindLookup, Live, ObjectRef, Snapshot,
};
use kubetf_testkit::{AuditEvent, ControlPlane, WAIT_TIMEOUT, eventually};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

/// A cluster that is opened as a user of its own, in a namespace of its own. The audit log can then
/// tell its requests from those of other tests.
struct Fixture {
    cluster: Cluster,
    requester: RequesterId,
    runtime: Runtime,
    plane: &'static ControlPlane,
    user: String,
    namespace: String,
    /// How often `on_change` has been called.
    notifications: Arc<AtomicUsize>,
}

impl Fixture {
    fn new(mode: FetchMode) -> Option<Fixture> {
        Fixture::with_role(mode, "clusterrolebinding", "cluster-admin")
    }

    fn with_role(mode: FetchMode, binding_kind: &str, role: &str) -> Option<Fixture> {
        let plane = ControlPlane::shared()?;
        let namespace = plane.namespace("reader");
        let account = format!("{namespace}:reader");
        plane.kubectl(&["create", "serviceaccount", "reader", "-n", &namespace]).ok();
        let binding = ["create", binding_kind, &namespace, "-n", &namespace];
        let grant = ["--clusterrole", role, "--serviceaccount", &account];
        plane.kubectl(&[&binding[..], &grant].concat()).ok();

        let kubeconfig = Kubeconfig::load(&[plane.kubeconfig()]).unwrap();
        let mut config = kubeconfig.rest_config(KubeconfigOptions::default()).unwrap();
        config.user["token"] =
            plane.kubectl(&["create", "token", "reader", "-n", &namespace]).ok().trim().into();

        let runtime = Runtime::new().unwrap();
        let notifications = Arc::new(AtomicUsize::new(0));
        let counter = notifications.clone();
        let options = ClusterOptions {
            runtime: runtime.handle().clone(),
            mode,
            cache_dir: None,
            start_delay: Duration::ZERO,
            on_change: Arc::new(move || {
                counter.fetch_add(1, Ordering::Relaxed);
            }),
        };
        Some(Fixture {
            cluster: Cluster::open(config, options),
            requester: RequesterId::unique(),
            runtime,
            plane,
            user: format!("system:serviceaccount:{account}"),
            namespace,
            notifications,
        })
    }

    /// Replaces the requests, and waits for the answer.
    fn sync(&self, requests: &ClusterRequests) -> Arc<Snapshot> {
        self.cluster.set_requests(self.requester, &[requests.clone().into()]);
        let synced =
            async { tokio::time::timeout(WAIT_TIMEOUT, self.cluster.wait_until_synced()).await };
        self.runtime.block_on(synced).unwrap();
        self.cluster.snapshot()
    }

    fn wait_for(&self, what: &str, holds: impl Fn(&Snapshot) -> bool) {
        eventually(what, || holds(&self.cluster.snapshot()).then_some(()));
    }

    fn object(&self, kind: &str, name: impl ToString) -> ObjectRef {
        ObjectRef {
            gvk: Gvk::new("v1", kind),
            namespace: Some(self.namespace.as_str().into()),
            name: name.to_string().into(),
        }
    }

    fn requests_for(&self, kind: &str, names: impl IntoIterator<Item = usize>) -> ClusterRequests {
        ClusterRequests {
            objects: names.into_iter().map(|name| self.object(kind, name)).collect(),
            ..ClusterRequests::default()
        }
    }

    fn dry_run(&self, id: u64, verb: RequestVerb, name: &str, fields: Value) -> Arc<DryRunRequest> {
        Arc::new(DryRunRequest {
            id,
            target: self.object("ConfigMap", name),
            verb,
            field_manager: "Terraform".into(),
            body: serde_json::from_value(manifest("ConfigMap", name, fields)).unwrap(),
        })
    }

    /// Creates objects named `0`, `1` and so on.
    fn create(&self, kind: &str, count: usize) {
        let objects = (0..count).map(|name| manifest(kind, &name.to_string(), json!({})));
        let create = ["create", "-n", &self.namespace, "-f", "-"];
        self.plane.kubectl_with_input(&create, &list(objects)).ok();
    }

    fn kubectl(&self, arguments: &[&str]) {
        self.plane.kubectl(&[arguments, &["-n", &self.namespace]].concat()).ok();
    }

    /// This user's requests whose URI holds `text`. It waits until there are at least `count`,
    /// because the audit log is written after the response.
    fn audit(&self, text: &str, count: usize) -> Vec<AuditEvent> {
        eventually("the audit log", || {
            let mut events = self.plane.audit();
            events.retain(|event| event.user == self.user && event.uri.contains(text));
            (events.len() >= count).then_some(events)
        })
    }

    fn open_watches(&self, plural: &str) -> usize {
        let watches = self.audit(plural, 0).into_iter().filter(|event| event.verb == "watch");
        let (started, ended): (Vec<_>, Vec<_>) =
            watches.partition(|event| event.stage == "ResponseStarted");
        started.iter().filter(|start| ended.iter().all(|end| end.id != start.id)).count()
    }
}

fn manifest(kind: &str, name: &str, mut fields: Value) -> Value {
    fields["apiVersion"] = "v1".into();
    fields["kind"] = kind.into();
    fields["metadata"] = json!({ "name": name });
    fields
}

fn list(objects: impl Iterator<Item = Value>) -> String {
    let items: Vec<_> = objects.collect();
    json!({ "apiVersion": "v1", "kind": "List", "items": items }).to_string()
}

fn body<'a>(snapshot: &'a Snapshot, object: &ObjectRef) -> Option<&'a Json> {
    match snapshot.objects.get(object)? {
        Live::Present(live) => Some(&live.body),
        _ => None,
    }
}

fn api_resource(snapshot: &Snapshot, gvk: &Gvk) -> Option<Arc<ApiResource>> {
    snapshot.catalog.as_ref().unwrap().api_resource(gvk)
}

fn verbs(events: &[AuditEvent]) -> Vec<&str> {
    events.iter().map(|event| event.verb.as_str()).collect()
}

#[test]
fn many_objects_cost_one_list() {
    let Some(fixture) = Fixture::new(FetchMode::Once) else { return };
    fixture.create("ConfigMap", 40);
    let mut requests = fixture.requests_for("ConfigMap", 0..41);
    requests.kinds.insert(Gvk::new("v1", "ConfigMap"));
    let snapshot = fixture.sync(&requests);

    assert_eq!(snapshot.connection, ConnectionStatus::Connected);
    assert!(api_resource(&snapshot, &Gvk::new("v1", "ConfigMap")).is_some());
    let first = body(&snapshot, &fixture.object("ConfigMap", 0)).unwrap();
    assert_eq!(first.get("kind"), Some(&"ConfigMap".into()));
    assert_eq!(snapshot.objects[&fixture.object("ConfigMap", 40)], Live::Absent);
    assert_eq!(verbs(&fixture.audit("configmaps", 1)), ["list"]);
    let all = fixture.audit("/", 6);
    assert!(all.len() == 6 && all.iter().all(AuditEvent::is_from_kubetf), "{all:#?}");
}

#[test]
fn secrets_and_a_few_of_many_are_fetched_by_name() {
    let Some(fixture) = Fixture::new(FetchMode::Once) else { return };
    fixture.create("Secret", 6);
    fixture.create("ConfigMap", 140);
    let mut requests = fixture.requests_for("ConfigMap", 95..100);
    requests.objects.extend(fixture.requests_for("Secret", 0..6).objects);
    let snapshot = fixture.sync(&requests);

    assert!(requests.objects.iter().all(|object| body(&snapshot, object).is_some()));
    assert_eq!(verbs(&fixture.audit("secrets", 6)), ["get"; 6]);
    assert_eq!(verbs(&fixture.audit("configmaps", 6)), ["list", "get", "get", "get", "get", "get"]);
}

#[test]
fn what_is_forbidden_is_not_absent() {
    let Some(fixture) = Fixture::with_role(FetchMode::Once, "rolebinding", "read-all") else {
        return;
    };
    fixture.create("ConfigMap", 1);
    let elsewhere: Vec<_> = (0..5)
        .map(|index| ObjectRef {
            namespace: Some(format!("other-{index}").into()),
            ..fixture.object("ConfigMap", 0)
        })
        .collect();
    let mut requests = fixture.requests_for("ConfigMap", 0..2);
    requests.objects.extend(elsewhere.iter().cloned());
    let snapshot = fixture.sync(&requests);

    assert!(body(&snapshot, &fixture.object("ConfigMap", 0)).is_some());
    assert_eq!(snapshot.objects[&fixture.object("ConfigMap", 1)], Live::Absent);
    assert!(matches!(
        &snapshot.objects[&elsewhere[0]],
        Live::Unobserved(Unobserved::Refused(reason)) if reason.contains("forbidden")
    ));
}

#[test]
fn a_watch_follows_the_requests_and_the_cluster_and_ends_with_the_requests() {
    let Some(fixture) = Fixture::new(FetchMode::Watch) else { return };
    fixture.create("ConfigMap", 8);
    let kept = fixture.object("ConfigMap", 1);
    let deleted = fixture.object("ConfigMap", 2);
    let new = fixture.object("ConfigMap", 8);

    let before = fixture.sync(&fixture.requests_for("ConfigMap", 0..6));
    let after = fixture.sync(&fixture.requests_for("ConfigMap", 1..9));
    assert!(body(&after, &fixture.object("ConfigMap", 7)).is_some());
    assert_eq!(after.objects[&new], Live::Absent);
    assert!(std::ptr::eq(body(&before, &kept).unwrap(), body(&after, &kept).unwrap()));

    fixture.kubectl(&["delete", "configmap", "2"]);
    fixture.kubectl(&["create", "configmap", "8"]);
    fixture.wait_for("both changes", |snapshot| {
        snapshot.objects[&deleted] == Live::Absent && body(snapshot, &new).is_some()
    });
    assert_eq!(fixture.cluster.snapshot().objects.len(), 8);
    assert_eq!(fixture.open_watches("configmaps"), 1);

    fixture.cluster.remove_requests(fixture.requester);
    eventually("the watch to end", || (fixture.open_watches("configmaps") == 0).then_some(()));
}

#[test]
fn a_crd_cannot_slip_in_between_discovery_and_the_watch() {
    let Some(fixture) = Fixture::new(FetchMode::Watch) else { return };
    fixture.sync(&ClusterRequests::default());
    eventually("discovery after the watch has begun", || {
        let events = fixture.audit("/", 1).into_iter();
        let mut since = events.skip_while(|event| !event.uri.contains("customresourcedefinitions"));
        since.find(|event| event.uri == "/apis")
    });
}

#[test]
fn a_status_that_keeps_changing_is_published_once_a_second() {
    let Some(fixture) = Fixture::new(FetchMode::Watch) else { return };
    fixture.kubectl(&["create", "quota", "0", "--hard", "pods=100"]);
    let quota = fixture.object("ResourceQuota", 0);
    fixture.sync(&fixture.requests_for("ResourceQuota", [0]));
    let start = Instant::now();
    let notifications_before = fixture.notifications.load(Ordering::Relaxed);

    let writes = (1..=60).map(|used| {
        manifest("ResourceQuota", "0", json!({ "status": { "used": { "pods": used } } }))
    });
    let apply =
        ["apply", "--server-side", "--subresource", "status", "-n", &fixture.namespace, "-f", "-"];
    fixture.plane.kubectl_with_input(&apply, &list(writes)).ok();
    fixture.wait_for("the last status", |snapshot| {
        body(snapshot, &quota).unwrap().at_dotted("status.used.pods") == Some(&"60".into())
    });

    let published = fixture.notifications.load(Ordering::Relaxed) - notifications_before;
    let elapsed = start.elapsed();
    assert!(published as u64 <= elapsed.as_secs() + 2, "{published} in {elapsed:?}");
}

#[test]
fn dry_runs_are_sent_once_and_store_nothing() {
    let Some(fixture) = Fixture::new(FetchMode::Once) else { return };
    fixture.create("ConfigMap", 1);
    let mut requests = fixture.requests_for("ConfigMap", [0]);
    requests.dry_runs = vec![
        fixture.dry_run(1, RequestVerb::Apply, "new", json!({ "data": { "not a key": "" } })),
        fixture.dry_run(2, RequestVerb::Create, "new", json!({ "dato": {} })),
        fixture.dry_run(3, RequestVerb::MergePatch, "0", json!({ "data": { "a": "b" } })),
    ];
    fixture.sync(&requests);
    requests.objects.insert(fixture.object("ConfigMap", "new"));
    let snapshot = fixture.sync(&requests);

    assert!(matches!(snapshot.dry_runs[&1].outcome, DryRunOutcome::Rejected(422, _)));
    assert_eq!(snapshot.dry_runs[&2].warnings, [r#"unknown field "dato""#]);
    assert!(matches!(
        &snapshot.dry_runs[&3].outcome,
        DryRunOutcome::Accepted(stored) if stored.at_dotted("data.a").is_some()
    ));
    assert_eq!(snapshot.objects[&fixture.object("ConfigMap", "new")], Live::Absent);
    assert_eq!(fixture.audit("dryRun=All", 3).len(), 3);
    assert!(!fixture.audit("/", 1).iter().any(AuditEvent::is_write));
}

#[test]
fn names_and_warning_events_stay_current() {
    let Some(fixture) = Fixture::new(FetchMode::Watch) else { return };
    fixture.create("Secret", 2);
    let namespace = fixture.namespace.as_str();
    let secrets =
        CollectionRef { gvk: Gvk::new("v1", "Secret"), namespace: Some(namespace.into()) };
    let pod = fixture.object("Pod", "web");
    let snapshot = fixture.sync(&ClusterRequests {
        names: [secrets.clone()].into(),
        events: [pod.clone()].into(),
        ..ClusterRequests::default()
    });
    assert_eq!(*snapshot.names[&secrets], ["0", "1"]);

    fixture.kubectl(&["delete", "secret", "0"]);
    for (name, pod_name, event_type, day) in [
        ("a", "web", "Normal", 3),
        ("b", "db", "Warning", 3),
        ("c", "web", "Warning", 1),
        ("d", "web", "Warning", 2),
    ] {
        let event = json!({
            "apiVersion": "v1", "kind": "Event",
            "metadata": { "name": name, "namespace": namespace },
            "involvedObject": { "kind": "Pod", "name": pod_name, "namespace": namespace },
            "type": event_type, "reason": "BackOff", "message": name,
            "lastTimestamp": format!("2030-01-0{day}T00:00:00Z"),
        });
        fixture.plane.apply("kubelet", &event.to_string());
    }
    fixture.wait_for("the names", |snapshot| *snapshot.names[&secrets] == ["1"]);
    fixture.wait_for("the warnings", |snapshot| {
        let events = snapshot.events.get(&pod);
        events.is_some_and(|events| events.iter().map(|event| &event.message).eq(["d", "c"]))
    });
}

#[test]
fn a_new_crd_leaves_other_kinds_as_they_were() {
    let Some(fixture) = Fixture::new(FetchMode::Watch) else { return };
    let widget = Gvk::new("live.test/v1", "Widget");
    let deployment = Gvk::new("apps/v1", "Deployment");
    let before = fixture.sync(&ClusterRequests {
        kinds: BTreeSet::from([widget.clone(), deployment.clone()]),
        ..ClusterRequests::default()
    });
    assert!(matches!(before.catalog.as_ref().unwrap().lookup(&widget), KindLookup::UnknownGroup));

    let crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": { "name": "widgets.live.test" },
        "spec": {
            "group": "live.test", "scope": "Cluster",
            "names": { "kind": "Widget", "plural": "widgets" },
            "versions": [{
                "name": "v1", "served": true, "storage": true,
                "schema": { "openAPIV3Schema": { "type": "object" } },
            }],
        },
    });
    fixture.plane.apply("operator", &crd.to_string());
    fixture.wait_for("the new kind", |snapshot| api_resource(snapshot, &widget).is_some());

    let old = api_resource(&before, &deployment).unwrap();
    let new = api_resource(&fixture.cluster.snapshot(), &deployment).unwrap();
    assert!(Arc::ptr_eq(&old, &new));
}
