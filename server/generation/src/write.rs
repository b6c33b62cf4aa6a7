//! Writes a resource as `terraform fmt` lays it out, with its keys in the order that people use.

use kubetf_conversion::from_json;
use kubetf_hcl::{Value, write};
use kubetf_kubernetes::{FieldPath, Json};
use kubetf_provider::DEFAULT_COMPUTED_FIELDS;
use kubetf_provider::typed::from_object::{Body, Untyped};
use rustc_hash::FxHashMap;

use crate::resource::{Form, Resource, Source};

/// These keys come first, in this order. Both the API's and the provider's spelling are here.
const LEADING_KEYS: [&str; 17] = [
    "apiVersion",
    "api_version",
    "kind",
    "metadata",
    "name",
    "namespace",
    "labels",
    "annotations",
    "type",
    "image",
    "replicas",
    "schedule",
    "selector",
    "initContainers",
    "init_container",
    "containers",
    "container",
];

/// The code to write for some fields of an object, in place of their values.
pub(crate) type Expressions = FxHashMap<FieldPath, String>;

/// How to write a string of several lines.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Strings {
    Heredocs,
    Quoted,
}

/// `extras` are further arguments and blocks, each of which is set off by a blank line.
pub(crate) fn resource(
    resource: &Resource,
    expressions: &Expressions,
    strings: Strings,
    extras: Vec<String>,
) -> String {
    let writer = Writer { expressions, strings };
    let source = &resource.source;
    let mut comment = String::new();
    let mut paragraphs = match &resource.form {
        Form::Typed(typed) => writer.resource_body(&typed.body),
        Form::Manifest(why) => {
            comment.extend(why.as_ref().and_then(why_manifest));
            let value =
                writer.value(&source.chosen, &FieldPath::default(), source.written.as_ref());
            [format!("manifest = {value}")].into_iter().chain(computed_fields(source)).collect()
        }
    };
    paragraphs.extend(extras);

    let header = format!("resource \"{}\" \"{}\"", resource.resource_type(), resource.name);
    comment + &top_level_block(&header, [paragraphs.join("\n\n")])
}

pub(crate) fn top_level_block(header: &str, lines: impl IntoIterator<Item = String>) -> String {
    write::align(&block(header, lines)) + "\n"
}

pub(crate) fn block(header: &str, lines: impl IntoIterator<Item = String>) -> String {
    write::bracketed(&format!("{header} {{"), lines, "}")
}

fn why_manifest(why: &Untyped) -> Option<String> {
    let reason = match why {
        Untyped::NoType => return None,
        Untyped::NoImporter(resource_type) => format!("{resource_type} cannot import"),
        Untyped::Field(resource_type, path) if path.0.is_empty() => {
            format!("{resource_type} would not take all of the object")
        }
        Untyped::Field(resource_type, path) => format!("{resource_type} would not keep `{path}`"),
    };
    Some(format!("# This is a manifest because {reason}.\n"))
}

struct Writer<'a> {
    expressions: &'a Expressions,
    strings: Strings,
}

impl Writer<'_> {
    /// The resource's `metadata` comes before its arguments.
    fn resource_body(&self, body: &Body) -> Vec<String> {
        let mut paragraphs = self.body(body);
        if !body.arguments.is_empty() && paragraphs.len() > 1 {
            paragraphs.swap(0, 1);
        }
        paragraphs
    }

    /// Gives one paragraph for all arguments, and one for each nested block.
    fn body(&self, body: &Body) -> Vec<String> {
        let mut arguments: Vec<_> = body.arguments.iter().collect();
        arguments.sort_by_key(|argument| rank(argument.name, &argument.value));
        let lines: Vec<_> = arguments
            .iter()
            .map(|argument| {
                format!(
                    "{} = {}",
                    argument.name,
                    self.member(&argument.value, &argument.path, None)
                )
            })
            .collect();

        let mut paragraphs = Vec::from_iter((!lines.is_empty()).then(|| lines.join("\n")));
        let mut blocks: Vec<_> = body.blocks.iter().collect();
        blocks.sort_by_key(|(name, _)| rank(name, &Json::Null));
        for (name, nested) in blocks {
            let inside = self.body(nested).join("\n\n");
            paragraphs.push(block(name, (!inside.is_empty()).then_some(inside)));
        }
        paragraphs
    }

    /// Writes a value that stands after a key, where a heredoc may end the line.
    fn member(&self, value: &Json, path: &FieldPath, written: Option<&Value>) -> String {
        if self.strings == Strings::Heredocs
            && !self.expressions.contains_key(path)
            && let Some(heredoc) = value.as_str().and_then(write::heredoc)
        {
            return heredoc;
        }
        self.value(value, path, written)
    }

    fn value(&self, value: &Json, path: &FieldPath, written: Option<&Value>) -> String {
        if let Some(code) = self.expressions.get(path) {
            return code.clone();
        }
        match value {
            Json::String(text) => write::quote(text),
            Json::List(items) => {
                let written = written.and_then(Value::as_items).unwrap_or_default();
                let items = items.iter().enumerate();
                write::list(
                    items
                        .map(|(index, item)| {
                            self.value(item, &path.index(index), written.get(index))
                        })
                        .collect(),
                )
            }
            Json::Map(map) => {
                let mut entries: Vec<_> = map.entries().iter().collect();
                entries.sort_by_key(|(key, member)| {
                    let position =
                        written.and_then(|map| map.entry(key)).map(|entry| entry.key_span);
                    (position.is_none(), position, rank(key, member))
                });
                let lines = entries.into_iter().map(|(key, member)| {
                    let written = written.and_then(|map| map.get(key));
                    format!(
                        "{} = {}",
                        write::key(key),
                        self.member(member, &path.key(key.clone()), written)
                    )
                });
                write::bracketed("{", lines, "}")
            }
            scalar => write::value(&from_json(scalar)).unwrap_or_default(),
        }
    }
}

/// After the leading keys come those whose values take one line.
fn rank(key: &str, value: &Json) -> (usize, bool) {
    let is_nested =
        value.as_map().is_some() || value.items().iter().any(|item| item.as_map().is_some());
    let position = LEADING_KEYS.iter().position(|leading| *leading == key);
    (position.unwrap_or(LEADING_KEYS.len()), is_nested)
}

/// The argument that is needed if the object sets a map or a list to which the server adds.
fn computed_fields(Source { gvk, chosen, .. }: &Source) -> Option<String> {
    let extended_by_server: &[&str] = match (gvk.group.as_str(), gvk.kind.as_str()) {
        ("batch", "Job") => &["spec.template.metadata.labels"],
        ("", "Pod") => &["spec.tolerations", "spec.volumes"],
        ("", "PersistentVolumeClaim" | "PersistentVolume") => &["metadata.finalizers"],
        _ => &[],
    };
    let set: Vec<_> =
        extended_by_server.iter().filter(|path| chosen.at_dotted(path).is_some()).collect();
    if set.is_empty() {
        return None;
    }
    let paths: Vec<_> =
        DEFAULT_COMPUTED_FIELDS.iter().chain(set).map(|path| write::quote(path)).collect();
    Some(format!("computed_fields = [{}]", paths.join(", ")))
}
