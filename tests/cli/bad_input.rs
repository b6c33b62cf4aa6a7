//! Wrong paths, flags and settings, and files with unusual encodings or line endings.

use std::io::Read;
use std::process::Stdio;

use kubetf_testkit::{Project, config_map};

use crate::{TYPO, assert_refused, errors_and_warnings};

#[test]
fn a_bad_path_or_flag_is_named_in_one_line() {
    let project = Project::with(&[("main.tf", &config_map("a", "")), ("garbled", "a: [")]);
    for (arguments, cause) in [
        (&["check", "nowhere"][..], "nowhere"),
        (&["check", "--ofline"], "--offline"),
        (&["check", "--format", "xml"], "xml"),
        (&["check", "--var", "name"], "NAME=VALUE"),
        (&["check", "--var-file", "absent.tfvars"], "absent.tfvars"),
        (&["render", "--var-file", "absent.tfvars"], "absent.tfvars"),
        (&["check", "--kubeconfig", "absent.yaml"], "absent.yaml"),
        (&["check", "--kubeconfig", "garbled"], "garbled"),
        (&["check", "--context", "nobody"], "nobody"),
        (&["check", "--env", "prod"], "prod"),
        (&["check", "--kubernetes-version", "latest"], "latest"),
        (&["check", "--baseline", "absent.json"], "absent.json"),
        (&["check", "--require-cluster"], "no cluster"),
        (&["diff", "--offline"], "offline"),
        (&["convert", "absent.yaml"], "absent.yaml"),
        (&["explain", "drfit"], "`drift`"),
        (&["trust", "main.tf"], "not a folder"),
        (&["chekc"], "check"),
    ] {
        assert_refused(&project.kubetf(arguments), &[cause]);
    }
}

#[test]
fn an_error_in_one_kubetf_toml_does_not_hide_findings_of_other_roots() {
    let typo = config_map("a", TYPO);
    let project = Project::with(&[
        ("a/main.tf", &typo),
        ("b/main.tf", &typo),
        ("a/kubetf.toml", "\nseverty = {}"),
    ]);
    let output = project.check(&[]);
    assert_refused(&output, &["a/kubetf.toml:2:", "`severty`", "`severity`"]);
    assert_eq!(errors_and_warnings(&output), ["b/main.tf:6 unknown-field"]);

    project.write("a/kubetf.toml", "version = 1\n\n[environments.production]\n");
    assert_refused(
        &project.check(&["a", "--env", "prodution"]),
        &["kubetf.toml:3:", "`prodution`", "`production`"],
    );
}

#[test]
fn an_unreachable_cluster_does_not_hide_findings_of_other_roots() {
    let closed_port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let provider = format!("provider \"kubernetes\" {{\n  host = \"https://{closed_port}\"\n}}\n");
    let typo = config_map("a", TYPO);
    let project =
        Project::with(&[("a/main.tf", &typo), ("a/provider.tf", &provider), ("b/main.tf", &typo)]);
    let output = project.check(&["--trust"]);
    assert_refused(&output, &["root module a", &closed_port.to_string()]);
    assert_eq!(
        errors_and_warnings(&output),
        ["a/main.tf:6 unknown-field", "b/main.tf:6 unknown-field"]
    );
}

#[test]
fn a_file_saved_on_windows_reads_like_a_clean_one() {
    let clean = r#"locals { body = { "é😀" = 1, imutable = true } }"#.to_owned() + "\n";
    let clean = clean + &config_map("a", "imutable = local.body.imutable");
    let clean = clean
        .replace("manifest = {", "manifest = merge(local.body, {")
        .replace("\n  }\n}", "\n  })\n}");
    let saved = format!("\u{feff}{}", clean.replace('\n', "\r\n").replace("    ", "\t\t\t\t"));
    let project = Project::with(&[("clean/main.tf", &clean), ("my café/main.tf", &saved)]);
    let places = |folder| {
        let findings = project.check(&[folder, "--offline"]).findings();
        findings
            .iter()
            .map(|finding| format!("{}:{}", finding["line"], finding["column"]))
            .collect::<Vec<_>>()
    };
    assert_eq!(places("clean"), ["1:19", "7:5"]);
    assert_eq!(places("my café"), places("clean"));
}

#[test]
fn a_file_that_is_not_text_is_reported_beside_the_rest() {
    let project = Project::with(&[("main.tf", &config_map("a", TYPO))]);
    project.write("latin.tf", b"# caf\xe9\n");
    let output = project.check(&["--offline"]);
    assert!(
        errors_and_warnings(&output).contains(&"main.tf:6 unknown-field".into())
            && output.stdout.contains("UTF-8"),
        "{output:?}"
    );
}

#[test]
fn convert_reads_what_powershell_saves_and_refuses_to_guess_a_code_page() {
    let yaml =
        "apiVersion: v1\r\nkind: ConfigMap\r\nmetadata: {name: a}\r\ndata: {drink: café}\r\n";
    let project = Project::new();
    let utf16: Vec<_> =
        format!("\u{feff}{yaml}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    project
        .write("clean.yaml", yaml)
        .write("saved.yaml", utf16)
        .write("latin.yaml", b"drink: caf\xe9\n");
    let converted = project.kubetf(&["convert", "saved.yaml"]).ok();
    assert!(
        converted.contains("café") && converted == project.kubetf(&["convert", "clean.yaml"]).ok()
    );
    assert_refused(&project.kubetf(&["convert", "latin.yaml"]), &["latin.yaml", "not UTF-8"]);
}

#[test]
fn an_empty_folder_passes_and_says_so() {
    assert!(Project::new().kubetf(&["check"]).ok().contains("no Terraform root module"));
}

#[test]
fn a_closed_output_pipe_is_not_an_error() {
    let many: String = (0..1000).map(|number| config_map(&format!("c{number}"), TYPO)).collect();
    let project = Project::with(&[("main.tf", &many)]);
    for (command, status) in [("check", 1), ("render", 0)] {
        let mut kubetf = project.command("kubetf");
        let mut child =
            kubetf.arg(command).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!(
            (output.status.code(), String::from_utf8(output.stderr).unwrap()),
            (Some(status), String::new())
        );
    }
}
