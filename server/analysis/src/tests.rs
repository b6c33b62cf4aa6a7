//! The checks, on fixtures. What they assume of the real programs is held to those in the
//! end-to-end tests.

mod changes;
mod identity;
mod manifests;
mod memo;
mod reporting;
mod typed;
mod validation;
