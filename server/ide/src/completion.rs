//! Completion of keys and values in Kubernetes objects, and nowhere else.

mod keys;
mod kinds;
mod names;
mod paths;
mod quoting;
mod skeleton;
mod values;

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use kubetf_kubernetes::{
    ApiResource, Catalog, ClusterRequests, FieldPath, Gvk, Json, Schema, Step,
};
use kubetf_provider::Family;
use kubetf_provider::convert::to_json;

use super::cursor::{Cursor, Language};
use super::probe::{self, Probe, Reevaluate};
use super::{BoundCluster, IdeContext};
use kubetf_analysis::Connection;

#[derive(Debug, Default)]
pub struct Completions {
    /// What each item replaces.
    pub range: Range<usize>,
    /// The best first.
    pub items: Vec<Completion>,
    /// Asking again after more typing may give other items.
    pub is_incomplete: bool,
    /// What to watch for the completions to come.
    pub requests: Option<(Connection, ClusterRequests)>,
}

#[derive(Clone, Debug)]
pub struct Completion {
    pub label: String,
    pub kind: CompletionKind,
    pub detail: String,
    /// Markdown.
    pub documentation: Option<String>,
    /// Plain text, on one line.
    pub insert_text: String,
    /// In the protocol's snippet syntax, indented from its first line.
    pub snippet: Option<String>,
    /// Text to insert at another offset too.
    pub additional_insert: Option<(usize, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CompletionKind {
    Key,
    Value,
    Kind,
    Name,
    Skeleton,
}

pub fn complete(
    view: IdeContext,
    path: &Path,
    offset: usize,
    reevaluate: Reevaluate,
) -> Option<Completions> {
    let text = &view.sources().source(path)?.text;
    let cursor = Cursor::at(path, text, offset)?;
    let probe = probe::run(view.analysis, path, &cursor, reevaluate)?;
    let cluster = BoundCluster::of(view.analysis, &probe.desired.instance.provider);
    let object = to_json(&probe.desired.written);
    let mut site = CompletionContext {
        view,
        text,
        cursor: &cursor,
        probe: &probe,
        cluster,
        object,
        kind: None,
    };
    site.kind = site.gvk().and_then(|gvk| kinds::find(&site, gvk));
    let mut needs =
        ClusterNeeds { wants: names::likely_wants(&site), is_incomplete: !probe.is_in_object };
    kinds::ask_for_schemas(&site, &mut needs);
    let items = site.items(&mut needs);
    let ClusterNeeds { wants, is_incomplete } = needs;
    let wants = cluster.map(|cluster| (cluster.connection.clone(), wants));
    Some(Completions { range: cursor.word.clone(), items, is_incomplete, requests: wants })
}

/// What the items depend on in the cluster.
struct ClusterNeeds {
    wants: ClusterRequests,
    is_incomplete: bool,
}

/// The place being typed, in its object.
struct CompletionContext<'a> {
    view: IdeContext<'a>,
    text: &'a str,
    cursor: &'a Cursor,
    probe: &'a Probe,
    cluster: Option<BoundCluster<'a>>,
    /// With the probe in it.
    object: Json,
    kind: Option<Arc<ApiResource>>,
}

impl CompletionContext<'_> {
    fn items(&self, needs: &mut ClusterNeeds) -> Vec<Completion> {
        let path = &self.probe.path;
        let is_typed = matches!(self.probe.desired.family, Family::Typed | Family::Partial);
        let is_scalar = self
            .schema(path)
            .is_some_and(|schema| !skeleton::is_collection(schema) && !schema.is_free_form());
        if let Some(items) = values::of_typed_argument(self) {
            items
        } else if !self.probe.is_in_object {
            paths::complete(self)
        } else if !self.probe.is_key || is_scalar && self.cursor.language != Language::Hcl {
            let mut items = values::complete(self);
            items.extend(names::complete(self, needs));
            items
        } else if is_typed {
            // Their arguments and blocks are terraform-ls's to offer.
            Vec::new()
        } else {
            keys::complete(self)
        }
    }

    fn gvk(&self) -> Option<&Gvk> {
        self.probe.desired.gvk.as_ref().ok()
    }

    fn string(&self, dotted: &str) -> Option<&str> {
        self.object
            .at_dotted(dotted)?
            .as_str()
            .filter(|text| !text.is_empty() && *text != super::cursor::PROBE)
    }

    /// Every object has the same `metadata`, even one of an unknown kind.
    fn schema(&self, path: &FieldPath) -> Option<&Schema> {
        static COMMON: std::sync::LazyLock<Option<Arc<ApiResource>>> =
            std::sync::LazyLock::new(|| {
                Catalog::builtin().api_resource(&Gvk::new("v1", "Namespace"))
            });
        let own = self.kind.as_ref().and_then(|kind| kind.schema.at(path));
        let is_common = matches!(path.0.first(), Some(Step::Key(key)) if key == "metadata");
        let is_declared = self.kind.as_ref().is_some_and(|kind| !kind.is_custom);
        if is_common && !is_declared { COMMON.as_ref()?.schema.at(path) } else { own }
    }
}

impl Completion {
    fn new(
        kind: CompletionKind,
        label: impl Into<String>,
        text: String,
        detail: impl Into<String>,
    ) -> Completion {
        Completion {
            label: label.into(),
            kind,
            detail: detail.into(),
            documentation: None,
            insert_text: text,
            snippet: None,
            additional_insert: None,
        }
    }
}
