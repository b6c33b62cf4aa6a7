//! Holds kubetf's verdicts against real plans: what it calls in sync is left alone, and what it
//! calls data loss is deleted.

mod data_sources;
mod deletions;
mod first_apply;
mod releases;
mod scenario;
mod shapes;
mod triggers;
