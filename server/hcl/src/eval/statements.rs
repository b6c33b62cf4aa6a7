//! Evaluates `moved`, `removed` and `import` blocks.

use super::collections::{elements, has_known_elements};
use super::expansion::instance_key;
use super::frame::{Frame, unknown_from};
use crate::address::ModulePath;
use crate::ast::Block;
use crate::evaluation::{Import, Move, MoveEndpoint, Removal};
use crate::module::literals::{forgets, literal_key, move_endpoint};
use crate::value::Value;

pub(super) fn moved(module: &ModulePath, block: &Block) -> Option<Move> {
    let from = endpoint(module, block, "from")?;
    let to = endpoint(module, block, "to")?;
    Some(Move { header: block.header, from, to })
}

/// Where the block does not say, Terraform destroys and OpenTofu forgets.
pub(super) fn removed(module: &ModulePath, block: &Block, is_opentofu: bool) -> Option<Removal> {
    let destroy = !forgets(block).unwrap_or(is_opentofu);
    Some(Removal { from: endpoint(module, block, "from")?, destroy })
}

fn endpoint(module: &ModulePath, block: &Block, argument: &str) -> Option<MoveEndpoint> {
    move_endpoint(module, &block.body.attribute(argument)?.value, &mut literal_key)
}

impl Frame<'_, '_> {
    /// Returns one import for each element of the block's `for_each`, and one more with an unknown
    /// `each` if there may be other elements.
    pub fn imports(&mut self, block: &Block) -> Vec<Import> {
        let Some(for_each) = block.body.attribute("for_each") else {
            return self.import(block).into_iter().collect();
        };
        let collection = self.collection(&for_each.value);

        let mut imports = Vec::new();
        for element in elements(&collection) {
            imports.extend(self.import_with(block, element.into_iterator(for_each.name.span)));
        }
        if !has_known_elements(&collection) {
            imports.extend(self.import_with(block, unknown_from(&collection, for_each.value.span)));
        }
        imports
    }

    fn import_with(&mut self, block: &Block, each: Value) -> Option<Import> {
        self.bindings = vec![("each".into(), each)];
        self.import(block)
    }

    fn import(&mut self, block: &Block) -> Option<Import> {
        let module = self.module.clone();
        let to = &block.body.attribute("to")?.value;
        let to = move_endpoint(&module, to, &mut |key| instance_key(&self.eval(key)))?;
        let MoveEndpoint::Resource(to) = to else { return None };

        let id = match block.body.attribute("id").or_else(|| block.body.attribute("identity")) {
            Some(id) => self.eval(&id.value),
            None => Value::unknown("the `import` block has no `id`", block.header),
        };
        Some(Import { to, id })
    }
}
