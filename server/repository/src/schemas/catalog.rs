//! Where the CRD catalogue is, and where its files are read from.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use kubetf_hcl::files::strip_bom;
use kubetf_kubernetes::{ApiResource, Gvk};
use serde::de::IgnoredAny;
use sha2::{Digest, Sha256};

use crate::files::read_bytes;
use crate::folders;

const VARIABLE: &str = "KUBETF_CATALOG";
const DEFAULT_URL: &str = "https://raw.githubusercontent.com/datreeio/CRDs-catalog/main";

/// This is several times the size of the public catalogue's largest file.
pub(super) const MAX_FILE_SIZE: u64 = 16 << 20;

pub struct CrdCatalog {
    /// This is `None` for a folder that is read in place. It has no slash at its end.
    pub(super) url: Option<String>,
    /// The catalogue itself, or the cache of its downloaded files.
    pub(super) folder: Option<PathBuf>,
}

impl CrdCatalog {
    /// Returns the catalogue that `KUBETF_CATALOG` names, or else the public one.
    pub fn chosen() -> Result<CrdCatalog> {
        let named = std::env::var_os(VARIABLE).filter(|name| !name.is_empty());
        let name = named.unwrap_or(DEFAULT_URL.into());
        let is_url = |name: &&str| name.starts_with("https://") || name.starts_with("http://");
        if let Some(url) = name.to_str().filter(is_url) {
            let url = url.trim_end_matches('/');
            let hash = format!("{:x}", Sha256::digest(url));
            let folder = folders::cache().map(|cache| cache.join("catalog").join(&hash[..16]));
            return Ok(CrdCatalog { url: Some(url.into()), folder });
        }

        let folder = std::path::absolute(&name)?;
        ensure!(
            folder.is_dir(),
            "{VARIABLE} is `{}`, which is neither a folder nor an HTTP URL",
            name.display()
        );
        Ok(CrdCatalog { url: None, folder: Some(folder) })
    }

    pub(super) fn file_of(&self, gvk: &Gvk) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(name_of(gvk)?))
    }
}

/// Returns `GROUP/KIND_VERSION.json`, unless a part could lead to another folder or URL.
pub(super) fn name_of(gvk: &Gvk) -> Option<String> {
    let is_plain = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c))
    };
    let Gvk { group, version, kind } = gvk;
    (is_plain(group) && is_plain(version) && is_plain(kind))
        .then(|| format!("{group}/{kind}_{version}.json").to_lowercase())
}

pub(super) fn read(file: &Path, gvk: &Gvk) -> Result<ApiResource> {
    let bytes = read_bytes(file, MAX_FILE_SIZE).map_err(|why| anyhow::anyhow!("{why}"))?;
    Ok(ApiResource::from_crd_catalog(gvk.clone(), schema_text(&bytes)?))
}

pub(super) fn schema_text(bytes: &[u8]) -> Result<&str> {
    let text = strip_bom(str::from_utf8(bytes).context("it is not UTF-8 text")?);
    serde_json::from_str::<std::collections::HashMap<String, IgnoredAny>>(text)
        .context("it is not a JSON schema")?;
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kind_cannot_name_a_file_outside_the_catalogue() {
        let name = |api_version, kind| name_of(&Gvk::new(api_version, kind));
        assert_eq!(name("a.example.com/v1", "Shelf").unwrap(), "a.example.com/shelf_v1.json");
        for (api_version, kind) in [("../v1", "A"), ("a.io/v1", "../../A"), ("a.io/v1?x", "A")] {
            assert_eq!(name(api_version, kind), None);
        }
    }
}
