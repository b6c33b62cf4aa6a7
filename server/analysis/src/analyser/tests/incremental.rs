//! Holds an incremental analysis equal to a fresh one, while the files, the state, the live objects
//! and the answers to dry runs change. The tests are seeded. A new check needs no entry here to be
//! correct, but a block in `BLOCKS` that gives its finding has it tested too.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fastrand::Rng;
use kubetf_hcl::Batches;

use crate::fixture::{Fixture, listing};
use crate::{Analyser, Analysis, AnalysisInput, Code};

const ROOT: &str = r#"
provider "kubernetes" {
  ignore_labels = ["^x"]
}
locals {
  namespace = "shop"
  labels    = { app = "web" }
}
resource "kubernetes_manifest" "namespace" {
  manifest = { apiVersion = "v1", kind = "Namespace", metadata = { name = local.namespace } }
}
resource "kubernetes_manifest" "settings" {
  count    = 2
  manifest = { apiVersion = "v1", kind = "ConfigMap", metadata = { name = "s${count.index}", namespace = local.namespace }, data = { a = "1" } }
}
resource "kubernetes_pod_v1" "web" {
  metadata {
    name      = "web"
    namespace = kubernetes_manifest.namespace.manifest.metadata.name
    labels    = local.labels
  }
  spec {
    container {
      name  = "web"
      image = "web"
      env_from {
        config_map_ref { name = "s1" }
      }
    }
  }
}
resource "kubectl_manifest" "account" {
  yaml_body = templatefile("account.yaml", { namespace = local.namespace })
}
#- account.yaml
apiVersion: v1
kind: ServiceAccount
metadata: {name: web, namespace: ${namespace}}
#- live
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: s0, namespace: shop}, data: {a: "2"}}
#- state
kubernetes_manifest.namespace: {manifest: {apiVersion: v1, kind: Namespace, metadata: {name: shop}}}
kubernetes_manifest.settings[0]: {manifest: {apiVersion: v1, kind: ConfigMap, metadata: {name: s0, namespace: shop}, data: {a: "1"}}}
"#;

