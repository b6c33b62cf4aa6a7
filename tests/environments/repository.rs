//! A repository with a module and several environments, each of which has a namespace of its own.

use std::collections::BTreeMap;
use std::path::PathBuf;

use kubetf_testkit::{CommandOutput, ControlPlane, Editor, LspClient, Project, run, wait_until};
use serde_json::{Value, json};

pub const MODULE: &str = "modules/app/main.tf";

/// How a repository tells its environments apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    /// `envs/NAME/main.tf`.
    Folders,
    /// `shop/main.tf`, with a workspace and `shop/env/NAME.tfvars` for each.
    VariableFiles,
    /// The same files, and a `kubetf.toml` that names the environments.
    Configured,
    /// `shop/main.tf`, with a workspace for each.
    Workspaces,
}

pub struct Repository {
    pub project: Project,
    pub layout: Layout,
    plane: &'static ControlPlane,
    /// This replaces `NS` in files. An environment's namespace is `PREFIX-ENVIRONMENT`.
    prefix: String,
}

/// A code action that edits files.
pub struct Action {
    pub title: String,
    pub is_quick_fix: bool,
    /// The new text of each file that it edits.
    pub texts: BTreeMap<PathBuf, String>,
}

impl Repository {
    pub fn new(layout: Layout) -> Option<Repository> {
        let plane = ControlPlane::shared()?;
        Some(Repository {
            project: Project::on(plane),
            layout,
            plane,
            prefix: plane.namespace("shop"),
        })
    }

    pub fn write(&self, file: &str, text: &str) {
        self.project.write(file, text.trim_start().replace("NS", &self.prefix));
    }

    #[track_caller]
    pub fn replace(&self, file: &str, old: &str, new: &str) {
        let text = self.project.read(file);
        assert!(text.contains(old), "no {old:?} in {text}");
        self.write(file, &text.replace(old, new));
    }

    pub fn root(&self, environment: &str) -> String {
        if self.layout == Layout::Folders { format!("envs/{environment}") } else { "shop".into() }
    }

    pub fn namespace(&self, environment: &str) -> String {
        format!("{}-{environment}", self.prefix)
    }

    #[track_caller]
    pub fn kubectl(&self, environment: &str, arguments: &[&str]) -> String {
        self.plane
            .kubectl(&[&["--namespace", &self.namespace(environment)], arguments].concat())
            .ok()
    }

    /// Creates an object by hand.
    pub fn create(&self, environment: &str, yaml: &str) {
        self.plane
            .kubectl_with_input(
                &["create", "--namespace", &self.namespace(environment), "-f", "-"],
                yaml,
            )
            .ok();
    }

    pub fn terraform(&self, environment: &str, arguments: &[&str]) -> CommandOutput {
        let mut command = self.project.command("terraform");
        command.arg(format!("-chdir={}", self.root(environment))).args(arguments).arg("-no-color");
        if self.layout != Layout::Folders {
            command.env("TF_WORKSPACE", environment);
        }
        let file = format!("env/{environment}.tfvars");
        if matches!(arguments[0], "plan" | "apply")
            && self.project.path("shop").join(&file).exists()
        {
            command.arg(format!("-var-file={file}"));
        }
        run(&mut command)
    }

    /// Creates the environments' namespaces and applies each. The first one's workspace stays
    /// selected.
    pub fn apply(&self, environments: &[&str]) {
        for (index, environment) in environments.iter().enumerate().rev() {
            self.plane.kubectl(&["create", "namespace", &self.namespace(environment)]).ok();
            let root = format!("-chdir={}", self.root(environment));
            if self.layout == Layout::Folders || index + 1 == environments.len() {
                self.project.terraform(&[&root, "init"]).ok();
            }
            if self.layout != Layout::Folders {
                self.project.terraform(&[&root, "workspace", "new", environment]).ok();
            }
            self.terraform(environment, &["apply", "-auto-approve"]).ok();
        }
    }

    /// Returns the actions that the plan lists, which are empty if it has no changes. The error is
    /// Terraform's standard error.
    pub fn plan(&self, environment: &str) -> Result<String, String> {
        let output = self.terraform(environment, &["plan", "-lock=false"]);
        if output.status != Some(0) {
            return Err(output.stderr);
        }
        let actions =
            output.stdout.split_once("Terraform will perform").map_or("", |(_, rest)| rest);
        Ok(actions.split("\nPlan:").next().unwrap().to_owned())
    }

    /// Runs `kubetf check` for one environment.
    pub fn check(&self, environment: &str, flags: &[&str]) -> CommandOutput {
        let root = self.root(environment);
        let file = format!("env/{environment}.tfvars");
        let choice = match self.layout {
            Layout::Folders | Layout::Workspaces => vec![],
            Layout::VariableFiles => vec!["--var-file", &file],
            Layout::Configured => vec!["--env", environment],
        };
        self.project.kubetf(
            &[&["check", &root, "--trust", "--no-dry-run", "--all"], &choice[..], flags].concat(),
        )
    }

