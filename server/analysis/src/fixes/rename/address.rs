//! Renames a resource or a module call. A `moved` block keeps its objects.

use std::collections::BTreeSet;
use std::path::Path;

use kubetf_hcl::ast::{Block, Name};
use kubetf_hcl::evaluation::Module;
use kubetf_hcl::files::{is_json, is_override};
use kubetf_hcl::references::{self, Reference};
use kubetf_hcl::syntax::token;
use kubetf_hcl::{Evaluation, ResourceMode, Span, Symbol};

use super::{Rename, TOO_MANY_UNITS};
use crate::fixes::configuration::{self, call_names};
use crate::fixes::edit_builder::EditBuilder;
use crate::fixes::syntax::names_in;
use crate::fixes::{compare, statements, syntax};
use crate::unit::{AnalysedUnit, UnitLookup};

const NOT_EDITABLE: &str = "it is declared or used in a file that is downloaded, generated or JSON";

/// What the cursor is on, if it is in a reference or a label.
pub enum AddressAt {
    /// The name of a Kubernetes resource, a release or a module call, and where it is written.
    Name(Symbol, Span),
    /// Some other part of a reference.
    Other,
}

pub fn address_at(evaluation: &Evaluation, cursor: Span) -> Option<AddressAt> {
    let block = syntax::top_level_block(&evaluation.sources, cursor)?;
    let (symbol, name) = match declared_by(block) {
        Some(declared) if block.header.contains(cursor) => declared,
        _ => {
            let references = references::in_block(block);
            let reference =
                references.iter().rfind(|reference| reference.span().contains(cursor))?;
            let Some(named) = named_by(reference) else { return Some(AddressAt::Other) };
            named
        }
    };
    let can_be_renamed = match &symbol {
        Symbol::Resource(ResourceMode::Managed, resource_type, _) => {
            kubetf_provider::handles(resource_type)
        }
        other => matches!(other, Symbol::ModuleCall(_)),
    };
    Some(if can_be_renamed && name.span.contains(cursor) {
        AddressAt::Name(symbol, name.span)
    } else {
        AddressAt::Other
    })
}

pub(super) fn rename(
    units: &dyn UnitLookup,
    file: &Path,
    old: &Symbol,
    new_name: &str,
) -> Result<Rename, String> {
    if !token::is_name(new_name) {
        return Err(
            "a name has letters, digits, `_` and `-`, and starts with a letter or `_`".into()
        );
    }
    let new = match old {
        Symbol::Resource(mode, resource_type, _) => {
            Symbol::Resource(*mode, resource_type.clone(), new_name.into())
        }
        _ => Symbol::ModuleCall(new_name.into()),
    };
    if new == *old {
        return Ok(Rename::default());
    }

    let current = units.current();
    let evaluation = &current.analysis().input.evaluation;
    let module = configuration::module_of_file(evaluation, file).ok_or(NOT_EDITABLE)?;
    let mut builder = EditBuilder::new(evaluation);
    edit_module(&mut builder, module, old, &new, new_name)?;

    let others = units.others_reading(&[file]).ok_or(TOO_MANY_UNITS)?;
    let mut edits = Vec::new();
    let mut roots = BTreeSet::from([&evaluation.root]);
    edit_imports(&mut builder, file, old, new_name)?;
    ensure_free_in_state(current, file, &new)?;
    for unit in &others {
        let Some(file) = unit.path_of(file) else { continue };
        ensure_free_in_state(&**unit, &file, &new)?;
        let evaluation = &unit.analysis().input.evaluation;
        if roots.insert(&evaluation.root) {
            let mut builder = EditBuilder::new(evaluation);
            edit_imports(&mut builder, &file, old, new_name)?;
            edits.extend(builder.edits().ok_or(NOT_EDITABLE)?);
        }
    }
    edits.extend(builder.edits().ok_or(NOT_EDITABLE)?);

    let after = current.analyse_with(&edits).ok_or(NOT_EDITABLE)?;
    if compare::adds_evaluation_errors(current.analysis(), &after) {
        return Err("the result would not parse".into());
    }
    let next_step = matches!(old, Symbol::ModuleCall(_)).then_some(
        "run `terraform init`, since Terraform installs a module under the name of its call",
    );
    Ok(Rename { edits, consequences: Vec::new(), next_step })
}

fn edit_module(
    builder: &mut EditBuilder<'_>,
    module: &Module,
    old: &Symbol,
    new: &Symbol,
    new_name: &str,
) -> Result<(), String> {
    if module.has_syntax_errors {
        return Err("a syntax error in this module may hide a reference".into());
    }
    let declared =
        || configuration::blocks(module).filter_map(|block| Some((block, declared_by(block)?)));
    if declared().any(|(_, (symbol, _))| symbol == *new) {
        return Err(format!("`{new}` exists already"));
    }
    let old_text = old.to_string();
    let mut sources = module.files.iter().map(|file| &file.source);
    if sources.any(|source| is_json(&source.path) && source.text.contains(&old_text)) {
        return Err(NOT_EDITABLE.into());
    }

    let mut declaration = None;
    for (block, (_, label)) in declared().filter(|(_, (symbol, _))| symbol == old) {
        builder.replace(label.span, &format!("\"{new_name}\"")).ok_or(NOT_EDITABLE)?;
        let location = builder.sources().locate(block.span).ok_or(NOT_EDITABLE)?;
        if !is_override(&location.file.path) {
            declaration = Some(block);
        }
    }
    let declaration = declaration.ok_or_else(|| format!("this module does not declare `{old}`"))?;
    for reference in configuration::blocks(module).flat_map(references::in_block) {
        if let Some((_, name)) = named_by(&reference).filter(|(symbol, _)| symbol == old) {
            builder.replace(name.span, new_name).ok_or(NOT_EDITABLE)?;
        }
    }

    undo_earlier_move(builder, module, old, new)?;
    Ok(statements::add_moved(builder, Some(declaration.span), old, new).ok_or(NOT_EDITABLE)?)
}

