//! Lists the blocks and instances of one batch of resources.

use std::sync::Arc;

use super::frame::Frame;
use super::module_tree::ResourceBatch;
use crate::address::{Address, InstanceKey, ProviderAddress, ResourceMode};
use crate::ast::Block;
use crate::evaluation::{Instance, OtherResource, OtherResourceDetails, ResourceBlock};
use crate::module::BlockBatch;
use crate::sharing::ByAddress;
use crate::symbol::Symbol;

impl Frame<'_, '_> {
    /// Answers [`QueryKind::ResourceBatch`](super::query::QueryKind::ResourceBatch).
    pub fn resource_batch(&mut self, batch: &BlockBatch) -> Option<ResourceBatch> {
        let module = self.run.module_instance(&self.module).ok()?;
        let resolver = self.run.resources;
        let mut instances = Vec::new();
        let mut resources = Vec::new();
        let mut others = Vec::new();

        for symbol in &batch.symbols {
            let Some(address) = self.address(symbol, InstanceKey::None) else { continue };
            let Some(block) = module.declarations.block_from(&batch.file, symbol) else { continue };
            if !resolver.should_evaluate(&address.resource_type) && !self.evaluates_everything() {
                if address.mode == ResourceMode::Managed {
                    others.push(self.other_resource(symbol, address, block));
                }
                continue;
            }

            let remaining = self.run.budget.instances.saturating_sub(instances.len());
            let instance_set = self.instance_set_within(symbol, block, remaining);
            for key in instance_set.keys_to_check() {
                instances.extend(self.query_instance(symbol, key));
            }
            resources.push(ResourceBlock {
                remote_call: self.resource_context(&address.resource_type, block)?.remote_call,
                address,
                block: block.clone(),
                expansion: instance_set.to_expansion(),
            });
        }

        Some(ResourceBatch {
            used_providers: used_providers(&instances),
            instances: ByAddress(instances.into()),
            resources: ByAddress(resources.into()),
            other_resources: ByAddress(others.into()),
        })
    }

    fn other_resource(
        &mut self,
        symbol: &Symbol,
        address: Address,
        block: &Block,
    ) -> OtherResource {
        let has_provisioner = block.body.block("provisioner").is_some();
        let mut details = None;
        if self.run.resources.should_expand(&address.resource_type)
            && let Some(context) = self.resource_context(&address.resource_type, block)
        {
            details = Some(OtherResourceDetails {
                header: block.header,
                provider: context.provider.clone(),
                expansion: self.instance_set(symbol).to_expansion(),
            });
        }
        OtherResource { address, has_provisioner, details }
    }

    /// Returns the address of an instance in this module, or `None` if the symbol is not a
    /// resource.
    pub fn address(&self, symbol: &Symbol, key: InstanceKey) -> Option<Address> {
        let Symbol::Resource(mode, resource_type, name) = symbol.clone() else { return None };
        Some(Address { module: (*self.module).clone(), mode, resource_type, name, key })
    }
}

fn used_providers(instances: &[Arc<Instance>]) -> Box<[ProviderAddress]> {
    let managed =
        instances.iter().filter(|instance| instance.address.mode == ResourceMode::Managed);
    let mut providers: Vec<_> = managed.map(|instance| &instance.provider).collect();
    providers.dedup();
    providers.into_iter().cloned().collect()
}
