//! The provider's schema, joined with each argument's place in the API. `scripts/typed-schema.py`
//! makes the data. `data/typed-exceptions.tsv` lists the fields that have a quirk, each with the
//! provider's function that causes it.

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use kubetf_kubernetes::{Gvk, Json};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::resource_type::MANIFEST;
use crate::state::first_block;

pub fn resource(resource_type: &str) -> Option<&'static ResourceSchema> {
    // This spares the other resources the cost of loading the table.
    if !resource_type.starts_with("kubernetes_") || resource_type == MANIFEST {
        return None;
    }
    TABLE.types.get(resource_type)
}

/// Returns the current type that creates objects of this kind and version.
pub fn resource_for(gvk: &Gvk) -> Option<(&'static str, &'static ResourceSchema)> {
    resources().find(|(_, resource)| {
        resource.role == Role::Owns
            && resource.successor.is_none()
            && resource.kind == Some(&gvk.kind)
            && resource.api_version == Some(&gvk.api_version())
    })
}

/// Returns every type, sorted by name.
pub fn resources() -> impl Iterator<Item = (&'static str, &'static ResourceSchema)> {
    TABLE.types.iter().map(|(name, resource)| (*name, resource))
}

#[derive(Debug, Deserialize)]
pub struct ResourceSchema {
    pub role: Role,
    api_version: Option<&'static str>,
    kind: Option<&'static str>,
    scope: Option<&'static str>,
    /// A deprecated type names the one to use in its place.
    pub successor: Option<&'static str>,
    block: &'static str,
}

/// What a resource does with its object.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    Owns,
    /// It takes over an object that the cluster makes. Mirrors
    /// `resourceKubernetesDefaultServiceAccountV1Create` in the provider's
    /// `kubernetes/resource_kubernetes_default_service_account_v1.go`.
    Adopts,
    /// It manages some fields of an object, with server-side apply.
    #[serde(rename = "part")]
    Partial,
    /// It creates an object and never looks at it again. Mirrors
    /// `resourceKubernetesCertificateSigningRequestV1Read` in the provider's
    /// `kubernetes/resource_kubernetes_certificate_signing_request_v1.go`.
    #[serde(rename = "unread")]
    NeverRefreshed,
    /// It makes a request that leaves no object. Mirrors `resourceKubernetesTokenRequestV1Create`
    /// in the provider's `kubernetes/resource_kubernetes_tokenrequest_v1.go`.
    Request,
}

impl ResourceSchema {
    pub fn block(&self) -> &'static BlockSchema {
        block(self.block)
    }

    /// Where the type alone does not tell the kind, it is read from the resource's arguments, which
    /// may come from the configuration or the state.
    pub fn gvk(&self, arguments: &Json) -> Option<Gvk> {
        let api_version = self.api_version.or_else(|| arguments.get("api_version")?.as_str())?;
        let kind = self.kind.or_else(|| arguments.get("kind")?.as_str())?;
        if api_version == "autoscaling/v1" && needs_autoscaling_v2beta2(arguments) {
            return Some(Gvk::new("autoscaling/v2beta2", kind));
        }
        Some(Gvk::new(api_version, kind))
    }

    /// Returns `None` if the kind is an argument.
    pub fn is_namespaced(&self) -> Option<bool> {
        self.scope.map(|scope| scope == "namespaced")
    }
}

/// The autoscaler with no version in its name picks one by what is written. Mirrors `useV2Beta2` in
/// the provider's `kubernetes/resource_kubernetes_horizontal_pod_autoscaler.go`.
fn needs_autoscaling_v2beta2(arguments: &Json) -> bool {
    let Some(spec) = first_block(arguments, "spec") else { return false };
    ["metric", "behavior"].iter().any(|name| first_block(spec, name).is_some())
}

#[derive(Debug, Deserialize)]
#[serde(bound = "'de: 'static")]
pub struct BlockSchema {
    /// The fields are sorted by name.
    pub fields: Vec<FieldSchema>,
    /// Only older releases accept these names. Each has the last major version that does.
    #[serde(default)]
    pub retired: BTreeMap<&'static str, u32>,
}

impl BlockSchema {
    pub fn field(&self, name: &str) -> Option<&FieldSchema> {
        let index = self.fields.binary_search_by(|field| field.name.cmp(name)).ok()?;
        Some(&self.fields[index])
    }
}

