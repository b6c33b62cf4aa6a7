//! What `import` leaves out, and how it deals with bad input and missing rights.

use std::os::unix::fs::PermissionsExt;

use kubetf_testkit::{Editor, LspClient, eventually};
use serde_json::{Value, json};

use crate::Adoption;

fn marked(name: &str, map: &str, marks: Value) -> Value {
    json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": name, map: marks }, "data": { "a": "b" } })
}

fn of_helm(name: &str) -> Value {
    marked(
        name,
        "annotations",
        json!({ "meta.helm.sh/release-name": "db", "meta.helm.sh/release-namespace": "data" }),
    )
}

fn typed_config_map(name: &str, namespace: &str) -> String {
    format!(
        "resource \"kubernetes_config_map_v1\" \"{name}\" {{\n  metadata {{\n    name      = \"{name}\"\n    \
         namespace = \"{namespace}\"\n  }}\n  data = {{ a = \"b\" }}\n}}\n"
    )
}

#[test]
fn what_others_own_is_listed_with_the_reason() {
    let Some(adoption) = Adoption::new("owned") else { return };
    let namespace = &adoption.namespace;
    adoption
        .create(&[
            of_helm("helm"),
            marked("argo", "annotations", json!({ "argocd.argoproj.io/tracking-id": "shop" })),
            marked("flux", "labels", json!({ "kustomize.toolkit.fluxcd.io/name": "shop" })),
            marked("templated", "labels", json!({ "app.kubernetes.io/managed-by": "Helm" })),
            marked("decomposed", "annotations", json!({ "note": "e\u{301}" })),
            marked("declared", "labels", json!({})),
            marked("web", "labels", json!({})),
        ])
        .ok();
    let operated = json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "operated", "namespace": namespace }, "data": { "a": "b" } });
    adoption.plane.apply("queue-operator", &operated.to_string());

    // Another root of the repository has one object in its state, and this root declares another.
    let project = &adoption.project;
    project.write("platform/main.tf", typed_config_map("applied", namespace));
    project.terraform(&["-chdir=platform", "init"]).ok();
    project.terraform(&["-chdir=platform", "apply", "-auto-approve"]).ok();
    let elsewhere = typed_config_map("web", "elsewhere");
    project.write("main.tf", typed_config_map("declared", namespace) + &elsewhere);

    let output = adoption.import(&[]);
    for line in [
        "ConfigMap helm: it belongs to the Helm release data/db.",
        "ConfigMap argo: Argo CD manages it.",
        "ConfigMap flux: Flux manages it.",
        "ConfigMap decomposed: Terraform would change the Unicode form of `metadata.annotations.note`.",
        "ConfigMap operated: only queue-operator has written it; name it to import it anyway.",
        "ConfigMap applied: `kubernetes_config_map_v1.applied` in root module platform manages it.",
        "ConfigMap declared: `kubernetes_config_map_v1.declared` manages it.",
    ] {
        assert!(output.stderr.contains(line), "no {line} in {}", output.stderr);
    }
    let text = output.ok();
    let headers: Vec<_> = text
        .lines()
        .filter_map(|line| line.strip_prefix("resource \"kubernetes_config_map_v1\" "))
        .collect();
    assert_eq!(
        headers,
        ["\"templated\" {".to_owned(), format!("\"{}_web\" {{", namespace.replace('-', "_"))]
    );

    assert!(adoption.import(&["cm/operated"]).ok().contains("\"operated\""));
    let helm = adoption.import(&["configmap/helm"]);
    assert_eq!((helm.status, helm.stdout.as_str()), (Some(1), ""));
    assert!(
        adoption.plane.audit().iter().all(|event| !(event.is_from_kubetf() && event.is_write()))
    );
}

