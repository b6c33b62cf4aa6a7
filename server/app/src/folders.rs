//! Where kubetf keeps its own files, and which folder counts as the user's workspace.

use std::path::{Component, Path, PathBuf};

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

/// `path` taken from `base`, with no `.` or `..`. Symlinks are left as they are, as Terraform leaves them.
pub fn resolve(base: &Path, path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in base.join(path).components() {
        match component {
            Component::ParentDir => _ = resolved.pop(),
            other => resolved.push(other),
        }
    }
    resolved
}

/// The way from `base` to `path`, with forward slashes on every platform.
pub fn relative(base: &Path, path: &Path) -> String {
    let Some((ups, rest)) =
        base.ancestors().enumerate().find_map(|(n, above)| Some((n, path.strip_prefix(above).ok()?)))
    else {
        return path.display().to_string();
    };
    let steps: Vec<_> = std::iter::repeat_n("..".into(), ups).chain(rest.iter().map(|s| s.to_string_lossy())).collect();
    if steps.is_empty() { ".".into() } else { steps.join("/") }
}

/// The folder whose files an untrusted configuration in `folder` may read: the folder that the user opened or works
/// in, widened to the repository or the `kubetf.toml` around it.
pub fn workspace_of(folder: &Path, opened: Option<&Path>) -> PathBuf {
    // A home folder may be a repository of dotfiles, and is where the user's keys are.
    let home = std::env::home_dir();
    let holds_home = |above: &Path| above.parent().is_none() || home.as_ref().is_some_and(|it| it.starts_with(above));
    let start = opened.filter(|opened| folder.starts_with(opened) && !holds_home(opened)).unwrap_or(folder);
    let nearest_with =
        |name| start.ancestors().take_while(|above| !holds_home(above)).find(|it| it.join(name).exists());
    nearest_with(".git").or_else(|| nearest_with("kubetf.toml")).unwrap_or(start).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resolves_dots_without_the_disk() {
        assert_eq!(resolve(Path::new("/a/b"), Path::new("./../c/./d")), Path::new("/a/c/d"));
        assert_eq!(resolve(Path::new("/a"), Path::new("/x/../y")), Path::new("/y"));
    }

    #[test]
    fn finds_the_way_between_folders() {
        let from = |path| relative(Path::new("/a/b"), Path::new(path));
        assert_eq!([from("/a/b"), from("/a/b/c/d.tf"), from("/a/x/y.tf")], [".", "c/d.tf", "../x/y.tf"]);
    }

    #[test]
    fn a_workspace_widens_to_its_repository() {
        let top = tempfile::tempdir().unwrap();
        let root = top.path().join("repo/envs/prod");
        std::fs::create_dir_all(&root).unwrap();
        assert_eq!(workspace_of(&root, None), root);
        assert_eq!(workspace_of(&root, Some(Path::new("/"))), root);
        assert_eq!(workspace_of(&root, root.parent()), root.parent().unwrap());
        std::fs::create_dir(top.path().join("repo/.git")).unwrap();
        assert_eq!(workspace_of(&root, Some(&root)), top.path().join("repo"));
    }
}
