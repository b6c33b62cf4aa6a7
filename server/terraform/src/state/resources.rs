//! Reads the entries of a state's `resources`, as Terraform's `statefile/version4.go` writes them.

use std::io::BufRead;
use std::sync::Arc;

use kubetf_hcl::{Address, InstanceKey, ModulePath, ProviderAddress, ResourceMode};
use kubetf_kubernetes::{FieldPath, Json};
use kubetf_provider::show_json::is_kubernetes_type;
use kubetf_provider::{InstanceState, State, handles, may_give_unmarked_secrets};
use smol_str::SmolStr;

use super::stream::{JsonStream, StreamError};

/// A longer attribute of another provider's resource is treated as unknown.
const MAX_FOREIGN_ATTRIBUTE_BYTES: usize = 64 << 10;
/// The limit is higher for a data source, which may fetch a whole bundle of YAML.
const MAX_FOREIGN_DATA_BYTES: usize = 4 << 20;

#[derive(Default)]
struct RawInstance {
    index_key: Json,
    deposed: bool,
    tainted: bool,
    attributes: Vec<RawAttribute>,
    sensitive_paths: Vec<FieldPath>,
    dependencies: Vec<SmolStr>,
    identity: Json,
}

struct RawAttribute {
    name: SmolStr,
    value: Json,
    /// How many bytes it takes in the file.
    length: usize,
}

/// Adds the instances of one resource to `state`. Those that may have been given a secret without
/// a mark are also added to `may_hold_copies`. `previous` holds the attributes that were read last,
/// whose memory the next ones share.
pub(super) fn read_resource(
    stream: &mut JsonStream<impl BufRead>,
    state: &mut State,
    may_hold_copies: &mut Vec<Address>,
    previous: &mut Json,
) -> Result<(), StreamError> {
    let mut resource = Address {
        module: ModulePath::default(),
        mode: ResourceMode::Managed,
        resource_type: SmolStr::default(),
        name: SmolStr::default(),
        key: InstanceKey::None,
    };
    let mut provider = SmolStr::default();
    let mut instances = Vec::new();
    stream.members(|stream, key| {
        match key {
            "module" => {
                let path: String = stream.parse()?;
                resource.module = path.parse().map_err(|_| StreamError::Malformed)?;
            }
            "mode" => {
                let is_data = stream.parse::<SmolStr>()? == "data";
                resource.mode = if is_data { ResourceMode::Data } else { ResourceMode::Managed };
            }
            "type" => resource.resource_type = stream.parse()?,
            "name" => resource.name = stream.parse()?,
            "provider" => provider = stream.parse()?,
            "instances" => stream.items(|stream| {
                instances.push(read_instance(stream)?);
                Ok(())
            })?,
            _ => stream.skip()?,
        }
        Ok(())
    })?;

    let alias = provider.parse::<ProviderAddress>().ok().and_then(|provider| provider.alias);
    for instance in instances.into_iter().filter(|instance| !instance.deposed) {
        let address = resource.with_key(instance.key());
        if handles(&resource.resource_type)
            && instance.dependencies.iter().any(|other| may_give_unmarked_secrets(other))
        {
            may_hold_copies.push(address.clone());
        }
        let mut instance = instance.into_state(&resource, alias.clone());
        instance.attributes = instance.attributes.sharing_with(previous);
        *previous = instance.attributes.clone();
        state.instances.insert(address, Arc::new(instance));
    }
    Ok(())
}

fn read_instance(stream: &mut JsonStream<impl BufRead>) -> Result<RawInstance, StreamError> {
    let mut instance = RawInstance::default();
    stream.members(|stream, key| {
        match key {
            "index_key" => instance.index_key = stream.parse()?,
            "deposed" => {
                let key: Option<SmolStr> = stream.parse()?;
                instance.deposed = key.is_some_and(|key| !key.is_empty());
            }
            "status" => instance.tainted = stream.parse::<Json>()?.as_str() == Some("tainted"),
            "dependencies" => {
                instance.dependencies = stream.parse::<Option<_>>()?.unwrap_or_default();
            }
            "identity" => instance.identity = stream.parse()?,
            "sensitive_attributes" => {
                let paths: Json = stream.parse()?;
                instance.sensitive_paths = paths.items().iter().map(sensitive_path).collect();
            }
            "attributes" => stream.members(|stream, name| {
                instance.attributes.push(read_attribute(stream, name)?);
                Ok(())
            })?,
            _ => stream.skip()?,
        }
        Ok(())
    })?;
    Ok(instance)
}

