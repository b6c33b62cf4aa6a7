//! Keeps the JSON text of a set of schemas, and parses each one on demand.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, LazyLock, OnceLock};
use std::{fmt, io};

use flate2::read::GzDecoder;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::value::RawValue;
use smol_str::SmolStr;

use super::file::SchemaFile;
use super::{CelRule, Constraints, ListType, Schema, SchemaType};
use crate::identity::Gvk;
use crate::json::Json;

const OBJECT_META: &str = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta";
const QUANTITY: &str = "io.k8s.apimachinery.pkg.api.resource.Quantity";

pub(crate) struct Document {
    text: Box<str>,
    /// Where each named schema is in `text`.
    definitions: FxHashMap<SmolStr, Range<usize>>,
    /// The name of each kind's schema.
    kinds: FxHashMap<Gvk, SmolStr>,
}

impl Document {
    /// Indexes the text of an OpenAPI document's `components.schemas`.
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

    /// Parses a CRD's `openAPIV3Schema`.
    pub fn parse_custom(text: &str) -> Schema {
        let mut schema = Arc::new(Document::unindexed(text)).parse(0..text.len());
        add_object_fields(&mut schema);
        schema
    }

    pub fn schema_of(self: &Arc<Self>, gvk: &Gvk) -> Option<Schema> {
        self.definition(self.kinds.get(gvk)?)
    }

    /// Returns the name and the JSON text of each schema.
    pub fn definitions(&self) -> impl Iterator<Item = (&str, &str)> {
        self.definitions.iter().map(|(name, range)| (name.as_str(), &self.text[range.clone()]))
    }

