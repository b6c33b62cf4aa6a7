//! Reads a state, from its file or from `terraform state pull`.
//!
//! A state is mostly the schemas of `kubernetes_manifest` objects, written out again for every
//! instance. They are skipped unparsed, and only one attribute at a time is held as text.

mod backends;
mod resources;
mod stream;

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};

use kubetf_kubernetes::Json;
use kubetf_provider::State;

pub use self::backends::{PullPrecondition, UnsafePull, pull_precondition};
use self::stream::{JsonStream, StreamError};
use crate::program::{CommandError, Terraform};
use crate::working_dir::DEFAULT_WORKSPACE;

const FORMAT_VERSION: u64 = 4;
const BUFFER_BYTES: usize = 128 << 10;

/// Why the state is unknown. No variant quotes the state.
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
    /// [`pull`] can still read such a state.
    #[error("the state is encrypted")]
    Encrypted,
    #[error(transparent)]
    Pull(#[from] CommandError),
}

pub fn read(path: &Path) -> Result<State, StateError> {
    let metadata = path.metadata().map_err(|error| open_error(path, error))?;
    if !metadata.is_file() {
        return Err(StateError::Unreadable(format!("{} is not a regular file", path.display())));
    }
    parse(File::open(path).map_err(|error| open_error(path, error))?)
}

/// Asks Terraform for the state, which never touches the disk. The root module must be trusted, and
/// its backend's [`pull_precondition`] must be met.
pub fn pull(terraform: &Terraform) -> Result<State, StateError> {
    let workspace = &terraform.workspace;
    // Several backends lock and create a workspace when they are asked for its state. It is no use
    // to look for `default`: that is listed whether or not it exists, and some backends have no
    // list.
    if workspace != DEFAULT_WORKSPACE && !is_workspace_listed(terraform)? {
        return Err(StateError::NoWorkspace(workspace.clone()));
    }
    match terraform.query_json(&["state", "pull"], &[], |output| parse(output))? {
        Err(StateError::Incomplete) => Err(StateError::NoWorkspace(workspace.clone())),
        result => result,
    }
}

fn is_workspace_listed(terraform: &Terraform) -> Result<bool, CommandError> {
    terraform.query(&["workspace", "list"], &[], |output| {
        let mut lines = BufReader::new(output).lines().map_while(Result::ok);
        lines.any(|line| line.trim_start_matches('*').trim() == terraform.workspace)
    })
}

fn open_error(path: &Path, error: io::Error) -> StateError {
    match error.kind() {
        ErrorKind::NotFound => StateError::Missing(path.to_owned()),
        _ => StateError::Unreadable(format!("{}: {error}", path.display())),
    }
}

fn parse(input: impl Read) -> Result<State, StateError> {
    let mut stream = JsonStream::new(BufReader::with_capacity(BUFFER_BYTES, input));
    let mut state = State::default();
    let mut version = None;
    let mut is_encrypted = false;
    let mut may_hold_copies = Vec::new();
    let mut previous = Json::Null;
    let result = stream.members(|stream, key| {
        match key {
            "version" => version = Some(stream.parse()?),
            "serial" => state.serial = stream.parse()?,
            "outputs" => state.outputs = stream.parse::<Option<_>>()?.unwrap_or_default(),
            "resources" => stream.items(|stream| {
                resources::read_resource(stream, &mut state, &mut may_hold_copies, &mut previous)
            })?,
            "encrypted_data" => {
                is_encrypted = true;
                stream.skip()?;
            }
            _ => stream.skip()?,
        }
        Ok(())
    });

    // A file of another format may fail to parse, and its format is then the better explanation.
    if is_encrypted {
        return Err(StateError::Encrypted);
    }
    match (version, result) {
        (Some(version), _) if version > FORMAT_VERSION => Err(StateError::Newer(version)),
        (Some(version), _) if version < FORMAT_VERSION => Err(StateError::Older(version)),
        (_, Err(StreamError::UnexpectedEnd)) => Err(StateError::Incomplete),
        (_, Err(StreamError::Io(error))) => Err(StateError::Unreadable(error.to_string())),
        (None, _) | (_, Err(StreamError::Malformed)) => Err(StateError::Damaged(stream.position())),
        (Some(_), Ok(())) => {
            state.mark_copies_of_secrets(&may_hold_copies);
            Ok(state)
        }
    }
}

#[cfg(test)]
mod tests;
