//! One face for the three resource families.

use std::collections::BTreeSet;
use std::sync::Arc;

use kubetf_hcl::{Address, Evaluation, Instance, ModulePath, ProviderAddress, ResourceMode, Value};
use kubetf_kubernetes::{ApiResource, FieldPath, Json, LiveObject, ObjectRef};
use smol_str::SmolStr;

use crate::desired::{DesiredObject, Family, PreparedObject};
use crate::planned_change::{DiffCause, FieldDiff, PlannedChange};
use crate::state::{InstanceState, State};
use crate::{arguments, kubectl, manifest, typed, untyped};

const MANIFEST: &str = "kubernetes_manifest";
const KUBECTL: &str = "kubectl_manifest";

/// Whether resources of this type are Kubernetes objects, or parts of one.
pub fn handles(resource_type: &str) -> bool {
    resource_type == MANIFEST || resource_type == KUBECTL || typed::handles(resource_type)
}

/// For a type that puts objects into a cluster, and that kubetf does not read: why not.
pub fn why_unread(resource_type: &str) -> Option<&'static str> {
    if resource_type == "helm_release" {
        return Some("Helm charts are not read, so the release's objects are not checked");
    }
    let is_kubernetes =
        resource_type.starts_with("kubernetes_") || resource_type.starts_with("kubectl_");
    (is_kubernetes && !handles(resource_type)).then_some("kubetf does not know this resource type")
}

/// Whether plan fails on a `moved` block that takes the state's entry from one type to the other.
pub fn refuses_move(from: &str, to: &str, provider_version: typed::ProviderVersion) -> bool {
    from != to && handles(to) && (to == KUBECTL || typed::has_known_quirks(provider_version))
}

/// `None` for what is not a Kubernetes object.
pub fn desire(
    instance: &Arc<Instance>,
    provider_version: Option<(u32, u32)>,
) -> Option<DesiredObject> {
    match instance.address.resource_type.as_str() {
        _ if instance.address.mode == ResourceMode::Data => None,
        MANIFEST => Some(manifest::desire(instance)),
        KUBECTL => Some(kubectl::desire(instance)),
        other => typed::handles(other).then(|| typed::desire(instance, provider_version)),
    }
}

pub fn prepare(desired: &DesiredObject, kind: Option<&ApiResource>) -> PreparedObject {
    match desired.family {
        Family::Manifest => manifest::prepare(desired, kind),
        Family::Kubectl => kubectl::prepare(desired, kind),
        Family::Typed | Family::Partial => typed::prepare(desired, kind),
    }
}

/// The live object that an apply would meet.
pub struct PlanInput<'a> {
    pub kind: Option<&'a ApiResource>,
    pub live: &'a LiveObject,
    pub state: Option<&'a InstanceState>,
    /// The state is known not to hold the object, and this apply imports or adopts it.
    pub adopts: bool,
    pub provider: Option<&'a kubetf_hcl::evaluation::Provider>,
}

pub fn forecast(
    desired: &DesiredObject,
    prepared: &PreparedObject,
    update: &PlanInput<'_>,
) -> PlannedChange {
    match desired.family {
        Family::Manifest => manifest::forecast(desired, prepared, update),
        Family::Kubectl => kubectl::forecast(desired, prepared, update),
        Family::Typed | Family::Partial => {
            typed::forecast(desired, prepared, update.state, update.live, update.provider)
        }
    }
}

/// How the configuration differs from what was last applied, whatever the cluster holds.
pub fn edits(
    desired: &DesiredObject,
    prepared: &PreparedObject,
    kind: Option<&ApiResource>,
    recorded: &InstanceState,
) -> Vec<FieldDiff> {
    let applied = match desired.family {
        Family::Manifest => manifest::applied(prepared, recorded, kind),
        Family::Kubectl => kubectl::applied(recorded, kind),
        Family::Typed | Family::Partial => typed::applied(desired, recorded),
    };
    let Some(applied) =
        applied.filter(|applied| applied.as_map().is_some() && *applied != prepared.object)
    else {
        return Vec::new();
    };
    let live = LiveObject { body: untyped::as_stored(&applied, kind) };
    let update =
        PlanInput { kind, live: &live, state: Some(recorded), adopts: false, provider: None };
    let mut differences = forecast(desired, prepared, &update).diffs;
    differences.retain(|difference| difference.cause == DiffCause::Edited);
    differences
}