#[test]
fn a_kind_that_may_not_be_listed_is_named_and_the_rest_is_imported() {
    let Some(adoption) = Adoption::new("rights") else { return };
    let kubectl = |arguments: &[&str]| {
        adoption.plane.kubectl(&[&["-n", &adoption.namespace], arguments].concat()).ok()
    };
    adoption.create(&[marked("web", "labels", json!({}))]).ok();
    kubectl(&["create", "role", "reader", "--verb=list", "--resource=configmaps"]);
    kubectl(&["create", "rolebinding", "reader", "--role=reader", "--user=nobody"]);

    let output = eventually("the right", || {
        Some(adoption.import(&["--context", "nobody"])).filter(|output| !output.stdout.is_empty())
    });
    let skipped = output.stderr.lines().find(|line| line.contains("no right to list")).unwrap();
    assert!(skipped.contains(" secrets, ") && skipped.contains("deployments.apps"), "{skipped}");
    assert!(!skipped.contains("configmaps") && !skipped.contains("reviews"), "{skipped}");
    assert!(output.ok().contains(&format!("namespace = \"{}\"", adoption.namespace)));
}

#[test]
fn bad_input_is_named_and_no_secret_is_printed_or_overwritten() {
    let Some(adoption) = Adoption::new("input") else { return };
    for (arguments, cause) in [
        (&["web"][..], "write it as KIND/NAME"),
        (&["deploymnts/web"], "did you mean `deployments`?"),
        (&["deployment/absent"], "there is no Deployment"),
        (&["secret/../x"], "there is no Secret"),
        (&["--offline"], "cannot work with --offline"),
    ] {
        let output = adoption.import(arguments);
        assert!(output.status == Some(2) && output.stderr.contains(cause), "{}", output.stderr);
    }
    let absent = adoption.project.kubetf(&["import", "-n", "absent"]);
    assert!(absent.status == Some(2) && absent.stderr.contains("there is no namespace absent"));

    // `kubectl apply` keeps a copy of the data in an annotation.
    let secret = json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "db" }, "stringData": { "password": "hunter2" } });
    adoption
        .plane
        .kubectl_with_input(&["apply", "-n", &adoption.namespace, "-f", "-"], &secret.to_string())
        .ok();
    let output = adoption.import(&["-v", "--secrets-file", "db.tfvars"]);
    let printed = format!("{}{}", output.stdout, output.stderr);
    assert!(
        printed.contains("var.db_password")
            && !printed.contains("hunter2")
            && !printed.contains("aHVudGVy")
    );
    assert_eq!(adoption.project.read("db.tfvars"), "db_password = \"hunter2\"\n");
    let mode = adoption.project.path("db.tfvars").metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
    assert_eq!(adoption.import(&["--secrets-file", "db.tfvars"]).status, Some(2));
}

#[test]
fn one_action_imports_every_unmanaged_object_but_those_of_helm() {
    let Some(adoption) = Adoption::new("action") else { return };
    let namespace = &adoption.namespace;
    adoption
        .create(&[
            marked("one", "labels", json!({})),
            marked("two", "labels", json!({})),
            of_helm("chart"),
        ])
        .ok();
    let project = &adoption.project;
    project.write(
        "main.tf",
        typed_config_map("one", namespace) + "\nmodule \"app\" {\n  source = \"./app\"\n}\n",
    );
    project.write("app/main.tf", typed_config_map("two", namespace));
    project.write("chart.tf", typed_config_map("chart", namespace));
    project.terraform(&["init"]).ok();

    let findings = project.check(&["--trust"]).findings();
    let of_chart = findings.iter().find(|finding| finding["file"] == "chart.tf").unwrap();
    let message = of_chart["message"].as_str().unwrap();
    assert!(message.contains("Helm release data/db") && !message.contains("import"), "{message}");

    let mut editor = LspClient::start(project, Editor::VsCode, json!({ "trusted": true }));
    editor.open("main.tf");
    let action = eventually("the action", || {
        let mut actions = editor.code_actions("main.tf", "resource").into_iter();
        actions
            .find(|action| action["title"] == "Import all 2 unmanaged objects of this root module")
    });
    editor.apply_edit(&action["edit"]);
    editor.save("main.tf");
    editor.shutdown();

    std::fs::remove_file(project.path("chart.tf")).unwrap();
    adoption.assert_adopts(&["configmap/one".into(), "configmap/two".into()]);
}
