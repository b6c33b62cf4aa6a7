//! Which schema an object is held to: the cluster's, else a CRD's in the configuration, else a
//! built-in one.

use std::sync::Arc;

use kubetf_hcl::{Address, ByAddress};
use kubetf_kubernetes::{ApiResource, Catalog, Gvk, KindLookup, deprecation};
use kubetf_provider::{DesiredObject, Family};
use smol_str::{SmolStr, format_smolstr};

use crate::root::{Root, Site};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Resolution {
    pub kind: Option<ByAddress<ApiResource>>,
    /// Whether its kind is namespaced; known before its schema is.
    pub namespaced: Option<bool>,
    /// The bound cluster serves it.
    pub is_served: bool,
    /// The release that deprecations are judged by.
    pub minor: u32,
    pub trouble: Option<Trouble>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Trouble {
    /// Nothing can be said, for this reason.
    Unseen(SmolStr),
    UnknownKind {
        nearest: Option<SmolStr>,
        elsewhere: Option<SmolStr>,
    },
    Unserved {
        served: Vec<SmolStr>,
    },
    /// Only this resource brings the kind's CRD.
    DefinedHere(Address),
}

pub(crate) fn resolve(root: &Root<'_>, site: &Site<'_>, desired: &DesiredObject) -> Resolution {
    let catalog = site.catalog().unwrap_or_else(|| Catalog::builtin());
    let asked = root.world.options.kubernetes_minor;
    let minor = asked.or(catalog.minor_version()).unwrap_or_default();
    let mut resolution =
        Resolution { kind: None, namespaced: None, is_served: false, minor, trouble: None };
    let gvk = match &desired.gvk {
        Ok(gvk) => gvk,
        Err(why) => {
            return Resolution { trouble: Some(Trouble::Unseen(why.clone())), ..resolution };
        }
    };
    let resource = catalog.discovered_resource(gvk);
    resolution.is_served = resource.is_some() && site.catalog().is_some();
    let defined = root.outline.definitions.get(gvk);
    let (kind, trouble) = match (catalog.lookup(gvk), defined) {
        // kubernetes_manifest plans by the CRD that is live; the others meet the one that this
        // apply brings.
        (KindLookup::Found(kind), None) => (Some(kind), None),
        (KindLookup::Found(kind), _) if desired.family == Family::Manifest => (Some(kind), None),
        (KindLookup::SchemaPending | KindLookup::Unavailable(_), _) if resolution.is_served => {
            stand_in(root, catalog, gvk)
        }
        (_, Some((kind, definer))) => {
            let is_early = desired.family == Family::Manifest
                && site.catalog().is_some()
                && !resolution.is_served;
            (
                Some(kind.0.clone()),
                (is_early && desired.instance.existence_known)
                    .then(|| Trouble::DefinedHere(definer.clone())),
            )
        }
        (missing, None) => match saved(root, gvk).filter(|_| site.catalog().is_none()) {
            Some(kind) => (Some(kind), None),
            None => (None, Some(trouble(root, site, desired, gvk, missing))),
        },
    };
    let is_removed = asked
        .is_some_and(|minor| deprecation::lookup(gvk).is_some_and(|api| api.is_removed_in(minor)));
    let successor = || {
        deprecation::lookup(gvk)
            .and_then(|api| api.replacement)
            .map(SmolStr::from)
            .into_iter()
            .collect()
    };
    resolution.trouble = if is_removed && kind.is_some() {
        Some(Trouble::Unserved { served: successor() })
    } else {
        trouble
    };
    resolution.namespaced =
        kind.as_ref().map(|kind| kind.namespaced).or(resource.map(|resource| resource.namespaced));
    resolution.kind = kind.map(ByAddress);
    resolution
}

fn saved(root: &Root<'_>, gvk: &Gvk) -> Option<Arc<ApiResource>> {
    root.world.saved_api_resources.iter().find(|kind| kind.gvk == *gvk).cloned()
}

/// While the cluster's own schema is missing.
fn stand_in(
    root: &Root<'_>,
    catalog: &Catalog,
    gvk: &Gvk,
) -> (Option<Arc<ApiResource>>, Option<Trouble>) {
    let builtin = Catalog::builtin();
    // A newer cluster has fields that the built-in schemas lack.
    let builtin = (catalog.minor_version() <= builtin.minor_version())
        .then(|| builtin.api_resource(gvk))
        .flatten();
    match (
        builtin.or_else(|| root.outline.definitions.get(gvk).map(|(kind, _)| kind.0.clone())),
        catalog.lookup(gvk),
    ) {
        (Some(kind), _) => (Some(kind), None),
        (None, KindLookup::Unavailable(why)) => (None, Some(Trouble::Unseen(why))),
        (None, _) => {
            (None, Some(Trouble::Unseen("its schema has not come from the cluster yet".into())))
        }
    }
}

fn trouble(
    root: &Root<'_>,
    site: &Site<'_>,
    desired: &DesiredObject,
    gvk: &Gvk,
    missing: KindLookup,
) -> Trouble {
    let builtin = Catalog::builtin();
    let catalog = site.catalog().unwrap_or(builtin);
    let retirement = deprecation::lookup(gvk);
    let is_builtin_group = retirement.is_some()
        || builtin.discovered_resources().any(|resource| resource.gvk.group == gvk.group);
    let name = format_smolstr!("{} {}", gvk.api_version(), gvk.kind);
    let unseen =
        |why: &str| Trouble::Unseen(format_smolstr!("there is no schema for {name}: {why}"));
    let elsewhere = || {
        catalog
            .discovered_resources()
            .find(|other| other.gvk.kind == gvk.kind)
            .map(|other| other.gvk.api_version())
    };
    let found = match missing {
        KindLookup::Unavailable(why) => return unseen(&why),
        KindLookup::UnservedVersion { served } => Trouble::Unserved { served },
        _ if retirement.is_some() => Trouble::Unserved { served: Vec::new() },
        KindLookup::UnknownKind { nearest } => {
            Trouble::UnknownKind { nearest, elsewhere: elsewhere() }
        }
        _ => Trouble::UnknownKind { nearest: None, elsewhere: elsewhere() },
    };
    let is_misspelt = matches!(&found, Trouble::UnknownKind { nearest, elsewhere } if nearest.is_some() || elsewhere.is_some());
    if !(desired.instance.existence_known || is_builtin_group && is_misspelt) {
        return unseen("it may be switched off, as its `count` or `for_each` is unknown");
    }
    if site.catalog().is_some() {
        let supplier = (!is_builtin_group).then(|| root.hidden_supplier()).flatten();
        let remedy = "check again once the cluster has it, or offline with the CRD under `schemas` in kubetf.toml";
        return supplier.map_or(found, |supplier| {
            unseen(&format!("its CRD may come with {supplier}; {remedy}"))
        });
    }
    let minor = root.world.options.kubernetes_minor.or(builtin.minor_version()).unwrap_or_default();
    let is_sure = match (&found, retirement) {
        (_, Some(api)) => api.is_removed_in(minor),
        // A default server has no alpha or beta APIs to dump, and a later release has more kinds.
        _ if gvk.version.contains("alpha") || gvk.version.contains("beta") => false,
        (Trouble::Unserved { .. }, _) => true,
        _ => is_builtin_group && (is_misspelt || gvk.kind == "List"),
    };
    if is_sure {
        found
    } else {
        unseen("bind a cluster, or name its CRD or saved schemas in kubetf.toml")
    }
}
