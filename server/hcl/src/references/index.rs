//! References by the symbol that they name, kept up to date at the cost of the edited blocks.

use std::path::Path;
use std::sync::Arc;

use imbl::OrdMap;
use rustc_hash::FxHashSet;

use super::Reference;
use super::visitor::Visitor;
use crate::ast::{Block, File};
use crate::sharing::diff_by_address;
use crate::span::Span;
use crate::symbol::Symbol;

/// An index of the references in some files, such as those of one module.
///
/// Its owner chooses which references to keep and what to store for each, so that the index takes
/// no memory for the rest. A clone shares the entries.
#[derive(Clone, Debug)]
pub struct ReferenceIndex<T> {
    select: fn(&Reference<'_>) -> Option<T>,
    files: Vec<Arc<File>>,
    entries: OrdMap<(Symbol, Span), (Arc<Path>, T)>,
}

impl<T: Clone> ReferenceIndex<T> {
    /// Creates an empty index. `select` returns what to store for a reference, or `None` to leave
    /// it out. A reference that names no [`Symbol`] is always left out.
    pub fn new(select: fn(&Reference<'_>) -> Option<T>) -> ReferenceIndex<T> {
        ReferenceIndex { select, files: Vec::new(), entries: OrdMap::new() }
    }

    /// Makes the index cover exactly `files`, and returns the symbols that gained or lost an entry.
    /// It looks only into the top-level blocks that have changed since the last call.
    pub fn update(&mut self, files: Vec<Arc<File>>) -> Vec<Symbol> {
        let [old_files, new_files] = diff_by_address(&self.files, &files);
        let [removed, added] = diff_by_address(blocks_of(&old_files), blocks_of(&new_files));

        let mut changed = Vec::new();
        for block in removed {
            for (symbol, span, _) in self.selected_in(block) {
                self.entries.remove(&(symbol.clone(), span));
                changed.push(symbol);
            }
        }

        let added: FxHashSet<_> = added.into_iter().map(Arc::as_ptr).collect();
        for file in new_files {
            let path = Arc::<Path>::from(file.source.path.as_path());
            for block in &file.body.blocks {
                if !added.contains(&Arc::as_ptr(block)) {
                    continue;
                }
                for (symbol, span, item) in self.selected_in(block) {
                    self.entries.insert((symbol.clone(), span), (path.clone(), item));
                    changed.push(symbol);
                }
            }
        }

        self.files = files;
        changed
    }

    /// Returns what is stored for each reference to `symbol`, with the path of its file. Entries
    /// of one top-level block come in source order, and the blocks in no particular order.
    pub fn get(&self, symbol: Symbol) -> impl Iterator<Item = (&Path, &T)> {
        self.entries
            .range((symbol.clone(), Span::NOWHERE)..)
            .take_while(move |((other, _), _)| *other == symbol)
            .map(|(_, (path, item))| (&**path, item))
    }

    fn selected_in(&self, block: &Block) -> Vec<(Symbol, Span, T)> {
        let mut selected = Vec::new();
        let mut visitor = Visitor::new(|reference| {
            if let Some(item) = (self.select)(&reference)
                && let Some(symbol) = reference.symbol()
            {
                selected.push((symbol, reference.span(), item));
            }
        });
        visitor.top_level_block(block);
        selected
    }
}

fn blocks_of<'a>(files: &[&'a Arc<File>]) -> impl Iterator<Item = &'a Arc<Block>> {
    files.iter().flat_map(|file| &file.body.blocks)
}
