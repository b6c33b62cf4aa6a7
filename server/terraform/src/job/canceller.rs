//! Sends Terraform its one interrupt, when the job is cancelled and Terraform will heed it.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use kubetf_platform::ProcessInfo;

use super::{POLL_INTERVAL, shim};

/// A shim that starts nothing, a lock or a provider that signs in may keep the first step away for
/// this long.
const MAX_WAIT: Duration = Duration::from_secs(20);

pub(super) struct Canceller {
    is_apply: bool,
    /// Dropping it ends the thread.
    stages: Sender<Stage>,
    thread: JoinHandle<bool>,
}

#[derive(Clone, Copy)]
enum Stage {
    /// The command has printed nothing since then, so a shim may not have started Terraform yet.
    Silent(Instant),
    /// Terraform would acknowledge an interrupt now, and then apply everything.
    Loading,
    /// An apply has been about to take its first step since then.
    Waiting(Instant),
    Working,
}

impl Canceller {
    /// `process` was started with `arguments`. `request` is the file that asks for a cancel.
    pub fn start(process: u32, arguments: Vec<OsString>, request: PathBuf) -> Canceller {
        let is_apply = arguments.first().is_some_and(|command| command == "apply");
        let (stages, reported) = mpsc::channel();
        let thread = std::thread::spawn(move || {
            let mut interrupter =
                Interrupter { process, arguments, seen: Vec::new(), has_sent: false };
            let mut stage = Stage::Silent(Instant::now());
            loop {
                match reported.recv_timeout(POLL_INTERVAL) {
                    Ok(_) if matches!(stage, Stage::Working) => {}
                    Ok(next) => stage = next,
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => return interrupter.has_sent,
                }
                if request.exists() && interrupter.interrupt_if_ready(&mut stage) {
                    return true;
                }
            }
        });
        Canceller { is_apply, stages, thread }
    }

    /// Takes the type of a line of `-json` output.
    pub fn on_event(&self, event: &str) {
        let stage = match event {
            "version" if self.is_apply => Stage::Loading,
            "state_lock_acquire" | "planned_change" if self.is_apply => {
                Stage::Waiting(Instant::now())
            }
            "version" | "apply_start" | "action_start" => Stage::Working,
            _ => return,
        };
        let _ = self.stages.send(stage);
    }

    /// Whether it sent an interrupt. Call it before waiting for the process, after which its id may
    /// be another's.
    pub fn stop(self) -> bool {
        drop(self.stages);
        self.thread.join().unwrap_or_default()
    }
}

struct Interrupter {
    process: u32,
    arguments: Vec<OsString>,
    /// The processes that were there when the last interrupt was sent.
    seen: Vec<ProcessInfo>,
    has_sent: bool,
}

impl Interrupter {
    /// Interrupts if it is time to. Gives whether Terraform itself has now had its interrupt.
    fn interrupt_if_ready(&mut self, stage: &mut Stage) -> bool {
        let prints_events = self.arguments.iter().any(|argument| argument == "-json");
        match *stage {
            Stage::Loading => return false,
            Stage::Silent(since) | Stage::Waiting(since)
                if prints_events && since.elapsed() < MAX_WAIT =>
            {
                return false;
            }
            _ => {}
        }
        // An interrupt to a silent shim may have been dropped, so a Terraform that it starts later
        // gets its own.
        let tree = kubetf_platform::process_tree(self.process);
        if let Some(terraform) = shim::find_terraform(&tree, &self.arguments)
            && !self.seen.contains(terraform)
        {
            kubetf_platform::interrupt(terraform.id);
            self.has_sent = true;
            self.seen.extend(tree);
        }
        let Stage::Silent(since) = stage else { return true };
        *since = Instant::now();
        false
    }
}