/// Blocks that bear on one another, one to a line.
const BLOCKS: &str = r#"
resource "kubernetes_manifest" "namespace" { manifest = { apiVersion = "v1", kind = "Namespace", metadata = { name = "shop" } } }
resource "kubernetes_manifest" "new_namespace" { manifest = { apiVersion = "v1", kind = "Namespace", metadata = { name = "lab" } } }
resource "kubernetes_manifest" "near_namespace" { manifest = { apiVersion = "v1", kind = "Namespace", metadata = { name = "labs" } } }
resource "kubernetes_manifest" "in_lab" { manifest = { apiVersion = "v1", kind = "ConfigMap", metadata = { name = "notes", namespace = "lab" } } }
resource "kubernetes_manifest" "renamed" { manifest = { apiVersion = "v1", kind = "ConfigMap", metadata = { name = "s0", namespace = "shop" }, data = { a = "1" } } }
resource "kubernetes_manifest" "settings" { manifest = { apiVersion = "v1", kind = "ConfigMap", metadata = { name = "s0", namespace = "shop" }, data = { a = "1" } } }
resource "kubernetes_manifest" "keys" { manifest = { apiVersion = "v1", kind = "ConfigMap", metadata = { name = "keys", namespace = "shop" }, data = { a = "1" } } }
resource "kubernetes_manifest" "twin" { manifest = { apiVersion = "v1", kind = "ConfigMap", metadata = { name = "keys", namespace = "shop" }, data = { b = "1" } } }
resource "kubernetes_manifest" "near" { manifest = { apiVersion = "v1", kind = "ConfigMap", metadata = { name = "keyz", namespace = "shop" } } }
resource "kubernetes_manifest" "unnamed" { manifest = { apiVersion = "v1", kind = "ConfigMap", metadata = { name = uuid(), namespace = "shop" } } }
resource "kubernetes_manifest" "stranger" { manifest = { apiVersion = "v1", kind = "ConfigMap", metadata = { name = "theirs", namespace = "shop" } } }
resource "kubernetes_manifest" "pod" { manifest = { apiVersion = "v1", kind = "Pod", metadata = { name = "web", namespace = "shop" }, spec = { containers = [{ name = "web", image = "web", env = [{ name = "A", valueFrom = { configMapKeyRef = { name = "keys", key = "a" } } }] }] } } }
resource "kubernetes_manifest" "crd" { manifest = { apiVersion = "apiextensions.k8s.io/v1", kind = "CustomResourceDefinition", metadata = { name = "pets.example.com" }, spec = { group = "example.com", scope = "Cluster", names = { kind = "Pet", plural = "pets" }, versions = [{ name = "v1", served = true, storage = true, schema = { openAPIV3Schema = { type = "object" } } }] } } }
resource "kubernetes_manifest" "quota" { manifest = { apiVersion = "v1", kind = "ResourceQuota", metadata = { name = "pods", namespace = "shop" }, spec = { hard = { pods = "2" } } } }
resource "kubectl_manifest" "level" { yaml_body = "{apiVersion: v1, kind: ConfigMap, metadata: {name: level, namespace: shop}, data: {a: old}}" }
resource "kubectl_manifest" "worker" { yaml_body = "{apiVersion: v1, kind: Pod, metadata: {name: worker, namespace: shop, labels: {app: old}}, spec: {containers: [{name: a, image: a, envFrom: [{configMapRef: {name: level}}]}]}}" }
resource "kubectl_manifest" "worker" { yaml_body = "{apiVersion: v1, kind: Pod, metadata: {name: worker, namespace: shop, labels: {app: new}}, spec: {containers: [{name: a, image: a, ports: [{name: web, containerPort: 80}]}]}}" }
resource "kubectl_manifest" "service" { yaml_body = "{apiVersion: v1, kind: Service, metadata: {name: worker, namespace: shop}, spec: {selector: {app: old}, ports: [{port: 80, targetPort: http}]}}" }
resource "kubectl_manifest" "role" { yaml_body = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: pets}, rules: [{apiGroups: [example.com], resources: [pet], verbs: [get]}]}" }
resource "kubectl_manifest" "pet" { yaml_body = "{apiVersion: example.com/v1, kind: Pet, metadata: {name: rex}, legs: 4}" }
resource "kubernetes_labels" "one" { api_version = "v1"; kind = "ConfigMap"; labels = { a = "1" }; metadata {; name = "keys"; namespace = "shop"; } }
resource "kubernetes_labels" "other" { api_version = "v1"; kind = "ConfigMap"; labels = { b = "1" }; metadata {; name = "keys"; namespace = "shop"; } }
resource "terraform_data" "release" { input = "1" }
resource "terraform_data" "release" { input = "2" }
resource "kubernetes_config_map_v1" "triggered" { metadata {; name = "kept"; namespace = "shop"; }; lifecycle { replace_triggered_by = [terraform_data.release] } }
resource "kubernetes_config_map_v1" "keys" { metadata {; name = "keys"; namespace = "shop"; } }
import { to = kubernetes_config_map_v1.keys; id = "shop/theirs" }
import { to = kubernetes_config_map_v1.keys; id = "shop/keys" }
resource "helm_release" "chart" { name = "chart" }
resource "helm_release" "chart" { name = "chart"; namespace = "shop"; chart = "./chart"; values = ["level: 1"] }
resource "helm_release" "chart" { name = "chart"; namespace = "shop"; chart = "./chart"; values = ["levle: 2"] }
resource "helm_release" "chart" { name = "other"; namespace = "lab"; chart = "./chart"; create_namespace = true }
resource "helm_release" "remote" { name = "chart"; namespace = "shop"; chart = "oci://example.com/chart"; version = "1.0.0" }
data "kubernetes_config_map_v1" "platform" { metadata {; name = "s0"; namespace = "shop"; } }
data "kubernetes_config_map_v1" "platform" { metadata {; name = "s0"; namespace = "shop"; }; depends_on = [module.local] }
data "kubernetes_config_map_v1" "platform" { metadata {; name = "gone"; namespace = "shop"; }; depends_on = [kubernetes_config_map_v1.triggered] }
locals { class = data.kubernetes_config_map_v1.platform.data.a }
resource "kubernetes_persistent_volume_claim_v1" "data" { metadata {; name = "data"; namespace = "shop"; }; spec {; access_modes = ["ReadWriteOnce"]; storage_class_name = "c${local.class}"; resources { requests = { storage = "1Gi" } }; } }
resource "random_id" "suffix" { byte_length = 2; lifecycle { replace_triggered_by = [kubernetes_manifest.settings] } }
resource "kubernetes_manifest" "suffixed" { manifest = { apiVersion = "v1", kind = "Namespace", metadata = { name = "n${random_id.suffix.hex}" } } }
module "local" { source = "./notes"; name = "keys" }
module "second" { source = "./notes"; name = "keyz" }
module "downloaded" { source = "acme/notes/kubernetes"; name = "s0" }
output "unawaited" { value = kubernetes_manifest.keys.object.metadata.annotations["later"] }
import { to = kubernetes_manifest.stranger; id = "apiVersion=v1,kind=ConfigMap,namespace=shop,name=theirs" }
moved { from = kubernetes_manifest.settings; to = kubernetes_manifest.renamed }
removed { from = kubernetes_manifest.namespace; lifecycle { destroy = false } }
provider "kubernetes" { ignore_labels = ["^x"] }
# kubetf:ignore duplicate-object, ssa-conflict
"#;

