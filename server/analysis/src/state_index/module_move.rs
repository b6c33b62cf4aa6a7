//! Recognises a module call that has been renamed or rekeyed, by the objects that the state holds
//! in it.

use kubetf_hcl::value::TextSource;
use kubetf_hcl::{Address, Evaluation, InstanceKey, ModulePath, Span};
use kubetf_kubernetes::{Json, ObjectRef};
use kubetf_provider::DesiredObject;

use super::{OrphanReason, StateIndex, StateMatch, is_forgotten, module_orphan_reason};
use crate::root::Root;

/// A module instance whose call has another name or gives it another key.
#[derive(Clone, Debug, PartialEq)]
pub struct ModuleMove {
    pub from: ModulePath,
    pub to: ModulePath,
    /// What was edited: the call's header, or its `count` or `for_each`.
    pub span: Span,
}

impl StateIndex {
    /// The standing of a new instance whose name is generated, as from a `random_id` in its module.
    /// A renamed call makes that name unknown, so the state's entry is told by its address and by
    /// what is known of the name.
    pub fn standing_of_unnamed(
        &self,
        root: &Root<'_>,
        desired: &DesiredObject,
        object: &Json,
    ) -> StateMatch {
        let (evaluation, instance) = (&root.world.evaluation, &desired.instance);
        let cluster = root.world.cluster_id(&instance.provider);
        let mut found = Vec::new();
        for held in &self.entries {
            let Some(module) = self.module_move(evaluation, &held.address, &instance.address)
            else {
                continue;
            };
            let (Some(old), Some(new)) = (module.from.0.last(), module.to.0.last()) else {
                continue;
            };
            // Another key is most often another instance, and no name tells otherwise.
            let is_same_instance = old.key == new.key || old.key == InstanceKey::None;
            if is_same_instance
                && !is_forgotten(evaluation, held)
                && held
                    .object_ref
                    .as_ref()
                    .is_some_and(|applied| may_be_named(desired, object, applied))
                && root
                    .maker(held)
                    .is_some_and(|maker| root.world.cluster_id(maker).may_prove_to_be(cluster))
            {
                found.push(StateMatch::Renamed {
                    from: held.address.clone(),
                    is_forgotten: false,
                    module: Some(module),
                });
            }
        }
        if found.len() == 1 { found.remove(0) } else { StateMatch::NotInState }
    }

    /// The move of a module instance that would take `old` to `new`, if the state holds nothing in
    /// the new instance.
    pub(super) fn module_move(
        &self,
        evaluation: &Evaluation,
        old: &Address,
        new: &Address,
    ) -> Option<ModuleMove> {
        if (&old.resource_type, &old.name, &old.key) != (&new.resource_type, &new.name, &new.key) {
            return None;
        }
        let (mut from, mut to) = (old.module.clone(), new.module.clone());
        while from.0.last()? == to.0.last()? {
            from.0.pop();
            to.0.pop();
        }
        let departure = module_orphan_reason(evaluation, &from)?;
        if self.entries.iter().any(|held| held.address.module.0.starts_with(&to.0)) {
            return None;
        }
        let (step, caller) = to.0.split_last()?;
        let call = evaluation
            .calls
            .iter()
            .find(|call| call.caller.0 == caller && call.name == step.name)?;
        let span = match departure {
            OrphanReason::Key(span) if call.block.span.contains(span) => span,
            _ => call.block.header,
        };
        Some(ModuleMove { from, to, span })
    }
}

/// Whether the kind, the namespace and the ends of the name agree, as far as they are known.
fn may_be_named(desired: &DesiredObject, object: &Json, applied: &ObjectRef) -> bool {
    let known = |path| object.at_dotted(path).and_then(Json::as_str);
    let name = desired.written.get("metadata").and_then(|metadata| metadata.get("name")?.as_text());
    let (mut start, mut end) = (known("metadata.generateName").unwrap_or_default(), "");
    if let Some(name) = name
        && let Some(TextSource::Pieces(pieces)) = name.source.as_deref()
    {
        let holes: Vec<_> = pieces
            .iter()
            .filter(|it| it.range.is_empty())
            .map(|it| it.range.start as usize)
            .collect();
        start = holes.first().and_then(|at| name.text.get(..*at)).unwrap_or_default();
        end = holes.last().and_then(|at| name.text.get(*at..)).unwrap_or_default();
    }
    desired.gvk.as_ref().is_ok_and(|gvk| applied.gvk.is(&gvk.group, &gvk.kind))
        && known("metadata.namespace")
            .is_none_or(|namespace| applied.namespace.as_deref() == Some(namespace))
        && known("metadata.name").is_none_or(|name| applied.name == name)
        && applied.name.starts_with(start)
        && applied.name.ends_with(end)
}
