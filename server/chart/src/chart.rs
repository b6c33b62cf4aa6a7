//! A chart with its files and subcharts. Whatever is costly to work out from the files is computed
//! on first use, and kept.

pub(crate) mod archive;
mod file;
mod folder;
mod metadata;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::{Arc, OnceLock};

use kubetf_hcl::{Span, Value};
use kubetf_kubernetes::Json;
use sha2::{Digest as _, Sha256};
use smol_str::SmolStr;

pub use self::file::ChartFile;
pub use self::metadata::{Dependency, Metadata};
use crate::manifest::{self, ManifestObject, Role};
use crate::template::{Templates, ValuePattern};
use crate::trace;
use crate::values::copies::{self, CopiedValue};
use crate::values::schema::ValuesSchema;

/// Helm unpacks no more than this either.
pub const MAX_CHART_BYTES: usize = 100 << 20;
const MAX_FILES: usize = 10_000;
const MAX_SUBCHART_DEPTH: usize = 16;

pub type Digest = [u8; 32];

pub struct Chart {
    pub metadata: Metadata,
    /// Every file, sorted by name. Those of a subchart's folder or archive are among them.
    pub files: Vec<ChartFile>,
    subcharts: Vec<Arc<Chart>>,
    /// This is false for the chart of a stored release that has lost some subcharts.
    pub is_complete: bool,
    /// The content of `values.yaml`.
    pub defaults: Json,
    /// This takes the place of `values.yaml` wherever that is shown.
    pub(crate) shown_values: Option<ChartFile>,
    digest: OnceLock<Digest>,
    templates: OnceLock<Templates>,
    copies: OnceLock<Vec<CopiedValue>>,
    secret_inputs: OnceLock<BTreeSet<ValuePattern>>,
    schema: OnceLock<Result<Option<ValuesSchema>, String>>,
    crds: OnceLock<Vec<Arc<ManifestObject>>>,
    documented_defaults: OnceLock<Value>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ChartError {
    /// Helm would fail to load the chart too.
    Invalid(String),
    /// Helm may well load the chart, but kubetf cannot.
    Unreadable(String),
}

/// A subchart as its parent uses it. One subchart may be used under several aliases.
#[derive(Clone, Copy)]
pub(crate) struct Subchart<'a> {
    /// The key of the subchart's values, which is its alias or else its name.
    pub key: &'a SmolStr,
    /// This is `None` if the subchart is declared, but its files are not at hand.
    pub chart: Option<&'a Arc<Chart>>,
    pub dependency: Option<&'a Dependency>,
}

impl Chart {
    /// Mirrors `LoadFiles` in `pkg/chart/loader/load.go`.
    pub fn from_files(files: Vec<ChartFile>) -> Result<Chart, ChartError> {
        Chart::nested(files, 0, &mut Budget::default())
    }

    fn nested(
        mut files: Vec<ChartFile>,
        depth: usize,
        budget: &mut Budget,
    ) -> Result<Chart, ChartError> {
        if depth > MAX_SUBCHART_DEPTH {
            let why = format!("its subcharts are nested more than {MAX_SUBCHART_DEPTH} deep");
            return Err(ChartError::Unreadable(why));
        }
        files.sort_by(|a, b| a.name.cmp(&b.name));
        let defaults = match find(&files, "values.yaml") {
            Some(file) => file.parse_map()?,
            None => Json::Map(Default::default()),
        };
        Ok(Chart {
            metadata: Metadata::read(&files)?,
            subcharts: load_subcharts(&files, depth, budget)?,
            files,
            is_complete: true,
            defaults,
            shown_values: None,
            digest: OnceLock::new(),
            templates: OnceLock::new(),
            copies: OnceLock::new(),
            secret_inputs: OnceLock::new(),
            schema: OnceLock::new(),
            crds: OnceLock::new(),
            documented_defaults: OnceLock::new(),
        })
    }

    pub fn file(&self, name: &str) -> Option<&ChartFile> {
        find(&self.files, name)
    }

