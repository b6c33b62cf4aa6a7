//! The files as a Git revision has them, laid over the disk.
//!
//! Every file keeps its path, so trust, saved choices and `path.module` are the same on both sides.
//! What Git ignores, such as downloaded modules, is on both sides too.

mod git;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, ensure};
use kubetf_hcl::files::join;
use kubetf_hcl::host::{FileError, FolderEntry};
use rustc_hash::FxHashMap;

use self::git::{Blobs, Git, GitId, TreeEntry, WorkTreeEntry};
use super::disk::{self, Content, real_path, with_real_folder};
use crate::threads::lock;

/// Linux follows no more symlinks than this either.
const MAX_SYMLINKS: usize = 40;
const MAX_SYMLINK_LENGTH: u64 = 4096;
const MAX_SUBMODULE_DEPTH: usize = 8;
const LFS_POINTER: &str = "version https://git-lfs";

/// All paths here are real paths, apart from their last step.
#[derive(Default)]
pub struct Revision {
    top: PathBuf,
    files: FxHashMap<PathBuf, File>,
    /// Each symlink, with its target.
    symlinks: BTreeMap<PathBuf, PathBuf>,
    /// The names in each folder.
    folders: FxHashMap<PathBuf, BTreeSet<String>>,
    /// The work tree has these files and folders, and the revision does not.
    added: BTreeSet<PathBuf>,
    /// There is one for the repository, and one for each submodule.
    readers: Vec<Mutex<Blobs>>,
    lacks_blobs: AtomicBool,
}

struct File {
    reader: usize,
    id: GitId,
    /// The blob that the index has for the file.
    staged: Option<GitId>,
}

impl Revision {
    /// Opens a revision of the repository that has all of `paths`.
    pub fn open(name: &str, paths: &[PathBuf]) -> Result<Revision> {
        let first = paths.first().context("no path is given")?;
        let folder = if first.is_dir() { first } else { first.parent().unwrap_or(first) };
        let git = Git::around(folder).context("--base needs a Git repository")?;
        let mut revision = Revision { top: real_path(&git.top), ..Revision::default() };
        for path in paths {
            let (is_inside, path) = (real_path(path).starts_with(&revision.top), path.display());
            ensure!(
                is_inside,
                "--base takes the paths of one Git repository, and {path} is outside"
            );
        }
        revision.add_repository(&git, name, 0)?;
        Ok(revision)
    }

    fn add_repository(&mut self, git: &Git, name: &str, depth: usize) -> Result<()> {
        ensure!(
            depth < MAX_SUBMODULE_DEPTH,
            "submodules nest more than {MAX_SUBMODULE_DEPTH} deep"
        );
        let tree = git.tree(&git.commit(name)?)?;
        let mut work_tree: FxHashMap<_, _> = git.work_tree()?.into_iter().collect();
        let top = real_path(&git.top);
        let reader = self.readers.len();
        self.readers.push(Mutex::new(git.blobs()?));

        for (name, entry) in tree {
            let path = join(&top, Path::new(&name));
            let staged = match work_tree.remove(&name) {
                Some(WorkTreeEntry::Skipped) => continue,
                Some(WorkTreeEntry::Staged(id)) => Some(id),
                Some(WorkTreeEntry::Untracked) | None => None,
            };
            match entry {
                TreeEntry::File(id) => {
                    _ = self.files.insert(path.clone(), File { reader, id, staged })
                }
                TreeEntry::Symlink(id) => {
                    let target = self.blob(reader, &id, MAX_SYMLINK_LENGTH).unwrap_or_default();
                    self.symlinks
                        .insert(path.clone(), String::from_utf8_lossy(&target).as_ref().into());
                }
                TreeEntry::Submodule(id) if path.join(".git").exists() => {
                    self.add_repository(&Git { top: path.clone() }, &id, depth + 1)
                        .with_context(|| format!("in the submodule {name}"))?;
                }
                TreeEntry::Submodule(_) => {}
            }
            self.add_to_folders(&path);
        }

        for name in work_tree.into_keys() {
            let path = join(&top, Path::new(&name));
            let new = path.ancestors().take_while(|path| !self.folders.contains_key(*path));
            self.added.extend(
                new.last().filter(|new| *new != top && new.starts_with(&top)).map(PathBuf::from),
            );
        }
        Ok(())
    }

    fn add_to_folders(&mut self, file: &Path) {
        for path in file.ancestors().take_while(|path| *path != self.top) {
            let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { break };
            let names = self.folders.entry(folder.into()).or_default();
            if !names.insert(name.to_string_lossy().into()) {
                break;
            }
        }
    }

    /// Whether the revision has a folder, or Git ignores it.
    pub fn has_folder(&self, folder: &Path) -> bool {
        self.has(&self.real_path(folder)) != Some(false)
    }

    /// Fails if a file could not be read, as in a partial clone.
    pub fn ensure_complete(&self) -> Result<()> {
        ensure!(
            !self.lacks_blobs.load(Ordering::Relaxed),
            "this partial clone lacks files of the base: run `git fetch --refetch --no-filter`"
        );
        Ok(())
    }

