//! Checks one module in its scenarios, and keeps the result for every unit that calls it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use kubetf_analysis::coverage::{self, BlockCoverage, BlockId};
use kubetf_analysis::input::Options;
use kubetf_analysis::switched_off::{Fault, Faults, Scenarios};
use kubetf_analysis::{Analyser, Analysis, AnalysisInput, SchemaLibrary, Skip, SkipCause};
use kubetf_hcl::evaluation::ModuleCall;
use kubetf_hcl::{ByAddress, Evaluation, Evaluator, Inputs, Scenario, Sources};
use kubetf_kubernetes::{ApiResource, Gvk, releases};
use kubetf_provider::ResourceValues;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use crate::files::{Access, FileView, PathSet};
use crate::repository::Repository;
use crate::spec::UnitSpec;
use crate::threads::lock;
use crate::unit::offline_bindings;

/// A module's results for older contexts are dropped.
const MAX_CONTEXTS: usize = 8;

/// All that the result depends on, besides the module's files.
#[derive(Clone, PartialEq)]
pub(super) struct Context {
    access: Access,
    options: Arc<Options>,
    schemas: Vec<ByAddress<ApiResource>>,
    library: Option<ByAddress<dyn SchemaLibrary>>,
}

/// Its addresses are relative to the module.
#[derive(Default)]
pub(super) struct CheckedModule {
    pub faults: Vec<Fault>,
    pub blocks: BTreeMap<BlockId, BlockCoverage>,
    /// The name and the folder of each call of another of the repository's modules.
    pub calls: Vec<(SmolStr, PathBuf)>,
    pub custom_kinds: BTreeSet<Gvk>,
    pub dependencies: PathSet,
}

type Entry = (Context, Arc<Mutex<ModuleChecker>>);

#[derive(Default)]
pub struct ScenarioCache(Mutex<FxHashMap<PathBuf, Vec<Entry>>>);

#[derive(Default)]
struct ModuleChecker {
    result: Option<Arc<CheckedModule>>,
    /// An editor keeps these, so that an edit costs only what it changes.
    earlier: BTreeMap<Scenario, (Evaluator, Analyser)>,
}

impl Context {
    pub fn of(analysis: &Analysis, spec: &UnitSpec) -> Context {
        let input = &analysis.input;
        // Code that is off may be meant for a later release, so the newest counts.
        let newest = input.options.kubernetes_minor.max(Some(*releases::known().end()));
        let options = Options {
            kubernetes_minor: newest,
            dry_run: false,
            is_editor: false,
            ..Options::clone(&input.options)
        };
        Context {
            access: spec.access.clone(),
            options: Arc::new(options),
            schemas: input.saved_api_resources.iter().cloned().map(ByAddress).collect(),
            library: input.schema_library.clone(),
        }
    }

    /// Puts these schemas before all others.
    pub fn with_schemas(&self, schemas: Vec<Arc<ApiResource>>) -> Context {
        let schemas = schemas.into_iter().map(ByAddress).chain(self.schemas.iter().cloned());
        Context { schemas: schemas.collect(), ..self.clone() }
    }

    fn input(&self, evaluation: Evaluation) -> AnalysisInput {
        AnalysisInput {
            base: None,
            bindings: offline_bindings(&evaluation, None),
            evaluation: Arc::new(evaluation),
            state: Err("the code is switched off".into()),
            saved_api_resources: self.schemas.iter().map(|schema| schema.0.clone()).collect(),
            schema_library: self.library.clone(),
            charts: Arc::default(),
            neighbours: Arc::default(),
            options: self.options.clone(),
        }
    }
}

impl ScenarioCache {
    pub fn on_files_changed(&self, changed: &PathSet) {
        for (_, checker) in lock(&self.0).values().flatten() {
            lock(checker).result.take_if(|result| !result.dependencies.is_disjoint(changed));
        }
    }

    pub fn clear(&self) {
        lock(&self.0).clear();
    }

    /// The files in `parsed` are not parsed again.
    pub(super) fn check(
        &self,
        folder: &Path,
        context: &Context,
        parsed: &Sources,
        repository: &Repository,
    ) -> Arc<CheckedModule> {
        let checker = self.checker(folder, context);
        let mut checker = lock(&checker);
        if let Some(result) = &checker.result {
            return result.clone();
        }
        let result = Arc::new(checker.check(folder, context, parsed, repository));
        checker.result.insert(result).clone()
    }

