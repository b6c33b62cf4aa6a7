//! Drives the real Helix in a terminal.

use std::path::Path;

use kubetf_testkit::{Project, tools};

use crate::fixture::{Fixture, REPLICAS_LINE, RESOURCE_LINE};
use crate::terminal::Terminal;
use crate::units::{BLOG, MODULE, SHOP, TERRAGRUNT, TYPO_LINE, Units};
use crate::{rename, terminal_editors};

/// Configures Helix as the manual says, and opens a file.
fn start<'a>(project: &'a Project, editors: &Path, file: &str) -> Terminal<'a> {
    let folder = project.home().join(".config/helix");
    let repository = tools::repository();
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
        Terminal::start(project, editors, &[editors.join("bin/hx").to_str().unwrap(), file]);
    helix.wait_for("NOR");
    helix
}

fn take_action(helix: &Terminal<'_>, line: usize, title: &str) {
    helix.type_text(&format!("{line}Ggs a"));
    let menu = helix.wait_for(title);
    let row = menu.lines().position(|text| text.contains(title)).unwrap();
    // The menu opens under the cursor, with its first item selected.
    for _ in line..row {
        helix.press("Down");
    }
    helix.press("Enter");
}

#[test]
fn from_a_typo_to_an_apply() {
    let Some(editors) = terminal_editors() else { return };
    let Some(fixture) = Fixture::applied("helix") else { return };
    let helix = start(&fixture.project, &editors, "main.tf");

    helix.type_text(&format!("{REPLICAS_LINE}Ggslllld"));
    helix.wait_for("did you mean `replicas`?");
    helix.type_text("u");
    helix.wait_for_absence("did you mean");

    fixture.scale();
    helix.wait_for("is 5 in the cluster, set by kubectl");
    take_action(&helix, REPLICAS_LINE, "Force conflicts");
    helix.wait_for("apply would change it back to 2");
    helix.type_line(":write");
    helix.wait_for("written");

    take_action(&helix, RESOURCE_LINE, "Trust this folder");
    helix.wait_for("trusted");
    helix.type_line(":lsp-workspace-command kubetf.plan");
    helix.wait_for("@@ change kubernetes_manifest.web");
    helix.type_line(":buffer-close");
    helix.wait_for("force_conflicts");
    take_action(&helix, RESOURCE_LINE, "Apply plan");
    helix.wait_for("apply succeeded");
    helix.wait_for_absence("in the cluster");
    fixture.assert_conflict_resolved();
}

#[test]
fn two_roots_and_a_terragrunt_unit() {
    let Some(editors) = terminal_editors() else { return };
    let Some(units) = Units::initialised("helix") else { return };
    units.project.kubetf(&["trust"]).ok();
    let helix = start(&units.project, &editors, SHOP);
    helix.type_line(&format!(":open {BLOG}"));
    helix.wait_for("\"prod\"");
    helix.type_line(&format!(":open {MODULE}"));
    helix.wait_for("app) (in blog)");

    take_action(&helix, 1, "Use the unit shop");
    helix.wait_for("using the unit shop");
    take_action(&helix, 1, "Use the environment blue.tfvars for shop");
    helix.wait_for("using the environment");
    helix.type_line(":lsp-workspace-command kubetf.plan");
    helix.wait_for("name: \"blue\"");
    helix.type_line(":buffer-close");
    helix.wait_for("variable \"name\" {}");
    take_action(&helix, 1, "with blue.tfvars, for shop");
    helix.wait_for("shop (blue.tfvars): apply succeeded");
    units.assert_only_shop_is_applied();

    helix.type_line(&format!(":open {TERRAGRUNT}"));
    helix.wait_for("did you mean `workingDir`?");
    take_action(&helix, TYPO_LINE, "Change to");
    helix.wait_for_absence("did you mean");
    helix.type_text("oimagePull");
    helix.wait_for("imagePullPolicy");
}

#[test]
fn renames_an_address_and_a_name() {
    let Some(editors) = terminal_editors() else { return };
    let project = rename::project();
    let helix = start(&project, &editors, "main.tf");
    // Helix drops a request while the server starts. A finding shows that it has started.
    helix.type_text("2Ggsd");
    helix.wait_for("did you mean `metadata`?");
    helix.type_text("u");
    helix.wait_for_absence("did you mean");
    for (old, new) in [("login", "account"), ("credentials", "passwords")] {
        helix.type_line(&format!("gg/{old}"));
        helix.type_text(" r");
        helix.wait_for(&format!("rename-to:{old}"));
        helix.press("C-u");
        helix.type_line(new);
        helix.wait_for(&format!("\"{new}\""));
    }
    helix.wait_for("Apply deletes Secret shop/credentials");
    helix.type_line(":write-all");
    rename::wait_until_renamed(&project);
}

/// Returns the last foreground colour that an escape sequence sets before `word`.
fn colour_of(screen: &str, word: &str) -> String {
    let before = &screen[..screen.find(word).unwrap()];
    before.rsplit("\x1b[38;2;").next().unwrap().split('m').next().unwrap().to_owned()
}

#[test]
fn the_queries_colour_and_select() {
    let Some(editors) = terminal_editors() else { return };
    let project = Project::new();
    project.write("main.tf", crate::queries::SAMPLE);
    let helix = start(&project, &editors, "main.tf");
    helix.wait_for("ConfigMap");
    let screen = helix.coloured_screen();
    let colour = |word| colour_of(&screen, word);
    assert_ne!(colour("Namespace"), colour("plain"), "the kind is no ordinary string");
    assert_ne!(colour("flushKey"), colour("flushValue"), "the heredoc is YAML");

    helix.type_text("3Gmatd");
    assert!(helix.wait_for_absence("Namespace").contains("kubectl_manifest"));
}
