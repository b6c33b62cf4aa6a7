//! A mutant is a valid sample object, written in one resource family, with one change made to it.

use std::fmt;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::mutation::Mutation;

/// The server fills these in, or they are chosen once and for all, so nothing is left behind.
const NOT_MISSED: [&str; 2] = ["api_group", "storage_class_name"];

/// The provider plans a change here, and does not send it.
const NEVER_SENT: &str = "/allowed_topologies";

#[derive(Clone)]
pub struct Mutant {
    /// The resource, its file and its object all have this name.
    pub name: String,
    pub stage: Stage,
    /// For [`Stage::Drift`], this is `None` until the server has accepted a change to the live
    /// object.
    pub mutation: Option<Mutation>,
    pub random: Rng,
    family: Family,
    sample: Value,
}

/// When the mutation is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// The configuration is wrong from the start.
    Create,
    /// The configuration is edited after an apply.
    Edit,
    /// A block is deleted or a string is emptied after an apply.
    Removal,
    /// Another manager changes the live object after an apply.
    Drift,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Family {
    Typed,
    Manifest,
    Kubectl { server_side: bool },
}

impl Mutant {
    pub fn new(seed: u64, index: usize, samples: &[Value], random: &mut Rng) -> Mutant {
        let sample = samples[random.usize(..samples.len())].clone();
        let family = match index % 4 {
            0 | 1 if !sample["typed"].is_null() => Family::Typed,
            3 => Family::Kubectl { server_side: random.bool() },
            _ => Family::Manifest,
        };
        let stage = [Stage::Create, Stage::Edit, Stage::Drift][index % 3];
        let name = format!("r{seed}m{index}");
        let mut mutant =
            Mutant { name, stage, mutation: None, random: random.fork(), family, sample };
        if stage != Stage::Drift {
            mutant.mutation =
                Some(Mutation::choose(&mutant.body(), mutant.is_typed(), &mut mutant.random));
        }
        mutant
    }

    /// Makes a mutant, as yet unnamed, for each removal from a sample of `removal_samples.yaml`.
    pub fn removals(sample: &Value) -> Vec<Mutant> {
        let mut sample = sample.clone();
        let fields = sample.as_object_mut().unwrap();
        fields.entry("namespace").or_insert("mutants".into());
        fields.entry("options").or_insert(json!({}));
        let valid = Mutant {
            name: String::new(),
            stage: Stage::Removal,
            mutation: None,
            random: Rng::with_seed(0),
            family: Family::Typed,
            sample,
        };
        let removals = Mutation::removals(&valid.body()).into_iter();
        removals.map(|mutation| Mutant { mutation: Some(mutation), ..valid.clone() }).collect()
    }

    /// A sample for removals is known by its resource type.
    pub fn kind(&self) -> &str {
        self.sample["kind"].as_str().or(self.sample["type"].as_str()).unwrap()
    }

    pub fn holds_data(&self) -> bool {
        self.sample["type"].as_str().is_some_and(|name| name.contains("persistent_volume"))
    }

    pub fn leaves_a_value_behind(&self, is_planned: bool) -> bool {
        let removal = self.mutation.as_ref().filter(|_| self.stage == Stage::Removal);
        removal.map(Mutation::path).is_some_and(|path| {
            path.starts_with(NEVER_SENT)
                || !is_planned && !NOT_MISSED.iter().any(|name| path.ends_with(name))
        })
    }

    /// The arguments that select the mutant's object in kubectl.
    pub fn kubectl_arguments(&self) -> [String; 2] {
        let namespace = self.sample["namespace"].as_str().unwrap_or("default");
        // The sample's own API version is named, because an autoscaler's fields differ by version.
        let api = self.sample["apiVersion"].as_str().unwrap().split_once('/');
        let version = api.map(|(group, version)| format!(".{version}.{group}")).unwrap_or_default();
        [format!("--namespace={namespace}"), format!("{}{version}/{}", self.kind(), self.name)]
    }

    pub fn is_typed(&self) -> bool {
        self.family == Family::Typed
    }

    pub fn file(&self) -> String {
        format!("{}.tf.json", self.name)
    }

    pub fn valid_configuration(&self) -> String {
        self.configuration(self.body())
    }

    pub fn mutated_configuration(&self) -> String {
        let mut body = self.body();
        if self.stage != Stage::Drift
            && let Some(mutation) = &self.mutation
        {
            mutation.apply(&mut body);
        }
        self.configuration(body)
    }

    /// The part of the sample that may be mutated. It lacks the object's identity and the
    /// provider's own arguments.
    fn body(&self) -> Value {
        let mut body = self.sample[if self.is_typed() { "typed" } else { "object" }].clone();
        if self.sample["target"].is_null() {
            body["metadata"] = json!({ "labels": { "team": "shop" } });
        }
        body
    }

    fn configuration(&self, mut body: Value) -> String {
        let sample = &self.sample;
        body["metadata"]["name"] = json!(sample["name"].as_str().unwrap_or(&self.name));
        if sample["namespace"].is_string() {
            body["metadata"]["namespace"] = sample["namespace"].clone();
        }
        let mut object = body.clone();
        object["apiVersion"] = sample["apiVersion"].clone();
        object["kind"] = sample["kind"].clone();
        let (resource_type, arguments) = match self.family {
            Family::Typed => {
                body.as_object_mut()
                    .unwrap()
                    .extend(sample["options"].as_object().unwrap().clone());
                (sample["type"].as_str().unwrap(), body)
            }
            Family::Manifest => ("kubernetes_manifest", json!({ "manifest": object })),
            Family::Kubectl { server_side } => (
                "kubectl_manifest",
                json!({
                    "yaml_body": object.to_string(),
                    "server_side_apply": server_side,
                    "wait_for_rollout": false,
                }),
            ),
        };
        let mut resources = json!({ resource_type: { &self.name: arguments } });
        if let Some(target) = sample.get("target") {
            let name = format!("{}_target", self.name);
            resources[resource_type][&self.name]["depends_on"] =
                json!([format!("kubectl_manifest.{name}")]);
            resources["kubectl_manifest"] =
                json!({ name: { "yaml_body": target.to_string(), "wait_for_rollout": false } });
        }
        format!("{:#}", json!({ "resource": resources })).replace("{name}", &self.name)
    }
}

impl fmt::Display for Mutant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?} {} {:?}", self.name, self.family, self.kind(), self.stage)?;
        if let Some(mutation) = &self.mutation {
            write!(f, " {}", mutation.as_patch())?;
        }
        Ok(())
    }
}