/// Whether `ignore_changes` keeps a change to the object's name, namespace, kind or version out of
/// the plan.
pub fn ignores_changes(desired: &DesiredObject, path: &FieldPath) -> bool {
    let instance = &desired.instance;
    match desired.family {
        Family::Manifest => {
            manifest::ignored_paths(instance).any(|ignored| path.starts_with(&ignored))
        }
        Family::Kubectl => kubectl::ignores(instance, "yaml_body"),
        Family::Typed | Family::Partial => typed::ignores_identity(desired, path),
    }
}

/// Whether a Secret's live data may differ from the configured data without a plan showing it.
pub fn leaves_secret_data(desired: &DesiredObject) -> bool {
    let instance = &desired.instance;
    let is_data = |name: &str| matches!(name, "data" | "binary_data" | "stringData");
    let lists_data = |argument| {
        let entries = instance.body.get(argument).and_then(arguments::strings).unwrap_or_default();
        entries.iter().any(|entry| entry.split(['.', '[']).next().is_some_and(is_data))
    };
    let ignores_data = instance.lifecycle.ignore_changes.iter().any(|steps| {
        let path = manifest::field_path(steps);
        let mut keys =
            path.0.iter().filter_map(|step| step.as_key()).skip_while(|key| *key == "manifest");
        keys.next().is_none_or(|key| is_data(key) || matches!(key, "yaml_body" | "yaml_incluster"))
    });
    let is_write_only = ["data_wo", "binary_data_wo"]
        .iter()
        .any(|name| arguments::non_null(&instance.body, name).is_some());
    ignores_data || is_write_only || lists_data("computed_fields") || lists_data("ignore_fields")
}

/// Whether a new `apiVersion` replaces the object.
pub fn pins_version(desired: &DesiredObject) -> bool {
    match desired.family {
        Family::Manifest => true,
        Family::Kubectl => {
            arguments::flag(&desired.instance.body, "upgrade_api_version") == Some(false)
        }
        Family::Typed | Family::Partial => false,
    }
}

/// Whether `force_new` is set, or may be.
pub fn may_replace_on_any_edit(desired: &DesiredObject) -> bool {
    desired.family == Family::Kubectl
        && arguments::flag(&desired.instance.body, "force_new") != Some(false)
}

/// The name under which the resource's writes appear in `managedFields`.
pub fn field_manager(desired: &DesiredObject) -> SmolStr {
    match desired.family {
        Family::Manifest => manifest::field_manager(&desired.instance).0,
        Family::Kubectl => kubectl::field_manager(&desired.instance).0,
        Family::Typed | Family::Partial => typed::field_manager(desired),
    }
}

pub fn applies_server_side(desired: &DesiredObject) -> bool {
    match desired.family {
        Family::Manifest | Family::Partial => true,
        Family::Kubectl => kubectl::is_server_side(&desired.instance),
        Family::Typed => false,
    }
}

/// Whether creating the resource succeeds though the object exists.
pub fn adopts(resource_type: &str) -> bool {
    resource_type == KUBECTL || typed::adopts(resource_type)
}

/// Whether destroying the resource deletes the object.
pub fn deletes(resource_type: &str, recorded: &InstanceState) -> bool {
    match resource_type {
        KUBECTL => recorded.attributes.get("apply_only") != Some(&Json::Bool(true)),
        other => !typed::adopts(other),
    }
}

/// The object that a state holds at an address, and its UID if that is recorded.
pub fn recorded_object(
    address: &Address,
    recorded: &InstanceState,
) -> Option<(ObjectRef, Option<SmolStr>)> {
    match address.resource_type.as_str() {
        _ if address.mode == ResourceMode::Data => None,
        MANIFEST => Some((manifest::recorded_object(recorded)?, None)),
        KUBECTL => kubectl::recorded_object(recorded),
        other => typed::recorded_object(other, recorded),
    }
}

