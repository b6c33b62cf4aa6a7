//! The engine that runs the checks. It keeps its results from one analysis to the next, and
//! computes again only those that depend on something that has changed.

mod batch;
mod checked_batch;
mod early;
mod entry;
mod lookup;
mod output;
mod releases;
mod results;
#[cfg(test)]
mod tests;
mod unfiltered;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use kubetf_finding::{Finding, Skip};
use kubetf_hcl::{Address, Batches, Evaluation, Instance, ProviderAddress, Span};
use kubetf_kubernetes::ClusterRequests;
use kubetf_provider::helm::{HelmOptions, Release};
use kubetf_provider::refresh::{RefreshResult, RefreshResults};
use kubetf_provider::{DesiredObject, ProviderVersion, ResourceValues};

use self::batch::Batch;
use self::checked_batch::CheckedBatch;
use self::output::{Output, OutputBuilder};
use self::releases::Releases;
use crate::check::{Check, CheckFn, CheckInputs, Deletion};
use crate::checked_object::CheckedObject;
use crate::checks::{CHECKS, TEXT_CHECKS};
use crate::context::{KnownResource, RootContext};
use crate::dependency::Dependencies;
use crate::input::{AnalysisInput, Connection, Options};
use crate::neighbours::Question;
use crate::object::{Object, title_without_name};
use crate::object_index::ObjectIndex;
use crate::object_reads::ObjectReadIndex;
use crate::refresh;
use crate::report::Report;
use crate::root_facts::RootFacts;
use crate::targets::{self, Target};

/// Each pass follows a change one step further along a chain of triggers and data sources.
const MAX_REFRESH_PASSES: usize = 64;

#[derive(Debug)]
pub struct Analysis {
    pub input: AnalysisInput,
    pub objects: Batches<Arc<CheckedObject>>,
    /// The findings are in the order of files and positions. Each file has one batch, which stays
    /// the same for as long as none of its findings changes or moves.
    pub findings: Batches<Finding>,
    pub skipped: Batches<Skip>,
    /// The number of objects that were checked against a schema.
    pub checked: usize,
    /// What the analysis wants to know of the clusters. The caller fetches it and analyses again.
    pub requests: RequestsByConnection,
    /// The Helm releases. Each has the render that it wants, if it wants one.
    pub releases: Vec<Arc<Release>>,
    /// The objects in the state that have left the configuration, and that apply deletes.
    pub deleted: Vec<DeletedObject>,
    pub(crate) deleted_targets: Arc<[Arc<Target>]>,
    /// What the analysis wants to know of other units.
    pub(crate) questions: Batches<Question>,
    pub(crate) facts: Arc<RootFacts>,
    /// What a plan's refresh would find, for the next evaluation.
    refresh: RefreshResults,
    checked_batches: Vec<Arc<CheckedBatch>>,
    indexes: lookup::Indexes,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DeletedObject {
    pub address: Address,
    /// Tells apart the objects of one resource instance.
    pub index: usize,
    /// The object as a list names it.
    pub title: String,
}

impl DeletedObject {
    fn of(Deletion { object, object_ref, .. }: &Deletion<'_>) -> DeletedObject {
        let title = if object.has_sensitive_name() {
            title_without_name(&object_ref.gvk.kind, &object.address)
        } else {
            object_ref.to_string()
        };
        DeletedObject { address: object.address.clone(), index: object.index, title }
    }
}

/// A connection's requests come in parts, and each part keeps its `Arc` through edits elsewhere.
pub type RequestsByConnection = BTreeMap<Connection, Vec<Arc<ClusterRequests>>>;

impl Analysis {
    /// Works out the objects of the wanted instances alone, and runs no check.
    pub(crate) fn of_instances(
        input: AnalysisInput,
        is_wanted: impl Fn(&Instance) -> bool,
    ) -> Analysis {
        let wanted = input.evaluation.instances.iter().filter(|instance| is_wanted(instance));
        let instances = Batches::from_iter([&wanted.cloned().collect()]);

        let setup = Setup { checks: &[], ..Setup::default() };
        Analyser { setup, ..Analyser::default() }.analyse(input.with_instances(instances))
    }

