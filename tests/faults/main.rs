//! The real binary against a real control plane that misbehaves, and against folders that are not
//! trusted.

mod aggregation;
mod bindings;
mod credentials;
mod definitions;
mod oidc;
mod outages;
mod rights;
mod site;
mod trust;
