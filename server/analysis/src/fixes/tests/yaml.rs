//! Fixes in YAML heredocs, YAML files, templates and JSON.

use super::{check_fix, check_no_fix};

const HEAD: &str = "apiVersion: v1\nkind: Pod\nmetadata: {name: a, namespace: shop}\nspec:";

/// The Pod with this `spec` as a file, as a template and as a heredoc.
#[track_caller]
fn check_yaml(title: &str, spec: &str) {
    let resource =
        |value: &str| format!("resource \"kubectl_manifest\" \"a\" {{\n  yaml_body = {value}\n}}");
    for read in ["file(\"a.yaml\")", "templatefile(\"a.yaml\", {})"] {
        check_fix(title, &format!("{}\n#- a.yaml\n{HEAD}{spec}", resource(read)));
    }
    let indent = |line: &str| {
        let (mark, rest) = line.split_at(if line.get(1..2) == Some("|") { 2 } else { 0 });
        format!("{mark}    {rest}\n")
    };
    check_fix(
        title,
        &resource(&format!(
            "<<-YAML\n{}  YAML",
            format!("{HEAD}{spec}").lines().map(indent).collect::<String>()
        )),
    );
}

#[test]
fn renames_keys_and_sets_values() {
    check_yaml(
        "Change to `command`",
        "\n  containers:\n-|  - comand: [a] # kept\n+|  - command: [a] # kept\n    name: a\n    \
         image: a",
    );
    let rest = "\n  containers: [{name: a, image: a}]";
    check_yaml(
        "\"Never\"",
        &format!("\n-|  restartPolicy: never # kept\n+|  restartPolicy: Never # kept{rest}"),
    );
    check_yaml(
        "\"true\"",
        &format!(
            "\n-|  nodeSelector: {{a: true, b: c}}\n+|  nodeSelector: {{a: \"true\", b: c}}{rest}"
        ),
    );
}

#[test]
fn removes_keys_with_all_below_them() {
    let container = "\n  containers:\n  - name: a\n    image: a";
    check_yaml(
        "Remove `spec.nonsense`",
        &format!("\n-|  nonsense:\n-|  - a: 1\n-|    b: 2\n  # kept{container}"),
    );
    check_yaml(
        "Remove",
        "\n  containers:\n-|  - nonsense: 1\n-|    name: a\n+|  - name: a\n    image: a",
    );
    check_yaml(
        "Remove",
        "\n-|  containers: [{name: a, image: a, nonsense: 1}]\n\
         +|  containers: [{name: a, image: a}]",
    );
    check_yaml(
        "Remove",
        &format!(
            "{container}\n  volumes:\n  - name: a\n-|    emptyDir:\n-|      nonsense: 1\n\
             +|    emptyDir: {{}}"
        ),
    );
}

#[test]
fn adds_moves_and_wraps() {
    check_yaml(
        "Add `spec.containers[0].name`",
        "\n  containers:\n  - image: a\n    args:\n    - x\n+|    name: change-me\n  hostname: a",
    );
    check_yaml(
        "Move to",
        "\n-|  args:\n-|    - x\n  containers:\n  - name: a\n    image: a\n+|    args:\n\
         +|      - x",
    );
    check_yaml(
        "Wrap",
        "\n  containers:\n-|    name: a\n-|    image: a\n+|    - name: a\n+|      image: a",
    );
    check_yaml(
        "Wrap",
        "\n  containers:\n  - name: a\n    image: a\n-|    args: x # kept\n+|    args: [x] # kept",
    );
}

#[test]
fn follows_an_interpolation_to_its_literal_or_replaces_it() {
    let text = |policy: &str, other: &str, line: &str| {
        format!(
            "resource \"kubectl_manifest\" \"a\" {{\n{policy}\n}}\n#- a.yaml\n{HEAD}\n{line}\n  \
             containers: [{{name: a, image: {other}}}]"
        )
    };
    let call = |policy: &str| {
        format!("  yaml_body = templatefile(\"a.yaml\", {{ policy = \"{policy}\" }})")
    };
    let (kept, replaced) = (
        "  restartPolicy: ${policy}",
        "-|  restartPolicy: \"${policy}\" # kept\n+|  restartPolicy: \"Never\" # kept",
    );
    check_fix("\"Never\"", &text(&format!("-|{}\n+|{}", call("never"), call("Never")), "a", kept));
    check_fix("\"Never\"", &text(&call("never"), "\"${policy}\"", replaced));
}

#[test]
fn adds_no_key_inside_a_directive() {
    let resource = "resource \"kubectl_manifest\" \"a\" {\n  \
        yaml_body = templatefile(\"a.yaml\", { on = true })\n}";
    let spec = "\n  containers:\n  - image: a\n+|    name: change-me\n%{ if on ~}\n    tty: true\n\
        %{ endif ~}";
    check_fix("Add `spec.containers[0].name`", &format!("{resource}\n#- a.yaml\n{HEAD}{spec}"));
}

#[test]
fn a_map_that_a_directive_adds_to_is_not_closed() {
    let resource = "resource \"kubectl_manifest\" \"a\" {\n  \
        yaml_body = templatefile(\"a.yaml\", { on = false })\n}";
    let spec = "\n  containers: [{name: a, image: a}]\n  securityContext:\n-|    nonsense: 1\n\
        %{ if on ~}\n    runAsUser: 1\n%{ endif ~}";
    check_fix("Remove", &format!("{resource}\n#- a.yaml\n{HEAD}{spec}"));
}

#[test]
fn leaves_yaml_in_a_quoted_string_alone() {
    let yaml = "apiVersion: v1\\nkind: ConfigMap\\nmetadata: {name: a}\\ndatta: {}";
    check_no_fix(
        "Change to `data`",
        &format!("resource \"kubectl_manifest\" \"a\" {{\n  yaml_body = \"{yaml}\"\n}}"),
    );
}

#[test]
fn edits_json_as_json() {
    let json = |lines: &str| {
        format!(
            "\n\n#- a.tf.json\n{{\"resource\": {{\"kubernetes_manifest\": {{\"a\": {{\"manifest\": \
             {{\n  \"apiVersion\": \"v1\",\n  \
             \"kind\": \"ConfigMap\",\n  \"metadata\": {{\n{lines}\n  }}\n}}}}}}}}}}"
        )
    };
    let (name, namespace) = ("    \"name\": \"a\"", "    \"namespace\": \"default\"");
    check_fix("metadata.namespace", &json(&format!("-|{name}\n+|{name},\n+|{namespace}")));
    check_fix(
        "Remove",
        &json(&format!("{name},\n-|{namespace},\n-|    \"nonsense\": 1\n+|{namespace}")),
    );
    check_fix(
        "`labels`",
        &json(&format!("{name},\n-|    \"lables\": {{}},\n+|    \"labels\": {{}},\n{namespace}")),
    );
}
