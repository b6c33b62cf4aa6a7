//! Holds kubetf's merge of `values`, `set` and its kin against the real provider. A chart writes its
//! values into a ConfigMap, so what apply has sent can be compared with what kubetf renders.

use std::collections::{BTreeMap, BTreeSet};

use kubetf_testkit::env_number;
use serde_json::Value;

use crate::{FILE, Shop, text};

const DOCUMENTS: &[&str] = &[
    "a: {b: 2, d: {e: x}}",
    "a: {b: null}",
    "a: {}",
    "a: null",
    "l: [{k: 1}, {k: 2}]",
    "l: []",
    "s: text",
    "big: 1000000\nhalf: 0.5\noctal: 0755\nhex: 0x1f",
    "flag: yes\nother: off\nquoted: 'on'\nn: 1",
    "s: first\ns: last",
    "s: one\n---\ns: two",
    "base: &base {k: v}\na:\n  <<: *base",
    "s: |\n  two\n  lines\n",
    "day: 2024-01-02\nempty:\ntilde: ~",
    "# only a comment",
    "",
];

const NAMES: &[&str] = &[
    "a.b",
    "a.d.e",
    "a.c[1]",
    "l[1]",
    "l[0].k",
    "m[0][1]",
    "s",
    "s.t",
    "big",
    r"a.dot\.key",
    "a..b",
];

const VALUES: &[&str] = &[
    "true",
    "TRUE",
    "12",
    "-3",
    "0",
    "1000000",
    "null",
    "1.5",
    "007",
    "yes",
    "[a]",
    "a=b",
    "x,y",
    "k=v,k2=v2",
    r"x\,y",
    r"a\b",
    "{a,1}",
    "{}",
    "{a",
    r#"{"k":"v"}"#,
    "",
    " padded ",
    "é",
];

fn quote(text: &str) -> String {
    Value::from(text).to_string()
}

fn setting(name: &str, value: &str, value_type: &str) -> String {
    format!("{{ name = {}, value = {}, type = \"{value_type}\" }}", quote(name), quote(value))
}

/// Every document and every value by itself, and then random mixtures.
fn arguments() -> Vec<String> {
    let mut all: Vec<_> =
        DOCUMENTS.iter().map(|document| format!("values = [{}]", quote(document))).collect();
    all.extend(VALUES.iter().map(|value| format!("set = [{}]", setting("s", value, "auto"))));

    let mut rng = fastrand::Rng::with_seed(env_number("SEED", 1));
    for _ in 0..env_number("ROUNDS", 40) {
        let mut list = |item: &dyn Fn(&mut fastrand::Rng) -> String| {
            (0..rng.usize(0..3)).map(|_| item(&mut rng)).collect::<Vec<_>>().join(", ")
        };
        let pick = |rng: &mut fastrand::Rng, all: &[&'static str]| *rng.choice(all).unwrap();
        let any_setting = |rng: &mut fastrand::Rng| {
            let value_type = pick(rng, &["auto", "auto", "string"]);
            setting(pick(rng, NAMES), pick(rng, VALUES), value_type)
        };
        let documents = list(&|rng| quote(pick(rng, DOCUMENTS)));
        let set = list(&any_setting);
        let literal =
            list(&|rng| setting(pick(rng, &["s", "a.b"]), pick(rng, &VALUES[..10]), "literal"));
        let lists = list(&|rng| {
            let items = pick(rng, &["[]", r#"["1", "b"]"#, r#"["a,b", "true"]"#]);
            format!("{{ name = {}, value = {items} }}", quote(pick(rng, NAMES)))
        });
        let sensitive =
            list(&|rng| setting(pick(rng, NAMES), pick(rng, &["x", "yes", "a=b"]), "auto"));
        all.push(format!(
            "values = [{documents}]\n  set = concat([{set}], [{literal}])\n  \
             set_list = [{lists}]\n  set_sensitive = [{sensitive}]"
        ));
    }
    all
}

#[test]
fn the_provider_sends_the_values_that_kubetf_merges_and_fails_where_it_says() {
    let Some(shop) = Shop::new() else { return };
    let mut blocks: BTreeMap<_, _> = (0..)
        .zip(arguments())
        .map(|(index, lines)| {
            let name = format!("r{index}");
            let block = shop.block(&name, &format!("chart = \"./echo\"\n  {lines}"));
            (name, block)
        })
        .collect();
    let write = |blocks: &BTreeMap<String, String>| {
        shop.project.write(FILE, blocks.values().cloned().collect::<String>());
    };
    write(&blocks);
    shop.project.terraform(&["init"]).ok();

    let errors = shop.check().errors_and_warnings();
    let name_of = |entry: &Value| text(&entry["address"]).replace("helm_release.", "");
    let refused: BTreeSet<_> = errors.iter().map(name_of).collect();
    let crashes = errors.iter().filter(|error| text(&error["message"]).contains("crashes"));
    let crashing: BTreeSet<_> = crashes.map(name_of).collect();
    let arguments = ["render", "--trust", "--show-secrets", "--format", "json"];
    let rendered = shop.project.kubetf(&arguments).json();
    let rendered: BTreeMap<_, _> = (rendered.as_array().unwrap().iter())
        .filter(|entry| entry["object"]["kind"] == "ConfigMap")
        .map(|entry| (name_of(entry), &entry["object"]["data"]))
        .collect();

    // A crash takes the other releases with it, so each of these is applied alone.
    for name in &crashing {
        let apply = ["apply", "-auto-approve", &format!("-target=helm_release.{name}")];
        assert_ne!(shop.project.terraform(&apply).status, Some(0), "{}", blocks[name]);
    }
    blocks.retain(|name, _| !crashing.contains(name));
    write(&blocks);
    let apply = shop.project.terraform(&["apply", "-auto-approve", "-no-color"]);
    assert!(!apply.stderr.contains("panic"), "{}", apply.stderr);

    let live: Value =
        serde_json::from_str(&shop.run("kubectl", &["get", "cm", "-o=json"])).unwrap();
    let live: BTreeMap<_, _> = (live["items"].as_array().unwrap().iter())
        .map(|item| (text(&item["metadata"]["name"]), &item["data"]))
        .collect();
    let mut differences = Vec::new();
    for (name, block) in &blocks {
        let (sent, predicted) = (live.get(name.as_str()), rendered.get(name));
        if sent != predicted || sent.is_none() != refused.contains(name) {
            differences.push(format!("{block}provider: {sent:?}\nkubetf:   {predicted:?}"));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n\n"));
    assert!(live.len() > 40 && refused.len() > 5, "{} and {}", live.len(), refused.len());

    blocks.retain(|name, _| !refused.contains(name));
    write(&blocks);
    let after = shop.check();
    assert!(after.findings().is_empty(), "{}", after.text());
}
