//! `kubetf import` and `kubetf convert --as typed`, with the result applied by the real Terraform.

mod adoption;
mod exclusions;
mod round_trip;

use std::collections::BTreeMap;
use std::sync::OnceLock;

use kubetf_testkit::{CommandOutput, ControlPlane, Project};
use serde_json::{Value, json};

/// The first apply may set these to the provider's defaults, which mean the same as no value.
const SET_TO_THEIR_DEFAULTS: [&str; 14] = [
    "allowPrivilegeEscalation",
    "automountServiceAccountToken",
    "backoffLimit",
    "completions",
    "enableServiceLinks",
    "manualSelector",
    "mountPropagation",
    "operator",
    "optional",
    "parallelism",
    "privileged",
    "runAsNonRoot",
    "shareProcessNamespace",
    "readOnlyRootFilesystem",
];

/// The tests share a control plane with controllers, which add what people have not made.
fn plane() -> Option<&'static ControlPlane> {
    static PLANE: OnceLock<Option<ControlPlane>> = OnceLock::new();
    let start = || {
        let plane = ControlPlane::with_controllers()?;
        plane.apply("setup", include_str!("../differential/setup.yaml"));
        plane
            .kubectl(&["wait", "--for=condition=Established", "--timeout=120s", "crd", "--all"])
            .ok();
        Some(plane)
    };
    PLANE.get_or_init(start).as_ref()
}

/// A namespace, and an empty folder in which to adopt it.
struct Adoption {
    plane: &'static ControlPlane,
    project: Project,
    namespace: String,
}

impl Adoption {
    fn new(name: &str) -> Option<Adoption> {
        let plane = plane()?;
        Some(Adoption { plane, project: Project::on(plane), namespace: plane.namespace(name) })
    }

    /// The objects of one list in `objects.yaml`.
    fn samples(&self, list: &str) -> Vec<Value> {
        let text = include_str!("objects.yaml").replace("NS", &self.namespace);
        let file: Value = serde_saphyr::from_str(&text).unwrap();
        let mut samples = file[list].as_array().unwrap().clone();
        let name = if list == "cluster" { &self.namespace } else { "web" };
        for sample in samples.iter_mut().filter(|sample| sample["metadata"].is_null()) {
            sample["metadata"] = json!({ "name": name });
        }
        samples
    }

    /// Creates objects as a person would. The output names those that the server has accepted.
    fn create(&self, objects: &[Value]) -> CommandOutput {
        let list = json!({ "apiVersion": "v1", "kind": "List", "items": objects }).to_string();
        let arguments =
            ["create", "-n", &self.namespace, "--validate=false", "-o", "name", "-f", "-"];
        self.plane.kubectl_with_input(&arguments, &list)
    }

    fn import(&self, arguments: &[&str]) -> CommandOutput {
        self.project.kubetf(&[&["import", "--namespace", &self.namespace], arguments].concat())
    }

    /// Imports into `main.tf`, and returns what was printed to standard error.
    #[track_caller]
    fn import_to_file(&self, arguments: &[&str]) -> String {
        let output = self.import(&[&["--secrets-file", "secrets.auto.tfvars"], arguments].concat());
        let notes = output.stderr.clone();
        self.project.write("main.tf", output.ok());
        notes
    }

    /// Applies, and asserts that this changes nothing that matters in the objects, which are given
    /// as `KIND/NAME`, and that the next plan is empty.
    #[track_caller]
    fn assert_adopts(&self, objects: &[String]) {
        let before = self.contents(objects);
        self.project.terraform(&["fmt", "-check", "-diff"]).ok();
        self.project.terraform(&["init", "-no-color"]).ok();
        let applied = self.project.terraform(&["apply", "-no-color", "-auto-approve"]).ok();
        let summary = format!("Plan: {} to import, 0 to add, ", objects.len());
        assert!(applied.contains(&summary) && applied.contains(" 0 to destroy."), "{applied}");

        let mut differences = Vec::new();
        for (name, after) in self.contents(objects) {
            let runs_pods = ["DaemonSet", "Deployment", "Job", "Pod", "StatefulSet"]
                .contains(&after["kind"].as_str().unwrap());
            compare(&name, &before[&name], &after, runs_pods, &mut differences);
        }
        assert_eq!(differences, [""; 0]);
        self.assert_converged();
    }

    #[track_caller]
    fn assert_converged(&self) {
        self.project.terraform(&["plan", "-no-color", "-detailed-exitcode"]).ok();
        self.project.kubetf(&["check", "--trust", "--require-cluster"]).ok();
    }

    /// Returns the objects with their UIDs, and without what changes by itself.
    fn contents(&self, objects: &[String]) -> BTreeMap<String, Value> {
        let mut arguments = vec!["get", "-n", &self.namespace, "-o", "json"];
        arguments.extend(objects.iter().map(String::as_str));
        let list: Value = serde_json::from_str(&self.plane.kubectl(&arguments).ok()).unwrap();

        let mut contents = BTreeMap::new();
        for (name, mut object) in objects.iter().zip(list["items"].as_array().unwrap().clone()) {
            object["status"].take();
            for key in ["resourceVersion", "generation"] {
                object["metadata"][key].take();
            }
            contents.insert(name.clone(), object);
        }
        contents
    }

    #[track_caller]
    fn edit(&self, old: &str, new: &str) {
        let text = self.project.read("main.tf");
        assert!(text.contains(old), "no {old} in {text}");
        self.project.write("main.tf", text.replace(old, new));
    }
}

fn compare(
    path: &str,
    before: &Value,
    after: &Value,
    is_strict: bool,
    differences: &mut Vec<String>,
) {
    match (before, after) {
        (Value::Object(old), Value::Object(new)) => {
            for key in old.keys().chain(new.keys().filter(|key| !old.contains_key(*key))) {
                let is_default =
                    before[key].is_null() && SET_TO_THEIR_DEFAULTS.contains(&key.as_str());
                if is_strict || !is_default {
                    compare(
                        &format!("{path}.{key}"),
                        &before[key],
                        &after[key],
                        is_strict,
                        differences,
                    );
                }
            }
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            for (old, new) in old.iter().zip(new) {
                compare(path, old, new, is_strict, differences);
            }
        }
        _ if before != after => differences.push(format!("{path}: {before} became {after}")),
        _ => {}
    }
}
