//! Evaluates small configurations that exist only in memory.

mod blocks;
mod fixture;
mod language;
mod limits;
mod memo;
mod modules;
mod variables;