/// An argument, or a type of nested block.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FieldSchema {
    pub name: &'static str,
    /// The field is sent as this property, if it is sent at all.
    pub api: Option<&'static str>,
    /// This is `None` for a single value.
    pub container: Option<Container>,
    pub scalar: Option<Scalar>,
    pub wire: Option<WireFormat>,
    #[serde(rename = "most")]
    pub max_items: Option<usize>,
    pub default: Option<Json>,
    /// The server puts this value in if the field is left out or empty, and the provider does not expect it.
    pub filled_in: Option<&'static str>,
    #[serde(default)]
    pub one_of: Vec<String>,
    pub min: Option<i64>,
    pub max: Option<i64>,
    pub format: Option<StringFormat>,
    /// This is `NAME` or `NAME=VALUE`: see [`FieldSchema::send_condition`].
    pub sent_if: Option<&'static str>,
    /// The field cannot be set together with this one in the same block.
    pub conflicts: Option<&'static str>,
    /// Up to this major version, the field could be left out.
    pub optional_until: Option<u32>,
    /// Up to this major version, the field was written in another form.
    pub reshaped_until: Option<u32>,
    #[serde(default, rename = "traits")]
    flags: Vec<FieldFlag>,
    block: Option<&'static str>,
}

impl FieldSchema {
    pub fn has(&self, flag: FieldFlag) -> bool {
        self.flags.contains(&flag)
    }

    pub fn is_block(&self) -> bool {
        self.has(FieldFlag::Block)
    }

    /// Whether the API has a place for the field, or for its members.
    pub fn is_in_api(&self) -> bool {
        self.api.is_some() || self.has(FieldFlag::Inline)
    }

    /// Returns the members of a block, or of an argument that holds objects.
    pub fn nested(&self) -> Option<&'static BlockSchema> {
        self.block.map(block)
    }

    /// Returns the field's value in the API object that its block stands for.
    pub(super) fn value_in<'a>(&self, object: &'a Json) -> Option<&'a Json> {
        if self.has(FieldFlag::Inline) { Some(object) } else { object.get(self.api?) }
    }

    /// Returns the neighbour that decides whether the field is sent, and the value that it must
    /// have. If no value is given, any but zero will do.
    pub(super) fn send_condition(&self) -> Option<(&'static str, Option<&'static str>)> {
        let condition = self.sent_if?;
        Some(match condition.split_once('=') {
            Some((neighbour, value)) => (neighbour, Some(value)),
            None => (condition, None),
        })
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

/// What a string argument becomes in the API.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum WireFormat {
    Integer,
    Octal,
    IntOrString,
    Quantity,
    /// The value is plain text in Terraform, and base64 in the API.
    Bytes,
    /// The value is base64 in both.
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
    /// The field keeps its live value while it is not set.
    Computed,
    ReadOnly,
    Sensitive,
    /// The API has a list here.
    ApiList,
    /// The allowed values may be written in any case.
    AnyCase,
    /// The field steers the provider, and is no part of the object.
    ProviderOnly,
    /// The API has the block's members one level up.
    Inline,
    /// Each block inside this one becomes a list item of its own.
    Spread,
    /// The provider accepts the field, and leaves it out of every request.
    NeverSent,
    /// The provider sends the field, and leaves it out of the state.
    NeverRead,
    /// The state keeps what was applied, whatever becomes of the live value.
    NeverRefreshed,
    /// The provider sends `false`, 0 or `""`, even if nothing is written.
    ZeroSent,
    /// A field that the live object lacks reads as its default, and not as zero.
    AbsentIsDefault,
    /// An empty object reads as no block.
    EmptyIsAbsent,
    /// The provider reads the live value only if the block is written.
    ReadIfWritten,
    /// The provider compares these quantities by their text, and not by their value.
    ComparedAsText,
    /// The field shares its map with a neighbour, and reads only the keys that it sets.
    OwnKeys,
    HidesJobLabels,
    HidesNodeTolerations,
    HidesToken,
    /// A change replaces the object. For a block, that is a change in the number of blocks.
    Replaces,
    ReplacesIfImmutable,
    ReplacesIfSmaller,
    /// The provider plans an update of the field, and then does not send it.
    UpdateIgnored,
    /// A new item is patched in at its index, which fails if the live object has no such list.
    AddedByIndex,
    /// The provider panics on a block that holds nothing but zeros.
    CrashesIfEmpty,
    /// The provider panics when it reads an object that lacks the field.
    CrashesIfUnset,
    /// An empty string is refused, and does not count as unset.
    NotEmpty,
    /// The provider does not read a block back that holds nothing but zeros.
    DroppedIfEmpty,
    /// The server adds a block to one that has none inside it.
    NeedsABlock,
    /// The provider reads the block back even if none is written.
    NeverAbsent,
    /// Deleting the block sends an empty one, which the server refuses.
    RemovalFails,
}

#[derive(Deserialize)]
#[serde(bound = "'de: 'static")]
struct Table {
    types: BTreeMap<&'static str, ResourceSchema>,
    blocks: FxHashMap<&'static str, LazyBlock>,
}

/// A configuration uses few of the blocks, so each is parsed when it is first asked for.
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
