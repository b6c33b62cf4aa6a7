//! Measures Terraform and tflint on the same 500 Deployments.

use kubetf_testkit::{ControlPlane, Editor, LspClient, run as run_command, tools};
use serde_json::json;

use crate::headline::OBJECTS;
use crate::measure::{self, Samples, ms, time};
use crate::shop::{FILE, Shop, TYPO};

pub fn run(plane: &ControlPlane) {
    let shop = Shop::applied(plane, OBJECTS);
    let project = &shop.project;
    measure::print_header(&["Measure", "Result"]);
    let validate = Samples::of(5, |_| time(|| project.terraform(&["validate"]).ok()));
    println!("| `terraform validate`, median of 5 | {} |", ms(validate.median()));
    // An exit status of 0 also shows that Terraform agrees with the state that the benchmark wrote.
    let plan = time(|| {
        let output =
            project.command("terraform").args(["plan", "-detailed-exitcode"]).output().unwrap();
        assert!(output.status.success());
    });
    println!("| `terraform plan`, once | {:.0} s |", plan.as_secs_f64());

    let Some(tools) = tools::install("tflint-tools", &["tflint"]) else { return };
    let tflint = || project.command(tools.join("bin/tflint"));
    println!(
        "| `tflint`, median of 5 | {} |",
        ms(Samples::of(5, |_| time(|| run_command(&mut tflint()))).median())
    );

    let mut client = LspClient::spawn(tflint().arg("--langserver"), project.root(), Editor::Neovim);
    client.initialize(json!({ "rootUri": client.uri("") }));
    client.open(FILE);
    client.wait_for("textDocument/publishDiagnostics", |_| true);
    let text = project.read(FILE);
    let edits = Samples::of(10, |round| {
        std::thread::sleep(std::time::Duration::from_millis(300));
        client.clear_received();
        let text = if round % 2 == 0 { text.replacen(TYPO.0, TYPO.1, 1) } else { text.clone() };
        let document = json!({ "uri": client.uri(FILE), "version": round + 2 });
        client.notify(
            "textDocument/didChange",
            json!({ "textDocument": document, "contentChanges": [{ "text": text }] }),
        );
        time(|| client.wait_for("textDocument/publishDiagnostics", |_| true))
    });
    let memory = measure::peak_memory(client.pid()).unwrap();
    println!(
        "| `tflint --langserver`: an edit, median of 10; peak memory without its plugin | {}; \
         {memory} MB |",
        ms(edits.median())
    );
}
