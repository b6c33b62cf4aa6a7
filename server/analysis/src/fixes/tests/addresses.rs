//! Fixes that carry objects between addresses.

use super::{changed_config_map, check_fix, check_no_fix, config_map, sides};
use crate::Code;

const KEEP: &str = "Keep the object";

/// A `kubernetes_manifest` of a Namespace.
fn namespace(label: &str, name: &str, repetition: &str) -> String {
    format!(
        "resource \"kubernetes_manifest\" \"{label}\" {{{repetition}\n  \
         manifest = {{ apiVersion = \"v1\", kind = \"Namespace\", metadata = {{ name = {name} }} \
         }}\n}}"
    )
}

/// Live Namespaces, and the addresses at which the state holds them, if it does.
fn live_and_state(namespaces: &[(&str, &str)]) -> String {
    let object = |name| format!("{{apiVersion: v1, kind: Namespace, metadata: {{name: {name}}}}}");
    let live: String =
        namespaces.iter().map(|(name, _)| format!("\n---\n{}", object(name))).collect();
    let applied =
        namespaces.iter().filter(|(_, address)| !address.is_empty()).map(|(name, address)| {
            format!(
                "\n'{address}': {{id: {name}, metadata: [{{name: {name}}}], manifest: {}}}",
                object(name)
            )
        });
    format!("\n#- live{live}\n#- state{}", applied.collect::<String>())
}

/// Top-level blocks that the fix adds.
fn added(blocks: &[&str]) -> String {
    blocks
        .iter()
        .flat_map(|block| [""].into_iter().chain(block.lines()))
        .map(|line| format!("\n+|{line}"))
        .collect()
}

fn moved(from: &str, to: &str) -> String {
    format!("moved {{\n  from = {from}\n  to   = {to}\n}}")
}

fn removed(from: &str) -> String {
    format!("removed {{\n  from = {from}\n\n  lifecycle {{\n    destroy = false\n  }}\n}}")
}

fn import(to: &str, name: &str) -> String {
    format!("import {{\n  to = {to}\n  id = \"apiVersion=v1,kind=Namespace,name={name}\"\n}}")
}

const EACH: &str = "\n  for_each = toset([\"a\", \"b\"])";

#[test]
fn one_moved_block_carries_a_renamed_block_s_instances() {
    let applied = live_and_state(&[
        ("a", "kubernetes_manifest.old[\"a\"]"),
        ("b", "kubernetes_manifest.old[\"b\"]"),
    ]);
    let blocks = added(&[&moved("kubernetes_manifest.old", "kubernetes_manifest.new")]);
    check_fix(KEEP, &format!("{}{blocks}{applied}", namespace("new", "each.key", EACH)));
}

#[test]
fn instances_move_one_by_one_where_their_keys_change_or_the_new_block_holds_some() {
    let (a, b) = ("kubernetes_manifest.new[\"a\"]", "kubernetes_manifest.new[\"b\"]");
    let (first, second) = ("kubernetes_manifest.new[0]", "kubernetes_manifest.new[1]");
    let block = namespace("new", "each.key", EACH);
    let blocks = added(&[&moved(first, a), &moved(second, b)]);
    check_fix(KEEP, &format!("{block}{blocks}{}", live_and_state(&[("a", first), ("b", second)])));
    let old = "kubernetes_manifest.old[\"b\"]";
    check_fix(
        KEEP,
        &format!("{block}{}{}", added(&[&moved(old, b)]), live_and_state(&[("a", a), ("b", old)])),
    );
}

#[test]
fn drift_that_comes_to_light_does_not_hold_up_a_move() {
    let blocks = added(&[&moved("kubernetes_config_map_v1.old", "kubernetes_config_map_v1.a")]);
    let state = "kubernetes_config_map_v1.old: {id: shop/a, metadata: [{name: a, \
        namespace: shop}], data: {size: small}}";
    let (block, live) = (
        config_map("a", "  data = { size = \"small\" }"),
        changed_config_map("a", "{size: large}"),
    );
    check_fix(KEEP, &format!("{}{blocks}\n#- live\n{live}#- state\n{state}", block.trim_end()));
}

#[test]
fn another_type_takes_removed_and_import_together() {
    let (block, applied) =
        (namespace("a", "\"a\"", ""), live_and_state(&[("a", "kubernetes_namespace_v1.a")]));
    let (removal, import) =
        (removed("kubernetes_namespace_v1.a"), import("kubernetes_manifest.a", "a"));
    check_fix(KEEP, &format!("{block}{}{applied}", added(&[&removal, &import])));
    check_fix(KEEP, &format!("{block}{}\n\n{import}{applied}", added(&[&removal])));
    let destroying = "removed {\n  from = kubernetes_namespace_v1.a\n+|\n+|  lifecycle {\n\
        +|    destroy = false\n+|  }\n}";
    check_fix(KEEP, &format!("{block}{}\n\n{destroying}{applied}", added(&[&import])));
}

