//! Imports objects of every typed kind from which random fields are missing.
//!
//! `KUBETF_IMPORT_ROUNDS` and `KUBETF_IMPORT_SEED` set the number of rounds and the first seed.

use std::collections::BTreeSet;

use fastrand::Rng;
use kubetf_testkit::env_number;
use serde_json::{Value, json};

use crate::Adoption;

/// The server refuses many variants, so several of each sample are tried.
const VARIANTS: usize = 4;

/// The provider cannot import the first, and never reads the second back.
const ALWAYS_MANIFESTS: [&str; 2] =
    ["kubernetes_endpoint_slice_v1", "kubernetes_validating_admission_policy_v1"];

#[test]
fn generated_objects_of_every_typed_kind_survive_an_import() {
    let first = env_number("KUBETF_IMPORT_SEED", 1);
    for seed in first..first + env_number("KUBETF_IMPORT_ROUNDS", 1) {
        println!("seed {seed}");
        let Some(adoption) = Adoption::new("round") else { return };
        let objects = create_variants(&adoption, &mut Rng::with_seed(seed));
        adoption.import_to_file(&objects.iter().map(String::as_str).collect::<Vec<_>>());
        let text = adoption.project.read("main.tf");
        let missing: Vec<_> = typed_resources()
            .into_iter()
            .filter(|name| !text.contains(&format!("resource \"{name}\"")))
            .collect();
        let reasons: Vec<_> = text.lines().filter(|line| line.starts_with("# This is")).collect();
        println!("{} objects, with these exceptions: {reasons:#?}", objects.len());
        assert_eq!(missing, ALWAYS_MANIFESTS);
        adoption.assert_adopts(&objects);
    }
}

/// Returns `KIND/NAME` of each sample and of each variant that the server has accepted.
fn create_variants(adoption: &Adoption, random: &mut Rng) -> Vec<String> {
    let samples = [adoption.samples("namespaced"), adoption.samples("cluster")].concat();
    let originals = adoption.create(&samples).ok();

    let mut variants = Vec::new();
    for sample in &samples {
        for number in 0..VARIANTS {
            let mut variant = without_some_fields(sample, random);
            let name = format!("{}-{number}", sample["metadata"]["name"].as_str().unwrap());
            variant["metadata"] =
                json!({ "name": name, "labels": { "variant": number.to_string() } });
            for key in ["apiVersion", "kind"] {
                variant[key] = sample[key].clone();
            }
            variants.push(variant);
        }
    }
    let accepted = adoption.create(&variants).stdout;
    assert!(accepted.lines().count() > samples.len(), "{accepted}");

    // One variant of a kind is enough for a round.
    let mut kinds = BTreeSet::new();
    let chosen = accepted.lines().filter(|name| kinds.insert(name.split('/').next()));
    let namespace = format!("namespace/{}", adoption.namespace);
    originals.lines().chain(chosen).map(String::from).chain([namespace]).collect()
}

/// Keeps the names in a list's items, without which the server would refuse nearly every pod.
fn without_some_fields(value: &Value, random: &mut Rng) -> Value {
    match value {
        Value::Object(members) => {
            let mut kept = serde_json::Map::new();
            for (key, member) in members {
                if key == "name" || random.u8(..12) > 0 {
                    kept.insert(key.clone(), without_some_fields(member, random));
                }
            }
            Value::Object(kept)
        }
        Value::Array(items) => items.iter().map(|item| without_some_fields(item, random)).collect(),
        scalar => scalar.clone(),
    }
}

/// The current types that create an object. Import reads an autoscaler in its newest version.
fn typed_resources() -> Vec<String> {
    let table: Value =
        serde_json::from_str(include_str!("../../server/provider/data/typed-schema.json")).unwrap();
    let types = table["types"].as_object().unwrap().iter();
    let current = types.filter(|(_, it)| it["role"] == "owns" && it["successor"].is_null());
    current
        .filter(|(_, it)| it["api_version"] != "autoscaling/v1")
        .map(|(name, _)| name.clone())
        .collect()
}
