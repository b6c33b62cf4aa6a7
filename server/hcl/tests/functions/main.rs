//! Functions, conversions and YAML: against the real Terraform, and for what it cannot show,
//! origins and unknowns.

mod console;
mod generated;
mod limits;
mod module;
mod partial;
mod table;
mod yaml;
