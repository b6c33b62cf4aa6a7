use kubetf_testkit::{Project, tools};
use serde_json::{Value, json};

use super::*;

fn state_with(resource: Value) -> String {
    let state = json!({ "version": 4, "serial": 7, "lineage": "abc", "resources": [resource] });
    format!("{state:#}")
}

fn state_with_attributes(resource_type: &str, attributes: Value) -> String {
    state_with(json!({
        "mode": "managed", "type": resource_type, "name": "a",
        "instances": [{ "attributes": attributes }],
    }))
}

/// What is kept of the attributes, as JSON.
fn kept(resource_type: &str, attributes: Value) -> String {
    let state = parse(state_with_attributes(resource_type, attributes).as_bytes()).unwrap();
    state.instances.values().next().unwrap().attributes.to_string()
}

fn error(text: &str) -> StateError {
    parse(text.as_bytes()).unwrap_err()
}

#[test]
fn reads_addresses_and_leaves_out_deposed_objects() {
    let sensitive = json!([[
        { "type": "get_attr", "value": "data" },
        { "type": "index", "value": { "value": 0 } },
    ]]);
    let text = state_with(json!({
        "module": "module.shop[\"eu.west\"]",
        "mode": "managed", "type": "kubernetes_secret_v1", "name": "keys",
        "provider": "provider[\"example.com/hashicorp/kubernetes\"].east",
        "instances": [
            {
                "index_key": 1, "status": "tainted",
                "attributes": {}, "sensitive_attributes": sensitive,
            },
            { "index_key": 2, "deposed": "00ff", "attributes": {} },
        ],
    }));
    let state = parse(format!("\u{feff}{}", text.replace('\n', "\r\n")).as_bytes()).unwrap();

    let [(address, instance)] = Vec::from_iter(&state.instances)[..] else { panic!("{state:?}") };
    assert_eq!(state.serial, 7);
    assert_eq!(address.to_string(), "module.shop[\"eu.west\"].kubernetes_secret_v1.keys[1]");
    assert_eq!(instance.provider_alias.as_deref(), Some("east"));
    assert!(instance.tainted);
    assert_eq!(instance.sensitive, ["data"]);
}

#[test]
fn unwraps_dynamic_values_and_nothing_that_looks_like_one() {
    let dynamic = json!({
        "value": { "a": null, "b": 1 },
        "type": ["object", { "a": "string", "b]": "number" }],
    });
    assert_eq!(
        kept("kubernetes_manifest", json!({ "manifest": dynamic, "object": dynamic })),
        r#"{"manifest":{"a":null,"b":1},"object":{"b":1}}"#
    );

    let data = json!({ "data": { "type": "string", "value": "x" } });
    assert_eq!(kept("kubernetes_config_map_v1", data.clone()), data.to_string());
    assert_eq!(kept("terraform_data", data), r#"{"data":"x"}"#);
}

#[test]
fn forgets_only_other_providers_long_attributes() {
    let long = json!({ "body": "x".repeat(100_000), "id": "a" });
    assert_eq!(kept("helm_release", long.clone()), r#"{"id":"a"}"#);
    assert_eq!(kept("kubectl_manifest", long.clone()), long.to_string());
    let values = json!({ "values": ["x".repeat(100_000)] });
    assert_eq!(kept("helm_release", values.clone()), values.to_string());
}

#[test]
fn a_state_cut_anywhere_is_incomplete() {
    let attributes = json!({ "id": "a\"b", "count": 12, "input": { "type": ["list", "bool"] } });
    let text = state_with_attributes("a_b", attributes);
    for length in 0..text.len() {
        let cut = &text[..length];
        assert_eq!(error(cut), StateError::Incomplete, "{cut}");
    }
}

#[test]
fn says_why_other_files_cannot_be_read() {
    assert_eq!(error(r#"{"version": 5, "resources": {"new": "shape"}}"#), StateError::Newer(5));
    assert_eq!(error(r#"{"version": 3, "modules": []}"#), StateError::Older(3));
    assert_eq!(error(r#"{"serial": 1, "encrypted_data": "AAAA"}"#), StateError::Encrypted);
    assert_eq!(error("<<<<<<< HEAD"), StateError::Damaged(0));
    assert_eq!(error("{}"), StateError::Damaged(2));
    assert!(matches!(read(Path::new("no/such.tfstate")), Err(StateError::Missing(_))));
    assert!(matches!(read(&std::env::temp_dir()), Err(StateError::Unreadable(_))));
}

#[test]
fn reads_and_pulls_what_both_programs_write() {
    let Some(tools) = tools::cluster() else { return };
    for program in ["terraform", "tofu"] {
        let project = Project::new();
        project.write(
            "main.tf",
            "resource \"terraform_data\" \"a\" {\n for_each = { \"x y\" = 1 }\n input = [1]\n}\n",
        );
        kubetf_testkit::run(project.command(program).args(["apply", "-auto-approve"])).ok();

        let state = read(&project.path("terraform.tfstate")).unwrap();
        let instance = &state.instances[&"terraform_data.a[\"x y\"]".parse().unwrap()];
        assert_eq!(instance.attributes.get("output").unwrap().to_string(), "[1]");

        let program = tools.join("bin").join(program);
        let default = Terraform::locate(program.to_str(), project.root(), "default").unwrap();
        assert_eq!(pull(&default).unwrap().instances, state.instances);
        let prod = Terraform { workspace: "prod".into(), ..default };
        assert_eq!(pull(&prod).unwrap_err(), StateError::NoWorkspace("prod".into()));
    }
}
