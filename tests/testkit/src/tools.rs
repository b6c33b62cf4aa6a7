//! The real programs that tests drive, installed from conda-forge on first use.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use crate::process::run;

/// The exit status of the install scripts when no conda installer is on `PATH`.
const NO_INSTALLER: i32 = 3;

const TERRAGRUNT_FOLDER: &str = "terragrunt-tools";

/// Installs etcd, kube-apiserver, kubectl, terraform and tofu, and returns the folder whose `bin`
/// holds them. If it returns `None`, it has reported a skip and the calling test must return.
pub fn cluster() -> Option<PathBuf> {
    static INSTALLED: OnceLock<bool> = OnceLock::new();
    let installed = *INSTALLED
        .get_or_init(|| run_installer(&cluster_folder(), script("cluster").arg("install")));
    or_skip(installed, cluster_folder(), "a control plane and Terraform")
}

/// Like [`cluster`], for other packages, which go in `~/.cache/NAME`.
pub fn install(name: &str, packages: &[&str]) -> Option<PathBuf> {
    let folder = cache().join(name);
    let installed = run_installer(&folder, script("conda-install").arg(&folder).args(packages));
    or_skip(installed, folder, &packages.join(", "))
}

/// Installs Terragrunt, which every project then finds on its `PATH`.
pub fn terragrunt() -> Option<PathBuf> {
    static FOLDER: OnceLock<Option<PathBuf>> = OnceLock::new();
    FOLDER.get_or_init(|| cluster().and(install(TERRAGRUNT_FOLDER, &["terragrunt=1.0.6"]))).clone()
}

/// Says that the calling test cannot run, and why. In CI that is a failure.
pub fn skip(reason: &str) {
    let thread = std::thread::current();
    let test = thread.name().unwrap_or("a test");
    assert!(std::env::var_os("CI").is_none(), "{test} cannot be skipped in CI: {reason}");
    // The test harness would capture `eprintln!`, and so hide the message.
    std::io::stderr().write_all(format!("\n*** SKIPPED {test}: {reason}\n").as_bytes()).unwrap();
}

/// The top of the repository.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

/// The kubetf that Cargo built with the running test or benchmark.
pub fn kubetf() -> PathBuf {
    std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("kubetf")
}

pub(crate) fn cluster_folder() -> PathBuf {
    std::env::var_os("TOOLS").map_or_else(|| cache().join("cluster-tools"), PathBuf::from)
}

pub(crate) fn terragrunt_folder() -> PathBuf {
    cache().join(TERRAGRUNT_FOLDER)
}

pub(crate) fn script(name: &str) -> Command {
    let mut command = Command::new("bash");
    command.arg(repository().join("tests/tools").join(name));
    command
}

fn cache() -> PathBuf {
    std::env::home_dir().expect("a home folder").join(".cache")
}

fn run_installer(folder: &Path, command: &mut Command) -> bool {
    std::fs::create_dir_all(folder.parent().unwrap()).unwrap();
    let lock = File::create(folder.with_extension("lock")).unwrap();
    lock.lock().unwrap();
    let output = run(command);
    if output.status == Some(NO_INSTALLER) {
        return false;
    }
    output.ok();
    true
}

fn or_skip(installed: bool, folder: PathBuf, what: &str) -> Option<PathBuf> {
    if installed {
        return Some(folder);
    }
    skip(&format!(
        "it needs {what}. Put micromamba, mamba or conda on PATH, and the tests install the rest."
    ));
    None
}
