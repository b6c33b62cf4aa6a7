//! The result of evaluating a root module, and the questions that it can answer afterwards.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use smol_str::SmolStr;

use super::cache::EvalCache;
use super::frame::Frame;
use super::module_tree::ModuleTree;
use super::query::{Answer, Aspect, Input, Query, QueryKind};
use super::run::Run;
use super::scenario::Question;
use crate::address::{Address, ModulePath, ProviderAddress};
use crate::ast::Expr;
use crate::evaluation::{
    Backend, EvalError, Import, Instance, Module, ModuleCall, Move, OtherResource, Provider,
    Removal, ResourceBlock,
};
use crate::host::Inputs;
use crate::overlay::Overlay;
use crate::resolver::ResourceResolver;
use crate::sharing::Batches;
use crate::sources::Sources;
use crate::span::SourceFile;
use crate::symbol::Symbol;
use crate::value::Value;

/// An evaluated root module. The [`ResourceResolver`] selects which resources are evaluated.
#[derive(Clone, Debug, Default)]
pub struct Evaluation {
    pub root: PathBuf,
    /// Every instance of every selected block. An instance that an edit did not touch keeps its
    /// `Arc`. A batch holds whole blocks, either of one file in one module instance or of several
    /// small called modules.
    pub instances: Batches<Arc<Instance>>,
    /// Every selected block in every module instance, even a block with no instances.
    pub resources: Batches<ResourceBlock>,
    /// Every module instance, the root first.
    pub modules: Batches<Module>,
    /// Every module call, even one with no instances. A call comes before the calls inside it.
    pub calls: Batches<ModuleCall>,
    /// The selected `provider` blocks. A block that an edit did not touch keeps its `Arc`.
    pub providers: Vec<Arc<Provider>>,
    /// The provider configurations that managed instances use, whether or not they have a block.
    pub used_providers: BTreeSet<ProviderAddress>,
    pub moves: Vec<Move>,
    pub removals: Vec<Removal>,
    pub imports: Vec<Import>,
    /// The managed blocks that are not selected, once for each module instance.
    pub other_resources: Batches<OtherResource>,
    pub backend: Option<Backend>,
    /// The versions in the lock file, by [`ProviderAddress::source`].
    pub provider_versions: BTreeMap<SmolStr, String>,
    /// The variable files in and below the root that Terraform would load only with a `-var-file`
    /// that was not given.
    pub unloaded_var_files: Vec<PathBuf>,
    /// The variable files that Terraform loads, and that are encrypted in this checkout.
    pub encrypted_var_files: Vec<PathBuf>,
    /// All errors, syntax errors included, sorted by file and position.
    pub errors: Vec<EvalError>,
    /// Resolves every span in this evaluation.
    pub sources: Sources,
    pub cache: Arc<EvalCache>,
}

impl Evaluation {
    /// Evaluates `expr` in a module instance, without any I/O. `instance` gives `count` and `each`
    /// their values.
    pub fn value_of(
        &self,
        module: &ModulePath,
        instance: Option<&Address>,
        expr: &Expr,
        resources: &dyn ResourceResolver,
    ) -> Value {
        let cache = &self.cache;
        let mut sources = self.sources.clone();
        let mut run =
            Run::new(&cache.root, &cache.inputs, &cache.file_reads, resources, &mut sources, cache);
        let mut frame = Frame::new(&mut run, Arc::new(module.clone()));
        if let Some(address) = instance {
            frame.enter_instance(&symbol_of(address), &address.key);
        }
        frame.eval(expr)
    }

    pub fn inputs(&self) -> &Inputs {
        &self.cache.inputs
    }

    /// Returns the file that stands for the unit as a whole. The root module of a wrapper's unit
    /// may be shared or downloaded, so there it is the wrapper's file.
    pub fn first_file(&self) -> Option<&Arc<SourceFile>> {
        match self.overlay() {
            Some(overlay) => self.sources.source(&overlay.file),
            None => Some(&self.modules.first()?.files.first()?.source),
        }
    }

    /// Returns the folder that the user knows the unit by.
    pub fn unit_folder(&self) -> &Path {
        self.overlay().map_or(&self.root, Overlay::folder)
    }

