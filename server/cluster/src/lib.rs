//! The only code that talks to an API server. It reads, watches and dry-runs, and never writes.
//!
//! A [`Cluster`] is given each unit's requests, and publishes snapshots of what it has seen. From
//! the top down:
//!
//! - `supervisor` connects, and connects again when the cluster is lost.
//! - `session` runs the tasks that the requests need during one connection, and `publisher` turns
//!   their results into snapshots.
//! - `reflector`, `metadata_reflector`, `schema_cache` and `dry_run` are those tasks.
//! - `reader` reads whole collections, with no session.
//! - `list_watch`, `discovery` and `api_client` speak the API's protocols.
//! - `kubeconfig`, `credentials`, `exec_plugin` and `oidc` authenticate.
//! - `connector`, `proxy` and `tls` open the connections.

mod aggregation;
mod api_client;
mod backoff;
mod cluster;
mod connector;
mod credentials;
mod discovery;
mod disk_cache;
mod dry_run;
mod error;
mod exec_plugin;
mod http_client;
mod kubeconfig;
mod list_watch;
mod metadata_reflector;
mod oidc;
mod options;
mod paths;
mod proxy;
mod publisher;
mod reader;
mod reflector;
mod requests;
mod rest_config;
mod schema_cache;
mod scope;
mod session;
mod session_handle;
mod supervisor;
mod task;
mod tls;
mod transport;

pub use cluster::Cluster;
pub use http_client::{HttpError, fetch_http_status};
pub use kubeconfig::{Kubeconfig, KubeconfigError, KubeconfigOptions};
pub use oidc::finish_token_refreshes;
pub use options::{ClusterOptions, FetchMode};
pub use reader::{ReadError, Reader};
pub use requests::RequesterId;
pub use rest_config::{KubeconfigFields, KubeconfigUser, RestConfig, normalise_server};
pub use tls::crypto_provider;
pub use transport::ClientError;
