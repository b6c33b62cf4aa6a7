//! Loads downloaded charts. All the units that use one share it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};

use kubetf_chart::requests::RemoteChart;
use kubetf_chart::{Chart, MAX_CHART_BYTES};
use kubetf_helm::ArchiveFolders;
use rustc_hash::FxHashMap;

use crate::files::{FileStamp, read_bytes};
use crate::folders;
use crate::threads::lock;

pub(crate) struct ArchiveCache {
    pub folders: ArchiveFolders,
    loaded: Mutex<FxHashMap<PathBuf, (FileStamp, Weak<Chart>)>>,
}

impl Default for ArchiveCache {
    fn default() -> ArchiveCache {
        let own = folders::cache().map(|cache| cache.join("charts"));
        ArchiveCache { folders: ArchiveFolders::new(own), loaded: Mutex::default() }
    }
}

impl ArchiveCache {
    /// The error says why kubetf's own download cannot be used.
    pub fn find(&self, remote: &RemoteChart) -> Option<Result<Arc<Chart>, String>> {
        if let Some(own) = self.folders.own_file(remote).and_then(|file| self.load(&file)) {
            return Some(own);
        }
        // Helm may be writing its file just now, or have left another chart under that name.
        let of_helm = self.folders.files_of_helm(remote).into_iter();
        let mut charts = of_helm.filter_map(|file| self.load(&file)?.ok());
        let is_wanted = |chart: &Arc<Chart>| {
            remote.version.as_ref().is_none_or(|version| chart.metadata.has_version(version))
        };
        charts.find(is_wanted).map(Ok)
    }

    fn load(&self, file: &Path) -> Option<Result<Arc<Chart>, String>> {
        let stamp = FileStamp::of(file)?;
        let known = lock(&self.loaded)
            .get(file)
            .filter(|(old, _)| *old == stamp)
            .and_then(|(_, chart)| chart.upgrade());
        if let Some(chart) = known {
            return Some(Ok(chart));
        }

        let bytes = read_bytes(file, MAX_CHART_BYTES as u64).map_err(|error| error.to_string());
        let chart =
            bytes.and_then(|bytes| Chart::from_archive(&bytes).map_err(|error| error.to_string()));
        let chart = chart.map(Arc::new);
        if let Ok(chart) = &chart {
            lock(&self.loaded).insert(file.into(), (stamp, Arc::downgrade(chart)));
        }
        Some(chart)
    }
}
