//! The targets of the objects that apply deletes and that the configuration no longer has.

use std::sync::Arc;

use kubetf_chart::manifest::{self, ManifestObject};
use kubetf_hcl::{Address, ProviderAddress};
use kubetf_kubernetes::{Live, ObjectRef};
use kubetf_provider::helm::{self, Installed, Release};

use super::of_object::{TargetBuilder, Version};
use super::{Target, with_scope};
use crate::check::{CheckContext, Deletion};
use crate::installed::installed_ref;

pub(crate) fn of_deletions(cx: &CheckContext<'_>) -> Vec<Arc<Target>> {
    let deletions = cx.deletions();
    deletions.iter().flat_map(|deletion| of_deletion(cx, deletion)).map(Arc::new).collect()
}

fn of_deletion(cx: &CheckContext<'_>, deletion: &Deletion<'_>) -> Vec<Target> {
    let Deletion { object, object_ref, live, .. } = deletion;
    let Some(provider) = cx.provider_of(object).filter(|_| object.is_whole()) else {
        return Vec::new();
    };
    let address = &object.address;
    if helm::is_release(&object_ref.gvk) {
        return of_uninstall(address, provider, object_ref, &cx.installed(provider, object_ref));
    }

    let body = match live {
        Live::Present(live) => Some(live.body.clone()),
        _ => kubetf_provider::body_in_state(&address.resource_type, &object.state),
    };
    let is_sensitive = object.has_sensitive_name();
    let before = Version {
        gvk: &object_ref.gvk,
        object_ref: Some(with_scope(ObjectRef::clone(object_ref), "default")),
        body: &body.unwrap_or_default(),
    };
    TargetBuilder { address, provider, is_sensitive }.build(Some(before), None)
}

/// Lists the objects that an upgrade drops, and those of a release that apply replaces.
pub(super) fn of_release(release: &Release) -> Vec<Target> {
    let Some(name) = &release.name else { return Vec::new() };
    let (address, provider) = (&release.instance().address, &release.instance().provider);

    let mut targets = Vec::new();
    for (old, _) in release.dropped_objects().into_iter().filter(|(_, is_certain)| *is_certain) {
        let is_sensitive = old.name().is_some_and(|name| release.secrets().occur_in(name));
        let builder = TargetBuilder { address, provider, is_sensitive };
        let mut dropped = of_installed_object(&builder, name, old);
        if let Some(first) = dropped.first_mut() {
            first.new_name = release.successor_of(old).map(Into::into);
        }
        targets.append(&mut dropped);
    }
    if let (Some(former), Some(state)) = (&release.inputs.former, release.inputs.state.instance())
        && let Some((former_name, _)) = kubetf_provider::object_in_state(address, state)
    {
        targets.extend(of_uninstall(address, provider, &former_name, former));
    }
    targets
}

fn of_uninstall(
    address: &Address,
    provider: &ProviderAddress,
    release: &ObjectRef,
    installed: &Installed,
) -> Vec<Target> {
    let Some(stored) = installed.current() else { return Vec::new() };
    let builder = TargetBuilder { address, provider, is_sensitive: false };
    stored.objects.iter().flat_map(|old| of_installed_object(&builder, release, old)).collect()
}

fn of_installed_object(
    builder: &TargetBuilder<'_>,
    release: &ObjectRef,
    object: &ManifestObject,
) -> Vec<Target> {
    match installed_ref(None, release, object) {
        Some(name) if !manifest::is_kept(&object.body) => {
            let before =
                Version { gvk: &name.gvk, object_ref: Some(name.clone()), body: &object.body };
            builder.build(Some(before), None)
        }
        _ => Vec::new(),
    }
}
