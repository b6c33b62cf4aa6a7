//! Linux and macOS.

use std::fs::{DirBuilder, File, OpenOptions, Permissions};
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, setrlimit};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use crate::ProcessInfo;

pub fn private_folder(builder: &mut DirBuilder) -> &mut DirBuilder {
    builder.mode(0o700)
}

pub fn private_file(options: &mut OpenOptions) -> &mut OpenOptions {
    options.mode(0o600)
}

pub fn restrict(folder: &Path) -> io::Result<()> {
    std::fs::set_permissions(folder, Permissions::from_mode(0o700))
}

/// Out of reach of a closing terminal, and of a signal to the editor's process group.
pub fn start_new_session() {
    let _ = rustix::process::setsid();
}

/// Not to its group: Terraform tells its providers to stop in its own time.
pub fn interrupt(process: u32) {
    if let Some(pid) = pid(process) {
        let _ = rustix::process::kill_process(pid, Signal::INT);
    }
}

/// A process and its descendants, parents before their children.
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

pub fn use_own_process_group(command: &mut Command) {
    command.process_group(0);
}

pub fn kill_process_group(leader: u32) {
    if let Some(group) = pid(leader) {
        let _ = rustix::process::kill_process_group(group, Signal::KILL);
    }
}

fn pid(process: u32) -> Option<Pid> {
    Pid::from_raw(process.try_into().ok()?)
}

/// Each watch has a socket of its own, and macOS starts a program with room for 256.
pub fn raise_open_file_limit() {
    const ENOUGH: u64 = 10_000;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    if current.is_some_and(|current| current < ENOUGH) {
        let _ = setrlimit(
            Resource::Nofile,
            Rlimit { current: Some(maximum.unwrap_or(ENOUGH).min(ENOUGH)), maximum },
        );
    }
}

/// Takes standard input and output for the protocol alone. Child processes inherit the usual
/// descriptors, and would otherwise eat requests or print into replies.
pub fn take_stdio() -> io::Result<(impl Read + Send, impl Write + Send)> {
    let (input, output) =
        (io::stdin().as_fd().try_clone_to_owned()?, io::stdout().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    Ok((File::from(input), File::from(output)))
}
