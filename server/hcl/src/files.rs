//! Paths, and the record of what one evaluation asked of its host.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::host::{FolderEntry, Host, Unreadable};

/// Asks the host once for each path, so that one evaluation sees one version of it.
pub(crate) struct Files<'a> {
    host: &'a dyn Host,
    pub seen: Seen,
}

/// The host's answers. As a host it gives them again, with no I/O.
#[derive(Debug, Default)]
pub(crate) struct Seen {
    configuration: Answers<str>,
    data: Answers<[u8]>,
    folders: Answers<[FolderEntry]>,
    data_folders: Answers<[FolderEntry]>,
}

type Answers<T> = FxHashMap<PathBuf, Result<Arc<T>, Unreadable>>;

impl<'a> Files<'a> {
    pub fn new(host: &'a dyn Host) -> Files<'a> {
        Files { host, seen: Seen::default() }
    }

    pub fn configuration(&mut self, path: &Path) -> Result<Arc<str>, Unreadable> {
        self.seen
            .configuration
            .entry(path.to_owned())
            .or_insert_with(|| self.host.read_configuration(path))
            .clone()
    }

    pub fn data(&mut self, path: &Path) -> Result<Arc<[u8]>, Unreadable> {
        self.seen.data.entry(path.to_owned()).or_insert_with(|| self.host.read_data(path)).clone()
    }

    pub fn list(&mut self, folder: &Path) -> Result<Arc<[FolderEntry]>, Unreadable> {
        self.seen.folders.entry(folder.to_owned()).or_insert_with(|| self.host.list(folder)).clone()
    }

    pub fn list_data(&mut self, folder: &Path) -> Result<Arc<[FolderEntry]>, Unreadable> {
        self.seen
            .data_folders
            .entry(folder.to_owned())
            .or_insert_with(|| self.host.list_data(folder))
            .clone()
    }
}

impl Seen {
    pub fn has_read(&self, path: &Path) -> bool {
        self.configuration.contains_key(path) || self.data.contains_key(path)
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.configuration.keys().chain(self.data.keys()).map(PathBuf::as_path)
    }
}

impl Host for Seen {
    fn read_configuration(&self, path: &Path) -> Result<Arc<str>, Unreadable> {
        replay(&self.configuration, path)
    }

    fn read_data(&self, path: &Path) -> Result<Arc<[u8]>, Unreadable> {
        replay(&self.data, path)
    }

    fn list(&self, folder: &Path) -> Result<Arc<[FolderEntry]>, Unreadable> {
        replay(&self.folders, folder)
    }

    fn list_data(&self, folder: &Path) -> Result<Arc<[FolderEntry]>, Unreadable> {
        replay(&self.data_folders, folder)
    }
}

fn replay<T: ?Sized>(answers: &Answers<T>, path: &Path) -> Result<Arc<T>, Unreadable> {
    answers
        .get(path)
        .cloned()
        .unwrap_or_else(|| Err(Unreadable::Other("no Kubernetes resource needs it".into())))
}

pub fn join(folder: &Path, path: impl AsRef<Path>) -> PathBuf {
    clean(&folder.join(path))
}

/// Takes out `.` and `..` without looking at the disk, as Terraform does.
pub(crate) fn clean(path: &Path) -> PathBuf {
    let mut cleaned = PathBuf::new();
    for part in path.components() {
        match (part, cleaned.components().next_back()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => _ = cleaned.pop(),
            _ => cleaned.push(part),
        }
    }
    cleaned
}

pub fn is_json(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "json")
}

pub fn is_override(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let stem = name.trim_end_matches(".json").rsplit_once('.').map_or("", |(stem, _)| stem);
    stem == "override" || stem.ends_with("_override")
}

/// The way from `root` to `path`, with forward slashes.
pub fn relative(root: &Path, path: &Path) -> String {
    let shared = root.components().zip(path.components()).take_while(|(a, b)| a == b).count();
    let up = root.components().skip(shared).map(|_| "..".into());
    let down =
        path.components().skip(shared).map(|component| component.as_os_str().to_string_lossy());
    let steps: Vec<_> = up.chain(down).collect();
    if steps.is_empty() { ".".into() } else { steps.join("/") }
}
