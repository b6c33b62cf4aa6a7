//! Finds the schema for an object: the cluster's, else that of a CRD in the configuration or in
//! another unit, else a saved one, else one from the library, else a built-in one.

use std::sync::Arc;

use kubetf_chart::manifest::Role;
use kubetf_hcl::{Address, ByAddress};
use kubetf_kubernetes::{ApiResource, Catalog, Gvk, KindLookup, deprecation, releases};
use kubetf_provider::DesiredObject;
use kubetf_provider::helm::{self, Rendered};
use smol_str::{SmolStr, format_smolstr};

use crate::context::RootContext;
use crate::neighbours::{Neighbour, Topic};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SchemaLookup {
    pub api_resource: Option<ByAddress<ApiResource>>,
    /// Discovery tells the kind's scope before its schema has come.
    pub is_namespaced: Option<bool>,
    /// The bound cluster serves the kind.
    pub is_served: bool,
    /// The release of Kubernetes that deprecations are judged by.
    pub minor_version: u32,
    pub error: Option<Box<SchemaError>>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum SchemaError {
    /// Nothing can be said about the kind, for this reason.
    Unavailable(SmolStr),
    UnknownKind {
        nearest_kind: Option<SmolStr>,
        /// Another `apiVersion` has a kind of this name.
        other_api_version: Option<SmolStr>,
    },
    UnservedVersion {
        served: Vec<SmolStr>,
    },
    /// The chosen release is older than the first that serves the kind.
    TooNew {
        first: u32,
    },
    /// Plan needs the kind's CRD to be live, and only this resource brings it.
    CrdNotApplied(Address),
    /// The kind's CRD is not live, and this resource of another unit brings it.
    CrdInAnotherUnit(Neighbour),
}

type SchemaAndError = (Option<Arc<ApiResource>>, Option<SchemaError>);

pub(crate) fn look_up(cx: &RootContext<'_>, desired: &DesiredObject) -> SchemaLookup {
    let cluster = cx.catalog(&desired.instance.provider);
    let chosen_minor = cx.options().kubernetes_minor;
    let builtin = Catalog::builtin_for(chosen_minor);
    let catalog = cluster.unwrap_or(&builtin);
    let minor_version = chosen_minor.or(catalog.minor_version()).unwrap_or_default();
    let gvk = match &desired.gvk {
        Ok(gvk) => gvk,
        Err(why) => {
            return SchemaLookup {
                api_resource: None,
                is_namespaced: None,
                is_served: false,
                minor_version,
                error: Some(Box::new(SchemaError::Unavailable(why.clone()))),
            };
        }
    };

    if desired.release_config().is_some() {
        return SchemaLookup {
            api_resource: Some(ByAddress(helm::release_kind().clone())),
            is_namespaced: Some(true),
            is_served: cluster.is_some(),
            minor_version,
            error: None,
        };
    }
    let discovered = catalog.discovered_resource(gvk);
    let is_served = discovered.is_some() && cluster.is_some();
    let search = Search { cx, desired, gvk, catalog, is_bound: cluster.is_some(), is_served };
    let (api_resource, mut error) = search.find();
    if api_resource.is_some()
        && let Some(minor) = chosen_minor
        && let Some(deprecation) = deprecation::lookup(gvk)
        && deprecation.is_removed_in(minor)
    {
        let served = Vec::from_iter(deprecation.replacement.map(SmolStr::from));
        error = Some(SchemaError::UnservedVersion { served });
    }

    if cluster.is_none()
        && desired.instance.existence_known
        && let Some(minor) = chosen_minor
        && let Some(first) = releases::of_kind(gvk).and_then(|lifetime| lifetime.first)
        && minor < first
    {
        error = Some(SchemaError::TooNew { first });
    }
    let is_namespaced = match &api_resource {
        Some(api_resource) if !api_resource.has_known_scope() => None,
        Some(api_resource) => Some(api_resource.namespaced),
        None => discovered.map(|discovered| discovered.namespaced),
    };
    let api_resource = api_resource.map(ByAddress);
    SchemaLookup {
        api_resource,
        is_namespaced,
        is_served,
        minor_version,
        error: error.map(Box::new),
    }
}

struct Search<'a> {
    cx: &'a RootContext<'a>,
    desired: &'a DesiredObject,
    gvk: &'a Gvk,
    /// The cluster's catalog if it `is_bound`, and else the built-in one.
    catalog: &'a Catalog,
    is_bound: bool,
    is_served: bool,
}