    /// The objects that are written in a file, wholly or in part, and the others of their batches.
    pub fn objects_near<'a>(&'a self, path: &Path) -> impl Iterator<Item = &'a CheckedObject> {
        let sources = &self.input.evaluation.sources;
        let near = self.checked_batches.iter().filter(move |batch| batch.includes(path, sources));
        near.flat_map(|batch| &batch.objects).map(Arc::as_ref)
    }

    /// The release that an object is, or that has rendered it.
    pub fn release_of(&self, object: &Object) -> Option<&Arc<Release>> {
        self.releases.iter().find(|release| release.instance().address == *object.address())
    }

    /// The `resource` line that brings an object. A rendered object has that of its release.
    pub fn header_of(&self, object: &Object) -> Span {
        match object.desired.rendered().and_then(|_| self.release_of(object)) {
            Some(release) => release.instance().block.header,
            None => object.header(),
        }
    }

    /// The resources that a Role of this provider configuration could name.
    pub fn known_resources(&self, provider: &ProviderAddress) -> Vec<KnownResource<'_>> {
        RootContext::new(&self.facts).known_resources(provider)
    }

    /// The objects of the chart of the release at this address.
    pub fn rendered_objects(&self, address: &Address) -> &[Arc<CheckedObject>] {
        let mut batches = self.checked_batches.iter().map(|batch| &*batch.objects);
        let is_of_release = |first: &CheckedObject| {
            first.desired.rendered().is_some() && first.address() == address
        };
        batches
            .find(|objects| objects.first().is_some_and(|first| is_of_release(first)))
            .unwrap_or_default()
    }
}

/// Each unit has an analyser of its own. A clone is cheap, and starts with all the results so far.
#[derive(Clone, Debug, Default)]
pub struct Analyser {
    setup: Setup,
    /// The facts of the last analysis, to tell what has changed since.
    facts: Option<Arc<RootFacts>>,
    /// The resource instances, a few dozen to a batch, with their objects and results.
    batches: Vec<Arc<Batch>>,
    /// The Helm releases, each with a batch for the objects of its chart.
    releases: Releases,
    object_index: ObjectIndex,
    object_reads: ObjectReadIndex,
    report: Report,
}

/// What the engine runs. Its own tests replace these.
#[derive(Clone, Copy, Debug)]
struct Setup {
    checks: &'static [Check],
    desired_objects: fn(&Arc<Instance>, ProviderVersion, &HelmOptions) -> Vec<DesiredObject>,
}

impl Default for Setup {
    fn default() -> Setup {
        Setup { checks: CHECKS, desired_objects: kubetf_provider::desired_objects }
    }
}

impl Analyser {
    /// Makes an analyser that checks only each object's text, for code that is switched off.
    pub fn of_text() -> Analyser {
        Analyser { setup: Setup { checks: TEXT_CHECKS, ..Setup::default() }, ..Analyser::default() }
    }

    /// Runs every check on one root module, with its variables, state and clusters.
    ///
    /// The result is the same as a new analyser would give, but most of it comes from the last
    /// call. The resource instances are cached in batches of neighbouring blocks. Whatever is
    /// computed for a batch records the inputs that it reads, and the batch is stale once one of
    /// those changes.
    pub fn analyse(&mut self, input: AnalysisInput) -> Analysis {
        self.start_afresh_if_options_differ(&input.options);

        // Keep the batches whose instances are unchanged, and find the desired objects of the rest.
        self.batches = batch::reuse_batches(std::mem::take(&mut self.batches), &input, self.setup);

        // The facts are the inputs that many objects share: the state, the clusters, the CRDs, the
        // `import` blocks and so on. `changed` lists those that differ from the last call. The Helm
        // releases are worked out on the way, since their CRDs are among the facts.
        let (facts, mut changed) = self.update_facts(&input);

        // In each stale batch, join the desired objects with their schemas, state and live objects.
        batch::update_objects(
            stale_batches(&mut self.batches, &mut self.releases, &changed),
            &facts,
            &changed,
        );

        // Checks search two indexes: of all objects, and of the expressions that read an object.
        // The entries that change in them are added to `changed`, which can make more batches
        // stale.
        let objects = self.all_batches().map(|batch| &batch.objects).collect();
        self.object_index.update(objects, &facts, &mut changed);
        self.object_reads.update(&input.evaluation, &mut changed);
        self.update_deleted_targets(&facts, &mut changed);

        // Run all checks on a new object. On an old one, run only those whose inputs have changed.
        let inputs = CheckInputs::new(&facts, &self.object_index, &self.object_reads);
        let stale = stale_batches(&mut self.batches, &mut self.releases, &changed);
        batch::update_checks(stale, &inputs, self.setup.checks, &changed);

        // The checks of the root module as a whole run every time.
        let checked_objects = self.all_batches().map(|batch| &batch.checked.objects).collect();
        let root = analyse_root(&inputs, self.setup.checks, &checked_objects, &self.releases);

        self.assemble(input, facts, checked_objects, root)
    }

    /// Analyses, and then evaluates and analyses again for as long as the analysis tells `values`
    /// something new about a trigger or a data source. `input` must hold the evaluation that
    /// `values` gives now.
    pub fn analyse_and_refresh(
        &mut self,
        input: AnalysisInput,
        values: &mut ResourceValues,
        mut evaluate: impl FnMut(&ResourceValues) -> Arc<Evaluation>,
    ) -> Analysis {
        let mut analysis = self.analyse(input);
        for _ in 0..MAX_REFRESH_PASSES {
            if !values.refresh(&analysis.refresh) {
                break;
            }
            analysis =
                self.analyse(AnalysisInput { evaluation: evaluate(values), ..analysis.input });
        }
        analysis
    }

