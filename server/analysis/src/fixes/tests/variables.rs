//! A value from the cluster goes to the unit's own module call or variable file.

use kubetf_hcl::host::VariableArgument;

use super::{assert_same_files, changed_config_map, check_fix, config_map, edited, offered, sides};

const TAKE: &str = "Take the live value";

/// A module whose ConfigMap has `large` for `size` in the cluster.
fn calling(arguments: &str, rest: &str, variable: &str, data: &str) -> String {
    format!(
        "module \"m\" {{\n  source = \"./m\"\n{arguments}}}\n{rest}\n#- m/main.tf\n\
         variable \"size\" {{\n  {variable}\n}}\n{}#- live\n{}",
        config_map("a", &format!("  data = {data}")),
        changed_config_map("a", "{size: large}")
    )
}

/// Takes the fix with this variable file chosen.
#[track_caller]
fn check_with(file: &str, diff: &str) {
    let (mut before, after) = sides(diff);
    before.inputs.arguments = vec![VariableArgument::File(file.into())];
    before.inputs.var_files_chosen = true;
    assert_same_files(&edited(&before, &offered(&before, TAKE).unwrap().edits), &after);
}

#[test]
fn a_module_s_default_stays_and_its_call_gains_the_argument() {
    let added = "+|  size   = \"large\"\n";
    check_fix(TAKE, &calling(added, "", "default = \"small\"", "{ size = var.size }"));
    check_fix(
        TAKE,
        &calling(
            added,
            "",
            "default = null",
            "{ size = coalesce(var.size, \
        \"small\") }",
        ),
    );
    check_fix(
        TAKE,
        &calling(
            "+|  size   = \"arg\"\n",
            "",
            "default = \"ittl\"",
            "{ size = \"l${var.size}e\" }",
        ),
    );
}

#[test]
fn an_argument_repeats_the_parts_of_the_default_that_stay() {
    let added = "+|  size = {\n+|    name = \"large\"\n+|    zone = \"a\"\n+|  }\n";
    check_fix(
        TAKE,
        &calling(
            added,
            "",
            "default = { name = \"small\", zone = \"a\" }",
            "{ size = var.size.name }",
        ),
    );
    let added = "+|  size = {\n+|    size = \"large\"\n+|  }\n";
    check_fix(TAKE, &calling(added, "", "default = {}", "var.size"));
}

#[test]
fn an_optional_attribute_is_added_to_the_argument() {
    let argument =
        "-|  size   = { zone = \"a\" }\n+|  size   = { zone = \"a\", name = \"large\" }\n";
    let variable = "type = object({ zone = string, name = optional(string, \"small\") })";
    check_fix(TAKE, &calling(argument, "", variable, "{ size = var.size.name }"));
}

#[test]
fn a_variable_is_found_through_locals_templates_and_fallbacks() {
    let with_local = |code: &str| format!("{{ size = local.it }}\n}}\nlocals {{\n  it = {code}");
    let added = "+|  size   = \"large\"\n";
    check_fix(
        TAKE,
        &calling(added, "", "default = null", &with_local("coalesce(var.size, \"small\")")),
    );
    let in_template = with_local("\"l${var.size != \"\" ? var.size : \"ittl\"}e\"");
    check_fix(TAKE, &calling("+|  size   = \"arg\"\n", "", "default = \"\"", &in_template));
    let added = "+|  size = {\n+|    name = \"large\"\n+|  }\n";
    for code in
        ["lookup(var.size, \"name\", \"small\")", "merge({ name = \"small\" }, var.size).name"]
    {
        check_fix(TAKE, &calling(added, "", "default = {}", &with_local(code)));
    }
}

#[test]
fn an_attribute_is_added_to_the_item_that_the_instance_comes_from() {
    let argument =
        "-|  size   = { a = { zone = 1 } }\n+|  size   = { a = { zone = 1, name = \"large\" } }\n";
    check_fix(
        TAKE,
        &calling(
            argument,
            "",
            "",
            "{ size = try(each.value.name, \"small\") }\n  for_each = var.size",
        ),
    );
    let argument = "-|  size   = [{ zone = 1 }]\n+|  size   = [{ zone = 1, name = \"large\" }]\n";
    check_fix(TAKE, &calling(argument, "", "", "{ size = try(var.size[0].name, \"small\") }"));
}

#[test]
fn a_variable_is_added_to_an_automatic_file_that_is_not_for_secrets() {
    let rest = "variable \"v\" {\n  default = \"small\"\n}\n#- a.auto.tfvars\n# Ours.\n\
        +|v = \"large\"\n\
                #- secrets.auto.tfvars\n# Not committed.";
    check_fix(TAKE, &calling("  size   = var.v\n", rest, "", "{ size = var.size }"));
}

#[test]
fn a_root_s_variable_is_set_in_the_chosen_file() {
    let with = |argument: &str, files: &str| {
        calling(
            &format!("  size   = {argument}\n"),
            &format!("variable \"v\" {{\n  default = \"ittl\"\n}}\n{files}"),
            "",
            "{ size = var.size }",
        )
    };
    check_with(
        "a.tfvars",
        &with("var.v", "#- a.tfvars\n-|other = 1\n+|other = 1\n+|v     = \"large\""),
    );
    check_with("a.tfvars", &with("\"l${var.v}e\"", "#- a.tfvars\n-|v = \"b\"\n+|v = \"arg\""));
    check_with(
        "a.tfvars",
        &with("var.v", "#- terraform.tfvars\nv = \"b\"\n#- a.tfvars\n# Ours.\n+|v = \"large\""),
    );
    check_with(
        "a.tfvars.json",
        &with("var.v", "#- a.tfvars.json\n{\n+|  \"v\": \"large\",\n  \"other\": 1\n}"),
    );
}

#[test]
fn an_interpolation_in_yaml_leads_to_its_variable() {
    let live = "{apiVersion: v1, kind: ConfigMap, data: {image: 'web:2'}, metadata: {name: a, \
        namespace: shop, managedFields: [
      {manager: HashiCorp, operation: Update, fieldsV1: {}},
      {manager: someone, operation: Update, fieldsV1: {'f:data': {'f:image': {}}}}]}}";
    let diff = format!(
        "variable \"tag\" {{}}\nresource \"kubectl_manifest\" \"a\" {{\n  yaml_body = <<-YAML\n    \
         apiVersion: v1\n    \
         kind: ConfigMap\n    metadata: {{name: a, namespace: shop}}\n    data:\n      \
         image: web:${{var.tag}}\n  YAML\n}}\n\
         #- a.tfvars\n-|tag = 1\n+|tag = 2\n#- live\n{live}"
    );
    check_with("a.tfvars", &diff);
}

#[test]
fn a_variable_is_not_overwritten_where_another_value_of_it_would_replace_the_object() {
    for is_immutable in [false, true] {
        let block = config_map(
            "a",
            &format!("  immutable = {is_immutable}\n  data = {{ size = lower(var.size) }}"),
        );
        let live = changed_config_map("a", &format!("{{size: large}}, immutable: {is_immutable}"));
        let mut fixture = sides(&format!("variable \"size\" {{}}\n{block}#- live\n{live}")).0;
        fixture.inputs.environment = vec![("size".into(), "small".into())];
        let title = offered(&fixture, TAKE).map(|fix| fix.title);
        assert_eq!(
            title.as_deref(),
            (!is_immutable).then_some("Take the live value \"large\" (whatever the variables)")
        );
    }
}