    fn definition(self: &Arc<Self>, name: &str) -> Option<Schema> {
        let raw = serde_json::from_str(&self.text[self.definitions.get(name)?.clone()]).ok()?;
        let short_name = name.rsplit('.').next()?.into();
        let mut schema = Schema { name: name.into(), short_name, ..self.build(raw) };
        if name == QUANTITY {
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

    /// A schema that cannot be read accepts everything, so that it raises no false alarm.
    fn parse(self: &Arc<Self>, range: Range<usize>) -> Schema {
        let Ok(raw) = serde_json::from_str::<RawSchema<'_>>(&self.text[range]) else {
            return Schema::free_form();
        };
        let Some(name) = raw.referenced_name() else { return self.build(raw) };
        let Some(target) = self.definition(&name) else { return Schema::free_form() };

        // The keywords beside a reference override those of its target.
        Schema {
            description: raw.description.or(target.description),
            default: raw.default.or(target.default),
            atomic: raw.map_type.map_or(target.atomic, |map_type| map_type == "atomic"),
            ..target
        }
    }

    fn build(self: &Arc<Self>, mut raw: RawSchema<'_>) -> Schema {
        let is_int_or_string = raw.int_or_string || raw.format == "int-or-string";
        let list_type = raw.list_type.unwrap_or_else(|| raw.implied_list_type());
        let mut schema = Schema {
            constraints: self.constraints(&mut raw),
            name: SmolStr::default(),
            short_name: SmolStr::default(),
            ty: if is_int_or_string { SchemaType::IntOrString } else { raw.r#type },
            format: raw.format,
            description: raw.description,
            required: raw.required,
            enum_values: raw.r#enum,
            default: raw.default,
            nullable: raw.nullable,
            list_type,
            list_map_keys: raw
                .list_map_keys
                .unwrap_or_else(|| raw.patch_merge_key.into_iter().collect()),
            atomic: raw.map_type.is_some_and(|map_type| map_type == "atomic"),
            preserve_unknown_fields: raw.preserve_unknown_fields,
            embedded_resource: raw.embedded_resource,
            allows_any_key: raw.additional_properties.is_some_and(|raw| raw.get() == "true"),
            property_names: raw.properties.keys().cloned().collect(),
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
        let constraints = Constraints {
            minimum: raw.minimum,
            maximum: raw.maximum,
            exclusive_minimum: raw.exclusive_minimum,
            exclusive_maximum: raw.exclusive_maximum,
            multiple_of: raw.multiple_of,
            min_size: raw.min_length.or(raw.min_items).or(raw.min_properties),
            max_size: raw.max_length.or(raw.max_items).or(raw.max_properties),
            pattern: raw.pattern.take(),
            regex: OnceLock::new(),
            all_of: self.lazy_list(&raw.all_of),
            any_of: self.lazy_list(&raw.any_of),
            one_of: self.lazy_list(&raw.one_of),
            not: raw.not.map(|raw| self.lazy(raw)),
            rules: std::mem::take(&mut raw.rules),
        };
        if constraints.is_empty() { None } else { Some(Box::new(constraints)) }
    }

    fn lazy_list(self: &Arc<Self>, raws: &[&RawValue]) -> Vec<LazySchema> {
        raws.iter().map(|raw| self.lazy(raw)).collect()
    }

    fn lazy(self: &Arc<Self>, raw: &RawValue) -> LazySchema {
        LazySchema {
            document: self.clone(),
            range: range_in(&self.text, raw),
            parsed: OnceLock::new(),
        }
    }
}

impl SchemaFile<&RawValue> {
    pub fn index(self) -> serde_json::Result<SchemaFile<Arc<Document>>> {
        let SchemaFile { version, kubernetes, resources, schemas } = self;
        Ok(SchemaFile { version, kubernetes, resources, schemas: Document::index(schemas.get())? })
    }
}

/// Returns the file that `scripts/dump-builtin-schemas` wrote.
pub(crate) fn builtin_file() -> &'static SchemaFile<Arc<Document>> {
    static BUILTIN: LazyLock<SchemaFile<Arc<Document>>> = LazyLock::new(|| {
        let compressed: &[u8] = include_bytes!("../../data/builtin.json.gz");
        let text =
            io::read_to_string(GzDecoder::new(compressed)).expect("the embedded file is gzip");
        serde_json::from_str::<SchemaFile<&RawValue>>(&text)
            .and_then(SchemaFile::index)
            .expect("the embedded file is a file of schemas")
    });
    &BUILTIN
}

/// Every object has `apiVersion`, `kind` and the standard `metadata`, whatever its CRD declares.
///
/// Mirrors `addTypeMetaProperties` and `addEmbeddedProperties` in
/// `k8s.io/apiextensions-apiserver/pkg/controller/openapi/builder`.
fn add_object_fields(schema: &mut Schema) {
    const STRING_SCHEMA: &str = r#"{"type":"string"}"#;

    let properties = &mut schema.properties;
    let document = Arc::new(Document::unindexed(STRING_SCHEMA));
    for name in ["apiVersion", "kind"] {
        properties.entry(name.into()).or_insert_with(|| LazySchema {
            document: document.clone(),
            range: 0..STRING_SCHEMA.len(),
            parsed: OnceLock::new(),
        });
    }
    if let Some(metadata) = builtin_file().schemas.definition(OBJECT_META) {
        // This one is already parsed, so its document and range are never read.
        let parsed = OnceLock::from(Box::new(metadata));
        properties.insert("metadata".into(), LazySchema { document, range: 0..0, parsed });
    }
    schema.property_names = properties.keys().cloned().collect();
    schema.property_names.sort();
}

/// Returns where `part` is in `text`, from which it must be borrowed.
fn range_in(text: &str, part: &RawValue) -> Range<usize> {
    let start = part.get().as_ptr().addr() - text.as_ptr().addr();
    start..start + part.get().len()
}

/// A schema that is parsed on first use. Each use of a definition is parsed separately, so a
/// recursive definition forms no reference cycle.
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

/// One level of a schema as it is published. Its children are still text.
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
    preserve_unknown_fields: bool,
    #[serde(rename = "x-kubernetes-embedded-resource")]
    embedded_resource: bool,
    #[serde(rename = "x-kubernetes-list-type")]
    list_type: Option<ListType>,
    #[serde(rename = "x-kubernetes-list-map-keys")]
    list_map_keys: Option<Vec<SmolStr>>,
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
    /// Before list types were declared everywhere, the strategic merge patch's keywords gave them.
    ///
    /// Mirrors `getListElementRelationship` in `k8s.io/kube-openapi/pkg/schemaconv`.
    fn implied_list_type(&self) -> ListType {
        if !self.patch_strategy.contains("merge") {
            ListType::Atomic
        } else if self.patch_merge_key.is_some() {
            ListType::Map
        } else {
            ListType::Set
        }
    }

    /// Returns the definition that this refers to. A `$ref` with siblings is wrapped in `allOf`.
    fn referenced_name(&self) -> Option<String> {
        let reference = match self.all_of[..] {
            [only] => serde_json::from_str::<RawSchema<'_>>(only.get()).ok()?.reference,
            _ => self.reference.clone(),
        };
        Some(reference?.rsplit('/').next()?.to_owned())
    }
}
