//! Measures kubetf beside Terraform and tflint on a real control plane, and prints Markdown tables.
//! Linux only.
//!
//! `cargo bench` runs every part; `cargo bench -- PART...` runs some.

mod api;
mod growth;
mod headline;
mod measure;
mod rivals;
mod shapes;
mod shop;

use kubetf_testkit::ControlPlane;

type Part = (&'static str, fn(&ControlPlane));

const PARTS: [Part; 5] = [
    ("headline", headline::run),
    ("rivals", rivals::run),
    ("growth", growth::run),
    ("shapes", shapes::run),
    ("roots", shapes::many_roots),
];

fn main() {
    let asked: Vec<String> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    if let Some(unknown) = asked.iter().find(|name| PARTS.iter().all(|(part, _)| part != name)) {
        eprintln!(
            "there is no part `{unknown}`; the parts are {}",
            PARTS.map(|(name, _)| name).join(", ")
        );
        std::process::exit(2);
    }
    let Some(plane) = ControlPlane::private() else { std::process::exit(2) };
    for (name, run) in PARTS
        .into_iter()
        .filter(|(name, _)| asked.is_empty() || asked.iter().any(|part| part == name))
    {
        println!("\n## {name}\n");
        run(&plane);
    }
}