    /// Any result may depend on the options, so other options leave nothing to reuse.
    fn start_afresh_if_options_differ(&mut self, options: &Options) {
        if self.facts.as_ref().is_some_and(|facts| *facts.options != *options) {
            *self = Analyser { setup: self.setup, ..Analyser::default() };
        }
    }

    /// Joins the outputs of all batches and of the root module. The report leaves out the findings
    /// that a comment ignores, or that another finding hides.
    fn assemble(
        &mut self,
        input: AnalysisInput,
        facts: Arc<RootFacts>,
        objects: Batches<Arc<CheckedObject>>,
        root: RootResults,
    ) -> Analysis {
        let mut outputs: Vec<&Output> =
            self.batches.iter().chain(&self.releases.batches).map(|batch| &*batch.output).collect();
        outputs.push(&root.output);
        let placed = outputs.iter().flat_map(|output| &output.placed);
        let findings = self.report.update(placed, &input.evaluation.sources);
        Analysis {
            input,
            objects,
            findings,
            skipped: output::all_skips(&outputs),
            checked: outputs.iter().map(|output| output.checked).sum(),
            requests: output::all_requests(&outputs),
            releases: self.releases.iter().cloned().collect(),
            deleted: root.deleted,
            deleted_targets: self.object_index.deleted_targets().clone(),
            questions: outputs.iter().map(|output| &output.questions).collect(),
            facts,
            refresh: with_outdated_state(root.refresh, &outputs),
            checked_batches: self.all_batches().map(|batch| batch.checked.clone()).collect(),
            indexes: lookup::Indexes::default(),
        }
    }

    /// The root module's own checks request the live objects that this reads.
    fn update_deleted_targets(&mut self, facts: &RootFacts, changed: &mut Dependencies) {
        let inputs = CheckInputs::new(facts, &self.object_index, &self.object_reads);
        let deleted = targets::of_deletions(&inputs.context());
        self.object_index.set_deleted_targets(deleted, changed);
    }

    fn all_batches(&self) -> impl Iterator<Item = &Arc<Batch>> {
        self.batches.iter().chain(&self.releases.batches)
    }

    fn update_facts(&mut self, input: &AnalysisInput) -> (Arc<RootFacts>, Dependencies) {
        let previous = self.facts.take();
        let mut facts = RootFacts::new(input, previous.as_deref());
        let releases = self.batches.iter().flat_map(|batch| &batch.desired_releases).collect();
        let have_clusters_changed =
            previous.as_ref().is_none_or(|previous| facts.has_other_clusters(previous));
        self.releases.update(releases, input, &facts, have_clusters_changed);

        // A resource's own CRD comes last, and so wins over a chart's.
        let batches = self.releases.batches.iter().chain(&self.batches);
        let definitions = batches.clone().flat_map(|batch| &batch.definitions);
        let unreadable = batches.clone().find_map(|batch| batch.unreadable.as_ref());
        facts.add_objects(input, definitions, unreadable, self.releases.iter());
        let facts = Arc::new(facts);
        self.facts = Some(facts.clone());

        // In the first analysis every batch is new, so no change needs to be listed.
        let changed = previous.map(|previous| facts.changes_since(&previous)).unwrap_or_default();
        (facts, changed)
    }
}

/// A batch that a clone of the analyser shares is copied before it is changed.
fn stale_batches<'a>(
    batches: &'a mut [Arc<Batch>],
    releases: &'a mut Releases,
    changed: &Dependencies,
) -> Vec<&'a mut Batch> {
    let batches = batches.iter_mut().chain(&mut releases.batches);
    batches.filter(|batch| batch.is_stale(changed)).map(Arc::make_mut).collect()
}

struct RootResults {
    output: Output,
    deleted: Vec<DeletedObject>,
    refresh: RefreshResults,
}

fn analyse_root(
    inputs: &CheckInputs<'_>,
    checks: &[Check],
    objects: &Batches<Arc<CheckedObject>>,
    releases: &Releases,
) -> RootResults {
    let cx = inputs.context();
    for check in checks {
        if let CheckFn::Root(run) = check.run {
            run(&cx);
        }
    }
    let deleted = cx.deletions().iter().map(DeletedObject::of).collect();
    let refresh = refresh::predict(&cx, objects);

    let clusters = cx.clusters();
    let mut builder = OutputBuilder::new(RootContext::new(inputs.facts()));
    builder.add_unranked(&cx.finish(), None);
    for reads in &releases.reads {
        builder.add_reads(reads);
    }
    let mut output = builder.finish();
    output.requests.extend_from_slice(&clusters.requests);
    RootResults { output, deleted, refresh }
}

fn with_outdated_state(mut refresh: RefreshResults, outputs: &[&Output]) -> RefreshResults {
    for (address, action) in outputs.iter().flat_map(|output| &output.outdated) {
        refresh.insert(address.clone(), RefreshResult::Outdated(*action));
    }
    refresh
}
