//! `check --fix`: writes the safe fixes to disk.

use anyhow::{Result, bail};

use super::report::RootReport;
use kubetf_repository::edits;
use kubetf_repository::files::{Access, FileView, PathSet};
use kubetf_repository::repository::Repository;
use kubetf_repository::store;

/// Applies the fixes that do not overlap, and gives their number.
pub fn apply(roots: &[RootReport], workspace: &mut Repository) -> Result<usize> {
    workspace.units.clear();
    let files = &mut workspace.files;
    let findings = roots.iter().flat_map(|root| &root.findings);
    let (edits, count) = edits::combine(findings.filter_map(|finding| finding.safe_fix.as_deref()));
    let Some(texts) = edits::apply(&edits, &FileView::new(files, &Access::Anywhere)) else {
        bail!("a file that a fix would change can no longer be read");
    };
    let mut changed = PathSet::default();
    files.revalidate(&mut changed);
    if let Some(path) = texts.keys().find(|path| changed.contains(path.as_path())) {
        bail!("{} changed during the check, so no fix was written", path.display());
    }
    let written = texts.iter().try_for_each(|(path, text)| store::replace(path, text));
    files.revalidate(&mut changed);
    written.map(|()| count)
}