    fn start_editor(&self, environment: &str) -> LspClient {
        let mut settings = json!({ "trusted": true, "dryRun": false });
        match self.layout {
            Layout::Folders | Layout::Workspaces => {}
            Layout::VariableFiles => {
                settings["varFiles"] = json!([format!("env/{environment}.tfvars")])
            }
            Layout::Configured => settings["environment"] = json!(environment),
        }
        LspClient::start(&self.project, Editor::VsCode, settings)
    }

    /// Returns the code actions that edit files. They are requested on the line of each finding of
    /// the environment, and on the first line of each resource in the module.
    pub fn actions(&self, environment: &str) -> Vec<Action> {
        let mut editor = self.start_editor(environment);
        let main = format!("{}/main.tf", self.root(environment));
        editor.open(MODULE);
        editor.open(&main);

        let mut places = Vec::new();
        for finding in self.check(environment, &["--format", "json"]).findings() {
            let file = finding["file"].as_str().unwrap().to_owned();
            let line = finding["line"].as_u64().unwrap() - 1;
            let message = finding["message"].as_str().unwrap();
            editor.wait_for_diagnostics(&file, |diagnostics| {
                diagnostics.iter().any(|diagnostic| {
                    diagnostic["range"]["start"]["line"] == line
                        && diagnostic["message"].as_str().unwrap().contains(message)
                })
            });
            places.push((file, line));
        }
        wait_until("the state and the cluster", || {
            let objects = editor.request("kubetf/objects", json!({ "uri": editor.uri(&main) }));
            let status = editor.request("kubetf/status", json!({ "uri": editor.uri(&main) }));
            status["stateKnown"] == true && !objects.to_string().contains("\"unknown\"")
        });
        for (line, text) in (0..).zip(editor.text(MODULE).lines()) {
            if text.starts_with("resource") {
                places.push((MODULE.into(), line));
            }
        }

        let mut actions: Vec<Action> = Vec::new();
        for (file, line) in places {
            let position = json!({ "line": line, "character": 0 });
            let range = json!({ "start": position, "end": position });
            let params = json!({
                "textDocument": { "uri": editor.uri(&file) },
                "range": range,
                "context": { "diagnostics": [] },
            });
            for offered in editor.request("textDocument/codeAction", params).as_array().unwrap() {
                let title = offered["title"].as_str().unwrap();
                let title = title
                    .strip_suffix(&format!(" (for {})", self.root(environment)))
                    .unwrap_or(title);
                if offered["edit"].is_null() || title.contains(" (for envs/") {
                    continue;
                }
                let texts = edited_texts(&offered["edit"]);
                if actions.iter().all(|earlier| earlier.texts != texts) {
                    actions.push(Action {
                        title: title.into(),
                        is_quick_fix: offered["kind"] == "quickfix",
                        texts,
                    });
                }
            }
        }
        editor.shutdown();
        actions
    }

    /// Takes the one action whose title contains `title`, and returns its whole title.
    #[track_caller]
    pub fn take_action(&self, environment: &str, title: &str) -> String {
        let actions = self.actions(environment);
        let titles: Vec<_> = actions.iter().map(|action| &action.title).collect();
        let found: Vec<_> = actions.iter().filter(|action| action.title.contains(title)).collect();
        let [action] = found[..] else { panic!("not one {title:?} among {titles:#?}") };
        self.save(&action.texts);
        action.title.clone()
    }

    /// Writes the files, and returns their earlier texts.
    pub fn save(&self, texts: &BTreeMap<PathBuf, String>) -> BTreeMap<PathBuf, String> {
        let mut earlier = BTreeMap::new();
        for (file, text) in texts {
            earlier.insert(file.clone(), self.project.read(file));
            self.project.write(file, text);
        }
        earlier
    }
}

fn edited_texts(edit: &Value) -> BTreeMap<PathBuf, String> {
    let mut texts = BTreeMap::new();
    for change in edit["documentChanges"].as_array().unwrap() {
        let file = LspClient::path_of(&change["textDocument"]["uri"]);
        let old = std::fs::read_to_string(&file).unwrap();
        let mut new = old.clone();
        for edit in change["edits"].as_array().unwrap().iter().rev() {
            let start = offset(&old, &edit["range"]["start"]);
            let end = offset(&old, &edit["range"]["end"]);
            new.replace_range(start..end, edit["newText"].as_str().unwrap());
        }
        texts.insert(file, new);
    }
    texts
}

/// The files are ASCII, so a column is a number of bytes.
fn offset(text: &str, position: &Value) -> usize {
    let lines = text.split_inclusive('\n').take(position["line"].as_u64().unwrap() as usize);
    lines.map(str::len).sum::<usize>() + position["character"].as_u64().unwrap() as usize
}

/// Returns the state address of each resource instance that the plan destroys or replaces.
pub fn destroyed(plan: &str) -> Vec<&str> {
    let mut addresses = Vec::new();
    let mut headings = plan.lines().filter_map(|line| line.strip_prefix("  # ")).peekable();
    while let Some(heading) = headings.next() {
        if heading.contains("will be destroyed") || heading.contains("be replaced") {
            let moved_from = headings
                .peek()
                .and_then(|next| next.strip_prefix("(moved from ")?.strip_suffix(')'));
            addresses.push(moved_from.unwrap_or(heading.split(' ').next().unwrap()));
        }
    }
    addresses
}
