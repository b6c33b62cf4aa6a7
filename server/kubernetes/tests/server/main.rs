//! Holds this crate's judgements to a real API server's.

mod api;
mod api_status;
mod catalog;
mod custom;
mod health;
mod immutable;
mod limits;
mod ownership;
mod references;
mod rules;
mod samples;
mod stored_form;
