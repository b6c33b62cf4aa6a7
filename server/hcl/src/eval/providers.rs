//! Which provider configuration a module means by a name.

use super::module_instances::ModuleInstance;
use crate::address::{ModulePath, ProviderAddress};
use crate::ast::{Block, ExprKind};
use crate::module::statements::provider_name;
use crate::span::Span;
use crate::symbol::{ProviderName, Symbol};

/// What an instance takes from the modules around it.
#[derive(PartialEq, Eq)]
pub(super) struct ResourceContext {
    pub provider: ProviderAddress,
    pub remote_call: Option<Span>,
}

pub(super) fn provider_of(resource_type: &str, resource: &Block) -> ProviderName {
    let named =
        resource.body.attribute("provider").and_then(|provider| provider_name(&provider.value));
    named.unwrap_or_else(|| ProviderName {
        name: resource_type.split('_').next().unwrap_or_default().into(),
        alias: None,
    })
}

/// Looks in the module, then through its call's `providers`, then for the same provider in the
/// caller.
pub(super) fn resolve(mut scope: &ModuleInstance, name: &ProviderName) -> ProviderAddress {
    let source = scope.declarations.source_of(&name.name);
    let mut wanted = name.clone();
    let module = loop {
        let Some((caller, call)) = &scope.caller else { break ModulePath::default() };
        let local = scope
            .declarations
            .local_name(&source, &wanted.name)
            .map(|name| ProviderName { name, ..wanted.clone() });
        if let Some(local) = local {
            wanted = local;
            let passed = passed_providers(call)
                .find(|(inside, _)| *inside == wanted)
                .and_then(|(_, outside)| outside);
            if passed.is_none()
                && scope
                    .declarations
                    .block(&Symbol::Provider(wanted.clone()))
                    .is_some_and(|block| has_settings(block))
            {
                break (*scope.path).clone();
            }
            wanted = passed.unwrap_or(wanted);
        }
        scope = caller;
    };
    let name = scope.declarations.local_name(&source, &wanted.name).unwrap_or(wanted.name);
    ProviderAddress { module, name, alias: wanted.alias, source }
}

/// An empty `provider` block in a called module only says that the module expects one.
pub(super) fn has_settings(provider: &Block) -> bool {
    let body = &provider.body;
    let is_setting = |name: &str| !matches!(name, "alias" | "version");
    body.has_syntax_errors
        || !body.blocks.is_empty()
        || body.attributes.iter().any(|attribute| is_setting(&attribute.name.text))
}

/// Each provider's name in the called module, and in the caller.
pub(super) fn passed_providers(
    call: &Block,
) -> impl Iterator<Item = (ProviderName, Option<ProviderName>)> {
    let items = match call.body.attribute("providers").map(|providers| &providers.value.kind) {
        Some(ExprKind::Object(items)) => &items[..],
        _ => &[],
    };
    items.iter().filter_map(|item| Some((provider_name(&item.key)?, provider_name(&item.value))))
}
