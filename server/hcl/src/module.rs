//! What the files of one folder declare, before anything is evaluated.

pub(crate) mod calls;
mod contents;
mod json;
mod overrides;
pub(crate) mod statements;
pub(crate) mod variable_files;

use std::collections::BTreeMap;

use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rpds::HashTrieMapSync;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smol_str::SmolStr;

pub(crate) use self::contents::BlockBatch;
use self::contents::FileDeclarations;
use self::json::IsBlock;
use self::overrides::MergedBlock;
use self::statements::string_literal;
use crate::address::{normalize_provider_source, provider_type};
use crate::ast::{Block, ExprKind, File};
use crate::evaluation::{EvalError, EvalErrorKind};
use crate::files::{FileReader, is_override};
use crate::host::{FileError, FolderEntry};
use crate::sharing::{ByAddress, same_arcs};
use crate::sources::Sources;
use crate::symbol::Symbol;

#[derive(Default)]
pub(crate) struct Declarations {
    pub folder: PathBuf,
    pub folder_hash: u64,
    pub files: Vec<Arc<File>>,
    pub errors: Vec<EvalError>,
    /// In the order of files and lines, as are the next three.
    pub resources: Vec<ByAddress<BlockBatch>>,
    pub calls: Vec<ByAddress<BlockBatch>>,
    /// Its providers and outputs.
    pub providers_and_outputs: Vec<Symbol>,
    /// `moved`, `removed` and `import` blocks.
    pub statements: Vec<Arc<Block>>,
    /// A `backend` or `cloud` block.
    pub backend: Option<Arc<Block>>,
    /// Those that the version before declared otherwise, or not at all, or alone.
    pub edited: Vec<Symbol>,
    /// From local name to source.
    pub required_providers: BTreeMap<SmolStr, SmolStr>,
    /// For each of `files`.
    contents: Vec<Arc<FileDeclarations>>,
    blocks: HashTrieMapSync<Symbol, MergedBlock, FxBuildHasher>,
    unreadable: Vec<(PathBuf, FileError)>,
}

impl Declarations {
    /// Gives `previous` back if no file has changed, and otherwise looks only into the files that
    /// have.
    pub fn load(
        folder: &Path,
        files: &mut FileReader<'_>,
        sources: &mut Sources,
        is_block: IsBlock<'_>,
        previous: Option<&Arc<Declarations>>,
    ) -> Result<Arc<Declarations>, FileError> {
        let folder_hash = FxBuildHasher.hash_one(folder);
        let mut module =
            Declarations { folder: folder.to_owned(), folder_hash, ..Declarations::default() };
        for name in configuration_files(&files.list(folder)?) {
            let path = folder.join(name);
            match files.configuration(&path) {
                Ok(text) => module.files.push(sources.parse(&path, text)),
                Err(why) => module.unreadable.push((path, why)),
            }
        }
        match previous {
            Some(same)
                if same_arcs(&same.files, &module.files)
                    && same.unreadable == module.unreadable =>
            {
                return Ok(same.clone());
            }
            Some(previous) => module.read_files(previous, is_block),
            None => module.read_files(&Declarations::default(), is_block),
        }
        module.merge_contents();
        module.errors = module.files.iter().flat_map(|file| syntax_errors(file)).collect();
        module.errors.extend(
            module.unreadable.iter().map(|(path, why)| unreadable_file_error(path, why, sources)),
        );
        Ok(Arc::new(module))
    }

    pub fn block(&self, symbol: &Symbol) -> Option<&Arc<Block>> {
        self.blocks.get(symbol).map(|declared| &declared.block)
    }

    /// `None` unless this is the first file to declare it.
    pub fn block_from(&self, file: &Path, symbol: &Symbol) -> Option<&Arc<Block>> {
        self.blocks
            .get(symbol)
            .filter(|declared| *declared.parts[0].0 == *file)
            .map(|declared| &declared.block)
    }

    pub fn variable_names(&self) -> impl Iterator<Item = &str> {
        self.blocks.keys().filter_map(|symbol| {
            if let Symbol::Variable(name) = symbol { Some(name.as_str()) } else { None }
        })
    }

    pub fn symbol_count(&self) -> usize {
        self.blocks.size()
    }

    /// Whether a syntax error or an unreadable file may hide blocks.
    pub fn has_syntax_errors(&self) -> bool {
        !self.errors.is_empty()
    }

    pub fn source_of(&self, local_name: &str) -> SmolStr {
        self.required_providers
            .get(local_name)
            .cloned()
            .unwrap_or_else(|| normalize_provider_source(local_name))
    }

    /// This module's name for a provider that a module below it calls `preferred`.
    pub fn local_name(&self, source: &str, preferred: &str) -> Option<SmolStr> {
        let required = self.required_providers.keys().map(SmolStr::as_str);
        let mut names = [preferred].into_iter().chain(required).chain([provider_type(source)]);
        names.find(|name| self.source_of(name) == source).map(SmolStr::new)
    }