    /// Resolves every symlink as the revision has it.
    pub(super) fn real_path(&self, path: &Path) -> PathBuf {
        let mut path = path.to_owned();
        for _ in 0..MAX_SYMLINKS {
            let link = with_real_folder(&path);
            if self.files.contains_key(&link) {
                return link;
            }
            let Some(followed) = self.follow_symlink(&path) else { break };
            path = followed;
        }
        real_path(&path)
    }

    fn follow_symlink(&self, path: &Path) -> Option<PathBuf> {
        if self.symlinks.is_empty() {
            return None;
        }
        path.ancestors().collect::<Vec<_>>().into_iter().rev().find_map(|above| {
            let link = with_real_folder(above);
            let target = join(link.parent()?, self.symlinks.get(&link)?);
            Some(join(&target, path.strip_prefix(above).ok()?))
        })
    }

    /// Gives `None` where the disk decides.
    pub(super) fn has(&self, real: &Path) -> Option<bool> {
        if self.files.contains_key(real) || self.is_folder(real) || self.symlinks.contains_key(real)
        {
            return Some(true);
        }
        real.ancestors().any(|above| self.added.contains(above)).then_some(false)
    }

    pub(super) fn is_folder(&self, real: &Path) -> bool {
        self.folders.contains_key(real)
    }

    pub(super) fn read(&self, real: &Path, limit: u64) -> Result<Content, FileError> {
        let Some(file) = self.files.get(real) else {
            let is_added = self.has(real) == Some(false);
            return if is_added { Err(FileError::Missing) } else { disk::read(real, limit) };
        };
        let stored = Content::of(self.blob(file.reader, &file.id, limit)?);
        Ok(self.as_checked_out(real, file, stored, limit))
    }

    /// A checkout may decrypt a file, download it or change its line ends. No filter runs here, so
    /// the work tree's copy shows what one would do.
    fn as_checked_out(&self, real: &Path, file: &File, stored: Content, limit: u64) -> Content {
        let Some(staged) = &file.staged else { return stored };
        let Ok(checked_out) = disk::read(real, limit) else { return stored };
        let is_pointer = matches!(&stored, Content::Text(text) if text.starts_with(LFS_POINTER));
        if (stored.is_encrypted() || is_pointer) && *staged == file.id {
            return checked_out;
        }
        match (&stored, &checked_out) {
            (Content::Text(text), Content::Text(now))
                if now.contains("\r\n")
                    && !text.contains('\r')
                    && self
                        .blob(file.reader, staged, limit)
                        .is_ok_and(|it| !it.contains(&b'\r')) =>
            {
                Content::Text(text.replace('\n', "\r\n").into())
            }
            _ => stored,
        }
    }

    fn blob(&self, reader: usize, id: &str, limit: u64) -> Result<Vec<u8>, FileError> {
        match lock(&self.readers[reader]).read(id, limit) {
            Ok(bytes) if bytes.len() as u64 > limit => Err(disk::too_large(limit)),
            Ok(bytes) => Ok(bytes),
            Err(error) => {
                self.lacks_blobs.store(true, Ordering::Relaxed);
                Err(FileError::Other(format!("Git cannot read it: {error}")))
            }
        }
    }

    pub(super) fn list(&self, folder: &Path) -> Result<Vec<FolderEntry>, FileError> {
        let on_disk = disk::list(folder);
        let Some(names) = self.folders.get(folder) else {
            return if self.has(folder) == Some(false) { Err(FileError::Missing) } else { on_disk };
        };
        let mut entries = on_disk.unwrap_or_default();
        entries.retain(|entry| self.has(&folder.join(&entry.name)).is_none());
        for name in names {
            let path = folder.join(name);
            let is_folder = !self.files.contains_key(&path) && {
                let real = self.real_path(&path);
                self.is_folder(&real) || real.is_dir()
            };
            entries.push(FolderEntry { name: name.clone(), is_folder });
        }
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(entries)
    }

    /// Turns the files that a walk has found below a folder on disk into those of the revision.
    /// `is_walked` is asked about each name below the folder.
    pub(crate) fn adjust_walk(
        &self,
        folder: &Path,
        files: &mut Vec<PathBuf>,
        is_walked: fn(&str) -> bool,
    ) {
        let real = self.real_path(folder);
        files.retain(|file| {
            file.strip_prefix(folder).map_or(true, |rest| self.has(&real.join(rest)).is_none())
        });
        let own = self.files.keys().chain(self.symlinks.keys());
        let below = own.filter_map(|file| file.strip_prefix(&real).ok());
        let walked =
            below.filter(|rest| rest.iter().all(|name| name.to_str().is_some_and(is_walked)));
        files.extend(walked.map(|rest| folder.join(rest)));
        files.sort();
    }
}

impl fmt::Debug for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Revision").field("top", &self.top).finish_non_exhaustive()
    }
}
