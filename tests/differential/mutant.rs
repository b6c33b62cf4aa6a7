//! A mutant is a valid sample object, written in one resource family, with one change made to it.

use std::fmt;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::mutation::Mutation;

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

    pub fn kind(&self) -> &str {
        self.sample["kind"].as_str().unwrap()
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
        body["metadata"] = json!({ "labels": { "team": "shop" } });
        body
    }

    fn configuration(&self, mut body: Value) -> String {
        let sample = &self.sample;
        body["metadata"]["name"] = json!(self.name);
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
        format!("{:#}", json!({ "resource": { resource_type: { &self.name: arguments } } }))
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
