//! Gives a chart's `values.yaml` a place that an editor can open. That of an archive or of an
//! installed release is copied into the cache.

use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use kubetf_analysis::Analysis;
use kubetf_hcl::{Location, SourceFile};
use kubetf_ide::ChartDefinition;
use kubetf_repository::folders;

pub fn locate(analysis: &Analysis, definition: &ChartDefinition<'_>) -> Option<Location> {
    let ChartDefinition { chart, file, range } = definition;
    if let Some(span) = file.span(range.clone()) {
        return analysis.input.evaluation.sources.locate(span);
    }

    // The chart's author has chosen its name, which must not lead to another folder.
    let name = format!("{}-{}", chart.metadata.name, chart.metadata.version);
    let name: String =
        name.chars().filter(|c| c.is_ascii_alphanumeric() || "-.".contains(*c)).take(80).collect();
    let digest: String = chart.digest()[..6].iter().map(|byte| format!("{byte:02x}")).collect();
    let path = folders::cache()?.join("values").join(format!("{name}-{digest}/values.yaml"));

    let text = file.text();
    if let Err(error) = write_copy(&path, &text) {
        tracing::warn!(%error, "cannot copy a chart's values.yaml into the cache");
        return None;
    }
    Some(Location { file: Arc::new(SourceFile { path, text: text.into() }), range: range.clone() })
}

/// The copy is read-only, since an edit to it would change nothing.
fn write_copy(path: &Path, text: &str) -> io::Result<()> {
    if fs::read(path).is_ok_and(|old| old == text.as_bytes()) {
        return Ok(());
    }
    let folder = path.parent().unwrap_or(path);
    kubetf_platform::create_private_folder(folder)?;
    let mut copy = tempfile::NamedTempFile::new_in(folder)?;
    copy.write_all(text.as_bytes())?;
    let mut permissions = copy.as_file().metadata()?.permissions();
    permissions.set_readonly(true);
    copy.as_file().set_permissions(permissions)?;
    copy.persist(path)?;
    Ok(())
}
