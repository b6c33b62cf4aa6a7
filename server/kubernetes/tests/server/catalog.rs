//! Tests discovery and schemas, both from a server and embedded.

use std::sync::Arc;

use kubetf_kubernetes::catalog::DiscoveredResource;
use kubetf_kubernetes::{Catalog, Gvk, KindLookup, deprecation};

use crate::api::Api;

/// Verbs and short names are not saved, since only `import` needs them and it asks a cluster.
fn saved_part(resource: &DiscoveredResource) -> (&Gvk, &str, bool, bool) {
    (&resource.gvk, &resource.plural, resource.namespaced, resource.has_status)
}

#[test]
fn the_embedded_catalog_matches_the_servers() {
    let Some(api) = Api::open("catalog") else { return };
    let gvk = Gvk::new("apps/v1", "Deployment");
    let live = api.load(&gvk).unwrap();
    let builtin = Catalog::builtin();
    for resource in builtin.discovered_resources() {
        assert_eq!(
            live.discovered_resource(&resource.gvk).map(saved_part),
            Some(saved_part(resource))
        );
        assert!(!builtin.api_resource(&resource.gvk).unwrap().is_custom, "{resource:?}");
    }
    for resource in live.discovered_resources() {
        if let Some(deprecation) = deprecation::lookup(&resource.gvk) {
            assert!(!deprecation.is_removed_in(builtin.minor_version().unwrap()), "{resource:?}");
        }
    }

    let published = live.api_resource(&gvk).unwrap();
    let embedded = builtin.api_resource(&gvk).unwrap();
    assert!(published.schema.property("spec").unwrap().description.is_some());
    assert!(published.schema.property_names().eq(embedded.schema.property_names()));
}

#[test]
fn reads_an_older_servers_discovery_and_keeps_what_has_not_changed() {
    let Some(api) = Api::open("discovery") else { return };
    let gvk = Gvk::new("batch/v1", "Job");
    let resource_list = api.get_text("/apis/batch/v1");
    let mut catalog = Catalog::discover(&[resource_list.as_bytes()], None).unwrap();
    let [discovered, builtin] =
        [&catalog, Catalog::builtin()].map(|it| it.discovered_resource(&gvk));
    assert_eq!(discovered.map(saved_part), builtin.map(saved_part));
    assert!(discovered.unwrap().can_be_listed);
    assert!(matches!(catalog.lookup(&gvk), KindLookup::SchemaPending));

    catalog.add_schemas("batch/v1", api.get_text("/openapi/v3/apis/batch/v1").as_bytes()).unwrap();
    let again = Catalog::discover(&[resource_list.as_bytes()], Some(&catalog)).unwrap();
    assert!(Arc::ptr_eq(&catalog.api_resource(&gvk).unwrap(), &again.api_resource(&gvk).unwrap()));

    let saved = Catalog::load(&catalog.save().unwrap()).unwrap();
    assert!(
        saved
            .discovered_resources()
            .map(saved_part)
            .eq(catalog.discovered_resources().map(saved_part))
    );
    assert!(saved.api_resource(&gvk).unwrap().schema.description.is_some());
}

#[test]
fn reads_saved_schemas_of_this_version_and_no_later() {
    let saved = include_str!("saved-schemas-v1.json");
    let catalog = Catalog::load(saved).unwrap();
    let resource = catalog.api_resource(&Gvk::new("example.com/v1", "Shelf")).unwrap();
    assert!(resource.is_custom && resource.schema.property("days").is_some());

    let newer = Catalog::load(r#"{"version": 2, "other": []}"#).unwrap_err();
    assert_eq!(newer.to_string(), "format version 2 is newer than this kubetf can read");
}

#[test]
fn says_why_a_kind_is_not_found() {
    let stale = r#"{"items": [{
        "metadata": {"name": "metrics.k8s.io"},
        "versions": [{"version": "v1", "freshness": "Stale"}]
    }]}"#;
    let down = Catalog::discover(&[stale.as_bytes()], None).unwrap();
    assert!(matches!(
        down.lookup(&Gvk::new("metrics.k8s.io/v1", "PodMetrics")),
        KindLookup::Unavailable(_)
    ));

    let mut catalog = Catalog::builtin().as_ref().clone();
    catalog.mark_schemas_unavailable("batch/v1", "timed out");
    for (api_version, kind, expected) in [
        ("v1", "configmap", r#"UnknownKind { nearest: Some("ConfigMap") }"#),
        (
            "autoscaling/v2beta2",
            "HorizontalPodAutoscaler",
            r#"UnservedVersion { served: ["autoscaling/v2", "autoscaling/v1"] }"#,
        ),
        (
            "extensions/v1beta1",
            "Ingress",
            r#"UnservedVersion { served: ["networking.k8s.io/v1"] }"#,
        ),
        ("example.com/v1", "Service", "UnknownGroup"),
        ("batch/v1", "Job", r#"Unavailable("timed out")"#),
    ] {
        assert_eq!(format!("{:?}", catalog.lookup(&Gvk::new(api_version, kind))), expected);
    }
}
