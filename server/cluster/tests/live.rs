//! What a `Cluster` asks of a real API server, and what it makes of the answers.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use kubetf_cluster::{Cluster, ClusterOptions, FetchMode, Kubeconfig, KubeconfigOptions};
use kubetf_kubernetes::snapshot::{
    CollectionRef, ConnectionStatus, DryRunOutcome, DryRunRequest, RequestVerb, Unobserved,
};
use kubetf_kubernetes::{ClusterRequests, Gvk, Json, KindLookup, Live, ObjectRef, Snapshot};
use kubetf_testkit::{AuditEvent, ControlPlane, PATIENCE, eventually};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

/// A cluster opened as a user of its own, so that the audit log tells its requests from those of
/// other tests.
struct Reader {
    cluster: Cluster,
    runtime: Runtime,
    plane: &'static ControlPlane,
    user: String,
    namespace: String,
    notices: Arc<AtomicUsize>,
}

impl Reader {
    fn new(mode: FetchMode) -> Option<Reader> {
        Reader::with_role(mode, &["clusterrolebinding", "--clusterrole", "cluster-admin"])
    }

    fn with_role(mode: FetchMode, binding: &[&str]) -> Option<Reader> {
        let plane = ControlPlane::shared()?;
        let namespace = plane.namespace("reader");
        let account = format!("{namespace}:reader");
        plane.kubectl(&["create", "serviceaccount", "reader", "-n", &namespace]).ok();
        let arguments =
            [&["create"], binding, &[&namespace, "-n", &namespace, "--serviceaccount", &account]]
                .concat();
        plane.kubectl(&arguments).ok();
        let mut endpoint = Kubeconfig::read(&[plane.kubeconfig()])
            .unwrap()
            .rest_config(KubeconfigOptions::default())
            .unwrap();
        endpoint.user["token"] =
            plane.kubectl(&["create", "token", "reader", "-n", &namespace]).ok().trim().into();

        let (runtime, notices) = (Runtime::new().unwrap(), Arc::new(AtomicUsize::new(0)));
        let counter = notices.clone();
        let on_change = Arc::new(move || _ = counter.fetch_add(1, Ordering::Relaxed));
        let options = ClusterOptions {
            runtime: runtime.handle().clone(),
            mode,
            cache_dir: None,
            start_delay: Duration::ZERO,
            on_change,
        };
        let user = format!("system:serviceaccount:{account}");
        Some(Reader {
            cluster: Cluster::open(endpoint, options),
            runtime,
            plane,
            user,
            namespace,
            notices,
        })
    }

    fn want(&self, wants: &ClusterRequests) -> Arc<Snapshot> {
        self.cluster.set_requests(Path::new("root"), &[wants.clone().into()]);
        self.runtime
            .block_on(async {
                tokio::time::timeout(PATIENCE, self.cluster.wait_until_synced()).await
            })
            .unwrap();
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

    fn wants(&self, kind: &str, names: impl IntoIterator<Item = usize>) -> ClusterRequests {
        ClusterRequests {
            objects: names.into_iter().map(|name| self.object(kind, name)).collect(),
            ..ClusterRequests::default()
        }
    }

    /// Objects named `0`, `1` and so on.
    fn create(&self, kind: &str, count: usize) {
        let item = |name: usize| json!({ "apiVersion": "v1", "kind": kind, "metadata": { "name": name.to_string() } });
        let list = json!({ "apiVersion": "v1", "kind": "List", "items": (0..count).map(item).collect::<Vec<_>>() });
        self.plane
            .kubectl_with_input(&["create", "-n", &self.namespace, "-f", "-"], &list.to_string())
            .ok();
    }

    fn kubectl(&self, arguments: &[&str]) {
        self.plane.kubectl(&[arguments, &["-n", &self.namespace]].concat()).ok();
    }

    /// The requests for a collection, once there are at least `count`: the log is written after the
    /// answer.
    fn requests(&self, plural: &str, count: usize) -> Vec<AuditEvent> {
        let is_wanted = |event: &AuditEvent| event.user == self.user && event.uri.contains(plural);
        eventually("the audit log", || {
            Some(self.plane.audit().into_iter().filter(is_wanted).collect())
                .filter(|all: &Vec<_>| all.len() >= count)
        })
    }

    fn open_watches(&self, plural: &str) -> usize {
        let watches = self.requests(plural, 0).into_iter().filter(|event| event.verb == "watch");
        let (started, ended): (Vec<_>, Vec<_>) =
            watches.partition(|event| event.stage == "ResponseStarted");
        started.iter().filter(|start| ended.iter().all(|end| end.id != start.id)).count()
    }
}

fn body<'a>(snapshot: &'a Snapshot, object: &ObjectRef) -> Option<&'a Json> {
    match snapshot.objects.get(object)? {
        Live::Present(live) => Some(&live.body),
        _ => None,
    }
}

