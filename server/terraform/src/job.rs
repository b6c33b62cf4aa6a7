//! Commands that lock or write the state, run so that nothing but the user's word stops them.
//!
//! A killed Terraform leaves its lock behind, and objects in the cluster that the state lacks. It
//! also dies of a closed pipe, and its output holds secrets, so a plain file will not do. A job
//! therefore runs under a [`supervise`] process that belongs to no editor. The two sides meet in
//! the job's folder, where any later server can find it.

mod canceller;
mod repair;
mod runner;
mod shim;
mod supervisor;
mod tasks;

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::diagnostic::Diagnostic;
use crate::plan::{PlanSummary, PlanWarning};
use crate::program::Terraform;
use crate::redactor::Redactor;
pub use supervisor::supervise;

const FORMAT_VERSION: u32 = 1;
/// The documents of a job stay this long, as an editor may still show them.
const RETENTION: Duration = Duration::from_secs(24 * 60 * 60);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// The files in a job's folder. Only `SAVED_PLAN` holds secrets.
mod file {
    pub const METADATA: &str = "about.json";
    /// Locked by the server that answers for the job.
    pub const OWNER: &str = "owner.lock";
    /// Locked by the supervisor.
    pub const RUNNING: &str = "running.lock";
    pub const PROGRESS: &str = "progress";
    pub const CANCEL: &str = "cancel";
    pub const OUTCOME: &str = "outcome.json";
    pub const REPORTED: &str = "reported";
    pub const SAVED_PLAN: &str = "saved.tfplan";
}

/// A job that this process answers for. Dropping it deletes its saved plan and stops nothing.
pub struct Job {
    folder: PathBuf,
    metadata: JobMetadata,
    _owner: File,
}

#[derive(Serialize, Deserialize)]
struct JobMetadata {
    version: u32,
    kind: JobKind,
    root: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum JobKind {
    Init,
    Plan,
    Apply,
    Repair,
}

/// It reaches the supervisor through a pipe.
#[derive(Serialize, Deserialize)]
pub struct JobSpec {
    pub terraform: Terraform,
    pub task: JobTask,
    pub redactor: Redactor,
    /// The context that providers keep to, whatever the current one becomes meanwhile.
    pub context: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub enum JobTask {
    Init,
    Plan(PlanTask),
    /// Applies the plan that [`Job::take_plan`] brought.
    Apply {
        changes: usize,
    },
    /// Takes an instance out of the state and imports it again.
    Repair {
        address: String,
        import_id: String,
        flags: Vec<String>,
        backup: PathBuf,
    },
}

#[derive(Serialize, Deserialize)]
pub struct PlanTask {
    /// Variables, targets and the like.
    pub flags: Vec<String>,
    /// Lines for the top of the document.
    pub preface: Vec<String>,
    /// The `kubectl_manifest` instances whose YAML may be shown.
    pub plain_bodies: Vec<String>,
    /// Whether the secrets of their old YAML are known, which takes the state.
    pub knows_old_bodies: bool,
    pub warnings: Vec<PlanWarning>,
}

/// Nothing in it is secret.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct JobOutcome {
    pub ending: JobStatus,
    /// One line: why it failed, or what it did.
    pub message: String,
    pub diagnostics: Vec<Diagnostic>,
    pub plan: Option<PlanSummary>,
    /// The plan to read, or else the job's log.
    pub document: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum JobStatus {
    Succeeded,
    #[default]
    Failed,
    NeedsInit,
    Cancelled,
}

impl Job {
    /// Makes a folder for it in `jobs`.
    pub fn create(jobs: &Path, kind: JobKind, root: &Path) -> io::Result<Job> {
        kubetf_platform::create_private_folder(jobs)?;
        let folder = loop {
            let folder = jobs.join(fastrand::u32(10_000..100_000).to_string());
            match fs::create_dir(&folder) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                made => break made.map(|()| folder)?,
            }
        };
        kubetf_platform::create_private_folder(&folder)?;
        let owner = File::create(folder.join(file::OWNER))?;
        owner.lock()?;
        let about = JobMetadata { version: FORMAT_VERSION, kind, root: root.to_owned() };
        write_atomically(&folder.join(file::METADATA), &serde_json::to_vec(&about)?)?;
        Ok(Job { folder, metadata: about, _owner: owner })
    }

    /// Tidies up after servers that have gone, and takes over their applies and repairs in the
    /// wanted roots, unless the user has heard how they ended.
    pub fn adopt(jobs: &Path, is_wanted: impl Fn(&Path) -> bool) -> Vec<Job> {
        let folders = jobs.read_dir().into_iter().flatten().flatten();
        let mut adopted = Vec::new();
        for job in folders.filter_map(|entry| Job::claim(entry.path())) {
            if matches!(job.kind(), JobKind::Apply | JobKind::Repair)
                && !job.folder.join(file::REPORTED).exists()
            {
                adopted.extend(is_wanted(job.root()).then_some(job));
            } else if !job.is_running() && job.age().is_some_and(|age| age > RETENTION) {
                let _ = fs::remove_dir_all(&job.folder);
            }
        }
        adopted
    }

    fn claim(folder: PathBuf) -> Option<Job> {
        let about = read_json::<JobMetadata>(&folder.join(file::METADATA))
            .filter(|about| about.version == FORMAT_VERSION)?;
        let owner = File::create(folder.join(file::OWNER)).ok()?;
        owner.try_lock().ok()?;
        Some(Job { folder, metadata: about, _owner: owner })
    }

