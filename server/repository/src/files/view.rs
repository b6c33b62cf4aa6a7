//! The files as one unit may see them, with a record of the paths that it asked for.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubetf_hcl::Host;
use kubetf_hcl::host::{FileError, FolderEntry};

use super::disk::{self, CachedPath, Content};
use super::{FileCache, FileStamp, PathSet, is_module_file, is_variable_file, real_path};

/// This is four times the largest file seen in public configurations.
const MAX_FILE_SIZE: u64 = 8 << 20;

pub struct FileView<'a> {
    files: &'a FileCache,
    access: &'a Access,
    edited: Option<&'a BTreeMap<PathBuf, Arc<str>>>,
    dependencies: RefCell<PathSet>,
}

/// Which files a configuration may read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Access {
    Anywhere,
    /// A folder that is not trusted reads only its own repository, and the files that the user's
    /// settings name. All paths here are real paths.
    Within {
        repository: PathBuf,
        named_files: Vec<PathBuf>,
    },
}

impl Access {
    pub fn allows(&self, real: &Path) -> bool {
        match self {
            Access::Anywhere => true,
            Access::Within { repository, named_files } => {
                real.starts_with(repository) || named_files.iter().any(|file| file == real)
            }
        }
    }
}

impl<'a> FileView<'a> {
    pub fn new(files: &'a FileCache, access: &'a Access) -> FileView<'a> {
        FileView { files, access, edited: None, dependencies: RefCell::default() }
    }

    /// Makes a view for kubetf's own reads, which no configuration directs.
    pub fn unrestricted(files: &'a FileCache) -> FileView<'a> {
        FileView::new(files, &Access::Anywhere)
    }

    /// Lays these texts, which are keyed by real path, over the files.
    pub fn with_edits(self, edited: &'a BTreeMap<PathBuf, Arc<str>>) -> FileView<'a> {
        FileView { edited: Some(edited), ..self }
    }

    pub(crate) fn files(&self) -> &'a FileCache {
        self.files
    }

    /// Returns every path that was asked for, whether or not it exists.
    pub fn into_dependencies(self) -> PathSet {
        self.dependencies.into_inner()
    }

    /// Depends on a file that something else reads.
    pub fn watch(&self, path: &Path) {
        self.entry(path);
    }

    /// Returns `None` if nothing exists at the path.
    pub fn stamp(&self, path: &Path) -> Option<FileStamp> {
        self.entry(path).stamp.clone()
    }

    pub fn exists(&self, path: &Path) -> bool {
        self.entry(path).stamp.is_some()
    }

    pub fn is_folder(&self, path: &Path) -> bool {
        self.entry(path).is_folder()
    }

    /// Like [`Self::exists`], but it watches for a missing file only inside a repository. The
    /// folders above one are busy, and rarely matter.
    pub fn exists_in_or_above_repository(&self, path: &Path) -> bool {
        let is_worth_watching =
            self.files.watcher().is_none_or(|watcher| watcher.is_in_repository(&real_path(path)));
        (is_worth_watching || path.exists()) && self.exists(path)
    }

    pub fn read_text(&self, path: &Path, limit: u64) -> Result<Arc<str>, FileError> {
        let entry = self.entry(path);
        self.check_access(&entry)?;
        self.text(&entry, limit)
    }

    fn entry(&self, path: &Path) -> Arc<CachedPath> {
        let entry = self.files.entry(path);
        self.dependencies.borrow_mut().insert(entry.real.clone());
        entry
    }

    fn check_access(&self, entry: &CachedPath) -> Result<(), FileError> {
        if self.access.allows(&entry.real) {
            return Ok(());
        }
        let why = "it is outside the workspace folder, which is not trusted: run `kubetf trust`";
        Err(FileError::Other(why.into()))
    }

    fn content(&self, entry: &CachedPath, limit: u64) -> Result<Content, FileError> {
        match self.edited.and_then(|edited| edited.get(&*entry.real)) {
            Some(text) => Ok(Content::Text(text.clone())),
            None => self.files.content(entry, limit),
        }
    }

    fn text(&self, entry: &CachedPath, limit: u64) -> Result<Arc<str>, FileError> {
        match self.content(entry, limit)? {
            content if content.is_encrypted() => Err(FileError::Encrypted),
            Content::Text(text) => Ok(text),
            Content::Bytes(_) => Err(FileError::Other("it is not UTF-8 text".into())),
        }
    }
}

impl Host for FileView<'_> {
    /// A module may lie anywhere, but a symlink may not pass off some other file as Terraform's.
    fn read_configuration(&self, path: &Path) -> Result<Arc<str>, FileError> {
        let entry = self.entry(path);
        if entry.stamp.is_some() && !has_terraform_name(&entry.real) {
            self.check_access(&entry)?;
        }
        self.text(&entry, MAX_FILE_SIZE)
    }

    fn read_data(&self, path: &Path) -> Result<Arc<[u8]>, FileError> {
        let entry = self.entry(path);
        self.check_access(&entry)?;
        self.content(&entry, MAX_FILE_SIZE).map(Content::into_bytes)
    }

    fn list(&self, folder: &Path) -> Result<Arc<[FolderEntry]>, FileError> {
        let folder = self.entry(folder);
        let listing = self.files.list(&folder)?;
        let Some(edited) = self.edited else { return Ok(listing) };

        let created: Vec<_> = edited
            .keys()
            .filter(|path| path.parent() == Some(&folder.real))
            .filter_map(|path| path.file_name()?.to_str())
            .filter(|name| !listing.iter().any(|entry| entry.name == *name))
            .map(String::from)
            .collect();
        if created.is_empty() {
            return Ok(listing);
        }
        Ok(disk::with_files(listing.to_vec(), created))
    }

    fn list_data(&self, folder: &Path) -> Result<Arc<[FolderEntry]>, FileError> {
        self.check_access(&self.entry(folder))?;
        self.list(folder)
    }
}

fn has_terraform_name(path: &Path) -> bool {
    is_module_file(path) || is_variable_file(path) || path.ends_with("modules.json")
}
