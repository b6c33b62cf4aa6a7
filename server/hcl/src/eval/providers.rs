//! Resolves a provider's name in a module to the configuration that it stands for.

use super::run::ModuleInstance;
use crate::address::ProviderAddress;
use crate::ast::{Block, Expr, ExprKind};
use crate::module::literals::{provider_name, string_literal};
use crate::symbol::{ProviderName, Symbol};

/// Returns the resource's `provider` argument, or else the first word of its type.
pub(super) fn provider_of(resource_type: &str, resource: &Block) -> ProviderName {
    let argument = resource.body.attribute("provider");
    if let Some(name) = argument.and_then(|argument| provider_name(&argument.value)) {
        return name;
    }
    ProviderName { name: resource_type.split('_').next().unwrap_or_default().into(), alias: None }
}

/// Finds a provider's configuration. In each module it follows the call's `providers` argument if
/// that passes the provider, else takes the module's own block, else looks for the same provider
/// in the caller. It also tells whether a call picks one of the provider's instances by a key.
pub(super) fn resolve(mut module: &ModuleInstance, name: &ProviderName) -> (ProviderAddress, bool) {
    let mut is_keyed = false;
    let source = module.declarations.source_of(&name.name);
    let mut wanted = name.clone();
    while let Some((caller, call)) = &module.caller {
        if let Some(local_name) = module.declarations.local_name(&source, &wanted.name) {
            wanted.name = local_name;
            let passed = passed_providers(call).find(|passed| passed.inside == wanted);
            if let Some(Passed { outside: Some(outside), has_key, .. }) = passed {
                wanted = outside;
                is_keyed |= has_key;
            } else if configures(module, &wanted) {
                break;
            }
        }
        module = caller;
    }

    let name = module.declarations.local_name(&source, &wanted.name).unwrap_or(wanted.name);
    (
        ProviderAddress { module: (*module.path).clone(), name, alias: wanted.alias, source },
        is_keyed,
    )
}

fn configures(module: &ModuleInstance, name: &ProviderName) -> bool {
    let block = module.declarations.block(&Symbol::Provider(name.clone()));
    block.is_some_and(|block| has_settings(block))
}

/// Whether a `provider` block configures anything. In a called module, an empty block only says
/// that the module expects the provider from its caller.
pub(super) fn has_settings(provider: &Block) -> bool {
    let body = &provider.body;
    let mut names = body.attributes.iter().map(|attribute| attribute.name.text.as_str());
    body.has_syntax_errors
        || !body.blocks.is_empty()
        || names.any(|name| !matches!(name, "alias" | "version"))
}

/// An item of a call's `providers`: the name in the called module, and that in the caller.
#[derive(PartialEq)]
pub(super) struct Passed {
    inside: ProviderName,
    outside: Option<ProviderName>,
    has_key: bool,
}

pub(super) fn passed_providers(call: &Block) -> impl Iterator<Item = Passed> {
    let items = match call.body.attribute("providers").map(|providers| &providers.value.kind) {
        Some(ExprKind::Object(items)) => &items[..],
        _ => &[],
    };
    items.iter().filter_map(|item| {
        Some(Passed {
            inside: provider_name(&item.key)?,
            outside: provider_name(&item.value),
            has_key: has_key(&item.value),
        })
    })
}

/// Whether a reference picks one instance of a provider with `for_each`, as OpenTofu allows.
pub(super) fn has_key(reference: &Expr) -> bool {
    match &reference.kind {
        ExprKind::Index(..) => true,
        _ => string_literal(reference).is_some_and(|text| text.contains('[')),
    }
}
