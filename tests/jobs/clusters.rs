//! An apply may only reach the clusters that its plan names, whichever provider it uses.

use kubetf_testkit::{eventually, run, wait_until};

use super::*;
use crate::gateway::Gateway;

fn release(namespace: &str, extra: &str) -> String {
    format!(
        r#"resource "helm_release" "db" {{
  name      = "db"
  namespace = "{namespace}"
  chart     = "./chart"
  wait      = false
  {extra}
}}
"#
    )
}

/// A root with a chart, whose current context `admin` is on the first plane and whose context
/// `other` is on the second.
fn on_two_planes(prefix: &str) -> Option<(Project, String, [&'static ControlPlane; 2])> {
    let first = ControlPlane::shared()?;
    let second = second_plane()?;
    let namespace = first.namespace(prefix);
    second.kubectl(&["create", "namespace", &namespace]).ok();
    let project = Project::on(first);
    project.add_context("other", second);
    write_chart(&project, "{apiVersion: v1, kind: ConfigMap, metadata: {name: db}}\n");
    Some((project, namespace, [first, second]))
}

fn use_context(project: &Project, name: &str) {
    project.kubectl(&["config", "use-context", name]).ok();
}

#[test]
fn no_form_of_provider_installs_a_release_after_a_context_switch() {
    let Some((mut project, namespace, [first, second])) = on_two_planes("helm-switch") else {
        return;
    };
    let path = format!("config_path = {:?}", project.kubeconfig());
    let in_module = format!(
        "provider \"helm\" {{\n kubernetes = {{ {path} }}\n}}\n{}",
        release(&namespace, "")
    );
    project.write("m/main.tf", in_module);
    let aliased = format!("provider \"helm\" {{\n alias = \"b\"\n kubernetes = {{ {path} }}\n}}\n");
    let kubectl = format!(
        "resource \"kubectl_manifest\" \"db\" {{\n \
         yaml_body = \"{{apiVersion: v1, kind: ConfigMap, metadata: {{name: db, namespace: \
         {namespace}}}}}\"\n}}\n"
    );
    let roots = [
        ("helm", release(&namespace, "")),
        ("helm.b", aliased + &release(&namespace, "provider = helm.b")),
        ("module.m.helm", "module \"m\" { source = \"./m\" }\n".into()),
        ("kubectl", kubectl),
    ];
    let check = |project: &Project, provider: &str, main: &str| {
        use_context(project, "admin");
        project.write("main.tf", main).terraform(&["init"]).ok();
        let mut client = open(project, Editor::Helix);
        let planned = plan(&mut client);
        assert_contains(
            &document(&planned),
            &[&format!("{} (context admin), for provider {provider}\n", first.server())],
        );
        use_context(project, "other");
        assert_refused(apply(&mut client, &planned), &["out of date", provider, &second.server()]);
    };
    for (provider, main) in roots {
        check(&project, provider, &main);
    }

    std::fs::remove_file(project.path(".terraform.lock.hcl")).unwrap();
    use_other_providers(&mut project);
    project.unset_env("KUBE_CONFIG_PATH");
    let block = format!("provider \"helm\" {{\n kubernetes {{\n {path}\n }}\n}}\n");
    check(&project, "helm", &(block + &release(&namespace, "")));
    assert!(second.get(&namespace, "configmap/db").is_none());
}

#[test]
fn an_orphaned_release_is_uninstalled_only_from_the_planned_cluster() {
    let Some((project, namespace, [first, second])) = on_two_planes("helm-state") else { return };
    project.write("main.tf", release(&namespace, "")).init_and_apply();
    run(project.command("helm").args([
        "--kube-context",
        "other",
        "-n",
        &namespace,
        "install",
        "db",
        "./chart",
    ]))
    .ok();
    project.write("main.tf", "locals {}\n");
    let mut client = open(&project, Editor::Helix);

    let planned = plan(&mut client);
    assert_contains(
        &document(&planned),
        &["DESTROYS helm_release.db", "for provider helm", "volume claim"],
    );
    use_context(&project, "other");
    assert_refused(apply(&mut client, &planned), &["out of date"]);

    // The user's choice of a context counts for Helm too.
    let mut with_context = open_with(&project, Editor::Helix, json!({ "context": "admin" }));
    assert_refused(
        run_job(&mut with_context, "kubetf.plan", json!({})),
        &["provider helm", &second.server()],
    );

    use_context(&project, "admin");
    let planned = plan(&mut client);
    apply(&mut client, &planned).unwrap();
    assert!(
        first.get(&namespace, "configmap/db").is_none()
            && second.get(&namespace, "configmap/db").is_some()
    );
}

#[test]
fn a_provider_that_names_its_context_ignores_a_switch_but_not_an_edit_of_the_chart() {
    let Some((project, namespace, [first, _])) = on_two_planes("helm-named") else { return };
    let provider = "provider \"helm\" {\n kubernetes = { config_context = \"admin\" }\n}\n";
    let main = format!(
        "{provider}resource \"random_id\" \"a\" {{ byte_length = 1 }}\n{}",
        release(&namespace, "")
    );
    project.write("main.tf", main).terraform(&["init"]).ok();
    let mut client = open(&project, Editor::Helix);

    let planned = plan(&mut client);
    project.write(
        "chart/templates/more.yaml",
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: more}}\n",
    );
    assert_refused(
        apply(&mut client, &planned),
        &["out of date", "chart/templates/more.yaml has changed"],
    );

    let planned = plan(&mut client);
    use_context(&project, "other");
    apply(&mut client, &planned).unwrap();
    assert!(first.get(&namespace, "configmap/more").is_some());
}