/// The object as the state last saw it.
pub fn recorded_body(resource_type: &str, recorded: &InstanceState) -> Option<Json> {
    match resource_type {
        MANIFEST => manifest::recorded_body(recorded).cloned(),
        KUBECTL => kubectl::applied(recorded, None),
        other => typed::recorded_body(other, recorded),
    }
}

/// The object as it was configured at the last apply. A typed resource's state does not tell.
pub fn applied_configuration(resource_type: &str, recorded: &InstanceState) -> Option<Json> {
    match resource_type {
        MANIFEST => recorded
            .attributes
            .get("manifest")
            .filter(|manifest| manifest.as_map().is_some())
            .cloned(),
        KUBECTL => kubectl::applied(recorded, None),
        _ => None,
    }
}

/// The object that an `import` block names, for a family that replaces it if it is not `target`.
pub fn imported(desired: &DesiredObject, id: &Value, target: &ObjectRef) -> Option<ObjectRef> {
    match desired.family {
        Family::Typed => typed::imported(id, target),
        Family::Kubectl => kubectl::imported(id, target),
        Family::Manifest | Family::Partial => None,
    }
}

/// The object that an import's ID names. For a `kubernetes_manifest` it is `None` unless that is
/// `target`.
pub fn named_by_import(
    desired: &DesiredObject,
    id: &Value,
    target: &ObjectRef,
) -> Option<ObjectRef> {
    if desired.family != Family::Manifest {
        return imported(desired, id, target);
    }
    let own = import_id(desired, target)?;
    let parts: BTreeSet<_> = id.as_str().filter(|_| !id.contains_sensitive())?.split(',').collect();
    (parts == own.split(',').collect()).then(|| target.clone())
}

/// `None` where the type cannot be imported.
pub fn import_id(desired: &DesiredObject, object: &ObjectRef) -> Option<String> {
    let (api_version, kind, name) = (object.gvk.api_version(), &object.gvk.kind, &object.name);
    let namespace = |prefix: &str| {
        object.namespace.as_ref().map(|name| format!("{prefix}{name}")).unwrap_or_default()
    };
    match desired.family {
        Family::Manifest => Some(format!(
            "apiVersion={api_version},kind={kind}{},name={name}",
            namespace(",namespace=")
        )),
        Family::Kubectl => Some(format!("{api_version}//{kind}//{name}{}", namespace("//"))),
        Family::Typed | Family::Partial => typed::import_id(desired, object),
    }
}

/// The provider configurations that Kubernetes resources use, in the configuration or only in the
/// state.
pub fn in_use(evaluation: &Evaluation, state: Option<&State>) -> BTreeSet<ProviderAddress> {
    let mut used = evaluation.used_providers.clone();
    let held = state.into_iter().flat_map(State::sample);
    for (address, recorded) in held.filter(|(address, _)| address.mode == ResourceMode::Managed) {
        if !used.iter().any(|provider| may_have_made(provider, address, recorded))
            && handles(&address.resource_type)
        {
            used.insert(implied_provider(evaluation, address, recorded));
        }
    }
    used
}

/// Whether the state's entry could belong to this provider configuration.
pub fn may_have_made(
    provider: &ProviderAddress,
    address: &Address,
    recorded: &InstanceState,
) -> bool {
    let in_scope = address.module.0.iter().map(|step| &step.name).take(provider.module.0.len());
    provider.alias == recorded.provider_alias
        && provider.source.ends_with("kubectl") == (address.resource_type == KUBECTL)
        && in_scope.eq(provider.module.0.iter().map(|step| &step.name))
}

fn implied_provider(
    evaluation: &Evaluation,
    address: &Address,
    recorded: &InstanceState,
) -> ProviderAddress {
    let mut written = evaluation.providers.iter().map(|provider| &provider.address);
    written.find(|provider| may_have_made(provider, address, recorded)).cloned().unwrap_or_else(
        || {
            let name = if address.resource_type == KUBECTL { "kubectl" } else { "kubernetes" };
            let (module, alias) = (ModulePath::default(), recorded.provider_alias.clone());
            ProviderAddress {
                module,
                name: name.into(),
                alias,
                source: format!("hashicorp/{name}").into(),
            }
        },
    )
}
