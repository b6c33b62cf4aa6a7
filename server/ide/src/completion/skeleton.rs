//! Skeletons: the least that a field or a kind must hold, and the snippet that inserts it.

use kubetf_kubernetes::{ApiResource, Gvk, Schema, SchemaType};

use super::quoting::{self, escape_snippet};
use super::{CompletionContext, kinds};
use crate::cursor::Language;

/// A CRD's schema may require itself without end.
const MAX_DEPTH: usize = 10;

pub(super) enum Skeleton {
    Map(Vec<(String, Skeleton)>),
    List(Box<Skeleton>),
    /// A tab stop for the user to fill in.
    Blank {
        is_string: bool,
    },
    Text(String),
    /// The object's name, which is typed once for every place that repeats it.
    Name,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Naming {
    /// The labels and the container take the object's name as it is typed.
    Linked,
    /// Each of them has a tab stop of its own.
    Separate,
}

impl Naming {
    fn placeholder(self) -> Skeleton {
        match self {
            Naming::Linked => Skeleton::Name,
            Naming::Separate => Skeleton::BLANK_STRING,
        }
    }
}

impl Skeleton {
    pub const BLANK_STRING: Skeleton = Skeleton::Blank { is_string: true };

    /// The top-level entries of an object of this kind.
    pub fn of_kind(cx: &CompletionContext, gvk: &Gvk) -> Vec<(String, Skeleton)> {
        let mut metadata = vec![("name".to_owned(), Skeleton::Name)];
        if kinds::is_namespaced(cx, gvk) {
            metadata.push(("namespace".to_owned(), Skeleton::BLANK_STRING));
        }
        let mut entries = vec![
            ("apiVersion".to_owned(), Skeleton::Text(gvk.api_version().into())),
            ("kind".to_owned(), Skeleton::Text(gvk.kind.to_string())),
            ("metadata".to_owned(), Skeleton::Map(metadata)),
        ];

        if let Some(resource) = kinds::find(cx, gvk) {
            for name in top_level_keys(&resource) {
                let value = Skeleton::of_field(&resource.schema, name, Naming::Linked, 0);
                entries.push((name.to_owned(), value));
            }
        }
        entries
    }

    pub fn of_field(parent: &Schema, name: &str, naming: Naming, depth: usize) -> Skeleton {
        let Some(schema) = parent.property(name) else { return Skeleton::BLANK_STRING };
        match (parent.short_name(), name) {
            ("PodTemplateSpec", "metadata") if depth > 0 => Skeleton::app_label("labels", naming),
            (_, "selector") if depth > 0 && schema.short_name() == "LabelSelector" => {
                Skeleton::app_label("matchLabels", naming)
            }
            ("Container", "name") => naming.placeholder(),
            _ => Skeleton::of_schema(schema, naming, depth),
        }
    }

    /// A map that has the label `app` below `key`.
    fn app_label(key: &str, naming: Naming) -> Skeleton {
        let labels = Skeleton::Map(vec![("app".into(), naming.placeholder())]);
        Skeleton::Map(vec![(key.into(), labels)])
    }

