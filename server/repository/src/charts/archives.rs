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
    /// A file that cannot be read counts as missing. Helm may be writing it just now.
    pub fn find(&self, remote: &RemoteChart) -> Option<Arc<Chart>> {
        let own = self.folders.own_file(remote).and_then(|file| self.load(&file));
        let is_wanted = |chart: &Arc<Chart>| {
            remote.version.as_ref().is_none_or(|version| chart.metadata.has_version(version))
        };
        own.or_else(|| {
            let of_helm = self.folders.files_of_helm(remote).into_iter();
            of_helm.filter_map(|file| self.load(&file)).find(is_wanted)
        })
    }

    fn load(&self, file: &Path) -> Option<Arc<Chart>> {
        let stamp = FileStamp::of(file)?;
        let known = lock(&self.loaded)
            .get(file)
            .filter(|(old, _)| *old == stamp)
            .and_then(|(_, chart)| chart.upgrade());
        if known.is_some() {
            return known;
        }

        let bytes = read_bytes(file, MAX_CHART_BYTES as u64).ok()?;
        let chart = Arc::new(Chart::from_archive(&bytes).ok()?);
        lock(&self.loaded).insert(file.into(), (stamp, Arc::downgrade(&chart)));
        Some(chart)
    }
}
