//! Functions of paths, files and templates. Relative paths start at the root module, where
//! Terraform runs.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::GlobBuilder;

use super::arguments::{CallResult, EarlyReturn, Invocation, object, unknown};
use crate::files::{clean, join};
use crate::host::FileError;
use crate::value::{TextBuilder, Value, ValueError};

/// Symlinks can make a folder hold itself.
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
    let text =
        template.as_text().filter(|_| !template.is_unknown()).ok_or_else(|| unknown(&template))?;
    Ok(call
        .cx
        .render_string(text, object(&call.args[1])?, call.at)?
        .sensitive_if(template.sensitive))
}

pub(super) fn fileexists(call: &mut Invocation) -> CallResult {
    let path = resolve(call, &call.text(0)?)?;
    match call.cx.read(&path) {
        Ok(_) => call.bool(true),
        Err(FileError::Missing) => call.bool(false),
        Err(why) => Err(EarlyReturn::Unknown(cannot_read(call, &why).into())),
    }
}

pub(super) fn fileset(call: &mut Invocation) -> CallResult {
    let (base, pattern) =
        (resolve(call, &call.text(0)?)?, clean(Path::new(call.text(1)?.trim_start_matches('/'))));
    let parts: Vec<_> = pattern.iter().map(|part| part.to_string_lossy()).collect();
    let glob =
        GlobBuilder::new(&parts.join("/")).literal_separator(true).empty_alternates(true).build();
    let matcher = glob.map_err(|_| call.unsupported("with this pattern"))?.compile_matcher();
    let fixed = parts
        .iter()
        .take(parts.len().saturating_sub(1))
        .take_while(|part| !part.contains(['*', '?', '[', '{', '\\']));
    let start: String = fixed.map(|part| format!("{part}/")).collect();
    let levels =
        if parts.iter().any(|part| part.contains("**")) { usize::MAX } else { parts.len() };
    let (mut folders, mut found) = (vec![start], Vec::new());
    while let Some(folder) = folders.pop() {
        let level = folder.matches('/').count() + 1;
        if level > MAX_FOLDER_DEPTH {
            return Err(ValueError::Limit(format!(
                "`fileset` goes more than {MAX_FOLDER_DEPTH} folders deep"
            ))
            .into());
        }
        let entries = match call.cx.list(&join(&base, &folder)) {
            Err(FileError::Missing) => continue,
            listed => listed.map_err(|why| EarlyReturn::Unknown(cannot_read(call, &why).into()))?,
        };
        call.cx.spend(entries.len() + 50)?;
        for entry in entries.iter() {
            let name = format!("{folder}{}", entry.name);
            if entry.is_folder && level < levels {
                folders.push(name + "/");
            } else if !entry.is_folder && matcher.is_match(&name) {
                found.push(call.string(name));
            }
        }
    }
    Ok(Value::set(found, call.at))
}

pub(super) fn abspath(call: &mut Invocation) -> CallResult {
    let path = join(call.cx.root(), call.text(0)?.as_str());
    Ok(call.string(path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")))
}

pub(super) fn pathexpand(call: &mut Invocation) -> CallResult {
    Ok(call.string(expand_home(call, &call.text(0)?)?.to_string_lossy()))
}

pub(super) fn basename(path: &str) -> String {
    match path.trim_end_matches('/').rsplit('/').next() {
        Some("") | None => if path.is_empty() { "." } else { "/" }.into(),
        Some(name) => name.into(),
    }
}

pub(super) fn dirname(path: &str) -> String {
    let folder = clean(Path::new(&path[..path.rfind('/').map_or(0, |at| at + 1)]));
    if folder.as_os_str().is_empty() { ".".into() } else { folder.to_string_lossy().into() }
}

fn read(call: &mut Invocation) -> CallResult<(PathBuf, Arc<[u8]>)> {
    let path = resolve(call, &call.text(0)?)?;
    let bytes = call.cx.read(&path).map_err(|why| match why {
        FileError::Missing => cannot_read(call, &why).into(),
        FileError::ExceedsLimit(_) => ValueError::Limit(cannot_read(call, &why)).into(),
        FileError::Other(_) => EarlyReturn::Unknown(cannot_read(call, &why).into()),
    })?;
    call.cx.spend(bytes.len() / 256)?;
    Ok((path, bytes))
}

fn read_text(call: &mut Invocation) -> CallResult<(PathBuf, Arc<str>)> {
    let (path, bytes) = read(call)?;
    Ok((path, str::from_utf8(&bytes).map_err(|_| "the file is not UTF-8")?.into()))
}

fn cannot_read(call: &Invocation, why: &FileError) -> String {
    match call.args[0].as_str().filter(|_| !call.args[0].sensitive) {
        Some(path) => format!("cannot read `{path}`: {why}"),
        None => "cannot read a file whose name is sensitive".into(),
    }
}

fn resolve(call: &Invocation, path: &str) -> CallResult<PathBuf> {
    Ok(join(call.cx.root(), expand_home(call, path)?))
}

fn expand_home(call: &Invocation, path: &str) -> CallResult<PathBuf> {
    match path.strip_prefix('~') {
        None => Ok(path.into()),
        Some(rest) if rest.is_empty() || rest.starts_with(['/', '\\']) => {
            let home = call
                .cx
                .home()
                .ok_or(EarlyReturn::Unknown("the home folder is not known".into()))?;
            Ok(join(home, rest.trim_start_matches(['/', '\\'])))
        }
        Some(_) => Err("another user's home folder cannot be named".into()),
    }
}
