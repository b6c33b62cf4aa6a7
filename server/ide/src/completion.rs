//! Completion of keys and values in Kubernetes objects and Helm releases, and nowhere else.

mod chart_values;
mod keys;
mod kinds;
mod names;
mod paths;
mod quoting;
mod rules;
mod selectors;
mod skeleton;
mod values;

use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use kubetf_analysis::Connection;
use kubetf_conversion::to_json;
use kubetf_kubernetes::{
    ApiResource, Catalog, ClusterRequests, FieldPath, Gvk, Json, Schema, Step,
};

use crate::context::{BoundCluster, IdeContext};
use crate::cursor::{Cursor, Language, PROBE};
use crate::probe::{self, Probe, Reevaluate};

#[derive(Debug, Default)]
pub struct Completions {
    /// The bytes that each item replaces.
    pub range: Range<usize>,
    /// The best item comes first.
    pub items: Vec<Completion>,
    /// Whether asking again after more typing may give other items.
    pub is_incomplete: bool,
    /// What to watch in the cluster for the completions to come.
    pub requests: Option<(Connection, ClusterRequests)>,
}

#[derive(Clone, Debug)]
pub struct Completion {
    pub label: String,
    pub kind: CompletionKind,
    pub detail: String,
    /// The description of the key or the kind, in Markdown.
    pub documentation: Option<String>,
    /// One line of plain text, for a client that takes no snippets.
    pub insert_text: String,
    /// The text in LSP's snippet syntax. Its indentation is relative to its first line.
    pub snippet: Option<String>,
    /// An offset elsewhere in the file, and the text to insert there too.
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

/// Returns `None` unless the offset is at a key or a value of a Kubernetes resource.
pub fn complete(
    ide: IdeContext,
    file: &Path,
    offset: usize,
    reevaluate: Reevaluate,
) -> Option<Completions> {
    let text = &ide.sources().source(file)?.text;
    let cursor = Cursor::at(file, text, offset)?;
    let probe = probe::run(ide.analysis, file, &cursor, reevaluate)?;
    let cluster = ide.cluster(&probe.desired.instance.provider);

    let mut cx = CompletionContext {
        ide,
        text,
        cursor: &cursor,
        probe: &probe,
        cluster,
        object: to_json(&probe.desired.written),
        api_resource: None,
    };
    cx.api_resource = cx.gvk().and_then(|gvk| kinds::find(&cx, gvk));

    let mut needs = ClusterNeeds {
        requests: names::prefetch_requests(&cx),
        is_incomplete: !probe.is_in_object,
    };
    let items = if probe.desired.release_config().is_some() {
        chart_values::complete(&cx, &mut needs)
    } else {
        kinds::request_schemas(&cx, &mut needs);
        cx.items(&mut needs)
    };

    Some(Completions {
        range: cursor.word.clone(),
        items,
        is_incomplete: needs.is_incomplete,
        requests: cluster.map(|cluster| (cluster.connection.clone(), needs.requests)),
    })
}

/// What the items depend on in the cluster.
struct ClusterNeeds {
    requests: ClusterRequests,
    is_incomplete: bool,
}

/// The place that is being typed, and the object that it is in.
struct CompletionContext<'a> {
    ide: IdeContext<'a>,
    text: &'a str,
    cursor: &'a Cursor,
    probe: &'a Probe,
    cluster: Option<BoundCluster<'a>>,
    /// The object as it is written, with the probe in it.
    object: Json,
    api_resource: Option<Arc<ApiResource>>,
}

impl CompletionContext<'_> {
    fn items(&self, needs: &mut ClusterNeeds) -> Vec<Completion> {
        if let Some(items) = values::of_typed_argument(self) {
            return items;
        }
        if !self.probe.is_in_object {
            return paths::complete(self);
        }
        if self.is_at_value() {
            let mut items = values::complete(self);
            items.extend(names::complete(self, needs));
            items.extend(selectors::values(self));
            items.extend(rules::complete(self));
            return items;
        }
        let mut items = selectors::keys(self);
        // terraform-ls offers the arguments and blocks of a typed resource.
        if !self.probe.desired.has_provider_schema() {
            items.extend(keys::complete(self));
        }
        items
    }

    /// In YAML a scalar may look like the start of a key, and then only the schema tells.
    fn is_at_value(&self) -> bool {
        if !self.probe.is_key {
            return true;
        }
        self.cursor.language != Language::Hcl
            && self
                .schema(&self.probe.path)
                .is_some_and(|schema| !skeleton::is_collection(schema) && !schema.is_free_form())
    }

    fn gvk(&self) -> Option<&Gvk> {
        self.probe.desired.gvk.as_ref().ok()
    }

    fn is_namespaced(&self) -> bool {
        self.api_resource.as_ref().is_some_and(|resource| resource.namespaced)
    }

    /// The part of the word that the user has typed.
    fn typed_word(&self) -> &str {
        &self.text[self.cursor.word.clone()]
    }

    /// The string at a dotted path of the object, unless it is empty or is being typed.
    fn string_at(&self, dotted: &str) -> Option<&str> {
        self.object.at_dotted(dotted)?.as_str().filter(|text| !text.is_empty() && *text != PROBE)
    }

    fn schema(&self, path: &FieldPath) -> Option<&Schema> {
        // Every object has the same `metadata`, so a custom or unknown kind borrows a built-in's.
        static NAMESPACE: LazyLock<Option<Arc<ApiResource>>> =
            LazyLock::new(|| Catalog::builtin().api_resource(&Gvk::new("v1", "Namespace")));

        let is_in_metadata = matches!(path.0.first(), Some(Step::Key(key)) if key == "metadata");
        let is_builtin = self.api_resource.as_ref().is_some_and(|resource| !resource.is_custom);
        let resource = if is_in_metadata && !is_builtin { &*NAMESPACE } else { &self.api_resource };
        resource.as_ref()?.schema.at(path)
    }
}

impl Completion {
    fn new(
        kind: CompletionKind,
        label: impl Into<String>,
        insert_text: String,
        detail: impl Into<String>,
    ) -> Completion {
        Completion {
            label: label.into(),
            kind,
            detail: detail.into(),
            documentation: None,
            insert_text,
            snippet: None,
            additional_insert: None,
        }
    }
}
