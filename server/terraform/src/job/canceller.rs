//! Sends a running command its one interrupt, when the job is cancelled and the command will heed it.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::POLL;

/// An apply that has taken no step by then is stuck, on its backend for instance, and is interrupted all the same.
const LONGEST_START: Duration = Duration::from_secs(20);

pub(super) struct Canceller {
    is_heeded: Arc<AtomicBool>,
    /// Dropping it ends the thread.
    running: Sender<()>,
    thread: JoinHandle<bool>,
}

impl Canceller {
    /// `request` is the file that asks for a cancel. Terraform acknowledges an interrupt that comes before an apply's
    /// first step, and then applies everything, so an apply gets none until [`Self::note_step`].
    pub fn start(process: u32, request: PathBuf, is_apply: bool) -> Canceller {
        let (running, ended) = mpsc::channel();
        let is_heeded = Arc::new(AtomicBool::new(!is_apply));
        let (heeded, start) = (is_heeded.clone(), Instant::now());
        let thread = std::thread::spawn(move || {
            while ended.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                if (heeded.load(Ordering::Relaxed) || start.elapsed() > LONGEST_START) && request.exists() {
                    kubetf_platform::interrupt(process);
                    return true;
                }
            }
            false
        });
        Canceller { is_heeded, running, thread }
    }

    pub fn note_step(&self) {
        self.is_heeded.store(true, Ordering::Relaxed);
    }

    /// Whether it interrupted the process. Call it before waiting for that, after which its id may be another's.
    pub fn stop(self) -> bool {
        drop(self.running);
        self.thread.join().unwrap_or_default()
    }
}
