//! Loads what the files of one folder declare, before anything is evaluated.

pub(crate) mod calls;
mod file_declarations;
mod file_names;
mod json;
pub(crate) mod literals;
mod overrides;
pub(crate) mod variable_files;

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};
use smol_str::SmolStr;

pub(crate) use self::file_declarations::BlockBatch;
pub(crate) use self::file_declarations::FileDeclarations;
use self::file_names::configuration_files;
pub use self::file_names::is_configuration_file;
use self::json::IsBlock;
use self::literals::string_literal;
use self::overrides::{FileBlock, MergedBlock};
use crate::address::{normalize_provider_source, provider_type};
use crate::ast::{Block, Expr, ExprKind, File};
use crate::evaluation::{EvalError, EvalErrorKind};
use crate::files::{FileReader, is_override};
use crate::host::FileError;
use crate::sharing::{ByAddress, PersistentMap, same_arcs};
use crate::sources::Sources;
use crate::symbol::Symbol;

/// The blocks of one module. Lists are in the order of files and lines.
#[derive(Default)]
pub(crate) struct Declarations {
    pub folder: PathBuf,
    pub folder_hash: u64,
    pub files: Vec<Arc<File>>,
    pub errors: Vec<EvalError>,
    pub resources: Vec<ByAddress<BlockBatch>>,
    pub calls: Vec<ByAddress<BlockBatch>>,
    pub providers_and_outputs: Vec<Symbol>,
    /// The `moved`, `removed` and `import` blocks.
    pub statements: Vec<Arc<Block>>,
    /// The `backend` or `cloud` block.
    pub backend: Option<Arc<Block>>,
    /// The symbols that were added, changed or removed since the previous version.
    pub edited: Vec<Symbol>,
    /// The source of each provider, by its local name.
    pub required_providers: BTreeMap<SmolStr, SmolStr>,
    /// The `version` of each required provider, by its local name.
    pub version_constraints: BTreeMap<SmolStr, SmolStr>,
    /// The state's encryption or its backend may depend on variables.
    pub has_computed_settings: bool,
    /// What each of `files` declares.
    pub by_file: Vec<Arc<FileDeclarations>>,
    pub blocks: PersistentMap<Symbol, Arc<MergedBlock>>,
    pub unreadable: Vec<(PathBuf, FileError)>,
}

impl Declarations {
    /// Whether the module has a `cloud` block or the `remote` backend.
    pub fn runs_in_hcp_terraform(&self) -> bool {
        self.backend.as_ref().is_some_and(|block| {
            block.kind.text == "cloud" || block.labels.iter().any(|label| label.text == "remote")
        })
    }