const MODULE: &str = r#"
variable "name" {}
resource "kubernetes_manifest" "it" { manifest = { apiVersion = "v1", kind = "ConfigMap", metadata = { name = var.name, namespace = "shop" }, dota = 1 } }
output "later" { value = kubernetes_manifest.it.object.metadata.annotations["later"] }
"#;

const MODULE_FILES: [(&str, &str); 5] = [
    ("chart/Chart.yaml", "{name: chart, version: 1.0.0}"),
    ("chart/values.yaml", "level: 0"),
    ("notes/main.tf", MODULE),
    (".terraform/modules/downloaded/main.tf", MODULE),
    (
        ".terraform/modules/modules.json",
        r#"{ "Modules": [{ "Key": "downloaded", "Dir": ".terraform/modules/downloaded" }] }"#,
    ),
];

/// Each line is a live object that comes and goes. Of two lines for one object, the first counts.
const LIVE_OBJECTS: &str = r#"
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
{apiVersion: v1, kind: Namespace, metadata: {name: lab}}
{apiVersion: v1, kind: Namespace, metadata: {name: n00ff}}
{apiVersion: v1, kind: ConfigMap, metadata: {name: s0, namespace: shop, managedFields: [{manager: someone, operation: Update, fieldsV1: {"f:data": {"f:a": {}}}}]}, data: {a: "3"}}
{apiVersion: v1, kind: ConfigMap, metadata: {name: s0, namespace: shop}, data: {a: "2"}}
{apiVersion: v1, kind: ConfigMap, metadata: {name: keys, namespace: shop}, data: {other: "1"}}
{apiVersion: v1, kind: ConfigMap, metadata: {name: theirs, namespace: shop}}
{apiVersion: v1, kind: ConfigMap, metadata: {name: level, namespace: shop, managedFields: [{manager: someone, operation: Update, fieldsV1: {"f:data": {"f:a": {}}}}]}, data: {a: new}}
{apiVersion: v1, kind: ConfigMap, metadata: {name: kept, namespace: shop}}
{apiVersion: v1, kind: ResourceQuota, metadata: {name: pods, namespace: shop}, spec: {hard: {pods: "1"}}}
{kind: Release, name: chart, namespace: shop, values: {level: 1}, objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: level}, data: {a: old}}, {apiVersion: v1, kind: ConfigMap, metadata: {name: keys}}]}
{kind: Release, name: chart, namespace: shop, values: {level: 3}, objects: [{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}}]}
{kind: Release, name: chart, namespace: shop, status: pending-install}
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop}, spec: {accessModes: [ReadWriteOnce], storageClassName: c1, resources: {requests: {storage: 1Gi}}}}
"#;

