//! Packages the VS Code extension, and drives it in code-server through a browser.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use kubetf_testkit::{ControlPlane, Project, run, tools, waiting_service};

use crate::fixture::Fixture;
use crate::rename;
use crate::units::Units;

/// Finds the browser that `CHROMIUM` names, or else one on `PATH`.
fn browser() -> Option<PathBuf> {
    if let Some(path) = std::env::var_os("CHROMIUM") {
        return Some(path.into());
    }
    let search_path = std::env::var_os("PATH")?;
    for name in ["chromium", "chromium-browser", "google-chrome"] {
        for folder in std::env::split_paths(&search_path) {
            if folder.join(name).is_file() {
                return Some(folder.join(name));
            }
        }
    }
    None
}

/// code-server brings Node and npm, and its launcher takes the first `node` on `PATH`.
fn path_with_node(programs: &Path, path: &OsStr) -> OsString {
    std::env::join_paths([programs.join("bin")].into_iter().chain(std::env::split_paths(path)))
        .unwrap()
}

/// The programs that a story needs.
struct Setup {
    browser: PathBuf,
    programs: PathBuf,
    package: PathBuf,
}

impl Setup {
    fn shared() -> Option<&'static Setup> {
        static SETUP: OnceLock<Option<Setup>> = OnceLock::new();
        SETUP.get_or_init(Setup::new).as_ref()
    }

    fn new() -> Option<Setup> {
        let Some(browser) = browser() else {
            tools::skip("install Chromium, or name it in CHROMIUM");
            return None;
        };
        let programs = tools::install("code-server", &["code-server=4.114.0"])?;
        let npm = |arguments: &[&str]| {
            run(Command::new("npm")
                .current_dir(extension())
                .env("PATH", path_with_node(&programs, &std::env::var_os("PATH").unwrap()))
                .args(arguments))
            .ok()
        };
        if !extension().join("node_modules").is_dir() {
            npm(&["ci", "--ignore-scripts"]);
        }
        let package = Path::new(env!("CARGO_TARGET_TMPDIR")).join("kubetf.vsix");
        let server = tools::kubetf();
        let paths = ["--server", server.to_str().unwrap(), "--out", package.to_str().unwrap()];
        npm(&[&["run", "package", "--"], &paths[..]].concat());
        Some(Setup { browser, programs, package })
    }

    fn drive(&self, project: &Project, story: &str, arguments: &[&str]) {
        // The folder of the built binary is left off `PATH`, so that the extension uses its packaged
        // one.
        let path = std::env::split_paths(&project.environment()["PATH"]).skip(1);
        let status = project
            .command(self.programs.join("bin/node"))
            .env("PATH", path_with_node(&self.programs, &std::env::join_paths(path).unwrap()))
            .env("SCREENSHOTS", std::env::var_os("SCREENSHOTS").unwrap_or_default())
            .arg(extension().join("test").join(story))
            .args([&self.package, &self.browser])
            .args(arguments)
            .status();
        assert!(status.unwrap().success());
    }
}

fn extension() -> PathBuf {
    tools::repository().join("editors/vscode")
}

#[test]
fn from_a_typo_to_an_apply_in_the_packaged_extension() {
    let Some(setup) = Setup::shared() else { return };
    let Some(fixture) = Fixture::applied("vscode") else { return };
    // Restricted Mode must hold even so.
    fixture.project.kubetf(&["trust"]).ok();
    setup.drive(&fixture.project, "loop.mjs", &[&fixture.namespace]);
    fixture.assert_conflict_resolved();
}

#[test]
fn two_roots_and_a_terragrunt_unit() {
    let Some(setup) = Setup::shared() else { return };
    let Some(units) = Units::initialised("vscode") else { return };
    setup.drive(&units.project, "units.mjs", &[]);
    units.assert_only_shop_is_applied();
}

#[test]
fn renames_an_address_and_a_name() {
    let Some(setup) = Setup::shared() else { return };
    let project = rename::project();
    setup.drive(&project, "rename.mjs", &[]);
    rename::wait_until_renamed(&project);
}

#[test]
fn from_init_to_a_cancelled_apply() {
    let Some(setup) = Setup::shared() else { return };
    let Some(plane) = ControlPlane::shared() else { return };
    let project = Project::on(plane);
    project.write("main.tf", waiting_service(&plane.namespace("cancelled")));
    setup.drive(&project, "cancel.mjs", &[]);
    assert!(project.read("terraform.tfstate").contains("tainted"));
}