#[test]
fn a_context_switch_during_an_apply_does_not_redirect_a_release() {
    let Some((project, namespace, [first, second])) = on_two_planes("helm-running") else { return };
    // The wait ends when the test labels the object.
    let gate = format!(
        r#"resource "kubernetes_manifest" "gate" {{
  manifest = {{ apiVersion = "v1", kind = "ConfigMap", metadata = {{ name = "gate", namespace = "{namespace}" }} }}
  wait {{
    fields = {{ "metadata.labels[\"open\"]" = "yes" }}
  }}
}}
"#
    );
    project
        .write("main.tf", gate + &release(&namespace, "depends_on = [kubernetes_manifest.gate]"));
    project.terraform(&["init"]).ok();
    let mut client = open(&project, Editor::Helix);
    let planned = plan(&mut client);
    client.execute("kubetf.apply", planned["plan"].clone()).unwrap();
    eventually("the gate", || first.get(&namespace, "configmap/gate"));
    use_context(&project, "other");
    first.kubectl(&["label", "-n", &namespace, "configmap/gate", "open=yes"]).ok();
    client.wait_for_message("apply succeeded");
    assert!(
        first.get(&namespace, "configmap/db").is_some()
            && second.get(&namespace, "configmap/db").is_none()
    );

    // A provisioner would follow the switch, so that apply is stopped.
    use_context(&project, "admin");
    let endless = "resource \"terraform_data\" \"a\" {\n provisioner \"local-exec\" {\n \
                   command = \"touch waiting; while [ -e main.tf ]; do sleep 0.1; done\"\n }\n}\n";
    project.write("more.tf", endless);
    let planned = plan(&mut client);
    client.execute("kubetf.apply", planned["plan"].clone()).unwrap();
    wait_until("the provisioner", || project.path("waiting").exists());
    use_context(&project, "other");
    assert_contains(
        &client.wait_for_message("apply was cancelled"),
        &["kubeconfig of provider helm changed"],
    );
}