    fn checker(&self, folder: &Path, context: &Context) -> Arc<Mutex<ModuleChecker>> {
        let mut modules = lock(&self.0);
        let entries = modules.entry(folder.into()).or_default();
        if let Some((_, checker)) = entries.iter().find(|(known, _)| known == context) {
            return checker.clone();
        }
        entries.truncate(MAX_CONTEXTS - 1);
        entries.insert(0, (context.clone(), Arc::default()));
        entries[0].1.clone()
    }
}

impl ModuleChecker {
    fn check(
        &mut self,
        folder: &Path,
        context: &Context,
        parsed: &Sources,
        repository: &Repository,
    ) -> CheckedModule {
        let view = FileView::new(&repository.files, &context.access);
        let values = ResourceValues::new(None);
        let mut earlier = std::mem::take(&mut self.earlier);
        let mut last = (Evaluator::reusing(parsed), Analyser::of_text());
        let mut module = CheckedModule::default();

        let mut scenarios = Scenarios::default();
        let mut faults = Faults::default();
        while let Some(scenario) = scenarios.next() {
            last = earlier.remove(&scenario).unwrap_or(last);
            let (evaluator, analyser) = &mut last;
            let inputs = Inputs { scenario: Some(scenario.clone()), ..Inputs::default() };
            let evaluation = evaluator.evaluate(folder, &inputs, &view, &values);
            scenarios.learn_from(&evaluation);
            let analysis = analyser.analyse(context.input(evaluation));
            faults.add(&analysis, &scenario);
            module.add(&analysis, &scenario);
            if repository.is_editor() {
                self.earlier.insert(scenario, last.clone());
            }
        }
        module.faults = faults.finish();
        module.dependencies = view.into_dependencies();
        module
    }
}

impl CheckedModule {
    fn add(&mut self, analysis: &Analysis, scenario: &Scenario) {
        let evaluation = &analysis.input.evaluation;
        if *scenario == Scenario::AllBlocks {
            let calls = local_calls(evaluation).filter(|(call, _)| call.caller.is_root());
            self.calls = calls.map(|(call, folder)| (call.name.clone(), folder.into())).collect();
        }
        for object in analysis.objects.iter().filter(|object| !object.is_release()) {
            if object.api_resource.as_ref().is_none_or(|kind| kind.is_custom) {
                self.custom_kinds.extend(object.gvk().cloned());
            }
        }

        for (id, mut block) in coverage::of(analysis) {
            let is_better = self.blocks.get(&id).is_none_or(|known| known.level < block.level);
            if id.folder == evaluation.root && is_better {
                block.skip = block.skip.map(while_off);
                self.blocks.insert(id, block);
            }
        }
    }
}

/// A scenario's own reason would speak of variables that the user has not left unknown.
fn while_off(skip: Skip) -> Skip {
    let is_release = skip.address.as_ref().is_some_and(kubetf_provider::yields_many_objects);
    let unchecked = match skip.cause {
        _ if is_release => "its values are not checked",
        SkipCause::UnknownObject => "its manifest is not known",
        SkipCause::NoSchema => {
            let (what, advice) = skip.reason.split_once(": ").unwrap_or((&skip.reason, ""));
            let advice = if advice.contains("kubetf fetch") { ": run `kubetf fetch`" } else { "" };
            return Skip { reason: format!("it is switched off, and {what}{advice}"), ..skip };
        }
        _ => return skip,
    };
    let reason =
        format!("it is switched off, so {unchecked}: switch it on with --var or --var-file");
    Skip { reason, cause: SkipCause::SwitchedOff, is_partial: is_release, ..skip }
}

/// Lists the calls of the repository's own modules, each with the called folder.
pub(super) fn local_calls(evaluation: &Evaluation) -> impl Iterator<Item = (&ModuleCall, &Path)> {
    evaluation.calls.iter().filter_map(|call| {
        let source = evaluation.sources.locate(call.block.body.attribute("source")?.value.span)?;
        let is_local = call.remote_call.is_none() && source.text().starts_with("\".");
        Some((call, call.folder.as_deref().ok().filter(|_| is_local)?))
    })
}
