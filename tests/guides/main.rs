//! Follows each guide of the manual with the real programs, and compares what it shows with what
//! happens. With `KUBETF_UPDATE_GUIDES=1` the guides get the new output.
//!
//! | A fenced block that starts with | Is |
//! |---|---|
//! | `hcl file="main.tf"`, in any language | written to that file |
//! | `console` | run, line by line. Only `kubetf` and `cat` show their output. |
//! | `diff file="main.tf" at="TEXT" fix="TITLE"` | the result of that quick fix in an editor |
//! | `diff file="main.tf" at="TEXT" rename="NAME"` | the result of that rename |
//! | `diff file="main.tf"` | an edit that the reader makes |

use std::collections::BTreeMap;

use kubetf_testkit::{ControlPlane, Editor, LspClient, Project, run, tools};
use regex::{Captures, Regex};
use serde_json::json;

struct Reader<'a> {
    plane: &'a ControlPlane,
    project: Project,
}

fn follow(guide: &str) {
    let Some(plane) = ControlPlane::shared() else { return };
    let path = tools::repository().join(format!("docs/guides/{guide}.md"));
    let text = std::fs::read_to_string(&path).unwrap();
    let reader = Reader { plane, project: Project::on(plane) };
    reader.project.git(&["init"]);
    if text.contains("examples/demo") {
        let examples = tools::repository().join("examples");
        run(reader.project.command("cp").arg("-r").arg(examples).arg(".")).ok();
    }

    let block = Regex::new(r"(?ms)^```(\w+)([^\n]*)\n(.*?)^```$").unwrap();
    let actual = block.replace_all(&text, |found: &Captures| {
        let body = reader.take_step(&found[1], &attributes(&found[2]), &found[3]);
        format!("```{}{}\n{body}```", &found[1], &found[2])
    });
    if std::env::var_os("KUBETF_UPDATE_GUIDES").is_some() {
        std::fs::write(path, &*actual).unwrap();
    } else {
        assert!(actual == text, "{guide} should read:\n{actual}");
    }
}

fn attributes(info: &str) -> BTreeMap<&str, &str> {
    let pair = Regex::new(r#"(\w+)="([^"]*)""#).unwrap();
    pair.captures_iter(info).map(|found| found.extract::<2>().1.into()).collect()
}

impl Reader<'_> {
    /// Returns what the block should hold.
    fn take_step(&self, language: &str, attributes: &BTreeMap<&str, &str>, body: &str) -> String {
        match (language, attributes.get("file")) {
            ("console", _) => {
                let commands = body.lines().filter_map(|line| line.strip_prefix("$ "));
                return commands.map(|command| self.run(command)).collect();
            }
            ("diff", Some(file)) if attributes.contains_key("at") => {
                return self.in_editor(file, attributes);
            }
            ("diff", Some(file)) => self.edit(file, body),
            (_, Some(file)) => _ = self.project.write(file, body),
            (_, None) => {}
        }
        body.into()
    }

    fn run(&self, command: &str) -> String {
        let output =
            run(self.project.command("bash").args(["-c", &format!("exec 2>&1; {command}")]));
        if !command.starts_with("kubetf ") && !command.starts_with("cat ") {
            output.ok();
            return format!("$ {command}\n");
        }
        assert_ne!(output.status, Some(2), "{command}: {}", output.stdout);
        // Terragrunt names a working copy after the hash of the project's path.
        let working_copy = Regex::new(r"\.terragrunt-cache/[\w-]+/[\w-]+").unwrap();
        let shown = working_copy
            .replace_all(&output.stdout, ".terragrunt-cache/...")
            .replace(&self.plane.server(), "https://127.0.0.1:6443")
            .replace(self.project.root().to_str().unwrap(), "/home/you/infra");
        // Skips are listed in the order of their reasons, and so here of those hashes.
        let has_hash = |line: &str| line.starts_with("skipped") && line.contains("-cache/...");
        let mut lines: Vec<_> = shown.split_inclusive('\n').collect();
        for run in lines.chunk_by_mut(|a, b| has_hash(a) && has_hash(b)) {
            run.sort();
        }
        format!("$ {command}\n{}", lines.concat())
    }

    fn edit(&self, file: &str, diff: &str) {
        let [old, new] = ['+', '-'].map(|other| {
            let lines = diff.lines().filter(|line| !line.starts_with(other));
            lines.map(|line| format!("{}\n", line.get(1..).unwrap_or_default())).collect::<String>()
        });
        let text = self.project.read(file);
        assert!(text.contains(&old), "{file} lacks:\n{old}");
        self.project.write(file, text.replacen(&old, &new, 1));
    }

    /// Returns the lines that the editor changes, with one line around them.
    fn in_editor(&self, file: &str, attributes: &BTreeMap<&str, &str>) -> String {
        self.project.git(&["add", file]);
        let mut client = LspClient::start(&self.project, Editor::Helix, json!({ "trusted": true }));
        client.open(file);
        client.execute("kubetf.refresh", json!({ "wait": true })).unwrap();

        let at = attributes["at"];
        if let Some(name) = attributes.get("rename") {
            let params = json!({
                "textDocument": { "uri": client.uri(file) },
                "position": client.range_of(file, at)["start"],
                "newName": name,
            });
            let edit = client.request("textDocument/rename", params);
            client.apply_edit(&edit);
        } else {
            client.take_action(file, at, attributes["fix"]);
        }
        client.save(file);

        let diff = self.project.git(&["diff", "--unified=1", file]);
        let hunks = diff.lines().skip_while(|line| !line.starts_with("@@")).skip(1);
        let lines = hunks.map(|line| if line.starts_with("@@") { " ..." } else { line.trim_end() });
        lines.map(|line| format!("{line}\n")).collect()
    }
}

#[test]
fn the_first_five_minutes() {
    follow("first-five-minutes");
}

#[test]
fn a_hotfix_was_made_by_hand() {
    follow("hotfix");
}

#[test]
fn a_plan_is_never_empty() {
    follow("plan-is-never-empty");
}

#[test]
fn rename_or_move_something() {
    follow("rename");
}

#[test]
fn adopt_a_namespace() {
    follow("adopt-a-namespace");
}

#[test]
fn helm_releases() {
    follow("helm-releases");
}

#[test]
fn environments_and_terragrunt() {
    follow("environments");
}

#[test]
fn prepare_a_cluster_upgrade() {
    follow("cluster-upgrade");
}
