//! Windows, where the user's profile is private already, a process outlives its parent, and sockets
//! are plenty.

use std::fs::{DirBuilder, OpenOptions};
use std::io::{self, Read, Write};
use std::path::Path;
use std::process::Command;

use crate::Process;

pub fn private_folder(builder: &mut DirBuilder) -> &mut DirBuilder {
    builder
}

pub fn private_file(options: &mut OpenOptions) -> &mut OpenOptions {
    options
}

pub fn restrict(_folder: &Path) -> io::Result<()> {
    Ok(())
}

pub fn leave_session() {}

/// There is no gentle signal for one process, and killing Terraform loses track of what it was
/// creating.
pub fn interrupt(_process: u32) {}

/// Only [`interrupt`] has a use for descendants.
pub fn process_tree(top: u32) -> Vec<Process> {
    vec![Process { id: top, ..Process::default() }]
}

pub fn start_own_group(_command: &mut Command) {}

pub fn kill_group(_leader: u32) {}

pub fn allow_many_sockets() {}

pub fn take_stdio() -> io::Result<(impl Read + Send, impl Write + Send)> {
    Ok((io::stdin(), io::stdout()))
}
