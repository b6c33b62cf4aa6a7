//! The files as one root may see them, and a record of those that it looked at.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubetf_hcl::Host;
use kubetf_hcl::host::{FileError, FolderEntry};

use super::disk::{Content, Entry};
use super::{FileCache, FileStamp, PathSet, real_path};
use crate::discovery::{is_module_file, is_variable_file};

/// Four times the largest file seen in public configurations.
const SIZE_LIMIT: u64 = 8 << 20;

pub struct FileView<'a> {
    files: &'a FileCache,
    access: &'a Access,
    edited: Option<&'a BTreeMap<PathBuf, Arc<str>>>,
    seen: RefCell<PathSet>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Access {
    Anywhere,
    /// For a folder that is not trusted. Both are real paths; `named` are files that the user's own
    /// settings name.
    Within {
        workspace: PathBuf,
        named: Vec<PathBuf>,
    },
}

impl Access {
    pub fn allows(&self, real: &Path) -> bool {
        match self {
            Access::Anywhere => true,
            Access::Within { workspace, named } => {
                real.starts_with(workspace) || named.iter().any(|file| file == real)
            }
        }
    }
}

impl<'a> FileView<'a> {
    pub fn new(files: &'a FileCache, access: &'a Access) -> FileView<'a> {
        FileView { files, access, edited: None, seen: RefCell::default() }
    }

    /// As the files would be with these texts, which are keyed by real path.
    pub fn with_edits(self, edited: &'a BTreeMap<PathBuf, Arc<str>>) -> FileView<'a> {
        FileView { edited: Some(edited), ..self }
    }

    /// Everything that was asked for, whether or not it exists.
    pub fn into_seen(self) -> PathSet {
        self.seen.into_inner()
    }

    /// Watches a file that something else reads. `None` if it does not exist.
    pub fn stamp(&self, path: &Path) -> Option<FileStamp> {
        self.entry(path).stamp.clone()
    }

    /// Watches for a missing file only inside a workspace: the folders above one are busy, and
    /// rarely matter.
    pub fn exists(&self, path: &Path) -> bool {
        let is_worth_watching =
            self.files.watcher().is_none_or(|watcher| watcher.is_in_workspace(&real_path(path)));
        (is_worth_watching || path.exists()) && self.stamp(path).is_some()
    }

    pub fn read_text(&self, path: &Path, limit: u64) -> Result<Arc<str>, FileError> {
        let entry = self.entry(path);
        self.permit(&entry)?;
        self.text(&entry, limit)
    }

    fn entry(&self, path: &Path) -> Arc<Entry> {
        let entry = self.files.entry(path);
        self.seen.borrow_mut().insert(entry.real.clone());
        entry
    }

    fn permit(&self, entry: &Entry) -> Result<(), FileError> {
        let why = "it is outside the workspace, which is not trusted: run `kubetf trust`";
        if self.access.allows(&entry.real) { Ok(()) } else { Err(FileError::Other(why.into())) }
    }

    fn content(&self, entry: &Entry, limit: u64) -> Result<Content, FileError> {
        match self.edited.and_then(|edited| edited.get(&*entry.real)) {
            Some(text) => Ok(Content::Text(text.clone())),
            None => self.files.content(entry, limit),
        }
    }

    fn text(&self, entry: &Entry, limit: u64) -> Result<Arc<str>, FileError> {
        match self.content(entry, limit)? {
            Content::Text(text) => Ok(text),
            Content::Bytes(_) => Err(FileError::Other("it is not UTF-8 text".into())),
        }
    }
}

impl Host for FileView<'_> {
    /// A module may lie anywhere, but a symlink may not pass off some other file as Terraform's.
    fn read_configuration(&self, path: &Path) -> Result<Arc<str>, FileError> {
        let entry = self.entry(path);
        if entry.stamp.is_some() && !is_named_as_terraforms(&entry.real) {
            self.permit(&entry)?;
        }
        self.text(&entry, SIZE_LIMIT)
    }

    fn read_data(&self, path: &Path) -> Result<Arc<[u8]>, FileError> {
        let entry = self.entry(path);
        self.permit(&entry)?;
        Ok(match self.content(&entry, SIZE_LIMIT)? {
            Content::Text(text) => text.into(),
            Content::Bytes(bytes) => bytes,
        })
    }

    fn list(&self, folder: &Path) -> Result<Arc<[FolderEntry]>, FileError> {
        let entry = self.entry(folder);
        let listing = self.files.list(&entry)?;
        let edited_here = self
            .edited
            .into_iter()
            .flat_map(BTreeMap::keys)
            .filter(|it| it.parent() == Some(&entry.real));
        let names = edited_here.filter_map(|path| path.file_name()?.to_str());
        let created: Vec<_> =
            names.filter(|name| !listing.iter().any(|entry| entry.name == *name)).collect();
        if created.is_empty() {
            return Ok(listing);
        }
        let mut entries = listing.to_vec();
        entries.extend(
            created.into_iter().map(|name| FolderEntry { name: name.into(), is_folder: false }),
        );
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(entries.into())
    }

    fn list_data(&self, folder: &Path) -> Result<Arc<[FolderEntry]>, FileError> {
        self.permit(&self.entry(folder))?;
        self.list(folder)
    }
}

fn is_named_as_terraforms(path: &Path) -> bool {
    is_module_file(path) || is_variable_file(path) || path.ends_with("modules.json")
}
