//! Values that the API server stores in another spelling, or not at all.
//!
//! A built-in object passes through Go structs, which lose the difference between empty and absent.
//! A custom resource is stored as it is sent, but for its metadata.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use rustc_hash::FxHashMap;

use crate::api_resource::ApiResource;
use crate::json::{Json, JsonMap};
use crate::path::{FieldPath, Step};
use crate::quantity::Quantity;
use crate::schema::{Schema, SchemaType};
use crate::validate::formats::decode_base64;

#[derive(Clone, Debug, PartialEq)]
pub struct Normalization {
    pub path: FieldPath,
    /// `None` where the server drops the value or puts one of its own in its place.
    pub stored: Option<Json>,
    pub reason: NormalizationReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NormalizationReason {
    Quantity,
    /// Times are stored in UTC, in whole seconds.
    Time,
    /// Bytes are stored in one line of base64.
    Base64,
    /// An empty or zero value reads back as absent, or as the default.
    Empty,
    /// A null among a map's values or a list's items.
    NullMember,
    /// A Secret's `stringData`.
    WriteOnly,
    ServerSet,
}

/// Each written value that would not read back as it is. A null property is not among them: it is
/// simply unset.
pub fn normalizations(object: &Json, kind: &ApiResource) -> Vec<Normalization> {
    let mut found = Vec::new();
    Slot::root(kind).collect(object, &mut FieldPath::default(), &mut found);
    for field in SERVER_SET_FIELDS {
        if object.at_dotted(field).is_some_and(|value| !matches!(value, Json::Null | Json::Unknown))
        {
            add_instead(
                &mut found,
                Normalization {
                    path: FieldPath::from_dotted(field),
                    stored: None,
                    reason: NormalizationReason::ServerSet,
                },
            );
        }
    }
    if kind.gvk.is("", "Secret")
        && object.get("stringData").is_some_and(|data| !data.entries().is_empty())
    {
        add_instead(
            &mut found,
            Normalization {
                path: FieldPath::from_dotted("stringData"),
                stored: None,
                reason: NormalizationReason::WriteOnly,
            },
        );
    }
    found
}

/// The object as it would read back, less the defaults that the server adds.
pub fn normalize(object: &Json, kind: &ApiResource) -> Json {
    let mut object = object.without_nulls();
    let string_data =
        object.get("stringData").filter(|_| kind.gvk.is("", "Secret")).cloned().unwrap_or_default();
    for (key, text) in string_data.entries() {
        let encoded = text
            .as_str()
            .map_or(Json::Unknown, |text| BASE64_STANDARD.encode(text).as_str().into());
        object =
            object.with_field(&[Step::Key("data".into()), Step::Key(key.clone())], Some(encoded));
    }
    normalizations(&object, kind)
        .into_iter()
        .fold(object, |object, rewrite| object.with_field(&rewrite.path.0, rewrite.stored))
}

/// Whether two values of the field at `path` mean the same to the server. What is unknown may be
/// the same.
pub fn semantically_equal(
    a: Option<&Json>,
    b: Option<&Json>,
    kind: &ApiResource,
    path: &FieldPath,
) -> bool {
    path.0
        .iter()
        .fold(Slot::root(kind), Slot::step)
        .are_equal(a.unwrap_or(&Json::Null), b.unwrap_or(&Json::Null))
}

const SERVER_SET_FIELDS: [&str; 6] = [
    "metadata.creationTimestamp",
    "metadata.deletionTimestamp",
    "metadata.generation",
    "metadata.resourceVersion",
    "metadata.selfLink",
    "metadata.uid",
];

fn add_instead(found: &mut Vec<Normalization>, rewrite: Normalization) {
    found.retain(|other| !other.path.starts_with(&rewrite.path));
    found.push(rewrite);
}

/// Whether the server drops or defaults `""`, `0` or `false` in this field of a built-in type.
pub(crate) fn omits_zero(owner: &Schema, field: &str) -> bool {
    /// Written by `scripts/list-omitted-fields`.
    static OMITTED: LazyLock<FxHashMap<&str, &str>> = LazyLock::new(|| {
        include_str!("../data/omitted.txt")
            .lines()
            .filter_map(|line| line.split_once(' '))
            .collect()
    });
    let is_defaulted = match (owner.short_name(), field) {
        ("ServicePort", "targetPort") | ("RoleRef", "apiGroup") => true,
        ("PodFailurePolicyOnPodConditionsPattern", "status") => true,
        ("APIServiceSpec", "group" | "insecureSkipTLSVerify") => true,
        // The inlined LocalObjectReference, as in a `secretKeyRef`.
        (_, "name") => {
            owner.name.starts_with("io.k8s.api.core.")
                && owner.property("optional").is_some()
                && !owner.is_required(field)
        }
        _ => false,
    };
    is_defaulted
        || OMITTED
            .get(owner.name.as_str())
            .is_some_and(|fields| fields.split(' ').any(|name| name == field))
}

/// A place in an object, with what decides how a value there is stored.
#[derive(Clone, Copy)]
struct Slot<'a> {
    schema: &'a Schema,
    /// The struct and the name, where this is a struct's field.
    field: Option<(&'a Schema, &'a str)>,
    /// A map's value or a list's item.
    is_member: bool,
    is_go_type: bool,
}

