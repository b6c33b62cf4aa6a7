use std::sync::Arc;

use crate::fixture::{Fixture, listing};
use crate::{Analyser, Analysis, World};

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

#[test]
fn a_memoised_analysis_equals_a_fresh_one() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut edited = Fixture::new(ROOT);
    let original = edited.files.clone();
    let (first, mut in_still_cluster) = (edited.analyse().world, [Analyser::default(), Analyser::default()]);
    for _ in 0..300 {
        if random.u8(..4) == 0 {
            edited.files = original.clone();
        }
        let text = edited.files.get_mut(if random.u8(..6) == 0 { "account.yaml" } else { "main.tf" }).unwrap();
        let at = random.usize(..text.len());
        text.replace_range(at..at + random.usize(..2), random.choice(["", "x", "0", "1", "\n", "\"", "}"]).unwrap());

        let mut fresh = Fixture::new(ROOT);
        fresh.files = edited.files.clone();
        let memoised = edited.analyse();
        assert_same(&memoised, &fresh.analyse(), &edited);

        // While the snapshot and the state stay the same, untouched objects are not looked at.
        for (state, analyser) in
            [first.state.clone(), Err("there is none".to_owned())].into_iter().zip(&mut in_still_cluster)
        {
            let world = World { evaluation: memoised.world.evaluation.clone(), state, ..first.clone() };
            assert_same(&analyser.analyse(world.clone()), &Analyser::default().analyse(world), &edited);
        }
    }
}

#[track_caller]
fn assert_same(memoised: &Analysis, fresh: &Analysis, edited: &Fixture) {
    assert_eq!(listing(memoised), listing(fresh), "{:#?}", edited.files);
    assert_eq!((&memoised.skipped, memoised.checked), (&fresh.skipped, fresh.checked));
    assert_eq!(memoised.wants, fresh.wants);
}

#[test]
fn an_edit_examines_only_the_objects_that_it_touches() {
    let mut fixture = Fixture::new(ROOT.split("#- live").next().unwrap());
    let before = fixture.analyse();
    let text = fixture.files.get_mut("main.tf").unwrap();
    *text = format!("# a new first line\n{}", text.replace("a = \"1\"", "a = \"3\""));
    let after = fixture.analyse();
    for (before, after) in before.objects.iter().zip(&after.objects) {
        assert_eq!(Arc::ptr_eq(before, after), after.address().name != "settings", "{}", after.address());
    }
}

#[test]
fn objects_examined_on_several_threads_each_get_their_own_findings() {
    let many = ROOT.replace("count    = 2", "count    = 300").replace("data = { a", "\"dota${count.index}\" = { a");
    let analysis = Fixture::new(&many).analyse();
    let settings: Vec<_> = analysis.objects.iter().filter(|object| object.address().name == "settings").collect();
    assert_eq!(settings.len(), 300);
    for (index, object) in settings.iter().enumerate() {
        let field = format!("`dota{index}`");
        assert!(object.findings.iter().any(|finding| finding.message.contains(&field)), "{:?}", object.findings);
    }
}
