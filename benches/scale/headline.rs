//! Measures kubetf on 500 applied Deployments in ten files.

use std::collections::HashSet;
use std::path::Path;
use std::time::{Duration, Instant};

use kubetf_testkit::{ControlPlane, LspClient};

use crate::measure::{self, Samples, ms, time};
use crate::shop::{FILE, Shop, TYPO};

pub const OBJECTS: usize = 500;

pub fn run(plane: &ControlPlane) {
    let shop = Shop::applied(plane, OBJECTS);
    measure::print_header(&["Measure", "Result"]);
    let before = count_requests(plane);
    measure::cold_check(&shop.project, OBJECTS);
    let made = count_requests(plane) - before;
    let check = Samples::of(9, |_| measure::cold_check(&shop.project, OBJECTS)).median();
    println!(
        "| `check`, empty caches, median of 9 | {} |\n| its API requests | {made} |",
        ms(check)
    );
    print_lower_bound(&shop, check);

    let with_typo = shop.project.read(FILE).replacen(TYPO.0, TYPO.1, 1);
    let start = Samples::of(9, |_| {
        let start = Instant::now();
        let mut client = measure::start_editor(&shop.project);
        client.open_with(FILE, &with_typo);
        client.wait_for_finding(FILE, "unknown-field");
        start.elapsed()
    });
    println!("| start to first diagnostics, warm cache, median of 9 | {} |", ms(start.median()));

    let mut client = watching_editor(&shop);
    let edits = measure::edits(&mut client, FILE, TYPO, "unknown-field", 200);
    println!(
        "| edit to diagnostics, p95 of 200 | {} (median {}) |",
        ms(edits.p95()),
        ms(edits.median())
    );
    for method in ["completion", "hover"] {
        let mut ask =
            || client.request_after(&format!("textDocument/{method}"), FILE, "imagePullPol");
        assert!(!ask().is_null(), "no {method}");
        println!("| {method}, p95 of 200 | {} |", ms(Samples::of(200, |_| time(&mut ask)).p95()));
    }
    cluster_changes(&shop, &client);
    idle(plane, &client);
    println!(
        "| peak memory of the language server | {} MB |",
        measure::peak_memory(client.pid()).unwrap()
    );
}

/// Starts an editor, and waits until its server watches the cluster and has read the state.
pub fn watching_editor(shop: &Shop) -> LspClient {
    let mut client = measure::start_editor(&shop.project);
    client.open(FILE);
    scale(shop, 3);
    client.wait_for_finding(FILE, "ssa-conflict");
    scale(shop, 2);
    client.replace(FILE, "\"live\"", "\"idle\"");
    client.wait_for_finding(FILE, "pending-change");
    client.replace(FILE, "\"idle\"", "\"live\"");
    client.wait_for_diagnostics(FILE, <[_]>::is_empty);
    client
}

fn scale(shop: &Shop, replicas: usize) {
    let patch = format!(r#"{{"spec":{{"replicas":{replicas}}}}}"#);
    shop.project
        .kubectl(&["-n", &shop.namespace, "patch", "deployment", "app-00001", "-p", &patch])
        .ok();
}

fn count_requests(plane: &ControlPlane) -> usize {
    // The server logs a request a moment after it has answered.
    std::thread::sleep(Duration::from_millis(300));
    plane
        .audit()
        .into_iter()
        .filter(|event| event.is_from_kubetf())
        .map(|event| event.id)
        .collect::<HashSet<_>>()
        .len()
}

/// Prints the least that any check must take: one list request, and one pass over the state.
fn print_lower_bound(shop: &Shop, check: Duration) {
    let list = Samples::of(9, |_| {
        time(|| shop.project.kubectl(&["get", "--raw", &shop.collection()]).ok())
    })
    .median();
    let state = shop.project.path("terraform.tfstate");
    let pass = Samples::of(9, |_| time(|| scan_json(&state))).median();
    let size = state.metadata().unwrap().len() / 1_000_000;
    let times = check.div_duration_f64(list + pass);
    println!(
        "| the floor: one raw list, and one JSON pass over {size} MB of state | {} + {}; `check` \
         takes {times:.1} times that |",
        ms(list),
        ms(pass)
    );
}

fn scan_json(file: &Path) {
    serde_json::from_slice::<serde::de::IgnoredAny>(&std::fs::read(file).unwrap()).unwrap();
}

fn cluster_changes(shop: &Shop, client: &LspClient) {
    let mut patches = Vec::new();
    let after = Samples::of(20, |round| {
        std::thread::sleep(Duration::from_millis(300));
        patches.push(time(|| scale(shop, 10 + round)));
        let message = format!("is {} in the cluster", 10 + round);
        time(|| {
            client.wait_for_diagnostics(FILE, |findings| {
                findings.iter().any(|finding| finding["message"].to_string().contains(&message))
            })
        })
    });
    let patch = Samples::of(patches.len(), |index| patches[index]).median();
    println!(
        "| a change in the cluster to its diagnostic, from the end of `kubectl patch`, p95 of 20 \
         | {} (the patch took {}) |",
        ms(after.p95()),
        ms(patch)
    );
    scale(shop, 2);
}

fn idle(plane: &ControlPlane, client: &LspClient) {
    std::thread::sleep(Duration::from_secs(2));
    let before = count_requests(plane);
    let cpu = measure::cpu_time(client.pid());
    std::thread::sleep(Duration::from_secs(20));
    let cpu = measure::cpu_time(client.pid()).saturating_sub(cpu);
    println!("| 20 s idle | {} of CPU, {} requests |", ms(cpu), count_requests(plane) - before);
}
