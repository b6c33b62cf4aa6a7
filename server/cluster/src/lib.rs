//! The only code that talks to an API server. It reads, watches and dry-runs, and never writes.
//!
//! A [`Cluster`] is told what each root module wants to know, and publishes snapshots of what it
//! has seen.

mod aggregation;
mod api_client;
mod cluster;
mod credentials;
mod descriptions;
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
mod publisher;
mod reflector;
mod requests;
mod rest_config;
mod schema_cache;
mod scope;
mod session;
mod supervisor;
mod task;

pub use cluster::{Cluster, ClusterOptions, FetchMode};
pub use descriptions::describe;
pub use http_client::fetch_http_status;
pub use kubeconfig::{Kubeconfig, KubeconfigOptions};
pub use oidc::finish_token_refreshes;
pub use rest_config::{KubeconfigFields, KubeconfigUser, RestConfig, normalise_server};
