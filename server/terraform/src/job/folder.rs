//! A job's folder, through which a server and the job's supervisor talk.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

/// How often each side looks for what the other has written.
pub(super) const POLL_INTERVAL: Duration = Duration::from_millis(50);

pub(super) const METADATA: &str = "about.json";
/// The server that owns the job holds a lock on this file.
pub(super) const OWNER_LOCK: &str = "owner.lock";
/// The supervisor holds a lock on this file.
pub(super) const RUNNING_LOCK: &str = "running.lock";
pub(super) const PROGRESS: &str = "progress";
/// The job is to be cancelled if this file exists.
pub(super) const CANCEL: &str = "cancel";
pub(super) const OUTCOME: &str = "outcome.json";
/// The user has been told the outcome if this file exists.
pub(super) const REPORTED: &str = "reported";
/// This is the only file that holds secrets.
pub(super) const SAVED_PLAN: &str = "saved.tfplan";

#[derive(Clone)]
pub(super) struct JobFolder {
    pub path: PathBuf,
}

impl JobFolder {
    pub fn report_progress(&self, message: &str) {
        if let Ok(mut file) = File::options().create(true).append(true).open(self.file(PROGRESS)) {
            let _ = file.write_all(format!("{message}\n").as_bytes());
        }
    }

    /// Makes a private folder in `jobs_dir`, named with five digits that are not taken.
    pub fn create(jobs_dir: &Path) -> io::Result<JobFolder> {
        kubetf_platform::create_private_folder(jobs_dir)?;
        loop {
            let path = jobs_dir.join(fastrand::u32(10_000..100_000).to_string());
            match fs::create_dir(&path) {
                Ok(()) => {
                    kubetf_platform::create_private_folder(&path)?;
                    return Ok(JobFolder { path });
                }
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                Err(error) => return Err(error),
            }
        }
    }

    pub fn id(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    /// The time since a file was last added or removed.
    pub fn age(&self) -> Option<Duration> {
        self.path.metadata().ok()?.modified().ok()?.elapsed().ok()
    }

    pub fn is_locked(&self, name: &str) -> bool {
        let Ok(file) = File::open(self.file(name)) else { return false };
        matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock))
    }

    pub fn read_json<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(&fs::read(self.file(name)).ok()?).ok()
    }

    /// Replaces the file atomically, since the other side may be reading it.
    pub fn write_json(&self, name: &str, value: &impl Serialize) -> io::Result<()> {
        let path = self.file(name);
        let draft = path.with_extension("draft");
        fs::write(&draft, serde_json::to_vec(value)?)?;
        fs::rename(draft, path)
    }

    pub fn discard_saved_plan(&self) {
        let _ = fs::remove_file(self.file(SAVED_PLAN));
    }
}