#[test]
fn an_instance_of_a_block_that_stays_is_moved_out_before_it_is_forgotten() {
    let old = "resource \"kubernetes_namespace_v1\" \"old\" {\n  count = 0\n  metadata {}\n}";
    let (from, spare) =
        ("kubernetes_namespace_v1.old[0]", "kubernetes_namespace_v1.old_0_released");
    let blocks =
        added(&[&moved(from, spare), &removed(spare), &import("kubernetes_manifest.a", "a")]);
    check_fix(
        KEEP,
        &format!(
            "{old}\n{}{blocks}{}",
            namespace("a", "\"a\"", ""),
            live_and_state(&[("a", from)])
        ),
    );
}

#[test]
fn import_goes_in_the_root_and_the_rest_in_the_module() {
    let call = "module \"m\" {\n  source = \"./m\"\n}";
    let (block, to) = (namespace("a", "\"a\"", ""), "module.m.kubernetes_manifest.a");
    let (imported, removal) =
        (added(&[&import(to, "a")]), added(&[&removed("kubernetes_namespace_v1.a")]));
    let applied = live_and_state(&[("a", "module.m.kubernetes_namespace_v1.a")]);
    check_fix(KEEP, &format!("{call}{imported}\n#- m/main.tf\n{block}{removal}{applied}"));
    let from_root = added(&[&moved("kubernetes_manifest.a", to)]);
    check_fix(
        KEEP,
        &format!(
            "{call}{from_root}\n#- m/main.tf\n{block}{}",
            live_and_state(&[("a", "kubernetes_manifest.a")])
        ),
    );
}

#[test]
fn imports_every_instance_that_exists() {
    let block = namespace("a", "each.key", "\n  for_each = toset([\"a\", \"b\", \"c\"])");
    let blocks = added(&[
        &import("kubernetes_manifest.a[\"a\"]", "a"),
        &import("kubernetes_manifest.a[\"c\"]", "c"),
    ]);
    check_fix("`import`", &format!("{block}{blocks}{}", live_and_state(&[("a", ""), ("c", "")])));
}

#[test]
fn an_import_s_id_follows_the_variables_that_the_name_does() {
    let block = format!(
        "variable \"stage\" {{\n  default = \"a\"\n}}\n{}",
        namespace("a", "\"shop-${var.stage}\"", "")
    );
    let blocks = added(&[&import("kubernetes_manifest.a", "shop-${var.stage}")]);
    check_fix("`import`", &format!("{block}{blocks}{}", live_and_state(&[("shop-a", "")])));
    let secret = block.replace("default", "sensitive = true\n  default");
    check_no_fix("`import`", &format!("{secret}{}", live_and_state(&[("shop-a", "")])));
}

#[test]
fn forgets_an_object_whose_block_is_gone() {
    let applied = live_and_state(&[("a", "module.m[\"x\"].kubernetes_manifest.a[0]")]);
    check_fix(
        KEEP,
        &format!("locals {{}}{}{applied}", added(&[&removed("module.m.kubernetes_manifest.a")])),
    );
}

#[test]
fn forgets_an_instance_whose_key_is_gone() {
    let (from, spare) = ("kubernetes_manifest.a[\"c\"]", "kubernetes_manifest.a_c_released");
    let blocks = added(&[&moved(from, spare), &removed(spare)]);
    check_fix(
        KEEP,
        &format!("{}{blocks}{}", namespace("a", "each.key", EACH), live_and_state(&[("c", from)])),
    );
}

#[test]
fn an_object_with_no_key_is_not_taken_for_its_block_that_has_gained_keys() {
    let (from, spare) = ("kubernetes_manifest.a", "kubernetes_manifest.a_released");
    let (block, applied) = (namespace("a", "each.key", EACH), live_and_state(&[("c", from)]));
    check_fix(
        KEEP,
        &format!(
            "{block}{}{applied}",
            added(&[&moved(from, &format!("{spare}[0]")), &removed(spare)])
        ),
    );
    check_no_fix(KEEP, &format!("{block}\n{}{applied}", namespace("b", "\"c\"", "")));
}

#[test]
fn each_instance_of_a_module_imports_its_own_object() {
    let call = "module \"m\" {\n  source   = \"./m\"\n  for_each = toset([\"a\", \"b\"])\n  \
        name     = each.key\n}";
    let imports =
        ["a", "b"].map(|key| import(&format!("module.m[\"{key}\"].kubernetes_manifest.a"), key));
    let module = format!("variable \"name\" {{}}\n{}", namespace("a", "var.name", ""));
    let (blocks, live) =
        (added(&[&imports[0], &imports[1]]), live_and_state(&[("a", ""), ("b", "")]));
    check_fix("`import`", &format!("{call}{blocks}\n#- m/main.tf\n{module}{live}"));
}

fn call(name: &str, repetition: &str) -> String {
    format!("module \"{name}\" {{{repetition}\n  source = \"./m\"\n}}")
}

