//! Finds the chart of each release in the repository, or among the downloaded ones.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use kubetf_chart::requests::{ChartLookup, RemoteChart};
use kubetf_chart::{Chart, ChartError};
use kubetf_hcl::{Address, Evaluation, Host, Instance, OtherFiles, parallel};
use kubetf_provider::helm::ChartSource;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::files::{FileCache, FileView, PathSet};
use crate::spec::UnitSpec;

/// A clone is cheap.
#[derive(Clone, Default)]
pub(crate) struct FoundCharts {
    by_source: FxHashMap<ChartSource, Arc<Found>>,
    releases: Vec<(Arc<Instance>, Arc<Found>)>,
    /// The files of local charts that a finding may point into.
    files: Arc<OtherFiles>,
}

struct Found {
    lookup: ChartLookup,
    /// This is set if a download would bring the chart.
    missing: Option<RemoteChart>,
    /// The real paths that were read.
    dependencies: PathSet,
}

impl FoundCharts {
    /// Finds the charts that are not known yet, and lets the evaluation resolve spans in them.
    pub fn update(&mut self, evaluation: &mut Evaluation, spec: &UnitSpec, files: &FileCache) {
        let instances = evaluation.instances.iter();
        let sources: Vec<_> = instances
            .filter_map(|instance| Some((instance, ChartSource::of_instance(instance)?.ok()?)))
            .collect();
        let wanted: FxHashSet<_> = sources.iter().map(|(_, source)| source).collect();

        // Another program may have downloaded a missing chart since.
        let count_before = self.by_source.len();
        self.by_source.retain(|source, found| {
            wanted.contains(source)
                && found.missing.as_ref().is_none_or(|remote| files.archives.find(remote).is_none())
        });
        let new: Vec<_> =
            wanted.into_iter().filter(|source| !self.by_source.contains_key(source)).collect();
        if !new.is_empty() || self.by_source.len() != count_before {
            let threads = parallel::threads(new.len() > 1);
            let found = parallel::map(threads, new, |source| {
                (source.clone(), Arc::new(Found::of(source, spec, files)))
            });
            self.by_source.extend(found);
            self.files = Arc::new(self.source_files());
        }

        self.releases = sources
            .iter()
            .map(|(instance, source)| (Arc::clone(instance), self.by_source[source].clone()))
            .collect();
        evaluation.sources.set_other_files(self.files.clone());
    }

    /// Forgets the charts that these real paths are a part of. Returns whether there were any.
    pub fn forget(&mut self, changed: &PathSet) -> bool {
        let count_before = self.by_source.len();
        self.by_source.retain(|_, found| found.dependencies.is_disjoint(changed));
        self.by_source.len() < count_before
    }

    pub fn depends_on(&self, real: &Path) -> bool {
        self.releases.iter().any(|(_, found)| found.dependencies.contains(real))
    }

    pub fn lookups(&self) -> BTreeMap<Address, ChartLookup> {
        self.releases
            .iter()
            .map(|(instance, found)| (instance.address.clone(), found.lookup.clone()))
            .collect()
    }

    /// Lists the releases whose chart a download would bring.
    pub fn missing(&self) -> impl Iterator<Item = (&Arc<Instance>, &RemoteChart)> {
        self.releases
            .iter()
            .filter_map(|(instance, found)| Some((instance, found.missing.as_ref()?)))
    }

    pub fn unfetchable(&self, evaluation: &Evaluation) -> Vec<(Address, String)> {
        let mut charts = Vec::new();
        for (instance, found) in self.releases.iter().filter(|(_, found)| found.missing.is_none()) {
            if let ChartLookup::Invalid(why) | ChartLookup::Unavailable(why) = &found.lookup {
                charts.push((instance.address.clone(), why.clone()));
            }
        }
        for instance in evaluation.instances.iter() {
            if let Some(Err(why)) = ChartSource::of_instance(instance) {
                charts.push((instance.address.clone(), format!("its chart is not known: {why}")));
            }
        }
        charts
    }

    fn source_files(&self) -> OtherFiles {
        let mut files = OtherFiles::default();
        for found in self.by_source.values() {
            if let ChartLookup::Local(chart) = &found.lookup {
                files.extend(chart.files.iter().filter_map(|file| file.source.clone()));
            }
        }
        files
    }
}

impl Found {
    fn of(source: &ChartSource, spec: &UnitSpec, files: &FileCache) -> Found {
        let view = FileView::new(files, &spec.access);
        let local = source.path.as_ref().and_then(|path| find_local(path, source, spec, &view));
        let mut missing = None;
        let lookup = match (local, &source.remote) {
            (Some(lookup), _) => lookup,
            (None, None) => absent(source.path.as_deref().unwrap_or_default(), spec),
            (None, Some(remote)) if !remote.is_pinned() && source.is_written_as_path => {
                ChartLookup::Unavailable(format!(
                    "there is nothing at {}: correct the path, or pin a `version` if it names a \
                     chart of a repository that is added to Helm",
                    remote.chart
                ))
            }
            (None, Some(remote)) if !remote.is_pinned() => ChartLookup::Unavailable(format!(
                "the chart {remote} has no exact `version`, so an install or an upgrade takes the \
                 newest: pin one"
            )),
            (None, Some(remote)) => match files.archives.find(remote) {
                Some(chart) => ChartLookup::Downloaded(chart),
                None => {
                    missing = Some(remote.clone());
                    ChartLookup::Unavailable(format!("the chart {remote} is not downloaded"))
                }
            },
        };
        Found { lookup, missing, dependencies: view.into_dependencies() }
    }
}

/// Returns `None` if the chart is not at the path, and may be elsewhere.
fn find_local(
    path: &str,
    source: &ChartSource,
    spec: &UnitSpec,
    view: &FileView<'_>,
) -> Option<ChartLookup> {
    let place = spec.locate(path.as_ref());
    if !view.exists(&place) {
        // `charts/web` is more likely a path than the chart `web` of a repository `charts`.
        let has_repository =
            source.remote.as_ref().is_some_and(|remote| remote.repository.is_some());
        let is_in_a_folder =
            path.contains('/') && place.parent().is_some_and(|parent| view.exists(parent));
        return (is_in_a_folder && !has_repository && source.is_written_as_path)
            .then(|| absent(path, spec));
    }

    let chart = if view.is_folder(&place) {
        Chart::from_folder(&place, view)
    } else {
        let bytes =
            view.read_data(&place).map_err(|error| ChartError::Unreadable(error.to_string()));
        bytes.and_then(|bytes| Chart::from_archive(&bytes))
    };
    Some(match chart {
        Ok(chart) => ChartLookup::Local(Arc::new(chart)),
        Err(ChartError::Unreadable(why)) => {
            ChartLookup::Unavailable(format!("the chart at {path} is not read: {why}"))
        }
        Err(ChartError::Invalid(why))
            if source.remote.as_ref().is_some_and(|remote| remote.repository.is_some()) =>
        {
            ChartLookup::Invalid(format!(
                "Helm takes the folder {path} for the chart, whatever `repository` says, and {why}"
            ))
        }
        Err(ChartError::Invalid(why)) => ChartLookup::Invalid(format!("at {path}, {why}")),
    })
}

/// A wrapper may run Terraform in a copy of the folder, and put more files there.
fn absent(path: &str, spec: &UnitSpec) -> ChartLookup {
    let why = format!("there is nothing at {path}");
    match spec.runner.wrapper {
        Some(wrapper) => ChartLookup::Unavailable(format!(
            "{why}, unless {} puts the chart there",
            wrapper.name()
        )),
        None => ChartLookup::Invalid(why),
    }
}