/// Each line is an instance that comes and goes.
const STATE_INSTANCES: &str = r#"
terraform_data.release: {input: "1"}
random_id.suffix: {byte_length: 2, hex: 00ff}
helm_release.chart: {name: chart, namespace: shop, chart: ./chart, version: 1.0.0, values: ["level: 1"]}
kubectl_manifest.level: {api_version: v1, kind: ConfigMap, name: level, namespace: shop, yaml_body: "{apiVersion: v1, kind: ConfigMap, metadata: {name: level, namespace: shop}, data: {a: old}}"}
kubectl_manifest.worker: {api_version: v1, kind: Pod, name: worker, namespace: shop, yaml_body: "{apiVersion: v1, kind: Pod, metadata: {name: worker, namespace: shop, labels: {app: old}}, spec: {containers: [{name: a, image: a, ports: [{name: http, containerPort: 80}]}]}}"}
data.kubernetes_config_map_v1.platform: {metadata: [{name: s0, namespace: shop}], data: {a: "1"}}
kubernetes_persistent_volume_claim_v1.data: {id: shop/data, metadata: [{name: data, namespace: shop}]}
kubernetes_manifest.suffixed: {manifest: {apiVersion: v1, kind: Namespace, metadata: {name: n00ff}}}
kubernetes_config_map_v1.triggered: {id: shop/kept, metadata: [{name: kept, namespace: shop}]}
kubernetes_manifest.namespace: {manifest: {apiVersion: v1, kind: Namespace, metadata: {name: shop}}}
kubernetes_manifest.settings: {manifest: {apiVersion: v1, kind: ConfigMap, metadata: {name: s0, namespace: shop}, data: {a: "1"}}}
kubernetes_manifest.quota: {manifest: {apiVersion: v1, kind: ResourceQuota, metadata: {name: pods, namespace: shop}, spec: {hard: {pods: "1"}}}}
module.former.kubernetes_manifest.it: {manifest: {apiVersion: v1, kind: ConfigMap, metadata: {name: keys, namespace: shop}}}
"#;

/// The cluster answers dry runs by one of these lines at a time.
const DRY_RUN_ANSWERS: &str = r#"
{}
{keys: {sets: {data.a: rewritten}}, s0: {sets: {data.a: "2"}}, web: {warnings: [it is slow]}}
{web: {status: {code: 403, message: 'pods "web" is forbidden: exceeded quota: pods, requested: pods=1'}}}
{web: {status: {code: 403, message: 'pods "web" is forbidden: configmap "keys" not found'}}}
{keyz: {status: {code: 400, message: 'admission webhook "a.example.com" denied the request: no'}}}
"#;

/// A configuration and its surroundings that keep changing, with one analyser that follows them.
struct Scenario {
    random: Rng,
    fixture: Fixture,
    /// The current text of `live`, `state` and `dry-run`.
    sections: BTreeMap<&'static str, String>,
    /// This analyser follows the same changes, but never knows the state.
    without_state: Analyser,
    codes_seen: BTreeSet<Code>,
}

impl Scenario {
    fn new(text: &str) -> Scenario {
        let mut fixture = Fixture::new(text);
        fixture.options.is_editor = true;
        let mut scenario = Scenario {
            random: Rng::with_seed(7),
            fixture,
            sections: BTreeMap::new(),
            without_state: Analyser::default(),
            codes_seen: BTreeSet::new(),
        };
        scenario.change_live_objects();
        scenario.change_state();
        scenario.change_dry_run_answers();
        scenario
    }

    /// Changes the cluster or the state in some of the steps.
    fn change_surroundings(&mut self) {
        match self.random.u8(..10) {
            0 | 1 => self.change_live_objects(),
            2 => self.change_state(),
            3 => self.change_dry_run_answers(),
            _ => {}
        }
    }

    fn change_live_objects(&mut self) {
        let objects = self.some_lines_of(LIVE_OBJECTS);
        self.set("live", objects.join("\n---\n"));
    }

    fn change_state(&mut self) {
        let instances = self.some_lines_of(STATE_INSTANCES);
        self.set("state", instances.join("\n"));
    }

    fn change_dry_run_answers(&mut self) {
        let choices: Vec<_> = DRY_RUN_ANSWERS.trim().lines().collect();
        let answers = self.random.choice(choices).unwrap();
        self.set("dry-run", answers.to_owned());
    }

