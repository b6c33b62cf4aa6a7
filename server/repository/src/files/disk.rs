//! Reads one path from the disk, and remembers what was there.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use kubetf_hcl::host::{FileError, FolderEntry};

use super::revision::Revision;

/// File times are coarse: a second write within this time may leave the same stamp.
const STAMP_RESOLUTION: Duration = Duration::from_secs(2);

/// A file or a folder, as it was when it was first read.
pub(super) struct CachedPath {
    pub real: Arc<Path>,
    /// The path with only its folders resolved. If the path is a symlink, this is the link itself.
    pub link: PathBuf,
    /// This is `None` if nothing exists at the path.
    pub stamp: Option<FileStamp>,
    was_just_written: bool,
    revision: Option<Arc<Revision>>,
    content: OnceLock<Result<Content, FileError>>,
    listing: OnceLock<Listing>,
}

type Listing = Result<Arc<[FolderEntry]>, FileError>;

#[derive(Clone, PartialEq)]
pub(super) enum Content {
    Text(Arc<str>),
    Bytes(Arc<[u8]>),
}

/// The metadata that changes when a file is written or replaced.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FileStamp {
    pub(crate) length: u64,
    modified: Option<SystemTime>,
    created: Option<SystemTime>,
    permissions: Option<Permissions>,
}

impl FileStamp {
    pub fn of(path: &Path) -> Option<FileStamp> {
        let metadata = fs::metadata(path).ok()?;
        Some(FileStamp {
            length: metadata.len(),
            modified: metadata.modified().ok(),
            created: metadata.created().ok(),
            permissions: Some(metadata.permissions()),
        })
    }
}

impl CachedPath {
    /// `watch` is called before the stamp is taken, so that no change falls between the two.
    pub fn new(path: &Path, watch: impl FnOnce(&CachedPath)) -> CachedPath {
        let link = with_real_folder(path);
        let real = if link.is_symlink() { real_path(&link).into() } else { link.as_path().into() };
        let mut entry = CachedPath {
            real,
            link,
            stamp: None,
            was_just_written: false,
            revision: None,
            content: OnceLock::new(),
            listing: OnceLock::new(),
        };
        watch(&entry);

        entry.stamp = FileStamp::of(path);
        let age = entry.stamp.as_ref().and_then(|stamp| stamp.modified?.elapsed().ok());
        entry.was_just_written = age.is_none_or(|age| age < STAMP_RESOLUTION);
        entry
    }

    pub fn in_revision(path: &Path, revision: &Arc<Revision>) -> CachedPath {
        let real = revision.real_path(path);
        CachedPath {
            stamp: match revision.has(&real) {
                Some(exists) => exists.then(FileStamp::default),
                None => FileStamp::of(&real),
            },
            real: real.as_path().into(),
            link: real,
            was_just_written: false,
            revision: Some(revision.clone()),
            content: OnceLock::new(),
            listing: OnceLock::new(),
        }
    }

    pub fn is_folder(&self) -> bool {
        let is_stored = self.revision.as_ref().is_some_and(|it| it.is_folder(&self.real));
        is_stored || self.stamp.is_some() && self.real.is_dir()
    }

    pub fn content(&self, limit: u64) -> Result<Content, FileError> {
        self.content.get_or_init(|| read_in(self.revision.as_deref(), &self.real, limit)).clone()
    }

    /// `watch` is called before the folder is read.
    pub fn listing(&self, watch: impl FnOnce()) -> Listing {
        let listing = self.listing.get_or_init(|| {
            watch();
            match &self.revision {
                Some(revision) => revision.list(&self.real).map(Arc::from),
                None => list(&self.real).map(Arc::from),
            }
        });
        listing.clone()
    }

    pub fn is_listed(&self) -> bool {
        self.listing.get().is_some()
    }

    /// Whether the disk still has what was read from `path`.
    pub fn is_current(&self, path: &Path) -> bool {
        if let Some(listing) = self.listing.get() {
            return listing.as_deref() == list(path).as_deref();
        }
        if FileStamp::of(path) != self.stamp {
            return false;
        }
        if self.was_just_written
            && let Some(stamp) = &self.stamp
            && let Some(Ok(content)) = self.content.get()
        {
            return read(path, stamp.length).as_ref() == Ok(content);
        }
        true
    }
}

