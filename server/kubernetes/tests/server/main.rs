//! Compares this crate's predictions with what a real API server does.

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
