//! How Helm stores a release in the cluster: one Secret or ConfigMap for each revision.

use std::io::Read;
use std::sync::{Arc, OnceLock};

use flate2::read::GzDecoder;
use kubetf_kubernetes::{Gvk, Json, ObjectRef, decode_base64};
use serde::Deserialize;
use smol_str::{SmolStr, format_smolstr};

use crate::chart::archive::within_chart;
use crate::manifest::{self, ManifestObject, Role};
use crate::{Chart, ChartFile};

/// A stored object holds at most 1 MiB, and real releases inflate to about ten times that.
const MAX_RELEASE_BYTES: u64 = 64 << 20;
const NAME_PREFIX: &str = "sh.helm.release.v1.";

/// This label selector matches every stored revision.
pub const ALL_REVISIONS: &str = "owner=helm";
pub const DEPLOYED_REVISIONS: &str = "owner=helm,status=deployed";

/// One revision of a release. It has no `Debug`, since its values may be secrets.
pub struct StoredRelease {
    pub revision: u64,
    pub status: SmolStr,
    /// What Helm says of the revision, such as `Rollback to 3`.
    pub description: String,
    pub chart_name: SmolStr,
    pub chart_version: SmolStr,
    /// The values that the user gave, without the chart's defaults.
    pub values: Json,
    /// The objects that the release owns. Hooks and `crds/` are not among them.
    pub objects: Vec<Arc<ManifestObject>>,
    /// Few checks need the chart, so it stays compressed until one does.
    encoded: SmolStr,
    is_secret: bool,
    chart: OnceLock<Option<Arc<Chart>>>,
}

/// Names the object that holds one revision. `storage` is the kind: Secret or ConfigMap.
pub fn revision_ref(storage: &Gvk, release: &ObjectRef, revision: u64) -> ObjectRef {
    ObjectRef {
        gvk: storage.clone(),
        namespace: release.namespace.clone(),
        name: format_smolstr!("{NAME_PREFIX}{}.v{revision}", release.name),
    }
}

/// Finds the latest revision of a release among the names of stored objects.
pub fn latest_revision(names: &[SmolStr], release: &str) -> Option<u64> {
    let revisions = names.iter().filter_map(|name| {
        name.strip_prefix(NAME_PREFIX)?.strip_prefix(release)?.strip_prefix(".v")?.parse().ok()
    });
    revisions.max()
}

impl StoredRelease {
    /// Reads a live Secret or ConfigMap. The error never quotes it.
    pub fn decode(object: &Json) -> Result<StoredRelease, String> {
        let encoded = match object.at_dotted("data.release") {
            Some(Json::String(encoded)) => encoded.clone(),
            _ => return Err("it has no `release` in its data".into()),
        };
        let is_secret = object.get("kind").and_then(Json::as_str) != Some("ConfigMap");
        let record: Record<ChartName> = decode_record(&encoded, is_secret)?;
        let values = match record.config {
            map @ Json::Map(_) => map,
            _ => Json::Map(Default::default()),
        };
        Ok(StoredRelease {
            revision: record.version,
            status: record.info.status,
            description: record.info.description,
            chart_name: record.chart.metadata.name,
            chart_version: record.chart.metadata.version,
            values,
            objects: manifest::parse(&record.manifest)?,
            encoded,
            is_secret,
            chart: OnceLock::new(),
        })
    }

    /// Makes up a release that is deployed with this render. Its revision is 0, so that the next
    /// render is the same as that of an install, and differs only by what has been edited.
    pub fn stand_in(
        chart: &Arc<Chart>,
        values: Json,
        objects: &[Arc<ManifestObject>],
    ) -> StoredRelease {
        StoredRelease {
            revision: 0,
            status: "deployed".into(),
            description: String::new(),
            chart_name: chart.metadata.name.clone(),
            chart_version: chart.metadata.version.clone(),
            values,
            objects: objects.iter().filter(|object| object.role == Role::Owned).cloned().collect(),
            encoded: SmolStr::default(),
            is_secret: false,
            chart: OnceLock::from(Some(chart.clone())),
        }
    }

    pub fn is_stand_in(&self) -> bool {
        self.revision == 0
    }

    pub fn is_deployed(&self) -> bool {
        self.status == "deployed"
    }

    /// Whether an operation is under way, or was interrupted.
    pub fn is_pending(&self) -> bool {
        self.status.starts_with("pending-")
    }

    /// Returns the chart that the revision was rendered from. It has no subcharts, and its
    /// `values.yaml` has no comments.
    pub fn chart(&self) -> Option<&Arc<Chart>> {
        self.chart.get_or_init(|| self.rebuild_chart().map(Arc::new)).as_ref()
    }

