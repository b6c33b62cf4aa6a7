//! Input that exceeds a limit gets a `limit` finding. Memory stays bounded, and the rest of the
//! configuration is still checked.
#![cfg(target_os = "linux")]

use kubetf_testkit::{Project, config_map, run};

use crate::{TYPO, errors_and_warnings};

/// 1 GiB, in KiB. `ulimit -d` counts the threads' whole stacks too, so the real bound is lower.
const MEMORY: &str = "1048576";

#[track_caller]
fn assert_stops_at_a_limit(project: &Project) {
    project.write("other.tf", config_map("other", TYPO));
    let script = format!("ulimit -d {MEMORY} && exec kubetf check --offline --trust --format json");
    let output = run(project.command("sh").args(["-c", &script]));
    assert_eq!((output.status, output.stderr.as_str()), (Some(1), ""), "{:.2000}", output.stdout);
    let found = errors_and_warnings(&output);
    assert!(found.iter().any(|finding| finding.ends_with(" limit")), "{found:?}");
    assert!(found.contains(&"other.tf:6 unknown-field".into()), "{found:?}");
}

fn with_value(prelude: &str, expression: &str) -> Project {
    let resource = config_map("a", &format!("data = {{ v = {expression} }}"));
    Project::with(&[("main.tf", &(prelude.to_owned() + &resource))])
}

#[test]
fn nested_brackets() {
    assert_stops_at_a_limit(&with_value(
        "",
        &format!("{}{}", "[".repeat(100_000), "]".repeat(100_000)),
    ));
}

#[test]
fn a_very_long_sum() {
    assert_stops_at_a_limit(&with_value("", &vec!["1"; 200_000].join(" + ")));
}

#[test]
fn locals_that_double() {
    for double in ["\"${X}${X}\"", "[X, X]", "concat([X], [X])"] {
        let steps = (1..=60)
            .map(|n| format!("  l{n} = {}\n", double.replace('X', &format!("local.l{}", n - 1))));
        let locals = format!("locals {{\n  l0 = \"x\"\n{}}}\n", steps.collect::<String>());
        assert_stops_at_a_limit(&with_value(&locals, "local.l60"));
    }
}

#[test]
fn a_huge_count() {
    let main = config_map("a", "").replace("  manifest", "  count = 1000000000\n  manifest");
    assert_stops_at_a_limit(&Project::with(&[("main.tf", &main)]));
}

#[test]
fn a_module_that_calls_itself() {
    let calls = "module \"a\" {\n  source = \"./\"\n}\nmodule \"b\" {\n  source = \"./\"\n}\n";
    let main = "module \"loop\" {\n  source = \"./loop\"\n}\n";
    assert_stops_at_a_limit(&Project::with(&[("main.tf", main), ("loop/main.tf", calls)]));
}

#[test]
fn a_device_or_a_pipe() {
    assert_stops_at_a_limit(&with_value("", "file(\"/dev/zero\")"));
    let project = Project::new();
    run(project.command("mkfifo").args(["main.tf", "terraform.tfstate"])).ok();
    assert_stops_at_a_limit(&project);
}

#[test]
fn a_huge_file() {
    let project = Project::new();
    std::fs::File::create(project.path("main.tf")).unwrap().set_len(4 << 30).unwrap();
    assert_stops_at_a_limit(&project);
}

#[test]
fn a_yaml_alias_bomb() {
    let levels =
        (1..=30).map(|n| format!("l{n}: &l{n} [{}]\n", vec![format!("*l{}", n - 1); 9].join(", ")));
    let project = with_value("", "yamldecode(file(\"bomb.yaml\"))");
    assert_stops_at_a_limit(
        project.write("bomb.yaml", format!("l0: &l0 x\n{}", levels.collect::<String>())),
    );
}

#[test]
fn a_costly_cel_rule() {
    let crd = include_str!("samples/widgets.yaml").replace(
        "size: { type: integer }",
        "list: { type: array, items: { type: integer }, x-kubernetes-validations: \
         [{ rule: 'self.all(a, self.all(b, self.all(c, self.all(d, a + b + c + d >= 0))))' }] }",
    );
    let widget =
        config_map("a", "spec = { list = range(1000) }").replace("\"v1\"", "\"example.com/v1\"");
    let main = widget.replace("ConfigMap", "Widget");
    assert_stops_at_a_limit(&Project::with(&[
        ("main.tf", &main),
        ("crd.yaml", &crd),
        ("kubetf.toml", "schemas = [\"crd.yaml\"]"),
    ]));
}
