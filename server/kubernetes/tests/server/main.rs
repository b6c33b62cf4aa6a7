//! Holds this crate's judgements to a real API server's.

mod api;
mod catalog;
mod custom;
mod immutable;
mod ownership;
mod rules;
mod samples;
mod stored_form;
mod verdict;
