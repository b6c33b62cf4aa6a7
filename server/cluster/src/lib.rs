//! The only code that talks to an API server. It reads, watches and dry-runs, and never writes.
//!
//! A [`Cluster`] is told what each root module wants to know, and publishes snapshots of what it
//! has seen.

mod aggregation;
mod api;
mod cache;
mod cluster;
mod collection;
mod credentials;
mod demand;
mod descriptions;
mod discovery;
mod dry_run;
mod endpoint;
mod failure;
mod feed;
mod kubeconfig;
mod library;
mod mirror;
mod oidc;
mod plugin;
mod publisher;
mod scope;
mod session;
mod supervisor;
mod task;
mod web;

pub use cluster::{Cluster, Mode, Options};
pub use descriptions::describe;
pub use endpoint::{Endpoint, Fields, UserEntry, normalise_server};
pub use kubeconfig::{Kubeconfig, Selection};
pub use oidc::finish_token_refreshes;
pub use web::status_of;
