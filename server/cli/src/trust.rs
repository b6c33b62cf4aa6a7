//! `kubetf trust`.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use kubetf_hcl::files::join;
use kubetf_repository::saved::TrustedFolders;

use crate::arguments::TrustArguments;
use crate::invocation::current_dir;
use crate::output::{self, printable};

pub fn run(arguments: &TrustArguments) -> Result<()> {
    if arguments.list {
        return list();
    }
    let folder = join(&current_dir()?, &arguments.path);
    if arguments.revoke {
        return revoke(&folder);
    }

    ensure!(folder.is_dir(), "{} is not a folder", arguments.path.display());
    TrustedFolders::grant(&folder)?;
    print_line(&format!(
        "{} is trusted: kubetf may now run its Terraform and use its credentials.",
        folder.display()
    ))
}

fn list() -> Result<()> {
    for folder in TrustedFolders::read()?.folders {
        print_line(&folder.display().to_string())?;
    }
    Ok(())
}

fn revoke(folder: &Path) -> Result<()> {
    TrustedFolders::revoke(folder)?;
    if let Some(above) = TrustedFolders::read()?.covering(folder) {
        bail!("{} is still trusted, since {} is: revoke that", folder.display(), above.display());
    }
    print_line(&format!("{} is not trusted.", folder.display()))
}

fn print_line(line: &str) -> Result<()> {
    output::print(&format!("{}\n", printable(line)))
}
