//! Runs the checks over a root module, and again over those batches of objects that a change bears
//! on.

mod batch;
mod entry;
mod unfiltered;
mod whereabouts;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use kubetf_hcl::{Address, Batches, ByAddress, Evaluation};
use kubetf_kubernetes::ClusterRequests;
use kubetf_provider::ResourceValues;
use kubetf_provider::refresh::RefreshResults;

use self::batch::Batch;
use self::whereabouts::Whereabouts;
use crate::census::Census;
use crate::checks::unawaited::Reads;
use crate::checks::wrong_cluster::Strangers;
use crate::checks::{self, Others, Share, Tally};
use crate::finding::{Finding, Skip};
use crate::input::{AnalysisInput, Connection, Options};
use crate::object::Object;
use crate::refresh;
use crate::report::Report;
use crate::root::{Outline, Root, Surroundings};
use crate::state_index::StateIndex;

/// Each pass follows a change one step further along a chain of triggers and data sources.
const MOST_PASSES: usize = 64;

#[derive(Debug)]
pub struct Analysis {
    pub input: AnalysisInput,
    pub objects: Batches<Arc<Object>>,
    /// By file and position. A batch is all of one file's, and is the same for as long as none of
    /// its places moves.
    pub findings: Batches<Finding>,
    pub skipped: Batches<Skip>,
    /// The instances that a schema was held against.
    pub checked: usize,
    pub requests: RequestsByConnection,
    /// The addresses in the state whose objects apply deletes.
    pub(crate) deleted: Vec<Address>,
    refresh: RefreshResults,
    whereabouts: Vec<Arc<Whereabouts>>,
}

impl Analysis {
    /// The objects that are written in a file, wholly or in part, and some of their neighbours.
    pub fn objects_near<'a>(&'a self, path: &Path) -> impl Iterator<Item = &'a Object> {
        let near = self
            .whereabouts
            .iter()
            .filter(move |it| it.include(path, &self.input.evaluation.sources));
        near.flat_map(|it| &it.objects).map(Arc::as_ref)
    }
}

/// In parts, each of which keeps its `Arc` through edits elsewhere.
pub type RequestsByConnection = BTreeMap<Connection, Vec<Arc<ClusterRequests>>>;

/// One for each root module. Cheap to clone.
#[derive(Clone, Debug, Default)]
pub struct Analyser {
    options: Arc<Options>,
    surroundings: Surroundings,
    outline: Arc<Outline>,
    strangers: Arc<Strangers>,
    batches: Vec<Arc<Batch>>,
    census: Census,
    reads: Reads,
    report: Report,
}

impl Analyser {
    /// Analyses, and evaluates again for as long as that shows `references` something new about a
    /// trigger or a data source. `world` holds the evaluation that `references` gives now.
    pub fn analyse_and_refresh(
        &mut self,
        world: AnalysisInput,
        references: &mut ResourceValues,
        mut evaluate: impl FnMut(&ResourceValues) -> Arc<Evaluation>,
    ) -> Analysis {
        let mut analysis = self.analyse(world);
        for _ in 0..MOST_PASSES {
            if !references.refresh(&analysis.refresh) {
                break;
            }
            analysis =
                self.analyse(AnalysisInput { evaluation: evaluate(references), ..analysis.input });
        }
        analysis
    }

    pub fn analyse(&mut self, world: AnalysisInput) -> Analysis {
        if self.options != world.options {
            *self = Analyser { options: world.options.clone(), ..Analyser::default() };
        }
        let earlier_objects = self.objects();
        self.batches = batch::recall(std::mem::take(&mut self.batches), &world);
        let state = world.state.as_ref().ok();
        self.census.use_ledger(
            state.map(|state| StateIndex::new(self.census.ledger(), state, &world.evaluation)),
        );

        let definitions = self.batches.iter().flat_map(|batch| &batch.definitions);
        let unreadable = self.batches.iter().find_map(|batch| batch.unreadable.as_ref());
        let outline = Arc::new(Outline::of(&world, definitions, unreadable));
        let mut changed = outline.changes_since(&self.outline);
        self.outline = outline.clone();
        let mut root = Root::new(&world, self.census.ledger().cloned(), &outline);
        if std::mem::replace(&mut self.surroundings, root.surroundings()) != self.surroundings {
            self.strangers = Arc::new(Strangers::count(&root));
            self.batches.iter_mut().for_each(|batch| Arc::make_mut(batch).share = None);
        }
        root.wrong_clusters =
            self.strangers.providers().map(|provider| world.cluster_id(provider)).collect();

        batch::examine(
            self.batches.iter_mut().filter(|batch| batch.is_due(&changed)).map(Arc::make_mut),
            &root,
        );
        let objects = self.objects();
        self.census.update(&earlier_objects, &objects, &mut changed);
        self.reads.update(&world.evaluation, &mut changed);
        let others = Others::new(&root, &self.census);
        for batch in self.batches.iter_mut().filter(|batch| batch.is_due(&changed)) {
            Arc::make_mut(batch).tally(&others, &self.reads);
        }

        let mut shares: Vec<_> =
            self.batches.iter().filter_map(|batch| batch.share.as_deref()).collect();
        let of_root = checks::of_root(&root, &self.census, &objects, &shares, &self.strangers);
        let mut reads = Tally::default();
        let refresh = refresh::of(&root, &objects, &shares, &mut reads);
        let of_data_sources = Share::of(reads, &[], &root);
        shares.extend([&self.strangers.share, &of_root, &of_data_sources]);
        let findings = self.report.finish(&world.evaluation.sources, &shares);
        let checked = shares.iter().map(|share| share.checked).sum();
        let whereabouts = self.batches.iter().map(|batch| batch.whereabouts.clone()).collect();
        Analysis {
            findings,
            skipped: skipped(&shares),
            checked,
            requests: wants(&shares),
            deleted: of_root.deleted.clone(),
            refresh,
            objects,
            whereabouts,
            input: world,
        }
    }

    fn objects(&self) -> Batches<Arc<Object>> {
        self.batches.iter().map(|batch| batch.objects()).collect()
    }
}

fn skipped(shares: &[&Share]) -> Batches<Skip> {
    let mut said = BTreeSet::new();
    let gaps = shares.iter().flat_map(|share| &share.gaps).filter(|reason| said.insert(*reason));
    let gaps: ByAddress<[Skip]> = gaps.map(Skip::of_checks).collect();
    shares.iter().map(|share| &share.skipped).chain([&gaps]).collect()
}

fn wants(shares: &[&Share]) -> RequestsByConnection {
    let mut all = BTreeMap::<&Connection, Vec<_>>::new();
    for (connection, wants) in shares.iter().flat_map(|share| &share.wants) {
        all.entry(connection).or_default().push(wants.clone());
    }
    all.into_iter().map(|(connection, parts)| (connection.clone(), parts)).collect()
}
