//! The repository that kubetf was given: its files, its units, and their states and clusters.

pub mod binding;
pub mod config;
pub mod discovery;
pub mod edits;
pub mod files;
pub mod folders;
pub mod lines;
pub mod repository;
pub mod root;
pub mod saved;
pub mod settings;
pub mod status;
pub mod store;
pub mod threads;
pub mod units;
