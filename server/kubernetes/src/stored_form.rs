//! Predicts which values the API server stores in another spelling, or not at all.
//!
//! A built-in object passes through Go structs, which lose the difference between empty and absent.
//! A custom resource is stored as it is sent, except for its metadata.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::api_resource::ApiResource;
use crate::encoding::decode_base64;
use crate::json::Json;
use crate::omitempty::omits_zero;
use crate::path::{FieldPath, Step};
use crate::quantity::Quantity;
use crate::schema::{Schema, SchemaType};

/// A written value that would read back differently.
#[derive(Clone, Debug, PartialEq)]
pub struct Normalization {
    pub path: FieldPath,
    /// This is `None` if the server drops the value, or replaces it with one of its own.
    pub stored: Option<Json>,
    pub reason: NormalizationReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NormalizationReason {
    /// A quantity is stored in its canonical spelling.
    Quantity,
    /// A time is stored in UTC, in whole seconds.
    Time,
    /// Bytes are stored as one line of base64.
    Base64,
    /// An empty or zero value reads back as absent, or as the default.
    Empty,
    /// A null among a map's values or a list's items does not read back.
    NullMember,
    /// A Secret's `stringData` is merged into its `data`.
    WriteOnly,
    /// The server sets the field itself.
    ServerSet,
}

/// Most of these are cleared by `WipeObjectMetaSystemFields` in
/// `k8s.io/apiserver/pkg/registry/rest`.
const SERVER_SET_METADATA: [&str; 6] =
    ["creationTimestamp", "deletionTimestamp", "generation", "resourceVersion", "selfLink", "uid"];

/// Returns each written value that would not read back as it is. A null property is not among
/// them, since it simply means unset.
pub fn normalizations(object: &Json, resource: &ApiResource) -> Vec<Normalization> {
    let mut found = Vec::new();
    FieldType::root(resource).collect(object, &mut found);

    for (key, value) in object.get("metadata").map_or(&[][..], Json::entries) {
        if SERVER_SET_METADATA.contains(&key.as_str())
            && !matches!(value, Json::Null | Json::Unknown)
        {
            let field = format!("metadata.{key}");
            add_dropped_field(&mut found, &field, NormalizationReason::ServerSet);
        }
    }
    if string_data(object, resource).is_some_and(|data| !data.entries().is_empty()) {
        add_dropped_field(&mut found, "stringData", NormalizationReason::WriteOnly);
    }
    found
}

/// Returns the object as it would read back, without the defaults that the server adds.
pub fn normalize(object: &Json, resource: &ApiResource) -> Json {
    let mut object = object.without_nulls();
    if let Some(string_data) = string_data(&object, resource).cloned() {
        object = merge_string_data(object, &string_data);
    }
    for Normalization { path, stored, .. } in normalizations(&object, resource) {
        object = object.with_field(&path.0, stored);
    }
    object
}

/// Whether two values of the field at `path` mean the same to the server. An unknown value counts
/// as equal to any other.
///
/// Mirrors `Semantic` in `k8s.io/apimachinery/pkg/api/equality`.
pub fn semantically_equal(
    a: Option<&Json>,
    b: Option<&Json>,
    resource: &ApiResource,
    path: &FieldPath,
) -> bool {
    let field_type = path.0.iter().fold(FieldType::root(resource), FieldType::child);
    field_type.are_equal(a.unwrap_or(&Json::Null), b.unwrap_or(&Json::Null))
}

/// Records that a whole field is dropped, in place of anything found inside it.
fn add_dropped_field(found: &mut Vec<Normalization>, field: &str, reason: NormalizationReason) {
    let path = FieldPath::from_dotted(field);
    found.retain(|other| !other.path.starts_with(&path));
    found.push(Normalization { path, stored: None, reason });
}

fn string_data<'a>(object: &'a Json, resource: &ApiResource) -> Option<&'a Json> {
    if resource.gvk.is("", "Secret") { object.get("stringData") } else { None }
}