impl Search<'_> {
    fn find(&self) -> SchemaAndError {
        let plans_with_live_schema = self.desired.plans_with_live_schema();
        match (self.catalog.lookup(self.gvk), self.cx.definition(self.gvk)) {
            (KindLookup::Found(found), None) => (Some(found), None),
            // Helm never updates a CRD from `crds/`.
            (KindLookup::Found(found), Some(definition))
                if plans_with_live_schema || definition.role == Some(Role::Crd) =>
            {
                (Some(found), None)
            }
            (KindLookup::SchemaPending | KindLookup::Unavailable(_), _) if self.is_served => {
                self.until_the_schema_comes()
            }
            (_, Some(definition)) => {
                // Helm builds all of a manifest before it creates any of it.
                let is_in_same_manifest = self.desired.rendered().is_some_and(Rendered::is_owned)
                    && definition.address == self.desired.instance.address
                    && definition.role == Some(Role::Owned);
                let fails_plan = (plans_with_live_schema || is_in_same_manifest)
                    && self.is_bound
                    && !self.is_served
                    && self.desired.instance.existence_known;
                let error = SchemaError::CrdNotApplied(definition.address.clone());
                (Some(definition.api_resource.0.clone()), fails_plan.then_some(error))
            }
            (missing, None) => self.outside_the_unit(missing),
        }
    }

    fn outside_the_unit(&self, missing: KindLookup) -> SchemaAndError {
        if let Some(definer) = self.neighbour(Topic::Definition(self.gvk.clone()))
            && let Some(api_resource) = &definer.resource.api_resource
        {
            let is_absent = self.is_bound
                && self.desired.instance.existence_known
                && !matches!(missing, KindLookup::Unavailable(_) | KindLookup::SchemaPending);
            let error = is_absent.then(|| SchemaError::CrdInAnotherUnit(definer.clone()));
            return (Some(api_resource.0.clone()), error);
        }
        if !self.is_bound
            && let Some(api_resource) = self.saved_or_from_library()
        {
            return (Some(api_resource), None);
        }
        // The object of a kind that the cluster may yet get is checked, though not compared.
        let error = self.explain(missing);
        let may_come = self.is_bound && matches!(error, SchemaError::Unavailable(_));
        (if may_come { self.saved_or_from_library() } else { None }, Some(error))
    }

    fn saved_or_from_library(&self) -> Option<Arc<ApiResource>> {
        let saved = self.cx.saved_api_resource(self.gvk);
        if saved.is_some() || self.is_builtin_group() {
            return saved;
        }
        self.cx.library_api_resource(self.gvk)
    }

    fn neighbour(&self, topic: Topic) -> Option<&Neighbour> {
        self.cx.neighbour(&self.desired.instance.provider, topic)
    }

    fn opaque_installer(&self) -> Option<String> {
        match self.cx.opaque_installer() {
            Some(own) => Some(own.to_owned()),
            None => self.neighbour(Topic::Installer).map(Neighbour::label),
        }
    }

    fn until_the_schema_comes(&self) -> SchemaAndError {
        let builtin = Catalog::builtin();
        // A newer cluster has fields that the built-in schemas lack.
        if self.catalog.minor_version() <= builtin.minor_version()
            && let Some(api_resource) = builtin.api_resource(self.gvk)
        {
            return (Some(api_resource), None);
        }
        if let Some(definition) = self.cx.definition(self.gvk) {
            return (Some(definition.api_resource.0.clone()), None);
        }
        let why = match self.catalog.lookup(self.gvk) {
            KindLookup::Unavailable(why) => why,
            _ => "its schema has not come from the cluster yet".into(),
        };
        (None, Some(SchemaError::Unavailable(why)))
    }

    /// A missing kind is an error only where nothing that kubetf cannot see could bring it.
    fn explain(&self, missing: KindLookup) -> SchemaError {
        // `helm template` says that it has every API that Helm was built with.
        if self.desired.rendered().is_some_and(Rendered::asks_for_its_api) {
            return self.unavailable("the chart asks whether the cluster serves it");
        }
        if !self.is_bound && releases::of_kind(self.gvk).is_some() {
            return self.unavailable("only a cluster of a release that serves it has one");
        }
        let error = match missing {
            KindLookup::Unavailable(why) => return self.unavailable(&why),
            KindLookup::UnservedVersion { served } => SchemaError::UnservedVersion { served },
            _ if deprecation::lookup(self.gvk).is_some() => {
                SchemaError::UnservedVersion { served: Vec::new() }
            }
            KindLookup::UnknownKind { nearest } => self.unknown_kind(nearest),
            _ => self.unknown_kind(None),
        };

        if !self.is_bound && !self.is_certain_offline(&error) {
            return self.unavailable(if self.is_builtin_group() {
                "bind a cluster, or name saved schemas in kubetf.toml"
            } else {
                "run `kubetf fetch`, bind a cluster, or name its CRD in kubetf.toml"
            });
        }
        if !self.desired.instance.existence_known && !self.is_misspelt_builtin(&error) {
            return self
                .unavailable("it may be switched off, as its `count` or `for_each` is unknown");
        }
        if self.is_bound
            && !self.is_builtin_group()
            && let Some(installer) = self.opaque_installer()
        {
            return self.unavailable(&format!(
                "its CRD may come with {installer}; check again once the cluster has it, or \
                 offline with the CRD under `schemas` in kubetf.toml"
            ));
        }
        error
    }

    fn is_certain_offline(&self, error: &SchemaError) -> bool {
        if let Some(deprecation) = deprecation::lookup(self.gvk) {
            let minor = self.cx.options().kubernetes_minor.or(Catalog::builtin().minor_version());
            return deprecation.is_removed_in(minor.unwrap_or_default());
        }
        // The built-in schemas come from a default server, which has no alpha or beta APIs.
        if self.gvk.version.contains("alpha") || self.gvk.version.contains("beta") {
            return false;
        }
        // Any other unknown kind may come from a later release.
        matches!(error, SchemaError::UnservedVersion { .. })
            || self.is_misspelt_builtin(error)
            || self.is_builtin_group() && self.gvk.kind == "List"
    }

    fn is_misspelt_builtin(&self, error: &SchemaError) -> bool {
        let SchemaError::UnknownKind { nearest_kind, other_api_version } = error else {
            return false;
        };
        (nearest_kind.is_some() || other_api_version.is_some()) && self.is_builtin_group()
    }

    fn is_builtin_group(&self) -> bool {
        let mut builtin = Catalog::builtin().discovered_resources();
        deprecation::lookup(self.gvk).is_some()
            || builtin.any(|resource| resource.gvk.group == self.gvk.group)
    }

    fn unknown_kind(&self, nearest_kind: Option<SmolStr>) -> SchemaError {
        let mut resources = self.catalog.discovered_resources();
        let same_name = resources.find(|other| other.gvk.kind == self.gvk.kind);
        let other_api_version = same_name.map(|other| other.gvk.api_version());
        SchemaError::UnknownKind { nearest_kind, other_api_version }
    }

    fn unavailable(&self, why: &str) -> SchemaError {
        let Gvk { kind, .. } = self.gvk;
        let api_version = self.gvk.api_version();
        SchemaError::Unavailable(format_smolstr!(
            "there is no schema for {api_version} {kind}: {why}"
        ))
    }
}
