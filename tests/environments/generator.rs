//! Writes a repository at random, applies it, and then changes something in staging.

use fastrand::Rng;

use crate::repository::{Layout, MODULE, Repository};

/// A value that the module needs.
#[derive(Clone, Copy)]
pub struct Setting {
    name: &'static str,
    staging: &'static str,
    /// The other environments have this value if their [`Source`] lets them differ from staging.
    other: &'static str,
}

const TAG: Setting = Setting { name: "tag", staging: "\"1\"", other: "\"0\"" };
const REPLICAS: Setting = Setting { name: "replicas", staging: "1", other: "3" };
const CLASS: Setting = Setting { name: "class", staging: "\"standard\"", other: "\"premium\"" };
const LEVEL: Setting = Setting { name: "level", staging: "\"info\"", other: "\"warn\"" };
const TYPE: Setting = Setting { name: "type", staging: "\"ClusterIP\"", other: "\"LoadBalancer\"" };
const TENANTS: Setting =
    Setting { name: "tenants", staging: "[\"a\", \"b\"]", other: "[\"b\", \"c\"]" };

/// Where a setting's value is written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    /// A local of the module.
    Local,
    /// The default of the module's variable, which no call sets.
    ModuleDefault,
    /// The module's default for staging, and their own value for the others.
    DefaultForStaging,
    /// A literal argument in the call.
    Argument,
    /// The default of a root variable that is passed on.
    RootDefault,
    /// A value for each environment, in whatever way the layout has.
    PerEnvironment,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Resource {
    Deployment,
    Claim,
    Service,
    Secret,
    Accounts,
    TypedSettings,
    ManifestSettings,
    KubectlSettings,
}

pub struct RepositorySpec {
    pub environments: Vec<&'static str>,
    /// The flag says whether the resource uses its deprecated type, without `_v1`.
    pub resources: Vec<(Resource, bool)>,
    pub settings: Vec<(Setting, Source)>,
}

const METADATA: &str = "metadata {\n    name      = \"app\"\n    namespace = var.namespace\n  }";

impl Resource {
    pub fn settings(self) -> &'static [Setting] {
        match self {
            Resource::Deployment => &[TAG, REPLICAS],
            Resource::Claim => &[CLASS],
            Resource::Service => &[TYPE],
            Resource::Secret => &[],
            Resource::Accounts => &[TENANTS],
            Resource::TypedSettings | Resource::ManifestSettings | Resource::KubectlSettings => {
                &[LEVEL]
            }
        }
    }

    /// `_V` stands for the version in the type's name, and `@NAME` for a setting.
    fn text(self) -> &'static str {
        match self {
            Resource::Deployment => {
                r#"resource "kubernetes_deployment_V" "main" {
  wait_for_rollout = false
  METADATA
  spec {
    replicas = @replicas
    selector {
      match_labels = { app = "app" }
    }
    template {
      metadata {
        labels = { app = "app" }
      }
      spec {
        container {
          name  = "app"
          image = "app:${@tag}"
        }
      }
    }
  }
}"#
            }
            Resource::Claim => {
                r#"resource "kubernetes_persistent_volume_claim_V" "main" {
  wait_until_bound = false
  METADATA
  spec {
    access_modes       = ["ReadWriteOnce"]
    storage_class_name = @class
    resources {
      requests = { storage = "1Gi" }
    }
  }
}"#
            }
            Resource::Service => {
                r#"resource "kubernetes_service_V" "main" {
  wait_for_load_balancer = false
  METADATA
  spec {
    type                = @type
    load_balancer_class = "example.com/internal"
    port {
      port = 80
    }
  }
}"#
            }
            Resource::Secret => {
                r#"resource "random_password" "generated" {
  length = 20
}

resource "kubernetes_secret_V" "main" {
  METADATA
  data = { password = random_password.generated.result }
}"#
            }
            Resource::Accounts => {
                r#"resource "kubernetes_service_account_V" "main" {
  for_each = toset(@tenants)
  metadata {
    name      = each.key
    namespace = var.namespace
  }
}"#
            }
            Resource::TypedSettings => {
                r#"resource "kubernetes_config_map_V" "main" {
  METADATA
  data = { level = @level }
}"#
            }
            Resource::ManifestSettings => {
                r#"resource "kubernetes_manifest" "main" {
  manifest = {
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "app", namespace = var.namespace }
    data       = { level = @level }
  }
}"#
            }
            Resource::KubectlSettings => {
                r#"resource "kubectl_manifest" "main" {
  yaml_body = <<-YAML
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: app
      namespace: ${var.namespace}
    data:
      level: ${@level}
  YAML
}"#
            }
        }
    }
}

