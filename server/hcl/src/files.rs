//! Helpers for paths and file text, and the record of what one evaluation read from its host.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::host::{FileError, FolderEntry, Host};

/// Asks the host once for each path, so that one evaluation sees one version of each file.
pub(crate) struct FileReader<'a> {
    host: &'a dyn Host,
    pub reads: FileReads,
}

/// The host's answers. It is a [`Host`] itself, which repeats them without any I/O.
#[derive(Debug, Default)]
pub(crate) struct FileReads {
    configuration: Answers<str>,
    data: Answers<[u8]>,
    folders: Answers<[FolderEntry]>,
    data_folders: Answers<[FolderEntry]>,
}

type Answers<T> = FxHashMap<PathBuf, Result<Arc<T>, FileError>>;

impl<'a> FileReader<'a> {
    pub fn new(host: &'a dyn Host) -> FileReader<'a> {
        FileReader { host, reads: FileReads::default() }
    }

    pub fn configuration(&mut self, path: &Path) -> Result<Arc<str>, FileError> {
        self.reads
            .configuration
            .entry(path.to_owned())
            .or_insert_with(|| self.host.read_configuration(path))
            .clone()
    }

    pub fn data(&mut self, path: &Path) -> Result<Arc<[u8]>, FileError> {
        self.reads.data.entry(path.to_owned()).or_insert_with(|| self.host.read_data(path)).clone()
    }

    pub fn list(&mut self, folder: &Path) -> Result<Arc<[FolderEntry]>, FileError> {
        self.reads
            .folders
            .entry(folder.to_owned())
            .or_insert_with(|| self.host.list(folder))
            .clone()
    }

    pub fn list_data(&mut self, folder: &Path) -> Result<Arc<[FolderEntry]>, FileError> {
        self.reads
            .data_folders
            .entry(folder.to_owned())
            .or_insert_with(|| self.host.list_data(folder))
            .clone()
    }
}

impl FileReads {
    pub fn has_read(&self, path: &Path) -> bool {
        self.configuration.contains_key(path) || self.data.contains_key(path)
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.configuration.keys().chain(self.data.keys()).map(PathBuf::as_path)
    }
}

impl Host for FileReads {
    fn read_configuration(&self, path: &Path) -> Result<Arc<str>, FileError> {
        replay(&self.configuration, path)
    }

    fn read_data(&self, path: &Path) -> Result<Arc<[u8]>, FileError> {
        replay(&self.data, path)
    }

    fn list(&self, folder: &Path) -> Result<Arc<[FolderEntry]>, FileError> {
        replay(&self.folders, folder)
    }

    fn list_data(&self, folder: &Path) -> Result<Arc<[FolderEntry]>, FileError> {
        replay(&self.data_folders, folder)
    }
}

fn replay<T: ?Sized>(answers: &Answers<T>, path: &Path) -> Result<Arc<T>, FileError> {
    answers
        .get(path)
        .cloned()
        .unwrap_or_else(|| Err(FileError::Other("no Kubernetes resource needs it".into())))
}

/// Joins two paths, and resolves `.` and `..` without looking at the disk.
pub fn join(folder: &Path, path: impl AsRef<Path>) -> PathBuf {
    clean(&folder.join(path))
}

/// Resolves `.` and `..` without looking at the disk, as Terraform does.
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

/// Whether this is an override file, such as `override.tf` or `dev_override.tf.json`.
pub fn is_override(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let stem = name.trim_end_matches(".json").rsplit_once('.').map_or("", |(stem, _)| stem);
    stem == "override" || stem.ends_with("_override")
}

/// Returns the relative path from `root` to `path`, with forward slashes.
pub fn relative(root: &Path, path: &Path) -> String {
    let shared = root.components().zip(path.components()).take_while(|(a, b)| a == b).count();
    let up = root.components().skip(shared).map(|_| "..".into());
    let down =
        path.components().skip(shared).map(|component| component.as_os_str().to_string_lossy());
    let steps: Vec<_> = up.chain(down).collect();
    if steps.is_empty() { ".".into() } else { steps.join("/") }
}

pub(crate) const BOM: char = '\u{feff}';

/// Removes the byte order mark that some editors put at the start of a file.
pub fn strip_bom(text: &str) -> &str {
    text.strip_prefix(BOM).unwrap_or(text)
}

/// Returns the offset at which the text starts after its byte order mark, which is 0 if it has
/// none.
pub fn bom_length(text: &str) -> usize {
    text.len() - strip_bom(text).len()
}
