//! An early analysis must show nothing in the open file that the full one would take back.

use std::path::Path;

use crate::Analysis;
use crate::fixture::{Fixture, listing};

const OPEN: &str = "open.tf";

const LIVE: &str = "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}";

fn manifest(name: &str, arguments: &str, object: &str) -> String {
    format!(
        "resource \"kubernetes_manifest\" \"{name}\" {{\n{arguments}\nmanifest = {{ {object} }}\n}}\n"
    )
}

fn config_maps(name: &str, count: usize, fields: &str) -> String {
    let object = format!(
        r#"apiVersion = "v1", kind = "ConfigMap", metadata = {{ name = "{name}${{count.index}}", namespace = "shop" }}, {fields}"#
    );
    manifest(name, &format!("count = {count}"), &object)
}

/// Each of the `count` objects in a closed file changes with `local.it`.
fn fixture_with(count: usize, open: &str) -> Fixture {
    let mut fixture = Fixture::new("");
    fixture.set("live", LIVE);
    fixture.set(OPEN, open);
    fixture.set("many.tf", &config_maps("many", count, "data = { a = local.it }"));
    fixture
}

/// Changes `local.it`, and gives the early analysis and the full one.
fn edit(mut fixture: Fixture, [old, new]: [&str; 2]) -> (Option<Analysis>, Analysis) {
    fixture.set("main.tf", &format!("locals {{ it = {old} }}"));
    fixture.analyse();
    let analyser = fixture.analyser.clone();
    fixture.set("main.tf", &format!("locals {{ it = {new} }}"));
    let full = fixture.analyse();
    let is_open = |path: &Path| path.file_stem().is_some_and(|stem| stem == "open");
    (analyser.analyse_early(&full.input, &is_open), full)
}

fn in_file(file: &str, analysis: &Analysis) -> Vec<String> {
    listing(analysis).into_iter().filter(|line| line.starts_with(file)).collect()
}

