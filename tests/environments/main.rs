//! Checks fixes against real plans, in repositories whose environments share modules, and the
//! findings that cross units against real applies.

mod discovery;
mod generated;
mod generator;
mod nightly;
mod repository;
mod scenarios;
mod shared_clusters;
