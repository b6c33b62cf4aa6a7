//! Recognises wrappers: tools that run Terraform with variables, providers and a backend that are
//! not in the root module.

use std::path::{Path, PathBuf};

use kubetf_conversion::to_json;
use kubetf_hcl::files::join;
use kubetf_hcl::yaml::{self, Dialect};
use kubetf_hcl::{Host, Span, Value};
use kubetf_kubernetes::Json;

use crate::unit_id::{UnitKind, UnitLocation};

/// kubetf reads only the native syntax of Terragrunt's files.
const TERRAGRUNT_JSON_FILE: &str = "terragrunt.hcl.json";
const ATMOS_FILES: [&str; 4] =
    ["atmos.yaml", "atmos.yml", ".atmos.yaml", "rootfs/usr/local/etc/atmos/atmos.yaml"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wrapper {
    Terragrunt,
    Terramate,
    Atmos,
    Terraspace,
}

impl Wrapper {
    pub fn of(location: &UnitLocation, host: &dyn Host) -> Option<Wrapper> {
        let entries = host.list(&location.id.folder).unwrap_or_default();
        let mut names = entries.iter().filter(|entry| !entry.is_folder).map(|entry| &entry.name);
        if location.kind != UnitKind::Terraform
            || names.clone().any(|name| name == TERRAGRUNT_JSON_FILE)
        {
            Some(Wrapper::Terragrunt)
        } else if names.any(|name| name.ends_with(".tm") || name.ends_with(".tm.hcl")) {
            Some(Wrapper::Terramate)
        } else {
            let folder = &location.id.folder;
            let mut above =
                folder.ancestors().filter(|at| at.starts_with(&location.repository_folder));
            above.find_map(|project| Wrapper::of_project(project, folder, host))
        }
    }

    /// These wrappers have one file at the top of a project, and drive the folders in one place.
    fn of_project(project: &Path, folder: &Path, host: &dyn Host) -> Option<Wrapper> {
        if atmos_components(project, host).is_some_and(|components| folder.starts_with(components))
        {
            return Some(Wrapper::Atmos);
        }
        let is_terraspace = folder.starts_with(project.join("app/stacks"))
            && host.read_data(&project.join("config/app.rb")).is_ok();
        is_terraspace.then_some(Wrapper::Terraspace)
    }

    pub fn name(self) -> &'static str {
        match self {
            Wrapper::Terragrunt => "Terragrunt",
            Wrapper::Terramate => "Terramate",
            Wrapper::Atmos => "Atmos",
            Wrapper::Terraspace => "Terraspace",
        }
    }
}

/// Returns the folder of the Terraform components, if Atmos is set up in `project`. Settings that
/// cannot be read count as the defaults.
fn atmos_components(project: &Path, host: &dyn Host) -> Option<PathBuf> {
    let text =
        ATMOS_FILES.iter().find_map(|name| host.read_configuration(&project.join(name)).ok())?;
    let documents = yaml::decode(&Value::string(&*text, Span::NOWHERE), Dialect::Kubernetes);
    let settings = documents.unwrap_or_default().first().map(to_json).unwrap_or_default();
    let path = |dotted| settings.at_dotted(dotted).and_then(Json::as_str);
    // An absolute path is one inside a container, where the project is mounted.
    let base = path("base_path").filter(|base| Path::new(base).is_relative()).unwrap_or_default();
    let components = path("components.terraform.base_path").unwrap_or("components/terraform");
    Some(join(&join(project, base), components))
}
