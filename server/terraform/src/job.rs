//! Runs the commands that lock or write the state, in such a way that only the user can stop them.
//!
//! A killed Terraform leaves its lock behind, and leaves objects in the cluster that the state
//! lacks. It also dies when its output pipe is closed, and that output holds secrets, so it cannot
//! go to a file instead. A job therefore runs under a [`supervise`] process that belongs to no
//! editor. The server and the supervisor talk through the job's folder, where a later server can
//! find the job too.

mod apply_progress;
mod canceller;
mod event;
mod folder;
mod protocol;
mod repair;
mod runner;
mod shim;
mod supervisor;
mod tasks;

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use self::folder::{
    CANCEL, JobFolder, METADATA, OUTCOME, OWNER_LOCK, POLL_INTERVAL, PROGRESS, REPORTED,
    RUNNING_LOCK, SAVED_PLAN,
};
pub use self::protocol::{JobKind, JobOutcome, JobSpec, JobStatus, JobTask, PlanTask};
pub use self::supervisor::supervise;

const FORMAT_VERSION: u32 = 1;
/// A finished job's folder is kept for this long, since an editor may still show its documents.
const RETENTION: Duration = Duration::from_secs(24 * 60 * 60);

/// A job that this process owns. Dropping it deletes its saved plan, but stops nothing.
pub struct Job {
    folder: JobFolder,
    metadata: JobMetadata,
    _owner_lock: File,
}

#[derive(Serialize, Deserialize)]
struct JobMetadata {
    version: u32,
    kind: JobKind,
    root: PathBuf,
}

impl Job {
    /// Makes the job's folder in `jobs_dir`. Nothing runs until [`Job::start`].
    pub fn create(jobs_dir: &Path, kind: JobKind, root: &Path) -> io::Result<Job> {
        let folder = JobFolder::create(jobs_dir)?;
        let owner_lock = File::create(folder.file(OWNER_LOCK))?;
        owner_lock.lock()?;
        let metadata = JobMetadata { version: FORMAT_VERSION, kind, root: root.to_owned() };
        folder.write_json(METADATA, &metadata)?;
        Ok(Job { folder, metadata, _owner_lock: owner_lock })
    }

    /// Takes over the applies and repairs of servers that have gone, if the user has not heard how
    /// they ended and `is_wanted` accepts their root module. It also deletes old jobs.
    pub fn adopt(jobs_dir: &Path, is_wanted: impl Fn(&Path) -> bool) -> Vec<Job> {
        let Ok(entries) = jobs_dir.read_dir() else { return Vec::new() };
        let mut adopted = Vec::new();
        for entry in entries.flatten() {
            let Some(job) = Job::claim(JobFolder { path: entry.path() }) else { continue };
            if job.must_be_reported() {
                if is_wanted(job.root()) {
                    adopted.push(job);
                }
            } else if job.has_expired() {
                let _ = fs::remove_dir_all(&job.folder.path);
            }
        }
        adopted
    }

    /// Returns `None` if the job has an owner, or is in another format.
    fn claim(folder: JobFolder) -> Option<Job> {
        let metadata: JobMetadata = folder.read_json(METADATA)?;
        if metadata.version != FORMAT_VERSION {
            return None;
        }
        let owner_lock = File::create(folder.file(OWNER_LOCK)).ok()?;
        owner_lock.try_lock().ok()?;
        Some(Job { folder, metadata, _owner_lock: owner_lock })
    }

    /// The five digits by which the user names the job.
    pub fn id(&self) -> String {
        self.folder.id()
    }

    pub fn kind(&self) -> JobKind {
        self.metadata.kind
    }

    pub fn root(&self) -> &Path {
        &self.metadata.root
    }

    /// Moves the other job's saved plan here, which can succeed only once.
    pub fn take_saved_plan(&self, plan_job: &Job) -> io::Result<()> {
        fs::rename(plan_job.folder.file(SAVED_PLAN), self.folder.file(SAVED_PLAN))
    }

    pub fn discard_saved_plan(&self) {
        self.folder.discard_saved_plan();
    }

    /// `supervisor` is a command that calls [`supervise`]. Returns once that has read the spec.
    pub fn start(&self, supervisor: Command, spec: &JobSpec) -> io::Result<()> {
        let result = self.launch(supervisor, spec);
        let kind = self.kind().name();
        match &result {
            Ok(()) => tracing::info!(id = self.id(), kind, "started a job"),
            Err(error) => tracing::warn!(id = self.id(), kind, %error, "cannot start a job"),
        }
        result
    }

    fn launch(&self, mut supervisor: Command, spec: &JobSpec) -> io::Result<()> {
        supervisor.current_dir(&self.folder.path);
        supervisor.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut launcher = supervisor.spawn()?;
        let stdin = launcher.stdin.take().expect("standard input is piped");
        let stdout = launcher.stdout.take().expect("standard output is piped");

        let sent = send_spec(stdin, spec);
        let started = read_acknowledgement(stdout);
        // The launcher is reaped even if one of those has failed.
        launcher.wait()?;
        sent.and(started)
    }