fn verbs(requests: &[AuditEvent]) -> Vec<&str> {
    requests.iter().map(|request| request.verb.as_str()).collect()
}

#[test]
fn many_objects_cost_one_list() {
    let Some(reader) = Reader::new(FetchMode::Once) else { return };
    reader.create("ConfigMap", 40);
    let mut wants = reader.wants("ConfigMap", 0..41);
    wants.kinds.insert(Gvk::new("v1", "ConfigMap"));
    let snapshot = reader.want(&wants);

    assert_eq!(snapshot.connection, ConnectionStatus::Connected);
    assert!(
        snapshot.catalog.as_ref().unwrap().api_resource(&Gvk::new("v1", "ConfigMap")).is_some()
    );
    let first = body(&snapshot, &reader.object("ConfigMap", 0)).unwrap();
    assert_eq!(first.get("kind"), Some(&"ConfigMap".into()));
    assert!(matches!(snapshot.objects[&reader.object("ConfigMap", 40)], Live::Absent));
    assert_eq!(verbs(&reader.requests("configmaps", 1)), ["list"]);
    let all = reader.requests("/", 6);
    assert!(all.len() == 6 && all.iter().all(AuditEvent::is_from_kubetf), "{all:#?}");
}

#[test]
fn secrets_and_a_few_of_many_are_fetched_by_name() {
    let Some(reader) = Reader::new(FetchMode::Once) else { return };
    reader.create("Secret", 6);
    reader.create("ConfigMap", 140);
    let mut wants = reader.wants("ConfigMap", 95..100);
    wants.objects.extend(reader.wants("Secret", 0..6).objects);
    let snapshot = reader.want(&wants);

    assert!(wants.objects.iter().all(|object| body(&snapshot, object).is_some()));
    assert_eq!(verbs(&reader.requests("secrets", 6)), ["get"; 6]);
    assert_eq!(
        verbs(&reader.requests("configmaps", 6)),
        ["list", "get", "get", "get", "get", "get"]
    );
}

#[test]
fn what_is_forbidden_is_not_absent() {
    let Some(reader) =
        Reader::with_role(FetchMode::Once, &["rolebinding", "--clusterrole", "read-all"])
    else {
        return;
    };
    reader.create("ConfigMap", 1);
    let mut wants = reader.wants("ConfigMap", 0..2);
    let elsewhere = |index| ObjectRef {
        namespace: Some(format!("other-{index}").into()),
        ..reader.object("ConfigMap", 0)
    };
    wants.objects.extend((0..5).map(elsewhere));
    let snapshot = reader.want(&wants);

    assert!(body(&snapshot, &reader.object("ConfigMap", 0)).is_some());
    assert!(matches!(snapshot.objects[&reader.object("ConfigMap", 1)], Live::Absent));
    assert!(
        matches!(&snapshot.objects[&elsewhere(0)], Live::Unobserved(Unobserved::Refused(why)) if why.contains("forbidden"))
    );
}

