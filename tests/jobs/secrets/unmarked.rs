//! Secrets that only a provider's schema calls sensitive, or that nothing marks as sensitive.

use kubetf_testkit::run;

use super::*;

const UNMARKED: &str = r#"variable "namespace" {}

data "kubernetes_secret_v1" "login" {
  metadata {
    name      = "login"
    namespace = var.namespace
  }
}

data "kubernetes_resource" "login" {
  api_version = "v1"
  kind        = "Secret"
  metadata {
    name      = "login"
    namespace = var.namespace
  }
}

data "terraform_remote_state" "base" {
  backend = "local"
  config  = { path = "base.json" }
}

resource "kubernetes_secret_v1" "own" {
  metadata {
    name      = "own"
    namespace = var.namespace
  }
  data = { key = "PLANTEDSECRET-own" }
}

resource "random_password" "made" {
  length  = 24
  special = false
}

resource "random_pet" "name" {}

resource "helm_release" "chart" {
  name      = "chart"
  namespace = var.namespace
  chart     = "./chart"
  values    = [file("values.yaml")]
}

resource "kubernetes_config_map_v1" "output" {
  metadata {
    name      = "output"
    namespace = var.namespace
  }
  data = { dsn = data.terraform_remote_state.base.outputs.dsn }
}

resource "kubernetes_config_map_v1" "settings" {
  metadata {
    name      = "settings"
    namespace = var.namespace
  }
  data = {
    typed   = "db://app:${data.kubernetes_secret_v1.login.data["password"]}@db"
    untyped = base64decode(data.kubernetes_resource.login.object.data.password)
    copy    = data.kubernetes_secret_v1.login.metadata[0].annotations["kubectl.kubernetes.io/last-applied-configuration"]
    own     = kubernetes_secret_v1.own.data["key"]
    made    = "PLANTED${"SECRET"}-${random_password.made.result}"
    output  = data.terraform_remote_state.base.outputs.dsn
    values  = helm_release.chart.metadata.values
    host    = data.terraform_remote_state.base.outputs.db_host
    mode    = "calm"
    pet     = "pet-${random_pet.name.id}"
    release = "release-${helm_release.chart.metadata.name}"
  }
}
"#;

#[test]
fn no_output_holds_a_secret_that_the_state_does_not_mark() {
    let Some(plane) = ControlPlane::shared() else { return };
    for program in ["tofu", "terraform"] {
        let namespace = plane.namespace("unmarked");
        let project = Project::on(plane);
        project
            .write("main.tf", UNMARKED)
            .write("terraform.tfvars", format!("namespace = \"{namespace}\"\n"));
        project.write("chart/Chart.yaml", "apiVersion: v2\nname: chart\nversion: 1.0.0\n");
        project.write("values.yaml", format!("password: {SECRET_MARKER}-values\n"));
        let outputs = json!({
            "dsn": {
                "value": format!("{SECRET_MARKER}-output"),
                "type": "string",
                "sensitive": true,
            },
            "db_host": { "value": "db.example.test", "type": "string" },
        });
        project.write(
            "base.json",
            json!({ "version": 4, "serial": 1, "lineage": "a", "outputs": outputs }).to_string(),
        );
        let login = json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": { "name": "login", "namespace": namespace },
            "stringData": { "password": format!("{SECRET_MARKER}-login") },
        });
        plane.kubectl_with_input(&["apply", "-f", "-"], &login.to_string()).ok();
        run(project.command(program).arg("init")).ok();
        run(project.command(program).args(["apply", "-auto-approve"])).ok();
        let edited = format!("{SECRET_MARKER}-edited");
        let patch = json!({
            "data": {
                "typed": edited,
                "made": edited,
                "output": edited,
                "host": "other.test",
                "mode": "wild",
            },
        });
        plane
            .kubectl(&[
                "patch",
                "-n",
                &namespace,
                "configmap",
                "settings",
                "-p",
                &patch.to_string(),
            ])
            .ok();

        let rendered = project.kubetf(&["render", "--trust"]).ok();
        assert_contains(
            &rendered,
            &["host: db.example.test", "pet: pet-", "release: release-chart"],
        );
        assert_contains(&project.kubetf(&["diff", "--trust"]).stdout, &["other.test"]);
        let mut outputs = Outputs::new(plane);
        outputs.add_commands(&project);
        outputs.add_editor(&project, "drift");

        // The state and the cluster still have the output that the field was applied with.
        project.write(
            "main.tf",
            UNMARKED.replace("data.terraform_remote_state.base.outputs.dsn", "\"public\""),
        );
        outputs.add_commands(&project);
        project.write("main.tf", UNMARKED);

        // Without a readable state the values are unknown, and the cluster still has them.
        project.write("terraform.tfstate", "damaged");
        outputs.add_commands(&project);
        outputs.add_editor(&project, "drift");
        outputs.assert_no_secret();
    }
}
