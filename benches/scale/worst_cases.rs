//! Measures configurations and clusters on which kubetf's caches help little.

use std::time::Duration;

use kubetf_testkit::{ControlPlane, LspClient, Project, tools, wait_until};
use serde_json::{Value, json};

use crate::api;
use crate::headline::{OBJECTS, watching_editor};
use crate::measure::{self, Samples, ms, time};
use crate::shop::{self, FILE, Shop, TYPO};

/// The findings of closed files are published in the order of their names.
const LAST_FILE: &str = "apps-9.tf";

pub fn run(plane: &ControlPlane) {
    measure::print_header(&["Shape", "`check`", "edit, p95", "server's memory"]);
    open_quote();
    many_instances();
    let shop = Shop::applied(plane, OBJECTS);
    shared_local(&shop);
    busy_controller(plane, &shop);
    crowded_namespace(plane);
    many_kinds(plane, &shop);
}

fn print_row(shape: &str, check: Duration, edits: &Samples, client: &LspClient) {
    println!(
        "| {shape} | {} | {} | {} MB |",
        ms(check),
        ms(edits.p95()),
        measure::peak_memory(client.pid()).unwrap()
    );
}

fn check(project: &Project, objects: usize) -> Duration {
    Samples::of(3, |_| measure::cold_check(project, objects)).median()
}

fn edit_main(project: &Project, objects: usize, shape: &str, edit: (&str, &str), code: &str) {
    let mut client = measure::start_editor(project);
    client.open("main.tf");
    measure::edits(&mut client, "main.tf", edit, code, 2);
    let edits = measure::edits(&mut client, "main.tf", edit, code, 40);
    print_row(shape, check(project, objects), &edits, &client);
}

fn crd(index: usize, fields: usize) -> Value {
    let field = json!({ "type": "string", "description": "What the operator does with it." });
    let properties: serde_json::Map<_, _> =
        (0..fields).map(|number| (format!("field{number}"), field.clone())).collect();
    let spec = json!({ "type": "object", "properties": properties });
    let group = format!("group{}.example.com", index / 5);
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": { "name": format!("things{index}.{group}") },
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": { "kind": format!("Thing{index}"), "plural": format!("things{index}") },
            "versions": [{
                "name": "v1",
                "served": true,
                "storage": true,
                "schema": {
                    "openAPIV3Schema": { "type": "object", "properties": { "spec": spec } },
                },
            }],
        },
    })
}

fn open_quote() {
    let mut text = String::new();
    for index in 0..10 {
        let manifest =
            serde_json::to_string_pretty(&crd(index, 620)).unwrap().replace('\n', "\n  ");
        text += &format!(
            "resource \"kubernetes_manifest\" \"crd{index}\" {{\n  manifest = {manifest}\n}}\n\n"
        );
    }
    let project = Project::new();
    let shape = format!("a quote left open in {} lines of CRDs", text.lines().count());
    edit_main(
        project.write("main.tf", text),
        10,
        &shape,
        ("\"field300\":", "\"field300:"),
        "syntax",
    );
}

fn many_instances() {
    let each = "{\n  for_each = toset([for index in range(1000) : \"app-${index}\"])\n";
    let block = shop::deployment("${each.key}").replacen(
        "\"${each.key}\" {\n",
        &format!("\"app\" {each}"),
        1,
    );
    let project = Project::new();
    project.write("locals.tf", shop::locals("shop")).write("main.tf", block);
    edit_main(&project, 1000, "an edit to a `for_each` over 1,000 items", TYPO, "unknown-field");
}

fn shared_local(shop: &Shop) {
    let checked = check(&shop.project, OBJECTS);
    for (file, until) in [(FILE, "the open file"), (LAST_FILE, "the last closed file")] {
        let mut client = watching_editor(shop);
        client.open("locals.tf");
        let typo = ("IfNotPresent", "Sometimes");
        let edits =
            measure::edits_shown_in(&mut client, ["locals.tf", file], typo, "invalid-value", 40);
        let shape =
            format!("an edit to a local that feeds 500 objects, until the findings of {until}");
        print_row(&shape, checked, &edits, &client);
    }
}