    /// Finds a file by the name that Helm's output gives it, such as `shop/templates/web.yaml`.
    pub fn file_by_source(&self, source: &str) -> Option<&ChartFile> {
        let (_, name) = source.split_once('/')?;
        let Some(in_subchart) = name.strip_prefix("charts/") else { return self.file(name) };
        let (key, _) = in_subchart.split_once('/')?;
        self.subchart(key)?.chart?.file_by_source(in_subchart)
    }

    /// Two charts with the same digest have the same files.
    pub fn digest(&self) -> &Digest {
        self.digest.get_or_init(|| {
            let mut hasher = Sha256::new();
            for file in &self.files {
                hasher.update(format!("{}\0{}\0", file.name, file.bytes.len()));
                hasher.update(&file.bytes);
            }
            hasher.finalize().into()
        })
    }

    /// Lists the files by their paths, with each subchart as a folder in place of its archive.
    pub fn unpacked_files(&self) -> Vec<(String, &ChartFile)> {
        let own = self.files.iter().filter(|file| !file.name.starts_with("charts/"));
        let mut files: Vec<_> = own.map(|file| (file.name.to_string(), file)).collect();
        for (index, subchart) in self.subcharts.iter().enumerate() {
            let inner = subchart.unpacked_files().into_iter();
            files.extend(inner.map(|(name, file)| (format!("charts/{index}/{name}"), file)));
        }
        files
    }

    pub fn has_subcharts(&self) -> bool {
        !self.subcharts.is_empty() || !self.metadata.dependencies.is_empty()
    }

    /// Lists the declared dependencies that `charts/` lacks.
    ///
    /// Mirrors `CheckDependencies` in `pkg/action/install.go`.
    pub fn missing_dependencies(&self) -> Vec<&str> {
        let missing = self.subcharts().filter(|subchart| subchart.chart.is_none());
        missing.filter_map(|subchart| Some(subchart.dependency?.name.as_str())).collect()
    }

    /// Whether a template asks the cluster for objects, which a render without one cannot answer.
    pub fn uses_lookup(&self) -> bool {
        self.templates().uses_lookup
    }

    /// Whether an upgrade may render otherwise than the last time, even with the same values.
    pub fn depends_on_revision(&self) -> bool {
        self.templates().outputs.values().any(|output| output.inputs.revision)
    }

    pub(crate) fn reads_files(&self) -> bool {
        self.templates().reads_files
    }

    pub fn has_crds(&self) -> bool {
        !self.own_crds().is_empty() || self.subcharts.iter().any(|subchart| subchart.has_crds())
    }

    /// Returns the objects in `crds/`, and in that of each subchart which `values` enables.
    pub fn crds(&self, values: &Json) -> Vec<Arc<ManifestObject>> {
        let mut crds = self.own_crds().to_vec();
        for (key, subchart) in self.enabled_subcharts(values) {
            crds.extend(subchart.crds(values.get(key).unwrap_or(&Json::Null)));
        }
        crds
    }

    /// A file that does not parse is left out. An install would fail on it, and so does a render.
    fn own_crds(&self) -> &[Arc<ManifestObject>] {
        self.crds.get_or_init(|| {
            let mut crds = Vec::new();
            for file in self.files.iter().filter(|file| file.is_crd()) {
                let source = format!("{}/{}", self.metadata.name, file.name);
                let objects = manifest::parse_file(&source, &file.text()).unwrap_or_default();
                let objects = objects.into_iter().map(|object| object.with_role(Role::Crd));
                crds.extend(objects.map(Arc::new));
            }
            crds
        })
    }

