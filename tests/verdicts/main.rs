//! Compares kubetf's findings with real plans. A plan must leave alone what kubetf calls in sync,
//! and must delete what kubetf reports as data loss.

mod after_the_write;
mod data_sources;
mod deletions;
mod first_apply;
mod language;
mod releases;
mod scenario;
mod shapes;
mod triggers;
