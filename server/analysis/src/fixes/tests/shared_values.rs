//! Fixes to values that are written elsewhere, and may feed more than the field that has the
//! finding.

use super::{changed_config_map, check_fix, check_no_fix, config_map, offered, pod, sides};

const TAKE: &str = "Take the live value";

fn drifted(rest: &str, data: &str) -> String {
    format!(
        "{}{rest}\n#- live\n{}",
        config_map("a", data),
        changed_config_map("a", "{size: large}")
    )
}

#[test]
fn edits_the_literal_behind_a_local_or_a_variable() {
    let (old, new) = ("\"small\" # kept", "\"large\" # kept");
    check_fix(
        TAKE,
        &drifted(
            &format!("locals {{\n-|  size = {old}\n+|  size = {new}\n}}"),
            "  data = { size = local.size }",
        ),
    );
    let data = "  data = { size = var.size }";
    check_fix(
        TAKE,
        &drifted(
            &format!("variable \"size\" {{\n-|  default = {old}\n+|  default = {new}\n}}"),
            data,
        ),
    );
    let variable = "variable \"size\" {\n  default = \"tiny\"\n}";
    check_fix(
        TAKE,
        &drifted(&format!("{variable}\n#- terraform.tfvars\n-|size = {old}\n+|size = {new}"), data),
    );
    let json = "#- terraform.tfvars.json\n-|{\"size\": \"small\"}\n+|{\"size\": \"large\"}\n";
    check_fix(TAKE, &drifted(&format!("{variable}\n{json}"), data));
}

#[test]
fn edits_the_key_where_the_literal_feeds_something_else() {
    let data = "-|  data = { size = local.size }\n+|  data = { size = \"large\" }";
    for other in [
        config_map("b", "  data = { size = local.size }"),
        config_map("b", "  data = { size = \"${local.size}-${timestamp()}\" }"),
        config_map("b", "  data = { size = timestamp() == \"\" ? local.size : \"tiny\" }"),
        "resource \"database\" \"b\" {\n  size = local.size\n}".into(),
        "locals {\n  b = [local.size]\n}\nprovider \"cloud\" {\n  sizes = local.b\n}".into(),
        "module \"b\" {\n  source = \"./b\"\n  x = local.size\n}\n#- b/main.tf\nvariable \"x\" {}\n\
         resource \"database\" \"b\" {\n  disk {\n    size = var.x\n  }\n}"
            .into(),
    ] {
        check_fix(TAKE, &drifted(&format!("locals {{\n  size = \"small\"\n}}\n{other}"), data));
    }
}

#[test]
fn another_key_of_the_same_local_may_feed_anything() {
    let rest = "locals {\n-|  c = { size = \"small\", zone = \"a\" }\n\
        +|  c = { size = \"large\", zone = \"a\" }\n}\n\
        resource \"database\" \"b\" {\n  zone = local.c.zone\n}";
    check_fix(TAKE, &drifted(rest, "  data = { size = local.c.size }"));
}

#[test]
fn edits_a_shared_literal_that_every_field_wants_changed() {
    let data = "  data = { size = local.size }";
    let rest = format!(
        "{}locals {{\n-|  size = \"small\"\n+|  size = \"large\"\n}}",
        config_map("b", data)
    );
    check_fix(TAKE, &(drifted(&rest, data) + &changed_config_map("b", "{size: large}")));

    let spec = "\n      containers = [local.container]";
    let local = "locals {\n-|  container = { name = \"a\", image = \"a\", comand = [\"a\"] }\n\
        +|  container = { name = \"a\", image = \"a\", command = [\"a\"] }\n}";
    check_fix("Change to `command`", &format!("{}{}{local}", pod("a", spec), pod("b", spec)));
}

#[test]
fn adds_to_a_shared_map_only_for_this_field() {
    let data = "-|  data = local.data\n+|  data = merge(local.data, { size = \"large\" })";
    check_fix(
        TAKE,
        &drifted(
            &format!("locals {{\n  data = {{}}\n}}\n{}", config_map("b", "  data = local.data")),
            data,
        ),
    );
}

#[test]
fn one_instance_does_not_change_the_others() {
    let each = |data: &str| {
        let block = config_map("a", data).replace("name      = \"a\"", "name      = each.key");
        format!("{block}#- live\n{}", changed_config_map("a", "{size: large}"))
    };
    check_no_fix(TAKE, &each("  for_each = toset([\"a\", \"b\"])\n  data = { size = \"small\" }"));
    check_fix(
        TAKE,
        &each(
            "-|  for_each = { a = \"small\", b = \"small\" }\n\
             +|  for_each = { a = \"large\", b = \"small\" }\n  data     = { size = each.value }",
        ),
    );
}

