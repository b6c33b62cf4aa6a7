//! What a batch, or the root module as a whole, adds to an analysis. It is kept in a form that the
//! next analysis can take over without looking at each object.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use kubetf_finding::{Code, Finding, Skip};
use kubetf_hcl::{Address, Batches, ByAddress, Instance, Span};
use kubetf_kubernetes::ClusterRequests;
use kubetf_kubernetes::snapshot::DryRunRequest;
use kubetf_provider::helm::Release;
use kubetf_provider::refresh::PlanAction;
use rustc_hash::FxHashSet;

use crate::check::CheckOutput;
use crate::checked_object::CheckedObject;
use crate::context::{Reads, RootContext};
use crate::dependency::Dependencies;
use crate::input::Connection;
use crate::neighbours::Question;
use crate::object::{Object, PANICKED};
use crate::precedence::{self, Group, Ranked};
use crate::prefetch;
use crate::release;
use crate::report::{PlacedFindings, Placer};

#[derive(Debug, Default)]
pub(super) struct Output {
    pub placed: Vec<(PathBuf, PlacedFindings)>,
    /// Each of these skips is about one resource.
    object_skips: ByAddress<[Skip]>,
    /// Several batches may give the same one of these.
    other_skips: Vec<Skip>,
    pub checked: usize,
    pub requests: Vec<(Connection, Arc<ClusterRequests>)>,
    pub questions: ByAddress<[Question]>,
    /// The resources whose server-made values in the state are out of date, or will be after apply.
    pub outdated: Vec<(Address, PlanAction)>,
    /// Everything that was read for any part of this output.
    pub dependencies: Dependencies,
}

pub(super) struct OutputBuilder<'a> {
    cx: RootContext<'a>,
    /// The release whose chart the objects come from, if they come from one.
    release: Option<&'a Release>,
    placer: Placer,
    object_skips: Vec<Skip>,
    requests: BTreeMap<Connection, ClusterRequests>,
    questions: FxHashSet<Question>,
    output: Output,
}

impl<'a> OutputBuilder<'a> {
    pub fn new(cx: RootContext<'a>) -> OutputBuilder<'a> {
        OutputBuilder {
            cx,
            release: None,
            placer: Placer::default(),
            object_skips: Vec::new(),
            requests: BTreeMap::new(),
            questions: FxHashSet::default(),
            output: Output::default(),
        }
    }

    pub fn with_release(self, release: Option<&'a Release>) -> OutputBuilder<'a> {
        OutputBuilder { release, ..self }
    }

    /// Counts the object as checked or skipped, and requests what its checks need.
    pub fn add_object(&mut self, object: &CheckedObject) {
        match object.skip() {
            // The other objects of a chart are still checked.
            Some(skip) => self.add_object_skip(Skip { is_partial: self.release.is_some(), ..skip }),
            None => self.output.checked += 1,
        }
        if let Some(skip) = &object.partial_skip {
            self.add_object_skip(skip.clone());
        }
        if object.has_outdated_state() {
            self.output.outdated.push((object.address().clone(), object.change));
        }

        let Some(connection) = self.cx.clusters().connection(&object.instance().provider) else {
            return;
        };
        if object.is_release() {
            return;
        }
        let is_editor = self.cx.options().is_editor;
        let requests = self.requests_to(connection);
        requests.kinds.extend(object.gvk().cloned());
        if is_editor {
            prefetch::add_requests(object, requests);
        }
    }

    /// Many objects of one chart may give the same skip.
    fn add_object_skip(&mut self, skip: Skip) {
        if self.release.is_none() || !self.object_skips.contains(&skip) {
            self.object_skips.push(skip);
        }
    }

    pub fn add_dry_run(&mut self, object: &Object, request: &Arc<DryRunRequest>) {
        if let Some(connection) = self.cx.clusters().connection(&object.instance().provider) {
            self.requests_to(connection).dry_runs.push(request.clone());
        }
    }

    pub fn add_findings(&mut self, object: &Object, groups: &[Group<'_>]) {
        let ranked = precedence::rank(object, groups);
        let Some(release) = self.release else {
            return self.placer.add(&self.cx, &ranked, object.instance().remote_call);
        };
        let place = |finding| release::place(release, object, finding);
        self.placer.add_through(&self.cx, &ranked, release.instance().remote_call, &place);
    }

    /// Adds the output of checks that are not about one object, so that precedence does not apply.
    pub fn add_unranked(&mut self, output: &CheckOutput, remote_call: Option<Span>) {
        let findings: Vec<_> = output.findings.iter().map(Ranked::never_hidden).collect();
        self.placer.add(&self.cx, &findings, remote_call);
        self.add_skips(&output.skips);
        self.add_reads(&output.reads);
    }

    pub fn add_panic(&mut self, instance: &Instance) {
        let mut finding = Finding::new(Code::Limit, instance.block.header, PANICKED);
        finding.address = Some(instance.address.clone());
        self.placer.add(&self.cx, &[Ranked::never_hidden(&finding)], instance.remote_call);
        self.object_skips.push(Skip::of_object(instance.address.clone(), PANICKED));
    }

    pub fn add_skips(&mut self, skips: &[Skip]) {
        for skip in skips {
            if skip.address.is_some() {
                self.object_skips.push(skip.clone());
            } else if self.output.other_skips.last() != Some(skip) {
                self.output.other_skips.push(skip.clone());
            }
        }
    }

    pub fn add_reads(&mut self, reads: &Reads) {
        merge_reads(reads, &mut self.output.dependencies, &mut self.requests);
        self.questions.extend(reads.questions.iter().cloned());
    }

    fn requests_to(&mut self, connection: &Connection) -> &mut ClusterRequests {
        self.requests.entry(connection.clone()).or_default()
    }

    pub fn finish(self) -> Output {
        let OutputBuilder {
            cx,
            release: _,
            placer,
            object_skips,
            mut requests,
            questions,
            mut output,
        } = self;
        merge_reads(&cx.finish(), &mut output.dependencies, &mut requests);

        output.questions = questions.into_iter().collect();
        output.placed = placer.finish();
        output.object_skips = ByAddress(object_skips.into());
        output.requests = requests
            .into_iter()
            .map(|(connection, requests)| (connection, Arc::new(requests)))
            .collect();
        output
    }
}

fn merge_reads(
    reads: &Reads,
    dependencies: &mut Dependencies,
    requests: &mut BTreeMap<Connection, ClusterRequests>,
) {
    dependencies.extend(&reads.dependencies);
    for (connection, object) in &reads.requested {
        requests.entry(connection.clone()).or_default().objects.insert(object.clone());
    }
    for (connection, listing) in &reads.listings {
        requests.entry(connection.clone()).or_default().listings.insert(listing.clone());
    }
}

/// The skips of single resources come first, and then each other reason once.
pub(super) fn all_skips(outputs: &[&Output]) -> Batches<Skip> {
    let mut skips: Batches<Skip> = outputs.iter().map(|output| &output.object_skips).collect();
    let mut seen = BTreeSet::new();
    let others = outputs.iter().flat_map(|output| &output.other_skips);
    skips.push(&others.filter(|skip| seen.insert(&skip.reason)).cloned().collect());
    skips
}

pub(super) fn all_requests(outputs: &[&Output]) -> BTreeMap<Connection, Vec<Arc<ClusterRequests>>> {
    let mut all = BTreeMap::<&Connection, Vec<_>>::new();
    for (connection, requests) in outputs.iter().flat_map(|output| &output.requests) {
        all.entry(connection).or_default().push(requests.clone());
    }
    all.into_iter().map(|(connection, parts)| (connection.clone(), parts)).collect()
}
