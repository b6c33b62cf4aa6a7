//! `textDocument/rename`, through the real binary.

mod addresses;
mod applied;
mod names;
mod refusals;
mod units;

use std::collections::BTreeMap;

use kubetf_testkit::{Editor, LspClient, Project, files_under};
use serde_json::{Value, json};

/// Renames what is at the `|` in `place`, which is some text of the file, and saves the result. It
/// returns the question that was asked, which may be empty, or else the refusal.
#[track_caller]
fn rename(project: &Project, file: &str, place: &str, new_name: &str) -> Result<String, String> {
    let mut editor = LspClient::start(project, Editor::Neovim, json!({ "trusted": true }));
    editor.answer_prompts("Rename");
    editor.open(file);
    let edit = request(&mut editor, file, place, new_name)?;
    editor.apply_edit(&edit);
    for change in edit["documentChanges"].as_array().unwrap() {
        editor.save(LspClient::path_of(&change["textDocument"]["uri"]));
    }
    let prompts = editor.received("window/showMessageRequest");
    editor.shutdown();
    Ok(prompts.iter().map(|prompt| prompt["message"].as_str().unwrap()).collect())
}

#[track_caller]
fn request(
    editor: &mut LspClient,
    file: &str,
    place: &str,
    new_name: &str,
) -> Result<Value, String> {
    let mut params = position(editor, file, place);
    params["newName"] = json!(new_name);
    let id = editor.send_request("textDocument/rename", params);
    editor.response(id).map_err(|error| error["message"].as_str().unwrap().to_owned())
}

#[track_caller]
fn position(editor: &LspClient, file: &str, place: &str) -> Value {
    let mut position = editor.range_of(file, &place.replace('|', ""))["start"].take();
    position["character"] =
        json!(position["character"].as_u64().unwrap() + place.find('|').unwrap() as u64);
    json!({ "textDocument": { "uri": editor.uri(file) }, "position": position })
}

/// Makes a Git repository of files in which `«old→new»` stands for a text that the rename changes.
struct Case {
    project: Project,
    expected: BTreeMap<String, String>,
}

impl Case {
    fn new(files: &[(&str, &str)]) -> Case {
        let marks = regex::Regex::new("«([^→]*)→([^»]*)»").unwrap();
        let project = Project::new();
        let mut expected = BTreeMap::new();
        for (name, text) in files {
            project.write(name, marks.replace_all(text, "$1").as_bytes());
            expected.insert(name.to_string(), marks.replace_all(text, "$2").into_owned());
        }
        project.git(&["init", "--quiet"]);
        Case { project, expected }
    }

    /// Returns the question that was asked.
    #[track_caller]
    fn assert_renames(&self, file: &str, place: &str, new_name: &str) -> String {
        let question = rename(&self.project, file, place, new_name).unwrap();
        for (name, text) in &self.expected {
            assert!(self.project.read(name) == *text, "{name} is:\n{}", self.project.read(name));
        }
        question
    }

    #[track_caller]
    fn assert_refuses(&self, file: &str, place: &str, new_name: &str, why: &str) {
        let files = || {
            files_under(self.project.root()).into_iter().flat_map(std::fs::read).collect::<Vec<_>>()
        };
        let before = files();
        let refusal = rename(&self.project, file, place, new_name).unwrap_err();
        assert!(refusal.contains(why), "{refusal}");
        assert_eq!(files(), before);
    }
}

/// A `kubectl_manifest` in the namespace `shop`, whose YAML ends with `rest`.
fn object(kind: &str, name: &str, rest: &str) -> String {
    let api_version = match kind {
        "Deployment" | "StatefulSet" => "apps/v1",
        "Ingress" => "networking.k8s.io/v1",
        "Job" => "batch/v1",
        _ => "v1",
    };
    let label: String =
        name.split('→').next().unwrap().chars().filter(char::is_ascii_lowercase).collect();
    let rest: String = rest.lines().map(|line| format!("    {line}\n")).collect();
    format!(
        "resource \"kubectl_manifest\" \"{}_{label}\" {{\n  yaml_body = <<-EOT\n    apiVersion: {api_version}\n    \
         kind: {kind}\n    metadata:\n      name: {name}\n      namespace: shop\n{rest}  EOT\n}}\n",
        kind.to_lowercase()
    )
}

/// A Deployment with the label `app: web`, with more members in its container and its pod.
fn deployment(name: &str, container: &str, pod: &str) -> String {
    let spec = format!(
        "spec:\n  selector: {{matchLabels: {{app: web}}}}\n  template:\n    metadata: {{labels: {{app: web}}}}\n    \
         spec: {{containers: [{{name: main, image: main, {container}}}], {pod}}}"
    );
    object("Deployment", name, &spec)
}

/// A typed resource with no content but its name, which is an expression.
fn typed(resource_type: &str, label: &str, name: &str) -> String {
    format!(
        "resource \"kubernetes_{resource_type}_v1\" \"{label}\" {{\n  metadata {{\n    name      = {name}\n    \
         namespace = \"shop\"\n  }}\n}}\n"
    )
}

fn reader(secret: &str) -> String {
    deployment("reader", &format!("envFrom: [{{secretRef: {{name: {secret}}}}}]"), "")
}
