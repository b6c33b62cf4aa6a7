//! The getters through which a check follows a reference.

use kubetf_kubernetes::references::{Selectable, Selector};
use kubetf_kubernetes::snapshot::{CollectionRef, ConnectionStatus, ListingRef, Unobserved};
use kubetf_kubernetes::{Gvk, Live, ObjectRef, mistyped, nearest};
use smol_str::{SmolStr, ToSmolStr};

use super::CheckContext;
use crate::object::Object;
use crate::object_index::Identity;
use crate::targets::Target;

/// A guess is not worth comparing a name with more objects than this.
const MAX_SIBLINGS_FOR_A_GUESS: usize = 200;

impl<'a> CheckContext<'a> {
    /// The unit's targets with this name, where `user` may find them. They are in no particular
    /// order.
    pub fn targets_named(&self, name: &ObjectRef, user: &Object) -> Vec<&'a Target> {
        let named = self.inputs.objects.targets().named(Identity::of(name), self.recorder());
        named.filter(|target| self.may_reach(user, target)).collect()
    }

    /// The unit's targets that a selector of `user` chooses among, in no particular order.
    pub fn targets_in_scope(&self, selector: &Selector, user: &Object) -> Vec<&'a Target> {
        let mut targets = self.inputs.objects.targets().in_scope_of(selector, self.recorder());
        targets.retain(|target| self.may_reach(user, target));
        targets
    }

    /// Whether the target is known to be in the cluster of `user`.
    pub fn shares_cluster(&self, user: &Object, target: &Target) -> bool {
        let provider = &user.instance().provider;
        *provider == target.provider
            || self.cluster_id(provider) == self.cluster_id(&target.provider)
    }

    /// A provider that is not bound may well go to the same cluster.
    fn may_reach(&self, user: &Object, target: &Target) -> bool {
        self.shares_cluster(user, target) || !self.cluster_id(&target.provider).is_known()
    }

    /// Whether an operator may make this Secret, under a name that is unknown.
    pub fn may_be_produced(&self, name: &ObjectRef) -> bool {
        name.gvk.is("", "Secret")
            && self
                .inputs
                .objects
                .targets()
                .unnamed_products(self.recorder())
                .any(|product| product.namespace.is_none() || product.namespace == name.namespace)
    }

    /// The name that may have been meant, among the objects of that kind in that namespace.
    pub fn nearest_name(&self, missing: &ObjectRef) -> Option<SmolStr> {
        let names = self.sibling_names(missing);
        self.inputs
            .searches
            .nearest_name(Identity::of(missing), || nearest(&missing.name, names).map(Into::into))
    }

    /// Like [`Self::nearest_name`], for a name that may well be right.
    pub fn mistyped_name(&self, name: &ObjectRef) -> Option<&'a str> {
        let names = self.sibling_names(name).take(MAX_SIBLINGS_FOR_A_GUESS);
        likely_meant(&name.name, names)
    }

    fn sibling_names(&self, name: &ObjectRef) -> impl Iterator<Item = &'a str> + use<'a> {
        let siblings = self.inputs.objects.targets().siblings(&Identity::of(name), self.recorder());
        siblings
            .filter(|target| target.is_created() && !target.is_sensitive)
            .filter_map(|target| Some(target.object_ref.as_ref()?.name.as_str()))
    }

    /// Gives what has been seen of the object that a reference names, in any version of its API.
    pub fn live_target(&self, name: &ObjectRef, user: &Object) -> Live {
        let provider = &user.instance().provider;
        let served = self.catalog(provider).and_then(|catalog| {
            catalog.discovered_resource(&name.gvk).or_else(|| {
                let mut all = catalog.discovered_resources();
                all.find(|other| other.gvk.is(&name.gvk.group, &name.gvk.kind))
            })
        });
        let gvk = served.map_or(&name.gvk, |served| &served.gvk).clone();
        self.live(provider, &ObjectRef { gvk, ..name.clone() })
    }

    /// Whether a selector matches anything live, apart from `known` and their pods. A workload that
    /// is scaled to zero has no pods, so its own labels count too.
    pub fn selects_other_live_objects(
        &self,
        selector: &Selector,
        user: &Object,
        known: &[&Target],
    ) -> Result<bool, Unobserved> {
        let provider = &user.instance().provider;
        let snapshot = self.clusters().snapshot(provider).ok_or(Unobserved::Offline)?;
        let namespaces = match &selector.namespaces {
            Some(namespaces) => namespaces.iter().cloned().map(Some).collect(),
            None => vec![None],
        };
        let kinds: &[_] = match selector.selects {
            Selectable::Pods => {
                &[("v1", "Pod"), ("apps/v1", "Deployment"), ("apps/v1", "StatefulSet")]
            }
            Selectable::Services => &[("v1", "Service")],
        };

        let mut result = Ok(false);
        for (api_version, kind) in kinds {
            for namespace in &namespaces {
                let gvk = Gvk::new(api_version, kind);
                let collection = CollectionRef { gvk, namespace: namespace.clone() };
                let listing = ListingRef { collection, selector: selector.to_smolstr() };
                self.request_listing(provider, &listing);
                let is_other = |name: &SmolStr| !known.iter().any(|own| is_of(own, kind, name));
                result = match snapshot.listings.get(&listing) {
                    _ if result == Ok(true) => continue,
                    Some(Ok(names)) if names.iter().any(is_other) => Ok(true),
                    Some(Ok(_)) => continue,
                    Some(Err(why)) => Err(Unobserved::Refused(why.clone())),
                    None if matches!(snapshot.connection, ConnectionStatus::Failed(_)) => {
                        Err(Unobserved::Offline)
                    }
                    None => Err(Unobserved::Pending),
                };
            }
        }
        result
    }
}

/// Whether a live object is the target, or one of its pods.
fn is_of(target: &Target, kind: &str, name: &str) -> bool {
    let rest = target.object_ref.as_ref().and_then(|own| name.strip_prefix(own.name.as_str()));
    rest.is_some_and(|rest| rest.is_empty() || kind == "Pod" && rest.starts_with('-'))
}

/// Finds the name of which this one is a slip of the keyboard. Names that differ in a number or in
/// a suffix of one letter are often siblings, such as `db-1` and `db-2`.
pub(crate) fn likely_meant<'a>(
    name: &str,
    names: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let stem = |name: &str| {
        let words = name.split(|c: char| !c.is_alphabetic());
        words.filter(|word| word.len() > 1).collect::<String>()
    };
    mistyped(name, names).filter(|meant| {
        stem(meant) != stem(name) || kubetf_kubernetes::eq_ignoring_style(meant, name)
    })
}