    pub fn overlay(&self) -> Option<&Overlay> {
        self.cache.inputs.overlay.as_deref()
    }

    /// Returns the root module's variables in no particular order, or `None` if a syntax error may
    /// hide some.
    pub fn variable_names(&self) -> Option<impl Iterator<Item = &str>> {
        let root = self.cache.modules.get(&self.root)?;
        if root.has_syntax_errors() {
            return None;
        }
        Some(root.variable_names())
    }

    /// Returns the instances whose [`ResourceResolver::revision_of`] was read, in no particular
    /// order.
    pub fn instances_to_refresh(&self) -> impl Iterator<Item = &Instance> {
        self.cache.memos.recurring.iter().filter_map(|memo| match &memo.query.kind {
            QueryKind::Input(Input::InstanceRevision(address)) => self.memoized_instance(address),
            _ => None,
        })
    }

    /// Whether other variables could have other code evaluated. In a scenario, it tells whether
    /// another scenario could.
    pub fn has_switches(&self) -> bool {
        self.questions().next().is_some()
    }

    /// Lists the literals that a scenario has compared unknown values with, in no order.
    pub fn compared_literals(&self) -> impl Iterator<Item = &SmolStr> {
        self.questions().filter_map(|question| match question {
            Question::Equals(literal) => Some(literal),
            Question::ForcesBlocks | Question::IsSet(_) => None,
        })
    }

    /// Lists the switches that a scenario has been asked about, in no order.
    pub fn switches(&self) -> impl Iterator<Item = &SmolStr> {
        self.questions().filter_map(|question| match question {
            Question::IsSet(switch) => Some(switch),
            Question::ForcesBlocks | Question::Equals(_) => None,
        })
    }

    /// Whether the commands that make no plan need the variables too.
    pub fn needs_early_variables(&self) -> bool {
        self.cache
            .modules
            .values()
            .any(|module| module.has_computed_settings || module.has_computed_source())
    }

    /// Lists the version constraints that any of the modules has for a provider.
    pub fn version_constraints<'a>(&'a self, source: &'a str) -> impl Iterator<Item = &'a str> {
        self.cache.modules.values().flat_map(move |module| {
            let constraints = module.version_constraints.iter();
            let own = constraints.filter(move |(name, _)| module.source_of(name) == source);
            own.map(|(_, constraint)| constraint.as_str())
        })
    }

    /// Lists the sources of the providers that any of the modules requires.
    pub fn required_providers(&self) -> impl Iterator<Item = &SmolStr> {
        self.cache.modules.values().flat_map(|module| module.required_providers.values())
    }

    /// Returns the files that the result depends on, missing ones included.
    pub fn paths_read(&self) -> impl Iterator<Item = &Path> {
        let of_wrapper = self.overlay().into_iter().flat_map(|overlay| overlay.sources.paths());
        self.cache.file_reads.paths().chain(of_wrapper)
    }

    fn questions(&self) -> impl Iterator<Item = &Question> {
        self.cache.memos.recurring.iter().filter_map(|memo| match &memo.query.kind {
            QueryKind::Input(Input::Scenario(question)) => Some(question),
            _ => None,
        })
    }

    fn memoized_instance(&self, address: &Address) -> Option<&Instance> {
        let query = Query {
            module: Arc::new(address.module.clone()),
            kind: QueryKind::Declared(symbol_of(address), Aspect::Instance(address.key.clone())),
        };
        match &self.cache.memos.get(&query)?.answer {
            Answer::Instance(instance) => Some(instance),
            _ => None,
        }
    }
}

pub(super) fn symbol_of(address: &Address) -> Symbol {
    Symbol::Resource(address.mode, address.resource_type.clone(), address.name.clone())
}

impl From<ModuleTree> for Evaluation {
    fn from(tree: ModuleTree) -> Evaluation {
        let tree = tree.finish();
        Evaluation {
            instances: tree.instances.batches,
            resources: tree.resources.batches,
            other_resources: tree.other_resources.batches,
            modules: tree.modules.batches,
            calls: tree.calls.batches,
            providers: tree.providers,
            used_providers: tree.used_providers,
            moves: tree.moves,
            removals: tree.removals,
            imports: tree.imports,
            ..Evaluation::default()
        }
    }
}
