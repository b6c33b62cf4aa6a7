//! The parts of a configuration that Terraform reads without evaluating them: addresses, provider
//! names and `lifecycle`.

use bigdecimal::ToPrimitive;
use smol_str::SmolStr;

use crate::address::{Address, AddressStep, InstanceKey, ModulePath};
use crate::ast::{Block, Body, Expr, ExprKind, TemplatePart};
use crate::evaluation::{Lifecycle, MoveEndpoint, ReplaceTrigger, TraversalStep};
use crate::symbol::ProviderName;
use crate::syntax::parse_expression;

/// A string with nothing to evaluate in it.
pub(crate) fn string_literal(expr: &Expr) -> Option<SmolStr> {
    match &expr.kind {
        ExprKind::String(text) => Some(text.clone()),
        ExprKind::Template(parts) => {
            parts
                .iter()
                .map(|part| {
                    if let TemplatePart::Literal(text, _) = part {
                        Some(text.as_str())
                    } else {
                        None
                    }
                })
                .collect()
        }
        _ => None,
    }
}

/// `None` if the argument is absent, or is no plain `true` or `false`.
pub(crate) fn bool_argument(body: &Body, name: &str) -> Option<bool> {
    let value = &body.attribute(name)?.value;
    if let ExprKind::Bool(flag) = value.kind {
        Some(flag)
    } else {
        string_literal(value)?.parse().ok()
    }
}

/// `kubernetes.east`, quoted or not. The key that OpenTofu allows after it is dropped.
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

/// The address that `expr` spells, seen from `module`. `key_of` reads what stands in brackets.
pub(crate) fn move_endpoint(
    module: &ModulePath,
    expr: &Expr,
    key_of: &mut dyn FnMut(&Expr) -> InstanceKey,
) -> Option<MoveEndpoint> {
    let steps = address_steps(expr, key_of)?;
    let absolute = |relative: ModulePath| ModulePath([module.0.clone(), relative.0].concat());
    if let (path, []) = ModulePath::split_prefix(&steps) {
        return Some(MoveEndpoint::Module(absolute(path)));
    }
    let address = Address::from_steps(&steps)?;
    Some(MoveEndpoint::Resource(Address { module: absolute(address.module), ..address }))
}

fn address_steps(
    expr: &Expr,
    key_of: &mut dyn FnMut(&Expr) -> InstanceKey,
) -> Option<Vec<AddressStep>> {
    match &expr.kind {
        ExprKind::Variable(name) => Some(vec![(name.clone(), InstanceKey::None)]),
        ExprKind::Attribute(base, name) => {
            let mut steps = address_steps(base, key_of)?;
            steps.push((name.text.clone(), InstanceKey::None));
            Some(steps)
        }
        ExprKind::Index(base, key) => {
            let mut steps = address_steps(base, key_of)?;
            steps.last_mut()?.1 = key_of(key);
            Some(steps)
        }
        _ => None,
    }
}

pub(crate) fn literal_key(expr: &Expr) -> InstanceKey {
    match &expr.kind {
        ExprKind::Number(number) => number.to_u64().map(InstanceKey::Index),
        _ => string_literal(expr).map(InstanceKey::Name),
    }
    .unwrap_or(InstanceKey::Unknown)
}

pub(crate) fn lifecycle(resource: &Block, trigger: Option<ReplaceTrigger>) -> Lifecycle {
    let Some(block) = resource.body.blocks_of("lifecycle").next() else {
        return Lifecycle::default();
    };
    // What cannot be read may ignore anything, as `all` does.
    let ignore_changes =
        match block.body.attribute("ignore_changes").map(|attribute| &attribute.value.kind) {
            Some(ExprKind::Tuple(paths)) => {
                paths.iter().map(|path| ignored_path(path).unwrap_or_default()).collect()
            }
            None if !block.body.has_syntax_errors => Vec::new(),
            _ => vec![Vec::new()],
        };
    Lifecycle {
        ignore_changes,
        prevent_destroy: bool_argument(&block.body, "prevent_destroy") == Some(true),
        create_before_destroy: bool_argument(&block.body, "create_before_destroy") == Some(true),
        replace_trigger: trigger,
    }
}

fn ignored_path(expr: &Expr) -> Option<Vec<TraversalStep>> {
    let (base, step) = match &expr.kind {
        ExprKind::Variable(name) => return Some(vec![TraversalStep::Attribute(name.clone())]),
        ExprKind::Attribute(base, name) => (base, TraversalStep::Attribute(name.text.clone())),
        ExprKind::Index(base, key) => match literal_key(key) {
            InstanceKey::Index(index) => (base, TraversalStep::Index(index.try_into().ok()?)),
            InstanceKey::Name(key) => (base, TraversalStep::Key(key)),
            InstanceKey::None | InstanceKey::Unknown => return None,
        },
        // Terraform still accepts the quoted paths of its early versions.
        _ => return ignored_path(&parse_expression(&string_literal(expr)?).ok()?),
    };
    let mut path = ignored_path(base)?;
    path.push(step);
    Some(path)
}