/// Adds files to a listing, and keeps it sorted.
pub(super) fn with_files(mut entries: Vec<FolderEntry>, names: Vec<String>) -> Arc<[FolderEntry]> {
    entries.extend(names.into_iter().map(|name| FolderEntry { name, is_folder: false }));
    entries.sort_by(|a, b| a.name.cmp(&b.name));
    entries.dedup();
    entries.into()
}

/// Resolves every symlink, as far as the path exists.
pub fn real_path(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| with_real_folder(path))
}

pub(super) fn with_real_folder(path: &Path) -> PathBuf {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => real_path(folder).join(name),
        _ => fs::canonicalize(path).unwrap_or_else(|_| path.to_owned()),
    }
}

/// Reads a file that is neither kept nor watched.
pub(crate) fn read_bytes(path: &Path, limit: u64) -> Result<Arc<[u8]>, FileError> {
    read(path, limit).map(Content::into_bytes)
}

/// Reads a real path as the revision has it, or else as it is now.
pub(super) fn read_in(
    revision: Option<&Revision>,
    real: &Path,
    limit: u64,
) -> Result<Content, FileError> {
    match revision {
        Some(revision) => revision.read(real, limit),
        None => read(real, limit),
    }
}

impl Content {
    pub fn of(bytes: Vec<u8>) -> Content {
        match String::from_utf8(bytes) {
            Ok(text) => Content::Text(text.into()),
            Err(error) => Content::Bytes(error.into_bytes().into()),
        }
    }

    /// Whether this is what git-crypt, Ansible Vault, transcrypt or SOPS leaves of a file in a
    /// checkout that has no key.
    pub fn is_encrypted(&self) -> bool {
        const HEADERS: [&[u8]; 3] = [b"\0GITCRYPT", b"$ANSIBLE_VAULT;", b"U2FsdGVkX1"];
        match self {
            Content::Bytes(bytes) => bytes.starts_with(HEADERS[0]),
            Content::Text(text) => {
                HEADERS.iter().any(|header| text.as_bytes().starts_with(header))
                    || text.starts_with('{') && text.contains("\"mac\": \"ENC[AES256_GCM,")
            }
        }
    }

    pub fn into_bytes(self) -> Arc<[u8]> {
        match self {
            Content::Text(text) => text.into(),
            Content::Bytes(bytes) => bytes,
        }
    }
}

pub(super) fn read(path: &Path, limit: u64) -> Result<Content, FileError> {
    // The type is checked first, since opening a pipe blocks.
    let metadata = fs::metadata(path).map_err(file_error)?;
    if metadata.is_dir() {
        return Err(FileError::Other("it is a folder".into()));
    }
    if !metadata.is_file() {
        return Err(FileError::ExceedsLimit("it is not a regular file".into()));
    }
    if metadata.len() > limit {
        return Err(too_large(limit));
    }

    // The file may have grown since.
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    let file = File::open(path).map_err(file_error)?;
    file.take(limit.saturating_add(1)).read_to_end(&mut bytes).map_err(file_error)?;
    if bytes.len() as u64 > limit {
        return Err(too_large(limit));
    }

    Ok(Content::of(bytes))
}

pub(super) fn list(folder: &Path) -> Result<Vec<FolderEntry>, FileError> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(folder).map_err(file_error)?.flatten() {
        let Ok(file_type) = entry.file_type() else { continue };
        let Ok(name) = entry.file_name().into_string() else { continue };
        let is_folder =
            if file_type.is_symlink() { entry.path().is_dir() } else { file_type.is_dir() };
        entries.push(FolderEntry { name, is_folder });
    }
    entries.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(entries)
}

pub(super) fn too_large(limit: u64) -> FileError {
    FileError::ExceedsLimit(format!("it is larger than {} MiB", limit >> 20))
}

fn file_error(error: io::Error) -> FileError {
    match error.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory => FileError::Missing,
        _ => FileError::Other(error.to_string()),
    }
}
