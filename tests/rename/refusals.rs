//! The renames of names that must not be made.

use crate::{Case, deployment, object, reader, typed};

#[track_caller]
fn assert_refused(text: &str, place: &str, new_name: &str, why: &str) {
    Case::new(&[("main.tf", text)]).assert_refuses("main.tf", place, new_name, why);
}

#[test]
fn what_would_lose_data() {
    let spec = "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}";
    assert_refused(
        &object("PersistentVolumeClaim", "rows", spec),
        "name: ro|ws",
        "data",
        "the data on its volume",
    );
    let namespace =
        "resource \"kubernetes_namespace_v1\" \"a\" {\n  metadata {\n    name = \"shop\"\n  }\n}\n";
    assert_refused(namespace, "sh|op", "store", "everything in it");

    let claims =
        format!("  volumeClaimTemplates: [{{metadata: {{name: rows}}, {spec}}}]\n  selector");
    let stateful = deployment("db", "", "").replace("Deployment", "StatefulSet").replacen(
        "  selector",
        &claims.replace('\n', "\n    "),
        1,
    );
    assert_refused(&stateful, "name: d|b", "sql", "new, empty claims");
    assert_refused(&stateful, "name: ro|ws", "data", "new, empty claims");

    let filled_by_hand = typed("secret", "db", "\"db\"")
        .replace("  }\n}", "  }\n  lifecycle {\n    ignore_changes = [data]\n  }\n}");
    assert_refused(&filled_by_hand, "= \"d|b\"", "login", "does not have all of its data");
}

#[test]
fn a_name_that_is_taken_or_invalid() {
    let secrets = typed("secret", "a", "\"db\"") + &typed("secret", "b", "\"login\"");
    assert_refused(
        &secrets,
        "\"d|b\"",
        "login",
        "`kubernetes_secret_v1.b` makes Secret shop/login already",
    );
    assert_refused(&secrets, "\"d|b\"", "Upper", "lower-case");
    assert_refused(&secrets, "\"d|b\"", "${file(\"x\")}", "a name has 1 to 253");
    assert_refused(
        &object("ConfigMap", "a", "data: {one: a, two: b}"),
        "o|ne:",
        "two",
        "has a key \"two\" already",
    );
    let port = deployment("web", "ports: [{name: http, containerPort: 80}]", "");
    assert_refused(&port, "ht|tp", "much-too-long-for-a-port", "at most 15");
}

#[test]
fn a_use_that_cannot_follow() {
    let secret = typed("secret", "db", "\"db\"");
    let place = "= \"d|b\"";
    assert_refused(&(secret.clone() + &reader("${lower(\"DB\")}")), place, "login", "is computed");

    let job = "spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a, envFrom: [{secretRef: {name: db}}]}]}}}";
    assert_refused(
        &(secret.clone() + &object("Job", "once", job)),
        place,
        "login",
        "cannot be updated",
    );

    let data_source = typed("secret", "db", "\"db\"").replace("resource", "data");
    assert_refused(
        &(secret + &data_source),
        place,
        "login",
        "`data.kubernetes_secret_v1.db` reads it by its name",
    );

    let ports = "ports: [{name: http, containerPort: 80}]";
    let service = object(
        "Service",
        "web",
        "spec: {selector: {app: web}, ports: [{port: 80, targetPort: http}]}",
    );
    let text = deployment("web", ports, "") + &deployment("canary", ports, "") + &service;
    assert_refused(&text, "name: ht|tp", "web", "for a port of Deployment shop/canary too");
}

#[test]
fn a_text_that_also_names_what_kubetf_cannot_see() {
    let text = "variable \"name\" {\n  default = \"db\"\n}\nresource \"aws_db_instance\" \"db\" {\n  identifier = var.name\n}\n".to_owned()
        + &typed("secret", "db", "var.name");
    assert_refused(&text, "= \"d|b\"", "login", "something that kubetf does not analyse");

    let repeated = typed("secret", "db", "each.key")
        .replace("  metadata", "  for_each = toset([\"db\"])\n  metadata")
        + &reader("db");
    assert_refused(&repeated, "name: d|b}", "login", "a key of `for_each`");
}
