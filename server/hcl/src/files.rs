//! Helpers for paths and file text.

mod reader;

use std::path::{Component, Path, PathBuf};

pub(crate) use self::reader::{FileReader, FileReads};

/// Joins two paths, and resolves `.` and `..` without looking at the disk.
pub fn join(folder: &Path, path: impl AsRef<Path>) -> PathBuf {
    clean(&folder.join(path))
}

/// Resolves `.` and `..` without looking at the disk, as Terraform does.
pub(crate) fn clean(path: &Path) -> PathBuf {
    let mut parts = Vec::new();
    for part in path.components() {
        match (part, parts.last()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    let mut cleaned = PathBuf::with_capacity(path.as_os_str().len());
    cleaned.extend(parts);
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
