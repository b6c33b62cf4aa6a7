//! Reads what `terraform init` and `terraform workspace select` left in a root module, and works
//! out from that where its state is.

use std::path::{Path, PathBuf};

use kubetf_kubernetes::Json;
use serde::Deserialize;

pub const DEFAULT_WORKSPACE: &str = "default";
const LOCAL_BACKEND: &str = "local";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WorkingDir {
    root: PathBuf,
    data_dir: PathBuf,
}

/// A `backend` block. A `cloud` block is given the kind `cloud`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Backend {
    pub kind: String,
    /// Only the local backend has this argument.
    pub path: Option<PathBuf>,
    /// Only the local backend has this argument.
    pub workspace_dir: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StateLocation {
    /// The state is in this file, which need not exist.
    File(PathBuf),
    /// The state is in an initialised backend of this kind, so only Terraform can fetch it.
    Remote(String),
    /// The configured backend is not the one that was initialised. The text tells the user so.
    NeedsInit(String),
}

/// The content of `.terraform/terraform.tfstate`.
#[derive(Deserialize)]
struct BackendStateFile {
    backend: Option<BackendState>,
}

#[derive(Deserialize)]
struct BackendState {
    r#type: String,
    #[serde(default)]
    config: Json,
}

impl WorkingDir {
    /// Honours `TF_DATA_DIR`.
    pub fn new(root: &Path) -> WorkingDir {
        let data_dir = match std::env::var_os("TF_DATA_DIR") {
            Some(folder) if !folder.is_empty() => root.join(folder),
            _ => root.join(".terraform"),
        };
        WorkingDir { root: root.to_owned(), data_dir }
    }

    pub fn data_dir(&self) -> &Path {
        &self.data_dir
    }

    /// The files that [`Self::selected_workspace`] and [`Self::locate_state`] read, in that order.
    pub fn input_files(&self) -> [PathBuf; 2] {
        [self.workspace_file(), self.backend_state_file()]
    }

    /// The workspace that Terraform would use: `TF_WORKSPACE`, or else the selected one. Returns
    /// `None` if the file that selects it may not be read.
    pub fn selected_workspace(&self, may_read: impl Fn(&Path) -> bool) -> Option<String> {
        if let Ok(name) = std::env::var("TF_WORKSPACE")
            && !name.is_empty()
        {
            return Some(name);
        }

        let file = self.workspace_file();
        if file.exists() && !may_read(&file) {
            return None;
        }
        match read_regular_file(&file).unwrap_or_default().trim() {
            "" => Some(DEFAULT_WORKSPACE.to_owned()),
            name => Some(name.to_owned()),
        }
    }