    /// Five digits.
    pub fn id(&self) -> String {
        id_of(&self.folder)
    }

    pub fn kind(&self) -> JobKind {
        self.metadata.kind
    }

    pub fn root(&self) -> &Path {
        &self.metadata.root
    }

    /// Moves the other job's saved plan here, which can succeed only once.
    pub fn take_saved_plan(&self, planned: &Job) -> io::Result<()> {
        fs::rename(planned.folder.join(file::SAVED_PLAN), self.folder.join(file::SAVED_PLAN))
    }

    pub fn discard_saved_plan(&self) {
        let _ = fs::remove_file(self.folder.join(file::SAVED_PLAN));
    }

    /// `supervisor` is a command that calls [`supervise`]. Returns once that has taken the order.
    pub fn start(&self, mut supervisor: Command, order: &JobSpec) -> io::Result<()> {
        supervisor
            .current_dir(&self.folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut launcher = supervisor.spawn()?;
        let sent = launcher
            .stdin
            .take()
            .map(|mut input| io::Write::write_all(&mut input, &serde_json::to_vec(order)?));
        let answer =
            launcher.stdout.take().and_then(|output| BufReader::new(output).lines().next());
        launcher.wait()?;
        sent.transpose()?;
        answer.unwrap_or_else(|| Err(io::Error::other("its supervisor ended at once"))).map(drop)
    }

    /// Terraform gets one SIGINT, however often this is called. A second would make it abandon its
    /// work.
    pub fn cancel(&self) {
        let _ = File::create(self.folder.join(file::CANCEL));
    }

    /// Blocks until the job ends, passing on each new line of progress.
    pub fn wait(&self, mut progress: impl FnMut(&str)) -> JobOutcome {
        let mut shown = 0;
        loop {
            let has_ended = !self.is_running();
            let text = fs::read_to_string(self.folder.join(file::PROGRESS)).unwrap_or_default();
            let whole_lines = text.rfind('\n').map_or(0, |end| end + 1);
            text.get(shown..whole_lines).unwrap_or_default().lines().for_each(&mut progress);
            shown = shown.max(whole_lines);
            if has_ended {
                break;
            }
            std::thread::sleep(POLL_INTERVAL);
        }
        read_json(&self.folder.join(file::OUTCOME)).unwrap_or_else(|| JobOutcome {
            message: "it was killed, or the machine went down: plan to see what is left to do"
                .into(),
            ..JobOutcome::default()
        })
    }

    /// The user has heard how it ended, so no later server will tell them again.
    pub fn mark_reported(&self) {
        let _ = File::create(self.folder.join(file::REPORTED));
    }

    pub fn is_running(&self) -> bool {
        is_locked(&self.folder.join(file::RUNNING))
    }

    fn age(&self) -> Option<Duration> {
        self.folder.metadata().and_then(|folder| folder.modified()).ok()?.elapsed().ok()
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        // Otherwise the supervisor does it.
        if !self.is_running() {
            self.discard_saved_plan();
        }
    }
}

impl JobKind {
    pub fn name(self) -> &'static str {
        match self {
            JobKind::Init => "init",
            JobKind::Plan => "plan",
            JobKind::Apply => "apply",
            JobKind::Repair => "repair",
        }
    }
}

fn id_of(folder: &Path) -> String {
    folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn is_locked(path: &Path) -> bool {
    File::open(path)
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(fs::TryLockError::WouldBlock)))
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// Writes a file that the other side may be reading.
fn write_atomically(path: &Path, content: &[u8]) -> io::Result<()> {
    let draft = path.with_extension("draft");
    fs::write(&draft, content)?;
    fs::rename(draft, path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unreported_apply_is_adopted_once_its_owner_has_gone() {
        let jobs = tempfile::tempdir().unwrap();
        let adopt = |root: &str| Job::adopt(jobs.path(), |found| found == root);
        let job = Job::create(jobs.path(), JobKind::Apply, Path::new("/infra")).unwrap();
        assert!(adopt("/infra").is_empty());
        drop(job);
        assert!(adopt("/other").is_empty());
        // A program that another test is starting holds our files for an instant.
        let job = kubetf_testkit::eventually("the job", || adopt("/infra").pop());
        assert_eq!(job.wait(|_| ()).ending, JobStatus::Failed);
        job.mark_reported();
        drop(job);
        assert!(adopt("/infra").is_empty());
    }

    #[test]
    fn reads_what_version_1_left_and_deletes_its_saved_plan() {
        let jobs = tempfile::tempdir().unwrap();
        for (id, version) in [("11111", 1), ("22222", 2)] {
            let folder = jobs.path().join(id);
            fs::create_dir(&folder).unwrap();
            let about = format!(r#"{{"version": {version}, "kind": "apply", "root": "/infra"}}"#);
            fs::write(folder.join("about.json"), about).unwrap();
            fs::write(
                folder.join("outcome.json"),
                r#"{"ending": "succeeded", "message": "1 added"}"#,
            )
            .unwrap();
            fs::write(folder.join("saved.tfplan"), "").unwrap();
        }
        let outcomes: Vec<_> =
            Job::adopt(jobs.path(), |_| true).iter().map(|job| job.wait(|_| ())).collect();
        assert_eq!(
            outcomes,
            [JobOutcome {
                ending: JobStatus::Succeeded,
                message: "1 added".into(),
                ..JobOutcome::default()
            }]
        );
        assert!(
            !jobs.path().join("11111/saved.tfplan").exists()
                && jobs.path().join("22222/saved.tfplan").exists()
        );
    }
}
