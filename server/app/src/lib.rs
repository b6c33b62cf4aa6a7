//! The workspace that joins the other crates, and its two front ends: the language server and the
//! command line.

mod binding;
mod cli;
mod config;
mod discovery;
mod edits;
mod files;
mod folders;
mod jobs;
mod lines;
mod log;
mod lsp;
mod repository;
mod root;
mod saved;
mod settings;
mod status;
mod store;
mod threads;
mod units;

pub use cli::main;
