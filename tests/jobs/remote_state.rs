//! State in remote backends, read by the real programs: Secrets on the test control plane, Consul,
//! and mocks of Cloud Storage and HCP Terraform.

use std::net::TcpListener;
use std::process::{Child, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use kubetf_testkit::{MockServer, run, tools, wait_until};

use super::*;

fn with_backend(plane: &ControlPlane, namespace: &str) -> Project {
    let backend = format!(
        "terraform {{\n  backend \"kubernetes\" {{\n    secret_suffix = \"app\"\n    \
         namespace = \"{namespace}\"\n  }}\n}}\n"
    );
    let resource =
        config_map(namespace, "web", "1").replace("= \"web\"", "= \"web-${terraform.workspace}\"");
    initialised(plane, &(backend + &resource))
}

fn writes(plane: &ControlPlane, namespace: &str) -> usize {
    plane
        .audit()
        .iter()
        .filter(|event| event.is_write() && event.uri.contains(&format!("/{namespace}/")))
        .count()
}

/// Runs a check, and returns the codes of the warnings and errors, and the reasons for skips.
fn check(project: &mut Project, workspace: &str, flags: &[&str]) -> (Vec<String>, String) {
    project.set_env("TF_WORKSPACE", workspace);
    let output = project.check(flags);
    let codes = output
        .errors_and_warnings()
        .iter()
        .map(|finding| finding["code"].as_str().unwrap().to_owned())
        .collect();
    (codes, output.json()["skipped"].to_string())
}

#[test]
fn each_workspace_is_read_and_none_is_created_or_locked() {
    let Some(plane) = ControlPlane::shared() else { return };
    let namespace = plane.namespace("remote");
    let mut project = with_backend(plane, &namespace);
    project.terraform(&["apply", "-auto-approve"]).ok();
    project.terraform(&["workspace", "new", "prod"]).ok();
    project.terraform(&["apply", "-auto-approve"]).ok();
    plane.kubectl(&["delete", "-n", &namespace, "configmap/web-prod"]).ok();

    let before = writes(plane, &namespace);
    assert_eq!(check(&mut project, "default", &["--trust"]), (vec![], "[]".into()));
    assert_eq!(
        check(&mut project, "prod", &["--trust"]),
        (vec!["missing-object".into()], "[]".into())
    );
    for (workspace, flags, reason) in
        [("prod", &[][..], "not trusted"), ("staging", &["--trust"], "`staging`")]
    {
        let (codes, skipped) = check(&mut project, workspace, flags);
        assert!(codes.is_empty() && skipped.contains(reason), "{codes:?} {skipped}");
    }
    assert_eq!(writes(plane, &namespace), before);

    // Terraform lists `default` even where it does not exist.
    plane.kubectl(&["delete", "-n", &namespace, "secret/tfstate-default-app"]).ok();
    let before = writes(plane, &namespace);
    assert_contains(&check(&mut project, "default", &["--trust"]).1, &["`default`"]);
    assert_eq!(writes(plane, &namespace), before);
}

#[test]
fn the_state_is_pulled_again_after_an_apply_and_never_written_to_disk() {
    let Some(plane) = ControlPlane::shared() else { return };
    let namespace = plane.namespace("pulled");
    let project = with_backend(plane, &namespace);
    plane
        .kubectl(&["create", "configmap", "-n", &namespace, "web-default", "--from-literal=mode=1"])
        .ok();
    let mut client = open(&project, Editor::Helix);
    client.wait_for_finding("main.tf", "unmanaged-object");

    let import = format!(
        "import {{\n  to = kubernetes_config_map_v1.web\n  id = \"{namespace}/web-default\"\n}}\n"
    );
    project.write("import.tf", import);
    let planned = plan(&mut client);
    assert_contains(&document(&planned), &["1 to import"]);
    apply(&mut client, &planned).unwrap();
    std::fs::remove_file(project.path("import.tf")).unwrap();
    plane.kubectl(&["delete", "-n", &namespace, "configmap/web-default"]).ok();
    client.wait_for_finding("main.tf", "missing-object");

    let lineage =
        project.terraform(&["state", "pull"]).json()["lineage"].as_str().unwrap().to_owned();
    for file in files_under(project.home()) {
        assert!(
            !String::from_utf8_lossy(&std::fs::read(&file).unwrap()).contains(&lineage),
            "{}",
            file.display()
        );
    }
}

const PROGRAMS: [&str; 2] = ["terraform", "tofu"];

/// A root with this block in its `terraform` block, and one ConfigMap that the cluster lacks.
fn with_remote(plane: &ControlPlane, block: &str) -> Project {
    let project = Project::on(plane);
    project.write(
        "main.tf",
        format!("terraform {{\n{block}\n}}\n{}", config_map("default", "absent", "1")),
    );
    project
}

/// A state that holds the absent ConfigMap. A `missing-object` finding proves that kubetf read it.
fn state() -> String {
    let attributes = json!({
        "id": "default/absent",
        "metadata": [{ "name": "absent", "namespace": "default" }],
        "data": { "mode": "1" },
    });
    let resource = json!({
        "mode": "managed",
        "type": "kubernetes_config_map_v1",
        "name": "absent",
        "provider": "provider[\"hashicorp/kubernetes\"]",
        "instances": [{ "attributes": attributes }],
    });
    json!({
        "version": 4,
        "terraform_version": "1.5.0",
        "serial": 1,
        "lineage": "a",
        "resources": [resource],
    })
    .to_string()
}

#[track_caller]
fn assert_read(project: &mut Project, workspace: &str) {
    let (codes, skipped) = check(project, workspace, &["--trust"]);
    assert_eq!(codes, ["missing-object"], "{skipped}");
}

#[track_caller]
fn assert_not_read(project: &mut Project, workspace: &str, reason: &str) {
    let (codes, skipped) = check(project, workspace, &["--trust"]);
    assert!(codes.is_empty() && skipped.contains(reason), "{codes:?} {skipped}");
}

/// Mocks a bucket `b` with the workspace `prod`, and `default` while `has_default` is set.
fn cloud_storage(has_default: Arc<AtomicBool>) -> MockServer {
    MockServer::http(move |request| {
        let path = request.path.split('?').next().unwrap();
        let exists = path.ends_with("prod.tfstate")
            || path.ends_with("default.tfstate") && has_default.load(Ordering::SeqCst);
        match path {
            _ if request.method != "GET" => (403, "{}".into()),
            "/storage/v1/b/b/o" => {
                (200, json!({ "items": [{ "name": "shop/prod.tfstate" }] }).to_string())
            }
            _ if !exists => (404, "{}".into()),
            _ if path.starts_with("/storage/") => {
                (200, json!({ "size": state().len().to_string() }).to_string())
            }
            _ => (200, state()),
        }
    })
}

#[test]
fn a_default_state_in_cloud_storage_is_pulled_only_once_gcloud_has_seen_it() {
    let Some(plane) = ControlPlane::shared() else { return };
    for program in PROGRAMS {
        let has_default = Arc::new(AtomicBool::new(true));
        let storage = cloud_storage(has_default.clone());
        let settings = format!(
            "access_token = \"a\"\nstorage_custom_endpoint = \"{}/storage/v1/\"",
            storage.url
        );
        let mut project = with_remote(
            plane,
            &format!("backend \"gcs\" {{\nbucket = \"b\"\nprefix = \"shop/\"\n{settings}\n}}"),
        );
        project.set_env("GCE_METADATA_HOST", format!("127.0.0.1:{}", storage.port));
        run(project.command(program).arg("init")).ok();
        // `PATH` is narrowed, so that the test never runs a real gcloud.
        let programs = [project.home().join("bin"), tools::cluster().unwrap().join("bin")];
        project.set_env("PATH", std::env::join_paths(programs).unwrap());
        assert_read(&mut project, "prod");
        assert_not_read(&mut project, "default", "install `gcloud`");

        let gcloud = project.home().join("bin/gcloud");
        project.write_script(&gcloud, "[ \"$4\" = gs://b/shop/default.tfstate ] && echo 300");
        assert_read(&mut project, "default");

        has_default.store(false, Ordering::SeqCst);
        project.write_script(&gcloud, "exit 1");
        assert_not_read(
            &mut project,
            "default",
            "gcloud storage objects describe gs://b/shop/default.tfstate",
        );
        assert_not_read(&mut project, "staging", "`staging`");
        assert_eq!(storage.writes().len(), 0);

        run(project.command(program).args(["state", "pull"]).env("TF_WORKSPACE", "default"));
        assert_ne!(storage.writes().len(), 0, "{program} no longer creates a state that it pulls");
    }
}

fn json_api_document(kind: &str, attributes: Value) -> Value {
    json!({ "data": { "id": "ws-1", "type": kind, "attributes": attributes } })
}

/// Mocks an organisation `o` with the workspace `shop` while `exists` is set.
fn hcp_terraform(plane: &ControlPlane, exists: Arc<AtomicBool>) -> MockServer {
    MockServer::https(plane, move |request| {
        let body = match request.path.split('?').next().unwrap() {
            _ if request.method != "GET" => return (403, "{}".into()),
            "/.well-known/terraform.json" => {
                json!({ "tfe.v2": "/api/v2/", "tfe.v2.1": "/api/v2/" })
            }
            _ if request.header("authorization") != Some("Bearer hush") => {
                return (401, "{}".into());
            }
            "/api/v2/ping" => json!({}),
            "/api/v2/organizations/o/entitlement-set" => {
                json_api_document("entitlement-sets", json!({ "operations": true }))
            }
            "/api/v2/organizations/o/workspaces/shop" if exists.load(Ordering::SeqCst) => {
                json_api_document(
                    "workspaces",
                    json!({
                        "name": "shop",
                        "terraform-version": "latest",
                        "execution-mode": "local",
                    }),
                )
            }
            "/api/v2/workspaces/ws-1/current-state-version" => {
                let url = format!("https://{}/state", request.header("host").unwrap());
                json_api_document("state-versions", json!({ "hosted-state-download-url": url }))
            }
            "/state" => return (200, state()),
            _ => return (404, "{}".into()),
        };
        (200, body.to_string())
    })
}

#[test]
fn a_workspace_that_was_deleted_from_hcp_terraform_is_not_created_again() {
    let Some(plane) = ControlPlane::shared() else { return };
    for program in PROGRAMS {
        let blocks = [
            ("cloud", "shop", "Invalid workspace selection"),
            ("backend \"remote\"", "default", "has no state"),
        ];
        for (block, workspace, reason) in blocks {
            let exists = Arc::new(AtomicBool::new(true));
            let hcp = hcp_terraform(plane, exists.clone());
            let host = format!("127.0.0.1:{}", hcp.port);
            let settings = format!(
                "hostname = \"{host}\"\norganization = \"o\"\nworkspaces {{ name = \"shop\" }}"
            );
            let mut project = with_remote(plane, &format!("{block} {{\n{settings}\n}}"));
            project.set_env("SSL_CERT_FILE", plane.certificate_authority());
            let mirrors = project.read(&project.environment()["TF_CLI_CONFIG_FILE"]);
            let cli_config = project.home().join("terraformrc");
            project.write(
                &cli_config,
                format!("{mirrors}credentials \"{host}\" {{\n  token = \"hush\"\n}}\n"),
            );
            project.set_env("TF_CLI_CONFIG_FILE", cli_config);
            run(project.command(program).arg("init")).ok();
            assert_read(&mut project, workspace);

            exists.store(false, Ordering::SeqCst);
            assert_not_read(&mut project, workspace, reason);
            assert_eq!(hcp.writes().len(), 0);

            let pulled =
                run(project.command(program).args(["state", "pull"]).env_remove("TF_WORKSPACE"))
                    .text();
            assert_ne!(
                hcp.writes().len(),
                0,
                "{program} no longer creates a workspace that it pulls: {pulled}"
            );
        }
    }
}

struct Consul {
    agent: Child,
    address: String,
    log: tempfile::NamedTempFile,
}

impl Consul {
    fn start() -> Option<Consul> {
        let program = tools::install("backend-tools", &["consul=1.7.3"])?.join("bin/consul");
        let listeners = [(); 3].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [http, serf, server] = listeners.map(|listener| listener.local_addr().unwrap().port());
        let ports = format!(
            "ports {{ http={http} serf_lan={serf} server={server} serf_wan=-1 dns=-1 grpc=-1 }}"
        );
        let log = tempfile::NamedTempFile::new().unwrap();
        let mut command = std::process::Command::new(program);
        command.args([
            "agent",
            "-dev",
            "-bind=127.0.0.1",
            "-hcl=disable_update_check=true",
            "-hcl",
            &ports,
        ]);
        let agent = command.stdin(Stdio::null()).stdout(log.reopen().unwrap()).spawn().unwrap();
        let consul = Consul { agent, address: format!("127.0.0.1:{http}"), log };
        wait_until("Consul to start", || consul.log().contains("Synced node info"));
        Some(consul)
    }

    fn log(&self) -> String {
        std::fs::read_to_string(self.log.path()).unwrap()
    }

    fn writes(&self) -> usize {
        self.log().matches("method=PUT").count()
    }
}

impl Drop for Consul {
    fn drop(&mut self) {
        let _ = self.agent.kill();
        let _ = self.agent.wait();
    }
}

#[test]
fn a_workspace_in_consul_is_pulled_only_where_that_takes_no_lock() {
    let Some(plane) = ControlPlane::shared() else { return };
    let Some(consul) = Consul::start() else { return };
    for program in PROGRAMS {
        let settings = format!("address = \"{}\"\npath = \"{program}\"", consul.address);
        let mut project = with_remote(plane, &format!("backend \"consul\" {{\n{settings}\n}}"));
        project.write("pushed.json", state());
        run(project.command(program).arg("init")).ok();
        run(project.command(program).args(["workspace", "new", "-state=pushed.json", "prod"])).ok();

        let before = consul.writes();
        check(&mut project, "default", &["--trust"]);
        assert_not_read(&mut project, "prod", "locks a named workspace");
        assert_eq!(consul.writes(), before);
        run(project.command(program).args(["state", "pull"])).ok();
        assert_ne!(consul.writes(), before, "{program} no longer locks a workspace that it pulls");

        run(project.command(program).args(["init", "-reconfigure", "-backend-config=lock=false"]))
            .ok();
        let before = consul.writes();
        assert_read(&mut project, "prod");
        assert_eq!(consul.writes(), before);
    }
}

#[test]
fn an_error_of_the_backend_shows_none_of_its_credentials() {
    let Some(plane) = ControlPlane::shared() else { return };
    let is_down = Arc::new(AtomicBool::new(false));
    let fails = is_down.clone();
    let server =
        MockServer::http(move |_| (if fails.load(Ordering::SeqCst) { 500 } else { 200 }, state()));
    let mut project = with_remote(plane, "backend \"http\" { retry_max = 0 }");
    project.set_env(
        "TF_HTTP_ADDRESS",
        format!("http://hush@127.0.0.1:{}/shop?token=hush", server.port),
    );
    project.terraform(&["init"]).ok();
    assert_read(&mut project, "default");

    is_down.store(true, Ordering::SeqCst);
    let (_, skipped) = check(&mut project, "default", &["--trust"]);
    assert!(skipped.contains("/shop?(sensitive)") && !skipped.contains("hush"), "{skipped}");
    assert_eq!(server.writes().len(), 0);
}

#[test]
fn a_default_state_in_azure_is_pulled_only_once_az_has_seen_it() {
    let Some(plane) = ControlPlane::shared() else { return };
    // A script replaces Terraform, and creates the file `pulled` when it runs.
    let mut project = with_remote(plane, "backend \"azurerm\" {}");
    let settings =
        json!({ "storage_account_name": "acme", "container_name": "states", "key": "shop" });
    project.write(
        ".terraform/terraform.tfstate",
        json!({ "backend": { "type": "azurerm", "config": settings } }).to_string(),
    );
    let programs = project.home().join("bin");
    project.write_script(programs.join("terraform"), &format!(": >pulled; echo '{}'", state()));
    project.set_env("PATH", &programs);

    for (script, reason) in [("exit 3", "az storage blob show"), ("echo 0", "has no state")] {
        project.write_script(programs.join("az"), script);
        assert_not_read(&mut project, "default", reason);
    }
    assert!(!project.path("pulled").exists());
    let expected = "--account-name=acme --container-name=states --name=shop";
    project
        .write_script(programs.join("az"), &format!("[ \"$4 $5 $6\" = '{expected}' ] && echo 300"));
    assert_read(&mut project, "default");
}
