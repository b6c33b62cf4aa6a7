//! Resources, their instances and the other blocks of one module.

use kubetf_hcl::evaluation::{EvalErrorKind, Expansion, MoveEndpoint, TraversalStep};

use crate::fixture::{Fixture, errors, evaluate, hover, instances, show};

#[test]
fn count_and_for_each() {
    let evaluation = evaluate(
        r#"
variable "u" {}
resource "kube_x" "counted" {
  count = "2"
  n     = count.index
}
resource "kube_x" "none" { for_each = true ? [] : toset(var.u) }
resource "kube_x" "keyed" {
  for_each = { a = var.u, b = 1 }
  n        = [each.key, each.value]
}
resource "kube_x" "unknown" {
  for_each = var.u
  n        = [each.key, 1]
}
resource "kube_x" "partly" {
  for_each = toset([var.u, "a"])
  n        = each.value
}
resource "kube_x" "secret" { for_each = toset([sensitive("a")]) }"#,
    );
    assert_eq!(
        instances(&evaluation),
        [
            "kube_x.counted[0] {n = 0}",
            "kube_x.counted[1] {n = 1}",
            r#"kube_x.keyed["a"] {n = ["a", ?]}"#,
            r#"kube_x.keyed["b"] {n = ["b", 1]}"#,
            "kube_x.unknown? {n = [?, 1]}",
            r#"kube_x.partly["a"] {n = "a"}"#,
            "kube_x.partly? {n = ?}",
            "kube_x.secret? {}",
        ]
    );
    let counts = evaluation.resources.iter().map(|block| match &block.expansion {
        Expansion::Repeated { keys, .. } => keys.as_ref().map(|keys| keys.len()),
        Expansion::Single => Some(1),
    });
    assert_eq!(counts.collect::<Vec<_>>(), [Some(2), Some(0), Some(2), None, None, None]);
}

#[test]
fn opentofu_can_switch_a_block_off() {
    let block = |name: &str| {
        format!(
            "resource \"kube_x\" \"{name}\" {{\n  n = 1\n  lifecycle {{ enabled = {name} }}\n}}\n"
        )
    };
    let mut fixture = Fixture::new(&["true", "false", "unknown"].map(block).concat());
    assert_eq!(instances(&fixture.evaluate()), ["kube_x.true {n = 1}", "kube_x.unknown? {n = 1}"]);
    fixture.check("[kube_x.true.n, kube_x.false, kube_x.unknown] ==> [1, null, ?]");
}

#[test]
fn dynamic_blocks_join_the_static_ones_in_order() {
    let evaluation = evaluate(
        r#"
variable "u" {}
resource "kube_x" "a" {
  port { n = 0 }
  dynamic "port" {
    for_each = [1, 2]
    iterator = it
    content {
      n = it.value
      dynamic "inner" {
        for_each = it.key == 0 ? { k = it.value } : {}
        content { n = [inner.key, inner.value] }
      }
    }
  }
  dynamic "maybe" {
    for_each = var.u
    content { n = [maybe.value, 1] }
  }
  depends_on = [kube_x.a]
}"#,
    );
    let ports = r#"blocks[{n = 0}, {inner = blocks[{n = ["k", 1]}], n = 1}, {n = 2}]"#;
    assert_eq!(
        instances(&evaluation),
        [format!("kube_x.a {{maybe = blocks[{{n = [?, 1]}}, ...], port = {ports}}}")]
    );
}

#[test]
fn a_dynamic_block_whose_for_each_fails_has_no_content_to_check() {
    let evaluation = evaluate(
        r#"
variable "sidecar" { default = null }
resource "kube_x" "a" {
  dynamic "container" {
    for_each = var.sidecar.enabled ? [1] : []
    content { name = try(var.sidecar.name, "") }
  }
}"#,
    );
    assert_eq!(instances(&evaluation), ["kube_x.a {container = blocks[...]}"]);
}

