//! Sends Terraform its one interrupt, once the job is cancelled and Terraform will act on it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use kubetf_platform::ProcessInfo;

use super::folder::POLL_INTERVAL;
use super::shim;

/// How long an interrupt waits for Terraform's first step. A shim that starts nothing, a locked
/// state or a provider that is signing in may hold that step up.
const MAX_WAIT: Duration = Duration::from_secs(20);

pub(super) struct Canceller {
    is_apply: bool,
    /// Dropping this ends the thread.
    stages: Sender<Stage>,
    thread: JoinHandle<bool>,
}

/// How far the command has got, as its `-json` output shows.
#[derive(Clone, Copy)]
enum Stage {
    /// The command has printed nothing, so a shim may not have started Terraform yet.
    Silent {
        since: Instant,
    },
    /// An apply is loading its plan. It would acknowledge an interrupt now, and then apply
    /// everything.
    Loading,
    /// An apply is about to take its first step.
    Waiting {
        since: Instant,
    },
    Working,
}

impl Canceller {
    /// Watches for `cancel_file` on behalf of a process that was started with `arguments`.
    pub fn start(
        process_id: u32,
        arguments: Vec<OsString>,
        is_terragrunt: bool,
        cancel_file: PathBuf,
    ) -> Canceller {
        let is_apply = arguments.first().is_some_and(|command| command == "apply");
        let interrupter = Interrupter {
            process_id,
            arguments,
            is_terragrunt,
            stage: Stage::Silent { since: Instant::now() },
            seen: Vec::new(),
            has_sent: false,
        };
        let (stages, receiver) = mpsc::channel();
        let thread = std::thread::spawn(move || interrupter.run(&receiver, &cancel_file));
        Canceller { is_apply, stages, thread }
    }

    /// Takes the `type` of a line of `-json` output.
    pub fn on_event(&self, event_type: &str) {
        let stage = match event_type {
            "version" if self.is_apply => Stage::Loading,
            "state_lock_acquire" | "planned_change" if self.is_apply => {
                Stage::Waiting { since: Instant::now() }
            }
            "version" | "apply_start" | "action_start" => Stage::Working,
            _ => return,
        };
        let _ = self.stages.send(stage);
    }

    /// Returns whether the command was interrupted. Call this before waiting for the process, since
    /// after that its id may belong to another process.
    pub fn stop(self) -> bool {
        drop(self.stages);
        self.thread.join().unwrap_or_default()
    }
}

struct Interrupter {
    process_id: u32,
    arguments: Vec<OsString>,
    /// The process is Terragrunt's, which forwards an interrupt and then starts nothing more.
    is_terragrunt: bool,
    stage: Stage,
    /// The processes that existed when an interrupt was sent.
    seen: Vec<ProcessInfo>,
    has_sent: bool,
}

impl Interrupter {
    /// Returns whether the command was interrupted.
    fn run(mut self, stages: &Receiver<Stage>, cancel_file: &Path) -> bool {
        loop {
            match stages.recv_timeout(POLL_INTERVAL) {
                Ok(stage) if !matches!(self.stage, Stage::Working) => self.stage = stage,
                Ok(_) | Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return self.has_sent,
            }
            if !cancel_file.exists() || !self.is_ready() {
                continue;
            }

            self.interrupt_new_terraform();
            if self.is_terragrunt {
                return true;
            }
            // A silent shim may have dropped the interrupt. If it starts Terraform later, that gets
            // its own.
            let Stage::Silent { since } = &mut self.stage else { return true };
            *since = Instant::now();
        }
    }

    fn is_ready(&self) -> bool {
        match self.stage {
            Stage::Loading => false,
            Stage::Silent { since } | Stage::Waiting { since } => {
                let prints_events = self.arguments.iter().any(|argument| argument == "-json");
                !prints_events || since.elapsed() >= MAX_WAIT
            }
            Stage::Working => true,
        }
    }

    /// Does nothing if Terraform was already running at an earlier interrupt.
    fn interrupt_new_terraform(&mut self) {
        let tree = kubetf_platform::process_tree(self.process_id);
        if let Some(terraform) = shim::find_terraform(&tree, &self.arguments)
            && !self.seen.contains(terraform)
        {
            kubetf_platform::interrupt(terraform.id);
            self.has_sent = kubetf_platform::CAN_INTERRUPT;
            self.seen.extend(tree);
        }
    }
}
