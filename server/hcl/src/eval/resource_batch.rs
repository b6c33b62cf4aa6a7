//! The blocks and instances of one batch of resources.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::frame::Frame;
use super::query::{Answer, Aspect};
use crate::address::{Address, InstanceKey, ProviderAddress, ResourceMode};
use crate::ast::Block;
use crate::evaluation::{Instance, OtherResource, ResourceBlock};
use crate::limits::MAX_INSTANCES;
use crate::module::BlockBatch;
use crate::sharing::ByAddress;
use crate::symbol::Symbol;

pub(super) struct ResourceBatch {
    pub instances: ByAddress<[Arc<Instance>]>,
    pub resources: ByAddress<[ResourceBlock]>,
    pub other_resources: ByAddress<[OtherResource]>,
    pub used_providers: BTreeSet<ProviderAddress>,
}

impl Frame<'_, '_> {
    pub fn resource_batch(&mut self, batch: &BlockBatch) -> Option<ResourceBatch> {
        let scope = self.run.module_instance(&self.module).ok()?;
        let (mut instances, mut resources, mut others) = (Vec::new(), Vec::new(), Vec::new());
        for symbol in &batch.symbols {
            let (Some(address), Some(block)) = (
                self.address(symbol, InstanceKey::None),
                scope.declarations.block_from(&batch.file, symbol),
            ) else {
                continue;
            };
            if !self.run.resources.should_evaluate(&address.resource_type)
                && !self.run.resources.evaluates_everything()
            {
                if address.mode == ResourceMode::Managed {
                    others.push(self.other_resource(symbol, address, block));
                }
                continue;
            }
            let room = self.run.budget.instances.saturating_sub(instances.len());
            let expansion =
                self.instance_set_within(symbol, block, room, (MAX_INSTANCES, "resource"));
            for key in expansion.keys_to_check() {
                if let Some(Answer::Instance(instance)) =
                    self.query_symbol(symbol.clone(), Aspect::Instance(key))
                {
                    instances.push(instance);
                }
            }
            let remote_call = self.resource_context(&address.resource_type, block)?.remote_call;
            resources.push(ResourceBlock {
                address,
                block: block.clone(),
                expansion: expansion.to_expansion(),
                remote_call,
            });
        }
        let managed =
            instances.iter().filter(|instance| instance.address.mode == ResourceMode::Managed);
        let used: BTreeSet<_> = managed.map(|instance| &instance.provider).collect();
        Some(ResourceBatch {
            used_providers: used.into_iter().cloned().collect(),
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
        let has_provisioner = block.body.blocks_of("provisioner").next().is_some();
        let mut repetition = None;
        if self.run.resources.should_expand(&address.resource_type) {
            repetition = Some(self.instance_set(symbol).to_expansion());
        }
        OtherResource { address, has_provisioner, expansion: repetition }
    }

    /// `None` unless the symbol is a resource.
    pub fn address(&self, symbol: &Symbol, key: InstanceKey) -> Option<Address> {
        let Symbol::Resource(mode, resource_type, name) = symbol.clone() else { return None };
        Some(Address { module: (*self.module).clone(), mode, resource_type, name, key })
    }
}
