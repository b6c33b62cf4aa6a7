//! Measures kubetf on 30 applied Helm releases of 50 objects each.

use kubetf_testkit::{ControlPlane, LspClient, MockServer, Project, run as run_command};
use serde_json::{Map, json};

use crate::measure::{self, Samples, ms, time};

const RELEASES: usize = 30;
const OBJECTS_PER_RELEASE: usize = 50;
/// The size of the repository's index.
const CHARTS: usize = 20;
const VERSIONS: usize = 50;
const FILE: &str = "main.tf";

pub fn run(plane: &ControlPlane) {
    let project = Project::on(plane);
    project.copy_from("benches/scale/releases");
    measure::print_header(&["Measure", "Result"]);
    apply(&project, r#"chart = "./chart""#);
    compare_with_plan(&project, "a local chart");
    let repository = serve_repository(&project).url;
    apply(
        &project,
        &format!("repository = \"{repository}\"\n  chart = \"platform\"\n  version = \"1.0.0\""),
    );
    compare_with_plan(&project, "a chart from a repository");

    let mut client = measure::start_editor(&project);
    client.open(FILE);
    wait_until_in_sync(&mut client);
    let edits =
        measure::edits(&mut client, FILE, ("pullPolicy", "pullPolcy"), "unknown-value", 200);
    println!(
        "| edit to diagnostics, p95 of 200 | {} (median {}) |",
        ms(edits.p95()),
        ms(edits.median())
    );
    let renders =
        measure::edits(&mut client, FILE, ("= \"Always", "= \"Often"), "invalid-value", 20);
    println!("| edit to the findings of a new render, median of 20 | {} |", ms(renders.median()));
    for method in ["completion", "hover"] {
        let mut ask = || client.request_after(&format!("textDocument/{method}"), FILE, "pullPol");
        assert!(!ask().is_null(), "no {method}");
        println!("| {method}, p95 of 200 | {} |", ms(Samples::of(200, |_| time(&mut ask)).p95()));
    }
    let memory = measure::peak_memory(client.pid()).unwrap();
    println!("| peak memory of the language server | {memory} MB |");
}

/// Each release has a namespace of its own. `source` has the arguments that name the chart.
fn apply(project: &Project, source: &str) {
    let blocks = (0..RELEASES).map(|index| {
        format!(
            r#"resource "helm_release" "team_{index}" {{
  name             = "platform"
  namespace        = "team-{index}"
  create_namespace = true
  {source}
  wait             = false
  values = [yamlencode({{
    image      = {{ tag = "2.{index}.0", pullPolicy = "Always" }}
    components = {{ web = {{ replicas = 2, logLevel = "debug" }} }}
  }})]
}}
"#
        )
    });
    project.write(FILE, blocks.collect::<Vec<_>>().join("\n"));
    project.init_and_apply();
}

/// Serves the chart on loopback. The index also lists other charts, as a public repository's does.
fn serve_repository(project: &Project) -> MockServer {
    let folder = project.home().join("repository");
    run_command(project.command("helm").args(["package", "chart", "--destination"]).arg(&folder))
        .ok();
    let entry = |name: &str, minor: usize| {
        let version = format!("1.{minor}.0");
        json!({
            "apiVersion": "v2",
            "name": name,
            "version": version,
            "description": "One of the charts in the benchmark's repository",
            "created": "2026-01-01T00:00:00Z",
            "urls": [format!("{name}-{version}.tgz")],
        })
    };
    let names = (1..CHARTS).map(|index| format!("other-{index}")).chain(["platform".to_owned()]);
    let entries: Map<_, _> = names
        .map(|name| (name.clone(), (0..VERSIONS).map(|minor| entry(&name, minor)).collect()))
        .collect();
    let index = json!({ "apiVersion": "v1", "entries": entries });
    project.write(folder.join("index.yaml"), serde_saphyr::to_string(&index).unwrap());
    MockServer::files(folder, None)
}

fn compare_with_plan(project: &Project, chart: &str) {
    let plan = Samples::of(5, |_| time(|| project.terraform(&["plan", "-detailed-exitcode"]).ok()));
    let check = || {
        let output = project.check(&["--trust"]);
        assert_eq!(output.json()["checked"], RELEASES * (OBJECTS_PER_RELEASE + 1));
        output.ok();
    };
    check();
    let (plan, check) = (plan.median(), Samples::of(9, |_| time(check)).median());
    println!(
        "| with {chart}: `check` with warm caches, median of 9; `terraform plan`, median of 5 \
         | {}; {}, or {:.1} times as long |",
        ms(check),
        ms(plan),
        plan.div_duration_f64(check)
    );
}

fn wait_until_in_sync(client: &mut LspClient) {
    let uri = client.uri(FILE);
    kubetf_testkit::wait_until("every object is in sync", || {
        let listed = client.request("kubetf/objects", json!({ "uri": uri }));
        let objects = listed["objects"].as_array().unwrap();
        objects.len() > RELEASES && objects.iter().all(|object| object["state"] == "in-sync")
    });
}
