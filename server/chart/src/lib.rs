//! Helm's formats: charts, values, templates and stored releases. This crate knows no Terraform
//! provider, does no I/O, and renders nothing. Start at `chart.rs`.
//!
//! A comment that says "Mirrors" names the Go code to compare with, in helm/helm 3.18.5 unless it
//! gives another release. That is the release which the Helm provider embeds.

mod chart;
pub mod manifest;
pub mod requests;
pub mod storage;
mod template;
#[cfg(test)]
mod tests;
pub mod trace;
pub mod values;

pub use chart::{Chart, ChartError, ChartFile, Dependency, Digest, MAX_CHART_BYTES, Metadata};
pub use template::{Inputs, ValuePattern};
