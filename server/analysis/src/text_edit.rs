//! The edits that a fix makes to files.

use std::ops::Range;
use std::path::PathBuf;

/// Replaces some bytes of a file with other text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TextEdit {
    pub path: PathBuf,
    /// The range refers to the text that was analysed.
    pub range: Range<usize>,
    pub text: String,
}