    /// Whether the chart has all that the revision was rendered from, apart from subcharts.
    pub fn has_content_of(&self, chart: &Chart) -> bool {
        let Some(stored) = self.chart() else { return false };
        let reads_files = chart.reads_files();
        let [own, other] = [stored.as_ref(), chart].map(|chart| {
            let files = chart.files.iter();
            let files = files.filter(|file| file.is_template() || reads_files && file.is_plain());
            files.map(|file| (&file.name, &file.bytes)).collect::<Vec<_>>()
        });
        // Helm stores the defaults of subcharts among the chart's own.
        let has_same_defaults = chart.has_subcharts()
            || without(&stored.defaults, &self.values)
                .equals(&without(&chart.defaults, &self.values));
        own == other
            && has_same_defaults
            && stored.metadata.app_version == chart.metadata.app_version
    }

    fn rebuild_chart(&self) -> Option<Chart> {
        let stored = decode_record::<StoredChart>(&self.encoded, self.is_secret).ok()?.chart;
        let mut files = vec![
            ChartFile::new("Chart.yaml", stored.metadata.to_string().into_bytes()),
            ChartFile::new("values.yaml", serde_saphyr::to_string(&stored.values).ok()?.as_bytes()),
        ];
        if let Some(schema) = &stored.schema {
            files.push(ChartFile::new("values.schema.json", decode_base64(schema)?));
        }
        for file in stored.templates.into_iter().chain(stored.files).flatten() {
            let content = decode_base64(file.data.as_deref().unwrap_or_default())?;
            files.push(ChartFile::new(within_chart(&file.name)?, content));
        }

        let mut chart = Chart::from_files(files).ok()?;
        let shown = serde_saphyr::to_string(&without(&stored.values, &self.values)).ok()?;
        chart.shown_values = Some(ChartFile::new("values.yaml", shown.as_bytes()));
        // Helm drops a dependency that is switched off from the metadata, but not from the lock.
        chart.is_complete = !chart.has_subcharts()
            && stored.lock.is_null()
            && !self.objects.iter().any(|object| object.source.contains("/charts/"));
        Some(chart)
    }
}

/// Puts null in the place of each value that the user has set. An upgrade that reuses values stores
/// the old ones as the chart's defaults, secrets and all.
fn without(defaults: &Json, values: &Json) -> Json {
    if values.as_map().is_none() {
        return Json::Null;
    }
    let members = values.entries().iter().map(|(key, member)| {
        (key.clone(), without(defaults.get(key).unwrap_or(&Json::Null), member))
    });
    let others = defaults.entries().iter().filter(|(key, _)| values.get(key).is_none());
    Json::Map(others.cloned().chain(members).collect())
}

/// Mirrors `decodeRelease` in `pkg/storage/driver/util.go`.
fn decode_record<C>(encoded: &str, is_secret: bool) -> Result<Record<C>, String>
where
    C: for<'de> Deserialize<'de>,
{
    let mut bytes = decode_base64(encoded);
    if is_secret {
        bytes = bytes.and_then(|inner| decode_base64(str::from_utf8(&inner).ok()?));
    }
    let compressed = bytes.ok_or("its release is not base64")?;

    let mut json = Vec::new();
    GzDecoder::new(compressed.as_slice())
        .take(MAX_RELEASE_BYTES + 1)
        .read_to_end(&mut json)
        .map_err(|_| "its release is not gzip")?;
    if json.len() as u64 > MAX_RELEASE_BYTES {
        return Err(format!("its release is larger than {} MiB", MAX_RELEASE_BYTES >> 20));
    }
    serde_json::from_slice(&json).map_err(|_| "its release is not the JSON that Helm writes".into())
}

/// `C` is the part of the chart that is wanted.
#[derive(Deserialize)]
struct Record<C> {
    version: u64,
    info: Info,
    chart: C,
    #[serde(default)]
    config: Json,
    #[serde(default)]
    manifest: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Info {
    status: SmolStr,
    description: String,
}

#[derive(Deserialize)]
struct ChartName {
    metadata: NameAndVersion,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NameAndVersion {
    name: SmolStr,
    version: SmolStr,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StoredChart {
    metadata: Json,
    lock: Json,
    values: Json,
    schema: Option<String>,
    templates: Option<Vec<StoredFile>>,
    files: Option<Vec<StoredFile>>,
}

#[derive(Deserialize)]
struct StoredFile {
    name: String,
    data: Option<String>,
}