impl<'a> Slot<'a> {
    fn root(kind: &'a ApiResource) -> Slot<'a> {
        Slot { schema: &kind.schema, field: None, is_member: false, is_go_type: !kind.is_custom }
    }

    fn step(self, step: &'a Step) -> Slot<'a> {
        match step {
            Step::Key(key) => self.key(key),
            Step::Index(_) => self.member(self.schema.items()),
        }
    }

    fn key(self, key: &'a str) -> Slot<'a> {
        match self.schema.property(key) {
            Some(schema) => {
                let is_go = (self.is_go_type || schema.short_name() == "ObjectMeta")
                    && !schema.is_free_form();
                Slot {
                    schema,
                    field: Some((self.schema, key)),
                    is_member: false,
                    is_go_type: is_go,
                }
            }
            None => self.member(self.schema.additional()),
        }
    }

    fn member(self, schema: Option<&'a Schema>) -> Slot<'a> {
        let is_go = self.is_go_type && schema.is_some_and(|schema| !schema.is_free_form());
        Slot {
            schema: schema.unwrap_or(Schema::any()),
            field: None,
            is_member: schema.is_some(),
            is_go_type: is_go,
        }
    }

    fn collect(self, value: &'a Json, path: &mut FieldPath, found: &mut Vec<Normalization>) {
        if let Some((stored, why)) = self.normalize_value(value) {
            return found.push(Normalization { path: path.clone(), stored, reason: why });
        }
        let members = value
            .entries()
            .iter()
            .map(|(key, member)| (Step::Key(key.clone()), self.key(key), member));
        let items = (value.items().iter().enumerate())
            .map(|(index, item)| (Step::Index(index), self.member(self.schema.items()), item));
        for (step, slot, below) in
            members.chain(items).filter(|(_, slot, _)| !slot.schema.is_free_form())
        {
            path.0.push(step);
            slot.collect(below, path, found);
            path.0.pop();
        }
    }

    fn normalize_value(self, value: &Json) -> Option<(Option<Json>, NormalizationReason)> {
        if *value == Json::Null {
            return (self.is_member && !self.schema.nullable)
                .then_some((None, NormalizationReason::NullMember));
        }
        if self.omits(value) {
            return Some((None, NormalizationReason::Empty));
        }
        let (stored, why) = self.canonical_text(value)?;
        let is_as_written =
            value.as_str().map_or_else(|| value.to_string() == stored, |written| written == stored);
        (!is_as_written).then(|| (Some(stored.as_str().into()), why))
    }

    fn omits(self, value: &Json) -> bool {
        let Some((owner, name)) = self.field.filter(|_| self.is_go_type) else { return false };
        match value {
            Json::List(items) => items.is_empty() && self.schema.ty == SchemaType::Array,
            Json::Map(map) => *map == JsonMap::default() && self.schema.additional().is_some(),
            Json::Int(0) | Json::Bool(false) => omits_zero(owner, name),
            Json::String(text) => text.is_empty() && omits_zero(owner, name),
            _ => false,
        }
    }

    fn canonical_text(self, value: &Json) -> Option<(String, NormalizationReason)> {
        if self.schema.ty == SchemaType::Quantity {
            return Some((
                Quantity::stored_text(value, self.is_member)?,
                NormalizationReason::Quantity,
            ));
        }
        if self.is_go_type && self.schema.short_name() == "Time" {
            let time: jiff::Timestamp = value.as_str()?.parse().ok()?;
            return Some((format!("{time:.0}"), NormalizationReason::Time));
        }
        if self.is_go_type && self.schema.format == "byte" {
            return Some((
                BASE64_STANDARD.encode(decode_base64(value.as_str()?)?),
                NormalizationReason::Base64,
            ));
        }
        None
    }

    fn are_equal(self, a: &'a Json, b: &'a Json) -> bool {
        match (a, b) {
            (Json::Unknown, _) | (_, Json::Unknown) => true,
            (Json::Map(_), Json::Map(_)) => self.have_equal_members(a, b),
            (Json::List(a), Json::List(b)) => {
                let slot = self.member(self.schema.items());
                a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| slot.are_equal(a, b))
            }
            (Json::Null, value) | (value, Json::Null) => self.is_unset(value),
            _ => a.equals(b) || self.have_equal_canonical_text(a, b),
        }
    }

    fn have_equal_members(self, a: &'a Json, b: &'a Json) -> bool {
        let is_in =
            |whole: &'a Json, (key, member): &'a (smol_str::SmolStr, Json)| match whole.get(key) {
                Some(other) => self.key(key).are_equal(member, other),
                None => whole.is_open() || self.key(key).are_equal(member, &Json::Null),
            };
        a.entries().iter().all(|entry| is_in(b, entry))
            && b.entries().iter().all(|entry| a.get(&entry.0).is_some() || is_in(a, entry))
    }

    fn is_unset(self, value: &'a Json) -> bool {
        // A Go field that is no pointer is published with its zero as the default, and is never
        // really absent.
        let is_always_there =
            self.is_go_type && self.field.is_some() && self.schema.default.is_some();
        match value {
            Json::Null => true,
            Json::Map(_)
                if is_always_there || self.is_go_type && self.schema.additional().is_some() =>
            {
                self.have_equal_members(value, &Json::Null)
            }
            _ => {
                self.omits(value) || is_always_there && self.schema.default.as_ref() == Some(value)
            }
        }
    }

    fn have_equal_canonical_text(self, a: &Json, b: &Json) -> bool {
        match (self.canonical_text(a), self.canonical_text(b)) {
            (Some((a, NormalizationReason::Quantity)), Some((b, _))) => {
                Quantity::parse(&a) == Quantity::parse(&b)
            }
            (Some(a), Some(b)) => a == b,
            _ => false,
        }
    }
}
