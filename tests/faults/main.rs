//! The real binary against a real control plane that misbehaves, and against folders that are not
//! trusted.

mod aggregation;
mod bindings;
mod certificates;
mod connecting;
mod credentials;
mod discovery;
mod fixture;
mod oidc;
mod outages;
mod rbac;
mod trust;
