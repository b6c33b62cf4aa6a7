//! Reading a state, from its file or from `terraform state pull`.
//!
//! A state is mostly the schemas of `kubernetes_manifest` objects, written out again for every
//! instance. They are skipped unparsed, and only one attribute at a time is held as text.

mod backends;
mod stream;

use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubetf_hcl::{Address, InstanceKey, ModulePath, ProviderAddress, ResourceMode};
use kubetf_kubernetes::{FieldPath, Json};
use kubetf_provider::{InstanceState, State, handles, may_give_unmarked_secrets};
use smol_str::SmolStr;

use crate::program::Terraform;
use crate::working_dir::DEFAULT_WORKSPACE;
pub use backends::{PullPrecondition, pull_precondition};
use stream::{JsonStream, StreamError};

const FORMAT_VERSION: u64 = 4;
/// A longer attribute of another provider's resource is unknown. Data sources may fetch whole
/// bundles of YAML.
const MAX_FOREIGN_ATTRIBUTE_BYTES: usize = 64 << 10;
const MAX_FOREIGN_DATA_BYTES: usize = 4 << 20;

/// Why the state is unknown. None of these quotes it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StateError {
    #[error("there is no state file at {}", .0.display())]
    Missing(PathBuf),
    #[error("the backend has no state for the workspace `{0}`")]
    NoWorkspace(String),
    #[error("cannot read the state: {0}")]
    Unreadable(String),
    /// Terraform empties the file and writes it again, many times in an apply.
    #[error("the state is empty or half written")]
    Incomplete,
    #[error("the state is damaged, or not a Terraform state, near byte {0}")]
    Damaged(u64),
    #[error("the state has format version {0}, from a newer Terraform: upgrade kubetf")]
    Newer(u64),
    #[error(
        "the state has format version {0}, from before Terraform 0.12: apply once to upgrade it"
    )]
    Older(u64),
    /// [`pull`] can still give it.
    #[error("the state is encrypted")]
    Encrypted,
    #[error("{0}")]
    Pull(String),
}

pub fn read(path: &Path) -> Result<State, StateError> {
    let unreadable = |error: std::io::Error| match error.kind() {
        ErrorKind::NotFound => StateError::Missing(path.to_owned()),
        _ => StateError::Unreadable(format!("{}: {error}", path.display())),
    };
    if !path.metadata().map_err(unreadable)?.is_file() {
        return Err(StateError::Unreadable(format!("{} is not a regular file", path.display())));
    }
    parse(File::open(path).map_err(unreadable)?)
}

/// Asks Terraform for the state, which never touches the disk. Only for a trusted root, whose
/// backend's [`precondition`] is met.
pub fn pull(terraform: &Terraform) -> Result<State, StateError> {
    let absent = || StateError::NoWorkspace(terraform.workspace.clone());
    // Several backends lock and create a workspace when asked for its state.
    // `default` is listed whether or not it exists, and some backends have no list.
    if terraform.workspace != DEFAULT_WORKSPACE {
        let listed = terraform.query(&["workspace", "list"], &[], |output| {
            let mut lines = BufReader::new(output).lines().map_while(Result::ok);
            lines.any(|line| line.trim_start_matches('*').trim() == terraform.workspace)
        });
        if !listed.map_err(StateError::Pull)? {
            return Err(absent());
        }
    }
    match terraform
        .query(&["state", "pull"], &[], |output| parse(output))
        .map_err(StateError::Pull)?
    {
        Err(StateError::Incomplete) => Err(absent()),
        state => state,
    }
}

pub(crate) fn parse(input: impl Read) -> Result<State, StateError> {
    let mut stream = JsonStream::new(BufReader::with_capacity(128 << 10, input));
    let mut state = State::default();
    let (mut version, mut encrypted) = (None, false);
    let mut may_hold_copies = Vec::new();
    let outcome = stream.members(|stream, key| {
        match key {
            "version" => version = Some(stream.parse()?),
            "serial" => state.serial = stream.parse()?,
            "resources" => {
                stream.items(|stream| add_resource(stream, &mut state, &mut may_hold_copies))?
            }
            _ => {
                encrypted |= key == "encrypted_data";
                stream.skip()?;
            }
        }
        Ok(())
    });
    state.mark_copies_of_secrets(&may_hold_copies);
    match (version, outcome) {
        _ if encrypted => Err(StateError::Encrypted),
        (Some(version), _) if version > FORMAT_VERSION => Err(StateError::Newer(version)),
        (Some(version), _) if version < FORMAT_VERSION => Err(StateError::Older(version)),
        (_, Err(StreamError::UnexpectedEnd)) => Err(StateError::Incomplete),
        (_, Err(StreamError::Io(error))) => Err(StateError::Unreadable(error.to_string())),
        (None, _) | (_, Err(StreamError::Malformed)) => Err(StateError::Damaged(stream.position())),
        (Some(_), Ok(())) => Ok(state),
    }
}

#[derive(Default)]
struct RawInstance {
    key: Json,
    deposed: bool,
    tainted: bool,
    attributes: Vec<RawAttribute>,
    sensitive: Vec<FieldPath>,
    dependencies: Option<Vec<SmolStr>>,
    identity: Json,
}

struct RawAttribute {
    name: SmolStr,
    value: Json,
    length: usize,
}