#[test]
fn a_watch_follows_the_wants_and_the_cluster_and_ends_with_them() {
    let Some(reader) = Reader::new(FetchMode::Watch) else { return };
    reader.create("ConfigMap", 8);
    let before = reader.want(&reader.wants("ConfigMap", 0..6));
    let (kept, deleted, new) = (
        reader.object("ConfigMap", 1),
        reader.object("ConfigMap", 2),
        reader.object("ConfigMap", 8),
    );

    let after = reader.want(&reader.wants("ConfigMap", 1..9));
    assert!(
        body(&after, &reader.object("ConfigMap", 7)).is_some()
            && matches!(after.objects[&new], Live::Absent)
    );
    assert!(std::ptr::eq(body(&before, &kept).unwrap(), body(&after, &kept).unwrap()));

    reader.kubectl(&["delete", "configmap", "2"]);
    reader.kubectl(&["create", "configmap", "8"]);
    reader.wait_for("both changes", |it| {
        matches!(it.objects[&deleted], Live::Absent) && body(it, &new).is_some()
    });
    assert_eq!(reader.cluster.snapshot().objects.len(), 8);
    assert_eq!(reader.open_watches("configmaps"), 1);

    reader.cluster.remove_requests(Path::new("root"));
    eventually("the watch to end", || (reader.open_watches("configmaps") == 0).then_some(()));
}

#[test]
fn a_crd_cannot_slip_in_between_discovery_and_the_watch() {
    let Some(reader) = Reader::new(FetchMode::Watch) else { return };
    reader.want(&ClusterRequests::default());
    eventually("discovery after the watch has begun", || {
        let requests = reader.requests("/", 1);
        let mut since = requests
            .iter()
            .skip_while(|request| !request.uri.contains("customresourcedefinitions"));
        since.any(|request| request.uri == "/apis").then_some(())
    });
}

#[test]
fn a_restless_status_is_passed_on_once_a_second() {
    let Some(reader) = Reader::new(FetchMode::Watch) else { return };
    reader.kubectl(&["create", "quota", "0", "--hard", "pods=100"]);
    let quota = reader.object("ResourceQuota", 0);
    reader.want(&reader.wants("ResourceQuota", [0]));
    let (start, notices) = (Instant::now(), reader.notices.load(Ordering::Relaxed));

    let status = |used: usize| json!({ "apiVersion": "v1", "kind": "ResourceQuota", "metadata": { "name": "0" }, "status": { "used": { "pods": used } } });
    let writes = json!({ "apiVersion": "v1", "kind": "List", "items": (1..=60).map(status).collect::<Vec<_>>() });
    let apply =
        ["apply", "--server-side", "--subresource", "status", "-n", &reader.namespace, "-f", "-"];
    reader.plane.kubectl_with_input(&apply, &writes.to_string()).ok();
    reader.wait_for("the last status", |it| {
        body(it, &quota).unwrap().at_dotted("status.used.pods") == Some(&"60".into())
    });

    let passed_on = reader.notices.load(Ordering::Relaxed) - notices;
    assert!(
        passed_on as u64 <= start.elapsed().as_secs() + 2,
        "{passed_on} in {:?}",
        start.elapsed()
    );
}

