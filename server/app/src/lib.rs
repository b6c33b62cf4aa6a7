//! The workspace that joins the other crates, and its two front ends: the language server and the command line.

pub mod binding;
pub mod folders;
pub mod saved;
pub mod store;
