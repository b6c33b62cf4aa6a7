//! The JSON text of a set of schemas, and the parsing of one of them.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::value::RawValue;
use smol_str::SmolStr;

use super::{CelRule, Constraints, ListType, Schema, SchemaType};
use crate::identity::Gvk;
use crate::json::Json;

const OBJECT_META: &str = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta";

pub(crate) struct Document {
    text: Box<str>,
    definitions: FxHashMap<SmolStr, Range<usize>>,
    kinds: FxHashMap<Gvk, SmolStr>,
}

impl Document {
    /// From the text of `components.schemas`.
    pub fn index(text: &str) -> serde_json::Result<Arc<Document>> {
        #[derive(Deserialize)]
        struct Tags {
            #[serde(default, rename = "x-kubernetes-group-version-kind")]
            kinds: Vec<Tag>,
        }
        #[derive(Deserialize)]
        struct Tag {
            #[serde(default)]
            group: SmolStr,
            version: SmolStr,
            kind: SmolStr,
        }

        let mut document = Document::unindexed(text);
        for (name, raw) in serde_json::from_str::<FxHashMap<SmolStr, &RawValue>>(text)? {
            if raw.get().contains("x-kubernetes-group-version-kind") {
                for Tag { group, version, kind } in serde_json::from_str::<Tags>(raw.get())?.kinds {
                    document.kinds.insert(Gvk { group, version, kind }, name.clone());
                }
            }
            document.definitions.insert(name, range_in(text, raw));
        }
        Ok(Arc::new(document))
    }

    fn unindexed(text: &str) -> Document {
        Document {
            text: text.into(),
            definitions: FxHashMap::default(),
            kinds: FxHashMap::default(),
        }
    }

    /// The root of a CRD's `openAPIV3Schema`.
    pub fn parse_custom(text: &str) -> Schema {
        let mut schema = Arc::new(Document::unindexed(text)).parse(0..text.len());
        add_object_fields(&mut schema);
        schema
    }

    pub fn schema_of(self: &Arc<Self>, gvk: &Gvk) -> Option<Schema> {
        self.definition(self.kinds.get(gvk)?)
    }

    pub fn definitions(&self) -> impl Iterator<Item = (&str, &str)> {
        self.definitions.iter().map(|(name, range)| (name.as_str(), &self.text[range.clone()]))
    }

    fn definition(self: &Arc<Self>, name: &str) -> Option<Schema> {
        let raw = serde_json::from_str(&self.text[self.definitions.get(name)?.clone()]).ok()?;
        let mut schema = Schema { name: name.into(), ..self.build(raw) };
        if name == "io.k8s.apimachinery.pkg.api.resource.Quantity" {
            schema.ty = SchemaType::Quantity;
        }
        // Go types that hold any JSON, such as RawExtension, are published with no members.
        if name.starts_with("io.k8s.api")
            && !schema.has_properties()
            && matches!(schema.ty, SchemaType::Object | SchemaType::Any)
        {
            schema.preserve_unknown_fields = true;
        }
        Some(schema)
    }

    /// What cannot be read accepts everything, so that it raises no false alarm.
    fn parse(self: &Arc<Self>, range: Range<usize>) -> Schema {
        let anything = || Schema { preserve_unknown_fields: true, ..Schema::default() };
        let Ok(raw) = serde_json::from_str::<RawSchema<'_>>(&self.text[range]) else {
            return anything();
        };
        let Some(name) = raw.referenced() else { return self.build(raw) };
        let Some(target) = self.definition(&name) else { return anything() };
        Schema {
            description: raw.description.or(target.description),
            default: raw.default.or(target.default),
            atomic: raw.map_type.map_or(target.atomic, |map_type| map_type == "atomic"),
            ..target
        }
    }

    fn build(self: &Arc<Self>, mut raw: RawSchema<'_>) -> Schema {
        let is_int_or_string = raw.int_or_string || raw.format == "int-or-string";
        // Before list types were declared everywhere, the strategic merge key stood in for them.
        let merged = raw.patch_strategy.contains("merge");
        let implied = if raw.patch_merge_key.is_some() { ListType::Map } else { ListType::Set };
        let mut schema = Schema {
            constraints: self.constraints(&mut raw),
            name: SmolStr::default(),
            ty: if is_int_or_string { SchemaType::IntOrString } else { raw.r#type },
            format: raw.format,
            description: raw.description,
            required: raw.required,
            enum_values: raw.r#enum,
            default: raw.default,
            nullable: raw.nullable,
            list_type: raw.list_type.unwrap_or(if merged { implied } else { ListType::Atomic }),
            list_map_keys: raw
                .list_keys
                .unwrap_or_else(|| raw.patch_merge_key.into_iter().collect()),
            atomic: raw.map_type.is_some_and(|map_type| map_type == "atomic"),
            preserve_unknown_fields: raw.preserve_unknown,
            embedded_resource: raw.embedded_resource,
            allows_any_key: raw.additional_properties.is_some_and(|raw| raw.get() == "true"),
            properties: raw
                .properties
                .into_iter()
                .map(|(name, raw)| (name, self.lazy(raw)))
                .collect(),
            items: raw.items.map(|raw| self.lazy(raw)),
            additional: raw
                .additional_properties
                .filter(|raw| raw.get() != "false")
                .map(|raw| self.lazy(raw)),
        };
        if schema.embedded_resource && schema.has_properties() {
            add_object_fields(&mut schema);
        }
        schema
    }

    fn constraints(self: &Arc<Self>, raw: &mut RawSchema<'_>) -> Option<Box<Constraints>> {
        let all =
            |parts: &[&RawValue]| parts.iter().map(|part| self.lazy(part)).collect::<Vec<_>>();
        let found = Constraints {
            minimum: raw.minimum,
            maximum: raw.maximum,
            exclusive_minimum: raw.exclusive_minimum,
            exclusive_maximum: raw.exclusive_maximum,
            multiple_of: raw.multiple_of,
            min_size: raw.min_length.or(raw.min_items).or(raw.min_properties),
            max_size: raw.max_length.or(raw.max_items).or(raw.max_properties),
            pattern: raw.pattern.take(),
            regex: OnceLock::new(),
            all_of: all(&raw.all_of),
            any_of: all(&raw.any_of),
            one_of: all(&raw.one_of),
            not: raw.not.map(|raw| self.lazy(raw)),
            rules: std::mem::take(&mut raw.rules),
        };
        let has_limit = found.minimum.or(found.maximum).or(found.multiple_of).is_some()
            || found.min_size.or(found.max_size).is_some()
            || found.pattern.is_some();
        let has_logic = found.not.is_some()
            || found.all_of.len() + found.any_of.len() + found.one_of.len() + found.rules.len() > 0;
        (has_limit || has_logic).then(|| Box::new(found))
    }

    fn lazy(self: &Arc<Self>, raw: &RawValue) -> LazySchema {
        LazySchema {
            document: self.clone(),
            range: range_in(&self.text, raw),
            parsed: OnceLock::new(),
        }
    }
}

