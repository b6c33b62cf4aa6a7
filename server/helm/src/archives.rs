//! Where the archives of downloaded charts are.

use std::env;
use std::path::PathBuf;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use etcetera::BaseStrategy;
use kubetf_chart::requests::RemoteChart;
use ring::digest::{SHA256, digest};

#[derive(Clone, Debug)]
pub struct ArchiveFolders {
    /// kubetf keeps its own downloads here.
    own: Option<PathBuf>,
    /// Every plan leaves its charts here.
    of_helm: Option<PathBuf>,
}

impl ArchiveFolders {
    /// Mirrors `New` in Helm's `pkg/cli/environment.go`, and `CachePath` in its `pkg/helmpath`.
    pub fn new(own: Option<PathBuf>) -> ArchiveFolders {
        let variable =
            |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let base = variable("XDG_CACHE_HOME")
            .or_else(|| Some(etcetera::base_strategy::choose_native_strategy().ok()?.cache_dir()));
        let home = variable("HELM_CACHE_HOME").or_else(|| Some(base?.join("helm")));
        let of_helm = variable("HELM_REPOSITORY_CACHE").or_else(|| Some(home?.join("repository")));
        ArchiveFolders { own, of_helm }
    }

    /// Returns where kubetf keeps a chart, if the user has a cache folder.
    pub fn own_file(&self, chart: &RemoteChart) -> Option<PathBuf> {
        let name = BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, format!("{chart:?}").as_bytes()));
        Some(self.own.as_ref()?.join(format!("{name}.tgz")))
    }

    /// Lists where Helm may have left a chart. These names do not say from which repository.
    pub fn files_of_helm(&self, chart: &RemoteChart) -> Vec<PathBuf> {
        let name = chart.name();
        let names = match chart.version.as_deref().map(|version| version.trim_start_matches('v')) {
            Some(version) => {
                vec![format!("{name}-{version}.tgz"), format!("{name}-v{version}.tgz")]
            }
            None if chart.is_archive_url() => vec![name.to_owned()],
            None => Vec::new(),
        };
        let names = names.into_iter().filter(|name| !name.contains(['/', '\\']));
        names.filter_map(|name| Some(self.of_helm.as_ref()?.join(name))).collect()
    }
}
