//! The parts of the analysis crate that are not written yet.

use kubetf_analysis::Code;

pub use kubetf_analysis::{convert, fixes, refactor};

pub fn explain(code: Code) -> &'static str {
    code.name()
}
