//! Checks the code that a unit's variables switch off.
//!
//! Each module of the repository is checked by itself, once for all units that call it. A unit then
//! keeps the faults that its own analysis could not see.

mod scenarios;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubetf_analysis::coverage::{self, BlockCoverage, BlockId};
use kubetf_analysis::switched_off::Fault;
use kubetf_analysis::{Analysis, ClusterBinding, Finding, Skip};
use kubetf_hcl::{Address, ByAddress, Evaluation, InstanceKey, Location, ModulePath, Span};
use kubetf_kubernetes::{ClusterRequests, Gvk};
use rustc_hash::FxHashMap;

pub use self::scenarios::ScenarioCache;
use self::scenarios::{CheckedModule, Context, local_calls};
use crate::repository::Repository;
use crate::spec::UnitSpec;

/// This ends the message of a finding that no instance has yet.
pub const SWITCHED_OFF_SUFFIX: &str = " (in code that is switched off)";

#[derive(Default)]
pub(crate) struct SwitchedOff {
    /// There is one batch for each finding.
    pub findings: Vec<ByAddress<[Finding]>>,
    /// The findings come from other evaluations than the unit's, which cannot locate them.
    pub locations: FxHashMap<Span, Location>,
    /// The blocks that have no instance in the unit. Their skips have the unit's addresses.
    pub blocks: BTreeMap<BlockId, BlockCoverage>,
    modules: Vec<Arc<CheckedModule>>,
}

impl SwitchedOff {
    pub fn check(analysis: &Analysis, spec: &UnitSpec, repository: &Repository) -> SwitchedOff {
        let evaluation = &analysis.input.evaluation;
        let mut off = SwitchedOff::default();
        if !evaluation.has_switches() {
            return off;
        }

        let context = Context::of(analysis, spec);
        let blocks_on = coverage::of(analysis);
        let mut seen = BTreeSet::new();
        let mut pending = own_modules(evaluation);
        while let Some((path, folder)) = pending.pop_front() {
            if !seen.insert(folder.clone()) {
                continue;
            }
            let module = check_module(&folder, &context, analysis, repository);
            for (name, called) in &module.calls {
                pending.push_back((path.child(name.clone(), InstanceKey::None), called.clone()));
            }
            for fault in &module.faults {
                off.add_fault(fault, &path, analysis);
            }
            for (id, block) in module.blocks.iter().filter(|(id, _)| !blocks_on.contains_key(id)) {
                let skip = block.skip.clone().map(|skip| Skip {
                    address: skip.address.as_ref().map(|own| within(&path, own)),
                    ..skip
                });
                off.blocks.insert(id.clone(), BlockCoverage { level: block.level, skip });
            }
            off.modules.push(module);
        }
        off
    }

    pub fn reads(&self, real: &Path) -> bool {
        self.modules.iter().any(|module| module.dependencies.contains(real))
    }

    /// What each of the unit's clusters is asked for: the schemas of the custom kinds.
    pub fn requests(&self) -> Option<Arc<ClusterRequests>> {
        let kinds = self.modules.iter().flat_map(|module| &module.custom_kinds);
        let kinds: BTreeSet<Gvk> = kinds.cloned().collect();
        (!kinds.is_empty()).then(|| Arc::new(ClusterRequests { kinds, ..Default::default() }))
    }

    fn add_fault(&mut self, fault: &Fault, module: &ModulePath, analysis: &Analysis) {
        let is_known = |location: &Location| location.is_same_place(&fault.location);
        if self.locations.values().any(is_known) || is_judged_by(analysis, fault) {
            return;
        }
        let mut finding = fault.finding.clone();
        if let Some(address) = &finding.address {
            finding.address = Some(within(module, address));
            finding.message += SWITCHED_OFF_SUFFIX;
        }
        self.locations.insert(finding.span, fault.location.clone());
        self.findings.push(ByAddress::from_iter([finding]));
    }
}

/// Lists the repository's own modules that the unit calls, whether or not a call has instances.
fn own_modules(evaluation: &Evaluation) -> VecDeque<(ModulePath, PathBuf)> {
    let mut seen = BTreeSet::new();
    let on = evaluation.modules.iter().filter(|module| !module.is_remote);
    let mut modules: VecDeque<_> = on
        .filter(|module| seen.insert(module.folder.as_path()))
        .map(|module| (module.path.clone(), module.folder.clone()))
        .collect();
    for (call, folder) in local_calls(evaluation).filter(|(_, folder)| seen.insert(folder)) {
        modules.push_back((call.caller.child(call.name.clone(), InstanceKey::None), folder.into()));
    }
    modules
}

/// The first check tells which schemas to take from the unit's clusters.
fn check_module(
    folder: &Path,
    context: &Context,
    analysis: &Analysis,
    repository: &Repository,
) -> Arc<CheckedModule> {
    let sources = &analysis.input.evaluation.sources;
    let module = repository.scenarios.check(folder, context, sources, repository);
    let mut served = Vec::new();
    for binding in analysis.input.bindings.values() {
        if let ClusterBinding::Bound { snapshot, .. } = binding
            && let Some(catalog) = &snapshot.catalog
        {
            served.extend(module.custom_kinds.iter().filter_map(|gvk| catalog.api_resource(gvk)));
        }
    }
    if served.is_empty() {
        return module;
    }
    repository.scenarios.check(folder, &context.with_schemas(served), sources, repository)
}

/// Whether the unit's own analysis has seen the same text. Its verdict stands, since it knows more.
fn is_judged_by(analysis: &Analysis, fault: &Fault) -> bool {
    let sources = &analysis.input.evaluation.sources;
    let is_at = |span, place: &Location| {
        sources.locate(span).is_some_and(|location| location.is_same_place(place))
    };
    if analysis
        .findings
        .iter()
        .any(|finding| finding.code == fault.finding.code && is_at(finding.span, &fault.location))
    {
        return true;
    }
    let Some(header) = &fault.header else { return false };
    let mut objects = analysis.objects.iter();
    objects.any(|object| is_at(object.header(), header) && fault.is_also_in(object))
}

fn within(module: &ModulePath, address: &Address) -> Address {
    let steps = module.0.iter().chain(&address.module.0).cloned();
    Address { module: ModulePath(steps.collect()), ..address.without_key() }
}
