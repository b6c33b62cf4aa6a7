//! Functions on paths, files and templates. A relative path starts at the root module, where
//! Terraform runs.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::{GlobBuilder, GlobMatcher};

use super::BYTES_PER_STEP;
use super::arguments::{CallResult, EarlyReturn, Invocation, object, unknown};
use crate::files::{clean, join};
use crate::host::FileError;
use crate::value::{Data, TextBuilder, Value, ValueError};

/// Symlinks can make a folder contain itself.
const MAX_FOLDER_DEPTH: usize = 32;

pub(super) fn file(call: &mut Invocation) -> CallResult {
    let (path, text) = read_text(call)?;
    let mut builder = TextBuilder::default();
    builder.literal(&text, call.cx.add_text(&path, text.clone()));
    Ok(builder.finish(call.at))
}

pub(super) fn digest_file(call: &mut Invocation, digest: fn(&[u8]) -> String) -> CallResult {
    let (_, bytes) = read(call)?;
    Ok(call.string(digest(&bytes)))
}

pub(super) fn templatefile(call: &mut Invocation) -> CallResult {
    let (path, text) = read_text(call)?;
    Ok(call.cx.render_file(&path, text, object(&call.args[1])?, call.at)?)
}

pub(super) fn templatestring(call: &mut Invocation) -> CallResult {
    let template = call.partial_text(0)?;
    let Data::String(text) = &template.data else { return Err(unknown(&template)) };
    let rendered = call.cx.render_string(text, object(&call.args[1])?, call.at)?;
    Ok(rendered.sensitive_if(template.sensitive))
}

pub(super) fn fileexists(call: &mut Invocation) -> CallResult {
    let path = call.cx.locate(resolve(call, &call.text(0)?)?);
    match call.cx.read(&path) {
        Ok(_) => call.bool(true),
        Err(FileError::Missing) => call.bool(false),
        Err(error) => Err(EarlyReturn::Unknown(cannot_read(call, &error).into())),
    }
}

pub(super) fn fileset(call: &mut Invocation) -> CallResult {
    let base = resolve(call, &call.text(0)?)?;
    let pattern =
        FilePattern::new(&call.text(1)?).ok_or_else(|| call.unsupported("with this pattern"))?;

    let mut found = Vec::new();
    let mut folders = vec![pattern.start];
    while let Some(folder) = folders.pop() {
        let depth = folder.matches('/').count() + 1;
        if depth > MAX_FOLDER_DEPTH {
            let message = format!("`fileset` goes more than {MAX_FOLDER_DEPTH} folders deep");
            return Err(ValueError::Limit(message).into());
        }
        let entries = match call.cx.list(&join(&base, &folder)) {
            Ok(entries) => entries,
            Err(FileError::Missing) => continue,
            Err(error) => return Err(EarlyReturn::Unknown(cannot_read(call, &error).into())),
        };
        call.cx.spend(entries.len() + 50)?;

        for entry in entries.iter() {
            let name = format!("{folder}{}", entry.name);
            if entry.is_folder && depth < pattern.max_depth {
                folders.push(name + "/");
            } else if !entry.is_folder && pattern.matcher.is_match(&name) {
                found.push(call.string(name));
            }
        }
    }
    Ok(Value::set(found, call.at))
}

/// The pattern of a `fileset`, with what limits the search for it.
struct FilePattern {
    matcher: GlobMatcher,
    /// The leading folders that have no wildcard, each followed by a slash.
    start: String,
    max_depth: usize,
}

impl FilePattern {
    fn new(pattern: &str) -> Option<FilePattern> {
        let pattern = clean(Path::new(pattern.trim_start_matches('/')));
        let parts: Vec<_> = pattern.iter().map(|part| part.to_string_lossy()).collect();
        let glob = GlobBuilder::new(&parts.join("/"))
            .literal_separator(true)
            .empty_alternates(true)
            .build()
            .ok()?;

        let folders = &parts[..parts.len().saturating_sub(1)];
        let fixed = folders.iter().take_while(|part| !part.contains(['*', '?', '[', '{', '\\']));
        let is_recursive = parts.iter().any(|part| part.contains("**"));
        Some(FilePattern {
            matcher: glob.compile_matcher(),
            start: fixed.map(|part| format!("{part}/")).collect(),
            max_depth: if is_recursive { usize::MAX } else { parts.len() },
        })
    }
}

pub(super) fn abspath(call: &mut Invocation) -> CallResult {
    let path = join(call.cx.working_folder(), call.text(0)?.as_str());
    Ok(call.string(path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")))
}

pub(super) fn pathexpand(call: &mut Invocation) -> CallResult {
    Ok(call.string(expand_home(call, &call.text(0)?)?.to_string_lossy()))
}

pub(super) fn basename(path: &str) -> String {
    match path.trim_end_matches('/').rsplit('/').next() {
        _ if path.is_empty() => ".".into(),
        Some("") | None => "/".into(),
        Some(name) => name.into(),
    }
}

pub(super) fn dirname(path: &str) -> String {
    let folder = clean(Path::new(&path[..path.rfind('/').map_or(0, |at| at + 1)]));
    if folder.as_os_str().is_empty() { ".".into() } else { folder.to_string_lossy().into() }
}

fn read(call: &mut Invocation) -> CallResult<(PathBuf, Arc<[u8]>)> {
    let path = call.cx.locate(resolve(call, &call.text(0)?)?);
    let bytes = call.cx.read(&path).map_err(|error| match error {
        FileError::Missing => cannot_read(call, &error).into(),
        FileError::ExceedsLimit(_) => ValueError::Limit(cannot_read(call, &error)).into(),
        FileError::Encrypted | FileError::Other(_) => {
            EarlyReturn::Unknown(cannot_read(call, &error).into())
        }
    })?;
    call.cx.spend(bytes.len() / BYTES_PER_STEP)?;
    Ok((path, bytes))
}

fn read_text(call: &mut Invocation) -> CallResult<(PathBuf, Arc<str>)> {
    let (path, bytes) = read(call)?;
    Ok((path, str::from_utf8(&bytes).map_err(|_| "the file is not UTF-8")?.into()))
}

fn cannot_read(call: &Invocation, error: &FileError) -> String {
    let argument = &call.args[0];
    match argument.as_str() {
        Some(path) if !argument.sensitive => format!("cannot read `{path}`: {error}"),
        _ => "cannot read a file whose name is sensitive".into(),
    }
}

fn resolve(call: &Invocation, path: &str) -> CallResult<PathBuf> {
    Ok(join(call.cx.root(), expand_home(call, path)?))
}

fn expand_home(call: &Invocation, path: &str) -> CallResult<PathBuf> {
    match path.strip_prefix('~') {
        None => Ok(path.into()),
        Some(rest) if rest.is_empty() || rest.starts_with(['/', '\\']) => {
            let Some(home) = call.cx.home() else {
                return Err(EarlyReturn::Unknown("the home folder is not known".into()));
            };
            Ok(join(home, rest.trim_start_matches(['/', '\\'])))
        }
        Some(_) => Err("another user's home folder cannot be named".into()),
    }
}
