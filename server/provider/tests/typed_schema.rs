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
        Vec::from_iter(schema::resources().map(|(name, _)| name))
    );

    let mut unserved = BTreeSet::new();
    for (name, resource) in schema::resources() {
        // This type speaks two API versions, so only its successors are checked against the API.
        let is_checked = name != "kubernetes_horizontal_pod_autoscaler";
        let kind = match resource.gvk(&Json::Null) {
            Some(gvk) if is_checked && gvk.kind != "Node" => Catalog::builtin().api_resource(&gvk),
            _ => None,
        };
        match &kind {
            Some(kind) => assert_eq!(resource.is_namespaced(), Some(kind.namespaced), "{name}"),
            None => {
                unserved.insert(name.trim_start_matches("kubernetes_"));
            }
        }
        check_block(
            name,
            &real[name]["block"],
            resource.block(),
            kind.as_ref().map(|kind| &kind.schema),
        );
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

/// `api` is `None` for a kind with no schema to check the names against.
fn check_block(path: &str, real: &Value, block: &BlockSchema, api: Option<&Schema>) {
    let names: BTreeSet<_> = ["attributes", "block_types"]
        .iter()
        .filter_map(|group| real[group].as_object())
        .flat_map(|members| members.keys().map(String::as_str))
        .collect();
    assert_eq!(
        Vec::from_iter(names),
        Vec::from_iter(block.fields.iter().map(|field| field.name)),
        "{path}"
    );
    for field in &block.fields {
        let path = format!("{path}.{}", field.name);
        let attribute = &real["attributes"][field.name];
        let nested = &real["block_types"][field.name];
        let is_required = attribute["required"] == true || nested["min_items"].is_number();
        assert_eq!(field.is_block(), !nested.is_null(), "{path}");
        assert_eq!(field.has(FieldFlag::Required), is_required, "{path}");
        let property = api_property(&path, field, api);
        let real = if field.is_block() { &nested["block"] } else { &attribute["nested_type"] };
        if field.is_in_api()
            && let Some(block) = field.nested()
        {
            check_block(
                &path,
                real,
                block,
                property.map(|property| property.items().unwrap_or(property)),
            );
        }
    }
}

fn api_property<'a>(
    path: &str,
    field: &FieldSchema,
    api: Option<&'a Schema>,
) -> Option<&'a Schema> {
    let Some(name) = field.api else {
        let reasons =
            [FieldFlag::ProviderOnly, FieldFlag::ReadOnly, FieldFlag::NeverSent, FieldFlag::Inline];
        assert!(reasons.iter().any(|flag| field.has(*flag)), "{path} maps to nothing");
        return api;
    };
    let property = api?
        .property(name)
        .unwrap_or_else(|| panic!("{path} maps to `{name}`, which the API lacks"));
    assert_eq!(field.has(FieldFlag::ApiList), property.items().is_some(), "{path}");
    Some(property)
}
