//! What the files of one folder declare, before anything is evaluated.

pub(crate) mod calls;
mod json;
mod overrides;
pub(crate) mod statements;
pub(crate) mod variable_files;

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use self::json::IsBlock;
use self::statements::{literal, provider_name};
use crate::address::{ResourceMode, provider_source};
use crate::ast::{Block, ExprKind, File};
use crate::evaluation::{Problem, ProblemKind};
use crate::files::{Files, is_json, is_override};
use crate::host::{FolderEntry, Unreadable};
use crate::sources::Sources;
use crate::span::Span;

#[derive(Debug, Default)]
pub(crate) struct Declarations {
    pub folder: PathBuf,
    pub files: Vec<Arc<File>>,
    pub problems: Vec<Problem>,
    /// In the order of files and lines, without the locals.
    pub symbols: Vec<Symbol>,
    /// `moved`, `removed` and `import` blocks.
    pub statements: Vec<Arc<Block>>,
    /// A `backend` or `cloud` block.
    pub backend: Option<Arc<Block>>,
    /// From local name to source.
    required_providers: BTreeMap<SmolStr, SmolStr>,
    blocks: FxHashMap<Symbol, Declared>,
    unreadable: Vec<(PathBuf, Unreadable)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Symbol {
    Variable(SmolStr),
    Local(SmolStr),
    Output(SmolStr),
    Call(SmolStr),
    Resource(ResourceMode, SmolStr, SmolStr),
    Provider(ProviderName),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ProviderName {
    pub name: SmolStr,
    pub alias: Option<SmolStr>,
}

/// As an expression names it.
impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Symbol::Variable(name) => write!(f, "var.{name}"),
            Symbol::Local(name) => write!(f, "local.{name}"),
            Symbol::Output(name) => write!(f, "output.{name}"),
            Symbol::Call(name) => write!(f, "module.{name}"),
            Symbol::Resource(ResourceMode::Managed, resource_type, name) => write!(f, "{resource_type}.{name}"),
            Symbol::Resource(ResourceMode::Data, resource_type, name) => write!(f, "data.{resource_type}.{name}"),
            Symbol::Provider(provider) => write!(f, "provider.{}", provider.name),
        }
    }
}

#[derive(Debug)]
struct Declared {
    block: Arc<Block>,
    /// What `block` was made from, unless it stands in a file as it is.
    parts: Vec<Arc<Block>>,
}

impl Declarations {
    /// Gives `previous` back if no file has changed, and otherwise keeps the `Arc` of each unchanged block.
    pub fn load(
        folder: &Path,
        files: &mut Files<'_>,
        sources: &mut Sources,
        is_block: IsBlock<'_>,
        previous: Option<&Arc<Declarations>>,
    ) -> Result<Arc<Declarations>, Unreadable> {
        let mut module = Declarations { folder: folder.to_owned(), ..Declarations::default() };
        for name in configuration_files(&files.list(folder)?) {
            let path = folder.join(name);
            match files.configuration(&path) {
                Ok(text) => module.files.push(sources.parse(&path, text)),
                Err(why) => module.unreadable.push((path, why)),
            }
        }
        if let Some(previous) = previous
            && same_arcs(&previous.files, &module.files)
            && previous.unreadable == module.unreadable
        {
            return Ok(previous.clone());
        }
        module.collect_blocks();
        for (symbol, declared) in module.blocks.iter_mut().filter(|(_, declared)| !declared.parts.is_empty()) {
            declared.block = match previous.and_then(|previous| previous.blocks.get(symbol)) {
                Some(before) if same_arcs(&before.parts, &declared.parts) => before.block.clone(),
                _ => combine(&declared.parts, sources, is_block),
            };
        }
        module.problems = module.files.iter().flat_map(|file| syntax_problems(file)).collect();
        module.problems.extend(module.unreadable.iter().map(|(path, why)| unreadable_problem(path, why, sources)));
        Ok(Arc::new(module))
    }

    pub fn block(&self, symbol: &Symbol) -> Option<&Arc<Block>> {
        self.blocks.get(symbol).map(|declared| &declared.block)
    }

    /// Whether a syntax error or an unreadable file may hide blocks.
    pub fn is_damaged(&self) -> bool {
        !self.problems.is_empty()
    }

    pub fn source_of(&self, local_name: &str) -> SmolStr {
        self.required_providers.get(local_name).cloned().unwrap_or_else(|| provider_source(local_name))
    }

    /// This module's name for a provider that a module below it calls `preferred`.
    pub fn local_name(&self, source: &str, preferred: &str) -> Option<SmolStr> {
        let required = self.required_providers.keys().map(SmolStr::as_str);
        let mut names = [preferred].into_iter().chain(required).chain(source.rsplit('/').next());
        names.find(|name| self.source_of(name) == source).map(SmolStr::new)
    }

