//! The client's open documents, and the conversion of locations in any file to the client's terms.
//!
//! A URI does not survive the trip through a path. So a document is matched to a file by its real
//! path, and keeps the URI as the client spelled it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubetf_hcl::{Location, SourceFile};
use kubetf_repository::files::{FileCache, PathSet, real_path};
use rustc_hash::FxHashMap;
use tower_lsp::lsp_types::{self as lsp, DidChangeTextDocumentParams, TextDocumentItem, Url};

use crate::text::{Encoding, Text};
use crate::uri::path_of;

pub struct Documents {
    encoding: Encoding,
    /// One file may be open under two URIs.
    open: BTreeMap<Url, Document>,
    real_paths: RefCell<FxHashMap<PathBuf, Arc<Path>>>,
    /// The files that are not open, each with the text that it was last converted from.
    converted: RefCell<FxHashMap<PathBuf, (Arc<str>, Text)>>,
}

#[derive(Clone)]
pub struct Document {
    pub uri: Url,
    pub path: PathBuf,
    pub real: Arc<Path>,
    pub version: i32,
    pub text: Text,
    /// The text as the analysis has it. This is `None` from an edit until the next flush.
    flushed: Option<Arc<str>>,
}

impl Documents {
    pub fn new(encoding: Encoding) -> Documents {
        Documents {
            encoding,
            open: BTreeMap::new(),
            real_paths: RefCell::default(),
            converted: RefCell::default(),
        }
    }

    /// Copies the open documents, and none of the caches.
    pub fn snapshot(&self) -> Documents {
        Documents { open: self.open.clone(), ..Documents::new(self.encoding) }
    }

    pub fn get(&self, uri: &Url) -> Option<&Document> {
        self.open.get(uri)
    }

    pub fn all(&self) -> impl Iterator<Item = &Document> {
        self.open.values()
    }

    /// A document that is not a file is ignored, since it cannot be part of a module.
    pub fn open(&mut self, TextDocumentItem { uri, version, text, .. }: TextDocumentItem) {
        let Some(path) = path_of(&uri) else { return };
        let document = Document {
            uri: uri.clone(),
            real: real_path(&path).into(),
            path,
            version,
            text: Text::of_buffer(&text, self.encoding),
            flushed: None,
        };
        self.open.insert(uri, document);
    }

    pub fn change(&mut self, params: DidChangeTextDocumentParams) {
        let Some(document) = self.open.get_mut(&params.text_document.uri) else { return };
        for change in &params.content_changes {
            document.text.edit(change.range, &change.text);
        }
        document.version = params.text_document.version;
        document.flushed = None;
    }

    pub fn close(&mut self, uri: &Url, files: &mut FileCache, changed: &mut PathSet) {
        let Some(closed) = self.open.remove(uri) else { return };
        files.remove_buffer(&closed.real, changed);
        // If the file is still open under another URI, that document gives the buffer now.
        for document in self.open.values_mut().filter(|document| document.real == closed.real) {
            document.flushed = None;
        }
    }

    /// Hands the edited texts to the analysis.
    pub fn flush(&mut self, files: &mut FileCache, changed: &mut PathSet) {
        for document in self.open.values_mut().filter(|document| document.flushed.is_none()) {
            let text: Arc<str> = document.text.contents().into();
            files.set_buffer(&document.real, text.clone(), changed);
            document.flushed = Some(text);
        }
    }

    /// Call this when the disk has changed.
    pub fn clear_caches(&mut self) {
        self.real_paths.get_mut().clear();
        self.converted.get_mut().clear();
    }

    pub fn real_path(&self, path: &Path) -> Arc<Path> {
        let mut real_paths = self.real_paths.borrow_mut();
        if let Some(real) = real_paths.get(path) {
            return real.clone();
        }
        let real: Arc<Path> = real_path(path).into();
        real_paths.insert(path.into(), real.clone());
        real
    }

    /// Finds the open document of a file, preferably under the same path.
    pub fn of_path(&self, path: &Path) -> Option<&Document> {
        let real = self.real_path(path);
        self.all()
            .filter(|document| document.real == real)
            .max_by_key(|document| document.path == path)
    }

    pub fn uri(&self, path: &Path) -> Option<Url> {
        match self.of_path(path) {
            Some(document) => Some(document.uri.clone()),
            None => Url::from_file_path(path).ok(),
        }
    }

    /// Returns a file's text in the form that converts offsets to positions.
    pub fn text_of(&self, file: &SourceFile) -> Text {
        for document in self.all() {
            if document.flushed.as_ref().is_some_and(|text| Arc::ptr_eq(text, &file.text)) {
                return document.text.clone();
            }
        }

        let mut converted = self.converted.borrow_mut();
        if let Some((source, text)) = converted.get(&file.path)
            && Arc::ptr_eq(source, &file.text)
        {
            return text.clone();
        }
        let text = match self.of_path(&file.path) {
            Some(_) => Text::of_buffer(&file.text, self.encoding),
            None => Text::of_file(&file.text, self.encoding),
        };
        converted.insert(file.path.clone(), (file.text.clone(), text.clone()));
        text
    }

    pub fn location(&self, Location { file, range }: &Location) -> Option<lsp::Location> {
        Some(lsp::Location::new(self.uri(&file.path)?, self.text_of(file).range(range)))
    }
}
