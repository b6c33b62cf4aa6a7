//! What the evaluator asks about resources, whose providers and state it does not know.

use smol_str::SmolStr;

use crate::address::{Address, InstanceKey, ModulePath};
use crate::evaluation::{Instance, TraversalStep};
use crate::functions::FunctionContext;
use crate::value::{Value, ValueError};

/// Supplies what the providers and the state add to the configuration.
pub trait ResourceResolver {
    /// Whether blocks of this type are evaluated even if nothing refers to them.
    fn should_evaluate(&self, resource_type: &str) -> bool;

    /// Whether `provider` blocks of this type, such as `kubernetes`, are evaluated.
    fn should_evaluate_provider(&self, provider_type: &str) -> bool;

    /// Whether all resources and providers are evaluated, whatever the two methods above say.
    fn evaluates_everything(&self) -> bool {
        false
    }

    /// Whether `count` and `for_each` are evaluated for a type whose blocks otherwise are not.
    fn should_expand(&self, _resource_type: &str) -> bool {
        false
    }

    /// Whether the resource type has a nested block at this path. In a JSON file a nested block
    /// looks like an argument.
    fn is_block(&self, _resource_type: &str, _path: &[&str]) -> bool {
        false
    }

    /// Returns the value of a reference to the instance: an open object, whose absent attributes
    /// are unknown. It must read files through `cx`, so that the evaluator can track them.
    fn value(&self, instance: &Instance, cx: &mut dyn FunctionContext)
    -> Result<Value, ValueError>;

    /// Returns the value of a data source if Terraform reads it only during apply, or `None` if
    /// that would make no difference.
    fn deferred_value(&self, _instance: &Instance) -> Option<Value> {
        None
    }

    /// Says why the next plan may find another value than [`Self::value`] returns.
    fn assumption(&self, _instance: &Instance) -> Option<SmolStr> {
        None
    }

    /// Whether the next plan does anything to the instance, or `None` if that is not known.
    fn has_pending_change(&self, _instance: &Instance) -> Option<bool> {
        None
    }

    /// Whether the state has instances of the block besides `keys`, which are sorted.
    fn has_other_instances(&self, _block: &Address, _keys: &[InstanceKey]) -> bool {
        false
    }

    /// Whether the state has instances of the module call besides `keys`, which are sorted.
    fn has_other_modules(&self, _caller: &ModulePath, _call: &str, _keys: &[InstanceKey]) -> bool {
        false
    }

    /// Whether a `replace_triggered_by` that names the instance, or this attribute of it, fires in
    /// the next plan. Returns `None` if that is not known.
    fn triggers_replacement(
        &self,
        _instance: &Instance,
        _attribute: &[TraversalStep],
    ) -> Option<bool> {
        None
    }

    /// Returns a number that changes whenever the answers above might change for any instance.
    fn revision(&self) -> u64;

    /// Returns a number that changes whenever they might change for this instance alone. It does
    /// not cover the [`Self::value`] of a managed resource that [`Self::should_evaluate`] selects.
    fn revision_of(&self, _address: &Address) -> u64 {
        0
    }
}
