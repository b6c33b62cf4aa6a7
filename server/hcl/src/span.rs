//! Places in source text.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

/// A byte range counted from its anchor, so that an edit to one block moves no span of another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub anchor: Anchor,
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// The origin of a value that is in no file, such as one from a flag, the environment or the
    /// state.
    pub const NOWHERE: Span = Span { anchor: Anchor(0), start: 0, end: 0 };

    pub fn is_nowhere(self) -> bool {
        self.anchor == Self::NOWHERE.anchor
    }

    pub fn or(self, fallback: Span) -> Span {
        if self.is_nowhere() { fallback } else { self }
    }

    pub fn contains(self, other: Span) -> bool {
        self.anchor == other.anchor && self.start <= other.start && other.end <= self.end
    }
}

/// Identifies one version of a top-level block, or of a whole file that is not HCL. When the text
/// changes, it gets a new anchor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Anchor(u32);

impl Anchor {
    pub fn unique() -> Anchor {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        Anchor(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct SourceFile {
    /// The path is absolute, and has no `.` or `..`.
    pub path: PathBuf,
    pub text: Arc<str>,
}

/// A span resolved to its file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    pub file: Arc<SourceFile>,
    pub range: Range<usize>,
}

impl Location {
    /// Two evaluations may each have a copy of one file.
    pub fn is_same_place(&self, other: &Location) -> bool {
        self.range == other.range && self.file.path == other.file.path
    }

    pub fn text(&self) -> &str {
        &self.file.text[self.range.clone()]
    }
}