#[test]
fn follows_a_module_s_for_each_into_it() {
    let text = |each: &str, rest: &str| {
        format!(
            "module \"m\" {{\n  source   = \"./m\"\n{each}\n  size     = each.value\n}}\n\
             #- m/main.tf\nvariable \"size\" {{}}\n{}",
            drifted(rest, "  data = { size = var.size }")
        )
    };
    let (old, new) = ("  for_each = { a = \"small\" }", "  for_each = { a = \"large\" }");
    check_fix(TAKE, &text(&format!("-|{old}\n+|{new}"), ""));
    let shared = sides(&text(old, "resource \"database\" \"b\" {\n  size = var.size\n}")).0;
    assert!(
        offered(&shared, TAKE).unwrap().edits.iter().all(|edit| edit.path.ends_with("m/main.tf"))
    );
}

#[test]
fn never_edits_a_downloaded_module() {
    let call = |size: &str, data: &str| {
        format!(
            "module \"m\" {{\n  source = \"example/m/kubernetes\"\n{size}\n}}\n\
             #- .terraform/modules/modules.json\n\
             {{\"Modules\": [{{\"Key\": \"m\", \"Source\": \"example/m/kubernetes\", \
             \"Dir\": \".terraform/modules/m\"}}]}}\n\
             #- .terraform/modules/m/main.tf\nvariable \"size\" {{\n  default = \"small\"\n}}\n\
             {}#- live\n{}",
            config_map("a", data),
            changed_config_map("a", "{size: large}")
        )
    };
    let data = "  data = { size = var.size }";
    check_fix(TAKE, &call("+|  size   = \"large\"", data));
    check_no_fix("Ignore changes", &call("", data));
    check_fix(TAKE, &call("-|  size   = \"small\"\n+|  size   = \"large\"", data));
}

#[test]
fn a_file_that_is_read_by_a_computed_name_may_feed_something_else() {
    let files = |name: &str, database: &str, size: &str| {
        format!(
            "variable \"file\" {{\n  default = \"config/default.yaml\"\n}}\n\
             locals {{\n  config = yamldecode(file({name}))\n}}\n\
             resource \"database\" \"b\" {{\n  size = {database}\n}}\n#- config/default.yaml\n\
             {size}"
        )
    };
    let (kept, replaced) =
        ("  data = { size = local.config.size }", "  data = { size = \"large\" }");
    for name in ["\"${path.module}/config/${terraform.workspace}.yaml\"", "var.file"] {
        check_fix(
            TAKE,
            &drifted(
                &files(name, "local.config.size", "size: small"),
                &format!("-|{kept}\n+|{replaced}"),
            ),
        );
        for unrelated in
            ["file(\"values/${terraform.workspace}.yaml\")", "file(\"${path.module}/${var.key}\")"]
        {
            check_fix(
                TAKE,
                &drifted(
                    &files(
                        name,
                        unrelated,
                        "-|size: small\n\
                +|size: large",
                    ),
                    kept,
                ),
            );
        }
    }
}

#[test]
fn a_fix_that_drops_a_variable_is_not_safe() {
    let inputs =
        "variable \"v\" {\n  default = []\n}\nlocals {\n  fixed = []\n  passed = var.v\n}\n";
    for (value, is_safe) in
        [("[]", true), ("local.fixed", true), ("var.v", false), ("concat(local.passed)", false)]
    {
        let spec = format!(
            "\n-|      tolerations = {value}\n\n      \
             containers = [{{ name = \"a\", image = \"a\" }}]\n"
        );
        let fixture = sides(&format!("{inputs}{}", pod("a", &spec))).0;
        let fix = offered(&fixture, "Remove `spec.tolerations`").unwrap();
        assert_eq!((fix.safe, fix.title.contains("variables")), (is_safe, !is_safe), "{value}");
    }
    let limited = |cpu: &str| {
        let spec = "\n      containers = [{ name = \"a\", image = \"a\", \
            resources = { limits = { cpu = CPU } } }]";
        let variable = "variable \"cpu\" {\n  default = 0.5\n}\n";
        offered(&sides(&format!("{variable}{}", pod("a", &spec.replace("CPU", cpu)))).0, "\"500m\"")
            .unwrap()
            .safe
    };
    assert!(limited("var.cpu") && !limited("var.cpu * 1"));
}
