//! All that differs between operating systems. Only Linux is tested.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(not(unix), path = "windows.rs")]
mod system;

use std::ffi::OsString;
use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

pub use system::{
    interrupt, kill_process_group, process_tree, raise_open_file_limit, start_new_session,
    take_stdio, use_own_process_group,
};

/// One member of a [`process_tree`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ProcessInfo {
    pub id: u32,
    pub parent: Option<u32>,
    pub program: Option<PathBuf>,
    pub arguments: Vec<OsString>,
}

/// Makes the folder, and any above it that are missing, for the user alone.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    system::private_folder(DirBuilder::new().recursive(true)).create(path)?;
    system::restrict(path)
}

/// Fails if the file exists.
pub fn create_private_file(path: &Path) -> io::Result<File> {
    system::private_file(OpenOptions::new().write(true).create_new(true)).open(path)
}