#[test]
fn the_open_file_gets_its_findings_and_the_closed_one_waits() {
    let open = config_maps("own", 1, "data = { a = local.it }");
    let (early, full) = edit(fixture_with(100, &open), [r#""text""#, "[]"]);
    let early = early.unwrap();
    assert!(in_file(OPEN, &early)[0].contains("wrong-type"));
    assert_eq!(in_file(OPEN, &early), in_file(OPEN, &full));
    assert!(in_file("many.tf", &full)[0].contains("wrong-type"));
    assert!(!in_file("many.tf", &early).concat().contains("wrong-type"));
}

#[test]
fn there_is_none_unless_most_of_the_work_can_wait() {
    for (own, others) in [(1, 99), (60, 100), (0, 100)] {
        let open = config_maps("own", own, "data = { a = local.it }");
        let (early, _) = edit(fixture_with(others, &open), [r#""text""#, "[]"]);
        assert!(early.is_none(), "{own} and {others}");
    }
}

#[test]
fn a_reference_does_not_dangle_because_its_target_is_out_of_date() {
    let pod = r#"apiVersion = "v1", kind = "Pod", metadata = { name = "web", namespace = "shop" }, spec = { containers = [{ name = "web", image = "web", envFrom = [{ configMapRef = { name = "${local.it}0" } }] }] }"#;
    let mut fixture = fixture_with(0, &manifest("pod", "", pod));
    fixture.set("many.tf", &config_maps("many", 100, "").replace("many$", "${local.it}$"));
    let (early, full) = edit(fixture, [r#""old""#, r#""new""#]);
    assert!(!listing(&full).concat().contains("dangling-reference"));
    assert_eq!(early.as_ref().map(listing), None);
}

#[test]
fn an_object_is_not_checked_against_a_crd_that_is_out_of_date() {
    let crd = r#"apiVersion = "apiextensions.k8s.io/v1", kind = "CustomResourceDefinition", metadata = { name = "pets.example.com" }, spec = { group = "example.com", scope = "Cluster", names = { kind = "Pet", plural = "pets" }, versions = [{ name = "v1", served = true, storage = true, schema = { openAPIV3Schema = { type = "object", properties = { (local.it) = { type = "integer" } } } } }] }"#;
    let pet = r#"{ apiVersion = "example.com/v1", kind = "Pet", metadata = { name = "rex" }, (local.it) = 4 }"#;
    let open = format!(
        "resource \"kubectl_manifest\" \"pet\" {{\nyaml_body = yamlencode({pet})\ndepends_on = [kubernetes_manifest.crd]\n}}"
    );
    let mut fixture = fixture_with(100, &open);
    fixture.set("crd.tf", &manifest("crd", "", crd));
    let (early, full) = edit(fixture, [r#""legs""#, r#""paws""#]);
    assert!(!listing(&full).concat().contains("unknown-field"));
    assert_eq!(early.as_ref().map(listing), None);
}

#[test]
fn a_block_in_a_closed_file_is_up_to_date_if_it_has_a_finding_in_an_open_one() {
    let mut fixture = fixture_with(100, "");
    let yaml = "apiVersion: v1\nkind: Namespace\nmetadata: {name: ${name}}\nspek: {}\n";
    fixture.set("open.yaml", yaml);
    fixture.set(
        "yaml.tf",
        "resource \"kubectl_manifest\" \"it\" {\nyaml_body = templatefile(\"open.yaml\", { name = local.it })\n}",
    );
    let (early, full) = edit(fixture, [r#""good""#, r#""Bad""#]);
    assert_eq!(in_file("open.yaml", &full).len(), 2, "{:#?}", listing(&full));
    assert_eq!(in_file("open.yaml", &early.unwrap()), in_file("open.yaml", &full));
}

#[test]
fn a_finding_in_a_closed_file_that_has_changed_does_not_move_to_an_open_one() {
    let pod = r#"apiVersion = "v1", kind = "Pod", metadata = { name = "p${count.index}", namespace = "shop" }, spec = local.spec"#;
    let values = |name: &str| {
        format!(
            "locals {{\nname = \"{name}\"\nspec = {{ contaners = [], containers = [{{ name = local.name, image = \"a\" }}] }}\n}}"
        )
    };
    let mut fixture = fixture_with(0, &config_maps("own", 1, "data = { a = local.name }"));
    fixture.files.remove("main.tf");
    fixture.files.remove("many.tf");
    fixture.set("pods.tf", &manifest("pods", "count = 100", pod));
    fixture.set("values.tf", &values("old"));
    fixture.analyse();
    let analyser = fixture.analyser.clone();

    // News from the cluster has the old instances looked at again.
    fixture.set("live", &LIVE.replace("shop", "shop, labels: {a: b}"));
    fixture.set("values.tf", &values("new"));
    let full = fixture.analyse();
    assert!(in_file("values.tf", &full).concat().contains("unknown-field"));
    let early = analyser.analyse_early(&full.input, &|path| path.ends_with(OPEN));
    assert_eq!(early.map(|early| in_file(OPEN, &early)), None);
}

/// Objects that bear on one another through the locals, one to a line.
const LINKED_OBJECTS: &str = r#"
apiVersion = "v1", kind = "Namespace", metadata = { name = local.namespace }
apiVersion = "v1", kind = "ConfigMap", metadata = { name = local.name, namespace = local.namespace }, data = { (local.key) = "1" }
apiVersion = "v1", kind = "ConfigMap", metadata = { name = "a", namespace = "shop" }
apiVersion = "v1", kind = "Pod", metadata = { name = "web", namespace = local.namespace, labels = { app = local.key } }, spec = { containers = [{ name = "web", image = "web", ports = [{ name = local.name, containerPort = 80 }], env = [{ name = "A", valueFrom = { configMapKeyRef = { name = local.name, key = local.key } } }] }] }
apiVersion = "v1", kind = "Service", metadata = { name = "web", namespace = local.namespace }, spec = { selector = { app = local.key }, ports = [{ port = 80, targetPort = local.name }] }
"#;

#[test]
fn each_early_finding_was_there_before_or_is_there_afterwards() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut early_count = 0;
    for _ in 0..12 {
        let mut texts = [String::new(), String::new()];
        for (index, object) in LINKED_OBJECTS.trim().lines().enumerate() {
            texts[random.usize(..2)] += &manifest(&format!("o{index}"), "", object);
        }
        let mut fixture = fixture_with(100, &texts[0]);
        fixture.set("closed.tf", &texts[1]);
        fixture.set("state", "{}");

        let mut before = Vec::new();
        for _ in 0..8 {
            let [namespace, name, key] = [["shop", "lab"], ["a", "b"], ["x", "y"]]
                .map(|[usual, other]| random.choice([usual, usual, other, "no good"]).unwrap());
            let locals = format!(
                "locals {{\nnamespace = \"{namespace}\"\nname = \"{name}\"\nkey = \"{key}\"\nit = local.key\n}}"
            );
            fixture.set("main.tf", &locals);
            let analyser = fixture.analyser.clone();
            let full = fixture.analyse();
            let after = in_file(OPEN, &full);
            if let Some(early) = analyser.analyse_early(&full.input, &|path| path.ends_with(OPEN)) {
                early_count += 1;
                for line in in_file(OPEN, &early) {
                    assert!(before.contains(&line) || after.contains(&line), "{line}\n{locals}");
                }
            }
            before = after;
        }
    }
    assert!(early_count > 10, "{early_count}");
}
