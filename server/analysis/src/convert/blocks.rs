//! Writes manifests as `kubernetes_manifest` blocks.

use std::collections::BTreeSet;

use kubetf_conversion::from_json;
use kubetf_hcl::value::ListKind;
use kubetf_hcl::{Entry, Span, Value, write};
use kubetf_kubernetes::Json;
use kubetf_provider::DEFAULT_COMPUTED_FIELDS;

use super::parse::Manifest;

pub(crate) const RESOURCE_TYPE: &str = "kubernetes_manifest";

/// Writes a value as HCL.
pub(crate) type ValueWriter = fn(&Value) -> Option<String>;

/// In a file with CRLF line endings, a heredoc would add carriage returns to its string.
pub(crate) fn value_writer_for(file_text: &str) -> ValueWriter {
    if file_text.contains('\r') { write::value } else { write::value_with_heredocs }
}

/// A manifest with the name of its block.
struct Resource<'a> {
    manifest: &'a Manifest,
    name: String,
}

/// `taken_names` holds the names that other blocks of the type have.
pub(crate) fn resource_blocks(
    manifests: &[Manifest],
    mut taken_names: BTreeSet<String>,
    write_value: ValueWriter,
) -> String {
    let mut resources = Vec::new();
    for manifest in manifests {
        let name = free_name(manifest, &taken_names);
        taken_names.insert(name.clone());
        resources.push(Resource { manifest, name });
    }

    let prerequisites: Vec<&Resource> = resources
        .iter()
        .filter(|resource| resource.manifest.is_crd() || resource.manifest.is_namespace())
        .collect();
    let blocks: Vec<_> =
        resources.iter().map(|resource| resource.block(&prerequisites, write_value)).collect();
    blocks.join("\n")
}

impl Resource<'_> {
    fn block(&self, prerequisites: &[&Resource], write_value: ValueWriter) -> String {
        let manifest = self.manifest;
        let value = in_written_order(&manifest.object, Some(&manifest.written));
        let mut arguments = vec![format!("manifest = {}", write_value(&value).unwrap_or_default())];
        if let Some(list) = computed_fields(manifest) {
            arguments.push(format!("\ncomputed_fields = {list}"));
        }
        let dependencies: Vec<_> =
            prerequisites.iter().filter(|other| depends_on(manifest, other.manifest)).collect();
        if !dependencies.is_empty() {
            let addresses: Vec<_> = dependencies.iter().map(|other| other.address()).collect();
            arguments.push(format!("\ndepends_on = [{}]", addresses.join(", ")));
        }

        let mut text = String::new();
        if let Some(crd) = dependencies.iter().find(|other| other.manifest.is_crd()) {
            let target = crd.address();
            text +=
                &format!("# Plan needs this kind to exist: first apply with -target={target}\n");
        }
        let header = format!("resource \"{RESOURCE_TYPE}\" \"{}\" {{", self.name);
        text + &write::bracketed(&header, arguments, "}") + "\n"
    }

    fn address(&self) -> String {
        format!("{RESOURCE_TYPE}.{}", self.name)
    }
}

/// Whether `prerequisite` is the manifest's Namespace, or the CRD of its kind.
fn depends_on(manifest: &Manifest, prerequisite: &Manifest) -> bool {
    if prerequisite.is_namespace() {
        return prerequisite.string_at("metadata.name") == manifest.string_at("metadata.namespace");
    }
    manifest.gvk.is(prerequisite.string_at("spec.group"), prerequisite.string_at("spec.names.kind"))
}

/// Tries the kind and the name, then adds the namespace, and then a number instead.
fn free_name(manifest: &Manifest, taken: &BTreeSet<String>) -> String {
    let kind = &manifest.gvk.kind;
    let name = manifest.string_at("metadata.name");
    let namespace = manifest.string_at("metadata.namespace");
    [format!("{kind}_{name}"), format!("{kind}_{namespace}_{name}")]
        .into_iter()
        .chain((2..).map(|number| format!("{kind}_{name}_{number}")))
        .map(|candidate| snake_case(&candidate))
        .find(|candidate| !taken.contains(candidate))
        .unwrap_or_default()
}

/// Makes an identifier of any text.
pub(crate) fn snake_case(text: &str) -> String {
    let mut name = String::new();
    let mut previous = ' ';
    for character in text.chars() {
        let starts_word = !previous.is_ascii_alphanumeric()
            || (previous.is_lowercase() && character.is_uppercase());
        if character.is_ascii_alphanumeric() {
            if starts_word && (!name.is_empty() || character.is_ascii_digit()) {
                name.push('_');
            }
            name.push(character.to_ascii_lowercase());
        }
        previous = character;
    }
    name
}

/// The value for `computed_fields`, if the object sets a map or a list to which the server adds.
fn computed_fields(Manifest { gvk, object, .. }: &Manifest) -> Option<String> {
    let extended_by_server: &[&str] = match (gvk.group.as_str(), gvk.kind.as_str()) {
        ("batch", "Job") => &["spec.template.metadata.labels"],
        ("", "Pod") => &["spec.tolerations", "spec.volumes"],
        ("", "PersistentVolumeClaim" | "PersistentVolume") => &["metadata.finalizers"],
        _ => &[],
    };
    let set: Vec<_> =
        extended_by_server.iter().filter(|path| object.at_dotted(path).is_some()).collect();
    if set.is_empty() {
        return None;
    }
    let paths: Vec<_> =
        DEFAULT_COMPUTED_FIELDS.iter().chain(set).map(|path| write::quote(path)).collect();
    Some(format!("[{}]", paths.join(", ")))
}

/// Gives `json` the key spans of `written`, which decide the order in which keys are written. New
/// keys come last.
pub(crate) fn in_written_order(json: &Json, written: Option<&Value>) -> Value {
    match json {
        Json::List(items) => {
            let written_items = written.and_then(Value::as_items).unwrap_or_default();
            let items = items
                .iter()
                .enumerate()
                .map(|(index, item)| in_written_order(item, written_items.get(index)));
            Value::list(ListKind::Tuple, items, Span::NOWHERE)
        }
        Json::Map(map) => {
            let origin = written.map_or(Span::NOWHERE, |value| value.origin);
            let after_all_keys = Span { start: u32::MAX, ..origin };
            let mut entries = Vec::new();
            for (key, member) in map.entries() {
                let written_entry = written.and_then(|value| value.entry(key));
                let value = in_written_order(member, written_entry.map(|entry| &entry.value));
                let key_span = written_entry.map_or(after_all_keys, |entry| entry.key_span);
                entries.push(Entry::at(key.clone(), value, key_span));
            }
            Value::object(entries, map.open, Span::NOWHERE)
        }
        scalar => from_json(scalar),
    }
}
