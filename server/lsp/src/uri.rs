//! Converts between paths and the URIs of the protocol.

use std::path::{Path, PathBuf};

use kubetf_hcl::files::join;
use kubetf_repository::UnitId;
use tower_lsp::lsp_types::Url;

/// Returns the normalised path of a `file:` URI.
pub fn path_of(uri: &Url) -> Option<PathBuf> {
    if uri.scheme() != "file" {
        return None;
    }
    Some(join(&uri.to_file_path().ok()?, Path::new("")))
}

/// The protocol names a unit by the URI of its folder.
pub fn unit_uri(unit: &UnitId) -> String {
    Url::from_file_path(&unit.folder).map(String::from).unwrap_or_default()
}
