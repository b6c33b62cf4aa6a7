//! Keeps OpenAPI documents on disk. Whatever goes wrong here only costs a download.

use std::fs;
use std::hash::BuildHasher;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustc_hash::FxBuildHasher;
use sha2::{Digest, Sha256};

const MAX_AGE: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// Each file holds a document and then its checksum.
#[derive(Clone)]
pub(crate) struct DiskCache {
    folder: PathBuf,
    /// This is part of every key, so that one server cannot plant a document for another.
    server: String,
}

impl DiskCache {
    pub fn new(cache_dir: &Path, server: String) -> DiskCache {
        DiskCache { folder: cache_dir.join("openapi"), server }
    }

    pub fn read(&self, url: &str) -> Option<Vec<u8>> {
        let mut bytes = fs::read(self.path(url)).ok()?;
        let (document, stored_checksum) = bytes.split_last_chunk()?;
        if checksum(document) != *stored_checksum {
            return None;
        }
        bytes.truncate(document.len());
        Some(bytes)
    }

    pub fn write(&self, url: &str, document: &[u8]) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(document)?;
        file.write_all(&checksum(document))?;
        file.persist(self.path(url))?;
        self.prune()
    }

    fn prune(&self) -> io::Result<()> {
        for entry in fs::read_dir(&self.folder)?.flatten() {
            if entry.metadata()?.modified()?.elapsed().is_ok_and(|age| age > MAX_AGE) {
                fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }

    fn path(&self, url: &str) -> PathBuf {
        self.folder.join(format!("{:x}", Sha256::digest(format!("{} {url}", self.server))))
    }
}

fn checksum(document: &[u8]) -> [u8; 8] {
    FxBuildHasher.hash_one(document).to_le_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    const URL: &str = "/openapi/v3/api/v1?hash=AB";

    #[test]
    fn a_document_is_kept_for_its_own_server_and_hash() {
        let folder = tempfile::tempdir().unwrap();
        let cache = DiskCache::new(folder.path(), "https://a.test".into());
        cache.write(URL, b"{}").unwrap();
        assert_eq!(cache.read(URL).unwrap(), b"{}");
        assert_eq!(cache.read("/openapi/v3/api/v1?hash=CD"), None);
        assert_eq!(DiskCache::new(folder.path(), "https://b.test".into()).read(URL), None);
    }

    #[test]
    fn a_damaged_file_is_a_miss_even_if_it_still_parses() {
        let folder = tempfile::tempdir().unwrap();
        let cache = DiskCache::new(folder.path(), "https://a.test".into());
        cache.write(URL, br#"{"replicas":1}"#).unwrap();
        let mut bytes = fs::read(cache.path(URL)).unwrap();
        bytes[3] = b'a';
        for damaged in [&bytes[..], &bytes[..5], b""] {
            fs::write(cache.path(URL), damaged).unwrap();
            assert_eq!(cache.read(URL), None);
        }
    }
}
