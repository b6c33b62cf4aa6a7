//! Fixes to values that are written elsewhere, and may feed more than the field at fault.

use super::{changed_config_map, check, config_map, pod, refuses};

const TAKE: &str = "Take the live value";

fn drifted(rest: &str, data: &str) -> String {
    format!("{}{rest}\n#- live\n{}", config_map("a", data), changed_config_map("a", "{size: large}"))
}

#[test]
fn edits_the_literal_behind_a_local_or_a_variable() {
    let (old, new) = ("\"small\" # kept", "\"large\" # kept");
    check(
        TAKE,
        &drifted(&format!("locals {{\n-|  size = {old}\n+|  size = {new}\n}}"), "  data = { size = local.size }"),
    );
    let data = "  data = { size = var.size }";
    check(TAKE, &drifted(&format!("variable \"size\" {{\n-|  default = {old}\n+|  default = {new}\n}}"), data));
    let variable = "variable \"size\" {\n  default = \"tiny\"\n}";
    check(TAKE, &drifted(&format!("{variable}\n#- terraform.tfvars\n-|size = {old}\n+|size = {new}"), data));
    let json = "#- terraform.tfvars.json\n-|{\"size\": \"small\"}\n+|{\"size\": \"large\"}\n";
    check(TAKE, &drifted(&format!("{variable}\n{json}"), data));
}

#[test]
fn edits_the_key_where_the_literal_feeds_something_else() {
    let data = "-|  data = { size = local.size }\n+|  data = { size = \"large\" }";
    for other in [
        config_map("b", "  data = { size = local.size }"),
        config_map("b", "  data = { size = \"${local.size}-${timestamp()}\" }"),
        "resource \"database\" \"b\" {\n  size = local.size\n}".into(),
        "locals {\n  b = [local.size]\n}\nprovider \"cloud\" {\n  sizes = local.b\n}".into(),
        "module \"b\" {\n  source = \"./b\"\n  x = local.size\n}\n#- b/main.tf\nvariable \"x\" {}\n\
         resource \"database\" \"b\" {\n  disk {\n    size = var.x\n  }\n}"
            .into(),
    ] {
        check(TAKE, &drifted(&format!("locals {{\n  size = \"small\"\n}}\n{other}"), data));
    }
}

#[test]
fn another_key_of_the_same_local_may_feed_anything() {
    let rest = "locals {\n-|  c = { size = \"small\", zone = \"a\" }\n+|  c = { size = \"large\", zone = \"a\" }\n}\n\
        resource \"database\" \"b\" {\n  zone = local.c.zone\n}";
    check(TAKE, &drifted(rest, "  data = { size = local.c.size }"));
}

#[test]
fn edits_a_shared_literal_that_every_field_wants_changed() {
    let data = "  data = { size = local.size }";
    let rest = format!("{}locals {{\n-|  size = \"small\"\n+|  size = \"large\"\n}}", config_map("b", data));
    check(TAKE, &(drifted(&rest, data) + &changed_config_map("b", "{size: large}")));

    let spec = "\n      containers = [local.container]";
    let local = "locals {\n-|  container = { name = \"a\", image = \"a\", comand = [\"a\"] }\n\
        +|  container = { name = \"a\", image = \"a\", command = [\"a\"] }\n}";
    check("Change to `command`", &format!("{}{}{local}", pod("a", spec), pod("b", spec)));
}

#[test]
fn adds_to_a_shared_map_only_for_this_field() {
    let data = "-|  data = local.data\n+|  data = merge(local.data, { size = \"large\" })";
    check(TAKE, &drifted(&format!("locals {{\n  data = {{}}\n}}\n{}", config_map("b", "  data = local.data")), data));
}

#[test]
fn one_instance_does_not_change_the_others() {
    let each = |data: &str| {
        let block = config_map("a", data).replace("name      = \"a\"", "name      = each.key");
        format!("{block}#- live\n{}", changed_config_map("a", "{size: large}"))
    };
    refuses(TAKE, &each("  for_each = toset([\"a\", \"b\"])\n  data = { size = \"small\" }"));
    check(
        TAKE,
        &each(
            "-|  for_each = { a = \"small\", b = \"small\" }\n+|  for_each = { a = \"large\", b = \"small\" }\n  data     = { size = each.value }",
        ),
    );
}

#[test]
fn never_edits_a_downloaded_module() {
    let call = |size: &str, data: &str| {
        format!(
            "module \"m\" {{\n  source = \"example/m/kubernetes\"\n{size}\n}}\n#- .terraform/modules/modules.json\n\
             {{\"Modules\": [{{\"Key\": \"m\", \"Source\": \"example/m/kubernetes\", \"Dir\": \".terraform/modules/m\"}}]}}\n\
             #- .terraform/modules/m/main.tf\nvariable \"size\" {{\n  default = \"small\"\n}}\n{}#- live\n{}",
            config_map("a", data),
            changed_config_map("a", "{size: large}")
        )
    };
    let data = "  data = { size = var.size }";
    refuses(TAKE, &call("", data));
    refuses("Ignore changes", &call("", data));
    check(TAKE, &call("-|  size   = \"small\"\n+|  size   = \"large\"", data));
}
