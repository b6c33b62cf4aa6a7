//! tree-sitter's tree of an outline's text, remembered.
//!
//! Blocks that differ only in names, numbers and strings have one outline, as do most versions of a
//! block that is being typed in. So they share one run of the grammar, which is most of what
//! parsing costs.

use std::cell::RefCell;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use rustc_hash::FxHashMap;
use tree_sitter::{Language, Parser, Tree};

/// 2 MB of them.
const MAX_CACHED_NODES: usize = 1 << 17;

/// In a list where its descendants follow it.
pub(super) struct CachedNode {
    kind_id: u16,
    /// Its first and last byte in the outline.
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

/// The nodes below the root, or `None` if the grammar rejects the outline.
pub(super) fn of(outline: &str) -> Option<Arc<[CachedNode]>> {
    let remembered = || CACHE.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(nodes) = remembered().by_text.get(outline) {
        return Some(nodes.clone());
    }
    let nodes: Arc<[CachedNode]> = flatten(&parse(outline)?).into();
    remembered().add(outline, &nodes);
    Some(nodes)
}

impl CachedNode {
    pub fn kind(&self) -> &'static str {
        KINDS[usize::from(self.kind_id)]
    }
}

impl TreeCache {
    /// Starts again when it is full.
    fn add(&mut self, outline: &str, nodes: &Arc<[CachedNode]>) {
        if self.nodes + nodes.len() > MAX_CACHED_NODES {
            *self = TreeCache::default();
        }
        if nodes.len() <= MAX_CACHED_NODES {
            self.nodes += nodes.len();
            self.by_text.insert(outline.into(), nodes.clone());
        }
    }
}

fn parse(outline: &str) -> Option<Tree> {
    let tree = PARSER.with_borrow_mut(|parser| {
        if parser.language().is_none() {
            parser.set_language(&LANGUAGE).ok()?;
        }
        parser.parse(outline, None)
    });
    tree.filter(|tree| !tree.root_node().has_error())
}

fn flatten(tree: &Tree) -> Vec<CachedNode> {
    let mut nodes: Vec<CachedNode> = Vec::with_capacity(tree.root_node().descendant_count());
    let mut open = Vec::new();
    let mut cursor = tree.walk();
    loop {
        if cursor.goto_first_child() {
            open.extend(nodes.len().checked_sub(1));
        } else {
            while !cursor.goto_next_sibling() {
                let Some(parent) = open.pop() else { return nodes };
                nodes[parent].after = nodes.len() as u32;
                cursor.goto_parent();
            }
        }
        let (node, after) = (cursor.node(), nodes.len() as u32 + 1);
        let (first, last) = (node.start_byte() as u32, node.end_byte() as u32 - 1);
        nodes.push(CachedNode { kind_id: node.kind_id(), first, last, after });
    }
}