fn busy_controller(plane: &ControlPlane, shop: &Shop) {
    let mut client = watching_editor(shop);
    let mut controller = api::churn_status(plane, &shop.path_of("app-00002"), 20);
    let edits = measure::edits(&mut client, FILE, TYPO, "unknown-field", 100);
    let checked = check(&shop.project, OBJECTS);
    let before = measure::cpu_time(client.pid());
    let elapsed = time(|| controller.wait().unwrap());
    let load =
        100.0 * measure::cpu_time(client.pid()).saturating_sub(before).div_duration_f64(elapsed);
    print_row(
        &format!("500 objects, one `status` rewritten 100 times a second ({load:.1}% of a core)"),
        checked,
        &edits,
        &client,
    );
}

fn crowded_namespace(plane: &ControlPlane) {
    let project = Project::on(plane);
    let namespace = plane.namespace("crowded");
    let object = |index| {
        let metadata = json!({ "name": format!("settings-{index}"), "namespace": namespace });
        json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": metadata,
            "data": { "text": "x".repeat(500) },
        })
    };
    api::apply_all(
        plane,
        (3..10_000).map(|index| {
            (format!("/api/v1/namespaces/{namespace}/configmaps/settings-{index}"), object(index))
        }),
    );
    let mut text = String::new();
    for index in 0..3 {
        let manifest = object(index);
        text += &format!(
            "resource \"kubernetes_manifest\" \"settings{index}\" {{\n  manifest = {manifest}\n\
             }}\n"
        );
    }
    project.write("main.tf", text).init_and_apply();
    edit_main(
        &project,
        3,
        "3 of a namespace's 10,000 ConfigMaps",
        ("\"data\"", "\"dota\""),
        "unknown-field",
    );
}

fn crd_path(body: &Value) -> String {
    format!(
        "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{}",
        body["metadata"]["name"].as_str().unwrap()
    )
}

fn many_kinds(plane: &ControlPlane, shop: &Shop) {
    api::apply_all(
        plane,
        (0..300).map(|index| crd(index, 100)).map(|body| (crd_path(&body), body)),
    );
    // The API server uses every core until it has published all CRDs, which would skew the times.
    wait_until("the last CRD", || {
        plane.kubectl(&["get", "--raw", "/openapi/v3"]).ok().contains("group59.")
    });
    std::thread::sleep(Duration::from_secs(10));
    let mut client = watching_editor(shop);
    let edits = measure::edits(&mut client, FILE, TYPO, "unknown-field", 100);
    print_row(
        "500 objects in a cluster with 300 CRDs",
        check(&shop.project, OBJECTS),
        &edits,
        &client,
    );
}

pub fn many_roots(_: &ControlPlane) {
    let project = Project::new();
    for root in 0..200 {
        project.write(format!("team-{}/root-{root}/locals.tf", root % 10), shop::locals("shop"));
        for file in 0..9 {
            let deployments: String =
                (0..3).map(|index| shop::deployment(&format!("app-{file}-{index}"))).collect();
            project.write(format!("team-{}/root-{root}/apps-{file}.tf", root % 10), deployments);
        }
    }
    let arguments = ["check", "--offline", "--format", "json"];
    assert_eq!(project.kubetf(&arguments).json()["checked"], 5400);
    let elapsed = Samples::of(5, |_| time(|| project.kubetf(&arguments))).median();
    let memory = measure::memory_of(project.command(tools::kubetf()).args(arguments));
    measure::print_header(&["Measure", "Result"]);
    println!(
        "| `check --offline` of 2,000 files in 200 roots, 5,400 objects, median of 5 | {}; \
         {memory} MB |",
        ms(elapsed)
    );
}
