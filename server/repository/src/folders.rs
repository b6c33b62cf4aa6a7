//! Where kubetf keeps its own files, and which folder counts as the user's workspace.

use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

/// For what can be fetched again. `None` where the user has no home folder.
pub fn cache() -> Option<PathBuf> {
    Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("kubetf"))
}

/// For trust, saved choices and jobs. `None` where the user has no home folder.
pub fn state() -> Option<PathBuf> {
    let base = etcetera::choose_base_strategy().ok()?;
    Some(base.state_dir().unwrap_or_else(|| base.data_dir()).join("kubetf"))
}

/// The folder whose files an untrusted configuration in `folder` may read: the folder that the user
/// opened or works in, widened to the repository or the `kubetf.toml` around it.
pub fn repository_of(folder: &Path, opened: Option<&Path>) -> PathBuf {
    let start =
        opened.filter(|opened| folder.starts_with(opened) && !holds_home(opened)).unwrap_or(folder);
    let nearest_with = |name| {
        start.ancestors().take_while(|above| !holds_home(above)).find(|it| it.join(name).exists())
    };
    nearest_with(".git").or_else(|| nearest_with("kubetf.toml")).unwrap_or(start).to_owned()
}

/// Such a folder is never a workspace by itself: a home may be a repository of dotfiles, and holds
/// the user's keys.
pub fn holds_home(folder: &Path) -> bool {
    folder.parent().is_none() || std::env::home_dir().is_some_and(|home| home.starts_with(folder))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_workspace_widens_to_its_repository() {
        let top = tempfile::tempdir().unwrap();
        let root = top.path().join("repo/envs/prod");
        std::fs::create_dir_all(&root).unwrap();
        assert_eq!(repository_of(&root, None), root);
        assert_eq!(repository_of(&root, Some(Path::new("/"))), root);
        assert_eq!(repository_of(&root, root.parent()), root.parent().unwrap());
        std::fs::create_dir(top.path().join("repo/.git")).unwrap();
        assert_eq!(repository_of(&root, Some(&root)), top.path().join("repo"));
    }
}
