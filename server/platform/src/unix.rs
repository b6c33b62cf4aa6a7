//! The implementation for Linux and macOS.

use std::fs::{DirBuilder, File, OpenOptions, Permissions};
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, setrlimit};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use crate::ProcessInfo;

pub const CAN_INTERRUPT: bool = true;
pub const LOCKS_BLOCK_READS: bool = false;

pub fn with_private_folder_mode(builder: &mut DirBuilder) -> &mut DirBuilder {
    builder.mode(0o700)
}

pub fn with_private_file_mode(options: &mut OpenOptions) -> &mut OpenOptions {
    options.mode(0o600)
}

pub fn make_folder_private(folder: &Path) -> io::Result<()> {
    std::fs::set_permissions(folder, Permissions::from_mode(0o700))
}

/// Detaches this process, so that neither a closing terminal nor a signal to the editor's process
/// group reaches it.
pub fn start_new_session() {
    let _ = rustix::process::setsid();
}

/// Sends SIGINT to one process and not to its group, since Terraform stops its providers itself.
pub fn interrupt(process: u32) {
    if let Some(pid) = pid(process) {
        let _ = rustix::process::kill_process(pid, Signal::INT);
    }
}

/// Returns a process and its descendants, with parents before their children.
pub fn process_tree(top: u32) -> Vec<ProcessInfo> {
    let mut tree = vec![ProcessInfo { id: top, ..ProcessInfo::default() }];
    let Ok(mut system) = System::new() else { return tree };
    let details =
        ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always).with_exe(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details.without_tasks());
    if let Some(process) = system.process(sysinfo::Pid::from_u32(top)) {
        tree[0] = describe(process);
    }

    let mut visited = 0;
    while visited < tree.len() {
        let parent = tree[visited].id;
        for process in system.processes().values() {
            if process.parent().map(sysinfo::Pid::as_u32) == Some(parent)
                && process.pid().as_u32() != top
            {
                tree.push(describe(process));
            }
        }
        visited += 1;
    }
    tree
}

fn describe(process: &sysinfo::Process) -> ProcessInfo {
    ProcessInfo {
        id: process.pid().as_u32(),
        parent: process.parent().map(sysinfo::Pid::as_u32),
        program: process.exe().map(Path::to_owned),
        arguments: process.cmd().to_vec(),
    }
}

/// Makes the command lead a new process group, which [`kill_process_group`] can then end.
pub fn use_own_process_group(command: &mut Command) {
    command.process_group(0);
}

pub fn kill_process_group(leader: u32) {
    if let Some(group) = pid(leader) {
        let _ = rustix::process::kill_process_group(group, Signal::KILL);
    }
}

/// Kills what a process has started, such as the real program behind a wrapper.
pub fn kill_descendants(top: u32) {
    for descendant in process_tree(top).iter().skip(1).filter_map(|process| pid(process.id)) {
        let _ = rustix::process::kill_process(descendant, Signal::KILL);
    }
}

/// Has the system kill a process once it has computed for this long.
#[cfg(target_os = "linux")]
pub fn limit_cpu_time(process: u32, limit: Duration) {
    let seconds = Some(limit.as_secs());
    if let Some(pid) = pid(process) {
        let limit = Rlimit { current: seconds, maximum: seconds };
        let _ = rustix::process::prlimit(Some(pid), Resource::Cpu, limit);
    }
}

/// Only Linux can set a limit for another process.
#[cfg(not(target_os = "linux"))]
pub fn limit_cpu_time(_process: u32, _limit: Duration) {}

fn pid(process: u32) -> Option<Pid> {
    Pid::from_raw(process.try_into().ok()?)
}

/// Each watch needs a socket of its own, and macOS starts a program with a limit of 256 open files.
pub fn raise_open_file_limit() {
    const WANTED: u64 = 10_000;

    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    if current.is_some_and(|current| current < WANTED) {
        let raised = maximum.unwrap_or(WANTED).min(WANTED);
        let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(raised), maximum });
    }
}

/// Takes standard input and output for the protocol alone. Child processes inherit descriptors 0
/// and 1, and could otherwise consume requests or print into responses.
pub fn take_stdio() -> io::Result<(impl Read + Send, impl Write + Send)> {
    let input = io::stdin().as_fd().try_clone_to_owned()?;
    let output = io::stdout().as_fd().try_clone_to_owned()?;
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    Ok((File::from(input), File::from(output)))
}