impl RawInstance {
    fn key(&self) -> InstanceKey {
        match &self.index_key {
            Json::Int(index) => InstanceKey::Index(index.unsigned_abs()),
            Json::String(name) => InstanceKey::Name(name.clone()),
            _ => InstanceKey::None,
        }
    }

    fn into_state(self, resource: &Address, provider_alias: Option<SmolStr>) -> InstanceState {
        let attributes =
            self.attributes.into_iter().map(|attribute| stored_attribute(resource, attribute));
        InstanceState {
            provider_alias,
            tainted: self.tainted,
            attributes: Json::Map(attributes.collect()),
            sensitive: top_level_names(&self.sensitive_paths),
            sensitive_paths: self.sensitive_paths,
            identity: self.identity,
        }
    }
}

/// Keeps a path's keys and leaves out its list indexes. A step into a set is a whole value, and
/// ends the path.
fn sensitive_path(steps: &Json) -> FieldPath {
    let mut path = FieldPath::default();
    for step in steps.items().iter().filter_map(|step| step.get("value")) {
        match step.get("value").unwrap_or(step) {
            Json::String(key) => path = path.key(key.clone()),
            Json::Int(_) => {}
            _ => break,
        }
    }
    path
}

fn top_level_names(paths: &[FieldPath]) -> Vec<SmolStr> {
    let first_keys = paths.iter().filter_map(|path| path.0.first()?.as_key());
    let mut names: Vec<_> = first_keys.map(SmolStr::from).collect();
    names.sort();
    names.dedup();
    names
}

/// An attribute of dynamic type is stored as `{"value": ..., "type": ...}`. If the type is an
/// array, which no ordinary value resembles, the attribute is unwrapped here.
fn read_attribute(
    stream: &mut JsonStream<impl BufRead>,
    name: &str,
) -> Result<RawAttribute, StreamError> {
    let start = stream.position();
    let mut value =
        if stream.peek()? == b'{' { read_object_without_type(stream)? } else { stream.parse()? };
    if let Some((Json::Unknown, inner)) = as_dynamic(&value) {
        // A manifest's `object` has a null for every field of the schema that is not set.
        value = if name == "object" { inner.without_nulls() } else { inner.clone() };
    }
    Ok(RawAttribute { name: name.into(), value, length: (stream.position() - start) as usize })
}

/// Skips an array under the key `type`, which can be a whole schema, and leaves an unknown there.
fn read_object_without_type(stream: &mut JsonStream<impl BufRead>) -> Result<Json, StreamError> {
    let mut members = Vec::new();
    stream.members(|stream, key| {
        if key == "type" && stream.peek()? == b'[' {
            stream.skip()?;
            members.push((key.into(), Json::Unknown));
        } else {
            members.push((key.into(), stream.parse()?));
        }
        Ok(())
    })?;
    Ok(Json::Map(members.into_iter().collect()))
}

/// Returns the type and the value of what looks like a dynamic attribute.
fn as_dynamic(attribute: &Json) -> Option<(&Json, &Json)> {
    if attribute.entries().len() != 2 {
        return None;
    }
    Some((attribute.get("type")?, attribute.get("value")?))
}

/// For another provider's resource, it forgets a long attribute and unwraps a dynamic scalar.
fn stored_attribute(resource: &Address, attribute: RawAttribute) -> (SmolStr, Json) {
    let RawAttribute { name, value, length } = attribute;
    // A ConfigMap's data may look just like a dynamic string.
    let is_release_argument =
        resource.resource_type == "helm_release" && (name == "values" || name.starts_with("set"));
    if is_kubernetes_type(&resource.resource_type) || is_release_argument {
        return (name, value);
    }

    let is_data = resource.mode == ResourceMode::Data;
    let max_length = if is_data { MAX_FOREIGN_DATA_BYTES } else { MAX_FOREIGN_ATTRIBUTE_BYTES };
    if length > max_length {
        return (name, Json::Unknown);
    }
    if let Some((r#type, inner)) = as_dynamic(&value)
        && matches!(r#type.as_str(), Some("string" | "number" | "bool"))
    {
        return (name, inner.clone());
    }
    (name, value)
}
