//! What is found in a Helm release with no render. `tests/helm` has the rest.

use crate::fixes::tests::describe;
use crate::fixture::{Fixture, check, listing};

const CHART: &str = r#"
#- chart/Chart.yaml
{name: shop, version: 1.0.0}
#- chart/values.yaml
{replicaCount: 1, image: {tag: "1.0"}, hosts: ""}
#- chart/values.schema.json
{"properties": {"replicaCount": {"type": "integer"}}}
#- chart/templates/a.yaml
kind: ConfigMap
data:
  tag: {{ .Values.image.tag }}
"#;

fn release(lines: &str) -> String {
    format!(
        "resource \"helm_release\" \"shop\" {{\n  name  = \"shop\"\n  chart = \"./chart\"\n  \
         {lines}\n}}{CHART}"
    )
}

#[test]
fn a_misspelt_key_is_reported_and_fixed_where_it_is_written() {
    let described = [
        release("values = [yamlencode({ image = { tga = 2 } })]"),
        release("values = [<<-EOT\n    tag: 2\n  EOT\n  ]"),
        release("values = [file(\"v.yaml\")]") + "#- v.yaml\n# Kept.\nreplicaCont: 2",
        release("values = [templatefile(\"v.yaml\", { n = 2 })]") + "#- v.yaml\nimag:\n  tag: ${n}",
        release("set = [{ name = \"imag.tag\", value = 2 }]"),
        release("set {\n    name  = \"image.tga\"\n    value = 2\n  }"),
        release("set = [{ name = \"hosts\", value = \"a=1,b=2\" }]"),
        release("set = [{ name = \"hosts\", value = \"a,b\" }]"),
        release("set = [{ name = \"hosts\", value = join(\",\", [1, 2]) }]"),
        release("set = [{ name = \"imag\", value = \"shop:2\" }]"),
    ];
    insta::assert_snapshot!(described.map(|text| describe(&text)).join("\n"));
}

#[test]
fn an_unknown_part_of_the_values_raises_no_alarm_and_hides_no_typo() {
    check(&release(
        r#"values = [
    yamlencode({ replicaCount = "overridden", replicaCont = 2 }), # expect: unknown-value
    timestamp(),
  ]"#,
    ));
}

#[test]
fn a_key_that_holds_an_anchor_is_not_reported() {
    check(&release(r#"values = ["base: &tag 2\nimage: {tag: *tag}"]"#));
}

#[test]
fn the_arguments_are_checked_for_the_version_of_the_provider() {
    let block = "set {\n name = \"hosts\"\n value = 1\n }";
    let list = "set = [{ name = \"hosts\", value = 1 }]";
    for (version, lines, message) in [
        (Some((2, 17)), block, ""),
        (Some((3, 1)), list, ""),
        (None, block, ""),
        (Some((3, 1)), block, "has no `set` block"),
        (Some((2, 17)), list, "write `set` blocks"),
        (Some((3, 1)), "create_namespaces = true", "did you mean `create_namespace`?"),
        (Some((4, 0)), "novelty = true", ""),
        (None, "values = \"a: 1\"", "must be a list of YAML strings"),
        (None, "values = [\"values.yaml\"]", "must be a YAML map"),
        (None, "wait = \"no\"", "must be true or false"),
        (None, "set = [{ name = \"hosts\", value = [1] }]", "use `set_list` or `values`"),
        (Some((3, 1)), "version = \"2.0.0\"", "Chart.yaml has 1.0.0"),
        (Some((3, 1)), "version = \"~1.0\"", "plan fails on a range"),
    ] {
        let mut fixture = Fixture::new(&release(lines));
        fixture.options.helm.version = version;
        let found = listing(&fixture.analyse()).join("\n");
        assert!(
            found.contains(message) && found.is_empty() == message.is_empty(),
            "{lines}: {found}"
        );
    }
}

#[test]
fn in_json_a_list_of_settings_suits_both_versions_of_the_provider() {
    let text = r#"#- main.tf.json
{"resource": {"helm_release": {"shop": {"name": "shop", "chart": "./chart",
  "set": [{"name": "replicaCont", "value": 1}]}}}}"#;
    for version in [(2, 17), (3, 1)] {
        let mut fixture = Fixture::new(&format!("\n\n{text}{CHART}"));
        fixture.options.helm.version = Some(version);
        let found = listing(&fixture.analyse());
        assert!(found.len() == 1 && found[0].contains("unknown-value"), "{version:?}: {found:?}");
    }
}

#[test]
fn the_status_of_the_installed_release_is_judged_with_the_state() {
    let in_state = "helm_release.shop: {name: shop, namespace: default, version: 1.0.0}";
    for (revision, state, lines, message) in [
        ("status: deployed", in_state, "", ""),
        ("status: pending-install", "", "", "run `helm uninstall`"),
        ("status: pending-upgrade, revision: 2", in_state, "", "run `helm rollback`"),
        ("status: failed", "", "", "its name is in use"),
        ("status: failed", in_state, "", "its revision 1 is failed"),
        ("status: deployed", "", "", "is not in the state"),
        ("version: 0.9.0", in_state, "", "it runs version 0.9.0"),
        ("values: {replicaCount: 3}", in_state, "lifecycle { ignore_changes = all }", ""),
    ] {
        let live = format!("#- live\n{{kind: Release, name: shop, {revision}}}\n#- state\n{state}");
        let found = listing(&Fixture::new(&(release(lines) + &live)).analyse()).join("\n");
        assert!(
            found.contains(message) && found.is_empty() == message.is_empty(),
            "{live}\n{found}"
        );
    }
}

#[test]
fn very_many_changed_values_give_one_note_for_the_map_around_them() {
    let state = "#- state\nhelm_release.shop: {name: shop, values: ['replicaCount: 2']}";
    let values =
        r#"values = [yamlencode({ replicaCount = 2, hosts = { for n in range(200) : n => n } })]"#;
    let found = listing(&Fixture::new(&(release(values) + state)).analyse());
    assert!(found.len() == 1 && found[0].contains("set `values.hosts` to"), "{found:?}");
}
