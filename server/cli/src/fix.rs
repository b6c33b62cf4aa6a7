//! `check --fix`: writes the safe fixes to disk.

use anyhow::{Result, bail};
use kubetf_repository::edits::{self, CombinedEdits, FileTexts};
use kubetf_repository::files::{FileView, PathSet};
use kubetf_repository::store;

use crate::report::UnitReport;
use crate::run::Run;

/// Writes the fixes that do not overlap, and returns their number.
pub fn write_safe_fixes(units: &[UnitReport], run: &mut Run) -> Result<usize> {
    run.unit_cache.clear();
    let files = &mut run.repository.files;

    let findings = units.iter().flat_map(|unit| &unit.findings);
    let CombinedEdits { edits, fix_count } =
        edits::combine(findings.filter_map(|finding| finding.safe_fix.as_deref()));
    let Some(texts) = edits::apply(&edits, &FileView::unrestricted(files)) else {
        bail!("a file that a fix would change can no longer be read");
    };

    let mut changed = PathSet::default();
    files.revalidate(&mut changed);
    if let Some(path) = texts.keys().find(|path| changed.contains(path.as_path())) {
        bail!("{} changed during the check, so no fix was written", path.display());
    }

    // The cache must learn of the files that were written, even if a later one fails.
    let written = write_all(&texts);
    files.revalidate(&mut changed);
    run.repository.scenarios.on_files_changed(&changed);
    run.repository.schemas.revalidate(&changed);
    written?;
    Ok(fix_count)
}

fn write_all(texts: &FileTexts) -> Result<()> {
    for (path, text) in texts {
        store::replace(path, text)?;
    }
    Ok(())
}
