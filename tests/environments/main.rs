//! Checks fixes against real plans, in repositories whose environments share modules.

mod discovery;
mod generated;
mod generator;
mod nightly;
mod repository;
mod scenarios;
