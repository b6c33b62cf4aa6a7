//! The shape of an object, as OpenAPI v3 or a CRD gives it. A schema's children are parsed when
//! first reached.

mod document;

use std::sync::{LazyLock, OnceLock};

use regex::Regex;
use serde::Deserialize;
use smol_str::SmolStr;

pub(crate) use document::Document;
pub(crate) use document::LazySchema;

use crate::json::Json;
use crate::path::{FieldPath, Step};

/// A CRD's own schema refers to itself, so a walk must follow a value or limit its depth.
#[derive(Debug, Default)]
pub struct Schema {
    /// The name of the definition, such as `io.k8s.api.core.v1.Container`. Empty inside a custom
    /// resource.
    pub name: SmolStr,
    pub ty: SchemaType,
    pub format: SmolStr,
    pub description: Option<Box<str>>,
    /// As published. A built-in kind lists fields here that the server fills in or does without.
    pub required: Vec<SmolStr>,
    pub enum_values: Vec<Json>,
    /// As published. On a built-in kind `{}`, `""`, `0` and `false` only say that the field is no
    /// pointer.
    pub default: Option<Json>,
    pub nullable: bool,
    pub list_type: ListType,
    pub list_map_keys: Vec<SmolStr>,
    /// A map or struct that one manager owns whole.
    pub atomic: bool,
    pub preserve_unknown_fields: bool,
    pub embedded_resource: bool,
    /// Its `additionalProperties` is a bare `true`.
    pub allows_any_key: bool,
    pub(crate) constraints: Option<Box<Constraints>>,
    properties: Vec<(SmolStr, LazySchema)>,
    items: Option<LazySchema>,
    additional: Option<LazySchema>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SchemaType {
    Object,
    Array,
    String,
    Integer,
    Number,
    Boolean,
    IntOrString,
    /// Only on built-in kinds: a custom resource's quantity is an int-or-string with a pattern.
    Quantity,
    #[default]
    #[serde(other)]
    Any,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ListType {
    Set,
    Map,
    #[default]
    #[serde(other)]
    Atomic,
}

/// What only CRDs declare.
#[derive(Debug, Default)]
pub(crate) struct Constraints {
    pub minimum: Option<f64>,
    pub maximum: Option<f64>,
    pub exclusive_minimum: bool,
    pub exclusive_maximum: bool,
    pub multiple_of: Option<f64>,
    /// Of characters, items or keys, as the type has it.
    pub min_size: Option<usize>,
    pub max_size: Option<usize>,
    pub pattern: Option<String>,
    pub regex: OnceLock<Option<Regex>>,
    pub all_of: Vec<LazySchema>,
    pub any_of: Vec<LazySchema>,
    pub one_of: Vec<LazySchema>,
    pub not: Option<LazySchema>,
    pub rules: Vec<CelRule>,
}

/// An entry of `x-kubernetes-validations`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct CelRule {
    pub rule: String,
    pub message: Option<String>,
    pub message_expression: Option<String>,
    pub field_path: Option<String>,
    pub optional_old_self: bool,
    #[serde(skip)]
    pub expression: OnceLock<Option<kube_cel::cel::IdedExpr>>,
}

impl Schema {
    /// Accepts every value.
    pub fn any() -> &'static Schema {
        static ANY: LazyLock<Schema> =
            LazyLock::new(|| Schema { preserve_unknown_fields: true, ..Schema::default() });
        &ANY
    }

    /// `Container` for `io.k8s.api.core.v1.Container`.
    pub fn short_name(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or_default()
    }

    pub fn property(&self, name: &str) -> Option<&Schema> {
        let index = self.properties.binary_search_by(|(key, _)| key.as_str().cmp(name)).ok()?;
        Some(self.properties[index].1.get())
    }

    /// Sorted by name. Parses every one: prefer [`Schema::property_names`] where names will do.
    pub fn properties(&self) -> impl Iterator<Item = (&SmolStr, &Schema)> {
        self.properties.iter().map(|(name, schema)| (name, schema.get()))
    }

    pub fn property_names(&self) -> impl Iterator<Item = &str> + Clone {
        self.properties.iter().map(|(name, _)| name.as_str())
    }

    pub fn has_properties(&self) -> bool {
        !self.properties.is_empty()
    }

    pub fn items(&self) -> Option<&Schema> {
        self.items.as_ref().map(LazySchema::get)
    }

    /// The schema of a map's values.
    pub fn additional(&self) -> Option<&Schema> {
        self.additional.as_ref().map(LazySchema::get)
    }

    /// A property, or else a map's value.
    pub fn member(&self, key: &str) -> Option<&Schema> {
        self.property(key).or_else(|| self.additional())
    }

    pub fn child(&self, step: &Step) -> Option<&Schema> {
        match step {
            Step::Key(key) => self.member(key),
            Step::Index(_) => self.items(),
        }
    }

    pub fn at(&self, path: &FieldPath) -> Option<&Schema> {
        path.0.iter().try_fold(self, Schema::child)
    }

    /// Whether the schema says nothing of what is inside.
    pub fn is_free_form(&self) -> bool {
        self.preserve_unknown_fields
            && self.properties.is_empty()
            && self.additional.is_none()
            && self.items.is_none()
    }

    pub fn is_required(&self, name: &str) -> bool {
        self.required.iter().any(|required| required == name)
    }

    /// Whether two items of this list are the same entry: by their keys, with defaults, or by value
    /// in a set.
    pub fn is_same_item(&self, a: &Json, b: &Json) -> bool {
        if self.list_type != ListType::Map {
            return a.equals(b);
        }
        self.list_map_keys.iter().all(|name| {
            match (self.item_key(a, name), self.item_key(b, name)) {
                (Some(a), Some(b)) => *a != Json::Unknown && a.equals(b),
                (None, None) => true,
                _ => false,
            }
        })
    }

    pub(crate) fn item_key<'a>(&'a self, item: &'a Json, name: &str) -> Option<&'a Json> {
        match item.get(name) {
            None if item.is_open() || *item == Json::Unknown => Some(&Json::Unknown),
            None | Some(Json::Null) => self.items()?.property(name)?.default.as_ref(),
            written => written,
        }
    }

    /// The text of each CEL rule.
    pub fn cel_rule_texts(&self) -> impl Iterator<Item = &str> {
        self.cel_rules().iter().map(|rule| rule.rule.as_str())
    }

    pub fn pattern(&self) -> Option<&str> {
        self.constraints.as_ref()?.pattern.as_deref()
    }

    /// The least and the greatest number allowed.
    pub fn range(&self) -> (Option<f64>, Option<f64>) {
        self.constraints.as_ref().map_or((None, None), |limits| (limits.minimum, limits.maximum))
    }

    pub(crate) fn cel_rules(&self) -> &[CelRule] {
        self.constraints.as_ref().map_or(&[], |constraints| &constraints.rules)
    }
}

impl SchemaType {
    /// With its article, as a message names it.
    pub fn describe(self) -> &'static str {
        match self {
            SchemaType::Object => "an object",
            SchemaType::Array => "a list",
            SchemaType::String => "a string",
            SchemaType::Integer => "a whole number",
            SchemaType::Number => "a number",
            SchemaType::Boolean => "true or false",
            SchemaType::IntOrString => "a whole number or a string",
            SchemaType::Quantity => "a quantity",
            SchemaType::Any => "any value",
        }
    }
}