    fn read_files(&mut self, previous: &Declarations, is_block: IsBlock<'_>) {
        self.blocks = previous.blocks.clone();
        let earlier = previous.files.iter().zip(&previous.contents);
        let mut earlier: FxHashMap<_, _> =
            earlier.map(|pair| (pair.0.source.path.as_os_str(), pair)).collect();
        let nothing = FileDeclarations::default();
        for file in self.files.clone() {
            let contents = match earlier.remove(file.source.path.as_os_str()) {
                Some((same, contents)) if Arc::ptr_eq(same, &file) => contents.clone(),
                other => {
                    let before = other.map_or(&nothing, |(_, contents)| contents);
                    let after = FileDeclarations::of(&file, before);
                    self.replace_blocks(&file.source.path, before, &after, is_block);
                    Arc::new(after)
                }
            };
            self.contents.push(contents);
        }
        for (gone, contents) in earlier.into_values() {
            self.replace_blocks(&gone.source.path, contents, &nothing, is_block);
        }
    }

    fn replace_blocks(
        &mut self,
        file: &Path,
        before: &FileDeclarations,
        after: &FileDeclarations,
        is_block: IsBlock<'_>,
    ) {
        let file = Arc::<Path>::from(file);
        let removed = before.blocks.keys().filter(|symbol| !after.blocks.contains_key(symbol));
        let written = after.blocks.iter().map(|(symbol, blocks)| (symbol, blocks.as_slice()));
        let written = written.filter(|(symbol, now)| {
            !before.blocks.get(symbol).is_some_and(|old| same_arcs(old, now))
        });
        for (symbol, blocks) in written.chain(removed.map(|symbol| (symbol, &[][..]))) {
            let mut parts =
                self.blocks.get(symbol).map(|declared| declared.parts.clone()).unwrap_or_default();
            parts.retain(|(other, _)| *other != file);
            parts.extend(blocks.iter().map(|block| (file.clone(), block.clone())));
            match MergedBlock::of(symbol, parts, is_block) {
                Some(declared) => self.blocks.insert_mut(symbol.clone(), declared),
                None => _ = self.blocks.remove_mut(symbol),
            }
            self.edited.push(symbol.clone());
        }
    }

    fn merge_contents(&mut self) {
        let mut files: Vec<_> =
            self.files.iter().cloned().zip(self.contents.iter().cloned()).collect();
        files.sort_by_cached_key(|(file, _)| is_override(&file.source.path));
        for (file, contents) in files {
            let own = contents
                .providers_and_outputs
                .iter()
                .filter(|symbol| self.block_from(&file.source.path, symbol).is_some());
            self.providers_and_outputs.extend(own.cloned().collect::<Vec<_>>());
            self.resources.extend_from_slice(&contents.resources);
            self.calls.extend_from_slice(&contents.calls);
            self.statements.extend_from_slice(&contents.statements);
            contents.settings.iter().for_each(|settings| self.add_settings(settings));
        }
    }

    fn add_settings(&mut self, settings: &Block) {
        for block in &settings.body.blocks {
            if matches!(block.kind.text.as_str(), "backend" | "cloud") {
                self.backend = Some(block.clone());
            }
        }
        for requirement in
            settings.body.blocks_of("required_providers").flat_map(|block| &block.body.attributes)
        {
            let ExprKind::Object(items) = &requirement.value.kind else { continue };
            let source = items
                .iter()
                .find(|item| string_literal(&item.key).is_some_and(|key| key == "source"));
            if let Some(source) = source.and_then(|item| string_literal(&item.value)) {
                self.required_providers
                    .insert(requirement.name.text.clone(), normalize_provider_source(&source));
            }
        }
    }
}

/// Whether Terraform or OpenTofu reads a file of this name as part of a module.
pub fn is_configuration_file(name: &str) -> bool {
    let native = name.strip_suffix(".json").unwrap_or(name);
    !name.starts_with('.') && (native.ends_with(".tf") || native.ends_with(".tofu"))
}

/// `x.tofu` stands in for `x.tf`, and `x.tofu.json` for `x.tf.json`.
fn configuration_files(entries: &[FolderEntry]) -> impl Iterator<Item = &str> {
    let names = entries.iter().filter(|entry| !entry.is_folder).map(|entry| entry.name.as_str());
    let tofu_twins: Vec<_> = names
        .clone()
        .filter_map(|name| name.rsplit_once(".tofu").map(|(stem, json)| format!("{stem}.tf{json}")))
        .collect();
    names.filter(move |name| {
        is_configuration_file(name) && !tofu_twins.iter().any(|twin| twin == name)
    })
}

fn syntax_errors(file: &File) -> impl Iterator<Item = EvalError> {
    file.errors.iter().map(EvalError::from)
}

/// An empty text stands in for the file, so that the problem has a place in it.
fn unreadable_file_error(path: &Path, why: &FileError, sources: &mut Sources) -> EvalError {
    let span = sources.add_text(path, Arc::from(""));
    let kind = if matches!(why, FileError::ExceedsLimit(_)) {
        EvalErrorKind::Limit
    } else {
        EvalErrorKind::Unreadable
    };
    let name = path.file_name().unwrap_or_default().display();
    EvalError { kind, span, message: format!("`{name}` cannot be read: {why}") }
}
