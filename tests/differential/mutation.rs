//! One small change to a JSON tree: a key, a value or a type.

use fastrand::Rng;
use serde_json::{Value, json};

#[derive(Clone)]
pub struct Mutation {
    /// A JSON pointer to the object or list that changes.
    parent: String,
    /// A key, or an index.
    step: String,
    change: Change,
}

#[derive(Clone)]
enum Change {
    Remove,
    Replace(Value),
    Insert(Value),
    Rename(String),
}

/// Each group lists values that fit the same field. The server may still normalise a value, or
/// refuse the change.
const INTERCHANGEABLE_VALUES: [&[&str]; 13] = [
    &["TCP", "UDP"],
    &["IfNotPresent", "Always", "Never", "OnFailure"],
    &["ClusterIP", "NodePort", "LoadBalancer", "ExternalName"],
    &["RollingUpdate", "Recreate", "OnDelete"],
    &["Parallel", "OrderedReady"],
    &["ReadWriteOnce", "ReadWriteMany"],
    &["Retain", "Delete"],
    &["Disk", "Memory"],
    &["None", "ClientIP"],
    &["In", "Exists", "Equal"],
    &["100m", "500m", "0.5", "1000m", "2"],
    &["64Mi", "1Gi", "5Gi", "8Gi", "50Gi", "1024Mi", "1.5Gi", "5G"],
    &["25%", "50%", "1", "150%"],
];

