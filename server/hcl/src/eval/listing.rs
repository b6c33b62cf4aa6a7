//! The blocks and instances of one batch of resources.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::frame::Frame;
use super::query::{Answer, Part};
use crate::address::{Address, InstanceKey, ProviderAddress, ResourceMode};
use crate::ast::Block;
use crate::evaluation::{Instance, OtherResource, ResourceBlock};
use crate::limits::MAX_INSTANCES;
use crate::module::{Batch, Symbol};
use crate::sharing::Same;

pub(super) struct Listing {
    pub instances: Same<[Arc<Instance>]>,
    pub resources: Same<[ResourceBlock]>,
    pub other_resources: Same<[OtherResource]>,
    pub used_providers: BTreeSet<ProviderAddress>,
}

impl Frame<'_, '_> {
    pub fn listing(&mut self, batch: &Batch) -> Option<Listing> {
        let scope = self.run.scope(&self.module).ok()?;
        let (mut instances, mut resources, mut others) = (Vec::new(), Vec::new(), Vec::new());
        for symbol in &batch.symbols {
            let (Some(address), Some(block)) = (
                self.address(symbol, InstanceKey::None),
                scope.module.block_from(&batch.file, symbol),
            ) else {
                continue;
            };
            if !self.run.resources.is_wanted(&address.resource_type)
                && !self.run.resources.wants_all()
            {
                if address.mode == ResourceMode::Managed {
                    others.push(self.other_resource(symbol, address, block));
                }
                continue;
            }
            let room = self.run.room.instances.saturating_sub(instances.len());
            let expansion = self.expansion_within(symbol, block, room, (MAX_INSTANCES, "resource"));
            for key in expansion.keys_to_check() {
                if let Some(Answer::Instance(instance)) =
                    self.ask(symbol.clone(), Part::Instance(key))
                {
                    instances.push(instance);
                }
            }
            let remote_call = self.placement(&address.resource_type, block)?.remote_call;
            resources.push(ResourceBlock {
                address,
                block: block.clone(),
                repetition: expansion.repetition(),
                remote_call,
            });
        }
        let managed =
            instances.iter().filter(|instance| instance.address.mode == ResourceMode::Managed);
        let used: BTreeSet<_> = managed.map(|instance| &instance.provider).collect();
        Some(Listing {
            used_providers: used.into_iter().cloned().collect(),
            instances: Same(instances.into()),
            resources: Same(resources.into()),
            other_resources: Same(others.into()),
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
        if self.run.resources.is_counted(&address.resource_type) {
            repetition = Some(self.expansion(symbol).repetition());
        }
        OtherResource { address, has_provisioner, repetition }
    }

    /// `None` unless the symbol is a resource.
    pub fn address(&self, symbol: &Symbol, key: InstanceKey) -> Option<Address> {
        let Symbol::Resource(mode, resource_type, name) = symbol.clone() else { return None };
        Some(Address { module: (*self.module).clone(), mode, resource_type, name, key })
    }
}