    /// Loads a folder. It returns `previous` itself if no file has changed, and otherwise looks
    /// only into the files that have.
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
            let path = files.locate(&folder.join(name));
            match files.configuration(&path) {
                Ok(text) => module.files.push(sources.parse(&path, text)),
                Err(error) => module.unreadable.push((path, error)),
            }
        }

        // A finding with no place goes in the first file, which should be one that the user has.
        module.files.sort_by_key(|file| files.is_generated(&file.source.path));
        match previous {
            Some(previous) if previous.has_same_files(&module) => return Ok(previous.clone()),
            Some(previous) => module.update_blocks(previous, is_block),
            None => module.update_blocks(&Declarations::default(), is_block),
        }
        module.collect_lists();

        module.errors = module.files.iter().flat_map(|file| syntax_errors(file)).collect();
        for (path, error) in &module.unreadable {
            module.errors.push(unreadable_file_error(path, error, sources));
        }
        Ok(Arc::new(module))
    }

    /// Returns the symbol's block, with any overrides applied.
    pub fn block(&self, symbol: &Symbol) -> Option<&Arc<Block>> {
        self.blocks.get(symbol).map(|merged| &merged.block)
    }

    /// Returns the symbol's block only if `file` is the first to declare it, so that a symbol that
    /// several files declare is listed once.
    pub fn block_from(&self, file: &Path, symbol: &Symbol) -> Option<&Arc<Block>> {
        let merged = self.blocks.get(symbol)?;
        if *merged.parts[0].file == *file { Some(&merged.block) } else { None }
    }

    pub fn variable_names(&self) -> impl Iterator<Item = &str> {
        self.blocks.keys().filter_map(|symbol| match symbol {
            Symbol::Variable(name) => Some(name.as_str()),
            _ => None,
        })
    }

    pub fn symbol_count(&self) -> usize {
        self.blocks.len()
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

    /// Returns this module's name for a provider, which a module below it calls `preferred`.
    pub fn local_name(&self, source: &str, preferred: &str) -> Option<SmolStr> {
        let required = self.required_providers.keys().map(SmolStr::as_str);
        let mut names = [preferred].into_iter().chain(required).chain([provider_type(source)]);
        names.find(|name| self.source_of(name) == source).map(SmolStr::new)
    }

    fn has_same_files(&self, other: &Declarations) -> bool {
        same_arcs(&self.files, &other.files) && self.unreadable == other.unreadable
    }

    /// Starts from the blocks of `previous`, and applies the files that have changed since.
    fn update_blocks(&mut self, previous: &Declarations, is_block: IsBlock<'_>) {
        self.blocks = previous.blocks.clone();
        let mut old_files: FxHashMap<_, _> = std::iter::zip(&previous.files, &previous.by_file)
            .map(|(file, declarations)| (file.source.path.as_os_str(), (file, declarations)))
            .collect();

        let empty = FileDeclarations::default();
        for file in self.files.clone() {
            let old = match old_files.remove(file.source.path.as_os_str()) {
                Some((old_file, old)) if Arc::ptr_eq(old_file, &file) => {
                    self.by_file.push(old.clone());
                    continue;
                }
                Some((_, old)) => old,
                None => &empty,
            };
            let new = FileDeclarations::of(&file, old);
            self.update_file(&file.source.path, old, &new, is_block);
            self.by_file.push(Arc::new(new));
        }
        for (removed_file, old) in old_files.into_values() {
            self.update_file(&removed_file.source.path, old, &empty, is_block);
        }
    }

    fn update_file(
        &mut self,
        file: &Path,
        old: &FileDeclarations,
        new: &FileDeclarations,
        is_block: IsBlock<'_>,
    ) {
        let file = Arc::<Path>::from(file);
        for (symbol, blocks) in &new.blocks {
            let is_unchanged = old.blocks.get(symbol).is_some_and(|old| same_arcs(old, blocks));
            if !is_unchanged {
                self.update_symbol(symbol, &file, blocks, is_block);
            }
        }
        for symbol in old.blocks.keys() {
            if !new.blocks.contains_key(symbol) {
                self.update_symbol(symbol, &file, &[], is_block);
            }
        }
    }

    /// Makes `blocks` the only declarations of the symbol in `file`.
    fn update_symbol(
        &mut self,
        symbol: &Symbol,
        file: &Arc<Path>,
        blocks: &[Arc<Block>],
        is_block: IsBlock<'_>,
    ) {
        let mut parts =
            self.blocks.get(symbol).map(|merged| merged.parts.clone()).unwrap_or_default();
        parts.retain(|part| part.file != *file);
        for block in blocks {
            parts.push(FileBlock { file: file.clone(), block: block.clone() });
        }

        match MergedBlock::of(symbol, parts, is_block) {
            Some(merged) => _ = self.blocks.insert(symbol.clone(), Arc::new(merged)),
            None => _ = self.blocks.remove(symbol),
        }
        self.edited.push(symbol.clone());
    }

    /// Joins the lists of all files, with the override files last.
    fn collect_lists(&mut self) {
        let mut files: Vec<_> = self.files.iter().cloned().zip(self.by_file.clone()).collect();
        files.sort_by_cached_key(|(file, _)| is_override(&file.source.path));

        for (file, declarations) in files {
            for symbol in &declarations.providers_and_outputs {
                if self.block_from(&file.source.path, symbol).is_some() {
                    self.providers_and_outputs.push(symbol.clone());
                }
            }
            self.resources.extend_from_slice(&declarations.resources);
            self.calls.extend_from_slice(&declarations.calls);
            self.statements.extend_from_slice(&declarations.statements);
            for settings in &declarations.settings {
                self.add_settings(settings);
            }
        }
    }

    /// Whether a call's `source` or `version` is no literal.
    pub fn has_computed_source(&self) -> bool {
        self.by_file.iter().any(|file| file.has_computed_source)
    }

    fn add_settings(&mut self, settings: &Block) {
        for block in &settings.body.blocks {
            let is_early = matches!(block.kind.text.as_str(), "backend" | "encryption");
            self.has_computed_settings |= is_early
                && crate::references::in_block(block)
                    .iter()
                    .any(|reference| matches!(reference.root.as_str(), "var" | "local"));
            match block.kind.text.as_str() {
                "backend" | "cloud" => self.backend = Some(block.clone()),
                "required_providers" => {
                    for requirement in &block.body.attributes {
                        self.add_requirement(&requirement.name.text, &requirement.value);
                    }
                }
                _ => {}
            }
        }
    }

    /// Reads `{ source = "hashicorp/kubernetes", version = "~> 3.0" }`, or a bare constraint.
    fn add_requirement(&mut self, name: &SmolStr, requirement: &Expr) {
        if let Some(source) = literal_at(requirement, "source") {
            self.required_providers.insert(name.clone(), normalize_provider_source(&source));
        }
        if let Some(version) = literal_at(requirement, "version").or(string_literal(requirement)) {
            self.version_constraints.insert(name.clone(), version);
        }
    }
}

fn literal_at(object: &Expr, key: &str) -> Option<SmolStr> {
    let ExprKind::Object(items) = &object.kind else { return None };
    let item = items.iter().find(|item| string_literal(&item.key).as_deref() == Some(key))?;
    string_literal(&item.value)
}

fn syntax_errors(file: &File) -> impl Iterator<Item = EvalError> {
    file.errors.iter().map(EvalError::from)
}

/// Registers an empty text for the file, so that the error has a place to point to.
fn unreadable_file_error(path: &Path, error: &FileError, sources: &mut Sources) -> EvalError {
    let span = sources.add_text(path, Arc::from(""));
    let kind = match error {
        FileError::ExceedsLimit(_) => EvalErrorKind::Limit,
        FileError::Missing | FileError::Encrypted | FileError::Other(_) => {
            EvalErrorKind::Unreadable
        }
    };
    let name = path.file_name().unwrap_or_default().display();
    EvalError { kind, span, message: format!("`{name}` cannot be read: {error}") }
}
