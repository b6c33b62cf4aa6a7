//! Everything that differs between operating systems. It is tested with the real programs only on Linux.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(not(unix), path = "windows.rs")]
mod system;

use std::ffi::OsString;
use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

pub use system::{
    CAN_INTERRUPT, LOCKS_BLOCK_READS, interrupt, kill_descendants, kill_process_group,
    limit_cpu_time, process_tree, raise_open_file_limit, start_new_session, take_stdio,
    use_own_process_group,
};

/// One member of a [`process_tree`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ProcessInfo {
    pub id: u32,
    pub parent: Option<u32>,
    pub program: Option<PathBuf>,
    pub arguments: Vec<OsString>,
}

/// Creates the folder and any missing parents, so that only the user can enter them. If the folder
/// already exists, it is made private too.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    system::with_private_folder_mode(DirBuilder::new().recursive(true)).create(path)?;
    system::make_folder_private(path)
}

/// Creates a file that only the user can read. This fails if the file exists.
pub fn create_private_file(path: &Path) -> io::Result<File> {
    system::with_private_file_mode(OpenOptions::new().write(true).create_new(true)).open(path)
}

/// Creates a folder that only the user can enter, and that is deleted when it is dropped.
pub fn private_temporary_folder() -> io::Result<TempDir> {
    let folder = tempfile::Builder::new().prefix("kubetf-").tempdir()?;
    system::make_folder_private(folder.path())?;
    Ok(folder)
}

/// Finds a program by its name. On Windows that may lack its extension, such as `.exe` or `.cmd`.
pub fn find_on_path(name: &str) -> Option<PathBuf> {
    let search_path = std::env::var_os("PATH")?;
    // A relative entry would find a program that the repository ships.
    let mut folders = std::env::split_paths(&search_path).filter(|folder| folder.is_absolute());
    folders.find_map(|folder| with_extension(&folder.join(name)))
}

/// Returns the program at an absolute path, to which Windows may add an extension.
pub fn with_extension(path: &Path) -> Option<PathBuf> {
    which::which(path).ok()
}

/// Returns what to start for a program's name or path. `Command` by itself finds no `.cmd` file, and
/// follows a relative entry of `PATH`.
pub fn program(name: &str) -> io::Result<PathBuf> {
    if Path::new(name).components().count() > 1 {
        return Ok(name.into());
    }
    find_on_path(name).ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "it is not on PATH"))
}
