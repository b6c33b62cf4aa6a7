//! What the user has decided: which folders are trusted, and each root module's environment and
//! context.
//!
//! These files are kept outside the repository, so that no repository can decide for the user.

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
    pub(crate) fn file() -> Result<PathBuf> {
        in_state_folder("trust.json")
    }

    pub fn read() -> Result<TrustedFolders> {
        store::read_or_default(&TrustedFolders::file()?)
    }

    /// Finds the trusted folder that holds `folder`. A symlink in a trusted folder does not make
    /// its target trusted.
    pub fn covering(&self, folder: &Path) -> Option<&Path> {
        let folder = real_path(folder);
        self.folders.iter().map(PathBuf::as_path).find(|trusted| folder.starts_with(trusted))
    }

    pub fn grant(folder: &Path) -> Result<()> {
        store::update(&TrustedFolders::file()?, |trusted: &mut TrustedFolders| {
            trusted.folders.insert(real_path(folder));
        })
    }

    /// Withdraws the trust in a folder, and in every folder below it.
    pub fn revoke(folder: &Path) -> Result<()> {
        let revoked = real_path(folder);
        store::update(&TrustedFolders::file()?, |trusted: &mut TrustedFolders| {
            trusted.folders.retain(|folder| !folder.starts_with(&revoked));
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
    /// The kubeconfig context of each Terraform workspace.
    pub contexts: BTreeMap<String, String>,
}

impl store::Format for SavedChoices {
    const VERSION: u32 = 1;
}

impl SavedChoices {
    pub(crate) fn file() -> Result<PathBuf> {
        in_state_folder("choices.json")
    }

    pub(crate) fn of(&self, root: &Path) -> RootChoices {
        self.roots.get(&real_path(root)).cloned().unwrap_or_default()
    }

    pub fn change(root: &Path, change: impl FnOnce(&mut RootChoices)) -> Result<()> {
        store::update(&SavedChoices::file()?, |choices: &mut SavedChoices| {
            change(choices.roots.entry(real_path(root)).or_default());
        })
    }
}

fn in_state_folder(name: &str) -> Result<PathBuf> {
    let folder = folders::state().context("there is no home folder to keep it in: set HOME")?;
    Ok(folder.join(name))
}
