//! One spell of contact with a cluster: starts and stops the work that the demand calls for, and
//! gathers its reports.

mod definitions;
mod dry_runs;
mod extras;
mod objects;

use std::sync::Arc;
use std::time::Duration;

use kubetf_kubernetes::snapshot::{Collection, Verdict};
use kubetf_kubernetes::{Catalog, Gvk, Live, ObjectRef, Wants};
use smol_str::SmolStr;
use tokio::sync::mpsc;

use self::definitions::Definitions;
use self::dry_runs::DryRuns;
use self::extras::Extras;
use self::objects::Objects;
use crate::api::Api;
use crate::cluster::Mode;
use crate::collection::{Query, is_addressable};
use crate::discovery;
use crate::failure::Failure;
use crate::library::Library;
use crate::mirror::Warning;
use crate::publisher::News;
use crate::scope::Scope;
use crate::supervisor::Supervisor;
use crate::task::{Task, until};

/// A watch cannot tell a quiet server from a frozen one. After this long, the user's next edit has
/// it asked.
const TRUSTED_SILENCE: Duration = Duration::from_secs(5);

pub(crate) struct Session<'a> {
    supervisor: &'a mut Supervisor,
    link: Link,
    reports: mpsc::UnboundedReceiver<Report>,
    wants: Wants,
    /// Of the demand that `wants` came from.
    revision: Option<u64>,
    definitions: Definitions,
    objects: Objects,
    extras: Extras,
    dry_runs: DryRuns,
    probe: Option<Task>,
    /// A request failed in a way that may mean that the cluster is lost, and the probe has yet to
    /// say.
    is_in_doubt: bool,
}

/// What a background task needs of its session.
#[derive(Clone)]
pub(crate) struct Link {
    pub api: Arc<Api>,
    pub mode: Mode,
    reports: mpsc::UnboundedSender<Report>,
}

pub(crate) enum Report {
    Objects(Vec<(ObjectRef, Live)>),
    TooWide(Scope, usize),
    Names(Collection, Arc<[SmolStr]>),
    Warnings(SmolStr, Vec<Arc<Warning>>),
    Verdict(u64, Verdict),
    Library(Result<Box<Library>, Failure>),
    DefinitionsChanged,
    DefinitionsWatched(bool),
    Doubt,
    Probed(Result<(), Failure>),
}

impl Link {
    pub fn report(&self, report: Report) {
        let _ = self.reports.send(report);
    }

    /// Has the session find out whether a failure is a sign of something larger.
    pub fn doubt(&self, failure: &Failure) {
        match failure {
            Failure::Status { code: 404, .. } => self.report(Report::DefinitionsChanged),
            Failure::Status { code: ..500, .. } | Failure::Malformed => {}
            _ => self.report(Report::Doubt),
        }
    }
}