    fn of_schema(schema: &Schema, naming: Naming, depth: usize) -> Skeleton {
        match (schema.ty, &schema.enum_values[..]) {
            (SchemaType::Object, _) if depth >= MAX_DEPTH => Skeleton::Map(Vec::new()),
            (SchemaType::Object, _) => {
                let mut entries = Vec::new();
                for name in needed_keys(schema) {
                    entries
                        .push((name.into(), Skeleton::of_field(schema, name, naming, depth + 1)));
                }
                Skeleton::Map(entries)
            }
            (SchemaType::Array, _) => {
                let item = schema.items().unwrap_or(Schema::any());
                Skeleton::List(Box::new(Skeleton::of_schema(item, naming, depth + 1)))
            }
            (SchemaType::String, [only]) => {
                Skeleton::Text(only.as_str().unwrap_or_default().into())
            }
            (SchemaType::String | SchemaType::Quantity, _) => Skeleton::BLANK_STRING,
            _ => Skeleton::Blank { is_string: false },
        }
    }
}

pub(super) fn is_collection(schema: &Schema) -> bool {
    matches!(schema.ty, SchemaType::Object | SchemaType::Array)
}

/// The keys that are needed in practice. Built-in schemas do not require some of them, such as a
/// container's image.
pub(super) fn needed_keys(schema: &Schema) -> Vec<&str> {
    let mut keys: Vec<&str> = schema.required.iter().map(|name| name.as_str()).collect();
    // Only built-in definitions have names. In a CRD, a default fills in a required field.
    if schema.name.is_empty() {
        keys.retain(|name| schema.property(name).is_none_or(|field| field.default.is_none()));
    }

    let customary: &[&str] = match schema.short_name() {
        "PodTemplateSpec" => &["metadata", "spec"],
        "JobTemplateSpec" => &["spec"],
        "Container" => &["image"],
        "ServiceSpec" => &["ports"],
        "PersistentVolumeClaimSpec" => &["accessModes", "resources"],
        _ => &[],
    };
    keys.extend(customary.iter().copied().filter(|name| !schema.is_required(name)));
    keys
}

/// The keys that a kind needs besides `apiVersion`, `kind` and `metadata`.
pub(super) fn top_level_keys(resource: &ApiResource) -> Vec<&str> {
    let mut keys = needed_keys(&resource.schema);
    keys.retain(|name| !matches!(*name, "apiVersion" | "kind" | "metadata" | "spec"));
    if resource.schema.property("spec").is_some() && !resource.gvk.is("", "Namespace") {
        keys.push("spec");
    }
    keys
}

/// Writes skeletons in LSP's snippet syntax, and numbers the tab stops as it goes.
pub(super) struct SnippetWriter {
    language: Language,
    last_stop: usize,
    name_stop: Option<usize>,
}

impl SnippetWriter {
    pub fn new(language: Language) -> SnippetWriter {
        SnippetWriter { language, last_stop: 0, name_stop: None }
    }

    /// Writes one entry a line, with the `=` of neighbours aligned as `terraform fmt` has them.
    pub fn entries(&mut self, entries: &[(String, Skeleton)]) -> String {
        let mut unaligned = Vec::new();
        for (name, value) in entries {
            unaligned.push((quoting::key(self.language, name), self.separator_and_value(value)));
        }

        let mut lines = Vec::new();
        for run in unaligned.chunk_by(|(_, a), (_, b)| !a.contains('\n') && !b.contains('\n')) {
            let width = match self.language {
                Language::Hcl => run.iter().map(|(key, _)| key.chars().count()).max().unwrap_or(0),
                Language::Yaml | Language::FlowYaml => 0,
            };
            for (key, rest) in run {
                lines.push(escape_snippet(&format!("{key:width$}")) + rest);
            }
        }
        lines.join(if self.language == Language::FlowYaml { ", " } else { "\n" })
    }

    pub fn separator_and_value(&mut self, value: &Skeleton) -> String {
        match (self.language, value) {
            (Language::Yaml, Skeleton::Map(_) | Skeleton::List(_)) => {
                format!(":\n  {}", indent(&self.value(value)))
            }
            _ => quoting::separator(self.language).to_owned() + &self.value(value),
        }
    }

    pub fn value(&mut self, value: &Skeleton) -> String {
        let quote = if self.language == Language::Hcl { "\"" } else { "" };
        match value {
            Skeleton::Text(text) => escape_snippet(&quoting::string(self.language, text)),
            Skeleton::Blank { is_string: true } => format!("{quote}${}{quote}", self.next_stop()),
            Skeleton::Blank { is_string: false } => format!("${}", self.next_stop()),
            Skeleton::Name => {
                let stop = self.name_stop.unwrap_or_else(|| self.next_stop());
                self.name_stop = Some(stop);
                format!("{quote}${{{stop}:name}}{quote}")
            }
            Skeleton::List(item) if self.language == Language::Yaml => {
                format!("- {}", indent(&self.value(item)))
            }
            Skeleton::List(item) => format!("[{}]", self.value(item)),
            Skeleton::Map(entries) => self.map(entries),
        }
    }

    fn map(&mut self, entries: &[(String, Skeleton)]) -> String {
        let inside = if entries.is_empty() {
            format!("${}", self.next_stop())
        } else {
            self.entries(entries)
        };
        match self.language {
            Language::Hcl => format!("{{\n  {}\n}}", indent(&inside)),
            Language::Yaml => inside,
            Language::FlowYaml => format!("{{ {inside} }}"),
        }
    }

    fn next_stop(&mut self) -> usize {
        self.last_stop += 1;
        self.last_stop
    }
}

/// Indents every line but the first by one level.
pub(super) fn indent(text: &str) -> String {
    text.replace('\n', "\n  ")
}
