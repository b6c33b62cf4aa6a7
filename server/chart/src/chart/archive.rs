//! Reads a chart from its `.tgz` archive.

use std::io::{self, Read};

use flate2::read::GzDecoder;

use super::{Budget, Chart, ChartError, ChartFile, MAX_CHART_BYTES};

impl Chart {
    pub fn from_archive(bytes: &[u8]) -> Result<Chart, ChartError> {
        let mut budget = Budget::default();
        let files = unpack(bytes, &mut budget)?;
        Chart::nested(files, 0, &mut budget)
    }
}

/// Mirrors `LoadArchiveFiles` in `pkg/chart/loader/archive.go`.
pub(super) fn unpack(bytes: &[u8], budget: &mut Budget) -> Result<Vec<ChartFile>, ChartError> {
    // The entries that are left out must not be inflated without end either.
    let inflated = GzDecoder::new(bytes).take(2 * MAX_CHART_BYTES as u64);
    let mut archive = tar::Archive::new(inflated);
    let mut files = Vec::new();
    for entry in archive.entries().map_err(not_an_archive)? {
        let mut entry = entry.map_err(not_an_archive)?;
        if !entry.header().entry_type().is_file() {
            continue;
        }
        budget.add_file(usize::try_from(entry.size()).unwrap_or(usize::MAX))?;

        let path = String::from_utf8_lossy(&entry.path_bytes()).replace('\\', "/");
        let Some((_, name)) = path.split_once('/') else { continue };
        let Some(name) = within_chart(name) else {
            return Err(ChartError::Invalid("the archive has a file outside the chart".into()));
        };
        let mut content = Vec::new();
        entry.read_to_end(&mut content).map_err(not_an_archive)?;
        files.push(ChartFile::new(name, content));
    }
    Ok(files)
}

/// Returns the plain form of a relative path, or `None` if it could lead out of its folder.
pub(crate) fn within_chart(name: &str) -> Option<String> {
    let steps: Vec<_> = name.split('/').filter(|step| !matches!(*step, "" | ".")).collect();
    let has_drive = name.as_bytes().get(1) == Some(&b':');
    let leads_out = name.starts_with('/') || name.contains('\\') || steps.contains(&"..");
    if steps.is_empty() || has_drive || leads_out { None } else { Some(steps.join("/")) }
}

fn not_an_archive(error: io::Error) -> ChartError {
    ChartError::Invalid(format!("it is not a chart's .tgz archive: {error}"))
}
