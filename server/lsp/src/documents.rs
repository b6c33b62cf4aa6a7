//! The client's open documents, and the conversion of places in any file to the client's terms.
//!
//! A URI does not survive the trip through a path, so documents are keyed by real path and keep the
//! client's spelling.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubetf_hcl::files::join;
use kubetf_hcl::{Location, SourceFile};
use rustc_hash::FxHashMap;
use tower_lsp::lsp_types::{self as lsp, DidChangeTextDocumentParams, TextDocumentItem, Url};

use super::text::{Encoding, Text};
use kubetf_repository::files::{FileCache, PathSet, real_path};

pub struct Documents {
    encoding: Encoding,
    /// One file may be open under two names.
    open: BTreeMap<Url, Document>,
    real_paths: RefCell<FxHashMap<PathBuf, Arc<Path>>>,
    /// The files that are not open, as last converted.
    closed: RefCell<FxHashMap<PathBuf, (Arc<str>, Text)>>,
}

pub struct Document {
    pub uri: Url,
    pub path: PathBuf,
    pub real: Arc<Path>,
    pub version: i32,
    pub text: Text,
    /// The text as the analysis has it. `None` after an edit.
    shared: Option<Arc<str>>,
}

impl Documents {
    pub fn new(encoding: Encoding) -> Documents {
        Documents {
            encoding,
            open: BTreeMap::new(),
            real_paths: RefCell::default(),
            closed: RefCell::default(),
        }
    }

    pub fn get(&self, uri: &Url) -> Option<&Document> {
        self.open.get(uri)
    }

    pub fn all(&self) -> impl Iterator<Item = &Document> {
        self.open.values()
    }

    /// Only files are taken: nothing else can be part of a module.
    pub fn open(&mut self, TextDocumentItem { uri, version, text, .. }: TextDocumentItem) {
        let Some(path) = path_of(&uri) else { return };
        let (real, text) = (real_path(&path).into(), Text::of_buffer(&text, self.encoding));
        self.open.insert(uri.clone(), Document { uri, path, real, version, text, shared: None });
    }

    pub fn change(&mut self, params: DidChangeTextDocumentParams) {
        let Some(document) = self.open.get_mut(&params.text_document.uri) else { return };
        params
            .content_changes
            .iter()
            .for_each(|change| document.text.edit(change.range, &change.text));
        (document.version, document.shared) = (params.text_document.version, None);
    }

    pub fn close(&mut self, uri: &Url, files: &mut FileCache, changed: &mut PathSet) {
        if let Some(document) = self.open.remove(uri) {
            files.set_buffer(&document.real, None, changed);
            self.open
                .values_mut()
                .filter(|twin| twin.real == document.real)
                .for_each(|twin| twin.shared = None);
        }
    }

    /// Hands the edited texts to the analysis.
    pub fn share(&mut self, files: &mut FileCache, changed: &mut PathSet) {
        for document in self.open.values_mut().filter(|document| document.shared.is_none()) {
            document.shared = Some(document.text.contents().into());
            files.set_buffer(&document.real, document.shared.clone(), changed);
        }
    }

    /// For when the disk has changed.
    pub fn forget_closed(&mut self) {
        self.real_paths.get_mut().clear();
        self.closed.get_mut().clear();
    }

    pub fn real(&self, path: &Path) -> Arc<Path> {
        let mut known = self.real_paths.borrow_mut();
        match known.get(path) {
            Some(real) => real.clone(),
            None => known.entry(path.into()).or_insert(real_path(path).into()).clone(),
        }
    }

    /// The open document of a file, under that name or another.
    pub fn of_path(&self, path: &Path) -> Option<&Document> {
        let real = self.real(path);
        self.all()
            .filter(|document| document.real == real)
            .max_by_key(|document| document.path == path)
    }

    pub fn uri(&self, path: &Path) -> Option<Url> {
        self.of_path(path)
            .map(|document| document.uri.clone())
            .or_else(|| Url::from_file_path(path).ok())
    }

    /// For converting many places in one file.
    pub fn text_of(&self, file: &SourceFile) -> Text {
        let is_its_text = |document: &&Document| {
            document.shared.as_ref().is_some_and(|it| Arc::ptr_eq(it, &file.text))
        };
        if let Some(document) = self.all().find(is_its_text) {
            return document.text.clone();
        }
        let mut closed = self.closed.borrow_mut();
        if let Some((_, text)) =
            closed.get(&file.path).filter(|(same, _)| Arc::ptr_eq(same, &file.text))
        {
            return text.clone();
        }
        let convert =
            if self.of_path(&file.path).is_some() { Text::of_buffer } else { Text::of_file };
        let text = convert(&file.text, self.encoding);
        closed.insert(file.path.clone(), (file.text.clone(), text.clone()));
        text
    }

    pub fn location(&self, Location { file, range }: &Location) -> Option<lsp::Location> {
        Some(lsp::Location::new(self.uri(&file.path)?, self.text_of(file).range(range)))
    }
}

pub fn path_of(uri: &Url) -> Option<PathBuf> {
    let path = uri.to_file_path().ok().filter(|_| uri.scheme() == "file")?;
    Some(join(&path, Path::new("")))
}
