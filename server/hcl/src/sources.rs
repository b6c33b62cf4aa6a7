//! Holds the files that an evaluation has read. It parses each version once, and resolves spans to
//! places in files.

use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::ast::{File, Template};
use crate::overlay::{GeneratedFile, Overlay};
use crate::span::{Anchor, Location, SourceFile, Span};
use crate::syntax::{self, ParsedFile};

/// The current version of each file. A clone is cheap, and keeps resolving its spans after the
/// original has moved on.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    tables: Arc<Tables>,
    other_files: Arc<OtherFiles>,
    /// The files of the wrapper count as read too.
    overlay: Option<Arc<Overlay>>,
    /// These versions are taken over when a file with the same path is first read.
    reusable: Option<Arc<Tables>>,
}

/// Files that the evaluation has not read, and that a span may still point into, by their anchors.
pub type OtherFiles = FxHashMap<Anchor, Arc<SourceFile>>;

#[derive(Clone, Debug, Default)]
struct Tables {
    ids: FxHashMap<Arc<Path>, FileId>,
    versions: FxHashMap<FileId, Version>,
    /// The file of each anchor, and its offset there.
    anchors: FxHashMap<Anchor, (FileId, u32)>,
}

/// A version of a file is identified by the anchor of its whole text.
type FileId = Anchor;

#[derive(Clone, Debug)]
struct Version {
    source: Arc<SourceFile>,
    parsed: Option<Arc<ParsedFile>>,
    template: Option<Arc<Template>>,
}

impl Sources {
    /// Makes empty sources that parse only what differs from the files in `cache`.
    pub fn reusing(cache: &Sources) -> Sources {
        Sources { reusable: Some(cache.tables.clone()), ..Sources::default() }
    }

    pub(crate) fn stop_reusing(&mut self) {
        self.reusable = None;
    }

    /// Offers these files for reuse, and lets go of those that were offered before.
    pub fn store_in(&mut self, cache: &mut Sources) {
        self.stop_reusing();
        for (path, id) in &self.tables.ids {
            let cached = cache.tables.version(path);
            if !cached.is_some_and(|cached| cached.is_same(&self.tables.versions[id])) {
                Arc::make_mut(&mut cache.tables).copy(&self.tables, path);
            }
        }
    }

    /// Parses a configuration or variables file, as JSON if its name ends in `.json`.
    pub fn parse(&mut self, path: &Path, text: Arc<str>) -> Arc<File> {
        self.reuse(path);
        let previous = self.tables.version(path).and_then(|version| version.parsed.clone());
        let id = self.add_text(path, text).anchor;
        let version = &self.tables.versions[&id];
        if let Some(parsed) = &version.parsed {
            return parsed.file.clone();
        }

        let parsed = Arc::new(syntax::parse_file(&version.source, id, previous.as_deref()));
        let tables = Arc::make_mut(&mut self.tables);
        for item in &parsed.items {
            tables.anchors.insert(item.anchor, (id, item.range.start as u32));
        }
        tables.versions.entry(id).and_modify(|version| version.parsed = Some(parsed.clone()));
        parsed.file.clone()
    }

    /// Parses a file for `templatefile`.
    pub fn parse_template(&mut self, path: &Path, text: Arc<str>) -> Arc<Template> {
        let span = self.add_text(path, text);
        let version = &self.tables.versions[&span.anchor];
        if let Some(template) = &version.template {
            return template.clone();
        }
        let template = Arc::new(syntax::parse_template(&version.source.text, span));
        let versions = &mut Arc::make_mut(&mut self.tables).versions;
        versions.entry(span.anchor).and_modify(|version| version.template = Some(template.clone()));
        template
    }

    /// Registers a file's text, and returns its span. The anchor lasts as long as the text is the
    /// same.
    pub fn add_text(&mut self, path: &Path, text: Arc<str>) -> Span {
        self.reuse(path);
        let end = text.len() as u32;
        if let Some(&anchor) = self.tables.ids.get(path) {
            let known = &self.tables.versions[&anchor].source.text;
            if Arc::ptr_eq(known, &text) || *known == text {
                return Span { anchor, start: 0, end };
            }
        }

        let anchor = Anchor::unique();
        let source = Arc::new(SourceFile { path: path.to_owned(), text });
        let tables = Arc::make_mut(&mut self.tables);
        tables.remove(path);
        tables.ids.insert(path.into(), anchor);
        tables.anchors.insert(anchor, (anchor, 0));
        tables.versions.insert(anchor, Version { source, parsed: None, template: None });
        Span { anchor, start: 0, end }
    }

    /// Returns `None` for a span that is in no file, or whose text has changed since. A span in a
    /// generated file leads to the text that it was generated from.
    pub fn locate(&self, span: Span) -> Option<Location> {
        let Some(overlay) = &self.overlay else { return self.locate_own(span) };
        let Some(location) = self.locate_own(span) else { return overlay.sources.locate(span) };
        match overlay.generated_at(&location.file.path) {
            Some(file) => overlay.sources.locate(file.origins.span_of(location.range)),
            None => Some(location),
        }
    }

    /// Returns the generated file that a span is in.
    pub fn generated(&self, span: Span) -> Option<&GeneratedFile> {
        self.overlay.as_ref()?.generated_at(&self.locate_own(span)?.file.path)
    }

