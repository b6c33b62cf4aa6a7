//! Runs tree-sitter on normalized text, and caches the trees.
//!
//! Blocks that differ only in names, numbers and strings have the same normalized text, as do most
//! versions of a block that is being typed in. So they share one run of the grammar, which is most
//! of the cost of parsing.

use std::cell::RefCell;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;
use tree_sitter::{Language, Parser, Tree};

/// This many nodes take 2 MB.
const MAX_CACHED_NODES: usize = 1 << 17;

/// A node of the tree, in a list where its descendants follow it.
pub(super) struct CachedNode {
    kind_id: u16,
    /// The offsets of the node's first and last byte in the normalized text.
    pub first: u32,
    pub last: u32,
    /// The index of the first node that is not below this one.
    pub after: u32,
}

#[derive(Default)]
struct TreeCache {
    by_text: FxHashMap<Box<str>, Arc<[CachedNode]>>,
    nodes: usize,
}

static CACHE: LazyLock<Mutex<TreeCache>> = LazyLock::new(Mutex::default);

static LANGUAGE: LazyLock<Language> = LazyLock::new(|| tree_sitter_hcl::LANGUAGE.into());

static KINDS: LazyLock<Vec<&'static str>> = LazyLock::new(|| {
    (0..LANGUAGE.node_kind_count() as u16)
        .map(|id| LANGUAGE.node_kind_for_id(id).unwrap_or_default())
        .collect()
});

thread_local! {
    static PARSER: RefCell<Parser> = RefCell::new(Parser::new());
}

/// Returns the nodes below the root, or `None` if the grammar rejects the text.
pub(super) fn nodes_of(text: &str) -> Option<Arc<[CachedNode]>> {
    if let Some(nodes) = lock_cache().by_text.get(text) {
        return Some(nodes.clone());
    }
    let nodes: Arc<[CachedNode]> = flatten(&parse(text)?).into();
    lock_cache().add(text, &nodes);
    Some(nodes)
}

fn lock_cache() -> MutexGuard<'static, TreeCache> {
    CACHE.lock().unwrap_or_else(PoisonError::into_inner)
}

impl CachedNode {
    pub fn kind(&self) -> &'static str {
        KINDS[usize::from(self.kind_id)]
    }
}

impl TreeCache {
    /// Adds a tree. A cache that is full is emptied first.
    fn add(&mut self, text: &str, nodes: &Arc<[CachedNode]>) {
        if self.nodes + nodes.len() > MAX_CACHED_NODES {
            *self = TreeCache::default();
        }
        if nodes.len() <= MAX_CACHED_NODES {
            self.nodes += nodes.len();
            self.by_text.insert(text.into(), nodes.clone());
        }
    }
}

fn parse(text: &str) -> Option<Tree> {
    let tree = PARSER.with_borrow_mut(|parser| {
        if parser.language().is_none() {
            parser.set_language(&LANGUAGE).ok()?;
        }
        parser.parse(text, None)
    });
    tree.filter(|tree| !tree.root_node().has_error())
}

fn flatten(tree: &Tree) -> Vec<CachedNode> {
    let mut nodes: Vec<CachedNode> = Vec::with_capacity(tree.root_node().descendant_count());
    let mut open = Vec::new();
    let mut cursor = tree.walk();
    loop {
        if cursor.goto_first_child() {
            // The last node is the parent, unless that is the root, which is not listed.
            if !nodes.is_empty() {
                open.push(nodes.len() - 1);
            }
        } else {
            while !cursor.goto_next_sibling() {
                let Some(parent) = open.pop() else { return nodes };
                nodes[parent].after = nodes.len() as u32;
                cursor.goto_parent();
            }
        }

        let node = cursor.node();
        nodes.push(CachedNode {
            kind_id: node.kind_id(),
            first: node.start_byte() as u32,
            last: node.end_byte() as u32 - 1,
            after: nodes.len() as u32 + 1,
        });
    }
}
