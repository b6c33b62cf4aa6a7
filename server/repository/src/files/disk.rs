//! One path on disk, as it was when first looked at.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use kubetf_hcl::host::{FileError, FolderEntry};

/// File times are coarse: a second write within this time may leave the same stamp.
const STAMP_RESOLUTION: Duration = Duration::from_secs(2);

pub struct Entry {
    pub real: Arc<Path>,
    /// The path with only its folders resolved: the symlink itself, where it is one.
    pub link: PathBuf,
    pub stamp: Option<FileStamp>,
    was_just_written: bool,
    content: OnceLock<Result<Content, FileError>>,
    listing: OnceLock<Listing>,
}

struct Listing {
    on_disk: Result<Vec<FolderEntry>, FileError>,
    with_buffers: Result<Arc<[FolderEntry]>, FileError>,
}

#[derive(Clone, PartialEq)]
pub enum Content {
    Text(Arc<str>),
    Bytes(Arc<[u8]>),
}

/// What changes when a file is written or replaced.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileStamp {
    length: u64,
    modified: Option<SystemTime>,
    created: Option<SystemTime>,
    permissions: Permissions,
}

impl FileStamp {
    pub fn of(path: &Path) -> Option<FileStamp> {
        let file = fs::metadata(path).ok()?;
        let (modified, created) = (file.modified().ok(), file.created().ok());
        Some(FileStamp { length: file.len(), modified, created, permissions: file.permissions() })
    }
}

impl Entry {
    /// `watch` is called before the stamp is taken, so that no change falls between the two.
    pub fn new(path: &Path, watch: impl FnOnce(&Entry)) -> Entry {
        let link = with_real_folder(path);
        let real = if link.is_symlink() { real_path(&link).into() } else { link.as_path().into() };
        let (content, listing) = Default::default();
        let entry = Entry { real, link, stamp: None, was_just_written: false, content, listing };
        watch(&entry);
        let stamp = FileStamp::of(path);
        let age = stamp.as_ref().and_then(|stamp| stamp.modified?.elapsed().ok());
        Entry { was_just_written: age.is_none_or(|age| age < STAMP_RESOLUTION), stamp, ..entry }
    }

    pub fn content(&self, limit: u64) -> Result<Content, FileError> {
        self.content.get_or_init(|| read(&self.real, limit)).clone()
    }

    pub fn listing(
        &self,
        new_buffers: impl FnOnce() -> Vec<String>,
    ) -> Result<Arc<[FolderEntry]>, FileError> {
        let listing = self.listing.get_or_init(|| {
            let new_buffers = new_buffers();
            let on_disk = list(&self.real);
            let found = if new_buffers.is_empty() {
                on_disk.clone()
            } else {
                Ok(on_disk.clone().unwrap_or_default())
            };
            let with_buffers = found.map(|mut entries| {
                entries.extend(
                    new_buffers.into_iter().map(|name| FolderEntry { name, is_folder: false }),
                );
                entries.sort_by(|a, b| a.name.cmp(&b.name));
                entries.dedup();
                entries.into()
            });
            Listing { on_disk, with_buffers }
        });
        listing.with_buffers.clone()
    }

    pub fn is_listed(&self) -> bool {
        self.listing.get().is_some()
    }

    pub fn is_current(&self, path: &Path) -> bool {
        if let Some(listing) = self.listing.get() {
            return listing.on_disk == list(path);
        }
        match (FileStamp::of(path), self.content.get()) {
            (stamp, _) if stamp != self.stamp => false,
            (Some(stamp), Some(Ok(content))) if self.was_just_written => {
                read(path, stamp.length).as_ref() == Ok(content)
            }
            _ => true,
        }
    }
}

/// With every symlink resolved, as far as the path exists.
pub fn real_path(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| with_real_folder(path))
}

fn with_real_folder(path: &Path) -> PathBuf {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => real_path(folder).join(name),
        _ => fs::canonicalize(path).unwrap_or_else(|_| path.to_owned()),
    }
}

pub fn read(path: &Path, limit: u64) -> Result<Content, FileError> {
    // Asked before opening, as opening a pipe blocks.
    let file = fs::metadata(path).map_err(unreadable)?;
    if file.is_dir() {
        return Err(FileError::Other("it is a folder".into()));
    } else if !file.is_file() {
        return Err(FileError::ExceedsLimit("it is not a regular file".into()));
    } else if file.len() > limit {
        return Err(too_large(limit));
    }
    let mut bytes = Vec::with_capacity(file.len() as usize);
    File::open(path)
        .and_then(|file| file.take(limit.saturating_add(1)).read_to_end(&mut bytes))
        .map_err(unreadable)?;
    if bytes.len() as u64 > limit {
        return Err(too_large(limit));
    }
    Ok(match String::from_utf8(bytes) {
        Ok(text) => Content::Text(text.into()),
        Err(error) => Content::Bytes(error.into_bytes().into()),
    })
}

fn list(folder: &Path) -> Result<Vec<FolderEntry>, FileError> {
    let described = fs::read_dir(folder).map_err(unreadable)?.flatten().filter_map(|entry| {
        let kind = entry.file_type().ok()?;
        let is_folder = if kind.is_symlink() { entry.path().is_dir() } else { kind.is_dir() };
        Some(FolderEntry { name: entry.file_name().into_string().ok()?, is_folder })
    });
    let mut entries: Vec<_> = described.collect();
    entries.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(entries)
}

pub fn too_large(limit: u64) -> FileError {
    FileError::ExceedsLimit(format!("it is larger than {} MiB", limit >> 20))
}

fn unreadable(error: io::Error) -> FileError {
    match error.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory => FileError::Missing,
        _ => FileError::Other(error.to_string()),
    }
}
