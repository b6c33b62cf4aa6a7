//! Tells whether Terraform applies one resource after another.

use rustc_hash::FxHashSet;

use super::Evaluation;
use crate::address::Address;
use crate::references;
use crate::symbol::Symbol;

impl Evaluation {
    /// Whether `later` refers to `earlier` or lists it in `depends_on`, perhaps through other blocks.
    /// It follows references only within one module, and says no for two that are in different ones.
    pub fn depends_on(&self, later: &Address, earlier: &Address) -> bool {
        let module = self.modules.iter().find(|module| module.path == later.module);
        let declarations = module.and_then(|module| self.cache.modules.get(&module.folder));
        let Some(declarations) = declarations.filter(|_| later.module == earlier.module) else {
            return false;
        };

        let mut reached = FxHashSet::default();
        let mut pending = vec![super::result::symbol_of(later)];
        while let Some(symbol) = pending.pop() {
            let Some(block) = declarations.block(&symbol) else { continue };
            let found = match &symbol {
                Symbol::Local(name) => {
                    let local = block.body.attribute(name);
                    local.map(|local| references::in_expr(&local.value)).unwrap_or_default()
                }
                // An output of a module need not depend on all of its arguments.
                Symbol::ModuleCall(_) => continue,
                _ => references::in_block(block),
            };
            let symbols = found.iter().filter_map(references::Reference::symbol);
            pending.extend(symbols.filter(|symbol| reached.insert(symbol.clone())));
        }
        reached.contains(&super::result::symbol_of(earlier))
    }
}
