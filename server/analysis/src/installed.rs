//! Finds a Helm release in a cluster's snapshot. A listing gives the names of the stored revisions,
//! and then only the one or two that matter are read.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use kubetf_chart::manifest::{self, ManifestObject};
use kubetf_chart::storage::{ALL_REVISIONS, DEPLOYED_REVISIONS, latest_revision, revision_ref};
use kubetf_hcl::{ByAddress, ProviderAddress};
use kubetf_kubernetes::snapshot::{CollectionRef, ConnectionStatus, ListingRef, Unobserved};
use kubetf_kubernetes::{Catalog, Gvk, Live, LiveObject, ObjectRef, Snapshot};
use kubetf_provider::helm::{self, Installed, Revision};
use rustc_hash::FxHashMap;
use smol_str::{SmolStr, format_smolstr};

use crate::context::RootContext;
use crate::targets;

impl RootContext<'_> {
    /// Gives what has been seen of a release, and has the provider's cluster asked for the rest.
    pub fn installed(&self, provider: &ProviderAddress, release: &ObjectRef) -> Installed {
        if let Some(base) = self.base() {
            return base.installed(provider, release);
        }
        match self.find_installed(provider, release) {
            Ok(installed) => installed,
            Err(why) => Installed::Unobserved(why),
        }
    }

    /// The objects that an uninstall deletes, as far as the installed release has been seen.
    pub fn deleted_on_uninstall(
        &self,
        provider: &ProviderAddress,
        release: &ObjectRef,
    ) -> Vec<ObjectRef> {
        let installed = self.installed(provider, release);
        let Some(stored) = installed.current() else { return Vec::new() };
        let catalog = self.catalog(provider);
        let deleted = stored.objects.iter().filter(|object| !manifest::is_kept(&object.body));
        deleted.filter_map(|object| installed_ref(catalog, release, object)).collect()
    }

    fn find_installed(
        &self,
        provider: &ProviderAddress,
        release: &ObjectRef,
    ) -> Result<Installed, Unobserved> {
        if self.clusters().connection(provider).is_none() {
            return Err(Unobserved::Offline);
        }
        let block = self.provider(provider).map(AsRef::as_ref);
        let storage = helm::storage_kind(block, &self.options().helm)
            .map_err(|why| Unobserved::Refused(why.into()))?;
        let revision = |selector| {
            let listing = listing_of(&storage, release, selector);
            self.request_listing(provider, &listing);
            let snapshot = self.clusters().snapshot(provider).ok_or(Unobserved::Offline)?;
            let number = latest_in(snapshot, &listing, release)?;
            number.map(|number| self.revision(provider, &storage, release, number)).transpose()
        };

        let Some(latest) = revision(ALL_REVISIONS)? else { return Ok(Installed::Absent) };
        let deployed =
            if latest.stored.is_deployed() { None } else { revision(DEPLOYED_REVISIONS)? };
        Ok(Installed::Present { current: deployed.unwrap_or_else(|| latest.clone()), latest })
    }

    fn revision(
        &self,
        provider: &ProviderAddress,
        storage: &Gvk,
        release: &ObjectRef,
        number: u64,
    ) -> Result<Revision, Unobserved> {
        let stored = revision_ref(storage, release, number);
        match self.live(provider, &stored) {
            Live::Present(object) => self.revisions().decode(release, object).map_err(|why| {
                Unobserved::Refused(format_smolstr!("{stored} cannot be read: {why}"))
            }),
            Live::Absent => {
                Err(Unobserved::Refused(format_smolstr!("{stored} has just been deleted")))
            }
            Live::Unobserved(why) => Err(why),
        }
    }
}

/// Names an object of a release's stored manifest as the cluster does. Gives `None` if the cluster
/// does not serve its kind.
pub(crate) fn installed_ref(
    catalog: Option<&Catalog>,
    release: &ObjectRef,
    object: &ManifestObject,
) -> Option<ObjectRef> {
    let gvk = object.gvk()?;
    let is_namespaced = match catalog {
        Some(catalog) => catalog.discovered_resource(&gvk)?.namespaced,
        None => targets::is_namespaced(&gvk),
    };
    let namespace = object.namespace().or(release.namespace.as_deref()).filter(|_| is_namespaced);
    Some(ObjectRef { gvk, namespace: namespace.map(Into::into), name: object.name()?.into() })
}

pub(crate) fn listing_of(storage: &Gvk, release: &ObjectRef, selector: &'static str) -> ListingRef {
    let collection = CollectionRef { gvk: storage.clone(), namespace: release.namespace.clone() };
    ListingRef { collection, selector: SmolStr::new_static(selector) }
}

/// Gives the number of the release's latest revision in a listing, if it has any there.
pub(crate) fn latest_in(
    snapshot: &Snapshot,
    listing: &ListingRef,
    release: &ObjectRef,
) -> Result<Option<u64>, Unobserved> {
    match snapshot.listings.get(listing) {
        Some(Ok(names)) => Ok(latest_revision(names, &release.name)),
        Some(Err(why)) => {
            Err(Unobserved::Refused(format_smolstr!("Helm's releases cannot be listed: {why}")))
        }
        None if matches!(snapshot.connection, ConnectionStatus::Failed(_)) => {
            Err(Unobserved::Offline)
        }
        None => Err(Unobserved::Pending),
    }
}

type Decoded = FxHashMap<ByAddress<LiveObject>, Result<Revision, String>>;

/// The revisions that have been decoded, by the live object that holds each.
#[derive(Clone, Default)]
pub(crate) struct Revisions(Arc<Mutex<Decoded>>);

impl Revisions {
    fn decode(&self, release: &ObjectRef, object: Arc<LiveObject>) -> Result<Revision, String> {
        let key = ByAddress(object);
        if let Some(known) = self.lock().get(&key) {
            return known.clone();
        }
        // Other threads go on meanwhile, and all of them must end up with the same revision.
        let decoded = Revision::decode(release, &key.body);
        self.lock().entry(key).or_insert(decoded).clone()
    }

    /// Forgets the revisions that no snapshot has any more.
    pub fn prune(&self) {
        self.lock().retain(|object, _| Arc::strong_count(&object.0) > 1);
    }

    fn lock(&self) -> MutexGuard<'_, Decoded> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Revisions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Revisions").finish_non_exhaustive()
    }
}