impl RepositorySpec {
    pub fn random(random: &mut Rng) -> RepositorySpec {
        let config_maps =
            [Resource::TypedSettings, Resource::ManifestSettings, Resource::KubectlSettings];
        let mut pool = vec![
            Resource::Deployment,
            Resource::Claim,
            Resource::Service,
            Resource::Secret,
            Resource::Accounts,
        ];
        pool.extend(random.choice(config_maps));
        random.shuffle(&mut pool);
        pool.truncate(2);
        let sources = [
            Source::Local,
            Source::ModuleDefault,
            Source::DefaultForStaging,
            Source::Argument,
            Source::RootDefault,
            Source::PerEnvironment,
            Source::PerEnvironment,
        ];

        let mut environments = vec!["staging", "prod"];
        if random.u8(..6) == 0 {
            environments.push("dev");
        }
        let mut settings = Vec::new();
        for resource in &pool {
            for setting in resource.settings() {
                settings.push((*setting, random.choice(sources).unwrap()));
            }
        }
        let resources = pool.into_iter().map(|resource| (resource, random.u8(..4) == 0)).collect();
        RepositorySpec { environments, resources, settings }
    }

    /// One resource in staging and prod, with all its settings from one source.
    pub fn of(resource: Resource, is_deprecated: bool, source: Source) -> RepositorySpec {
        RepositorySpec {
            environments: vec!["staging", "prod"],
            resources: vec![(resource, is_deprecated)],
            settings: resource.settings().iter().map(|setting| (*setting, source)).collect(),
        }
    }

    pub fn build(&self, layout: Layout) -> Option<Repository> {
        let repository = Repository::new(layout)?;
        repository.write(MODULE, &self.module());
        for environment in &self.environments {
            let (root, variable_file) = self.root(layout, environment);
            repository.write(&format!("{}/main.tf", repository.root(environment)), &root);
            if matches!(layout, Layout::VariableFiles | Layout::Configured) {
                repository.write(&format!("shop/env/{environment}.tfvars"), &variable_file);
            }
        }
        if layout == Layout::Configured {
            let mut tables = String::new();
            for name in &self.environments {
                tables += &format!(
                    "[environments.{name}]\nvar-files = [\"env/{name}.tfvars\"]\n\
                     workspace = \"{name}\"\n"
                );
            }
            repository.write("kubetf.toml", &tables);
        }
        repository.apply(&self.environments);
        Some(repository)
    }

    fn module(&self) -> String {
        let mut text = "variable \"namespace\" {}\n".to_owned();
        let mut resources = String::new();
        for (resource, is_deprecated) in &self.resources {
            let version = if *is_deprecated { "" } else { "_v1" };
            resources += &format!(
                "\n{}\n",
                resource.text().replace("_V", version).replace("METADATA", METADATA)
            );
        }
        for (Setting { name, staging: value, .. }, source) in &self.settings {
            let (declaration, reference) = match source {
                Source::Local => {
                    (format!("locals {{\n  {name} = {value}\n}}"), format!("local.{name}"))
                }
                _ => (
                    format!("variable \"{name}\" {{\n  default = {value}\n}}"),
                    format!("var.{name}"),
                ),
            };
            text += &format!("\n{declaration}\n");
            resources = resources.replace(&format!("@{name}"), &reference);
        }
        text + &resources
    }

