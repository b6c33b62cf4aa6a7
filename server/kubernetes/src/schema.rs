//! The schema of an object, from OpenAPI v3 or from a CRD. A schema's children are parsed on first
//! use.

mod document;
mod file;

use std::sync::{LazyLock, OnceLock};

use regex::Regex;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use smol_str::SmolStr;

pub(crate) use document::{Document, LazySchema, builtin_file};
pub(crate) use file::{SavedResource, SchemaFile};

use crate::json::Json;
use crate::path::{FieldPath, Step};

/// Schemas can be recursive, as that of CustomResourceDefinition is. Code that walks one must
/// follow a value or limit its depth.
#[derive(Debug, Default)]
pub struct Schema {
    /// The name of the definition, such as `io.k8s.api.core.v1.Container`. It is empty inside a
    /// custom resource.
    pub name: SmolStr,
    short_name: SmolStr,
    pub ty: SchemaType,
    pub format: SmolStr,
    pub description: Option<Box<str>>,
    /// For a built-in kind, this includes fields that the server fills in or does without.
    pub required: Vec<SmolStr>,
    pub enum_values: Vec<Json>,
    /// For a built-in kind, a default of `{}`, `""`, `0` or `false` only means that the Go field is
    /// not a pointer.
    pub default: Option<Json>,
    pub nullable: bool,
    pub list_type: ListType,
    pub list_map_keys: Vec<SmolStr>,
    /// Whether this is a map or struct that a field manager can only own as a whole.
    pub atomic: bool,
    pub preserve_unknown_fields: bool,
    pub embedded_resource: bool,
    /// Whether `additionalProperties` is a bare `true`.
    pub allows_any_key: bool,
    pub(crate) constraints: Option<Box<Constraints>>,
    properties: FxHashMap<SmolStr, LazySchema>,
    /// These are sorted.
    property_names: Vec<SmolStr>,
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
    /// Only built-in kinds have this type. A CRD declares an int-or-string with a pattern instead.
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

/// The validation keywords, which only CRDs use. They are boxed so that other schemas stay small.
#[derive(Debug, Default)]
pub(crate) struct Constraints {
    pub minimum: Option<f64>,
    pub maximum: Option<f64>,
    pub exclusive_minimum: bool,
    pub exclusive_maximum: bool,
    pub multiple_of: Option<f64>,
    /// A size counts characters, items or keys, depending on the type.
    pub min_size: Option<usize>,
    pub max_size: Option<usize>,
    pub pattern: Option<String>,
    /// `pattern`, compiled on first use. It holds `None` if the pattern does not compile.
    pub regex: OnceLock<Option<Regex>>,
    pub all_of: Vec<LazySchema>,
    pub any_of: Vec<LazySchema>,
    pub one_of: Vec<LazySchema>,
    pub not: Option<LazySchema>,
    pub rules: Vec<CelRule>,
}

impl Constraints {
    /// Returns the schemas of `allOf`, `anyOf`, `oneOf` and `not`.
    pub fn subschemas(&self) -> impl Iterator<Item = &Schema> {
        let lists = self.all_of.iter().chain(&self.any_of).chain(&self.one_of);
        lists.chain(&self.not).map(LazySchema::get)
    }

    fn is_empty(&self) -> bool {
        self.minimum.is_none()
            && self.maximum.is_none()
            && self.multiple_of.is_none()
            && self.min_size.is_none()
            && self.max_size.is_none()
            && self.pattern.is_none()
            && self.all_of.is_empty()
            && self.any_of.is_empty()
            && self.one_of.is_empty()
            && self.not.is_none()
            && self.rules.is_empty()
    }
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
    /// `rule`, parsed on first use. It holds `None` if the rule does not parse.
    #[serde(skip)]
    pub expression: OnceLock<Option<kube_cel::cel::IdedExpr>>,
}

impl Schema {
    /// Returns a schema that accepts every value.
    pub fn any() -> &'static Schema {
        static ANY: LazyLock<Schema> = LazyLock::new(Schema::free_form);
        &ANY
    }

    fn free_form() -> Schema {
        Schema { preserve_unknown_fields: true, ..Schema::default() }
    }

    /// Returns `Container` for `io.k8s.api.core.v1.Container`.
    pub fn short_name(&self) -> &str {
        &self.short_name
    }

    pub fn property(&self, name: &str) -> Option<&Schema> {
        self.properties.get(name).map(LazySchema::get)
    }

    /// Returns the properties, sorted by name. This parses each of them, so prefer
    /// [`Schema::property_names`] if the names are enough.
    pub fn properties(&self) -> impl Iterator<Item = (&SmolStr, &Schema)> {
        self.property_names.iter().map(|name| (name, self.properties[name].get()))
    }

    pub fn property_names(&self) -> impl Iterator<Item = &str> + Clone {
        self.property_names.iter().map(SmolStr::as_str)
    }

    pub fn has_properties(&self) -> bool {
        !self.properties.is_empty()
    }

    pub fn items(&self) -> Option<&Schema> {
        self.items.as_ref().map(LazySchema::get)
    }

    /// Returns the schema of a map's values.
    pub fn additional(&self) -> Option<&Schema> {
        self.additional.as_ref().map(LazySchema::get)
    }

    /// Returns the schema of the property with this name, or else that of a map's values.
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

    /// Whether two items of this list have the same identity: their keys in a keyed list, and
    /// otherwise their values.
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

    /// Returns one key of an item of this list, or the key's default.
    ///
    /// Mirrors `keyedAssociativeListItemToPathElement` in
    /// `sigs.k8s.io/structured-merge-diff/typed`.
    pub(crate) fn item_key<'a>(&'a self, item: &'a Json, name: &str) -> Option<&'a Json> {
        match item.get(name) {
            None if item.is_open() || *item == Json::Unknown => Some(&Json::Unknown),
            None | Some(Json::Null) => self.items()?.property(name)?.default.as_ref(),
            written => written,
        }
    }

    pub fn cel_rule_texts(&self) -> impl Iterator<Item = &str> {
        self.cel_rules().iter().map(|rule| rule.rule.as_str())
    }

    pub fn pattern(&self) -> Option<&str> {
        self.constraints.as_ref()?.pattern.as_deref()
    }

    /// Returns the minimum and the maximum.
    pub fn range(&self) -> (Option<f64>, Option<f64>) {
        match &self.constraints {
            Some(constraints) => (constraints.minimum, constraints.maximum),
            None => (None, None),
        }
    }

    pub(crate) fn cel_rules(&self) -> &[CelRule] {
        self.constraints.as_ref().map_or(&[], |constraints| &constraints.rules)
    }
}

impl SchemaType {
    /// Names the type for a message, with its article.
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
