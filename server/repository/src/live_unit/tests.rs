use std::fs;

use serde_json::json;

use super::*;
use crate::files::real_path;
use crate::settings::Settings;
use crate::unit_id::UnitKind;

const MAIN: &str = r#"
variable "replicas" {}

provider "kubernetes" {}

resource "kubernetes_manifest" "web" {
  manifest = {
    apiVersion = "v1"
    kind       = "ReplicationController"
    metadata   = { name = "web-${terraform.workspace}", namespace = "shop" }
    spec       = { replicas = var.replicas }
  }
}
"#;

const CONFIG: &str = r#"
[environments.staging]
var-files = ["staging.tfvars"]
workspace = "staging"
context = "staging"

[environments.prod]
var-files = ["prod.tfvars"]
workspace = "prod"
context = "prod"
"#;

/// Writes a root module with two environments, each with its own variables, state and context.
fn write_repository(folder: &Path) {
    fs::write(folder.join("main.tf"), MAIN).unwrap();
    fs::write(folder.join("kubetf.toml"), CONFIG).unwrap();
    fs::write(folder.join("staging.tfvars"), "replicas = 1").unwrap();
    fs::write(folder.join("prod.tfvars"), "replicas = \"many\"").unwrap();

    for (workspace, serial) in [("staging", 1), ("prod", 2)] {
        let states = folder.join("terraform.tfstate.d").join(workspace);
        fs::create_dir_all(&states).unwrap();
        let state = json!({ "version": 4, "serial": serial, "lineage": "a", "resources": [] });
        fs::write(states.join("terraform.tfstate"), state.to_string()).unwrap();
    }
}

fn load(folder: &Path, environment: &str, repository: &Repository) -> LiveUnit {
    let location = UnitLocation {
        id: UnitId { folder: folder.into(), environment: Some(environment.into()) },
        kind: crate::UnitKind::Terraform,
        repository_folder: folder.into(),
    };
    let mut unit = LiveUnit::new(&location, repository);
    unit.update(repository);
    unit.state.wait();
    unit.update(repository);
    unit
}

fn server_of(unit: &LiveUnit) -> String {
    match unit.analysis().unwrap().input.bindings.values().next() {
        Some(ClusterBinding::Bound { connection, .. }) => connection.server.clone(),
        other => panic!("the unit is not bound: {other:?}"),
    }
}

fn has_wrong_type(unit: &LiveUnit) -> bool {
    unit.findings().any(|(finding, _)| finding.code == kubetf_analysis::Code::WrongType)
}

#[test]
fn two_units_of_one_root_module_are_loaded_side_by_side() {
    let temporary = tempfile::tempdir().unwrap();
    let folder = &real_path(temporary.path());
    write_repository(folder);

    // These servers never answer, which is enough to be bound to them.
    let listeners = [(); 2].map(|()| std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let [staging_server, prod_server] =
        listeners.each_ref().map(|listener| format!("https://{}", listener.local_addr().unwrap()));
    let kubeconfig = json!({
        "clusters": [
            { "name": "staging", "cluster": { "server": staging_server } },
            { "name": "prod", "cluster": { "server": prod_server } },
        ],
        "contexts": [
            { "name": "staging", "context": { "cluster": "staging" } },
            { "name": "prod", "context": { "cluster": "prod" } },
        ],
    });
    fs::write(folder.join("kubeconfig"), kubeconfig.to_string()).unwrap();
    let settings = Settings { kubeconfig: Some(folder.join("kubeconfig")), ..Settings::default() };
    let runtime = threads::runtime().unwrap().handle().clone();
    let mut repository = Repository::for_command(settings, Default::default(), runtime);

    let mut staging = load(folder, "staging", &repository);
    let mut prod = load(folder, "prod", &repository);
    assert_eq!(staging.spec().module_folder, prod.spec().module_folder);
    assert_eq!([&staging, &prod].map(|unit| unit.state.known().unwrap().serial), [1, 2]);
    assert_eq!([&staging, &prod].map(server_of), [staging_server.as_str(), &prod_server]);
    assert_eq!([&staging, &prod].map(has_wrong_type), [false, true]);
    assert_eq!(repository.connections.bound_units(), [prod.id().clone(), staging.id().clone()]);

    // A change to one unit's variables reaches that unit's findings.
    let mut changed = PathSet::default();
    repository.files.set_buffer(&folder.join("prod.tfvars"), "replicas = 9".into(), &mut changed);
    for unit in [&mut staging, &mut prod] {
        unit.on_files_changed(&changed, &repository);
        unit.update(&repository);
    }
    assert_eq!([&staging, &prod].map(has_wrong_type), [false, false]);

    // Closing one unit leaves the other's connection alone.
    drop(prod);
    assert_eq!(repository.connections.bound_units(), [staging.id().clone()]);
}

#[test]
fn loaded_units_learn_of_each_other_and_of_each_others_edits() {
    let temporary = tempfile::tempdir().unwrap();
    let top = &real_path(temporary.path());
    let text = |name: &str| {
        format!(
            "provider \"kubernetes\" {{ config_context = \"prod\" }}\n\
             resource \"kubernetes_namespace_v1\" \"a\" {{\n  metadata {{ name = \"{name}\" }}\n}}\n"
        )
    };
    let settings = Settings { offline: true, ..Settings::default() };
    let mut repository = Repository::for_command(
        settings,
        Default::default(),
        threads::runtime().unwrap().handle().clone(),
    );
    let mut units = ["base", "shop"].map(|name| {
        let folder = top.join(name);
        fs::create_dir(&folder).unwrap();
        fs::write(folder.join("main.tf"), text("shop")).unwrap();
        let location = UnitLocation {
            id: UnitId::selected(&folder),
            kind: UnitKind::Terraform,
            repository_folder: top.clone(),
        };
        let mut unit = LiveUnit::new(&location, &repository);
        unit.update(&repository);
        unit
    });
    let related_files = |unit: &LiveUnit| -> Vec<_> {
        let related = unit.findings().flat_map(|(finding, _)| unit.related(finding));
        related.map(|(location, _)| location.file.path.clone()).collect()
    };

    let base_file = top.join("base/main.tf");
    assert!(update_neighbours(&mut units, &repository));
    assert_eq!(units.each_ref().map(related_files), [vec![], vec![base_file.clone()]]);
    assert!(!update_neighbours(&mut units, &repository), "nothing has changed");

    for (name, expected) in [("base", 0), ("shop", 1)] {
        let mut changed = PathSet::default();
        repository.files.set_buffer(&base_file, text(name).into(), &mut changed);
        units[0].on_files_changed(&changed, &repository);
        units[0].update(&repository);
        assert!(update_neighbours(&mut units, &repository));
        assert_eq!(units[1].findings().count(), expected);
    }

    // A unit that is closed takes its part in the findings with it.
    assert!(update_neighbours(&mut units[1..], &repository));
    assert_eq!(units[1].findings().count(), 0);
}