#[test]
fn provisioners_and_unknown_providers_pin_the_plan_to_the_whole_kubeconfig() {
    let Some((mut project, _, [first, second])) = on_two_planes("ambient") else { return };
    let main = "resource \"terraform_data\" \"a\" {\n \
         provisioner \"local-exec\" { command = \"true\" }\n}\n";
    project.write("main.tf", main);
    let mut client = open(&project, Editor::Helix);
    let changes: [(&[&str], &str); 3] = [
        (&["use-context", "other"], "from admin to other"),
        (&["set-context", "--current", "--namespace", "prod"], "context other has another"),
        (&["set-cluster", "other", "--server", &first.server()], "context other has another"),
    ];
    for (change, reason) in changes {
        let planned = plan(&mut client);
        assert_contains(&document(&planned), &["which provisioners may use"]);
        project.kubectl(&[&["config"], change].concat()).ok();
        assert_refused(apply(&mut client, &planned), &["out of date", reason]);
    }
    let planned = plan(&mut client);
    project.add_context("added", second);
    apply(&mut client, &planned).unwrap();

    // The Helm provider is installed under another name, so that kubetf does not know its rules.
    let installed = kubetf_testkit::tools::cluster().unwrap().join("plugins");
    let program = files_under(&installed)
        .into_iter()
        .find(|path| path.to_str().unwrap().contains("/helm/"))
        .unwrap();
    let platform = program.parent().unwrap().file_name().unwrap();
    let mirror = project.home().join("mirror");
    let folder = mirror.join("example.test/acme/charts/1.0.0").join(platform);
    std::fs::create_dir_all(&folder).unwrap();
    std::os::unix::fs::symlink(&program, folder.join("terraform-provider-charts")).unwrap();
    use_mirror(&mut project, &mirror);
    project.write(
        "own",
        first.kubeconfig_with("own", &first.server(), json!({ "token": first.token("admin") })),
    );
    let main = "terraform {\n required_providers {\n \
         charts = { source = \"example.test/acme/charts\" }\n }\n}\nprovider \"charts\" {\n \
         kubernetes = { config_path = \"own\" }\n}\n";
    project.write("main.tf", format!("{main}{LOCAL_ROOT}")).terraform(&["init"]).ok();
    let mut client = open(&project, Editor::Helix);
    let planned = plan(&mut client);
    assert_contains(
        &document(&planned),
        &[&format!("{} (context own), which provider charts may use", first.server())],
    );
    project.write(
        "own",
        second.kubeconfig_with("own", &second.server(), json!({ "token": second.token("admin") })),
    );
    assert_refused(
        apply(&mut client, &planned),
        &["out of date", "context own", "provider charts"],
    );
}

#[test]
fn two_clusters_behind_one_server_are_told_apart() {
    let Some((project, namespace, [first, second])) = on_two_planes("gateway-two") else { return };
    let gateway = Gateway::start(&[("staging", first), ("prod", second)]);
    let route = |context: &str, name: &str, token: &str| {
        gateway.set_context(&project, context, name, token)
    };
    route("staging", "staging", &first.token("admin"));
    route("prod", "prod", &second.token("admin"));
    project.write("main.tf", config_map(&namespace, "web", "1")).terraform(&["init"]).ok();

    use_context(&project, "prod");
    let mut client = open_with(&project, Editor::Helix, json!({ "context": "staging" }));
    assert_refused(
        run_job(&mut client, "kubetf.plan", json!({})),
        &["another cluster behind the same server"],
    );

    // The context keeps its name and its server.
    use_context(&project, "staging");
    let planned = plan(&mut client);
    route("staging", "prod", &second.token("admin"));
    assert_refused(
        apply(&mut client, &planned),
        &["out of date", "would now reach another cluster"],
    );

    // Nothing in the kubeconfig changes, and the plan is kept for when the gateway routes correctly
    // again.
    route("staging", "staging", &first.token("viewer"));
    let planned = plan(&mut client);
    gateway.route("staging", second);
    assert_refused(apply(&mut client, &planned), &["no longer tells"]);
    gateway.route("staging", first);

    // Other credentials for the same cluster leave the plan valid.
    route("staging", "staging", &first.token("admin"));
    apply(&mut client, &planned).unwrap();
    assert!(
        first.get(&namespace, "configmap/web").is_some()
            && second.get(&namespace, "configmap/web").is_none()
    );
}

