use std::path::Path;

use kubetf_testkit::{Project, tools};

use crate::story::{REPLICAS_LINE, RESOURCE_LINE, Story};
use crate::terminal::Terminal;
use crate::terminal_editors;

/// Set up as the manual says.
fn start<'a>(project: &'a Project, editors: &Path) -> Terminal<'a> {
    let (folder, repository) = (project.home().join(".config/helix"), tools::repository());
    project.write(folder.join("languages.toml"), project.kubetf(&["setup", "helix"]).ok());
    project.write(
        folder.join("config.toml"),
        std::fs::read(repository.join("editors/helix/config.toml")).unwrap(),
    );
    for query in repository.join("queries/helix").read_dir().unwrap().flatten() {
        project.write(
            folder.join("runtime/queries/hcl").join(query.file_name()),
            std::fs::read(query.path()).unwrap(),
        );
    }
    let helix =
        Terminal::start(project, editors, &[editors.join("bin/hx").to_str().unwrap(), "main.tf"]);
    helix.sees("NOR");
    helix
}

fn take_action(helix: &Terminal<'_>, line: usize, title: &str) {
    helix.text(&format!("{line}Ggs a"));
    let menu = helix.sees(title);
    let row = menu.lines().position(|text| text.contains(title)).unwrap();
    // The menu opens under the cursor, with its first item selected.
    (line..row).for_each(|_| helix.key("Down"));
    helix.key("Enter");
}

#[test]
fn the_whole_loop() {
    let Some((editors, story)) = terminal_editors().zip(Story::applied("helix")) else { return };
    let helix = start(&story.project, &editors);

    helix.text(&format!("{REPLICAS_LINE}Ggslllld"));
    helix.sees("did you mean `replicas`?");
    helix.text("u");
    helix.sees_no("did you mean");

    story.scale();
    helix.sees("is 5 in the cluster, set by kubectl");
    take_action(&helix, REPLICAS_LINE, "Force conflicts");
    helix.sees("apply would change it back to 2");
    helix.line(":write");
    helix.sees("written");

    take_action(&helix, RESOURCE_LINE, "Trust this folder");
    helix.sees("trusted");
    helix.line(":lsp-workspace-command kubetf.plan");
    helix.sees("@@ change kubernetes_manifest.web");
    helix.line(":buffer-close");
    helix.sees("force_conflicts");
    take_action(&helix, RESOURCE_LINE, "Apply plan");
    helix.sees("apply succeeded");
    helix.sees_no("in the cluster");
    story.assert_ending();
}

#[test]
fn the_queries_colour_and_select() {
    let Some(editors) = terminal_editors() else { return };
    let project = Project::new();
    project.write("main.tf", crate::queries::SAMPLE);
    let helix = start(&project, &editors);
    helix.sees("ConfigMap");
    let screen = helix.coloured();
    let colour = |word: &str| {
        let before = &screen[..screen.find(word).unwrap()];
        before.rsplit("\x1b[38;2;").next().unwrap().split('m').next().unwrap().to_owned()
    };
    assert_ne!(colour("Namespace"), colour("plain"), "the kind is no ordinary string");
    assert_ne!(colour("flushKey"), colour("flushValue"), "the heredoc is YAML");

    helix.text("3Gmatd");
    assert!(helix.sees_no("Namespace").contains("kubectl_manifest"));
}
