//! The plain data that passes between the analysis and whatever finds and renders charts.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use kubetf_kubernetes::{FieldPath, Json};
use sha2::{Digest as _, Sha256};
use smol_str::SmolStr;

use crate::manifest::ManifestObject;
use crate::{Chart, Digest};

/// A chart in a repository or a registry, at one version.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RemoteChart {
    /// The URL of a repository. It is `None` if `chart` says where the chart is.
    pub repository: Option<SmolStr>,
    /// A name in the repository, an `oci://` reference, the URL of an archive, or `REPO/NAME` with
    /// a repository that was added to Helm.
    pub chart: SmolStr,
    /// This is `None` for the URL of an archive, and for a chart whose version is not pinned.
    pub version: Option<SmolStr>,
}

impl RemoteChart {
    pub fn is_archive_url(&self) -> bool {
        self.chart.starts_with("http://") || self.chart.starts_with("https://")
    }

    /// Whether every download gives the same chart.
    pub fn is_pinned(&self) -> bool {
        self.version.is_some() || self.is_archive_url() || self.chart.contains("@sha256:")
    }

    /// Returns the last part of the reference, which is nearly always the chart's own name.
    pub fn name(&self) -> &str {
        let last = self.chart.rsplit('/').next().unwrap_or_default();
        last.split(['?', '@', ':']).next().unwrap_or_default()
    }
}

/// A URL may hold credentials, so only the name and the version are shown.
impl fmt::Display for RemoteChart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.version {
            Some(version) => write!(f, "{} {version}", self.name()),
            None => f.write_str(self.name()),
        }
    }
}

/// How to sign in to a repository or a registry. It has no `Debug`, so that no log can hold it.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Credentials {
    pub username_and_password: Option<(String, String)>,
    /// The credentials also go to another host that the repository's index names.
    pub passes_to_all_hosts: bool,
    pub ca_file: Option<PathBuf>,
    pub cert_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
}

/// What the search for a release's chart has come to.
#[derive(Clone, Debug)]
pub enum ChartLookup {
    /// The chart is a folder or an archive that the configuration names by its path.
    Local(Arc<Chart>),
    /// The chart was downloaded, by Helm or by kubetf.
    Downloaded(Arc<Chart>),
    /// Plan fails for this reason.
    Invalid(String),
    /// The chart is not at hand. The text says why, and how to mend that.
    Unavailable(String),
}

/// A chart equals only itself.
impl PartialEq for ChartLookup {
    fn eq(&self, other: &ChartLookup) -> bool {
        use ChartLookup::{Downloaded, Invalid, Local, Unavailable};
        match (self, other) {
            (Local(a), Local(b)) | (Downloaded(a), Downloaded(b)) => Arc::ptr_eq(a, b),
            (Invalid(a), Invalid(b)) | (Unavailable(a), Unavailable(b)) => a == b,
            _ => false,
        }
    }
}

/// What the cluster looks like to a template.
#[derive(Debug, PartialEq, Eq)]
pub struct Capabilities {
    pub kube_version: SmolStr,
    /// Each `GROUP/VERSION` and `GROUP/VERSION/Kind` that is served.
    pub api_versions: Vec<String>,
}

/// Everything that a render depends on.
pub struct RenderInput {
    pub chart: Arc<Chart>,
    pub name: SmolStr,
    pub namespace: SmolStr,
    pub values: Json,
    /// These values are integers. Helm reads every other number as a float.
    pub integers: Vec<FieldPath>,
    /// These are integers too, and must not be on a command line.
    pub secret_integers: Vec<FieldPath>,
    pub is_upgrade: bool,
    pub revision: u64,
    pub capabilities: Arc<Capabilities>,
}

pub struct RenderRequest {
    /// A hash of the whole input.
    pub id: Digest,
    pub input: RenderInput,
}

impl RenderRequest {
    pub fn new(input: RenderInput) -> RenderRequest {
        let RenderInput { chart, name, namespace, values, capabilities, .. } = &input;
        let RenderInput { integers, secret_integers, is_upgrade, revision, .. } = &input;
        let mut hasher = Sha256::new();
        hasher.update(chart.digest());
        hasher.update(format!("{name:?} {namespace:?} {values} {integers:?} {secret_integers:?}"));
        hasher.update(format!("{is_upgrade} {revision} {capabilities:?}"));
        RenderRequest { id: hasher.finalize().into(), input }
    }
}

impl PartialEq for RenderRequest {
    fn eq(&self, other: &RenderRequest) -> bool {
        self.id == other.id
    }
}

/// The values are left out, so that no log can show them.
impl fmt::Debug for RenderRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RenderRequest").field("chart", &self.input.chart).finish_non_exhaustive()
    }
}

/// The answer to a [`RenderRequest`].
pub struct Render {
    pub id: Digest,
    pub outcome: RenderOutcome,
}

pub enum RenderOutcome {
    Objects(Vec<Arc<ManifestObject>>),
    /// Helm refuses the chart or its values. Its message may quote a secret.
    Refused(String),
    /// Helm gave no answer. The text says why, and how to mend that.
    Failed(String),
}

/// The outcome is left out, so that no log can show it.
impl fmt::Debug for Render {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Render").finish_non_exhaustive()
    }
}