#[test]
fn references_to_resources() {
    Fixture::new(
        r#"
variable "u" {}
resource "kube_ns" "one" {
  metadata { name = "a" }
}
resource "other" "counted" {
  count = 2
  n     = count.index
}
data "other" "keyed" {
  for_each = toset(["k"])
  n        = each.key
}
resource "other" "maybe" {
  count = var.u
  n     = 1
}
resource "other" "loop" { n = other.loop.n }"#,
    )
    .check(
        r#"
        [resource.kube_ns.one.metadata[0].name, kube_ns.one.id, try(kube_ns.one.id, 1)]
            ==> ["a", ?, ?]
        [other.counted[*].n, data.other.keyed["k"].n, try(other.counted[2].n, "none")]
            ==> [[0, 1], "k", "none"]
        [other.maybe[0].n, length(other.maybe), other.loop.n] ==> [?, ?, ?]
    "#,
    );
}

#[test]
fn a_body_with_a_syntax_error_is_open_and_its_neighbours_are_not() {
    let evaluation = evaluate(
        "resource \"kube_x\" \"a\" {\n  n = 1\n  repl\n}\nresource \"kube_x\" \"b\" {\n  n = 2\n}",
    );
    assert_eq!(instances(&evaluation), ["kube_x.a {n = 1, ...}", "kube_x.b {n = 2}"]);
    assert_eq!(errors(&evaluation), [(EvalErrorKind::Syntax, "main.tf:3".into())]);
    assert!(evaluation.modules[0].has_syntax_errors);
}

#[test]
fn lifecycle() {
    let evaluation = evaluate(
        r#"
resource "kube_x" "a" {
  lifecycle {
    ignore_changes  = [metadata[0].labels["a"], "spec.0"]
    prevent_destroy = true
  }
}
resource "kube_x" "b" {
  lifecycle { ignore_changes = all }
}"#,
    );
    let a = &evaluation.instances[0].lifecycle;
    let b = &evaluation.instances[1].lifecycle;
    let name = |name: &str| TraversalStep::Attribute(name.into());
    let labels = vec![
        name("metadata"),
        TraversalStep::Index(0),
        name("labels"),
        TraversalStep::Key("a".into()),
    ];
    assert_eq!(a.ignore_changes, [labels, vec![name("spec"), TraversalStep::Index(0)]]);
    assert_eq!(
        (a.prevent_destroy, b.prevent_destroy, &b.ignore_changes),
        (true, false, &vec![vec![]])
    );
}

