//! What the user has decided: trusted folders, and each root's environment and context.
//! It is kept outside the repository, so that no repository can decide it for them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::files::real_path;
use crate::{folders, store};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct TrustedFolders {
    pub folders: BTreeSet<PathBuf>,
}

impl store::Format for TrustedFolders {
    const VERSION: u32 = 1;
}

impl TrustedFolders {
    pub fn file() -> Result<PathBuf> {
        in_state_folder("trust.json")
    }

    /// The trusted folder that holds `folder`. A symlink in a trusted folder lends its target no
    /// trust.
    pub fn covering(&self, folder: &Path) -> Option<&Path> {
        let folder = real_path(folder);
        self.folders.iter().map(PathBuf::as_path).find(|trusted| folder.starts_with(trusted))
    }

    pub fn grant(folder: &Path) -> Result<()> {
        store::update(&TrustedFolders::file()?, |trust: &mut TrustedFolders| {
            _ = trust.folders.insert(real_path(folder))
        })
    }

    /// Also withdraws the trust in every folder below.
    pub fn revoke(folder: &Path) -> Result<()> {
        let folder = real_path(folder);
        store::update(&TrustedFolders::file()?, |trust: &mut TrustedFolders| {
            trust.folders.retain(|it| !it.starts_with(&folder))
        })
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct SavedChoices {
    roots: BTreeMap<PathBuf, RootChoices>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RootChoices {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub environment: Option<String>,
    /// By Terraform workspace.
    pub contexts: BTreeMap<String, String>,
}

impl store::Format for SavedChoices {
    const VERSION: u32 = 1;
}

impl SavedChoices {
    pub fn file() -> Result<PathBuf> {
        in_state_folder("choices.json")
    }

    pub fn of(&self, root: &Path) -> RootChoices {
        self.roots.get(&real_path(root)).cloned().unwrap_or_default()
    }

    pub fn change(root: &Path, change: impl FnOnce(&mut RootChoices)) -> Result<()> {
        store::update(&SavedChoices::file()?, |all: &mut SavedChoices| {
            change(all.roots.entry(real_path(root)).or_default())
        })
    }
}

fn in_state_folder(name: &str) -> Result<PathBuf> {
    Ok(folders::state().context("there is no home folder to keep it in: set HOME")?.join(name))
}
