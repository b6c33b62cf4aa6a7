//! Reads the files of one evaluation, through the overlay if there is one, and records what the
//! host answered.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::relative;
use crate::host::{FileError, FolderEntry, Host};
use crate::overlay::{Overlay, is_copied};

type Listing = Result<Arc<[FolderEntry]>, FileError>;

/// Asks the host once for each path, so that one evaluation sees one version of each file.
pub(crate) struct FileReader<'a> {
    pub host: &'a dyn Host,
    root: &'a Path,
    overlay: Option<&'a Overlay>,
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
    pub fn new(host: &'a dyn Host, root: &'a Path, overlay: Option<&'a Overlay>) -> FileReader<'a> {
        FileReader { host, root, overlay, reads: FileReads::default() }
    }

    /// Returns the path to read for the file that Terraform finds at `path`.
    pub fn locate(&mut self, path: &Path) -> PathBuf {
        let Some(overlay) = self.overlay else { return path.to_owned() };
        overlay.locate(self.root, path, |own| {
            let entries = own.parent().and_then(|folder| self.list_host(folder).ok());
            let mut entries = entries.iter().flat_map(|entries| entries.iter());
            entries.any(|entry| own.file_name().is_some_and(|name| name == entry.name.as_str()))
        })
    }

    pub fn is_generated(&self, path: &Path) -> bool {
        self.overlay.is_some_and(|overlay| overlay.generated_at(path).is_some())
    }

    /// Returns a module's folder as `path.module` gives it.
    pub fn as_path_module(&self, folder: &Path) -> String {
        match self.overlay.map(|overlay| &overlay.working_copy.folder) {
            Some(working_folder) if folder.starts_with(working_folder) => {
                relative(working_folder, folder)
            }
            _ => relative(self.root, folder),
        }
    }

    pub fn configuration(&mut self, path: &Path) -> Result<Arc<str>, FileError> {
        let answer = self.reads.configuration.entry(path.to_owned()).or_insert_with(|| match self
            .overlay
            .and_then(|overlay| overlay.generated_at(path))
        {
            Some(file) if file.is_readable_as_code() => Ok(file.text.clone()),
            Some(_) => Err(partly_unknown()),
            None => self.host.read_configuration(path),
        });
        answer.clone()
    }

    pub fn data(&mut self, path: &Path) -> Result<Arc<[u8]>, FileError> {
        let answer = self.reads.data.entry(path.to_owned()).or_insert_with(|| {
            match self.overlay.and_then(|overlay| overlay.generated_at(path)) {
                Some(file) if file.is_verbatim => Ok(file.text.clone().into()),
                Some(_) => Err(partly_unknown()),
                None => self.host.read_data(path),
            }
        });
        answer.clone()
    }

    pub fn list(&mut self, folder: &Path) -> Listing {
        self.list_overlaid(folder, FileReader::list_host)
    }

    pub fn list_data(&mut self, folder: &Path) -> Listing {
        self.list_overlaid(folder, FileReader::list_host_data)
    }

    /// Lists a folder as it is in the working copy.
    fn list_overlaid(&mut self, folder: &Path, list: fn(&mut Self, &Path) -> Listing) -> Listing {
        let Some(overlay) = self.overlay else { return list(self, folder) };
        let folder = overlay.resolve_copy(self.root, folder);
        let listed = list(self, &folder);
        let Ok(inside) = folder.strip_prefix(self.root) else { return listed };

        let mut entries = listed.as_deref().unwrap_or_default().to_vec();
        if overlay.folder() != self.root && is_copied(inside) {
            let own = list(self, &super::join(overlay.folder(), inside)).unwrap_or_default();
            entries.extend(own.iter().filter(|entry| is_copied(entry.name.as_ref())).cloned());
        }
        for file in &overlay.generated {
            let mut parts = file.name.strip_prefix(inside).into_iter().flatten();
            if let Some(name) = parts.next() {
                let name = name.to_string_lossy().into_owned();
                entries.push(FolderEntry { name, is_folder: parts.next().is_some() });
            }
        }
        entries.retain(|entry| !overlay.removed.contains(&inside.join(&entry.name)));
        if entries.is_empty() {
            return listed.map(|_| entries.into());
        }
        let by_name: BTreeMap<_, _> =
            entries.into_iter().map(|entry| (entry.name.clone(), entry)).collect();
        Ok(by_name.into_values().collect())
    }

    fn list_host(&mut self, folder: &Path) -> Listing {
        let answer = self.reads.folders.entry(folder.to_owned());
        answer.or_insert_with(|| self.host.list(folder)).clone()
    }

    fn list_host_data(&mut self, folder: &Path) -> Listing {
        let answer = self.reads.data_folders.entry(folder.to_owned());
        answer.or_insert_with(|| self.host.list_data(folder)).clone()
    }
}

fn partly_unknown() -> FileError {
    FileError::Other("it is generated from values that are unknown or sensitive".into())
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
