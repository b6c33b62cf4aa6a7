//! Where kubetf keeps its own files, and which folder counts as the repository.

use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

/// Returns the folder for data that can be fetched again, if the user has a home folder.
pub fn cache() -> Option<PathBuf> {
    Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("kubetf"))
}

/// Returns the folder for trust, saved choices and jobs, if the user has a home folder.
pub fn state() -> Option<PathBuf> {
    let base = etcetera::choose_base_strategy().ok()?;
    Some(base.state_dir().unwrap_or_else(|| base.data_dir()).join("kubetf"))
}

/// Returns the top folder of the repository around `folder`. An untrusted configuration may read
/// only what is below it.
///
/// This is the folder that the user opened or works in, widened to the Git repository or the
/// `kubetf.toml` around it.
pub fn repository_of(folder: &Path, opened: Option<&Path>) -> PathBuf {
    let start = match opened {
        Some(opened) if folder.starts_with(opened) && !holds_home(opened) => opened,
        _ => folder,
    };
    nearest_with(start, ".git")
        .or_else(|| nearest_with(start, "kubetf.toml"))
        .unwrap_or(start)
        .to_owned()
}

/// Whether the user's home is this folder or lies below it. A repository is never widened to such
/// a folder: a home may be a Git repository of dotfiles, and it holds the user's keys.
pub fn holds_home(folder: &Path) -> bool {
    folder.parent().is_none() || std::env::home_dir().is_some_and(|home| home.starts_with(folder))
}

/// Returns how many levels below `folder` to look for modules. The whole of a home folder would be
/// far too much.
pub fn search_depth(folder: &Path) -> usize {
    if holds_home(folder) { 1 } else { usize::MAX }
}

fn nearest_with<'a>(start: &'a Path, name: &str) -> Option<&'a Path> {
    start
        .ancestors()
        .take_while(|folder| !holds_home(folder))
        .find(|folder| folder.join(name).exists())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_opened_folder_widens_to_its_git_repository() {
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
