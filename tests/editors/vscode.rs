//! Packages the VS Code extension, and drives it in code-server through a browser.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use kubetf_testkit::{run, tools};

use crate::fixture::Fixture;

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

#[test]
fn from_a_typo_to_an_apply_in_the_packaged_extension() {
    let Some(browser) = browser() else {
        return tools::skip("install Chromium, or name it in CHROMIUM");
    };
    let Some(programs) = tools::install("code-server", &["code-server=4.114.0"]) else { return };
    let Some(fixture) = Fixture::applied("vscode") else { return };
    let extension = tools::repository().join("editors/vscode");
    let npm = |arguments: &[&str]| {
        run(Command::new("npm")
            .current_dir(&extension)
            .env("PATH", path_with_node(&programs, &std::env::var_os("PATH").unwrap()))
            .args(arguments))
        .ok()
    };
    if !extension.join("node_modules").is_dir() {
        npm(&["ci", "--ignore-scripts"]);
    }
    let package = fixture.project.home().join("kubetf.vsix");
    npm(&[
        "run",
        "package",
        "--",
        "--server",
        tools::kubetf().to_str().unwrap(),
        "--out",
        package.to_str().unwrap(),
    ]);

    // The folder of the built binary is left off `PATH`, so that the extension uses its packaged
    // one.
    let path =
        std::env::join_paths(std::env::split_paths(&fixture.project.environment()["PATH"]).skip(1))
            .unwrap();
    let mut drive = fixture.project.command(programs.join("bin/node"));
    drive
        .env("PATH", path_with_node(&programs, &path))
        .env("SCREENSHOTS", std::env::var_os("SCREENSHOTS").unwrap_or_default());
    let status = drive
        .arg(extension.join("test/loop.mjs"))
        .arg(package)
        .arg(browser)
        .arg(&fixture.namespace)
        .status();
    assert!(status.unwrap().success());
    fixture.assert_conflict_resolved();
}
