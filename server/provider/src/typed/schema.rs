//! The provider's schema, joined with each argument's place in the API. `scripts/typed-schema.py`
//! makes the data, and `data/typed-exceptions.tsv` explains most of the traits.

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use kubetf_kubernetes::{Gvk, Json};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::value::RawValue;

pub fn resource(resource_type: &str) -> Option<&'static ResourceSchema> {
    // Spares other providers' resources the cost of loading the table.
    resource_type.starts_with("kubernetes_").then(|| TABLE.types.get(resource_type))?
}

/// Every type, by name.
pub fn resources() -> impl Iterator<Item = (&'static str, &'static ResourceSchema)> {
    TABLE.types.iter().map(|(name, resource)| (*name, resource))
}

#[derive(Debug, Deserialize)]
pub struct ResourceSchema {
    pub role: Role,
    api_version: Option<&'static str>,
    kind: Option<&'static str>,
    scope: Option<&'static str>,
    pub successor: Option<&'static str>,
    block: &'static str,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    Owns,
    /// Takes over an object that the cluster makes.
    Adopts,
    /// Manages some fields of an object, with server-side apply.
    Part,
    /// Creates an object and never looks at it again.
    Unread,
    /// Leaves no object.
    Request,
}

impl ResourceSchema {
    pub fn block(&self) -> &'static BlockSchema {
        block(self.block)
    }

    /// From the resource's arguments, configured or recorded, where the type alone does not tell.
    pub fn gvk(&self, arguments: &Json) -> Option<Gvk> {
        let api_version = self.api_version.or_else(|| arguments.get("api_version")?.as_str())?;
        let kind = self.kind.or_else(|| arguments.get("kind")?.as_str())?;
        // The autoscaler with no version in its name picks one by what is written.
        let spec = arguments.get("spec").and_then(|blocks| blocks.items().first());
        let has = |name| {
            spec.and_then(|spec| spec.get(name)).is_some_and(|blocks| !blocks.items().is_empty())
        };
        let is_beta = api_version == "autoscaling/v1" && (has("metric") || has("behavior"));
        Some(Gvk::new(if is_beta { "autoscaling/v2beta2" } else { api_version }, kind))
    }

    /// `None` where the kind is an argument.
    pub fn is_namespaced(&self) -> Option<bool> {
        self.scope.map(|scope| scope == "namespaced")
    }
}

#[derive(Debug, Deserialize)]
#[serde(bound = "'de: 'static")]
pub struct BlockSchema {
    /// Sorted by name.
    pub fields: Vec<FieldSchema>,
    /// Names that only older releases accept, each with the last major version that does.
    #[serde(default)]
    pub retired: BTreeMap<&'static str, u32>,
}

impl BlockSchema {
    pub fn field(&self, name: &str) -> Option<&FieldSchema> {
        self.fields
            .binary_search_by(|field| field.name.cmp(name))
            .ok()
            .map(|index| &self.fields[index])
    }
}

/// An argument, or a type of nested block.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FieldSchema {
    pub name: &'static str,
    /// The property that it is sent as, if any.
    pub api: Option<&'static str>,
    /// `None` for a single value.
    pub container: Option<Container>,
    pub scalar: Option<Scalar>,
    pub wire: Option<WireFormat>,
    /// How many such blocks there may be.
    pub most: Option<usize>,
    pub default: Option<Json>,
    /// What the server puts in where it is left out, and the provider does not expect.
    pub filled_in: Option<&'static str>,
    #[serde(default)]
    pub one_of: Vec<String>,
    pub min: Option<i64>,
    pub max: Option<i64>,
    pub format: Option<StringFormat>,
    /// A neighbour's name, with `=VALUE` unless any value but zero will do.
    pub sent_if: Option<&'static str>,
    pub conflicts: Option<&'static str>,
    /// The last major version in which it could be left out.
    pub optional_until: Option<u32>,
    /// The last major version in which it was written in another form.
    pub reshaped_until: Option<u32>,
    #[serde(default)]
    traits: Vec<FieldFlag>,
    block: Option<&'static str>,
}

impl FieldSchema {
    pub fn is(&self, wanted: FieldFlag) -> bool {
        self.traits.contains(&wanted)
    }

    pub fn is_block(&self) -> bool {
        self.is(FieldFlag::Block)
    }

    /// The members of a block, or of an argument that holds objects.
    pub fn nested(&self) -> Option<&'static BlockSchema> {
        self.block.map(block)
    }
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum Container {
    List,
    Set,
    Map,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum Scalar {
    String,
    Number,
    Bool,
}

/// What a string is in the API.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum WireFormat {
    Integer,
    Octal,
    IntOrString,
    Quantity,
    /// Plain text here, base64 there.
    Bytes,
    /// Base64 in both.
    Encoded,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum StringFormat {
    Subdomain,
    LabelPrefix,
    Address,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum FieldFlag {
    Block,
    Required,
    /// Keeps its live value where it is not set.
    Computed,
    ReadOnly,
    Sensitive,
    ApiList,
    AnyCase,
    ProviderOnly,
    Inline,
    Spread,
    NeverSent,
    NeverRead,
    NeverRefreshed,
    ZeroSent,
    AbsentIsDefault,
    EmptyIsAbsent,
    ReadIfWritten,
    ComparedAsText,
    OwnKeys,
    HidesJobLabels,
    HidesNodeTolerations,
    HidesToken,
    /// On a block, this is about how many there are.
    Replaces,
    ReplacesIfImmutable,
    ReplacesIfSmaller,
    UpdateIgnored,
    AddedByIndex,
    CrashesIfEmpty,
}

#[derive(Deserialize)]
#[serde(bound = "'de: 'static")]
struct Table {
    types: BTreeMap<&'static str, ResourceSchema>,
    blocks: FxHashMap<&'static str, LazyBlock>,
}

/// A configuration uses few of the blocks, so each is parsed when first asked for.
#[derive(Deserialize)]
#[serde(transparent, bound = "'de: 'static")]
struct LazyBlock {
    json: &'static RawValue,
    #[serde(skip)]
    parsed: OnceLock<BlockSchema>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../data/typed-schema.json"))
        .expect("the embedded schema is valid")
});

fn block(name: &str) -> &'static BlockSchema {
    let block = &TABLE.blocks[name];
    block.parsed.get_or_init(|| {
        serde_json::from_str(block.json.get()).expect("the embedded schema is valid")
    })
}
