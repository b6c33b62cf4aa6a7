//! The text that tree-sitter is given in place of the source, and the tree that it makes of it.
//!
//! An outline has the source's tokens in their plainest spelling: every name is `a`, every number `1`, every
//! heredoc a quoted string, and every item ends in a comma. It has no comments, and no text inside strings, which the
//! grammar reads slowly, a character at a time.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::LazyLock;

use tree_sitter::{Language, Parser, Tree};

pub(super) const NAME: &str = "a ";
/// Stands for a value, a key or an attribute that did not parse.
pub(super) const DAMAGED: &str = "_ ";

#[derive(Debug, Default)]
pub(super) struct Outline {
    text: String,
    /// For each byte of `text`, the source of its token.
    sources: Vec<Range<u32>>,
}

/// A node of the tree, in a list where its descendants follow it.
#[derive(Clone, Debug)]
pub(super) struct Node {
    pub kind: &'static str,
    pub source: Range<usize>,
    /// The index of the first node that is not below this one.
    pub after: usize,
    pub starts_damaged: bool,
}

static LANGUAGE: LazyLock<Language> = LazyLock::new(|| tree_sitter_hcl::LANGUAGE.into());

static KINDS: LazyLock<Vec<&'static str>> = LazyLock::new(|| {
    (0..LANGUAGE.node_kind_count() as u16).map(|id| LANGUAGE.node_kind_for_id(id).unwrap_or_default()).collect()
});

thread_local! {
    static PARSER: RefCell<Parser> = RefCell::new(Parser::new());
}

impl Outline {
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

    /// The nodes below the root, or `None` if the grammar rejects the outline.
    pub fn nodes(&self) -> Option<Vec<Node>> {
        let tree = PARSER.with_borrow_mut(|parser| {
            if parser.language().is_none() {
                parser.set_language(&LANGUAGE).ok()?;
            }
            parser.parse(&self.text, None)
        })?;
        (!tree.root_node().has_error()).then(|| self.flatten(&tree))
    }

    fn flatten(&self, tree: &Tree) -> Vec<Node> {
        let mut nodes: Vec<Node> = Vec::with_capacity(self.text.len() * 2);
        let mut open = Vec::new();
        let mut cursor = tree.walk();
        loop {
            if cursor.goto_first_child() {
                open.extend(nodes.len().checked_sub(1));
            } else {
                while !cursor.goto_next_sibling() {
                    let Some(parent) = open.pop() else { return nodes };
                    nodes[parent].after = nodes.len();
                    cursor.goto_parent();
                }
            }
            let node = cursor.node();
            let bytes = node.byte_range();
            nodes.push(Node {
                kind: KINDS[usize::from(node.kind_id())],
                source: self.sources[bytes.start].start as usize..self.sources[bytes.end - 1].end as usize,
                after: nodes.len() + 1,
                starts_damaged: self.text[bytes.start..].starts_with(DAMAGED),
            });
        }
    }
}
