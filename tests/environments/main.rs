//! Fixes in repositories whose environments share modules, held against the real Terraform's plans.

mod discovery;
mod generated;
mod generator;
mod nightly;
mod repository;
mod scenarios;
