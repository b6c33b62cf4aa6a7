//! What a wrapper such as Terragrunt lays over a root module: more files, and values for its
//! variables.
//!
//! The wrapper runs Terraform in a copy of the module. The evaluator reads each file from where it
//! would be copied, so that findings and fixes point to the files that the user edits.

mod generated;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use self::generated::UNKNOWN_FUNCTION;
use crate::evaluation::EvalError;
use crate::files::{join, relative};
use crate::sources::Sources;
use crate::span::Span;
use crate::value::{Encoding, MappedText, TextBuilder, Value};

pub(crate) const LOCK_FILE: &str = ".terraform.lock.hcl";

#[derive(Clone, Debug)]
pub struct Overlay {
    /// The unit's own configuration. The files of its folder are copied over the root module's.
    pub file: PathBuf,
    pub working_copy: WorkingCopy,
    pub generated: Vec<GeneratedFile>,
    /// These names are deleted from the copy.
    pub removed: Vec<PathBuf>,
    /// An object whose entries reach Terraform as `TF_VAR_` variables.
    pub inputs: Value,
    /// An object with an unknown for each variable that a flag may set. If it is open, a flag may
    /// set any variable.
    pub unknown_flags: Value,
    /// All else that the wrapper decides, such as the source and the backend. It is only compared.
    pub settings: Value,
    /// The `source` argument, if the root module is a download.
    pub downloaded_at: Option<Span>,
    pub errors: Vec<EvalError>,
    /// Resolves the spans of all the above.
    pub sources: Sources,
}

/// Where the wrapper copies the root module to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WorkingCopy {
    /// The folder in which Terraform runs.
    pub folder: PathBuf,
    /// The top of the copy, which may hold more than the root module.
    pub top: PathBuf,
}

/// A file that the wrapper writes into the copy.
#[derive(Clone, Debug)]
pub struct GeneratedFile {
    /// Its path from the root module.
    pub name: PathBuf,
    /// No file is at this path. It only names the text among the [`Sources`].
    pub path: PathBuf,
    pub text: Arc<str>,
    /// Some of the text is not known, so a syntax error in it may be none.
    pub has_holes: bool,
    /// No part of the text is replaced by code, so a function such as `file` may read it.
    pub(crate) is_verbatim: bool,
    pub(crate) origins: Origins,
}

/// Where each byte of a generated text was written.
#[derive(Clone, Debug)]
pub(crate) struct Origins {
    pub text: MappedText,
    /// The place of the bytes that have none of their own.
    pub fallback: Span,
}

impl Overlay {
    pub fn folder(&self) -> &Path {
        self.file.parent().unwrap_or(&self.file)
    }

    pub fn generated_at(&self, path: &Path) -> Option<&GeneratedFile> {
        self.generated.iter().find(|file| file.path == path)
    }

    /// Returns the path that Terraform's `path` stands for among the user's files. `root` is the
    /// root module's folder, and `exists` is asked about the unit's own files.
    pub fn locate(&self, root: &Path, path: &Path, exists: impl FnOnce(&Path) -> bool) -> PathBuf {
        let path = self.resolve_copy(root, path);
        let Ok(name) = path.strip_prefix(root) else { return path };
        if let Some(generated) = self.generated.iter().find(|file| file.name == name) {
            return generated.path.clone();
        }
        let own = self.folder().join(name);
        let may_be_own = self.folder() != root && path != root && is_copied(name);
        if may_be_own && exists(&own) { own } else { path }
    }

    /// Whether an edit that turns this into `other` changes nothing but the inputs.
    pub fn has_same_settings(&self, other: &Overlay) -> bool {
        let texts = self.generated.iter().map(|file| (&file.name, &file.text));
        self.file == other.file
            && self.working_copy == other.working_copy
            && self.removed == other.removed
            && texts.eq(other.generated.iter().map(|file| (&file.name, &file.text)))
            && known_text(&self.unknown_flags) == known_text(&other.unknown_flags)
            && known_text(&self.settings) == known_text(&other.settings)
    }

    /// `path.cwd` and `abspath` give paths in the copy, which may be stale or not made yet. What
    /// `init` downloads is only in the copy.
    pub(crate) fn resolve_copy(&self, root: &Path, path: &Path) -> PathBuf {
        let WorkingCopy { folder, top } = &self.working_copy;
        match (path.strip_prefix(top), path.strip_prefix(root)) {
            (Ok(inside), _) if is_copied(inside) => join(root, relative(folder, path)),
            (_, Ok(inside)) if inside.starts_with(".terraform") => folder.join(inside),
            _ => path.to_owned(),
        }
    }
}

/// Two overlays are equal if they give Terraform the same, wherever that is written.
impl PartialEq for Overlay {
    fn eq(&self, other: &Overlay) -> bool {
        self.has_same_settings(other) && known_text(&self.inputs) == known_text(&other.inputs)
    }
}

impl Eq for Overlay {}

/// Hidden files are left out of the copy, apart from the lock file.
pub(crate) fn is_copied(name: &Path) -> bool {
    name == Path::new(LOCK_FILE) || !name.iter().any(|part| part.as_encoded_bytes()[0] == b'.')
}

/// Writes all that is known of a value, the known keys of an open object included.
fn known_text(value: &Value) -> String {
    if let Some(object) = value.as_object() {
        let entries = object.entries().iter().map(|entry| (&entry.key, known_text(&entry.value)));
        return format!("{:?} {}", Vec::from_iter(entries), object.is_open);
    }
    if let Some(items) = value.as_items() {
        return format!("[{}]", Vec::from_iter(items.iter().map(known_text)).join(","));
    }
    if value.is_unknown() {
        return format!("?{:?}", value.as_text().map(|known| &known.text));
    }
    let mut json = TextBuilder::default();
    Encoding::Json.emit(value, &mut json);
    json.text().to_owned()
}