/// Fields that no sample sets. Each row has a sibling key that shows where the field belongs, the
/// field's name in the API, its name in a typed resource, and a value.
const UNSET_FIELDS: [(&str, &str, &str, &str); 16] = [
    ("labels", "annotations", "annotations", r#"{"example.com/note": "1"}"#),
    ("labels", "annotations", "annotations", r#"{"kubectl.kubernetes.io/restartedAt": "now"}"#),
    ("labels", "annotations", "annotations", "{}"),
    ("image", "stdin", "stdin", "true"),
    ("image", "tty", "tty", "false"),
    ("image", "command", "command", r#"["run"]"#),
    ("image", "workingDir", "working_dir", r#""""#),
    ("image", "livenessProbe", "liveness_probe", r#"{"exec": {"command": ["true"]}}"#),
    ("image", "securityContext", "security_context", r#"{"privileged": false}"#),
    ("image", "lifecycle", "lifecycle", "{}"),
    ("nodeSelector", "hostNetwork", "host_network", "true"),
    ("nodeSelector", "serviceAccountName", "service_account_name", r#""web""#),
    ("nodeSelector", "hostUsers", "host_users", "false"),
    ("nodeSelector", "affinity", "affinity", "{}"),
    ("replicas", "revisionHistoryLimit", "revision_history_limit", "3"),
    ("sessionAffinity", "externalIPs", "external_ips", r#"["192.0.2.1"]"#),
];

impl Mutation {
    /// Picks a random mutation, which never removes or replaces `metadata` as a whole.
    pub fn choose(tree: &Value, is_typed: bool, random: &mut Rng) -> Mutation {
        let mut places = Vec::new();
        collect(tree, String::new(), &mut places);
        if random.u8(..5) == 0 {
            return Mutation::of_unset_field(&places, is_typed, random);
        }
        places.retain(|(parent, step, _)| !parent.is_empty() || *step != "metadata");
        let (parent, step, value) = places.swap_remove(random.usize(..places.len()));
        let is_item = tree.pointer(&parent).unwrap().is_array();
        let change = match (random.u8(..10), value) {
            (0, _) => Change::Remove,
            (1, _) if is_item => Change::Insert(value.clone()),
            (3, _) if is_item && value["name"].is_string() => {
                let mut sibling = value.clone();
                sibling["name"] = json!("sibling");
                Change::Insert(sibling)
            }
            (1, _) => Change::Rename(misspelt(&step, random)),
            (2, _) => Change::Replace(with_other_type(value, random)),
            (_, Value::Object(members)) if members.values().all(Value::is_string) => {
                let key = random
                    .choice(["extra", "example.com/extra", "example.kubernetes.io/extra"])
                    .unwrap();
                let parent = format!("{parent}/{}", escape(&step));
                return Mutation {
                    parent,
                    step: key.to_owned(),
                    change: Change::Insert(json!("1")),
                };
            }
            (_, Value::Object(_) | Value::Array(_)) if random.u8(..4) > 0 => {
                return Mutation::choose(tree, is_typed, random);
            }
            _ => Change::Replace(with_other_value(value, random)),
        };
        Mutation { parent, step, change }
    }

    /// Lists the deletion of each block and map, and the emptying of each string that is no list item.
    pub fn removals(tree: &Value) -> Vec<Mutation> {
        let mut places = Vec::new();
        collect(tree, String::new(), &mut places);
        let mut removals = Vec::new();
        for (parent, step, value) in places {
            let siblings = tree.pointer(&parent).unwrap().as_array();
            let change = match value {
                _ if parent.is_empty() && step == "metadata" => continue,
                Value::String(_) if siblings.is_none() => Change::Replace(json!("")),
                Value::Array(items) if items[0].is_object() => Change::Remove,
                // To delete the only block of a type is to delete the list.
                Value::Object(_) if siblings.is_none_or(|blocks| blocks.len() > 1) => {
                    Change::Remove
                }
                _ => continue,
            };
            removals.push(Mutation { parent, step, change });
        }
        removals
    }

    pub fn path(&self) -> String {
        self.pointer(&self.step)
    }

    fn of_unset_field(
        places: &[(String, String, &Value)],
        is_typed: bool,
        random: &mut Rng,
    ) -> Mutation {
        let mut candidates = Vec::new();
        for (parent, step, _) in places {
            for (sibling, api, typed, value) in UNSET_FIELDS {
                if step.replace('_', "").eq_ignore_ascii_case(sibling) {
                    candidates.push((parent, api, typed, value));
                }
            }
        }

        let (parent, api, typed, value) = random.choice(candidates).unwrap();
        let step = if is_typed { typed } else { api };
        Mutation {
            parent: parent.clone(),
            step: step.to_string(),
            change: Change::Insert(value.parse().unwrap()),
        }
    }

    pub fn apply(&self, tree: &mut Value) {
        match (tree.pointer_mut(&self.parent).unwrap(), &self.change) {
            (Value::Object(members), Change::Remove) => {
                members.remove(&self.step);
            }
            (Value::Object(members), Change::Rename(key)) => {
                let value = members.remove(&self.step).unwrap();
                members.insert(key.clone(), value);
            }
            (Value::Object(members), Change::Replace(value) | Change::Insert(value)) => {
                members.insert(self.step.clone(), value.clone());
            }
            (Value::Array(items), change) => {
                let index = self.step.parse().unwrap();
                match change {
                    Change::Insert(value) => items.insert(index, value.clone()),
                    Change::Replace(value) => items[index] = value.clone(),
                    _ => {
                        items.remove(index);
                    }
                }
            }
            _ => unreachable!("only objects and lists have members"),
        }
    }

    pub fn as_patch(&self) -> Value {
        let path = self.path();
        json!([match &self.change {
            Change::Remove => json!({ "op": "remove", "path": path }),
            Change::Replace(value) => json!({ "op": "replace", "path": path, "value": value }),
            Change::Insert(value) => json!({ "op": "add", "path": path, "value": value }),
            Change::Rename(key) => json!({ "op": "move", "from": path, "path": self.pointer(key) }),
        }])
    }

    /// The JSON pointer of the key that the mutation invents, if it invents one.
    pub fn new_key(&self) -> Option<String> {
        match &self.change {
            Change::Rename(key) => Some(self.pointer(key)),
            Change::Insert(_) if UNSET_FIELDS.iter().any(|(_, api, _, _)| *api == self.step) => {
                None
            }
            Change::Insert(_) if self.step.parse::<usize>().is_err() => {
                Some(self.pointer(&self.step))
            }
            _ => None,
        }
    }

    fn pointer(&self, step: &str) -> String {
        format!("{}/{}", self.parent, escape(step))
    }
}

/// Adds the parent's pointer, the key or index, and the value of everything below `tree`.
fn collect<'a>(tree: &'a Value, position: String, places: &mut Vec<(String, String, &'a Value)>) {
    let members: Vec<_> = match tree {
        Value::Object(members) => members.iter().map(|(key, value)| (key.clone(), value)).collect(),
        Value::Array(items) => {
            items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect()
        }
        _ => return,
    };
    for (step, value) in members {
        collect(value, format!("{position}/{}", escape(&step)), places);
        places.push((position.clone(), step, value));
    }
}

fn escape(step: &str) -> String {
    step.replace('~', "~0").replace('/', "~1")
}

fn misspelt(key: &str, random: &mut Rng) -> String {
    let position = random.usize(..key.len());
    format!("{}{}", &key[..=position], &key[position..])
}

fn with_other_type(value: &Value, random: &mut Rng) -> Value {
    match value {
        _ if random.u8(..4) == 0 => Value::Null,
        Value::Number(_) | Value::Bool(_) => json!(value.to_string()),
        Value::String(_) if random.bool() => json!(7),
        Value::Array(items) => items.first().cloned().unwrap_or_default(),
        _ => json!([value]),
    }
}

fn with_other_value(value: &Value, random: &mut Rng) -> Value {
    match value {
        Value::Bool(boolean) => json!(!boolean),
        Value::Number(number) => {
            let next = number.as_i64().unwrap_or_default() + 1;
            json!(random.choice([next, next, next, 0, -1]))
        }
        Value::String(text) => {
            match (
                INTERCHANGEABLE_VALUES.iter().find(|group| group.contains(&text.as_str())),
                random.u8(..8),
            ) {
                (_, 0) => json!(""),
                (_, 1) => json!(format!("{}_", text.to_uppercase())),
                (Some(group), _) => json!(
                    random.choice(group.iter().filter(|other| *other != text).collect::<Vec<_>>())
                ),
                (None, _) => json!(format!("{text}0")),
            }
        }
        Value::Array(_) => json!([]),
        _ => json!({}),
    }
}