/// Every object has `apiVersion`, `kind` and the standard `metadata`, whatever its CRD declares.
fn add_object_fields(schema: &mut Schema) {
    const STRING: &str = r#"{"type":"string"}"#;
    let builtin = crate::catalog::builtin_document();
    let string = Arc::new(Document::unindexed(STRING));
    let mut properties: BTreeMap<_, _> =
        std::mem::take(&mut schema.properties).into_iter().collect();
    for name in ["apiVersion", "kind"] {
        let declared = || LazySchema {
            document: string.clone(),
            range: 0..STRING.len(),
            parsed: OnceLock::new(),
        };
        properties.entry(name.into()).or_insert_with(declared);
    }
    if let Some(metadata) = builtin.definition(OBJECT_META) {
        properties.insert(
            "metadata".into(),
            LazySchema { document: string, range: 0..0, parsed: Box::new(metadata).into() },
        );
    }
    schema.properties = properties.into_iter().collect();
}

fn range_in(text: &str, part: &RawValue) -> Range<usize> {
    let start = part.get().as_ptr().addr() - text.as_ptr().addr();
    start..start + part.get().len()
}

/// A schema that is parsed on first use. Each use of a definition has its own, so recursive ones
/// form no cycle.
pub(crate) struct LazySchema {
    document: Arc<Document>,
    range: Range<usize>,
    parsed: OnceLock<Box<Schema>>,
}

impl LazySchema {
    pub fn get(&self) -> &Schema {
        self.parsed.get_or_init(|| Box::new(self.document.parse(self.range.clone())))
    }
}

impl fmt::Debug for LazySchema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

impl fmt::Debug for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Document({} schemas)", self.definitions.len())
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawSchema<'a> {
    #[serde(rename = "$ref")]
    reference: Option<String>,
    r#type: SchemaType,
    format: SmolStr,
    description: Option<Box<str>>,
    required: Vec<SmolStr>,
    r#enum: Vec<Json>,
    default: Option<Json>,
    nullable: bool,
    #[serde(borrow)]
    properties: BTreeMap<SmolStr, &'a RawValue>,
    items: Option<&'a RawValue>,
    additional_properties: Option<&'a RawValue>,
    all_of: Vec<&'a RawValue>,
    any_of: Vec<&'a RawValue>,
    one_of: Vec<&'a RawValue>,
    not: Option<&'a RawValue>,
    minimum: Option<f64>,
    maximum: Option<f64>,
    exclusive_minimum: bool,
    exclusive_maximum: bool,
    multiple_of: Option<f64>,
    min_length: Option<usize>,
    max_length: Option<usize>,
    min_items: Option<usize>,
    max_items: Option<usize>,
    min_properties: Option<usize>,
    max_properties: Option<usize>,
    pattern: Option<String>,
    #[serde(rename = "x-kubernetes-int-or-string")]
    int_or_string: bool,
    #[serde(rename = "x-kubernetes-preserve-unknown-fields")]
    preserve_unknown: bool,
    #[serde(rename = "x-kubernetes-embedded-resource")]
    embedded_resource: bool,
    #[serde(rename = "x-kubernetes-list-type")]
    list_type: Option<ListType>,
    #[serde(rename = "x-kubernetes-list-map-keys")]
    list_keys: Option<Vec<SmolStr>>,
    #[serde(rename = "x-kubernetes-map-type")]
    map_type: Option<SmolStr>,
    #[serde(rename = "x-kubernetes-patch-strategy")]
    patch_strategy: SmolStr,
    #[serde(rename = "x-kubernetes-patch-merge-key")]
    patch_merge_key: Option<SmolStr>,
    #[serde(rename = "x-kubernetes-validations")]
    rules: Vec<CelRule>,
}

impl RawSchema<'_> {
    /// The definition that this refers to. A reference with siblings comes wrapped in `allOf`.
    fn referenced(&self) -> Option<String> {
        let reference = match self.all_of[..] {
            [only] => serde_json::from_str::<RawSchema<'_>>(only.get()).ok()?.reference,
            _ => self.reference.clone(),
        };
        Some(reference?.rsplit('/').next()?.to_owned())
    }
}
