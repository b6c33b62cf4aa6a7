//! All that differs between operating systems.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::path::Path;

pub(crate) use system::{interrupt, leave_session};

/// Makes the folder, and any above it that are missing, for the user alone.
pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
    system::private_folder(DirBuilder::new().recursive(true)).create(path)?;
    system::restrict(path)
}

/// Fails if the file exists.
pub(crate) fn create_private_file(path: &Path) -> io::Result<File> {
    system::private_file(OpenOptions::new().write(true).create_new(true)).open(path)
}

#[cfg(unix)]
mod system {
    use std::fs::Permissions;
    use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};

    use rustix::process::{Pid, Signal};

    use super::*;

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
    pub fn leave_session() {
        let _ = rustix::process::setsid();
    }

    /// Not to its group: Terraform tells its providers to stop in its own time.
    pub fn interrupt(process: u32) {
        if let Some(pid) = i32::try_from(process).ok().and_then(Pid::from_raw) {
            let _ = rustix::process::kill_process(pid, Signal::INT);
        }
    }
}

/// On Windows the user's profile is private already, and a process outlives its parent.
#[cfg(not(unix))]
mod system {
    use super::*;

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

    /// There is no gentle signal for one process, and killing Terraform loses track of what it was creating.
    pub fn interrupt(_process: u32) {}
}
