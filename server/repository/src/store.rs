//! JSON files that carry a format version, and that no reader ever sees half written.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use kubetf_hcl::files::strip_bom;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::lines::first_line_with;

/// A kind of file. This module adds its `version` key, and checks it.
pub trait Format: Serialize + DeserializeOwned {
    const VERSION: u32;
}

#[derive(Serialize)]
struct Versioned<'a, T> {
    version: u32,
    #[serde(flatten)]
    content: &'a T,
}

#[derive(Deserialize)]
struct Header {
    version: u32,
}

/// Reads a file. One that does not exist gives the default.
pub(crate) fn read_or_default<T: Format + Default>(path: &Path) -> Result<T> {
    match fs::read_to_string(path) {
        Ok(text) => parse(path, &text),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(T::default()),
        Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
    }
}

pub fn parse<T: Format>(path: &Path, text: &str) -> Result<T> {
    let text = strip_bom(text);
    let Header { version } = parse_json(path, text)?;
    if version != T::VERSION {
        let line = first_line_with(text, "\"version\"");
        let advice = if version > T::VERSION { ": upgrade kubetf" } else { "" };
        bail!(
            "{}:{line}: its version is {version}, and this kubetf reads version {}{advice}",
            path.display(),
            T::VERSION
        );
    }
    parse_json(path, text)
}

pub fn write<T: Format>(path: &Path, content: &T) -> Result<()> {
    let text = serde_json::to_string_pretty(&Versioned { version: T::VERSION, content })? + "\n";
    replace(path, &text)
}

/// Reads, changes and writes under a lock, so that two editors lose none of each other's changes.
/// A file that cannot be read is left as it is.
pub(crate) fn update<T: Format + Default>(path: &Path, change: impl FnOnce(&mut T)) -> Result<()> {
    let _lock = lock_file(path).with_context(|| format!("cannot write {}", path.display()))?;
    let mut content = read_or_default(path)?;
    change(&mut content);
    write(path, &content)
}

/// Replaces a file's text in one step. A symlink stays one, and the file keeps its permissions.
pub fn replace(path: &Path, text: &str) -> Result<()> {
    write_atomically(path, text).with_context(|| format!("cannot write {}", path.display()))
}

fn parse_json<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T> {
    serde_json::from_str(text)
        .map_err(|error| anyhow!("{}:{}: {error}", path.display(), error.line()))
}

fn lock_file(path: &Path) -> io::Result<File> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let lock = File::create(path.with_extension("lock"))?;
    lock.lock()?;
    Ok(lock)
}

fn write_atomically(path: &Path, text: &str) -> io::Result<()> {
    let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let existing = fs::metadata(&target).ok();
    if existing.as_ref().is_some_and(|file| !file.is_file() || file.permissions().readonly()) {
        return Err(io::Error::other("it is read-only, or not a regular file"));
    }

    let folder = target.parent().unwrap_or(&target);
    let mut draft = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    if let Some(existing) = existing {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    draft.write_all(text.as_bytes())?;
    draft.as_file().sync_all()?;
    draft.persist(&target)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, Default, Serialize, Deserialize)]
    struct Numbers {
        numbers: Vec<u32>,
    }

    impl Format for Numbers {
        const VERSION: u32 = 1;
    }

    #[test]
    fn concurrent_updates_are_all_kept() {
        let folder = tempfile::tempdir().unwrap();
        let path = &folder.path().join("new/numbers.json");
        std::thread::scope(|scope| {
            for number in 0..8 {
                scope.spawn(move || {
                    update(path, |file: &mut Numbers| file.numbers.push(number)).unwrap()
                });
            }
        });
        assert_eq!(read_or_default::<Numbers>(path).unwrap().numbers.len(), 8);
    }

    #[test]
    fn a_newer_or_damaged_file_is_named_and_kept() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("numbers.json");
        for (text, cause) in [
            ("{\n\"version\": 2}", "numbers.json:2: its version is 2"),
            ("{\"ver", "numbers.json:1"),
        ] {
            fs::write(&path, text).unwrap();
            let error = update(&path, |file: &mut Numbers| file.numbers.clear()).unwrap_err();
            assert!(error.to_string().contains(cause), "{error}");
            assert_eq!(fs::read_to_string(&path).unwrap(), text);
        }
    }
}