    pub fn locate_state(&self, configured: Option<&Backend>, workspace: &str) -> StateLocation {
        let initialised = self.initialised_backend();
        let kind = configured.map_or(LOCAL_BACKEND, |backend| &backend.kind);
        let initialised_kind = initialised.as_ref().map_or(LOCAL_BACKEND, |state| &state.r#type);
        if kind != initialised_kind {
            let mismatch = match configured {
                Some(_) => format!("the `{kind}` backend is not initialised"),
                None => {
                    format!("the `{initialised_kind}` backend is initialised but not configured")
                }
            };
            return StateLocation::NeedsInit(format!("{mismatch}: run `terraform init`"));
        }
        if kind != LOCAL_BACKEND {
            return StateLocation::Remote(kind.to_owned());
        }

        let backend = match (configured, initialised) {
            (Some(configured), Some(initialised)) => initialised.override_paths(configured),
            (Some(configured), None) => configured.clone(),
            (None, _) => Backend::default(),
        };
        StateLocation::File(self.root.join(backend.local_state_path(workspace)))
    }

    /// The backend's settings as `init` recorded them, with `-backend-config`. They may hold
    /// credentials.
    pub fn backend_settings(&self) -> Json {
        self.initialised_backend().map(|backend| backend.config).unwrap_or_default()
    }

    fn initialised_backend(&self) -> Option<BackendState> {
        let text = read_regular_file(&self.backend_state_file())?;
        let file: BackendStateFile = serde_json::from_str(&text).ok()?;
        file.backend.filter(|backend| !backend.r#type.is_empty())
    }

    fn workspace_file(&self) -> PathBuf {
        self.data_dir.join("environment")
    }

    fn backend_state_file(&self) -> PathBuf {
        self.data_dir.join("terraform.tfstate")
    }
}

impl Backend {
    /// Mirrors `StatePaths` of Terraform's local backend.
    fn local_state_path(self, workspace: &str) -> PathBuf {
        if workspace == DEFAULT_WORKSPACE {
            return self.path.unwrap_or_else(|| "terraform.tfstate".into());
        }
        let workspace_dir = self.workspace_dir.unwrap_or_else(|| "terraform.tfstate.d".into());
        workspace_dir.join(workspace).join("terraform.tfstate")
    }
}

impl BackendState {
    /// What `init` recorded includes `-backend-config`, so it overrides the block.
    fn override_paths(&self, configured: &Backend) -> Backend {
        Backend {
            kind: configured.kind.clone(),
            path: self.path("path").or_else(|| configured.path.clone()),
            workspace_dir: self.path("workspace_dir").or_else(|| configured.workspace_dir.clone()),
        }
    }

    fn path(&self, setting: &str) -> Option<PathBuf> {
        self.config.get(setting)?.as_str().map(PathBuf::from)
    }
}

/// A repository can ship a link to a device or a pipe under any name, and reading that might never
/// end.
pub(crate) fn read_regular_file(path: &Path) -> Option<String> {
    if !path.is_file() {
        return None;
    }
    std::fs::read_to_string(path).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn locate(
        backend_state: Option<&str>,
        configured: Option<Backend>,
        workspace: &str,
    ) -> StateLocation {
        let data_dir = tempfile::tempdir().unwrap();
        let working_dir = WorkingDir { root: "root".into(), data_dir: data_dir.path().to_owned() };
        if let Some(text) = backend_state {
            std::fs::write(working_dir.backend_state_file(), text).unwrap();
        }
        working_dir.locate_state(configured.as_ref(), workspace)
    }

    fn backend(kind: &str, path: Option<&str>) -> Option<Backend> {
        Some(Backend { kind: kind.into(), path: path.map(PathBuf::from), workspace_dir: None })
    }

    fn file(path: &str) -> StateLocation {
        StateLocation::File(path.into())
    }

    #[test]
    fn a_local_state_follows_the_workspace_and_the_backend() {
        assert_eq!(locate(None, None, "default"), file("root/terraform.tfstate"));
        assert_eq!(
            locate(None, None, "prod"),
            file("root/terraform.tfstate.d/prod/terraform.tfstate")
        );
        assert_eq!(locate(None, backend("local", Some("a.json")), "default"), file("root/a.json"));

        let initialised = Some(
            r#"{"backend": {"type": "local",
                "config": {"path": "b.json", "workspace_dir": "all"}}}"#,
        );
        assert_eq!(locate(initialised, backend("local", None), "default"), file("root/b.json"));
        assert_eq!(
            locate(initialised, backend("local", None), "prod"),
            file("root/all/prod/terraform.tfstate")
        );
    }

    #[test]
    fn a_remote_state_needs_the_block_and_init_to_agree() {
        let s3 = Some(r#"{"backend": {"type": "s3", "config": {}}}"#);
        assert_eq!(locate(s3, backend("s3", None), "default"), StateLocation::Remote("s3".into()));
        for (initialised, configured) in
            [(None, backend("s3", None)), (s3, backend("gcs", None)), (s3, None)]
        {
            let location = locate(initialised, configured, "default");
            assert!(matches!(location, StateLocation::NeedsInit(_)));
        }
    }
}