#[test]
fn a_renamed_module_has_one_finding_and_moves_whole() {
    let module =
        format!("\n#- m/main.tf\n{}\n{}", namespace("a", "\"a\"", ""), namespace("b", "\"b\"", ""));
    let applied = |old: &str| {
        live_and_state(&[
            ("a", &format!("{old}.kubernetes_manifest.a")),
            ("b", &format!("{old}.kubernetes_manifest.b")),
        ])
    };
    for (repetition, from, to) in [
        ("", "module.old", "module.new"),
        ("\n  count  = 1", "module.new", "module.new[0]"),
        ("\n  count  = 1", "module.old", "module.new[0]"),
    ] {
        let diff = format!(
            "{}{}{module}{}",
            call("new", repetition),
            added(&[&moved(from, to)]),
            applied(from)
        );
        assert_eq!(
            sides(&diff)
                .0
                .analyse()
                .findings
                .iter()
                .filter(|finding| finding.code == Code::Renamed)
                .count(),
            1
        );
        check_fix("Keep the module", &diff);
    }
    let whole = added(&[&moved("module.old", "module.new")]);
    check_fix(
        "Keep the module",
        &format!("{}{whole}{module}{}", call("new", "\n  count  = 1"), applied("module.old[0]")),
    );
}

#[test]
fn a_renamed_module_moves_though_its_object_s_name_is_generated() {
    let object = namespace("a", "\"db-${random_id.a.hex}\"", "");
    let module = format!("\n#- m/main.tf\n{object}\nresource \"random_id\" \"a\" {{}}");
    let applied = |name| {
        live_and_state(&[(name, "module.old.kubernetes_manifest.a")])
            + "\n'module.old.random_id.a': {hex: 4f}"
    };
    let blocks = added(&[&moved("module.old", "module.new")]);
    check_fix(
        "Keep the module",
        &format!("{}{blocks}{module}{}", call("new", ""), applied("db-4f")),
    );

    // The finding goes, with no fresh analysis, when the old call comes back.
    let mut both = sides(&format!("{}{module}{}", call("new", ""), applied("db-4f"))).0;
    assert!(both.analyse().findings.iter().any(|finding| finding.code == Code::Renamed));
    both.files.insert("old.tf".into(), call("old", ""));
    assert!(both.analyse().findings.iter().all(|finding| finding.code != Code::Renamed));

    let mut of_another = sides(&format!("{}{module}{}", call("new", ""), applied("cache-4f"))).0;
    assert!(of_another.analyse().findings.iter().all(|finding| finding.code != Code::Renamed));
}

#[test]
fn a_module_that_is_renamed_inside_another_moves_there() {
    let inner =
        call("new", "").replace("./m", "./n") + &added(&[&moved("module.old", "module.new")]);
    let applied = live_and_state(&[("a", "module.m.module.old.kubernetes_manifest.a")]);
    let files = format!("\n#- m/main.tf\n{inner}\n#- m/n/main.tf\n{}", namespace("a", "\"a\"", ""));
    check_fix("Keep the module", &format!("{}{files}{applied}", call("m", "")));
}

#[test]
fn a_password_follows_its_object_into_a_module() {
    let module = format!(
        "\n#- m/main.tf\n{}\nresource \"random_password\" \"a\" {{}}",
        namespace("a", "\"a\"", "")
    );
    let blocks = added(&[
        &moved("kubernetes_manifest.a", "module.m.kubernetes_manifest.a"),
        &moved("random_password.a", "module.m.random_password.a"),
    ]);
    let applied = live_and_state(&[("a", "kubernetes_manifest.a")])
        + "\nrandom_password.a: {id: \
        none}";
    check_fix(KEEP, &format!("{}{blocks}{module}{applied}", call("m", "")));
}

#[test]
fn a_moved_block_across_types_gives_way_to_removed_and_import() {
    let (old, new) = ("kubernetes_namespace.old", "kubernetes_namespace_v1.new");
    let block = "resource \"kubernetes_namespace_v1\" \"new\" {\n  metadata { name = \"a\" }\n}";
    let refused = added(&[&moved(old, new)]).replace("+|", "-|");
    let blocks = added(&[&removed(old), &format!("import {{\n  to = {new}\n  id = \"a\"\n}}")]);
    check_fix(KEEP, &format!("{block}{refused}{blocks}{}", live_and_state(&[("a", old)])));
}

#[test]
fn a_fix_that_prevents_a_replacement_is_offered_though_another_resource_reads_the_id() {
    let class = r#"resource "kubernetes_storage_class_v1" "a" {
  metadata { name = "a" }
-|  storage_provisioner = "new"
+|  storage_provisioner = "old"
}
"#;
    let reader = config_map("b", "  data = { class = kubernetes_storage_class_v1.a.id }");
    let live_and_state = "#- live
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: a}, provisioner: old}
#- state
kubernetes_storage_class_v1.a: {id: a, metadata: [{name: a}], storage_provisioner: new}";
    check_fix("Take the live value", &format!("{class}{reader}{live_and_state}"));
}
