//! Tells from the variable files that the user loads which ones another environment loads.
//!
//! Nothing records that `common.tfvars` goes with both `staging.tfvars` and `prod.tfvars`. So a
//! file that is not loaded is taken to stand in place of the loaded one that it is most like, and
//! the rest to be shared.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use kubetf_hcl::Host;

use crate::discovery::is_variable_file;
use crate::files::FileView;

/// A file with one of these as its name is for every environment.
const SHARED_NAMES: [&str; 9] =
    ["base", "common", "default", "defaults", "global", "globals", "secret", "secrets", "shared"];

/// The loaded file that the user's own environment is named after.
pub(super) fn own(loaded: &[PathBuf]) -> Option<&PathBuf> {
    loaded.iter().max_by_key(|file| !has_shared_name(file))
}

/// The files that are loaded with `file`, and `file` itself, in order.
pub(super) fn loaded_with(file: &Path, loaded: &[PathBuf], view: &FileView<'_>) -> Vec<PathBuf> {
    if loaded.iter().any(|it| it == file) {
        return loaded.iter().filter(|it| view.stamp(it).is_some()).cloned().collect();
    }
    let variables = variables_in(file, view);
    let likeness = |other: &&PathBuf| {
        let theirs = variables_in(other, view);
        let percent =
            100 * variables.intersection(&theirs).count() / variables.union(&theirs).count().max(1);
        (
            !has_shared_name(other),
            differing_word(other, file).is_some(),
            other.parent() == file.parent(),
            percent,
        )
    };
    let Some(replaced) = loaded.iter().max_by_key(likeness) else { return vec![file.into()] };
    let mut files = Vec::new();
    for other in loaded {
        // `staging.secrets.tfvars` goes with `staging.tfvars`, and so `prod.secrets.tfvars` with
        // `prod.tfvars`.
        let counterpart = match differing_word(replaced, file) {
            _ if other == replaced => file.into(),
            Some((old, new)) => with_word(other, replaced, old, new),
            None => other.clone(),
        };
        if view.stamp(&counterpart).is_some() && !files.contains(&counterpart) {
            files.push(counterpart);
        }
    }
    files
}

/// The variable files of all environments, where one's is outside the root: those in its folder,
/// and those of the same name in the folders next to it.
pub(super) fn around(file: &Path, view: &FileView<'_>) -> Vec<PathBuf> {
    let entries_of = |folder: Option<&Path>| -> Vec<PathBuf> {
        let Some(folder) = folder else { return Vec::new() };
        view.list(folder)
            .iter()
            .flat_map(|it| it.iter())
            .map(|entry| folder.join(&entry.name))
            .collect()
    };
    let mut files = entries_of(file.parent());
    if let Some(name) = file.file_name() {
        files.extend(entries_of(file.ancestors().nth(2)).iter().map(|folder| folder.join(name)));
    }
    files.retain(|other| is_variable_file(other) && other.is_file());
    files
}

fn has_shared_name(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    SHARED_NAMES.contains(&name.split('.').next().unwrap_or_default())
}

fn variables_in(file: &Path, view: &FileView<'_>) -> BTreeSet<String> {
    let text = view.read_configuration(file).unwrap_or_default();
    let names = text.lines().filter_map(|line| line.split_once(['=', ':']));
    names.map(|(name, _)| name.trim().to_owned()).collect()
}

fn is_separator(character: char) -> bool {
    matches!(character, '/' | '\\' | '.' | '-' | '_')
}

/// The one word in which two paths differ, as each has it.
fn differing_word<'a>(a: &'a Path, b: &'a Path) -> Option<(&'a str, &'a str)> {
    let (a, b) = (a.to_str()?.split(is_separator), b.to_str()?.split(is_separator));
    if a.clone().count() != b.clone().count() {
        return None;
    }
    let pairs: BTreeSet<_> = a.zip(b).filter(|(a, b)| a != b).collect();
    if pairs.len() == 1 { pairs.into_iter().next() } else { None }
}

/// Replaces a word in a path, but not in the folders above the one that it shares with `like`.
fn with_word(file: &Path, like: &Path, old: &str, new: &str) -> PathBuf {
    let Some(above) = like.ancestors().skip(2).find(|above| file.starts_with(above)) else {
        return file.into();
    };
    let mut changed = String::new();
    for piece in
        file.strip_prefix(above).unwrap_or(file).to_string_lossy().split_inclusive(is_separator)
    {
        let word = piece.trim_end_matches(is_separator);
        changed += if word == old { new } else { word };
        changed += &piece[word.len()..];
    }
    above.join(changed)
}
