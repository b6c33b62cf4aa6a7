//! Evaluates the same expressions with kubetf and, in one run, with `terraform console`.

use kubetf_testkit::{Project, run_with_input, tools};

use crate::module::evaluate_all;

const FILES: &[(&str, &str)] = &[
    ("data/a.txt", "héllo\r\n"),
    ("data/b.yaml", "\u{feff}a: 1\r\nb: |\r\n  x\r\n  y\r\n"),
    ("data/.hidden.yaml", ""),
    ("data/deep/c.yaml", "c: [1]\n"),
    ("data/deep/er/d.yml", ""),
    ("data/list.tftpl", "%{ for i, item in items ~}\n${i}: ${upper(item)}\n%{ endfor ~}\n"),
    ("data/lone.tftpl", "${items}"),
];
const PROVIDER: &str = "terraform {\n  required_providers {\n    \
    kubernetes = { source = \"hashicorp/kubernetes\" }\n  }\n}\n";
pub const FAILS: &str = "fails";

/// Each answer is a value as JSON with whether it is a list, a set or a map, or [`FAILS`].
pub struct Answers {
    /// This is `None` if kubetf's result is unknown.
    pub ours: Option<String>,
    pub terraform: String,
}

/// In an expression, `HIDE(x)` is `x` to Terraform and unknown to kubetf. `None` if Terraform is
/// not installed.
pub fn ask(expressions: &[String]) -> Option<Vec<Answers>> {
    tools::cluster()?;
    let mut project = Project::new();
    let probes = |hide: &str| {
        expressions
            .iter()
            .map(|expression| probe(&expression.replace("HIDE(", hide)))
            .collect::<Vec<_>>()
    };
    for (name, text) in FILES {
        project.write(name, text);
    }
    if expressions.iter().any(|expression| expression.contains("provider::")) {
        project.write("versions.tf", PROVIDER).terraform(&["init"]).ok();
    }
    project.write(
        "main.tf",
        format!("locals {{\n  answers = [\n{}\n  ]\n}}\n", probes("(").join(",\n")),
    );
    project.set_env("HOME", "/home/someone");
    let mut console = project.command(tools::cluster()?.join("bin/terraform"));
    let printed = run_with_input(
        console.arg("console"),
        "jsonencode([for answer in local.answers : urlencode(answer)])\n",
    )
    .ok();
    let answers = printed.split("\\\"").skip(1).step_by(2).map(|answer| answer.replace('+', " "));
    let answers: Vec<String> = answers
        .map(|answer| percent_encoding::percent_decode_str(&answer).decode_utf8_lossy().into())
        .collect();
    assert_eq!(answers.len(), expressions.len(), "{printed}");
    let ours = probes("lookup(var.unknown, \"key\", ");
    let ours = ours.chunks(200).flat_map(|chunk| evaluate_all(chunk, FILES, project.root()).values);
    Some(
        ours.zip(answers)
            .map(|(ours, terraform)| Answers { ours: ours.as_str().map(String::from), terraform })
            .collect(),
    )
}

/// Fails on a known answer that is not Terraform's, and gives the number of known answers.
pub fn assert_never_wrong(expressions: &[String], answers: &[Answers]) -> usize {
    let wrong =
        expressions.iter().zip(answers).filter_map(|(expression, Answers { ours, terraform })| {
            // What kubetf cannot see may be what makes Terraform fail.
            let is_excused = expression.contains("HIDE(") && terraform == FAILS;
            let ours = ours.as_ref().filter(|ours| *ours != terraform && !is_excused)?;
            Some(format!("{expression}\n  kubetf:    {ours}\n  terraform: {terraform}"))
        });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{} differ:\n{}", wrong.len(), wrong.join("\n"));
    answers.iter().filter(|answers| answers.ours.is_some()).count()
}

fn probe(expression: &str) -> String {
    let kinds =
        "[try(v == tolist(v), false), try(v == toset(v), false), try(v == tomap(v), false)]";
    let described =
        format!("${{jsonencode(v)}} ${{try(length(v), 0) == 0 ? \"\" : jsonencode({kinds})}}");
    format!(
        "try(nonsensitive(sensitive([for v in [{expression}] : \"{described}\"][0])), \"{FAILS}\")"
    )
}