    /// Now and then it gives very few lines, as a wrong cluster would.
    fn some_lines_of(&mut self, text: &'static str) -> Vec<&'static str> {
        let percent = if self.random.u8(..10) == 0 { 10 } else { 75 };
        text.trim().lines().filter(|_| self.random.u8(..100) < percent).collect()
    }

    fn set(&mut self, section: &'static str, text: String) {
        self.fixture.set(section, &text);
        self.sections.insert(section, text);
    }

    fn assert_equal_to_fresh(&mut self) {
        let incremental = self.fixture.analyse();
        self.codes_seen.extend(incremental.findings.iter().map(|finding| finding.code));

        // A new fixture also evaluates afresh, and starts with a cluster that has answered nothing.
        let mut fresh = Fixture::new("");
        fresh.files = self.fixture.files.clone();
        fresh.options = self.fixture.options.clone();
        for (section, text) in &self.sections {
            fresh.set(section, text);
        }
        let fresh = fresh.analyse();
        assert_eq!(listing(&incremental), listing(&fresh), "{}", self.describe());
        assert!(incremental.skipped.iter().eq(&fresh.skipped), "{}", self.describe());

        self.assert_equal_to_new_analyser(&incremental);
        let input = AnalysisInput { state: Err("there is none".to_owned()), ..incremental.input };
        let without_state = self.without_state.analyse(input);
        self.assert_equal_to_new_analyser(&without_state);
    }

    /// With the same evaluation, spans and fixes can be compared too.
    fn assert_equal_to_new_analyser(&self, incremental: &Analysis) {
        let fresh = Analyser::default().analyse(incremental.input.clone());
        let [incremental, fresh] = [incremental, &fresh].map(|analysis| {
            (
                Vec::from_iter(&analysis.findings),
                Vec::from_iter(&analysis.skipped),
                Vec::from_iter(analysis.objects.iter().map(|object| object.change)),
                analysis.checked,
                &analysis.requests,
                &analysis.deleted,
            )
        });
        assert_eq!(incremental, fresh, "{}", self.describe());
    }

    fn describe(&self) -> String {
        format!("{:#?}\n{:#?}", self.fixture.files, self.sections)
    }
}

#[test]
fn an_incremental_analysis_equals_a_fresh_one_while_typing() {
    let mut scenario = Scenario::new(ROOT);
    let original = scenario.fixture.files.clone();
    for _ in 0..300 {
        let Scenario { random, fixture, .. } = &mut scenario;
        if random.u8(..4) == 0 {
            fixture.files = original.clone();
        }
        let file = if random.u8(..6) == 0 { "account.yaml" } else { "main.tf" };
        let text = fixture.files.get_mut(file).unwrap();
        let start = random.usize(..text.len());
        let typed = random.choice(["", "x", "0", "1", "\n", "\"", "}"]).unwrap();
        text.replace_range(start..start + random.usize(..2), typed);

        scenario.change_surroundings();
        scenario.assert_equal_to_fresh();
    }
}

/// Turns a line of `BLOCKS` into HCL, in which each argument needs a line of its own.
fn spelled_out(line: &str) -> String {
    match line.split_once(" { ") {
        Some((header, body)) => {
            format!("{header} {{\n{}\n}}\n", body[..body.len() - 1].replace(';', "\n"))
        }
        None => format!("{line}\n"),
    }
}

#[test]
fn an_incremental_analysis_equals_a_fresh_one_while_blocks_come_go_and_move() {
    let mut scenario = Scenario::new("");
    let mut blocks: Vec<_> = BLOCKS.trim().lines().map(spelled_out).collect();
    let unparsable = "resource \"\n";
    blocks.push(unparsable.to_owned());

    // The blocks that are in the configuration, each with the number of its file.
    let mut placed = Vec::<(usize, u8)>::new();
    for step in 0..600 {
        let Scenario { random, fixture, .. } = &mut scenario;
        let one = random.usize(..blocks.len());
        let chosen = if step % 15 == 0 { 0..blocks.len() } else { one..one + 1 };
        for block in chosen {
            placed.retain(|(other, _)| *other != block);
            // Each of these switches many checks off.
            let is_rare = ["helm_release", "uuid", unparsable]
                .iter()
                .any(|mark| blocks[block].contains(mark));
            let chance_in_ten = if is_rare { 2 } else { 6 };
            if random.u8(..10) < chance_in_ten {
                placed.insert(random.usize(..=placed.len()), (block, random.u8(..12)));
            }
        }
        fixture.files = MODULE_FILES.map(|(name, text)| (name.to_owned(), text.to_owned())).into();
        for (block, file) in &placed {
            fixture.files.entry(format!("{file}.tf")).or_default().push_str(&blocks[*block]);
        }

        scenario.change_surroundings();
        scenario.assert_equal_to_fresh();
    }

    // The test proves nothing about a check that never reports in it.
    let expected = [
        Code::BrokenReference,
        Code::DanglingReference,
        Code::DataLoss,
        Code::Drift,
        Code::DuplicateObject,
        Code::MissingObject,
        Code::Namespace,
        Code::PendingDestroy,
        Code::PerpetualDiff,
        Code::Rejected,
        Code::Renamed,
        Code::ServerWarning,
        Code::SsaConflict,
        Code::Unawaited,
        Code::UnknownField,
        Code::UnknownKind,
        Code::UnmanagedObject,
        Code::WrongCluster,
    ];
    let unseen: Vec<_> =
        expected.iter().filter(|code| !scenario.codes_seen.contains(code)).collect();
    assert!(unseen.is_empty(), "{unseen:?}");
}

#[test]
fn an_edit_leaves_the_results_of_other_files_as_they_are() {
    let file = |name: &str| {
        let manifest = r#"{ apiVersion = "v1", kind = "ConfigMap", metadata = { name = "NAME", namespace = "shop" }, dota = 1 }"#;
        format!(
            "\n#- NAME.tf\nresource \"kubernetes_manifest\" \"NAME\" {{ manifest = {manifest} }}"
        )
        .replace("NAME", name)
    };
    let mut fixture = Fixture::new(&format!("\n{}{}", file("a"), file("b")));
    fixture.set("live", &LIVE_OBJECTS.trim().replace('\n', "\n---\n"));
    fixture.set("state", STATE_INSTANCES);
    let before = fixture.analyse();
    fixture
        .files
        .entry("a.tf".to_owned())
        .and_modify(|text| *text = text.replace("dota = 1", "dota = 2"));
    let after = fixture.analyse();
    fn kept<T>(before: &Batches<T>, after: &Batches<T>) -> Vec<bool> {
        after.batches().iter().map(|batch| before.batches().contains(batch)).collect()
    }
    assert_eq!(kept(&before.objects, &after.objects), [false, true]);
    assert_eq!(kept(&before.findings, &after.findings), [false, true]);
}

#[test]
fn an_edit_checks_only_the_objects_that_it_touches() {
    let mut fixture = Fixture::new(ROOT.split("#- live").next().unwrap());
    let before = fixture.analyse();
    let text = fixture.files.get_mut("main.tf").unwrap();
    *text = format!("# a new first line\n{}", text.replace("a = \"1\"", "a = \"3\""));
    let after = fixture.analyse();
    for (before, after) in before.objects.iter().zip(&after.objects) {
        assert_eq!(
            Arc::ptr_eq(before, after),
            after.address().name != "settings",
            "{}",
            after.address()
        );
    }
}

#[test]
fn objects_checked_on_several_threads_each_get_their_own_findings() {
    let many = ROOT
        .replace("count    = 2", "count    = 300")
        .replace("data = { a", "\"dota${count.index}\" = { a");
    let analysis = Fixture::new(&many).analyse();
    let settings: Vec<_> =
        analysis.objects.iter().filter(|object| object.address().name == "settings").collect();
    assert_eq!(settings.len(), 300);
    for (index, object) in settings.iter().enumerate() {
        let field = format!("`dota{index}`");
        assert!(
            object.findings.iter().any(|finding| finding.message.contains(&field)),
            "{:?}",
            object.findings
        );
    }
}