    pub(crate) fn set_overlay(&mut self, overlay: Option<Arc<Overlay>>) {
        self.overlay = overlay;
    }

    fn locate_own(&self, span: Span) -> Option<Location> {
        let (file, offset) = match self.tables.anchors.get(&span.anchor) {
            Some((id, offset)) => (self.tables.versions.get(id)?.source.clone(), *offset),
            None => (self.other_files.get(&span.anchor)?.clone(), 0),
        };
        let start = offset as usize + span.start as usize;
        let end = offset as usize + span.end.max(span.start) as usize;
        let range = file.text.floor_char_boundary(start)..file.text.floor_char_boundary(end);
        Some(Location { file, range })
    }

    /// Lets [`Self::locate`] resolve the spans of these files too.
    pub fn set_other_files(&mut self, files: Arc<OtherFiles>) {
        self.other_files = files;
    }

    /// Whether this is the current version of a file that a span can point into.
    pub fn is_current(&self, file: &Arc<SourceFile>) -> bool {
        let mut files = self.source(&file.path).into_iter().chain(self.other_files.values());
        files.any(|current| Arc::ptr_eq(current, file))
            || self.of_wrapper().is_some_and(|sources| sources.is_current(file))
    }

    /// Returns the empty span at a byte offset. It can be compared with the spans of the top-level
    /// block around it.
    pub fn span_at(&self, path: &Path, offset: usize) -> Option<Span> {
        let Some(&id) = self.tables.ids.get(path) else {
            return self.of_wrapper()?.span_at(path, offset);
        };
        let version =
            self.tables.versions.get(&id).filter(|version| offset <= version.source.text.len())?;
        let items = version.parsed.as_ref().map_or(&[][..], |parsed| &parsed.items);
        let item = items[..items.partition_point(|item| item.range.start <= offset)].last();
        let (anchor, base) = match item {
            Some(item) if offset <= item.range.end => (item.anchor, item.range.start),
            _ => (id, 0),
        };
        let at = (offset - base) as u32;
        Some(Span { anchor, start: at, end: at })
    }

    /// Returns the tree of a file that was given to [`Sources::parse`].
    pub fn file(&self, path: &Path) -> Option<&Arc<File>> {
        Some(&self.version(path)?.parsed.as_ref()?.file)
    }

    /// Returns the text of any file, HCL or not.
    pub fn source(&self, path: &Path) -> Option<&Arc<SourceFile>> {
        Some(&self.version(path)?.source)
    }

    /// Whether the file was given to [`Sources::parse_template`].
    pub fn is_template(&self, path: &Path) -> bool {
        self.version(path).is_some_and(|version| version.template.is_some())
    }

    /// Returns the paths of all files, in no particular order.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let of_wrapper =
            self.of_wrapper().into_iter().flat_map(|sources| sources.tables.ids.keys());
        self.tables.ids.keys().chain(of_wrapper).map(|path| &**path)
    }

    /// Returns the paths of the files that [`Self::set_other_files`] has given.
    pub fn other_paths(&self) -> impl Iterator<Item = &Path> {
        self.other_files.values().map(|file| file.path.as_path())
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&Path) -> bool) {
        let dropped: Vec<_> = self.tables.ids.keys().filter(|path| !keep(path)).cloned().collect();
        for path in dropped {
            Arc::make_mut(&mut self.tables).remove(&path);
        }
    }

    fn version(&self, path: &Path) -> Option<&Version> {
        self.tables.version(path).or_else(|| self.of_wrapper()?.tables.version(path))
    }

    fn of_wrapper(&self) -> Option<&Sources> {
        Some(&self.overlay.as_ref()?.sources)
    }

    fn reuse(&mut self, path: &Path) {
        if let Some(reusable) = &self.reusable
            && !self.tables.ids.contains_key(path)
        {
            Arc::make_mut(&mut self.tables).copy(reusable, path);
        }
    }
}

impl Version {
    fn is_same(&self, other: &Version) -> bool {
        Arc::ptr_eq(&self.source, &other.source)
            && self.parsed.is_some() == other.parsed.is_some()
            && self.template.is_some() == other.template.is_some()
    }
}

impl Tables {
    fn version(&self, path: &Path) -> Option<&Version> {
        self.versions.get(self.ids.get(path)?)
    }

    /// Takes the version that `from` has of a file, if it has one.
    fn copy(&mut self, from: &Tables, path: &Path) {
        let Some(&id) = from.ids.get(path) else { return };
        let version = from.versions[&id].clone();
        self.remove(path);
        self.ids.insert(path.into(), id);
        self.anchors.insert(id, (id, 0));
        for item in version.parsed.iter().flat_map(|parsed| &parsed.items) {
            self.anchors.insert(item.anchor, (id, item.range.start as u32));
        }
        self.versions.insert(id, version);
    }

    fn remove(&mut self, path: &Path) {
        let Some(id) = self.ids.remove(path) else { return };
        self.anchors.remove(&id);
        if let Some(parsed) = self.versions.remove(&id).and_then(|version| version.parsed) {
            for item in &parsed.items {
                self.anchors.remove(&item.anchor);
            }
        }
    }
}