    /// The root module and the variable file of an environment.
    fn root(&self, layout: Layout, environment: &str) -> (String, String) {
        let mut declarations = String::new();
        let mut variable_file = format!("env = \"{environment}\"\n");
        let mut arguments = match layout {
            Layout::Folders => {
                format!("  source = \"../../modules/app\"\n  namespace = \"NS-{environment}\"\n")
            }
            Layout::Workspaces => {
                "  source = \"../modules/app\"\n  namespace = \"NS-${terraform.workspace}\"\n"
                    .into()
            }
            Layout::VariableFiles | Layout::Configured => {
                declarations += "variable \"env\" {}\n\n";
                "  source = \"../modules/app\"\n  namespace = \"NS-${var.env}\"\n".into()
            }
        };
        for (Setting { name, staging, other }, source) in &self.settings {
            let own = if environment == "staging" { staging } else { other };
            let has_own = *source == Source::PerEnvironment
                || *source == Source::DefaultForStaging && environment != "staging";
            let argument = match (source, layout) {
                (Source::Local | Source::ModuleDefault, _) => continue,
                (Source::Argument, _) => staging.to_string(),
                (Source::DefaultForStaging | Source::PerEnvironment, Layout::Folders)
                    if has_own =>
                {
                    own.to_string()
                }
                (Source::DefaultForStaging, Layout::Folders) => continue,
                (Source::DefaultForStaging, Layout::Workspaces) => {
                    format!("terraform.workspace == \"staging\" ? {staging} : {other}")
                }
                (Source::PerEnvironment, Layout::Workspaces) => {
                    declarations += &format!(
                        "locals {{\n  {name} = {{ staging = {staging}, prod = {other} }}\n}}\n\n"
                    );
                    format!("lookup(local.{name}, terraform.workspace, {other})")
                }
                _ => {
                    declarations +=
                        &format!("variable \"{name}\" {{\n  default = {staging}\n}}\n\n");
                    if has_own {
                        variable_file += &format!("{name} = {own}\n");
                    }
                    format!("var.{name}")
                }
            };
            arguments += &format!("  {name} = {argument}\n");
        }
        (format!("{declarations}module \"app\" {{\n{arguments}}}\n"), variable_file)
    }

    /// Changes something in staging's cluster or in the files, and returns a description of the
    /// change.
    pub fn change_staging(&self, repository: &Repository, random: &mut Rng) -> &'static str {
        let (resource, is_deprecated) = *random.choice(&self.resources).unwrap();
        let main = format!("{}/main.tf", repository.root("staging"));
        let kubectl = |arguments: &[&str]| {
            repository.kubectl("staging", arguments);
        };
        match (random.u8(..10), resource) {
            (0, _) => {
                repository.replace(&main, "module \"app\"", "module \"shop\"");
                repository.terraform("staging", &["get"]).ok();
                return "the module call is renamed";
            }
            (1, _) => {
                repository.replace(MODULE, "\" \"main\"", "\" \"app\"");
                return "the resources are renamed";
            }
            (2, Resource::Claim | Resource::Deployment) if is_deprecated => {
                let name = if resource == Resource::Claim { "claim" } else { "deployment" };
                repository.replace(MODULE, &format!("_{name}\""), &format!("_{name}_v1\""));
                return "a type is changed by hand";
            }
            (2..=5, Resource::Deployment) => {
                kubectl(&["set", "image", "deployment/app", "app=app:2"])
            }
            (_, Resource::Deployment) => kubectl(&["scale", "deployment/app", "--replicas=5"]),
            (_, Resource::Claim) => recreate_claim(repository),
            (_, Resource::Service) => kubectl(&["label", "service/app", "team=shop"]),
            (_, Resource::Secret) => kubectl(&["annotate", "secret/app", "note=rotated"]),
            (choice, Resource::Accounts) => {
                let new = if choice % 2 == 0 { "[\"a\"]" } else { "[\"a\", \"b\", \"d\"]" };
                kubectl(&["create", "serviceaccount", "d"]);
                let files = ["shop/env/staging.tfvars", &main, MODULE];
                let project = &repository.project;
                let file = files.into_iter().find(|file| {
                    project.path(file).exists() && project.read(file).contains(TENANTS.staging)
                });
                repository.replace(file.unwrap(), TENANTS.staging, new);
                return "the tenants are changed";
            }
            _ => kubectl(&["patch", "configmap/app", "-p", r#"{"data": {"level": "debug"}}"#]),
        }
        "someone has changed an object"
    }
}

/// Recreates staging's claim by hand with another storage class, as a data migration would.
pub fn recreate_claim(repository: &Repository) {
    repository.kubectl("staging", &["delete", "pvc/app", "--wait=false"]);
    repository
        .kubectl("staging", &["patch", "pvc/app", "-p", r#"{"metadata": {"finalizers": null}}"#]);
    let spec = "{accessModes: [ReadWriteOnce], storageClassName: ssd, \
         resources: {requests: {storage: 1Gi}}}";
    repository.create(
        "staging",
        &format!(
            "{{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{name: app}}, spec: \
             {spec}}}"
        ),
    );
}
