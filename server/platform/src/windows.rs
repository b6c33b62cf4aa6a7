//! The implementation for Windows. Most of it does nothing: the user's profile is already private,
//! a process outlives its parent, and there is no low limit on sockets.

use std::fs::{DirBuilder, OpenOptions};
use std::io::{self, Read, Write};
use std::path::Path;
use std::process::Command;

use crate::ProcessInfo;

/// Windows cannot interrupt a single process, and a killed Terraform loses track of what it was
/// creating.
pub const CAN_INTERRUPT: bool = false;

/// While Terraform has locked a state file, nothing else can read it.
pub const LOCKS_BLOCK_READS: bool = true;

pub fn with_private_folder_mode(builder: &mut DirBuilder) -> &mut DirBuilder {
    builder
}

pub fn with_private_file_mode(options: &mut OpenOptions) -> &mut OpenOptions {
    options
}

pub fn make_folder_private(_folder: &Path) -> io::Result<()> {
    Ok(())
}

pub fn start_new_session() {}

pub fn interrupt(_process: u32) {}

/// Returns only the process itself, since descendants are needed only for [`interrupt`].
pub fn process_tree(top: u32) -> Vec<ProcessInfo> {
    vec![ProcessInfo { id: top, ..ProcessInfo::default() }]
}

pub fn use_own_process_group(_command: &mut Command) {}

pub fn kill_process_group(_leader: u32) {}

pub fn kill_descendants(_top: u32) {}

pub fn raise_open_file_limit() {}

pub fn take_stdio() -> io::Result<(impl Read + Send, impl Write + Send)> {
    Ok((io::stdin(), io::stdout()))
}

pub fn limit_cpu_time(_process: u32, _limit: std::time::Duration) {}
