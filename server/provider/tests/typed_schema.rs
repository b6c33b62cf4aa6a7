//! Walks the real provider's whole schema beside the embedded one and the API's.

use std::collections::BTreeSet;

use kubetf_kubernetes::{Catalog, Json, Schema};
use kubetf_provider::typed::schema::{self, BlockSchema, FieldFlag, FieldSchema};
use kubetf_testkit::{Project, tools};
use serde_json::Value;

#[test]
fn every_attribute_of_the_real_provider_has_its_place_in_the_api() {
    if tools::cluster().is_none() {
        return;
    }
    let project = Project::new();
    project.write("main.tf", "provider \"kubernetes\" {}\n").terraform(&["init"]).ok();
    let printed = project.terraform(&["providers", "schema", "-json"]).json();
    let provider = printed["provider_schemas"].as_object().unwrap().values().next().unwrap();
    let mut real = provider["resource_schemas"].as_object().unwrap().clone();
    real.remove("kubernetes_manifest");
    assert_eq!(
        real.keys().map(String::as_str).collect::<Vec<_>>(),
        Vec::from_iter(schema::resources().map(|it| it.0))
    );

    let mut unserved = BTreeSet::new();
    for (name, resource) in schema::resources() {
        // The one type that speaks two versions is walked as its successor.
        let gvk =
            resource.gvk(&Json::Null).filter(|_| name != "kubernetes_horizontal_pod_autoscaler");
        let kind = gvk
            .filter(|gvk| gvk.kind != "Node")
            .and_then(|gvk| Catalog::builtin().api_resource(&gvk));
        match &kind {
            Some(kind) => assert_eq!(resource.is_namespaced(), Some(kind.namespaced), "{name}"),
            None => _ = unserved.insert(name.trim_start_matches("kubernetes_")),
        }
        walk(name, &real[name]["block"], resource.block(), kind.as_ref().map(|kind| &kind.schema));
    }
    let retired = [
        "certificate_signing_request",
        "cron_job",
        "csi_driver",
        "ingress",
        "pod_disruption_budget",
    ];
    let autoscalers = ["horizontal_pod_autoscaler", "horizontal_pod_autoscaler_v2beta2"];
    let parts = ["annotations", "env", "labels", "node_taint", "token_request_v1"];
    assert_eq!(unserved, [&retired[..], &autoscalers, &parts].concat().into_iter().collect());
}

/// `api` is `None` for a kind with no schema to hold the names against.
fn walk(at: &str, real: &Value, block: &BlockSchema, api: Option<&Schema>) {
    let members = |group: &str| real[group].as_object().into_iter().flatten();
    let names: BTreeSet<_> = members("attributes")
        .chain(members("block_types"))
        .map(|(name, _)| name.as_str())
        .collect();
    assert_eq!(
        Vec::from_iter(names),
        Vec::from_iter(block.fields.iter().map(|field| field.name)),
        "{at}"
    );
    for field in &block.fields {
        let at = format!("{at}.{}", field.name);
        let (attribute, nested) =
            (&real["attributes"][field.name], &real["block_types"][field.name]);
        let is_required = attribute["required"] == true || nested["min_items"].is_number();
        assert_eq!(
            (field.is_block(), field.is(FieldFlag::Required)),
            (!nested.is_null(), is_required),
            "{at}"
        );
        let property = place(&at, field, api);
        let real = if field.is_block() { &nested["block"] } else { &attribute["nested_type"] };
        if let Some(block) =
            field.nested().filter(|_| field.api.is_some() || field.is(FieldFlag::Inline))
        {
            walk(&at, real, block, property.map(|property| property.items().unwrap_or(property)));
        }
    }
}

fn place<'a>(at: &str, field: &FieldSchema, api: Option<&'a Schema>) -> Option<&'a Schema> {
    let Some(name) = field.api else {
        let excuses =
            [FieldFlag::ProviderOnly, FieldFlag::ReadOnly, FieldFlag::NeverSent, FieldFlag::Inline];
        assert!(excuses.iter().any(|excuse| field.is(*excuse)), "{at} maps to nothing");
        return api;
    };
    let property =
        api?.property(name).unwrap_or_else(|| panic!("{at} maps to `{name}`, which the API lacks"));
    assert_eq!(field.is(FieldFlag::ApiList), property.items().is_some(), "{at}");
    Some(property)
}
