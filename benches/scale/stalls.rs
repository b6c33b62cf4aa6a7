//! Measures the edits and requests that cost the most in real repositories. There is no cluster.

use std::time::Duration;

use kubetf_testkit::{ControlPlane, LspClient, Project};
use serde_json::json;

use crate::measure::{self, Samples, ms, time};
use crate::shop::{self, FILE, TYPO};

const MODULE: &str = "app/main.tf";

pub fn run(_: &ControlPlane) {
    measure::print_header(&["Case", "Median"]);
    shared_module();
    large_file();
    many_calls();
    many_fixes();
    many_unsafe_fixes();
    code_actions();
}

fn print_row(case: &str, samples: &Samples) {
    println!("| {case} | {} |", ms(samples.median()));
}

fn open(project: &Project, file: &str) -> LspClient {
    let mut client = measure::start_editor(project);
    client.open(file);
    client.wait_for_diagnostics(file, |_| true);
    client
}

/// Makes a project whose root modules each call the module some number of times.
fn with_calls(roots: usize, calls: usize) -> Project {
    let project = Project::new();
    project.write(MODULE, shop::module());
    for root in 0..roots {
        let names: Vec<_> = (0..calls).map(|call| format!("app-{root}-{call}")).collect();
        for (index, names) in names.chunks(50).enumerate() {
            let calls = names.iter().map(|name| shop::module_call(name, "../app"));
            project.write(format!("root-{root}/apps-{index}.tf"), calls.collect::<String>());
        }
    }
    project
}

fn shared_module() {
    let project = with_calls(17, 30);
    let edits = measure::edits(&mut open(&project, MODULE), MODULE, TYPO, "unknown-field", 40);
    print_row(
        "An edit in a module that 17 roots call 30 times each, to the first findings",
        &edits,
    );
}

fn large_file() {
    let project = Project::new();
    let text: String = (0..2400).map(|index| shop::deployment(&format!("app-{index}"))).collect();
    let case = format!("An edit in a file of {:.1} MB", text.len() as f64 / 1e6);
    project.write("locals.tf", shop::locals("shop")).write(FILE, text);
    print_row(&case, &measure::edits(&mut open(&project, FILE), FILE, TYPO, "unknown-field", 40));
}

fn many_calls() {
    let project = with_calls(1, 5000);
    let mut client = open(&project, MODULE);
    let edits = measure::edits(&mut client, MODULE, TYPO, "unknown-field", 10);
    print_row("An edit in a module with 5,000 calls", &edits);

    let (right, wrong) = TYPO;
    let undone = Samples::of(10, |_| {
        client.replace(MODULE, right, wrong);
        std::thread::sleep(Duration::from_millis(30));
        client.replace(MODULE, wrong, right);
        time(|| client.wait_for_no_finding(MODULE, "unknown-field"))
    });
    print_row("The same, 30 ms after another edit", &undone);
}

fn many_fixes() {
    for count in [100, 1000, 9_000] {
        let text: String =
            (0..count).map(|index| shop::deployment(&format!("app-{index}"))).collect();
        let samples = Samples::of(3, |_| {
            let project = Project::new();
            project.write("locals.tf", shop::locals("shop"));
            project.write(FILE, text.replace("\"500m\"", "\"0.5\""));
            let elapsed = time(|| project.kubetf(&["check", "--offline", "--fix"]).ok());
            assert!(project.read(FILE) == text);
            elapsed
        });
        print_row(&format!("`check --fix` of {count} findings in one file"), &samples);
    }
}

/// Each quantity is in a local that a ConfigMap reads too, so no fix is safe.
fn many_unsafe_fixes() {
    let shared = |index| {
        let limits = format!("local.limits{index}");
        let deployment = shop::deployment(&format!("app-{index}"))
            .replace("{ cpu = \"500m\", memory = \"256Mi\" }", &limits);
        format!(
            "locals {{\n  limits{index} = {{ cpu = \"0.5\" }}\n}}\n{deployment}\
             resource \"kubernetes_config_map_v1\" \"c{index}\" {{\n  \
             metadata {{ name = \"c{index}\" }}\n  data = {limits}\n}}\n"
        )
    };
    let text: String = (0..1000).map(shared).collect();
    let project = Project::new();
    project.write("locals.tf", shop::locals("shop")).write(FILE, &text);
    let samples = Samples::of(3, |_| time(|| project.kubetf(&["check", "--offline", "--fix"])));
    assert_eq!(project.check(&["--offline"]).errors_and_warnings().len(), 1000);
    assert!(project.read(FILE) == text);
    print_row("`check --fix` of 1000 findings whose fixes are all unsafe", &samples);
}

fn code_actions() {
    let project = Project::new();
    for file in 0..100 {
        let blocks = (0..50).map(|index| {
            let name = format!("c-{file}-{index}");
            format!("resource \"kubernetes_config_map\" \"{name}\" {{\n  metadata {{\n    name = \"{name}\"\n  }}\n}}\n")
        });
        project.write(format!("apps-{file}.tf"), blocks.collect::<String>());
    }
    let mut client = open(&project, FILE);
    let ask =
        |client: &mut LspClient| time(|| assert!(client.code_actions(FILE, "resource").len() > 2));
    println!(
        "| Code actions on a deprecated resource among 5,000, the first time | {} |",
        ms(ask(&mut client))
    );
    print_row("The same, later", &Samples::of(20, |_| ask(&mut client)));

    let range = client.range_of(FILE, "resource");
    let params = json!({ "textDocument": { "uri": client.uri(FILE) }, "range": range, "context": { "diagnostics": [] } });
    let hovers = Samples::of(20, |_| {
        let actions = client.send_request("textDocument/codeAction", params.clone());
        let elapsed = time(|| client.request_after("textDocument/hover", FILE, "reso"));
        client.response(actions).unwrap();
        elapsed
    });
    print_row("A hover that is sent right after them", &hovers);
}
