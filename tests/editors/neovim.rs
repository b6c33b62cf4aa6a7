//! Drives the real Neovim, in a terminal and headless.

use std::path::Path;

use kubetf_testkit::{CommandOutput, Project, run, tools};

use crate::fixture::{Fixture, REPLICAS_LINE};
use crate::terminal::Terminal;
use crate::units::{BLOG, MODULE, SHOP, TERRAGRUNT, TYPO_LINE, Units};
use crate::{rename, terminal_editors};

fn with_plugin() -> String {
    let plugin = tools::repository().join("editors/neovim");
    format!("vim.opt.runtimepath:append([[{}]])\nvim.lsp.enable('kubetf')\n", plugin.display())
}

/// Runs Lua after the plugin's set-up. An error in it fails the run.
pub fn headless(project: &Project, editors: &Path, lua: &str) -> CommandOutput {
    run_lua(project, editors, &(with_plugin() + lua))
}

fn run_lua(project: &Project, editors: &Path, lua: &str) -> CommandOutput {
    let script = project.home().join("test.lua");
    project.write(&script, lua);
    run(project
        .command(editors.join("bin/nvim"))
        .args(["--clean", "-n", "--headless", "-l"])
        .arg(script))
}

/// Starts Neovim with the plugin and its status line.
fn start<'a>(project: &'a Project, editors: &Path, file: &str) -> Terminal<'a> {
    let statusline = r#"vim.o.statusline = "%f %= %{v:lua.require('kubetf').statusline()}""#;
    project.write(project.home().join(".config/nvim/init.lua"), with_plugin() + statusline);
    Terminal::start(project, editors, &[editors.join("bin/nvim").to_str().unwrap(), file])
}

/// Takes the item of a numbered menu that has this text.
fn choose(nvim: &Terminal<'_>, text: &str) {
    let is_item = |line: &&str| {
        let (number, title) = line.split_once(": ").unwrap_or_default();
        number.trim().parse::<u32>().is_ok() && title.contains(text)
    };
    let menu = nvim.wait_until(text, |screen| screen.lines().any(|line| is_item(&line)));
    let item = menu.lines().find(is_item).unwrap();
    nvim.type_line(item.split(':').next().unwrap().trim());
}

#[test]
fn from_a_typo_to_an_apply() {
    let Some(editors) = terminal_editors() else { return };
    let Some(fixture) = Fixture::applied("neovim") else { return };
    let nvim = start(&fixture.project, &editors, "main.tf");
    nvim.wait_for("admin · default · E0 W0");
    nvim.wait_for("in sync");

    nvim.type_line(&format!(":{REPLICAS_LINE}s/replicas/replcas"));
    nvim.wait_for("did you mean `replicas`?");
    nvim.type_text("u");
    nvim.wait_for_absence("did you mean");

    fixture.scale();
    nvim.wait_for("is 5 in the cluster, set by kubectl");
    nvim.wait_for("live: 5");
    nvim.wait_for_absence("in sync");
    nvim.type_text(&format!("{REPLICAS_LINE}G^gra"));
    choose(&nvim, "Force conflicts");
    nvim.wait_for("apply would change it back to 2");
    nvim.type_line(":silent write");

    nvim.type_line(":Kubetf trust");
    assert!(nvim.wait_for("trusted").lines().any(|line| line.starts_with("kubetf: /")));
    nvim.type_text(":Kubetf pl\t");
    nvim.wait_for(":Kubetf plan");
    nvim.press("Enter");
    nvim.wait_for("1 to change");
    nvim.wait_until("the plan", |screen| {
        screen.lines().any(|line| line.starts_with('-') && line.contains("replicas: 5"))
    });
    nvim.type_line(":Kubetf apply");
    let prompt = nvim.wait_for("2: Apply");
    assert!(prompt.lines().any(|line| line.starts_with("Root: /")), "{prompt}");
    nvim.type_line("2");
    nvim.wait_for("apply succeeded");
    nvim.type_line(":edit main.tf");
    nvim.wait_for("admin · default · E0 W0");
    nvim.wait_for_absence("live: 5");
    nvim.type_line(":Kubetf log");
    nvim.wait_for("done: update kubernetes_manifest.web");
    fixture.assert_conflict_resolved();
}

