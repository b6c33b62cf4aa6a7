//! Decides which files of a folder make up a module.

use crate::host::FolderEntry;

/// Whether Terraform or OpenTofu reads a file of this name as part of a module.
pub fn is_configuration_file(name: &str) -> bool {
    let native = name.strip_suffix(".json").unwrap_or(name);
    !name.starts_with('.') && (native.ends_with(".tf") || native.ends_with(".tofu"))
}

/// Returns the names of a module's files. `x.tofu` hides `x.tf`, and `x.tofu.json` hides
/// `x.tf.json`.
pub(super) fn configuration_files(entries: &[FolderEntry]) -> impl Iterator<Item = &str> {
    let names = entries.iter().filter(|entry| !entry.is_folder).map(|entry| entry.name.as_str());
    let hidden: Vec<_> = names
        .clone()
        .filter_map(|name| name.rsplit_once(".tofu"))
        .map(|(stem, suffix)| format!("{stem}.tf{suffix}"))
        .collect();
    names.filter(move |name| {
        is_configuration_file(name) && !hidden.iter().any(|other| other == name)
    })
}
