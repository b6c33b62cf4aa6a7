//! Reads the parts of a configuration that Terraform does not evaluate: addresses, provider names
//! and `lifecycle`.

use bigdecimal::ToPrimitive;
use smol_str::SmolStr;

use crate::address::{Address, AddressStep, InstanceKey, ModulePath};
use crate::ast::{Block, Body, Expr, ExprKind, TemplatePart};
use crate::evaluation::{Lifecycle, MoveEndpoint, ReplaceTrigger, TraversalStep};
use crate::references::{Accessor, Reference};
use crate::symbol::ProviderName;
use crate::syntax::parse_expression;

/// Converts the expression between the brackets of an index.
type ReadKey<'a> = &'a mut dyn FnMut(&Expr) -> InstanceKey;

/// Returns the text of a string that has nothing to evaluate in it.
pub(crate) fn string_literal(expr: &Expr) -> Option<SmolStr> {
    match &expr.kind {
        ExprKind::String(text) => Some(text.clone()),
        ExprKind::Template(parts) => parts.iter().map(literal_text).collect(),
        _ => None,
    }
}

fn literal_text(part: &TemplatePart) -> Option<&str> {
    match part {
        TemplatePart::Literal(text, _) => Some(text),
        _ => None,
    }
}

/// Returns `None` if the argument is absent, or is not a plain `true` or `false`, quoted or not.
pub(crate) fn bool_argument(body: &Body, name: &str) -> Option<bool> {
    let value = &body.attribute(name)?.value;
    match value.kind {
        ExprKind::Bool(flag) => Some(flag),
        _ => string_literal(value)?.parse().ok(),
    }
}

/// Reads `kubernetes.east`, quoted or not. The key that OpenTofu allows after it is dropped.
pub(crate) fn provider_name(expr: &Expr) -> Option<ProviderName> {
    match &expr.kind {
        ExprKind::Variable(name) => Some(ProviderName { name: name.clone(), alias: None }),
        ExprKind::Attribute(base, alias) => {
            Some(ProviderName { alias: Some(alias.text.clone()), ..provider_name(base)? })
        }
        ExprKind::Index(base, _) | ExprKind::Parens(base) => provider_name(base),
        _ => {
            let text = string_literal(expr)?;
            let mut parts = text.split(['.', '[']).map(SmolStr::new);
            Some(ProviderName { name: parts.next()?, alias: parts.next() })
        }
    }
}

/// Reads an address that is written in `module`, and makes it absolute.
pub(crate) fn move_endpoint(
    module: &ModulePath,
    expr: &Expr,
    read_key: ReadKey<'_>,
) -> Option<MoveEndpoint> {
    let steps = address_steps(expr, read_key)?;
    if let (path, []) = ModulePath::split_prefix(&steps) {
        return Some(MoveEndpoint::Module(module.join(path)));
    }
    let address = Address::from_steps(&steps)?;
    Some(MoveEndpoint::Resource(Address { module: module.join(address.module), ..address }))
}

fn address_steps(expr: &Expr, read_key: ReadKey<'_>) -> Option<Vec<AddressStep>> {
    let reference = Reference::of(expr)?;
    let mut steps = vec![(reference.root.clone(), InstanceKey::None)];
    for step in reference.steps {
        match step.accessor {
            Accessor::Attribute(name) => steps.push((name.text.clone(), InstanceKey::None)),
            Accessor::Index(expr) => {
                let (_, key) = steps.last_mut()?;
                *key = read_key(expr);
            }
        }
    }
    Some(steps)
}

pub(crate) fn literal_key(expr: &Expr) -> InstanceKey {
    let key = match &expr.kind {
        ExprKind::Number(number) => number.to_u64().map(InstanceKey::Index),
        _ => string_literal(expr).map(InstanceKey::Name),
    };
    key.unwrap_or(InstanceKey::Unknown)
}

pub(crate) fn lifecycle(resource: &Block, replace_trigger: Option<ReplaceTrigger>) -> Lifecycle {
    let Some(block) = resource.body.block("lifecycle") else { return Lifecycle::default() };
    Lifecycle {
        ignore_changes: ignore_changes(&block.body),
        prevent_destroy: bool_argument(&block.body, "prevent_destroy") == Some(true),
        create_before_destroy: bool_argument(&block.body, "create_before_destroy") == Some(true),
        forgets: forgets(resource) == Some(true),
        replace_trigger,
    }
}

/// Whether a `resource` or `removed` block has `destroy = false`. Gives `None` if it does not say.
pub fn forgets(block: &Block) -> Option<bool> {
    let mut lifecycles = block.body.blocks_of("lifecycle");
    lifecycles.find_map(|lifecycle| bool_argument(&lifecycle.body, "destroy")).map(|flag| !flag)
}

/// A path that cannot be read may ignore anything, so it becomes the empty path, which means `all`.
fn ignore_changes(lifecycle: &Body) -> Vec<Vec<TraversalStep>> {
    match lifecycle.attribute("ignore_changes").map(|argument| &argument.value.kind) {
        Some(ExprKind::Tuple(paths)) => {
            paths.iter().map(|path| ignored_path(path).unwrap_or_default()).collect()
        }
        None if !lifecycle.has_syntax_errors => Vec::new(),
        _ => vec![Vec::new()],
    }
}

fn ignored_path(expr: &Expr) -> Option<Vec<TraversalStep>> {
    match string_literal(expr) {
        // Terraform still accepts the quoted paths of its early versions.
        Some(quoted) => ignored_path(&parse_expression(&quoted).ok()?),
        None => traversal(expr, &mut literal_key),
    }
}

/// Returns the steps of a reference, its root included, or `None` if a key is unknown.
pub(crate) fn traversal(expr: &Expr, read_key: ReadKey<'_>) -> Option<Vec<TraversalStep>> {
    let reference = Reference::of(expr)?;
    let mut steps = vec![TraversalStep::Attribute(reference.root.clone())];
    for step in reference.steps {
        steps.push(match step.accessor {
            Accessor::Attribute(name) => TraversalStep::Attribute(name.text.clone()),
            Accessor::Index(key) => match read_key(key) {
                InstanceKey::Index(index) => TraversalStep::Index(index.try_into().ok()?),
                InstanceKey::Name(key) => TraversalStep::Key(key),
                InstanceKey::None | InstanceKey::Unknown => return None,
            },
        });
    }
    Some(steps)
}
