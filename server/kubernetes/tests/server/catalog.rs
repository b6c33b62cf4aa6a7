//! Discovery and schemas, live and embedded.

use std::sync::Arc;

use kubetf_kubernetes::{Catalog, Gvk, Lookup, lifecycle};

use crate::api::Api;

#[test]
fn the_embedded_catalog_is_the_servers() {
    let Some(api) = Api::open("catalog") else { return };
    let gvk = Gvk::new("apps/v1", "Deployment");
    let (live, builtin) = (api.load(&gvk).unwrap(), Catalog::builtin());
    assert!(builtin.resources().all(|resource| live.resource(&resource.gvk) == Some(resource)));
    assert!(builtin.resources().all(|resource| builtin.kind(&resource.gvk).is_some_and(|kind| !kind.is_custom)));
    assert!(
        live.resources().all(|it| lifecycle::of(&it.gvk).is_none_or(|it| !it.is_removed_in(builtin.minor().unwrap())))
    );

    let kind = live.kind(&gvk).unwrap();
    assert!(kind.schema.property("spec").unwrap().description.is_some());
    assert!(kind.schema.property_names().eq(builtin.kind(&gvk).unwrap().schema.property_names()));
}

#[test]
fn reads_an_older_servers_discovery_and_keeps_what_has_not_changed() {
    let Some(api) = Api::open("discovery") else { return };
    let get = |url| api.text("GET", url, "Accept: application/json", "").1;
    let (gvk, listed) = (Gvk::new("batch/v1", "Job"), get("/apis/batch/v1"));
    let mut catalog = Catalog::discover(&[listed.as_bytes()], None).unwrap();
    assert_eq!(catalog.resource(&gvk), Catalog::builtin().resource(&gvk));
    assert!(matches!(catalog.lookup(&gvk), Lookup::SchemaPending));

    catalog.add_schemas("batch/v1", get("/openapi/v3/apis/batch/v1").as_bytes()).unwrap();
    let again = Catalog::discover(&[listed.as_bytes()], Some(&catalog)).unwrap();
    assert!(Arc::ptr_eq(&catalog.kind(&gvk).unwrap(), &again.kind(&gvk).unwrap()));

    let saved = Catalog::load(&catalog.save().unwrap()).unwrap();
    assert!(saved.resources().eq(catalog.resources()));
    assert!(saved.kind(&gvk).unwrap().schema.description.is_some());
}
