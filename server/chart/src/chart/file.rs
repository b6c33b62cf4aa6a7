//! One file of a chart.

use std::borrow::Cow;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use kubetf_conversion::to_json;
use kubetf_hcl::value::TextBuilder;
use kubetf_hcl::yaml::{self, Dialect};
use kubetf_hcl::{Anchor, SourceFile, Span, Value};
use kubetf_kubernetes::Json;
use smol_str::SmolStr;

use super::ChartError;

const BOM: &[u8] = "\u{feff}".as_bytes();

#[derive(Clone, Debug)]
pub struct ChartFile {
    /// The path within the chart, with forward slashes.
    pub name: SmolStr,
    /// Helm drops a byte order mark, so these have none.
    pub bytes: Arc<[u8]>,
    /// This is set for a file that the user can open, and that a finding may point into.
    pub source: Option<(Anchor, Arc<SourceFile>)>,
}

impl ChartFile {
    pub fn new(name: impl Into<SmolStr>, bytes: impl Into<Arc<[u8]>>) -> ChartFile {
        let bytes: Arc<[u8]> = bytes.into();
        let bytes = bytes.strip_prefix(BOM).map_or_else(|| bytes.clone(), Arc::from);
        ChartFile { name: name.into(), bytes, source: None }
    }

    pub(super) fn on_disk(name: &str, bytes: Arc<[u8]>, path: PathBuf) -> ChartFile {
        let mut file = ChartFile::new(name, bytes.clone());
        if let Ok(text) = str::from_utf8(&bytes) {
            let source = SourceFile { path, text: text.into() };
            file.source = Some((Anchor::unique(), Arc::new(source)));
        }
        file
    }

    pub(super) fn renamed(&self, name: &str) -> ChartFile {
        ChartFile { name: name.into(), ..self.clone() }
    }

    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.bytes)
    }

    pub fn is_template(&self) -> bool {
        self.name.starts_with("templates/")
    }

    /// Whether the file means nothing to Helm, so that only a template's `.Files` can read it.
    pub fn is_plain(&self) -> bool {
        let special = ["Chart.", "requirements.", "values.yaml", "values.schema.json", "charts/"];
        !self.is_template() && !special.iter().any(|start| self.name.starts_with(start))
    }

    /// Mirrors `CRDObjects` in `pkg/chart/chart.go`.
    pub(super) fn is_crd(&self) -> bool {
        self.name.starts_with("crds/") && has_yaml_name(&self.name)
    }

    /// Returns where some bytes of [`Self::text`] are, if the user can open the file.
    pub fn span(&self, range: Range<usize>) -> Option<Span> {
        let (anchor, source) = self.source.as_ref()?;
        let bom_length = source.text.len() - self.bytes.len();
        let [start, end] = [range.start, range.end].map(|offset| (offset + bom_length) as u32);
        Some(Span { anchor: *anchor, start, end })
    }

    /// Returns a line without its indentation. The first line has the number 1.
    pub fn line(&self, number: usize) -> Option<Span> {
        let text = self.text();
        let mut lines = text.split_inclusive('\n');
        let line_start: usize = lines.by_ref().take(number.saturating_sub(1)).map(str::len).sum();
        let line = lines.next().unwrap_or_default();
        let start = line_start + line.len() - line.trim_start().len();
        self.span(start..start + line.trim().len())
    }

    /// Reads a YAML file that holds one map, or nothing.
    pub(crate) fn parse_map(&self) -> Result<Json, ChartError> {
        let name = &self.name;
        let documents = self.documents().map_err(|error| {
            let line = self.text()[..error.span.start as usize].matches('\n').count() + 1;
            let why = format!("line {line} of {name} is not valid YAML: {}", error.message);
            // Helm also reads UTF-16.
            if error.exceeds_limit || str::from_utf8(&self.bytes).is_err() {
                ChartError::Unreadable(why)
            } else {
                ChartError::Invalid(why)
            }
        })?;
        match documents.first().map(to_json) {
            None => Ok(Json::Map(Default::default())),
            Some(map @ Json::Map(_)) => Ok(map),
            Some(_) => Err(ChartError::Invalid(format!("{name} is not a YAML map"))),
        }
    }

    /// Reads the first document. The offsets of its spans count in [`Self::text`].
    pub(crate) fn parse_with_offsets(&self) -> Option<Value> {
        self.documents().ok()?.into_iter().next()
    }

    /// Reads every document. The offsets of their spans count in [`Self::text`].
    pub(crate) fn documents(&self) -> Result<Vec<Value>, yaml::DecodeError> {
        let text = self.text();
        let whole = Span { anchor: Anchor::unique(), start: 0, end: text.len() as u32 };
        let mut builder = TextBuilder::default();
        builder.literal(&text, whole);
        yaml::decode(&builder.finish(whole), Dialect::Kubernetes)
    }
}

fn has_yaml_name(name: &str) -> bool {
    [".yaml", ".yml", ".json"].iter().any(|extension| name.ends_with(extension))
}
