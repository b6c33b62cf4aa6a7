//! Adopts a whole namespace in each style, and then edits it.

use kubetf_testkit::wait_until;
use serde_json::json;

use crate::Adoption;

/// Fills the namespace, and returns what people have made in it.
fn fill(adoption: &Adoption) -> Vec<String> {
    let created = adoption.create(&adoption.samples("namespaced")).ok();
    wait_until("the controllers", || {
        let get = |object| adoption.plane.get(&adoption.namespace, object);
        let deployment = get("deployment/web").unwrap();
        get("pod/web-0").is_some() && deployment["status"]["replicas"] == 2
    });
    let mut objects: Vec<_> = created.lines().map(String::from).collect();
    objects.push(format!("namespace/{}", adoption.namespace));
    assert!(objects.len() > 20);
    objects
}

fn pod_spec(adoption: &Adoption) -> serde_json::Value {
    adoption.plane.get(&adoption.namespace, "deployment/web").unwrap()["spec"]["template"]["spec"]
        .take()
}

#[test]
fn a_namespace_is_adopted_as_typed_resources() {
    let Some(adoption) = Adoption::new("typed") else { return };
    let objects = fill(&adoption);
    let notes = adoption.import_to_file(&[]);
    for line in [
        "Left out Pod web-0: it belongs to StatefulSet web.",
        "Left out ConfigMap kube-root-ca.crt: the cluster creates it.",
        "Left out PersistentVolumeClaim rows-web-0: the cluster creates it.",
        "Left out ServiceAccount default: the cluster creates it.",
    ] {
        assert!(notes.contains(line), "no {line} in {notes}");
    }
    let port = regex::Regex::new(r"node_port *= \d+").unwrap();
    let text = adoption.project.read("main.tf").replace(&adoption.namespace, "shop");
    let text = text.replace(&adoption.namespace.replace('-', "_"), "shop");
    insta::assert_snapshot!(port.replace_all(&text, "node_port = 30000"));
    adoption.assert_adopts(&objects);

    // The first change to the pods must not switch their token off.
    adoption.edit("  image = \"web:1\"\n          args", "  image = \"web:2\"\n          args");
    let findings = adoption.project.check(&["--trust"]).findings();
    let unplanned = findings.iter().filter(|finding| finding["code"] == "unplanned-change");
    let addresses: Vec<_> = unplanned.map(|finding| finding["address"].as_str().unwrap()).collect();
    assert_eq!(
        addresses,
        [
            "kubernetes_deployment_v1.web",
            "kubernetes_stateful_set_v1.web",
            "kubernetes_daemon_set_v1.web"
        ]
    );
    adoption.project.kubetf(&["check", "--trust", "--fix"]);
    let target = "-target=kubernetes_deployment_v1.web";
    adoption.project.terraform(&["apply", "-no-color", "-auto-approve", target]).ok();
    let spec = pod_spec(&adoption);
    assert_eq!(spec["containers"][0]["image"], "web:2");
    assert_eq!(spec["automountServiceAccountToken"], json!(true));
}

#[test]
fn a_namespace_is_adopted_as_manifests() {
    let Some(adoption) = Adoption::new("manifests") else { return };
    let objects = fill(&adoption);
    adoption.import_to_file(&["--as", "manifest"]);
    let text = adoption.project.read("main.tf");
    for gone in [
        "hunter2",
        "aHVudGVy",
        "terminationMessagePath",
        "dnsPolicy",
        "durable",
        "replicas = 2",
        "_v1",
    ] {
        assert!(!text.contains(gone), "{gone} in {text}");
    }
    adoption.assert_adopts(&objects);

    adoption.edit("\"web:1\"", "\"web:2\"");
    adoption.edit("partitions = 2", "partitions = 3");
    let targets =
        ["-target=kubernetes_manifest.deployment_web", "-target=kubernetes_manifest.queue_web"];
    adoption
        .project
        .terraform(&[&["apply", "-no-color", "-auto-approve"], &targets[..]].concat())
        .ok();
    assert_eq!(pod_spec(&adoption)["containers"][0]["image"], "web:2");
}

#[test]
fn the_provider_sends_the_false_that_unplanned_change_warns_of() {
    let Some(adoption) = Adoption::new("unplanned") else { return };
    adoption
        .plane
        .kubectl(&["create", "deployment", "web", "--image=web:1", "-n", &adoption.namespace])
        .ok();
    adoption.import_to_file(&["deploy/web"]);
    adoption.project.init_and_apply();
    adoption.edit("web:1", "web:2");
    let findings = adoption.project.check(&["--trust"]).findings();
    assert!(findings.iter().any(|finding| finding["code"] == "unplanned-change"), "{findings:?}");

    let applied = adoption.project.terraform(&["apply", "-no-color", "-auto-approve"]).ok();
    assert!(!applied.contains("automount"), "{applied}");
    assert_eq!(pod_spec(&adoption)["automountServiceAccountToken"], json!(false));
}

#[test]
fn yaml_converts_to_typed_resources_that_converge() {
    let Some(adoption) = Adoption::new("converted") else { return };
    let mut samples = adoption.samples("namespaced");
    // Terraform would wait for these to run.
    let waited_for = ["Deployment", "Job", "PersistentVolumeClaim", "Pod", "StatefulSet"];
    samples.retain(|sample| !waited_for.contains(&sample["kind"].as_str().unwrap()));
    for sample in &mut samples {
        sample["metadata"]["namespace"] = json!(adoption.namespace);
    }
    adoption.project.write("in.json", json!(samples).to_string());
    let converted = adoption.project.kubetf(&["convert", "--as", "typed", "in.json"]).ok();
    assert!(converted.contains("resource \"kubernetes_cron_job_v1\" \"web\""), "{converted}");
    adoption.project.write("main.tf", converted);
    adoption.project.init_and_apply();
    adoption.assert_converged();

    let everything =
        adoption.plane.kubectl(&["get", "all,cm,sa", "-n", &adoption.namespace, "-o", "yaml"]).ok();
    adoption.project.write("live.yaml", everything);
    let again = adoption.project.kubetf(&["convert", "live.yaml"]);
    assert!(again.stderr.contains("Left out ConfigMap kube-root-ca.crt"), "{}", again.stderr);
    assert!(!again.ok().contains("kube-root-ca"));
}