#[test]
fn a_plan_is_pinned_to_the_credentials_if_the_cluster_identity_is_unreadable() {
    let Some(plane) = ControlPlane::shared() else { return };
    let namespace = plane.namespace("no-identity");
    let project = initialised(plane, &config_map(&namespace, "web", "1"));
    plane
        .kubectl(&["-n", &namespace, "create", "role", "all", "--verb=*", "--resource=configmaps"])
        .ok();
    plane
        .kubectl(&["-n", &namespace, "create", "rolebinding", "all", "--role=all", "--user=nobody"])
        .ok();
    use_context(&project, "nobody");
    let set_token = |user| {
        project
            .kubectl(&["config", "set-credentials", "nobody", "--token", &plane.token(user)])
            .ok()
    };
    let mut client = open_with(&project, Editor::Helix, json!({ "context": "viewer" }));

    let planned = plan(&mut client);
    assert_contains(
        &document(&planned),
        &["cannot tell whether provider kubernetes reaches the same cluster"],
    );
    set_token("admin");
    assert_refused(apply(&mut client, &planned), &["out of date", "other credentials"]);

    set_token("nobody");
    let planned = plan(&mut client);
    apply(&mut client, &planned).unwrap();
}

#[test]
fn variables_in_tf_cli_args_decide_the_cluster_of_a_plan() {
    let Some((mut project, namespace, [_, second])) = on_two_planes("cli-args") else { return };
    let provider = "variable \"to\" { default = \"admin\" }\n\
         provider \"kubernetes\" { config_context = var.to }\n";
    project
        .write("main.tf", provider.to_owned() + &config_map(&namespace, "web", "1"))
        .terraform(&["init"])
        .ok();
    project.set_env("TF_CLI_ARGS_plan", "-var to=other");
    let planned = plan(&mut open(&project, Editor::Helix));
    assert_contains(&document(&planned), &[&second.server(), "to, from TF_CLI_ARGS"]);

    let mut client = open_with(&project, Editor::Helix, json!({ "context": "admin" }));
    assert_refused(run_job(&mut client, "kubetf.plan", json!({})), &["admin", &second.server()]);
}

#[test]
fn a_repair_is_refused_if_the_cluster_behind_the_server_changes() {
    let Some((project, _, [first, second])) = on_two_planes("gateway-repair") else { return };
    let gateway = Gateway::start(&[("staging", first), ("prod", second)]);
    gateway.set_context(&project, "gateway", "staging", &first.token("admin"));
    use_context(&project, "gateway");
    let main = "resource \"kubernetes_priority_class_v1\" \"a\" {\n \
         metadata { name = \"gateway\" }\n value = 1\n}\n";
    project.write("main.tf", main).init_and_apply();
    second.kubectl(&["create", "priorityclass", "gateway", "--value", "2"]).ok();
    let broken =
        project.read("terraform.tfstate").replace("\"id\": \"gateway\"", "\"id\": \"/gateway\"");
    project.write("terraform.tfstate", &broken);

    let mut client = open(&project, Editor::Neovim);
    client.hold("window/showMessageRequest");
    client.execute("kubetf.repairState", json!("kubernetes_priority_class_v1.a")).unwrap();
    client.wait_for("window/showMessageRequest", |_| true);
    gateway.set_context(&project, "gateway", "prod", &second.token("admin"));
    client.reply("window/showMessageRequest", json!({ "title": "Repair" }));
    assert_contains(&client.wait_for_message("nothing was repaired"), &["another cluster"]);
    assert_eq!(project.read("terraform.tfstate"), broken);
}