#[test]
fn dry_runs_give_verdicts_once_and_store_nothing() {
    let Some(reader) = Reader::new(FetchMode::Once) else { return };
    reader.create("ConfigMap", 1);
    let run = |id, verb, name: &str, mut body: Value| {
        body["apiVersion"] = "v1".into();
        body["kind"] = "ConfigMap".into();
        body["metadata"] = json!({ "name": name });
        let (target, body) =
            (reader.object("ConfigMap", name), serde_json::from_value(body).unwrap());
        Arc::new(DryRunRequest { id, target, verb, field_manager: "Terraform".into(), body })
    };
    let mut wants = reader.wants("ConfigMap", [0]);
    wants.dry_runs = vec![
        run(1, RequestVerb::Apply, "new", json!({ "data": { "not a key": "" } })),
        run(2, RequestVerb::Create, "new", json!({ "dato": {} })),
        run(3, RequestVerb::MergePatch, "0", json!({ "data": { "a": "b" } })),
    ];
    reader.want(&wants);
    wants.objects.insert(reader.object("ConfigMap", "new"));
    let snapshot = reader.want(&wants);

    assert!(matches!(snapshot.dry_runs[&1].outcome, DryRunOutcome::Rejected(422, _)));
    assert_eq!(snapshot.dry_runs[&2].warnings, [r#"unknown field "dato""#]);
    assert!(
        matches!(&snapshot.dry_runs[&3].outcome, DryRunOutcome::Accepted(stored) if stored.at_dotted("data.a").is_some())
    );
    assert!(matches!(snapshot.objects[&reader.object("ConfigMap", "new")], Live::Absent));
    assert_eq!(reader.requests("dryRun=All", 3).len(), 3);
    assert!(!reader.requests("/", 1).iter().any(AuditEvent::is_write));
}

#[test]
fn names_and_warnings_stay_current() {
    let Some(reader) = Reader::new(FetchMode::Watch) else { return };
    reader.create("Secret", 2);
    let secrets = CollectionRef {
        gvk: Gvk::new("v1", "Secret"),
        namespace: Some(reader.namespace.as_str().into()),
    };
    let pod = reader.object("Pod", "web");
    let snapshot = reader.want(&ClusterRequests {
        names: [secrets.clone()].into(),
        events: [pod.clone()].into(),
        ..ClusterRequests::default()
    });
    assert_eq!(*snapshot.names[&secrets], ["0", "1"]);

    reader.kubectl(&["delete", "secret", "0"]);
    for (name, about, kind, day) in [
        ("a", "web", "Normal", 3),
        ("b", "db", "Warning", 3),
        ("c", "web", "Warning", 1),
        ("d", "web", "Warning", 2),
    ] {
        let event = json!({
            "apiVersion": "v1", "kind": "Event", "metadata": { "name": name, "namespace": reader.namespace },
            "involvedObject": { "kind": "Pod", "name": about, "namespace": reader.namespace },
            "type": kind, "reason": "BackOff", "message": name, "lastTimestamp": format!("2030-01-0{day}T00:00:00Z"),
        });
        reader.plane.apply("kubelet", &event.to_string());
    }
    reader.wait_for("the names", |it| *it.names[&secrets] == ["1"]);
    reader.wait_for("the warnings", |it| {
        it.events.get(&pod).is_some_and(|all| all.iter().map(|event| &event.message).eq(["d", "c"]))
    });
}

#[test]
fn a_new_crd_leaves_other_kinds_as_they_were() {
    let Some(reader) = Reader::new(FetchMode::Watch) else { return };
    let (widget, deployment) =
        (Gvk::new("live.test/v1", "Widget"), Gvk::new("apps/v1", "Deployment"));
    let before = reader.want(&ClusterRequests {
        kinds: BTreeSet::from([widget.clone(), deployment.clone()]),
        ..ClusterRequests::default()
    });
    assert!(matches!(before.catalog.as_ref().unwrap().lookup(&widget), KindLookup::UnknownGroup));

    let version = json!({ "name": "v1", "served": true, "storage": true, "schema": { "openAPIV3Schema": { "type": "object" } } });
    let crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": { "name": "widgets.live.test" },
        "spec": { "group": "live.test", "scope": "Cluster", "names": { "kind": "Widget", "plural": "widgets" }, "versions": [version] },
    });
    reader.plane.apply("operator", &crd.to_string());
    reader.wait_for("the new kind", |it| {
        it.catalog.as_ref().unwrap().api_resource(&widget).is_some()
    });
    let kind =
        |snapshot: &Snapshot| snapshot.catalog.as_ref().unwrap().api_resource(&deployment).unwrap();
    assert!(Arc::ptr_eq(&kind(&before), &kind(&reader.cluster.snapshot())));
}
