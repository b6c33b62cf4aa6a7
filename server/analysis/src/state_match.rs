//! Finds a desired object in the state: first by its instance's address, and then by its identity.

use kubetf_hcl::value::TextSource;
use kubetf_hcl::{ByAddress, Instance, InstanceKey};
use kubetf_kubernetes::{Json, ObjectRef};
use kubetf_provider::DesiredObject;
use kubetf_provider::helm::Applied;

use crate::context::RootContext;
use crate::state_index::{
    ModuleMove, StateIndex, StateMatch, StateObject, is_forgotten, orphan_reason,
};

/// A desired object, with all that is known of its identity.
pub(crate) struct Query<'a> {
    pub desired: &'a DesiredObject,
    pub body: &'a Json,
    pub object_ref: Option<&'a ObjectRef>,
    /// The instance yields no other object.
    pub is_only_object: bool,
}

pub(crate) fn find(cx: &RootContext<'_>, query: &Query<'_>) -> StateMatch {
    let instance = &query.desired.instance;
    if let Some(rendered) = query.desired.rendered() {
        return match rendered.applied {
            Applied::Yes(_) => StateMatch::InRelease,
            Applied::No if instance.existence_known => StateMatch::NotInState,
            Applied::No | Applied::Unknown => StateMatch::Unknown,
        };
    }
    let Ok(state) = cx.state() else { return StateMatch::Unknown };
    if !instance.existence_known {
        return StateMatch::Unknown;
    }

    let at_address = match state.at(&instance.address) {
        // A single object is the instance's own, even if an edit has given it another name.
        [only] if query.is_only_object => Some(only),
        several => query.object_ref.and_then(|own| several.iter().find(|object| object.is(own))),
    };
    if let Some(object) = at_address {
        return StateMatch::InState(ByAddress(object.clone()));
    }
    match by_identity(cx, instance, query.object_ref) {
        StateMatch::NotInState if query.object_ref.is_none() => by_module_move(cx, state, query),
        found => found,
    }
}

/// Looks for an object that the instance's own address does not hold.
pub(crate) fn by_identity(
    cx: &RootContext<'_>,
    instance: &Instance,
    object_ref: Option<&ObjectRef>,
) -> StateMatch {
    let Ok(state) = cx.state() else { return StateMatch::Unknown };
    if cx.has_syntax_errors() {
        return StateMatch::Unknown;
    }
    let address = &instance.address;
    let is_imported = cx.may_be_imported(address);
    let not_found = if is_imported { StateMatch::Imported } else { StateMatch::NotInState };

    let Some(object_ref) = object_ref else { return not_found };
    let found = state.named(&object_ref.name).find(|object| {
        object.is_whole() && object.is(object_ref) && may_share_cluster(cx, object, instance)
    });
    let Some(found) = found else { return not_found };

    let evaluation = cx.evaluation();
    if orphan_reason(evaluation, &found.address).is_none() {
        return StateMatch::ManagedElsewhere;
    }
    let from = Box::new(found.address.clone());
    if !is_forgotten(evaluation, found) {
        let module = ModuleMove::between(&from, address, &state.objects, evaluation).map(Box::new);
        return StateMatch::Renamed { from, is_forgotten: false, module };
    }
    if is_imported || kubetf_provider::adopts(&address.resource_type) {
        return not_found;
    }
    StateMatch::Renamed { from, is_forgotten: true, module: None }
}

/// In doubt it is the same cluster, since importing an object twice would have apply delete it.
fn may_share_cluster(cx: &RootContext<'_>, object: &StateObject, instance: &Instance) -> bool {
    cx.provider_of(object).is_some_and(|provider| {
        cx.cluster_id(provider).may_prove_to_be(cx.cluster_id(&instance.provider))
    })
}

/// Looks for an object whose name is generated, as from a `random_id` in its module. Renaming the
/// module call makes that name unknown, so only the address and parts of the name can match.
fn by_module_move(cx: &RootContext<'_>, state: &StateIndex, query: &Query<'_>) -> StateMatch {
    let instance = &query.desired.instance;
    if instance.address.module.is_root() {
        return StateMatch::NotInState;
    }

    let evaluation = cx.evaluation();
    let mut matches = Vec::new();
    for object in &state.objects {
        if let Some(module) =
            ModuleMove::between(&object.address, &instance.address, &state.objects, evaluation)
            && keeps_instance(&module)
            && !is_forgotten(evaluation, object)
            && object.object_ref.as_ref().is_some_and(|applied| may_be_named(query, applied))
            && may_share_cluster(cx, object, instance)
        {
            let (from, module) = (Box::new(object.address.clone()), Some(Box::new(module)));
            matches.push(StateMatch::Renamed { from, is_forgotten: false, module });
        }
    }
    if matches.len() == 1 { matches.remove(0) } else { StateMatch::NotInState }
}

/// Another key most often means another instance, and here no name can tell otherwise.
fn keeps_instance(module: &ModuleMove) -> bool {
    let (Some(old), Some(new)) = (module.from.0.last(), module.to.0.last()) else { return false };
    old.key == new.key || old.key == InstanceKey::None
}

/// Whether the kind, the namespace and the two ends of the name agree, as far as they are known.
fn may_be_named(query: &Query<'_>, applied: &ObjectRef) -> bool {
    let namespace = query.body.at_dotted("metadata.namespace").and_then(Json::as_str);
    let name = query.body.at_dotted("metadata.name").and_then(Json::as_str);
    let (prefix, suffix) = known_ends_of_name(query);
    query.desired.gvk.as_ref().is_ok_and(|gvk| applied.gvk.is(&gvk.group, &gvk.kind))
        && namespace.is_none_or(|namespace| applied.namespace.as_deref() == Some(namespace))
        && name.is_none_or(|name| applied.name == name)
        && applied.name.starts_with(prefix)
        && applied.name.ends_with(suffix)
}

/// The text before the first unknown part of the name, and the text after the last.
fn known_ends_of_name<'a>(query: &Query<'a>) -> (&'a str, &'a str) {
    let metadata = query.desired.written.get("metadata");
    if let Some(name) = metadata.and_then(|metadata| metadata.get("name")?.as_text())
        && let Some(TextSource::Pieces(pieces)) = name.source.as_deref()
    {
        let unknown = pieces.iter().filter(|piece| piece.range.is_empty());
        let offsets: Vec<_> = unknown.map(|piece| piece.range.start as usize).collect();
        let prefix = offsets.first().and_then(|offset| name.text.get(..*offset));
        let suffix = offsets.last().and_then(|offset| name.text.get(*offset..));
        return (prefix.unwrap_or_default(), suffix.unwrap_or_default());
    }
    let prefix = query.body.at_dotted("metadata.generateName").and_then(Json::as_str);
    (prefix.unwrap_or_default(), "")
}
