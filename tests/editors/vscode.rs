use std::path::PathBuf;
use std::process::Command;

use kubetf_testkit::{run, tools};

use crate::fixture::Fixture;

/// `CHROMIUM`, or else a usual name on `PATH`.
fn browser() -> Option<PathBuf> {
    let folders: Vec<_> = std::env::split_paths(&std::env::var_os("PATH")?).collect();
    let mut usual = ["chromium", "chromium-browser", "google-chrome"]
        .into_iter()
        .flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
    std::env::var_os("CHROMIUM").map(PathBuf::from).or_else(|| usual.find(|path| path.is_file()))
}

#[test]
fn from_a_typo_to_an_apply_in_the_packaged_extension() {
    let Some(browser) = browser() else {
        return tools::skip("install Chromium, or name it in CHROMIUM");
    };
    let Some((programs, fixture)) =
        tools::install("code-server", &["code-server=4.114.0"]).zip(Fixture::applied("vscode"))
    else {
        return;
    };
    let extension = tools::repository().join("editors/vscode");
    // code-server brings Node and npm, and its launcher takes the first `node` on PATH.
    let with_node = |path: &std::ffi::OsStr| {
        std::env::join_paths([programs.join("bin")].into_iter().chain(std::env::split_paths(path)))
            .unwrap()
    };
    let npm = |arguments: &[&str]| {
        run(Command::new("npm")
            .current_dir(&extension)
            .env("PATH", with_node(&std::env::var_os("PATH").unwrap()))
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

    // Without the folder of the built binary, so that the packaged one is used.
    let path =
        std::env::join_paths(std::env::split_paths(&fixture.project.environment()["PATH"]).skip(1))
            .unwrap();
    let mut drive = fixture.project.command(programs.join("bin/node"));
    drive
        .env("PATH", with_node(&path))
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
