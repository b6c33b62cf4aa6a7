//! A unit as another revision of the repository has it. It stands in for the state, so that every
//! check of what apply would do also tells what a change would do, with no state and no cluster.

mod snapshot;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use kubetf_hcl::evaluation::ModuleCall;
use kubetf_hcl::{Address, Evaluation, ProviderAddress};
use kubetf_kubernetes::ObjectRef;
use kubetf_provider::State;
use kubetf_provider::helm::Installed;
use smol_str::SmolStr;

pub(crate) use self::snapshot::{ComparedObject, ComparedRelease};
use crate::analyser::Analysis;
use crate::context::RootContext;

/// The default is a unit that the base does not have, so that all of its objects are new.
#[derive(Default)]
pub struct Base {
    state: Arc<State>,
    /// The releases that were rendered, by their provider's alias and their name.
    installed: BTreeMap<(Option<SmolStr>, ObjectRef), Installed>,
    pub(crate) objects: Vec<ComparedObject>,
    pub(crate) releases: BTreeMap<Address, ComparedRelease>,
    pub(crate) foreign_calls: BTreeMap<String, ForeignCall>,
    pub(crate) has_syntax_errors: bool,
}

/// A call of a module whose code is not in the repository.
#[derive(PartialEq)]
pub(crate) struct ForeignCall {
    pub is_read: bool,
    /// The whole block if the module is not read, and else its `source` and `version`.
    text: String,
}

impl Base {
    /// `analysis` must have had no state and no cluster.
    pub fn of(analysis: &Analysis) -> Base {
        let evaluation = &analysis.input.evaluation;
        let certain = analysis.objects.iter().filter(|object| object.instance().existence_known);
        let applied = certain.filter_map(|object| {
            Some((object.address().clone(), Arc::new(object.desired.as_applied(&object.prepared)?)))
        });
        // An installer that the base has too brings nothing new.
        let others = evaluation.other_resources.iter();
        let others = others.map(|resource| (resource.address.clone(), Arc::default()));

        let mut base = Base {
            state: Arc::new(others.chain(applied).collect()),
            objects: analysis.objects.iter().map(|it| ComparedObject::of(analysis, it)).collect(),
            foreign_calls: foreign_calls(evaluation),
            has_syntax_errors: RootContext::new(&analysis.facts).has_syntax_errors(),
            ..Base::default()
        };
        for release in &analysis.releases {
            let instance = release.instance();
            base.releases.insert(instance.address.clone(), ComparedRelease::of(release));
            if let Some((name, installed)) = release.name.clone().zip(release.as_installed()) {
                base.installed.insert((instance.provider.alias.clone(), name), installed);
            }
        }
        base
    }

    pub fn state(&self) -> &Arc<State> {
        &self.state
    }

    pub(crate) fn installed(&self, provider: &ProviderAddress, release: &ObjectRef) -> Installed {
        let key = (provider.alias.clone(), release.clone());
        self.installed.get(&key).cloned().unwrap_or(Installed::UNSEEN)
    }
}

/// The values are left out, so that no log can show them.
impl fmt::Debug for Base {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Base").finish_non_exhaustive()
    }
}

impl Analysis {
    /// The address that an instance has in the state, or in the base, before any `moved` block.
    pub fn former_address<'a>(&'a self, address: &'a Address) -> &'a Address {
        let state = RootContext::new(&self.facts).state().ok();
        state.and_then(|state| state.instance(address)).map_or(address, |(former, _)| former)
    }
}

/// Gives the calls by their addresses.
pub(crate) fn foreign_calls(evaluation: &Evaluation) -> BTreeMap<String, ForeignCall> {
    let is_downloaded = |call: &ModuleCall| {
        let mut remote = evaluation.modules.iter().filter(|module| module.is_remote);
        remote.any(|module| call.folder.as_ref() == Ok(&module.folder))
    };
    let mut calls = BTreeMap::new();
    for call in evaluation.calls.iter().filter(|call| call.remote_call.is_none()) {
        let spans = match &call.folder {
            Err(_) => vec![call.block.span],
            Ok(_) if call.block.body.attribute("source").is_some() && is_downloaded(call) => {
                let arguments = ["source", "version"].map(|name| call.block.body.attribute(name));
                arguments.into_iter().flatten().map(|argument| argument.value.span).collect()
            }
            Ok(_) => continue,
        };
        let locations: Vec<_> =
            spans.into_iter().filter_map(|span| evaluation.sources.locate(span)).collect();
        let text = locations.iter().flat_map(|at| at.text().split_whitespace()).collect();
        let callers = call.caller.0.iter().map(|step| &step.name);
        let steps: Vec<_> =
            callers.chain([&call.name]).map(|name| format!("module.{name}")).collect();
        calls.insert(steps.join("."), ForeignCall { is_read: call.folder.is_ok(), text });
    }
    calls
}
