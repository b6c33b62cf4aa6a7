//! Tests functions, conversions and YAML against the real Terraform. Origins and unknown values,
//! which Terraform cannot show, have tests of their own.

mod console;
mod generated;
mod limits;
mod module;
mod partial;
mod table;
mod yaml;
