//! Runs one unit's renders and downloads in the background, and gives the analysis their results.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use kubetf_analysis::{Analysis, Charts};
use kubetf_chart::Digest;
use kubetf_chart::requests::{ChartLookup, RemoteChart, Render, RenderRequest};
use kubetf_hcl::{Address, Instance, parallel};
use kubetf_helm::{DownloadError, Helm, RenderCache};
use kubetf_provider::helm::{self, NextRelease};
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, watch};
use tokio::task::JoinHandle;

use super::FoundCharts;
use crate::files::real_path;
use crate::folders;
use crate::repository::Repository;
use crate::spec::UnitSpec;
use crate::threads::lock;

/// Each keystroke in a release's values asks for another render.
const RENDER_DEBOUNCE: Duration = Duration::from_millis(200);
/// An editor may save as the user types, and a half-typed `repository` must get no password.
const DOWNLOAD_DEBOUNCE: Duration = Duration::from_secs(2);
const MAX_DOWNLOADS: usize = 4;
pub(crate) const NO_HELM: &str = "`helm` is not on PATH: install it";

/// What the tasks of all units share.
#[derive(Clone)]
pub(crate) struct HelmRunner {
    runtime: Handle,
    on_change: Arc<dyn Fn() + Send + Sync>,
    render_permits: Arc<Semaphore>,
    download_permits: Arc<Semaphore>,
    cache: Option<RenderCache>,
}

impl HelmRunner {
    pub fn new(runtime: Handle, on_change: Arc<dyn Fn() + Send + Sync>) -> HelmRunner {
        HelmRunner {
            runtime,
            on_change,
            render_permits: Arc::new(Semaphore::new(parallel::cores())),
            download_permits: Arc::new(Semaphore::new(MAX_DOWNLOADS)),
            cache: folders::cache().map(|cache| RenderCache { folder: cache.join("renders") }),
        }
    }
}

#[derive(Default)]
pub(crate) struct ChartTasks {
    renders: BTreeMap<Address, (Digest, Task)>,
    downloads: BTreeMap<RemoteChart, Task>,
    results: Arc<Mutex<Results>>,
    /// The number of tasks that have not ended.
    running: watch::Sender<usize>,
    /// This is `None` until a release needs the program.
    helm: Option<Option<Helm>>,
}

#[derive(Default)]
struct Results {
    renders: BTreeMap<Address, Arc<Render>>,
    downloads: BTreeMap<RemoteChart, Result<(), DownloadError>>,
    news: Finished,
}

/// What has ended since the unit last asked. A download calls for a new evaluation.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Finished {
    #[default]
    Nothing,
    Render,
    Download,
}

/// The name and version of each chart that a fetch has downloaded, or why it has failed.
pub type Fetched = Vec<Result<String, String>>;

/// The downloads that a fetch has started.
pub struct PendingFetch {
    /// Each chart comes with the first release that uses it.
    charts: Vec<(RemoteChart, Address)>,
    results: Arc<Mutex<Results>>,
    running: watch::Receiver<usize>,
}

impl ChartTasks {
    pub fn take_finished(&self) -> Finished {
        std::mem::take(&mut lock(&self.results).news)
    }

    /// Ends once every task has.
    pub fn idle(&self) -> impl Future<Output = ()> + use<> {
        let mut running = self.running.subscribe();
        async move { _ = running.wait_for(|count| *count == 0).await }
    }

    pub fn is_busy(&self) -> bool {
        *self.running.borrow() > 0 || lock(&self.results).news != Finished::Nothing
    }

    /// Looks for `helm` again, and tries again what has failed.
    pub fn retry(&mut self) {
        self.helm = None;
        self.renders.clear();
        self.downloads.clear();
        let mut results = lock(&self.results);
        results.downloads.clear();
        results.news = Finished::Download;
    }

