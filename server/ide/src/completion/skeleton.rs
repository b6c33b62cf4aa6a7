//! The least that a field or a kind must hold, as a snippet.

use kubetf_kubernetes::{ApiResource, Gvk, Schema, SchemaType};

use super::quoting::{self, snippet_text};
use super::{CompletionContext, kinds};
use crate::cursor::Language;

/// A CRD's schema may require itself without end.
const MAX_DEPTH: usize = 10;

pub(super) enum Skeleton {
    Map(Vec<(String, Skeleton)>),
    List(Box<Skeleton>),
    Blank {
        is_string: bool,
    },
    Text(String),
    /// The object's name, typed once for every place that should repeat it.
    Name,
}

pub(super) fn is_collection(schema: &Schema) -> bool {
    matches!(schema.ty, SchemaType::Object | SchemaType::Array)
}

/// The keys that are needed in practice. Built-in schemas leave some out, such as a container's
/// image.
pub(super) fn needed_keys(schema: &Schema) -> Vec<&str> {
    let more: &[&str] = match schema.short_name() {
        "PodTemplateSpec" => &["metadata", "spec"],
        "JobTemplateSpec" => &["spec"],
        "Container" => &["image"],
        "ServiceSpec" => &["ports"],
        "PersistentVolumeClaimSpec" => &["accessModes", "resources"],
        _ => &[],
    };
    let required = schema.required.iter().map(|name| name.as_str());
    let has_no_default = |name: &&str| {
        !schema.name.is_empty() || schema.property(name).is_none_or(|it| it.default.is_none())
    };
    required
        .filter(has_no_default)
        .chain(more.iter().copied().filter(|name| !schema.is_required(name)))
        .collect()
}

impl Skeleton {
    pub fn of_kind(site: &CompletionContext, gvk: &Gvk) -> Vec<(String, Skeleton)> {
        let kind = kinds::find(site, gvk);
        let mut metadata = vec![("name".to_owned(), Skeleton::Name)];
        if kinds::is_namespaced(site, gvk) {
            metadata.push(("namespace".to_owned(), Skeleton::Blank { is_string: true }));
        }
        let mut entries = vec![
            ("apiVersion".to_owned(), Skeleton::Text(gvk.api_version().into())),
            ("kind".to_owned(), Skeleton::Text(gvk.kind.to_string())),
            ("metadata".to_owned(), Skeleton::Map(metadata)),
        ];
        for (schema, name) in kind
            .iter()
            .flat_map(|kind| top_level_keys(kind).into_iter().map(|name| (&kind.schema, name)))
        {
            entries.push((name.to_owned(), Skeleton::of_field(schema, name, Naming::Linked, 0)));
        }
        entries
    }

    pub fn of_field(parent: &Schema, name: &str, naming: Naming, depth: usize) -> Skeleton {
        let repeated = || {
            if naming == Naming::Linked {
                Skeleton::Name
            } else {
                Skeleton::Blank { is_string: true }
            }
        };
        let labels = |key: &str| {
            Skeleton::Map(vec![(key.into(), Skeleton::Map(vec![("app".into(), repeated())]))])
        };
        let Some(schema) = parent.property(name) else {
            return Skeleton::Blank { is_string: true };
        };
        match (parent.short_name(), name) {
            ("PodTemplateSpec", "metadata") if depth > 0 => labels("labels"),
            (_, "selector") if depth > 0 && schema.short_name() == "LabelSelector" => {
                labels("matchLabels")
            }
            ("Container", "name") => repeated(),
            _ => Skeleton::of(schema, naming, depth),
        }
    }

    fn of(schema: &Schema, naming: Naming, depth: usize) -> Skeleton {
        match (schema.ty, &schema.enum_values[..]) {
            (SchemaType::Object, _) => {
                let keys = needed_keys(schema).into_iter().filter(|_| depth < MAX_DEPTH);
                Skeleton::Map(
                    keys.map(|name| {
                        (name.into(), Skeleton::of_field(schema, name, naming, depth + 1))
                    })
                    .collect(),
                )
            }
            (SchemaType::Array, _) => Skeleton::List(Box::new(Skeleton::of(
                schema.items().unwrap_or(Schema::any()),
                naming,
                depth + 1,
            ))),
            (SchemaType::String, [only]) => {
                Skeleton::Text(only.as_str().unwrap_or_default().into())
            }
            (ty, _) => Skeleton::Blank {
                is_string: matches!(ty, SchemaType::String | SchemaType::Quantity),
            },
        }
    }
}

