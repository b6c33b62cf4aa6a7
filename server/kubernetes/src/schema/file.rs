//! The format of a file of schemas. Users commit such files, and the built-in kinds are in one.

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

/// `S` is the form that the schemas are in: raw JSON, a map that is to be written, or a `Document`.
#[derive(Serialize, Deserialize)]
pub(crate) struct SchemaFile<S> {
    /// The version of this format.
    pub version: u32,
    /// The `gitVersion` of the server that published the schemas.
    pub kubernetes: Option<SmolStr>,
    pub resources: Vec<SavedResource>,
    pub schemas: S,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SavedResource {
    pub api_version: SmolStr,
    pub kind: SmolStr,
    pub plural: SmolStr,
    pub namespaced: bool,
    pub has_status: bool,
}
