//! Measures kubetf beside Terraform and tflint on a real control plane, and prints Markdown tables.
//! Linux only.
//!
//! `cargo bench` runs every part; `cargo bench -- PART...` runs some.

mod api;
mod growth;
mod headline;
mod import;
mod measure;
mod other_tools;
mod releases;
mod review;
mod shop;
mod stalls;
mod worst_cases;

use kubetf_testkit::ControlPlane;

type Part = (&'static str, fn(&ControlPlane));

const PARTS: [Part; 9] = [
    ("headline", headline::run),
    ("rivals", other_tools::run),
    ("helm", releases::run),
    ("review", review::run),
    ("import", import::run),
    ("growth", growth::run),
    ("shapes", worst_cases::run),
    ("stalls", stalls::run),
    ("roots", worst_cases::many_roots),
];

fn main() {
    let selected: Vec<String> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    if let Some(unknown) = selected.iter().find(|name| PARTS.iter().all(|(part, _)| part != name)) {
        eprintln!(
            "there is no part `{unknown}`; the parts are {}",
            PARTS.map(|(name, _)| name).join(", ")
        );
        std::process::exit(2);
    }
    let Some(plane) = ControlPlane::private() else { std::process::exit(2) };
    for (name, run) in PARTS {
        if selected.is_empty() || selected.iter().any(|part| part == name) {
            println!("\n## {name}\n");
            run(&plane);
        }
    }
}