/// Beyond `apiVersion`, `kind` and `metadata`.
pub(super) fn top_level_keys(kind: &ApiResource) -> Vec<&str> {
    let has_spec = kind.schema.property("spec").is_some() && !kind.gvk.is("", "Namespace");
    let mut keys = needed_keys(&kind.schema);
    keys.retain(|name| !matches!(*name, "apiVersion" | "kind" | "metadata" | "spec"));
    keys.extend(has_spec.then_some("spec"));
    keys
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Naming {
    /// Labels and the container take the object's name as it is typed.
    Linked,
    Separate,
}

/// Numbers the tab stops as it writes.
pub(super) struct SnippetWriter {
    language: Language,
    stops: usize,
    name_stop: Option<usize>,
}

impl SnippetWriter {
    pub fn new(language: Language) -> SnippetWriter {
        SnippetWriter { language, stops: 0, name_stop: None }
    }

    /// One entry a line, with the `=` of neighbours aligned as `terraform fmt` has them.
    pub fn entries(&mut self, entries: &[(String, Skeleton)]) -> String {
        let key = |(name, _): &(String, Skeleton)| quoting::key(self.language, name);
        let keys: Vec<_> = entries.iter().map(key).collect();
        let lines: Vec<_> = keys
            .into_iter()
            .zip(entries)
            .map(|(key, (_, value))| (key, self.after_key(value)))
            .collect();
        let mut written = Vec::new();
        for run in lines.chunk_by(|a, b| !a.1.contains('\n') && !b.1.contains('\n')) {
            let widths = run.iter().map(|(key, _)| key.chars().count());
            let width = widths.max().filter(|_| self.language == Language::Hcl).unwrap_or(0);
            written.extend(
                run.iter().map(|(key, rest)| snippet_text(&format!("{key:width$}")) + rest),
            );
        }
        written.join(if self.language == Language::FlowYaml { ", " } else { "\n" })
    }

    /// The separator and the value.
    pub fn after_key(&mut self, value: &Skeleton) -> String {
        match (self.language, value) {
            (Language::Yaml, Skeleton::Map(_) | Skeleton::List(_)) => {
                format!(":\n  {}", nested(&self.value(value)))
            }
            _ => quoting::separator(self.language).to_owned() + &self.value(value),
        }
    }

    pub fn value(&mut self, value: &Skeleton) -> String {
        let quote = if self.language == Language::Hcl { "\"" } else { "" };
        match (value, self.language) {
            (Skeleton::Text(text), _) => snippet_text(&quoting::string(self.language, text)),
            (Skeleton::Blank { is_string: true }, _) => format!("{quote}${}{quote}", self.stop()),
            (Skeleton::Blank { .. }, _) => format!("${}", self.stop()),
            (Skeleton::Name, _) => {
                let stop = self.name_stop.unwrap_or_else(|| self.stop());
                format!("{quote}${{{}:name}}{quote}", self.name_stop.insert(stop))
            }
            (Skeleton::List(item), Language::Yaml) => format!("- {}", nested(&self.value(item))),
            (Skeleton::List(item), _) => format!("[{}]", self.value(item)),
            (Skeleton::Map(entries), _) => {
                let inside = if entries.is_empty() {
                    format!("${}", self.stop())
                } else {
                    self.entries(entries)
                };
                match self.language {
                    Language::Hcl => format!("{{\n  {}\n}}", nested(&inside)),
                    Language::Yaml => inside,
                    Language::FlowYaml => format!("{{ {inside} }}"),
                }
            }
        }
    }

    fn stop(&mut self) -> usize {
        self.stops += 1;
        self.stops
    }
}

fn nested(text: &str) -> String {
    text.replace('\n', "\n  ")
}