    pub(crate) fn subcharts(&self) -> impl Iterator<Item = Subchart<'_>> {
        let dependencies = &self.metadata.dependencies;
        let declared = dependencies.iter().map(|dependency| Subchart {
            key: dependency.key(),
            chart: self.subcharts.iter().find(|chart| chart.metadata.name == dependency.name),
            dependency: Some(dependency),
        });
        let undeclared = self
            .subcharts
            .iter()
            .filter(|chart| dependencies.iter().all(|other| other.name != chart.metadata.name))
            .map(|chart| Subchart {
                key: &chart.metadata.name,
                chart: Some(chart),
                dependency: None,
            });
        declared.chain(undeclared)
    }

    pub(crate) fn subchart(&self, key: &str) -> Option<Subchart<'_>> {
        self.subcharts().find(|subchart| subchart.key == key)
    }

    /// `values` must have the defaults in it. A subchart is left out if it may be switched off.
    pub(crate) fn enabled_subcharts(&self, values: &Json) -> Vec<(&SmolStr, &Arc<Chart>)> {
        self.subcharts()
            .filter(|subchart| subchart.dependency.is_none_or(|found| found.is_enabled(values)))
            .filter_map(|subchart| Some((subchart.key, subchart.chart?)))
            .collect()
    }

    pub(crate) fn templates(&self) -> &Templates {
        self.templates.get_or_init(|| Templates::of(self))
    }

    pub(crate) fn copies(&self) -> &[CopiedValue] {
        self.copies.get_or_init(|| copies::find(self))
    }

    pub(crate) fn secret_inputs(&self) -> &BTreeSet<ValuePattern> {
        self.secret_inputs.get_or_init(|| trace::find_secret_inputs(self))
    }

    /// The error says why the chart's `values.schema.json` cannot be used.
    pub(crate) fn schema(&self) -> &Result<Option<ValuesSchema>, String> {
        self.schema.get_or_init(|| {
            self.file("values.schema.json").map(|file| ValuesSchema::new(&file.text())).transpose()
        })
    }

    /// Returns `values.yaml` as it may be shown.
    pub(crate) fn documentation(&self) -> Option<&ChartFile> {
        self.shown_values.as_ref().or(self.file("values.yaml"))
    }

    /// Returns the defaults with spans, whose offsets count in [`Self::documentation`].
    pub(crate) fn documented_defaults(&self) -> &Value {
        self.documented_defaults.get_or_init(|| {
            let file = self.documentation();
            file.and_then(ChartFile::parse_with_offsets).unwrap_or(Value::null(Span::NOWHERE))
        })
    }
}

/// The files are left out, since a log has no use for them.
impl fmt::Debug for Chart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Chart({} {})", self.metadata.name, self.metadata.version)
    }
}

impl fmt::Display for ChartError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (ChartError::Invalid(why) | ChartError::Unreadable(why)) = self;
        f.write_str(why)
    }
}

fn find<'a>(files: &'a [ChartFile], name: &str) -> Option<&'a ChartFile> {
    let index = files.binary_search_by(|file| file.name.as_str().cmp(name)).ok()?;
    Some(&files[index])
}

fn load_subcharts(
    files: &[ChartFile],
    depth: usize,
    budget: &mut Budget,
) -> Result<Vec<Arc<Chart>>, ChartError> {
    let mut by_entry = BTreeMap::<&str, Vec<ChartFile>>::new();
    for file in files {
        let Some(path) = file.name.strip_prefix("charts/") else { continue };
        match path.split_once('/') {
            _ if path.starts_with(['_', '.']) => {}
            Some((folder, name)) => by_entry.entry(folder).or_default().push(file.renamed(name)),
            None if path.ends_with(".tgz") => {
                by_entry.insert(path, archive::unpack(&file.bytes, budget)?);
            }
            None => {}
        }
    }

    let mut subcharts = Vec::new();
    for (entry, files) in by_entry {
        let subchart = Chart::nested(files, depth + 1, budget).map_err(|error| match error {
            ChartError::Invalid(why) => ChartError::Invalid(format!("in charts/{entry}, {why}")),
            unreadable => unreadable,
        })?;
        subcharts.push(Arc::new(subchart));
    }
    Ok(subcharts)
}

/// Counts what a chart and its subcharts have brought into memory.
#[derive(Default)]
struct Budget {
    files: usize,
    bytes: usize,
}

impl Budget {
    fn add_file(&mut self, size: usize) -> Result<(), ChartError> {
        self.files += 1;
        self.bytes = self.bytes.saturating_add(size);
        if self.files > MAX_FILES {
            return Err(ChartError::Unreadable(format!("it has more than {MAX_FILES} files")));
        }
        if self.bytes > MAX_CHART_BYTES {
            let why = format!("its files are larger than {} MiB", MAX_CHART_BYTES >> 20);
            return Err(ChartError::Unreadable(why));
        }
        Ok(())
    }
}
