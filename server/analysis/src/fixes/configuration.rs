//! Looks up the modules, blocks and values of an evaluated configuration.

use std::path::Path;

use kubetf_generation::TakenNames;
use kubetf_hcl::ast::{Block, Expr};
use kubetf_hcl::evaluation::{Module, ModuleCall};
use kubetf_hcl::syntax::parse_expression;
use kubetf_hcl::{Address, Evaluation, InstanceKey, ModulePath, Value};
use kubetf_provider::ResourceValues;

/// The first instance of the module that the file belongs to.
pub(crate) fn module_of_file<'a>(evaluation: &'a Evaluation, file: &Path) -> Option<&'a Module> {
    evaluation.modules.iter().find(|module| has_file(module, file))
}

/// The instance of the file's module that holds `address`, directly or through further calls.
pub(super) fn enclosing_module_of_file<'a>(
    evaluation: &'a Evaluation,
    address: &Address,
    file: &Path,
) -> Option<&'a Module> {
    let mut modules = evaluation.modules.iter();
    modules.find(|module| address.module.0.starts_with(&module.path.0) && has_file(module, file))
}

pub(super) fn has_file(module: &Module, file: &Path) -> bool {
    module.files.iter().any(|own| own.source.path == file)
}

pub(super) fn module_at<'a>(evaluation: &'a Evaluation, path: &ModulePath) -> Option<&'a Module> {
    evaluation.modules.iter().find(|module| module.path == *path)
}

/// The call that makes a module instance. The root module has none.
pub(super) fn call_of<'a>(evaluation: &'a Evaluation, path: &ModulePath) -> Option<&'a ModuleCall> {
    let (step, caller) = path.0.split_last()?;
    evaluation.calls.iter().find(|call| call.caller.0 == caller && call.name == step.name)
}

/// The path of the module that is this many calls deep on the way to `path`.
pub(super) fn module_prefix(path: &ModulePath, depth: usize) -> ModulePath {
    ModulePath(path.0.iter().take(depth).cloned().collect())
}

/// The block that leads to `address` in the module at this depth of it. That is a module call, or
/// at the last depth the resource itself.
pub(super) fn block_at_depth<'a>(
    evaluation: &'a Evaluation,
    address: &Address,
    depth: usize,
) -> Option<&'a Block> {
    if depth < address.module.0.len() {
        return Some(&call_of(evaluation, &module_prefix(&address.module, depth + 1))?.block);
    }
    let resource = address.without_key();
    Some(&evaluation.resources.iter().find(|other| other.address == resource)?.block)
}

/// The key at each depth of an address: those of its module calls, and then its own.
pub(super) fn instance_keys(address: &Address) -> impl Iterator<Item = &InstanceKey> {
    address.module.0.iter().map(|step| &step.key).chain([&address.key])
}

/// The top-level blocks of a module.
pub(crate) fn blocks(module: &Module) -> impl Iterator<Item = &Block> {
    module.files.iter().flat_map(|file| &file.body.blocks).map(|block| &**block)
}

/// The names that new resources and variables of a module must avoid.
pub fn taken_names(module: &Module) -> TakenNames {
    let references =
        blocks(module).filter_map(|block| match (block.kind.text.as_str(), &block.labels[..]) {
            ("resource", [resource_type, name]) => {
                Some(format!("{}.{}", resource_type.text, name.text))
            }
            ("variable", [name]) => Some(format!("var.{}", name.text)),
            _ => None,
        });
    references.collect()
}

pub(super) fn blocks_of<'a>(module: &'a Module, kind: &'a str) -> impl Iterator<Item = &'a Block> {
    blocks(module).filter(move |block| block.kind.text == kind)
}

pub(crate) fn has_first_label(block: &Block, label: &str) -> bool {
    block.labels.first().is_some_and(|first| first.text == label)
}

/// The expressions of a local. Override files can give it more than one.
pub(super) fn local_values<'a>(module: &'a Module, name: &str) -> impl Iterator<Item = &'a Expr> {
    blocks_of(module, "locals").filter_map(move |block| Some(&block.body.attribute(name)?.value))
}

/// The names of the module calls in a path, without their keys.
pub(super) fn call_names(path: &ModulePath) -> Vec<&str> {
    path.0.iter().map(|step| step.name.as_str()).collect()
}

/// Whether two addresses differ at most in their keys.
pub(super) fn is_same_block(a: &Address, b: &Address) -> bool {
    a.mode == b.mode
        && a.resource_type == b.resource_type
        && a.name == b.name
        && call_names(&a.module) == call_names(&b.module)
}

/// Whether the address's block is written, or may be in a module that has no instance to look into.
pub(super) fn may_be_configured(evaluation: &Evaluation, address: &Address) -> bool {
    let wanted = call_names(&address.module);
    let is_in_unseen_module = evaluation.calls.iter().any(|call| {
        let mut called = call_names(&call.caller);
        called.push(&call.name);
        wanted.starts_with(&called)
            && !evaluation.modules.iter().any(|module| call_names(&module.path) == called)
    });
    is_in_unseen_module
        || evaluation.resources.iter().any(|resource| is_same_block(&resource.address, address))
}

/// The value of an expression in a module instance, as far as the configuration alone tells it.
pub(super) fn value_of(evaluation: &Evaluation, module: &ModulePath, expression: &Expr) -> Value {
    evaluation.value_of(module, None, expression, &ResourceValues::new(None))
}

pub(super) fn value_of_code(
    evaluation: &Evaluation,
    module: &ModulePath,
    code: &str,
) -> Option<Value> {
    Some(value_of(evaluation, module, &parse_expression(code).ok()?))
}