/// `may_hold_copies` gets the instances that may have been given a secret without a mark.
fn add_resource(
    stream: &mut JsonStream<impl BufRead>,
    state: &mut State,
    may_hold_copies: &mut Vec<Address>,
) -> Result<(), StreamError> {
    let [mut mode, mut resource_type, mut name, mut provider] = <[SmolStr; 4]>::default();
    let mut module = ModulePath::default();
    let mut instances = Vec::new();
    stream.members(|stream, key| {
        match key {
            "module" => {
                module = stream.parse::<String>()?.parse().map_err(|_| StreamError::Malformed)?
            }
            "mode" => mode = stream.parse()?,
            "type" => resource_type = stream.parse()?,
            "name" => name = stream.parse()?,
            "provider" => provider = stream.parse()?,
            "instances" => stream
                .items(|stream| read_instance(stream).map(|instance| instances.push(instance)))?,
            _ => stream.skip()?,
        }
        Ok(())
    })?;
    let mode = if mode == "data" { ResourceMode::Data } else { ResourceMode::Managed };
    let block = Address { module, mode, resource_type, name, key: InstanceKey::None };
    let provider_alias =
        provider.parse::<ProviderAddress>().ok().and_then(|provider| provider.alias);
    for instance in instances.into_iter().filter(|instance| !instance.deposed) {
        let key = match instance.key {
            Json::Int(index) => InstanceKey::Index(index.unsigned_abs()),
            Json::String(name) => InstanceKey::Name(name),
            _ => InstanceKey::None,
        };
        let recorded = InstanceState {
            provider_alias: provider_alias.clone(),
            tainted: instance.tainted,
            attributes: Json::Map(
                instance
                    .attributes
                    .into_iter()
                    .map(|attribute| stored_attribute(&block, attribute))
                    .collect(),
            ),
            sensitive: top_level_names(&instance.sensitive),
            sensitive_paths: instance.sensitive,
            identity: instance.identity,
        };
        let address = block.with_key(key);
        let mut dependencies = instance.dependencies.iter().flatten();
        if handles(&block.resource_type)
            && dependencies.any(|dependency| may_give_unmarked_secrets(dependency))
        {
            may_hold_copies.push(address.clone());
        }
        state.instances.insert(address, Arc::new(recorded));
    }
    Ok(())
}

fn read_instance(stream: &mut JsonStream<impl BufRead>) -> Result<RawInstance, StreamError> {
    let mut instance = RawInstance::default();
    stream.members(|stream, key| {
        match key {
            "index_key" => instance.key = stream.parse()?,
            "deposed" => {
                instance.deposed =
                    stream.parse::<Option<SmolStr>>()?.is_some_and(|key| !key.is_empty())
            }
            "status" => instance.tainted = stream.parse::<Json>()?.as_str() == Some("tainted"),
            "dependencies" => instance.dependencies = stream.parse()?,
            "identity" => instance.identity = stream.parse()?,
            "sensitive_attributes" => {
                instance.sensitive =
                    stream.parse::<Json>()?.items().iter().map(sensitive_path).collect()
            }
            "attributes" => stream.members(|stream, name| {
                read_attribute(stream, name).map(|attribute| instance.attributes.push(attribute))
            })?,
            _ => stream.skip()?,
        }
        Ok(())
    })?;
    Ok(instance)
}

/// A path ends at a step into a set, which names a whole value.
fn sensitive_path(path: &Json) -> FieldPath {
    let mut keys = FieldPath::default();
    for step in path.items().iter().filter_map(|step| step.get("value")) {
        match step.get("value").unwrap_or(step) {
            Json::String(key) => keys = keys.key(key.clone()),
            Json::Int(_) => {}
            _ => break,
        }
    }
    keys
}

fn top_level_names(paths: &[FieldPath]) -> Vec<SmolStr> {
    let first = paths.iter().filter_map(|path| path.0.first()?.as_key());
    let mut names: Vec<_> = first.map(SmolStr::from).collect();
    names.sort();
    names.dedup();
    names
}

/// An attribute with no fixed type is stored as `{"value": ..., "type": ...}`.
fn read_attribute(
    stream: &mut JsonStream<impl BufRead>,
    name: &str,
) -> Result<RawAttribute, StreamError> {
    let start = stream.position();
    let mut value = if stream.peek()? == b'{' {
        let mut members = Vec::new();
        stream.members(|stream, key| {
            let is_type = key == "type" && stream.peek()? == b'[';
            members.push((
                key.into(),
                if is_type { stream.skip().map(|()| Json::Unknown)? } else { stream.parse()? },
            ));
            Ok(())
        })?;
        Json::Map(members.into_iter().collect())
    } else {
        stream.parse()?
    };
    if let Some((Json::Unknown, bare)) = as_dynamic(&value) {
        value = if name == "object" { bare.without_nulls() } else { bare.clone() };
    }
    Ok(RawAttribute { name: name.into(), value, length: (stream.position() - start) as usize })
}

fn as_dynamic(attribute: &Json) -> Option<(&Json, &Json)> {
    attribute.get("type").zip(attribute.get("value")).filter(|_| attribute.entries().len() == 2)
}

fn stored_attribute(
    block: &Address,
    RawAttribute { name, value, length }: RawAttribute,
) -> (SmolStr, Json) {
    // A ConfigMap's data may look just like a dynamic string.
    if block.resource_type.starts_with("kubernetes_") || block.resource_type.starts_with("kubectl_")
    {
        return (name, value);
    }
    let longest = if block.mode == ResourceMode::Data {
        MAX_FOREIGN_DATA_BYTES
    } else {
        MAX_FOREIGN_ATTRIBUTE_BYTES
    };
    match as_dynamic(&value) {
        _ if length > longest => (name, Json::Unknown),
        Some((kind, bare)) if matches!(kind.as_str(), Some("string" | "number" | "bool")) => {
            (name, bare.clone())
        }
        _ => (name, value),
    }
}

#[cfg(test)]
mod tests;
