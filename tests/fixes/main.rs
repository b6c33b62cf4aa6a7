//! Takes every kind of fix and refactoring through the real binary, and has the real Terraform
//! apply the result.

mod addresses;
mod convert;
mod fields;
mod migrations;

use std::collections::BTreeMap;

use kubetf_testkit::{ControlPlane, Editor, LspClient, Project, eventually};
use serde_json::json;

const KINDS: &str = "configmaps,secrets,services,serviceaccounts,persistentvolumeclaims,\
     deployments,jobs,cronjobs,ingresses,horizontalpodautoscalers";

/// A root module whose objects live in their own namespace. Fixtures write that namespace as `NS`.
struct Root {
    plane: &'static ControlPlane,
    project: Project,
    namespace: String,
    files: Vec<&'static str>,
    editor: Option<LspClient>,
}

impl Root {
    fn new(name: &str) -> Option<Root> {
        let plane = ControlPlane::shared()?;
        let project = Project::on(plane);
        let namespace = plane.namespace(name);
        Some(Root { plane, project, namespace, files: Vec::new(), editor: None })
    }

    fn write(&mut self, file: &'static str, text: &str) {
        self.project.write(file, text.trim_start().replace("NS", &self.namespace));
        if !self.files.contains(&file) {
            self.files.push(file);
        }
    }

    #[track_caller]
    fn replace(&mut self, file: &'static str, old: &str, new: &str) {
        let text = self.project.read(file);
        assert!(text.contains(old), "no {old:?} in {text}");
        self.write(file, &text.replace(old, new));
    }

    /// Patches an object under another manager's name.
    fn patch_live(&self, object: &str, patch: &str) {
        self.plane
            .kubectl(&[
                "patch",
                "-n",
                &self.namespace,
                object,
                "--field-manager=someone",
                "-p",
                patch,
            ])
            .ok();
    }

    fn create(&self, yaml: &str) {
        self.plane.apply("someone", &yaml.replace("NS", &self.namespace));
    }

    fn live(&self, object: &str) -> serde_json::Value {
        self.plane.get(&self.namespace, object).unwrap()
    }

    /// Waits until an action whose title contains `title` is offered at `needle`, and applies it.
    #[track_caller]
    fn take_action(&mut self, file: &str, needle: &str, title: &str) {
        let editor = self.editor.get_or_insert_with(|| {
            let mut editor =
                LspClient::start(&self.project, Editor::VsCode, json!({ "trusted": true }));
            for file in &self.files {
                editor.open(file);
            }
            editor
        });
        let action = eventually(&format!("{title:?} at {needle:?}"), || {
            let mut actions = editor.code_actions(file, needle).into_iter();
            actions.find(|action| action["title"].as_str().is_some_and(|text| text.contains(title)))
        });
        editor.apply_edit(&action["edit"]);
    }

    /// Saves and applies. Asserts that the files are formatted, that the next plan is empty, that
    /// `check` passes, and that no object was replaced.
    #[track_caller]
    fn assert_converges(&mut self) {
        if let Some(mut editor) = self.editor.take() {
            for file in &self.files {
                editor.save(file);
            }
            editor.shutdown();
        }
        let before = self.uids();
        self.project.terraform(&["fmt", "-check", "-diff", "-recursive"]).ok();
        self.project.init_and_apply();
        self.project.terraform(&["plan", "-detailed-exitcode"]).ok();
        self.project.kubetf(&["check", "--trust", "--require-cluster"]).ok();
        let mut after = self.uids();
        after.retain(|object, _| before.contains_key(object));
        assert_eq!(after, before);
    }

    /// Returns the UID of each object, except those that are being deleted and wait for a
    /// finalizer.
    fn uids(&self) -> BTreeMap<String, String> {
        let list = self.plane.kubectl(&["get", "-n", &self.namespace, KINDS, "-o", "json"]).json();
        let namespace = self.live(&format!("namespace/{}", self.namespace));
        let mut uids = BTreeMap::new();
        for object in list["items"].as_array().unwrap().iter().chain([&namespace]) {
            let metadata = &object["metadata"];
            if metadata["deletionTimestamp"].is_null() {
                uids.insert(
                    format!("{}/{}", object["kind"], metadata["name"]),
                    metadata["uid"].to_string(),
                );
            }
        }
        uids
    }
}