    fn collect_blocks(&mut self) {
        let count = self.files.iter().map(|file| file.body.blocks.len()).sum();
        self.blocks.reserve(count);
        self.symbols.reserve(count);
        let mut files = self.files.clone();
        files.sort_by_key(|file| is_override(&file.source.path));
        for file in &files {
            let (is_override, is_json) = (is_override(&file.source.path), is_json(&file.source.path));
            let lowered = |block: &Arc<Block>| if is_json { json::lower(block, &|_, _| false) } else { block.clone() };
            for block in &file.body.blocks {
                match block.kind.text.as_str() {
                    "terraform" => self.add_settings(&lowered(block)),
                    "moved" | "removed" | "import" => self.statements.push(lowered(block)),
                    "locals" => {
                        for attribute in &block.body.attributes {
                            let declared = Declared { block: block.clone(), parts: Vec::new() };
                            self.blocks.insert(Symbol::Local(attribute.name.text.clone()), declared);
                        }
                    }
                    _ => self.declare(block, is_override, is_json),
                }
            }
        }
    }

    fn declare(&mut self, block: &Arc<Block>, is_override: bool, is_json: bool) {
        let Some(symbol) = symbol_of(block) else { return };
        match self.blocks.entry(symbol) {
            Entry::Vacant(entry) => {
                self.symbols.push(entry.key().clone());
                let parts = if is_json { vec![block.clone()] } else { Vec::new() };
                entry.insert(Declared { block: block.clone(), parts });
            }
            Entry::Occupied(entry) if is_override => {
                let declared = entry.into_mut();
                if declared.parts.is_empty() {
                    declared.parts.push(declared.block.clone());
                }
                declared.parts.push(block.clone());
            }
            // Terraform refuses a second declaration, and says so itself.
            Entry::Occupied(_) => {}
        }
    }

    fn add_settings(&mut self, settings: &Block) {
        for block in &settings.body.blocks {
            if matches!(block.kind.text.as_str(), "backend" | "cloud") {
                self.backend = Some(block.clone());
            }
        }
        for requirement in settings.body.blocks_of("required_providers").flat_map(|block| &block.body.attributes) {
            let ExprKind::Object(items) = &requirement.value.kind else { continue };
            let source = items.iter().find(|item| literal(&item.key).is_some_and(|key| key == "source"));
            if let Some(source) = source.and_then(|item| literal(&item.value)) {
                self.required_providers.insert(requirement.name.text.clone(), provider_source(&source));
            }
        }
    }
}

fn symbol_of(block: &Block) -> Option<Symbol> {
    Some(match (block.kind.text.as_str(), block.labels.as_slice()) {
        ("variable", [name]) => Symbol::Variable(name.text.clone()),
        ("output", [name]) => Symbol::Output(name.text.clone()),
        ("module", [name]) => Symbol::Call(name.text.clone()),
        ("resource", [kind, name]) => Symbol::Resource(ResourceMode::Managed, kind.text.clone(), name.text.clone()),
        ("data", [kind, name]) => Symbol::Resource(ResourceMode::Data, kind.text.clone(), name.text.clone()),
        ("provider", [name]) => {
            let alias = block.body.attribute("alias").and_then(|alias| provider_name(&alias.value));
            Symbol::Provider(ProviderName { name: name.text.clone(), alias: alias.map(|alias| alias.name) })
        }
        _ => return None,
    })
}

fn combine(parts: &[Arc<Block>], sources: &Sources, is_block: IsBlock<'_>) -> Arc<Block> {
    let lowered = |block: &Arc<Block>| match sources.locate(block.header) {
        Some(location) if is_json(&location.file.path) => json::lower(block, is_block),
        _ => block.clone(),
    };
    parts[1..].iter().fold(lowered(&parts[0]), |base, part| overrides::merge(&base, &lowered(part)))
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
    names.filter(move |name| is_configuration_file(name) && !tofu_twins.iter().any(|twin| twin == name))
}

pub(crate) fn same_arcs<T>(a: &[Arc<T>], b: &[Arc<T>]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| Arc::ptr_eq(a, b))
}

fn syntax_problems(file: &File) -> impl Iterator<Item = Problem> {
    file.errors.iter().map(Problem::from)
}

/// An empty text stands in for the file, so that the problem has a place in it.
fn unreadable_problem(path: &Path, why: &Unreadable, sources: &mut Sources) -> Problem {
    let span: Span = sources.add_text(path, Arc::from(""));
    let kind = if matches!(why, Unreadable::PastLimit(_)) { ProblemKind::Limit } else { ProblemKind::Unreadable };
    let name = path.file_name().unwrap_or_default().display();
    Problem { kind, span, message: format!("`{name}` cannot be read: {why}") }
}
