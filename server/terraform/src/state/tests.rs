use kubetf_testkit::{Project, tools};
use serde_json::{Value, json};

use super::*;

fn text_of(resources: Value) -> String {
    format!("{:#}", json!({ "version": 4, "serial": 7, "lineage": "abc", "resources": resources }))
}

fn attributes(resource_type: &str, attributes: Value) -> String {
    let instances = json!([{ "attributes": attributes }]);
    let text = text_of(
        json!([{ "mode": "managed", "type": resource_type, "name": "a", "instances": instances }]),
    );
    parse(text.as_bytes()).unwrap().instances.values().next().unwrap().attributes.to_string()
}

#[test]
fn reads_addresses_and_leaves_out_deposed_objects() {
    let sensitive = json!([[{ "type": "get_attr", "value": "data" }, { "type": "index", "value": { "value": 0 } }]]);
    let text = text_of(json!([{
        "module": "module.shop[\"eu.west\"]", "mode": "managed", "type": "kubernetes_secret_v1", "name": "keys",
        "provider": "provider[\"example.com/hashicorp/kubernetes\"].east",
        "instances": [
            { "index_key": 1, "status": "tainted", "attributes": {}, "sensitive_attributes": sensitive },
            { "index_key": 2, "deposed": "00ff", "attributes": {} },
        ],
    }]));
    let state = parse(format!("\u{feff}{}", text.replace('\n', "\r\n")).as_bytes()).unwrap();
    let [(address, recorded)] = Vec::from_iter(&state.instances)[..] else { panic!("{state:?}") };
    assert_eq!(address.to_string(), "module.shop[\"eu.west\"].kubernetes_secret_v1.keys[1]");
    assert_eq!(
        (state.serial, recorded.provider_alias.as_deref(), recorded.tainted),
        (7, Some("east"), true)
    );
    assert_eq!(recorded.sensitive, ["data"]);
}

#[test]
fn unwraps_dynamic_values_and_nothing_that_looks_like_one() {
    let dynamic = json!({ "value": { "a": null, "b": 1 }, "type": ["object", { "a": "string", "b]": "number" }] });
    assert_eq!(
        attributes("kubernetes_manifest", json!({ "manifest": dynamic, "object": dynamic })),
        r#"{"manifest":{"a":null,"b":1},"object":{"b":1}}"#
    );
    let data = json!({ "data": { "type": "string", "value": "x" } });
    assert_eq!(attributes("kubernetes_config_map_v1", data.clone()), data.to_string());
    assert_eq!(attributes("terraform_data", data), r#"{"data":"x"}"#);
}

#[test]
fn forgets_only_other_providers_long_attributes() {
    let long = json!({ "body": "x".repeat(100_000), "id": "a" });
    assert_eq!(attributes("helm_release", long.clone()), r#"{"id":"a"}"#);
    assert_eq!(attributes("kubectl_manifest", long.clone()), long.to_string());
}

#[test]
fn a_state_cut_anywhere_is_incomplete() {
    let instances = json!([{ "attributes": { "id": "a\"b", "count": 12, "input": { "type": ["list", "bool"] } } }]);
    let text =
        text_of(json!([{ "mode": "managed", "type": "a_b", "name": "c", "instances": instances }]));
    for length in 0..text.len() {
        assert_eq!(
            parse(&text.as_bytes()[..length]).unwrap_err(),
            StateError::Incomplete,
            "{}",
            &text[..length]
        );
    }
}

#[test]
fn says_why_other_files_cannot_be_read() {
    let error = |text: &str| parse(text.as_bytes()).unwrap_err();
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
        let recorded = &state.instances[&"terraform_data.a[\"x y\"]".parse().unwrap()];
        assert_eq!(recorded.attributes.get("output").unwrap().to_string(), "[1]");

        let program = tools.join("bin").join(program);
        let terraform =
            |workspace| Terraform::find(program.to_str(), project.root(), workspace).unwrap();
        assert_eq!(pull(&terraform("default")).unwrap().instances, state.instances);
        assert_eq!(pull(&terraform("prod")).unwrap_err(), StateError::NoWorkspace("prod".into()));
    }
}