impl<'a> Session<'a> {
    pub fn new(supervisor: &'a mut Supervisor) -> Session<'a> {
        let (sender, reports) = mpsc::unbounded_channel();
        let link = Link { api: supervisor.api.clone(), mode: supervisor.mode, reports: sender };
        Session {
            supervisor,
            reports,
            wants: Wants::default(),
            revision: None,
            definitions: Definitions::new(link.clone()),
            objects: Objects::new(link.clone()),
            extras: Extras::new(link.clone()),
            dry_runs: DryRuns::new(link.clone()),
            link,
            probe: None,
            is_in_doubt: false,
        }
    }

    /// Ends well when the user asks for another refresh, and fails when the cluster is lost.
    pub async fn run(mut self, refreshes: u64) -> Result<(), Failure> {
        self.supervisor.demand.mark_changed();
        loop {
            let publication = self.supervisor.publisher.due().filter(|_| !self.is_in_doubt);
            tokio::select! {
                biased;
                Ok(()) = self.supervisor.demand.changed() => {
                    if self.supervisor.demand.borrow().refreshes != refreshes {
                        return Ok(());
                    }
                    self.take_demand();
                }
                () = until(publication) => self.supervisor.publisher.publish(),
                () = until(self.definitions.due()) => self.definitions.survey(&self.supervisor.library, &self.wants),
                Some(report) = self.reports.recv() => self.take_report(report)?,
            }
            if let Some(revision) = self.revision.filter(|_| self.is_settled()) {
                self.supervisor.publisher.settle(revision);
            }
        }
    }

    fn take_demand(&mut self) {
        if self.link.mode == Mode::Watch && self.link.api.quiet_for() > TRUSTED_SILENCE {
            self.definitions.survey_if_unwatched();
            self.probe();
        }
        let demand = self.supervisor.demand.borrow_and_update().clone();
        if self.revision.replace(demand.revision) != Some(demand.revision) {
            self.wants = demand.union();
            self.reconcile();
        }
    }

    fn reconcile(&mut self) {
        let Supervisor { library, publisher, .. } = &mut *self.supervisor;
        self.definitions.reconcile(library, &self.wants);
        self.objects.reconcile(&library.catalog, &self.wants, publisher);
        self.extras.reconcile(&library.catalog, &self.wants, publisher);
        self.dry_runs.reconcile(&library.catalog, &self.wants, publisher);
    }

    fn take_report(&mut self, report: Report) -> Result<(), Failure> {
        let Supervisor { library, publisher, .. } = &mut *self.supervisor;
        match report {
            Report::Objects(objects) => {
                if self.objects.take(objects, &self.wants, publisher) {
                    self.dry_runs.forget_not_found(publisher);
                    self.dry_runs.reconcile(&library.catalog, &self.wants, publisher);
                }
            }
            Report::TooWide(scope, size) => {
                self.objects.narrow(scope, size);
                self.objects.reconcile(&library.catalog, &self.wants, publisher);
            }
            Report::Names(collection, names) => {
                self.extras.take_names(collection, names, publisher)
            }
            Report::Warnings(namespace, warnings) => {
                self.extras.take_warnings(&namespace, warnings, &self.wants, publisher)
            }
            Report::Verdict(id, verdict) => self.dry_runs.take(id, verdict, publisher),
            Report::Library(library) => self.take_library(*library?),
            Report::DefinitionsChanged => {
                self.dry_runs.forget_who_serves();
                self.definitions.note_change();
            }
            Report::DefinitionsWatched(is_watched) => self.definitions.set_watched(is_watched),
            Report::Doubt => {
                self.is_in_doubt = true;
                self.probe();
            }
            Report::Probed(outcome) => {
                (self.probe, self.is_in_doubt) = (None, false);
                outcome?;
            }
        }
        Ok(())
    }

    fn take_library(&mut self, library: Library) {
        let publisher = &mut self.supervisor.publisher;
        if !Arc::ptr_eq(&library.catalog, &self.supervisor.library.catalog) {
            self.dry_runs.forget_redefined(
                &self.supervisor.library.catalog,
                &library.catalog,
                publisher,
            );
            publisher.draft.catalog = Some(library.catalog.clone());
            publisher.note(News::Major);
        }
        self.definitions.finish();
        self.supervisor.library = library;
        self.reconcile();
    }

    fn probe(&mut self) {
        let link = self.link.clone();
        self.probe.get_or_insert_with(|| {
            Task::spawn(
                async move { link.report(Report::Probed(discovery::probe(&link.api).await)) },
            )
        });
    }

    fn is_settled(&self) -> bool {
        !self.is_in_doubt
            && self.definitions.is_settled()
            && self.objects.is_settled()
            && self.extras.is_settled()
            && self.dry_runs.is_settled()
    }
}

/// `None` if the kind is not served, or cannot be in that namespace.
fn collection(catalog: &Catalog, gvk: &Gvk, namespace: Option<&str>) -> Option<Query> {
    let resource = catalog.resource(gvk).filter(|resource| {
        namespace.is_none_or(|name| resource.namespaced && is_addressable(name))
    })?;
    Some(Query::new(&gvk.api_version(), &resource.plural, namespace))
}

/// Whether the cluster could hold such an object.
fn can_exist(catalog: &Catalog, object: &ObjectRef) -> bool {
    catalog
        .resource(&object.gvk)
        .is_some_and(|resource| resource.namespaced == object.namespace.is_some())
        && is_addressable(&object.name)
        && object.namespace.as_deref().is_none_or(is_addressable)
}
