//! A temporary folder of Terraform files, with a home and an environment of its own.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::control_plane::ControlPlane;
use crate::process::{CommandOutput, run};
use crate::tools;

/// Programs that run in a project inherit only `PATH`, so they cannot find the user's own
/// kubeconfig, settings or caches.
pub struct Project {
    _scratch: TempDir,
    root: PathBuf,
    home: PathBuf,
    environment: BTreeMap<String, OsString>,
}

impl Default for Project {
    fn default() -> Project {
        Project::new()
    }
}

impl Project {
    /// Creates an empty project with no cluster. Its `PATH` starts with kubetf and the folders that
    /// [`tools::cluster`] and [`tools::terragrunt`] install.
    pub fn new() -> Project {
        let scratch = tempfile::Builder::new().prefix("kubetf-test-").tempdir().unwrap();
        let base = scratch.path().canonicalize().unwrap();
        let root = base.join("project");
        let home = base.join("home");
        std::fs::create_dir(&root).unwrap();
        std::fs::create_dir(&home).unwrap();

        let tools = tools::cluster_folder();
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let own = [
            tools::kubetf().parent().unwrap().to_owned(),
            tools.join("bin"),
            tools::terragrunt_folder().join("bin"),
        ];
        let path =
            std::env::join_paths(own.into_iter().chain(std::env::split_paths(&inherited))).unwrap();
        let environment = [
            ("PATH", path),
            ("LANG", "C.UTF-8".into()),
            ("HOME", home.clone().into()),
            ("XDG_CACHE_HOME", home.join(".cache").into()),
            ("XDG_CONFIG_HOME", home.join(".config").into()),
            ("XDG_DATA_HOME", home.join(".local/share").into()),
            ("XDG_STATE_HOME", home.join(".local/state").into()),
            ("TF_CLI_CONFIG_FILE", tools.join("terraformrc").into()),
            ("CHECKPOINT_DISABLE", "1".into()),
        ];
        let environment =
            environment.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        Project { _scratch: scratch, root, home, environment }
    }

    /// Creates a project with these files and no cluster.
    pub fn with(files: &[(&str, &str)]) -> Project {
        let project = Project::new();
        for (name, text) in files {
            project.write(name, text);
        }
        project
    }

    /// Creates a project with its own copy of the control plane's kubeconfig. `KUBECONFIG` and
    /// `KUBE_CONFIG_PATH` point to that copy.
    pub fn on(plane: &ControlPlane) -> Project {
        let mut project = Project::new();
        let kubeconfig = project.kubeconfig();
        project.write(&kubeconfig, std::fs::read(plane.kubeconfig()).unwrap());
        project.set_env("KUBECONFIG", &kubeconfig);
        project.set_env("KUBE_CONFIG_PATH", &kubeconfig);
        project
    }

    /// Adds a context that signs in to this control plane as `admin`. Its cluster and its user get
    /// the same name.
    pub fn add_context(&self, name: &str, plane: &ControlPlane) {
        let authority = plane.certificate_authority();
        let server =
            ["--server", &plane.server(), "--certificate-authority", authority.to_str().unwrap()];
        run(self.command("kubectl").args(["config", "set-cluster", name]).args(server)).ok();
        self.kubectl(&["config", "set-credentials", name, "--token", &plane.token("admin")]).ok();
        self.kubectl(&["config", "set-context", name, "--cluster", name, "--user", name]).ok();
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The home folder, which is next to the root. The XDG folders are in their usual places under
    /// it.
    pub fn home(&self) -> &Path {
        &self.home
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.home.join(".kube/config")
    }

    pub fn path(&self, file: impl AsRef<Path>) -> PathBuf {
        self.root.join(file)
    }

    /// Writes a file, and creates any missing parent folders.
    pub fn write(&self, file: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> &Project {
        let path = self.path(file);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
        self
    }

    /// Writes an executable shell script, and returns its path.
    pub fn write_script(&self, file: impl AsRef<Path>, lines: &str) -> PathBuf {
        let path = self.path(file);
        self.write(&path, format!("#!/bin/sh\n{lines}\n"));
        std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    #[track_caller]
    pub fn read(&self, file: impl AsRef<Path>) -> String {
        std::fs::read_to_string(self.path(file)).unwrap()
    }

    /// Copies the contents of a folder of kubetf's repository into the project's root.
    pub fn copy_from(&self, folder: impl AsRef<Path>) -> &Project {
        let folder = tools::repository().join(folder);
        assert!(folder.is_dir(), "{} is not a folder", folder.display());
        for file in files_under(&folder) {
            self.write(file.strip_prefix(&folder).unwrap(), std::fs::read(&file).unwrap());
        }
        self
    }

    pub fn set_env(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.environment.insert(name.to_owned(), value.as_ref().to_owned());
    }

    pub fn unset_env(&mut self, name: &str) {
        self.environment.remove(name);
    }

    pub fn environment(&self) -> &BTreeMap<String, OsString> {
        &self.environment
    }

    /// Prepares a command that runs in the root, with the project's environment.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).env_clear().envs(&self.environment);
        command
    }

    #[track_caller]
    pub fn kubetf(&self, arguments: &[&str]) -> CommandOutput {
        run(self.command(tools::kubetf()).args(arguments))
    }

    /// Runs `kubetf check` with a JSON report.
    #[track_caller]
    pub fn check(&self, arguments: &[&str]) -> CommandOutput {
        self.kubetf(&[&["check", "--format", "json"], arguments].concat())
    }

    #[track_caller]
    pub fn kubectl(&self, arguments: &[&str]) -> CommandOutput {
        run(self.command("kubectl").args(arguments))
    }

    #[track_caller]
    pub fn terraform(&self, arguments: &[&str]) -> CommandOutput {
        run(self.command("terraform").args(arguments))
    }

    #[track_caller]
    pub fn tofu(&self, arguments: &[&str]) -> CommandOutput {
        run(self.command("tofu").args(arguments))
    }

    /// Runs Terragrunt in a unit's folder, with Terraform.
    #[track_caller]
    pub fn terragrunt(&self, unit: &str, arguments: &[&str]) -> CommandOutput {
        let mut command = self.command("terragrunt");
        command.envs([
            ("TG_TF_PATH", "terraform"),
            ("TG_NON_INTERACTIVE", "true"),
            ("TG_NO_COLOR", "true"),
        ]);
        run(command.current_dir(self.path(unit)).args(arguments))
    }

    /// Runs Git, which must succeed.
    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        let identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
        run(self.command("git").args(identity).args(arguments)).ok()
    }

    /// Commits every file, in a new repository with the branch `main` if there is none yet.
    pub fn commit(&self) {
        self.git(&["init", "--quiet", "--initial-branch=main"]);
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--message=Change"]);
    }

    /// Runs `terraform init` and `apply`, which must succeed.
    #[track_caller]
    pub fn init_and_apply(&self) {
        self.terraform(&["init", "-no-color"]).ok();
        self.terraform(&["apply", "-no-color", "-auto-approve"]).ok();
    }
}

/// Lists every regular file in or below the folder. A file that vanishes meanwhile is left out.
pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path).collect()
}