    /// Terraform gets one SIGINT, however often this is called. A second would make it abandon its
    /// work.
    pub fn cancel(&self) {
        tracing::info!(id = self.id(), "asked a job to stop");
        let _ = File::create(self.folder.file(CANCEL));
        self.folder.report_progress("Terraform first finishes what it has begun");
    }

    pub fn is_cancelled(&self) -> bool {
        self.folder.file(CANCEL).exists()
    }

    /// Blocks until the job ends, and passes on each new line of progress.
    pub fn wait(&self, on_progress: impl FnMut(&str)) -> JobOutcome {
        let start = Instant::now();
        self.follow_progress(on_progress);
        let outcome = self.folder.read_json(OUTCOME).unwrap_or_else(|| JobOutcome {
            message: "it was killed, or the machine went down: plan to see what is left to do"
                .into(),
            ..JobOutcome::default()
        });

        // The supervisor has no log, so this line stands for all the commands that it ran.
        tracing::info!(
            id = self.id(),
            kind = self.kind().name(),
            took = ?start.elapsed(),
            status = ?outcome.status,
            diagnostics = outcome.diagnostics.len(),
            "a job ended"
        );
        outcome
    }

    fn follow_progress(&self, mut on_progress: impl FnMut(&str)) {
        let mut passed_on = 0;
        loop {
            // This is asked first, so that the last lines are read after the job has ended.
            let has_ended = !self.is_running();
            let text = fs::read_to_string(self.folder.file(PROGRESS)).unwrap_or_default();
            let end_of_last_line = text.rfind('\n').map_or(0, |offset| offset + 1);
            for line in text.get(passed_on..end_of_last_line).unwrap_or_default().lines() {
                on_progress(line);
            }
            passed_on = passed_on.max(end_of_last_line);

            if has_ended {
                return;
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    }

    /// Records that the user has heard how the job ended, so that no later server tells them again.
    pub fn mark_reported(&self) {
        let _ = File::create(self.folder.file(REPORTED));
    }

    pub fn is_running(&self) -> bool {
        self.folder.is_locked(RUNNING_LOCK)
    }

    fn must_be_reported(&self) -> bool {
        matches!(self.kind(), JobKind::Apply | JobKind::Repair)
            && !self.folder.file(REPORTED).exists()
    }

    fn has_expired(&self) -> bool {
        !self.is_running() && self.folder.age().is_some_and(|age| age > RETENTION)
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        // If the job is still running, its supervisor deletes the plan when it finds no owner.
        if !self.is_running() {
            self.discard_saved_plan();
        }
    }
}

/// Closes the pipe afterwards, which tells the supervisor that the spec is whole.
fn send_spec(mut stdin: ChildStdin, spec: &JobSpec) -> io::Result<()> {
    stdin.write_all(&serde_json::to_vec(spec)?)
}

fn read_acknowledgement(stdout: ChildStdout) -> io::Result<()> {
    if BufReader::new(stdout).read_line(&mut String::new())? == 0 {
        return Err(io::Error::other("its supervisor ended at once"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn adopt_in(jobs_dir: &Path, root: &str) -> Vec<Job> {
        Job::adopt(jobs_dir, |found| found == root)
    }

    #[test]
    fn an_unreported_apply_is_adopted_once_its_owner_has_gone() {
        let folder = tempfile::tempdir().unwrap();
        let jobs_dir = folder.path();
        let job = Job::create(jobs_dir, JobKind::Apply, Path::new("/infra")).unwrap();
        assert!(adopt_in(jobs_dir, "/infra").is_empty());

        drop(job);
        assert!(adopt_in(jobs_dir, "/other").is_empty());
        // A program that another test is starting holds our files for an instant.
        let job = kubetf_testkit::eventually("the job", || adopt_in(jobs_dir, "/infra").pop());
        assert_eq!(job.wait(|_| ()).status, JobStatus::Failed);

        job.mark_reported();
        drop(job);
        assert!(adopt_in(jobs_dir, "/infra").is_empty());
    }

    #[test]
    fn reads_what_version_1_left_and_deletes_its_saved_plan() {
        let jobs_dir = tempfile::tempdir().unwrap();
        for (id, version) in [("11111", 1), ("22222", 2)] {
            let folder = jobs_dir.path().join(id);
            let about = format!(r#"{{"version": {version}, "kind": "apply", "root": "/infra"}}"#);
            let outcome = r#"{"ending": "succeeded", "message": "1 added"}"#;
            fs::create_dir(&folder).unwrap();
            fs::write(folder.join("about.json"), about).unwrap();
            fs::write(folder.join("outcome.json"), outcome).unwrap();
            fs::write(folder.join("saved.tfplan"), "").unwrap();
        }

        let outcomes: Vec<_> =
            Job::adopt(jobs_dir.path(), |_| true).iter().map(|job| job.wait(|_| ())).collect();
        let expected = JobOutcome {
            status: JobStatus::Succeeded,
            message: "1 added".into(),
            ..JobOutcome::default()
        };
        assert_eq!(outcomes, [expected]);
        assert!(!jobs_dir.path().join("11111/saved.tfplan").exists());
        assert!(jobs_dir.path().join("22222/saved.tfplan").exists());
    }
}
