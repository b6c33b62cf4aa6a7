//! A release over LSP, while the user types and the cluster changes.

use kubetf_testkit::{LspClient, eventually, tools};
use serde_json::{Value, json};

use crate::{FILE, Shop, assert_has, text};

const VALUES: &str = r#"values = [yamlencode({
    replicaCount = 2
    image        = { tag = "2.0.0" }
  })]"#;

fn wait_for_lens(client: &mut LspClient, title: &str) {
    eventually(title, || {
        let lenses = client.request_all("textDocument/codeLens", FILE);
        lenses.iter().any(|lens| lens["command"]["title"] == title).then_some(())
    });
}

#[test]
fn the_lens_the_hint_and_the_object_view_follow_the_cluster() {
    let Some(shop) = Shop::applied(VALUES) else { return };
    let mut client = shop.editor();
    wait_for_lens(&mut client, "in sync · revision 1 deployed · objects: 2 in sync");

    shop.run("kubectl", &["scale", "deployment", "shop", "--replicas=4"]);
    wait_for_lens(&mut client, "drifted · revision 1 deployed · objects: 1 drifted, 1 in sync");
    let hints = client.request_all("textDocument/inlayHint", FILE);
    let hint = hints.iter().find(|hint| hint["label"] == "live: 4").unwrap();
    assert_eq!(hint["position"], client.range_of(FILE, "replicaCount = 2")["end"]);

    let listed = client.request("kubetf/objects", json!({ "uri": client.uri(FILE) }));
    let row = |object: &Value| {
        let line = &object["location"]["range"]["start"]["line"];
        format!(
            "{} {} {} {line}",
            text(&object["kind"]),
            text(&object["state"]),
            object["inRelease"]
        )
    };
    assert_eq!(
        listed["objects"].as_array().unwrap().iter().map(row).collect::<Vec<_>>(),
        ["Release differs false 0", "Secret in-sync true 0", "Deployment differs true 0"]
    );

    shop.edit("replicaCount = 2", "replicaCount = 3");
    shop.project.init_and_apply();
    client.replace(FILE, "replicaCount = 2", "replicaCount = 3");
    wait_for_lens(&mut client, "in sync · revision 2 deployed · objects: 2 in sync");
    let hover = client.request_after("textDocument/hover", FILE, "replicaC");
    assert_has(text(&hover["contents"]["value"]), "Deployed: `3`, in revision 2");
}

#[test]
fn an_edit_to_the_values_or_to_the_chart_is_rendered() {
    let Some(shop) = Shop::applied(VALUES) else { return };
    let mut client = shop.editor();
    client.replace(FILE, "replicaCount = 2", "replicaCount = -2");
    let finding = client.wait_for_finding(FILE, "invalid-value");
    assert_eq!(client.text_in(FILE, &finding["range"]), "replicaCount");
    client.replace(FILE, "replicaCount = -2", "replicaCount = 2");
    client.wait_for_no_finding(FILE, "invalid-value");

    let template = "shop/templates/deployment.yaml";
    let original = shop.project.read(template);
    shop.project.write(template, original.replace("name: shop", "name: store"));
    client.wait_for_finding(template, "perpetual-diff");
    shop.project.write(template, original);
    client.wait_for_no_finding(template, "perpetual-diff");
}

#[test]
fn completion_works_while_the_block_does_not_parse() {
    let Some(shop) = Shop::new() else { return };
    shop.write(VALUES);
    let mut client = shop.editor();
    let mut complete = |old: &str, typed: &str| {
        client.replace(FILE, old, typed);
        let list = client.request_after("textDocument/completion", FILE, typed);
        client.replace(FILE, typed, old);
        let items = list["items"].as_array().cloned().unwrap_or_default();
        items.iter().map(|item| text(&item["label"])).collect::<Vec<_>>().join(" ")
    };
    assert_has(&complete("replicaCount = 2", "logL"), "logLevel");
    assert_eq!(complete("replicaCount = 2", "logLevel = \"d"), "debug info error");
    assert_has(&complete("replicaCount = 2", "resources = { lim"), "limits");
    assert_has(&complete("wait      = false", "set = [{ name = \"image."), "image.tag");
}

#[test]
fn the_lens_says_that_helm_is_missing_until_the_setting_names_it() {
    let Some(mut shop) = Shop::new() else { return };
    shop.project.set_env("PATH", "/nonexistent");
    shop.write("values = [yamlencode({ replicaCount = -2 })]");
    let mut client = shop.editor();
    wait_for_lens(&mut client, "not created yet · not rendered: helm is not on PATH: install it");
    let helm = tools::cluster().unwrap().join("bin/helm");
    client.configure(json!({ "trusted": true, "helm": helm }));
    client.wait_for_finding(FILE, "invalid-value");
}

#[test]
fn a_renamed_release_keeps_its_revision() {
    let Some(shop) = Shop::applied(VALUES) else { return };
    let mut client = shop.editor();
    let position = client.range_of(FILE, "shop\" {")["start"].take();
    let params = json!({ "textDocument": { "uri": client.uri(FILE) }, "position": position, "newName": "store" });
    let edit = client.request("textDocument/rename", params);
    client.apply_edit(&edit);
    client.save(FILE);

    let applied = shop.project.terraform(&["apply", "-auto-approve", "-no-color"]).ok();
    assert_has(&applied, "helm_release.shop has moved to helm_release.store");
    assert_has(&applied, "0 added, 0 changed, 0 destroyed");
}

#[test]
fn a_plan_waits_for_the_render_that_shows_a_loss_of_data() {
    let lines = "values = [yamlencode({ uploads = { enabled = true } })]";
    let Some(shop) = Shop::applied(lines) else { return };
    let slow_helm = shop.project.write_script("../slow-helm", "sleep 1; exec helm \"$@\"");
    let mut client = shop.editor();
    client.configure(json!({ "trusted": true, "helm": slow_helm }));
    client.execute("kubetf.refresh", json!({ "wait": true })).unwrap();

    client.replace(FILE, "enabled = true", "enabled = false");
    client.save(FILE);
    let plan = client.execute("kubetf.plan", json!({ "wait": true })).unwrap();
    assert_has(&plan["warnings"].to_string(), "PersistentVolumeClaim shop-uploads");
}
