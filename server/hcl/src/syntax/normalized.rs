//! The text that tree-sitter is given in place of the source, and the tree that it makes of it.
//!
//! The normalized text has the source's tokens in their plainest spelling: every name is `a`, every
//! number is `1`, every heredoc is a quoted string, and every item ends in a comma. It has no
//! comments and no text inside strings, which the grammar reads slowly, a character at a time.

use std::ops::Range;

use super::tree_cache::{self, CachedNode};

pub(super) const NAME: &str = "a ";
/// Stands for a value, a key or an attribute that did not parse.
pub(super) const INVALID: &str = "_ ";

#[derive(Debug, Default)]
pub(super) struct NormalizedSource {
    text: String,
    /// For each byte of `text`, this is the range of its token in the source.
    sources: Vec<Range<u32>>,
}

/// A node of the tree, in a list where its descendants follow it.
#[derive(Clone, Debug)]
pub(super) struct Node {
    pub kind: &'static str,
    pub source: Range<usize>,
    /// The index of the first node that is not below this one.
    pub after: usize,
    pub starts_invalid: bool,
}

impl NormalizedSource {
    pub fn push(&mut self, spelling: &str, source: Range<usize>) {
        self.text.push_str(spelling);
        self.sources.resize(self.text.len(), source.start as u32..source.end as u32);
    }

    pub fn len(&self) -> usize {
        self.text.len()
    }

    pub fn truncate(&mut self, length: usize) {
        self.text.truncate(length);
        self.sources.truncate(length);
    }

    /// Returns the nodes below the root, or `None` if the grammar rejects the text.
    pub fn nodes(&self) -> Option<Vec<Node>> {
        Some(tree_cache::nodes_of(&self.text)?.iter().map(|node| self.locate(node)).collect())
    }

    fn locate(&self, node: &CachedNode) -> Node {
        let first = node.first as usize;
        let last = node.last as usize;
        Node {
            kind: node.kind(),
            source: self.sources[first].start as usize..self.sources[last].end as usize,
            after: node.after as usize,
            starts_invalid: self.text[first..].starts_with(INVALID),
        }
    }
}