/// Mirrors `Convert_v1_Secret_To_core_Secret` in `pkg/apis/core/v1`.
fn merge_string_data(mut secret: Json, string_data: &Json) -> Json {
    for (key, value) in string_data.entries() {
        let encoded = match value.as_str() {
            Some(text) => BASE64_STANDARD.encode(text).as_str().into(),
            None => Json::Unknown,
        };
        let path = [Step::Key("data".into()), Step::Key(key.clone())];
        secret = secret.with_field(&path, Some(encoded));
    }
    secret
}

/// A field's schema, with the rest of what decides how its value is stored.
#[derive(Clone, Copy)]
struct FieldType<'a> {
    schema: &'a Schema,
    /// The struct that has this field, and the field's name in it.
    owner: Option<(&'a Schema, &'a str)>,
    /// Whether this is a map's value or a list's item.
    is_element: bool,
    /// Whether the value passes through a Go type, and is not kept as raw JSON.
    is_go_type: bool,
}

impl<'a> FieldType<'a> {
    fn root(resource: &'a ApiResource) -> FieldType<'a> {
        let is_go_type = !resource.is_custom;
        FieldType { schema: &resource.schema, owner: None, is_element: false, is_go_type }
    }

    fn child(self, step: &'a Step) -> FieldType<'a> {
        match step {
            Step::Key(key) => self.key(key),
            Step::Index(_) => self.item(),
        }
    }

    fn key(self, key: &'a str) -> FieldType<'a> {
        let Some(schema) = self.schema.property(key) else {
            return self.element(self.schema.additional());
        };
        let is_go_type =
            (self.is_go_type || schema.short_name() == "ObjectMeta") && !schema.is_free_form();
        FieldType { schema, owner: Some((self.schema, key)), is_element: false, is_go_type }
    }

    fn item(self) -> FieldType<'a> {
        self.element(self.schema.items())
    }

    fn element(self, schema: Option<&'a Schema>) -> FieldType<'a> {
        FieldType {
            schema: schema.unwrap_or(Schema::any()),
            owner: None,
            is_element: schema.is_some(),
            is_go_type: self.is_go_type && schema.is_some_and(|schema| !schema.is_free_form()),
        }
    }

    /// Adds the normalizations at and below the value, with paths that start at it.
    fn collect(self, value: &'a Json, found: &mut Vec<Normalization>) {
        if let Some((stored, reason)) = self.normalize_value(value) {
            found.push(Normalization { path: FieldPath::default(), stored, reason });
            return;
        }
        for (key, member) in value.entries() {
            self.key(key).collect_in_child(member, || Step::Key(key.clone()), found);
        }
        for (index, item) in value.items().iter().enumerate() {
            self.item().collect_in_child(item, || Step::Index(index), found);
        }
    }

    /// Few values have a normalization, so a path is built only on the way back from one.
    fn collect_in_child(
        self,
        value: &'a Json,
        step: impl Fn() -> Step,
        found: &mut Vec<Normalization>,
    ) {
        if self.schema.is_free_form() {
            return;
        }
        let count_before = found.len();
        self.collect(value, found);
        for normalization in &mut found[count_before..] {
            normalization.path.0.insert(0, step());
        }
    }

    /// Returns what is stored in place of the value, and why, if the two differ.
    fn normalize_value(self, value: &Json) -> Option<(Option<Json>, NormalizationReason)> {
        if value.is_null() {
            if self.is_element && !self.schema.nullable {
                return Some((None, NormalizationReason::NullMember));
            }
            return None;
        }
        if self.omits(value) {
            return Some((None, NormalizationReason::Empty));
        }

        let (canonical, reason) = self.canonical_text(value)?;
        let is_canonical = match value.as_str() {
            Some(written) => written == canonical,
            None => value.to_string() == canonical,
        };
        if is_canonical { None } else { Some((Some(canonical.as_str().into()), reason)) }
    }

    /// Whether the value is a zero value that this struct field loses.
    fn omits(self, value: &Json) -> bool {
        let Some((owner, name)) = self.owner else { return false };
        if !self.is_go_type {
            return false;
        }
        match value {
            Json::List(items) => items.is_empty() && self.schema.ty == SchemaType::Array,
            Json::Map(map) => {
                map.entries().is_empty() && !map.open && self.schema.additional().is_some()
            }
            Json::Int(0) | Json::Bool(false) => omits_zero(owner, name),
            Json::String(text) => text.is_empty() && omits_zero(owner, name),
            _ => false,
        }
    }

    /// Returns the server's spelling of a value whose type has several.
    fn canonical_text(self, value: &Json) -> Option<(String, NormalizationReason)> {
        if self.schema.ty == SchemaType::Quantity {
            let text = Quantity::stored_text(value, self.is_element)?;
            return Some((text, NormalizationReason::Quantity));
        }
        // Mirrors `Time.MarshalJSON` in `k8s.io/apimachinery/pkg/apis/meta/v1`.
        if self.is_go_type && self.schema.short_name() == "Time" {
            let time: jiff::Timestamp = value.as_str()?.parse().ok()?;
            return Some((format!("{time:.0}"), NormalizationReason::Time));
        }
        if self.is_go_type && self.schema.format == "byte" {
            let bytes = decode_base64(value.as_str()?)?;
            return Some((BASE64_STANDARD.encode(bytes), NormalizationReason::Base64));
        }
        None
    }

    fn are_equal(self, a: &'a Json, b: &'a Json) -> bool {
        match (a, b) {
            (Json::Unknown, _) | (_, Json::Unknown) => true,
            (Json::Map(_), Json::Map(_)) => self.have_equal_members(a, b),
            (Json::List(a), Json::List(b)) => {
                let item = self.item();
                a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| item.are_equal(a, b))
            }
            (Json::Null, value) | (value, Json::Null) => self.equals_absent(value),
            _ => a.equals(b) || self.have_equal_canonical_text(a, b),
        }
    }

    fn have_equal_members(self, a: &'a Json, b: &'a Json) -> bool {
        let mut only_in_b = b.entries().iter().filter(|(key, _)| a.get(key).is_none());
        a.entries().iter().all(|(key, member)| self.has_equal_member(b, key, member))
            && only_in_b.all(|(key, member)| self.has_equal_member(a, key, member))
    }

    fn has_equal_member(self, map: &'a Json, key: &'a str, member: &'a Json) -> bool {
        match map.get(key) {
            Some(other) => self.key(key).are_equal(member, other),
            None => map.is_open() || self.key(key).are_equal(member, &Json::Null),
        }
    }

    fn equals_absent(self, value: &'a Json) -> bool {
        // A Go field that is not a pointer is never really absent. It is published with its zero
        // value as the default.
        let is_non_pointer =
            self.is_go_type && self.owner.is_some() && self.schema.default.is_some();
        match value {
            Json::Null => true,
            Json::Map(_)
                if is_non_pointer || (self.is_go_type && self.schema.additional().is_some()) =>
            {
                self.have_equal_members(value, &Json::Null)
            }
            _ => {
                self.omits(value) || (is_non_pointer && self.schema.default.as_ref() == Some(value))
            }
        }
    }

    fn have_equal_canonical_text(self, a: &Json, b: &Json) -> bool {
        let Some((a, reason)) = self.canonical_text(a) else { return false };
        let Some((b, _)) = self.canonical_text(b) else { return false };
        // Equal quantities can keep different spellings, such as `1Ki` and `1024`.
        if reason == NormalizationReason::Quantity {
            Quantity::parse(&a) == Quantity::parse(&b)
        } else {
            a == b
        }
    }
}