/// Terraform refuses a `moved` or `removed` block whose `from` is declared. If the new name is one
/// that this very block had before, its old `moved` block has done its work and can go.
fn undo_earlier_move(
    builder: &mut EditBuilder<'_>,
    module: &Module,
    old: &Symbol,
    new: &Symbol,
) -> Result<(), String> {
    let endpoint =
        |block: &Block, name| Reference::of(&block.body.attribute(name)?.value)?.symbol();
    let is_whole = |block: &Block| {
        let from = block.body.attribute("from").and_then(|from| Reference::of(&from.value));
        from.is_some_and(|from| from.steps.len() == 1)
    };
    let leaving = |symbol: &Symbol| {
        configuration::blocks(module).find(|block| {
            matches!(block.kind.text.as_str(), "moved" | "removed")
                && endpoint(block, "from").as_ref() == Some(symbol)
        })
    };
    let Some(first) = leaving(new) else { return Ok(()) };

    let later = std::iter::successors(endpoint(first, "to"), |at| endpoint(leaving(at)?, "to"));
    let leads_here = later.take(configuration::blocks(module).count()).any(|at| at == *old);
    if !leads_here || !is_whole(first) {
        return Err(format!("a `{}` block still speaks of an earlier `{new}`", first.kind.text));
    }
    Ok(builder.remove(first.span).ok_or(NOT_EDITABLE)?)
}

/// Only a root module has `import` blocks, and they may reach into any module below it.
fn edit_imports(
    builder: &mut EditBuilder<'_>,
    file: &Path,
    old: &Symbol,
    new_name: &str,
) -> Result<(), String> {
    let evaluation = builder.evaluation;
    let Some(root) = evaluation.modules.first() else { return Ok(()) };
    let addresses = addresses_of(evaluation, file, old);
    for import in configuration::blocks_of(root, "import") {
        let Some(to) = import.body.attribute("to") else { continue };
        let names = names_in(&to.value);
        let prefixes = (2..=names.len()).map(|length| &names[..length]);
        let spelt = |prefix: &[(&str, Span)]| {
            prefix.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(".")
        };
        for prefix in prefixes.filter(|prefix| addresses.contains(&spelt(prefix))) {
            builder.replace(prefix[prefix.len() - 1].1, new_name).ok_or(NOT_EDITABLE)?;
        }
    }
    Ok(())
}

/// Terraform would not move onto an address that the state has, and would destroy the objects at
/// the old one.
fn ensure_free_in_state(unit: &dyn AnalysedUnit, file: &Path, new: &Symbol) -> Result<(), String> {
    let input = &unit.analysis().input;
    let Ok(state) = &input.state else { return Ok(()) };
    let has_earlier_move = input
        .evaluation
        .modules
        .iter()
        .flat_map(|module| configuration::blocks_of(module, "moved"))
        .any(|block| {
            block
                .body
                .attribute("from")
                .and_then(|from| Reference::of(&from.value)?.symbol())
                .as_ref()
                == Some(new)
        });
    let addresses = addresses_of(&input.evaluation, file, new);
    let is_taken = state.instances.keys().any(|address| {
        let own =
            Symbol::Resource(address.mode, address.resource_type.clone(), address.name.clone());
        let spelt = spelt_address(&call_names(&address.module), &own) + ".";
        addresses.iter().any(|new| spelt.starts_with(&format!("{new}.")))
    });
    if is_taken && !has_earlier_move {
        return Err(format!("a state still holds something at `{new}`: apply that removal first"));
    }
    Ok(())
}

/// Spells a symbol of the file's module from the root module, without keys, once for each call.
fn addresses_of(evaluation: &Evaluation, file: &Path, symbol: &Symbol) -> BTreeSet<String> {
    let modules = evaluation.modules.iter().filter(|module| configuration::has_file(module, file));
    modules.map(|module| spelt_address(&call_names(&module.path), symbol)).collect()
}

fn spelt_address(calls: &[&str], symbol: &Symbol) -> String {
    calls.iter().map(|call| format!("module.{call}.")).chain([symbol.to_string()]).collect()
}

fn declared_by(block: &Block) -> Option<(Symbol, &Name)> {
    match (block.kind.text.as_str(), &block.labels[..]) {
        ("resource", [resource_type, name]) => Some((
            Symbol::Resource(ResourceMode::Managed, resource_type.text.clone(), name.text.clone()),
            name,
        )),
        ("module", [name]) => Some((Symbol::ModuleCall(name.text.clone()), name)),
        _ => None,
    }
}

/// Gives what a reference names, and the last word of that name.
fn named_by<'a>(reference: &Reference<'a>) -> Option<(Symbol, &'a Name)> {
    let (_, rest) = reference.target()?;
    let name = reference.steps[reference.steps.len() - rest.len() - 1].attribute()?;
    Some((reference.symbol()?, name))
}