    /// Returns what the analysis gets to know.
    pub fn charts(
        &mut self,
        found: &FoundCharts,
        spec: &UnitSpec,
        repository: &Repository,
    ) -> Charts {
        let mut lookups = found.lookups();
        if lookups.is_empty() {
            return Charts::default();
        }
        let why_no_helm = self.helm(spec, repository).err();
        let results = lock(&self.results);
        for (instance, chart) in found.missing() {
            let advice = match (results.downloads.get(chart), why_no_helm) {
                (Some(Err(DownloadError::NotFound)), _) => {
                    let why = format!("its repository has no chart {chart}");
                    lookups.insert(instance.address.clone(), ChartLookup::Invalid(why));
                    continue;
                }
                (Some(Err(DownloadError::Failed(why))), _) => why.clone(),
                (_, Some(why)) => format!("{why}, and then run `kubetf fetch`"),
                _ if repository.settings.offline => "run `kubetf fetch`".to_owned(),
                _ => "save the file, or run `kubetf fetch`".to_owned(),
            };
            let why = format!("the chart {chart} is not downloaded: {advice}");
            lookups.insert(instance.address.clone(), ChartLookup::Unavailable(why));
        }
        Charts {
            lookups,
            renders: results.renders.clone(),
            why_no_renders: why_no_helm.map(Arc::from),
        }
    }

    /// Starts the renders that the analysis wants, and ends those that it no longer does.
    pub fn request_renders(
        &mut self,
        analysis: &Analysis,
        spec: &UnitSpec,
        repository: &Repository,
    ) {
        let mut previous = std::mem::take(&mut self.renders);
        let mut kept = BTreeMap::new();
        for release in &analysis.releases {
            let address = &release.instance().address;
            kept.insert(
                address,
                release.request.is_some() || matches!(release.next, NextRelease::Pending(_)),
            );
            let Some(request) = &release.request else { continue };
            let task = match previous.remove(address) {
                Some((id, task)) if id == request.id => task,
                _ => match self.helm(spec, repository) {
                    Ok(helm) => {
                        self.start_render(helm, address.clone(), request.clone(), repository)
                    }
                    Err(_) => continue,
                },
            };
            self.renders.insert(address.clone(), (request.id, task));
        }
        lock(&self.results).renders.retain(|address, _| kept.get(address) == Some(&true));
    }

    /// Starts to download the missing charts whose blocks are saved.
    pub fn request_downloads(
        &mut self,
        found: &FoundCharts,
        analysis: &Analysis,
        spec: &UnitSpec,
        repository: &Repository,
    ) {
        self.downloads.retain(|chart, _| found.missing().any(|(_, missing)| missing == chart));
        for (instance, chart) in found.missing() {
            let is_unsaved = || {
                let location = analysis.input.evaluation.sources.locate(instance.block.header);
                location.is_some_and(|at| repository.files.is_unsaved(&real_path(&at.file.path)))
            };
            if !repository.settings.offline
                && !self.downloads.contains_key(chart)
                && let Ok(helm) = self.helm(spec, repository)
                && !is_unsaved()
            {
                let delay = if repository.is_editor() { DOWNLOAD_DEBOUNCE } else { Duration::ZERO };
                self.start_download(helm, instance, chart, spec, repository, delay);
            }
        }
    }

