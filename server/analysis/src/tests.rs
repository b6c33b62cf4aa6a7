//! The tests that are about no single check. Each check has its own at the end of its file.

mod pages;
mod provider;
mod releases;
