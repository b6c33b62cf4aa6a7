//! What `terraform init` and `terraform workspace select` left in a root, and so where its state
//! is.

use std::path::{Path, PathBuf};

use kubetf_kubernetes::Json;
use serde::Deserialize;

pub const DEFAULT_WORKSPACE: &str = "default";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WorkingDir {
    root: PathBuf,
    data_dir: PathBuf,
}

/// A `backend` block, or a `cloud` block with the kind `cloud`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Backend {
    pub kind: String,
    /// These two are the local backend's.
    pub path: Option<PathBuf>,
    pub workspace_dir: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StateLocation {
    /// It need not exist.
    File(PathBuf),
    /// In an initialised backend of this kind: only Terraform can fetch it.
    Remote(String),
    /// Why there is no telling.
    Unknown(String),
}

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
        let data = std::env::var_os("TF_DATA_DIR").filter(|folder| !folder.is_empty());
        WorkingDir {
            root: root.to_owned(),
            data_dir: root.join(data.unwrap_or_else(|| ".terraform".into())),
        }
    }

    pub fn data_dir(&self) -> &Path {
        &self.data_dir
    }

    /// The files on which [`Self::selected_workspace`] and [`Self::locate_state`] depend.
    pub fn input_files(&self) -> [PathBuf; 2] {
        [self.selection_file(), self.init_file()]
    }

    /// The workspace that Terraform would use: `TF_WORKSPACE`, else the selected one.
    /// `None` if the file that selects it may not be read.
    pub fn selected_workspace(&self, may_read: impl Fn(&Path) -> bool) -> Option<String> {
        if let Some(name) = std::env::var("TF_WORKSPACE").ok().filter(|name| !name.is_empty()) {
            return Some(name);
        }
        let file = self.selection_file();
        if file.exists() && !may_read(&file) {
            return None;
        }
        let record = read_regular_file(&file).unwrap_or_default();
        Some(
            Some(record.trim()).filter(|name| !name.is_empty()).unwrap_or(DEFAULT_WORKSPACE).into(),
        )
    }

    pub fn locate_state(&self, configured: Option<&Backend>, workspace: &str) -> StateLocation {
        let initialised = self.initialised_backend();
        let kind = configured.map_or("local", |backend| &backend.kind);
        let initialised_kind = initialised.as_ref().map_or("local", |backend| &backend.r#type);
        if kind != initialised_kind {
            let backend = if configured.is_some() { kind } else { initialised_kind };
            let fault = if configured.is_some() {
                "is not initialised"
            } else {
                "is initialised but not configured"
            };
            return StateLocation::Unknown(format!(
                "the `{backend}` backend {fault}: run `terraform init`"
            ));
        }
        if kind != "local" {
            return StateLocation::Remote(kind.to_owned());
        }
        // What init recorded includes `-backend-config`, which overrides the block.
        let setting = |name: &str, written: fn(&Backend) -> Option<PathBuf>, default: &str| {
            let configured = configured.and_then(|backend| {
                let recorded =
                    initialised.as_ref().and_then(|backend| backend.config.get(name)?.as_str());
                recorded.map(PathBuf::from).or_else(|| written(backend))
            });
            self.root.join(configured.unwrap_or_else(|| default.into()))
        };
        StateLocation::File(if workspace == DEFAULT_WORKSPACE {
            setting("path", |backend| backend.path.clone(), "terraform.tfstate")
        } else {
            let folder = setting(
                "workspace_dir",
                |backend| backend.workspace_dir.clone(),
                "terraform.tfstate.d",
            );
            folder.join(workspace).join("terraform.tfstate")
        })
    }

    /// As `init` recorded them, `-backend-config` included. They may hold credentials.
    pub fn backend_settings(&self) -> Json {
        self.initialised_backend().map(|backend| backend.config).unwrap_or_default()
    }

    fn initialised_backend(&self) -> Option<BackendState> {
        let record: BackendStateFile =
            serde_json::from_str(&read_regular_file(&self.init_file())?).ok()?;
        record.backend.filter(|backend| !backend.r#type.is_empty())
    }

    fn selection_file(&self) -> PathBuf {
        self.data_dir.join("environment")
    }

    fn init_file(&self) -> PathBuf {
        self.data_dir.join("terraform.tfstate")
    }
}

/// A repository can ship a link to a device or a pipe under any name.
pub(crate) fn read_regular_file(path: &Path) -> Option<String> {
    path.is_file().then(|| std::fs::read_to_string(path).ok())?
}

#[cfg(test)]
mod tests {
    use super::*;

    fn locate(
        init_record: Option<&str>,
        configured: Option<Backend>,
        workspace: &str,
    ) -> StateLocation {
        let data = tempfile::tempdir().unwrap();
        let folder = WorkingDir { root: "root".into(), data_dir: data.path().to_owned() };
        if let Some(record) = init_record {
            std::fs::write(folder.init_file(), record).unwrap();
        }
        folder.locate_state(configured.as_ref(), workspace)
    }

    fn backend(kind: &str, path: Option<&str>) -> Option<Backend> {
        Some(Backend { kind: kind.into(), path: path.map(PathBuf::from), workspace_dir: None })
    }

    #[test]
    fn a_local_state_follows_the_workspace_and_the_backend() {
        let file = |path: &str| StateLocation::File(path.into());
        assert_eq!(locate(None, None, "default"), file("root/terraform.tfstate"));
        assert_eq!(
            locate(None, None, "prod"),
            file("root/terraform.tfstate.d/prod/terraform.tfstate")
        );
        assert_eq!(locate(None, backend("local", Some("a.json")), "default"), file("root/a.json"));

        let record = Some(
            r#"{"backend": {"type": "local", "config": {"path": "b.json", "workspace_dir": "all"}}}"#,
        );
        assert_eq!(locate(record, backend("local", None), "default"), file("root/b.json"));
        assert_eq!(
            locate(record, backend("local", None), "prod"),
            file("root/all/prod/terraform.tfstate")
        );
    }

    #[test]
    fn a_remote_state_needs_the_block_and_init_to_agree() {
        let record = Some(r#"{"backend": {"type": "s3", "config": {}}}"#);
        assert_eq!(
            locate(record, backend("s3", None), "default"),
            StateLocation::Remote("s3".into())
        );
        for (record, configured) in
            [(None, backend("s3", None)), (record, backend("gcs", None)), (record, None)]
        {
            assert!(matches!(locate(record, configured, "default"), StateLocation::Unknown(_)));
        }
    }
}