#[test]
fn two_roots_and_a_terragrunt_unit() {
    let Some(editors) = terminal_editors() else { return };
    let Some(units) = Units::initialised("neovim") else { return };
    units.project.kubetf(&["trust"]).ok();
    let nvim = start(&units.project, &editors, MODULE);
    nvim.wait_for("no unit chosen");
    nvim.type_line(":Kubetf unit");
    choose(&nvim, "shop");
    nvim.wait_for("shop · admin · default");
    nvim.type_line(":Kubetf environment blue.tfvars");
    nvim.wait_for("shop (blue.tfvars), one of 2 units");

    nvim.type_line(&format!(":edit {SHOP}"));
    nvim.type_line(&format!(":edit {BLOG}"));
    nvim.wait_for("blog · prod · default");
    nvim.type_line(":Kubetf plan");
    nvim.wait_for("name: \"plain\"");
    nvim.type_line(&format!(":buffer {SHOP}"));
    nvim.type_line(&format!(":buffer {MODULE}"));
    nvim.wait_for("shop · admin · blue.tfvars");
    nvim.type_line(":Kubetf apply");
    nvim.wait_for("shop has no plan to apply");

    nvim.type_line(":Kubetf plan");
    nvim.wait_for("name: \"blue\"");
    nvim.wait_for("shop · admin · blue.tfvars");
    nvim.type_line(":Kubetf apply");
    nvim.wait_for("for shop?");
    choose(&nvim, "Apply");
    nvim.wait_for("shop (blue.tfvars): apply succeeded");
    units.assert_only_shop_is_applied();

    nvim.type_line(&format!(":edit {TERRAGRUNT}"));
    nvim.wait_for("live/web · ");
    nvim.wait_for("did you mean `workingDir`?");
    nvim.type_text(&format!("{TYPO_LINE}G^gra"));
    choose(&nvim, "workingDir");
    nvim.wait_for_absence("did you mean");
    nvim.type_text("K");
    nvim.wait_for("working directory");
}

const TYPO: &str = r#"resource "kubernetes_manifest" "a" {
  manifest = { apiVersion = "v1", kind = "Namespace", metadata = { name = "a", lables = {} } }
}
"#;

const FINDS_THE_TYPO: &str = "
vim.cmd.edit('main.tofu')
local function found() return vim.iter(vim.diagnostic.get(0)):any(function(it) return it.code == 'unknown-field' end) end
assert(vim.wait(60000, found), 'no finding')
";

#[test]
fn what_setup_prints_works_without_the_plugin() {
    let Some(editors) = terminal_editors() else { return };
    let project = Project::new();
    let printed = project.write("main.tofu", TYPO).kubetf(&["setup", "neovim"]).ok();
    run_lua(&project, &editors, &(printed + FINDS_THE_TYPO)).ok();
}

#[test]
fn the_plugin_has_a_health_check_and_help_and_reports_a_crash() {
    let Some(editors) = terminal_editors() else { return };
    let project = Project::new();
    let rest = "
vim.cmd.checkhealth('kubetf')
io.write(table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, false), '\\n'))
local copy = vim.fn.tempname()
vim.fn.mkdir(copy)
vim.fn.filecopy(vim.api.nvim_get_runtime_file('doc/kubetf.txt', false)[1], copy .. '/kubetf.txt')
vim.cmd.helptags(copy)
local said = ''
vim.notify = function(message) said = said .. message end
vim.uv.kill(vim.api.nvim_get_proc_children(vim.fn.getpid())[1], 'sigkill')
assert(vim.wait(60000, function() return said:find('stopped') end))
io.write(said)
";
    let output =
        headless(project.write("main.tofu", TYPO), &editors, &format!("{FINDS_THE_TYPO}{rest}"))
            .ok();
    for expected in ["OK kubetf 0.", "the server is enabled", "stopped unexpectedly"] {
        assert!(output.contains(expected), "{output}");
    }
}

#[test]
fn a_missing_server_says_how_to_get_it() {
    let Some(editors) = terminal_editors() else { return };
    let lua =
        "vim.lsp.config('kubetf', { cmd = { 'absent-kubetf', 'lsp' } })\nvim.cmd.edit('main.tf')";
    let output = headless(Project::new().write("main.tf", TYPO), &editors, lua).text();
    assert!(output.contains("absent-kubetf was not found. Install it"), "{output}");
}

#[test]
fn renames_an_address_and_a_name() {
    let Some(editors) = terminal_editors() else { return };
    let project = rename::project();
    let nvim = start(&project, &editors, "main.tf");
    nvim.wait_for("E0 W0");
    for (old, new) in [("login", "account"), ("credentials", "passwords")] {
        nvim.type_line(&format!("gg/{old}"));
        nvim.type_text("grn");
        nvim.wait_for(&format!("New Name: {old}"));
        nvim.press("C-u");
        nvim.type_line(new);
        if old == "credentials" {
            nvim.wait_for("Apply deletes Secret shop/credentials");
            choose(&nvim, "Rename");
        }
        nvim.wait_for(&format!("\"{new}\""));
    }
    nvim.type_line(":silent wall");
    rename::wait_until_renamed(&project);
}
