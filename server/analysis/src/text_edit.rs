//! The edits that a fix makes to files.

use std::collections::BTreeMap;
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

/// The edits of several fixes, none of which touches another.
#[derive(Default)]
pub struct EditSet {
    /// The inner key is the start and the end of an edit.
    by_file: BTreeMap<PathBuf, BTreeMap<(usize, usize), String>>,
}

impl EditSet {
    /// Whether a fix can be made together with those in the set. It may share edits with them.
    pub fn admits(&self, fix: &[TextEdit]) -> bool {
        fix.iter().all(|edit| self.contains(edit) || !self.touches(edit))
    }

    /// Adds a fix that the set admits. Returns whether it has an edit that is new.
    pub fn add(&mut self, fix: &[TextEdit]) -> bool {
        let mut is_new = false;
        for TextEdit { path, range, text } in fix {
            let in_file = self.by_file.entry(path.clone()).or_default();
            is_new |= in_file.insert((range.start, range.end), text.clone()).is_none();
        }
        is_new
    }

    pub fn into_edits(self) -> Vec<TextEdit> {
        let mut edits = Vec::new();
        for (path, in_file) in self.by_file {
            for ((start, end), text) in in_file {
                edits.push(TextEdit { path: path.clone(), range: start..end, text });
            }
        }
        edits
    }

    fn contains(&self, TextEdit { path, range, text }: &TextEdit) -> bool {
        let in_file = self.by_file.get(path);
        in_file.and_then(|edits| edits.get(&(range.start, range.end))) == Some(text)
    }

    fn touches(&self, TextEdit { path, range, .. }: &TextEdit) -> bool {
        let Some(in_file) = self.by_file.get(path) else { return false };
        let nearest = in_file.range(..=(range.end, usize::MAX)).next_back();
        nearest.is_some_and(|((_, end), _)| range.start <= *end)
    }
}
