//! Infers from the variable files that the user loads which ones another environment loads.
//!
//! Nothing records that `common.tfvars` goes with both `staging.tfvars` and `prod.tfvars`. So a
//! file that is not loaded is taken to replace the loaded one that it is most like, and the other
//! loaded files are taken to be shared.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use kubetf_hcl::Host;

use crate::environments::evidence::has_shared_name;
use crate::files::{FileView, is_variable_file};

/// How much a loaded file is like another. The fields are compared in this order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Likeness {
    is_specific: bool,
    differs_in_one_word: bool,
    is_in_same_folder: bool,
    percent_of_variables_shared: usize,
}

/// Returns the loaded file that the user's own environment is named after.
pub(super) fn most_specific(loaded: &[PathBuf]) -> Option<&PathBuf> {
    loaded.iter().max_by_key(|file| !has_shared_name(file))
}

/// Lists, in order, the files of the environment that `file` stands for.
pub(super) fn loaded_with(file: &Path, loaded: &[PathBuf], view: &FileView<'_>) -> Vec<PathBuf> {
    if loaded.iter().any(|other| other == file) {
        return loaded.iter().filter(|other| view.exists(other)).cloned().collect();
    }
    let Some(replaced) = most_alike(file, loaded, view) else { return vec![file.into()] };

    let mut files = Vec::new();
    for other in loaded {
        let counterpart = if other == replaced {
            file.into()
        } else if let Some((old, new)) = differing_word(replaced, file) {
            // If `staging.secrets.tfvars` goes with `staging.tfvars`, then `prod.secrets.tfvars`
            // goes with `prod.tfvars`.
            replace_word(other, replaced, old, new)
        } else {
            other.clone()
        };
        if view.exists(&counterpart) && !files.contains(&counterpart) {
            files.push(counterpart);
        }
    }
    files
}

/// Finds the variable files of all environments, given one that is outside the root module. They
/// are those in its folder, and those of the same name in the folders next to that.
pub(super) fn neighbours(file: &Path, view: &FileView<'_>) -> Vec<PathBuf> {
    let Some(folder) = file.parent() else { return Vec::new() };
    let mut files = paths_in(folder, view);
    if let (Some(above), Some(name)) = (folder.parent(), file.file_name()) {
        files.extend(paths_in(above, view).iter().map(|sibling| sibling.join(name)));
    }
    files.retain(|other| is_variable_file(other) && other.is_file());
    files
}

fn paths_in(folder: &Path, view: &FileView<'_>) -> Vec<PathBuf> {
    view.list(folder).unwrap_or_default().iter().map(|entry| folder.join(&entry.name)).collect()
}

fn most_alike<'a>(file: &Path, loaded: &'a [PathBuf], view: &FileView<'_>) -> Option<&'a PathBuf> {
    let variables = variables_in(file, view);
    loaded.iter().max_by_key(|other| {
        let other_variables = variables_in(other, view);
        let shared = variables.intersection(&other_variables).count();
        let total = variables.union(&other_variables).count();
        Likeness {
            is_specific: !has_shared_name(other),
            differs_in_one_word: differing_word(other, file).is_some(),
            is_in_same_folder: other.parent() == file.parent(),
            percent_of_variables_shared: 100 * shared / total.max(1),
        }
    })
}

fn variables_in(file: &Path, view: &FileView<'_>) -> BTreeSet<String> {
    let text = view.read_configuration(file).unwrap_or_default();
    text.lines()
        .filter_map(|line| line.split_once(['=', ':']))
        .map(|(name, _)| name.trim().to_owned())
        .collect()
}

fn is_separator(character: char) -> bool {
    matches!(character, '/' | '\\' | '.' | '-' | '_')
}

/// If two paths differ in only one word, returns that word as each of them has it.
fn differing_word<'a>(a: &'a Path, b: &'a Path) -> Option<(&'a str, &'a str)> {
    let words_of_a = a.to_str()?.split(is_separator);
    let words_of_b = b.to_str()?.split(is_separator);
    if words_of_a.clone().count() != words_of_b.clone().count() {
        return None;
    }
    let mut pairs: BTreeSet<_> = words_of_a.zip(words_of_b).filter(|(a, b)| a != b).collect();
    if pairs.len() == 1 { pairs.pop_first() } else { None }
}

/// Replaces a word in the path of `file`. The folders that it shares with `sibling` are left alone,
/// apart from the one that `sibling` is in.
fn replace_word(file: &Path, sibling: &Path, old: &str, new: &str) -> PathBuf {
    let Some(shared) = sibling.ancestors().skip(2).find(|folder| file.starts_with(folder)) else {
        return file.into();
    };
    let rest = file.strip_prefix(shared).unwrap_or(file).to_string_lossy();

    let mut replaced = String::new();
    for piece in rest.split_inclusive(is_separator) {
        let word = piece.trim_end_matches(is_separator);
        replaced += if word == old { new } else { word };
        replaced += &piece[word.len()..];
    }
    shared.join(replaced)
}
