use std::collections::BTreeSet;
use std::sync::Arc;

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
# kubetf:ignore duplicate-object
"#;

const MODULE: &str = r#"
variable "name" {}
resource "kubernetes_manifest" "it" { manifest = { apiVersion = "v1", kind = "ConfigMap", metadata = { name = var.name, namespace = "shop" }, dota = 1 } }
output "later" { value = kubernetes_manifest.it.object.metadata.annotations["later"] }
"#;

const MODULE_FILES: [(&str, &str); 3] = [
    ("notes/main.tf", MODULE),
    (".terraform/modules/downloaded/main.tf", MODULE),
    (
        ".terraform/modules/modules.json",
        r#"{ "Modules": [{ "Key": "downloaded", "Dir": ".terraform/modules/downloaded" }] }"#,
    ),
];

const CLUSTER_AND_STATE: &str = r#"
#- live
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: s0, namespace: shop}, data: {a: "2"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: theirs, namespace: shop}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: kept, namespace: shop}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: n00ff}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop},
 spec: {accessModes: [ReadWriteOnce], storageClassName: c1, resources: {requests: {storage: 1Gi}}}}
#- state
terraform_data.release: {input: "1"}
random_id.suffix: {byte_length: 2, hex: 00ff}
data.kubernetes_config_map_v1.platform: {metadata: [{name: s0, namespace: shop}], data: {a: "1"}}
kubernetes_persistent_volume_claim_v1.data: {id: shop/data, metadata: [{name: data, namespace: shop}]}
kubernetes_manifest.suffixed: {manifest: {apiVersion: v1, kind: Namespace, metadata: {name: n00ff}}}
kubernetes_config_map_v1.triggered: {id: shop/kept, metadata: [{name: kept, namespace: shop}]}
kubernetes_manifest.namespace: {manifest: {apiVersion: v1, kind: Namespace, metadata: {name: shop}}}
kubernetes_manifest.settings: {manifest: {apiVersion: v1, kind: ConfigMap, metadata: {name: s0, namespace: shop}, data: {a: "1"}}}
"#;

/// Holds the analyses of a changing configuration against those made from nothing.
struct Comparison {
    start: String,
    edited: Fixture,
    without_state: Analyser,
}

impl Comparison {
    fn new(start: String) -> Comparison {
        let mut edited = Fixture::new(&start);
        edited.options.is_editor = true;
        Comparison { start, edited, without_state: Analyser::default() }
    }

    fn analyse(&mut self) -> Analysis {
        let mut fresh = Fixture::new(&self.start);
        (fresh.files, fresh.options) = (self.edited.files.clone(), self.edited.options.clone());
        let memoised = self.edited.analyse();
        let fresh = fresh.analyse();
        assert_eq!(listing(&memoised), listing(&fresh), "{:#?}", self.edited.files);
        assert_eq!(
            Vec::from_iter(&memoised.skipped),
            Vec::from_iter(&fresh.skipped),
            "{:#?}",
            self.edited.files
        );
        self.assert_as_if_fresh(&memoised);
        let without_state =
            AnalysisInput { state: Err("there is none".to_owned()), ..memoised.input.clone() };
        let without_state = self.without_state.analyse(without_state);
        self.assert_as_if_fresh(&without_state);
        memoised
    }

    /// Within one evaluation, places and remedies can be compared too.
    fn assert_as_if_fresh(&self, memoised: &Analysis) {
        let fresh = Analyser::default().analyse(memoised.input.clone());
        let [memoised, fresh] = [memoised, &fresh].map(|it| {
            (Vec::from_iter(&it.findings), Vec::from_iter(&it.skipped), it.checked, &it.requests)
        });
        assert_eq!(memoised, fresh, "{:#?}", self.edited.files);
    }
}

#[test]
fn a_memoised_analysis_equals_a_fresh_one_while_typing() {
    let (mut random, mut comparison) =
        (fastrand::Rng::with_seed(7), Comparison::new(ROOT.to_owned()));
    let original = comparison.edited.files.clone();
    for _ in 0..300 {
        let files = &mut comparison.edited.files;
        if random.u8(..4) == 0 {
            *files = original.clone();
        }
        let text =
            files.get_mut(if random.u8(..6) == 0 { "account.yaml" } else { "main.tf" }).unwrap();
        let at = random.usize(..text.len());
        text.replace_range(
            at..at + random.usize(..2),
            random.choice(["", "x", "0", "1", "\n", "\"", "}"]).unwrap(),
        );
        comparison.analyse();
    }
}

#[test]
fn a_memoised_analysis_equals_a_fresh_one_while_blocks_come_go_and_move() {
    let (mut random, mut comparison) =
        (fastrand::Rng::with_seed(7), Comparison::new(CLUSTER_AND_STATE.to_owned()));
    let spelled_out = |line: &str| match line.split_once(" { ") {
        Some((header, body)) => {
            format!("{header} {{\n{}\n}}\n", body[..body.len() - 1].replace(';', "\n"))
        }
        None => format!("{line}\n"),
    };
    // The last one does not parse.
    let blocks: Vec<_> =
        BLOCKS.trim().lines().map(spelled_out).chain(["resource \"\n".to_owned()]).collect();
    let (mut placed, mut codes) = (Vec::<(usize, u8)>::new(), BTreeSet::new());
    for step in 0..600 {
        let one = random.usize(..blocks.len());
        for block in if step % 15 == 0 { 0..blocks.len() } else { one..one + 1 } {
            placed.retain(|(other, _)| *other != block);
            // Some of them switch many checks off.
            let is_rare = ["helm_release", "uuid", "resource \"\n"]
                .iter()
                .any(|mark| blocks[block].contains(mark));
            if random.u8(..10) < if is_rare { 2 } else { 6 } {
                placed.insert(random.usize(..=placed.len()), (block, random.u8(..12)));
            }
        }
        comparison.edited.files =
            MODULE_FILES.map(|(name, text)| (name.to_owned(), text.to_owned())).into();
        for (block, file) in &placed {
            comparison
                .edited
                .files
                .entry(format!("{file}.tf"))
                .or_default()
                .push_str(&blocks[*block]);
        }
        codes.extend(comparison.analyse().findings.iter().map(|finding| finding.code));
    }
    let across_objects = [
        Code::DataLoss,
        Code::DuplicateObject,
        Code::DanglingReference,
        Code::Namespace,
        Code::PerpetualDiff,
        Code::Unawaited,
        Code::UnmanagedObject,
        Code::UnknownField,
        Code::UnknownKind,
    ];
    assert!(across_objects.iter().all(|code| codes.contains(code)), "{codes:?}");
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
    let mut fixture = Fixture::new(&format!("\n{}{}{CLUSTER_AND_STATE}", file("a"), file("b")));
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
fn an_edit_examines_only_the_objects_that_it_touches() {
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
fn objects_examined_on_several_threads_each_get_their_own_findings() {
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