    /// Downloads every missing chart at once. The error says why none can be.
    pub fn fetch(
        &mut self,
        found: &FoundCharts,
        spec: &UnitSpec,
        repository: &Repository,
    ) -> Result<PendingFetch, &'static str> {
        self.retry();
        let mut charts = Vec::new();
        for (instance, chart) in found.missing() {
            if repository.settings.offline {
                return Err("kubetf is offline");
            }
            if charts.iter().all(|(other, _)| other != chart) {
                let helm = self.helm(spec, repository)?;
                self.start_download(helm, instance, chart, spec, repository, Duration::ZERO);
                charts.push((chart.clone(), instance.address.clone()));
            }
        }
        Ok(PendingFetch {
            charts,
            results: self.results.clone(),
            running: self.running.subscribe(),
        })
    }

    /// The error says why `helm` cannot be run, and how to mend that.
    fn helm(&mut self, spec: &UnitSpec, repository: &Repository) -> Result<Helm, &'static str> {
        if !spec.is_trusted() {
            return Err("`helm` runs only in a trusted folder: run `kubetf trust`");
        }
        let locate =
            || Helm::locate(repository.settings.helm.as_deref(), spec.existing_working_folder());
        self.helm.get_or_insert_with(locate).clone().ok_or(NO_HELM)
    }

    fn start_render(
        &self,
        helm: Helm,
        address: Address,
        request: Arc<RenderRequest>,
        repository: &Repository,
    ) -> Task {
        let (runner, results) = (repository.helm.clone(), self.results.clone());
        let delay = if repository.is_editor() { RENDER_DEBOUNCE } else { Duration::ZERO };
        self.spawn(&repository.helm, async move {
            tokio::time::sleep(delay).await;
            let _permit = runner.render_permits.acquire().await;
            let outcome = kubetf_helm::render(&helm, &request, runner.cache.as_ref()).await;
            let mut results = lock(&results);
            results.renders.insert(address, Arc::new(Render { id: request.id, outcome }));
            results.news = results.news.max(Finished::Render);
        })
    }

    fn start_download(
        &mut self,
        helm: Helm,
        instance: &Instance,
        chart: &RemoteChart,
        spec: &UnitSpec,
        repository: &Repository,
        delay: Duration,
    ) {
        let (runner, results, remote) =
            (repository.helm.clone(), self.results.clone(), chart.clone());
        // A public repository may be reached without the credentials that are not known.
        let credentials = helm::credentials(&instance.body, spec.existing_working_folder());
        let file: Option<PathBuf> = repository.files.archives.folders.own_file(chart);
        let task = self.spawn(&repository.helm, async move {
            tokio::time::sleep(delay).await;
            let _permit = runner.download_permits.acquire().await;
            let result = match file {
                Some(file) => {
                    kubetf_helm::download(
                        &helm,
                        &remote,
                        &credentials.clone().unwrap_or_default(),
                        &file,
                    )
                    .await
                }
                None => Err(DownloadError::Failed("there is no home folder to keep it in".into())),
            };
            let result = match (result, credentials) {
                (Err(_), Err(why)) => {
                    Err(DownloadError::Failed(format!("its credentials are not known: {why}")))
                }
                (result, _) => result,
            };
            let mut results = lock(&results);
            results.downloads.insert(remote, result);
            results.news = Finished::Download;
        });
        self.downloads.insert(chart.clone(), task);
    }

    fn spawn(&self, runner: &HelmRunner, work: impl Future<Output = ()> + Send + 'static) -> Task {
        let counted = RunningGuard::new(self.running.clone());
        let on_change = runner.on_change.clone();
        Task(runner.runtime.spawn(async move {
            work.await;
            drop(counted);
            on_change();
        }))
    }
}

impl PendingFetch {
    pub async fn finish(mut self) -> Fetched {
        _ = self.running.wait_for(|count| *count == 0).await;
        let results = lock(&self.results);
        let outcomes = self.charts.iter().map(|(chart, release)| {
            let why = match results.downloads.get(chart) {
                Some(Ok(())) => return Ok(chart.to_string()),
                Some(Err(error)) => error.to_string(),
                None => "the download was cancelled".to_owned(),
            };
            Err(format!("the chart {chart} of `{release}` cannot be downloaded: {why}"))
        });
        outcomes.collect()
    }
}

/// Dropping this ends the task, and kills its `helm`.
struct Task(JoinHandle<()>);

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// Counts a task as running, however it ends.
struct RunningGuard(watch::Sender<usize>);

impl RunningGuard {
    fn new(running: watch::Sender<usize>) -> RunningGuard {
        running.send_modify(|count| *count += 1);
        RunningGuard(running)
    }
}

impl Drop for RunningGuard {
    fn drop(&mut self) {
        self.0.send_modify(|count| *count -= 1);
    }
}