#[test]
fn moved_removed_and_import() {
    let evaluation = evaluate(
        r#"
module "m" {
  source = "./m"
  count  = 1
}
removed {
  from = module.old
  lifecycle { destroy = false }
}
import {
  for_each = ["a", "b"]
  to       = module.m[0].kube_x.new[each.value]
  id       = "id-${each.key}"
}
#- m/main.tf.json
{ "moved": [{ "from": "kube_x.old", "to": "kube_x.new[\"a\"]" }] }"#,
    );
    let resource = |text: &str| MoveEndpoint::Resource(text.parse().unwrap());
    assert_eq!(evaluation.moves[0].from, resource("module.m[0].kube_x.old"));
    assert_eq!(evaluation.moves[0].to, resource(r#"module.m[0].kube_x.new["a"]"#));
    assert_eq!(evaluation.removals[0].from, MoveEndpoint::Module("module.old".parse().unwrap()));
    assert!(!evaluation.removals[0].destroy);
    let imports: Vec<_> = evaluation
        .imports
        .iter()
        .map(|import| format!("{} {}", import.to, show(&import.id)))
        .collect();
    assert_eq!(
        imports,
        [r#"module.m[0].kube_x.new["a"] "id-0""#, r#"module.m[0].kube_x.new["b"] "id-1""#]
    );
}

#[test]
fn override_and_tofu_files() {
    let evaluation = evaluate(
        r#"
locals { n = 1 }
resource "kube_x" "a" {
  kept     = local.n
  replaced = 1
  port { n = 1 }
  port { n = 2 }
  lifecycle { prevent_destroy = true }
}
#- a_override.tf
locals { n = 2 }
resource "kube_x" "a" {
  replaced = 2
  port { n = 3 }
  lifecycle { create_before_destroy = true }
}
#- x.tf
resource "kube_x" "terraform" {}
#- x.tofu
resource "kube_x" "tofu" {}
#- .hidden.tf
resource "kube_x" "hidden" {}"#,
    );
    assert_eq!(
        instances(&evaluation),
        ["kube_x.a {kept = 2, port = blocks[{n = 3}], replaced = 2}", "kube_x.tofu {}"]
    );
    let lifecycle = &evaluation.instances[0].lifecycle;
    assert!(lifecycle.prevent_destroy && lifecycle.create_before_destroy);
}

#[test]
fn json_reads_like_the_native_syntax() {
    let evaluation = evaluate(
        r#"#- main.tf.json
{
  "terraform": {
    "required_providers": { "kube": { "source": "Acme/kube" } },
    "backend": { "local": { "path": "s" } }
  },
  "provider": { "kube": [{ "alias": "east", "exec": { "command": "c" } }] },
  "variable": { "ports": { "type": "set(number)", "default": ["2"] } },
  "resource": { "kube_x": { "a": {
    "//": "a comment",
    "provider": "kube.east",
    "metadata": { "labels": { "a": "${1 + 1}" } },
    "spec": [{
      "port": [{ "n": 1 }],
      "dynamic": { "port": { "for_each": "${var.ports}", "content": { "n": "${port.value}" } } }
    }],
    "lifecycle": { "ignore_changes": ["spec"] }
  } } }
}"#,
    );
    let body =
        "{metadata = blocks[{labels = {a = 2}}], spec = blocks[{port = blocks[{n = 1}, {n = 2}]}]}";
    assert_eq!(instances(&evaluation), [format!("kube_x.a {body}")]);
    let instance = &evaluation.instances[0];
    assert_eq!(instance.lifecycle.ignore_changes, [[TraversalStep::Attribute("spec".into())]]);
    assert_eq!(
        (&instance.provider, instance.provider.source.as_str()),
        (&evaluation.providers[0].address, "acme/kube")
    );
    assert_eq!(show(&evaluation.providers[0].body), r#"{exec = blocks[{command = "c"}]}"#);
    assert_eq!(show(&evaluation.backend.unwrap().body), r#"{path = "s"}"#);
}

#[test]
fn the_backend_the_lock_file_and_other_resources() {
    let evaluation = evaluate(
        r#"
terraform {
  cloud {
    workspaces { name = "w" }
  }
}
resource "helm_release" "chart" { values = [file("unread")] }
#- .terraform.lock.hcl
provider "example.com/hashicorp/kubernetes" { version = "2.38.0" }"#,
    );
    assert_eq!(evaluation.backend.as_ref().unwrap().kind, "cloud");
    assert_eq!(evaluation.provider_versions["hashicorp/kubernetes"], "2.38.0");
    let others: Vec<_> =
        evaluation.other_resources.iter().map(|other| other.address.to_string()).collect();
    assert_eq!(others, ["helm_release.chart"]);
    assert!(evaluation.paths_read().all(|path| !path.ends_with("unread")));
}

#[test]
fn an_expression_can_be_evaluated_afterwards() {
    let evaluation = evaluate(
        r#"
module "m" {
  source = "./m"
  n      = 2
}
#- m/main.tf
variable "n" {}
locals { unused = var.n * 2 }
resource "kube_x" "a" { for_each = { k = file("${path.module}/f") } }
#- m/f
text"#,
    );
    let instance = Some(r#"module.m.kube_x.a["k"]"#);
    assert_eq!(
        hover(&evaluation, "module.m", instance, "[local.unused, each.value]"),
        r#"[4, "text\n"]"#
    );
    assert_eq!(hover(&evaluation, "", None, "[var.n, each.key]"), "[?, ?]");
}

#[test]
fn depends_on_is_read_from_json() {
    let evaluation = evaluate(
        r#"
#- more.tf.json
{ "resource": { "kube_x": { "a": {}, "b": { "depends_on": ["kube_x.a"] } } } }"#,
    );
    let [a, b] = ["kube_x.a", "kube_x.b"].map(|address| address.parse().unwrap());
    assert!(evaluation.depends_on(&b, &a) && !evaluation.depends_on(&a, &b));
}
