//! Recognises wrappers: tools that run Terraform with variables, providers and a backend that are
//! not in the root module.

use std::path::{Component, Path, PathBuf};

use kubetf_conversion::to_json;
use kubetf_hcl::ast::{Expr, ExprKind, TemplatePart};
use kubetf_hcl::files::join;
use kubetf_hcl::yaml::{self, Dialect};
use kubetf_hcl::{Host, Sources, Span, Value};
use kubetf_kubernetes::Json;

use crate::unit_id::UnitLocation;

const TERRAGRUNT_FILE: &str = "terragrunt.hcl";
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
        if location.is_terragrunt_source
            || names.clone().any(|name| name.trim_end_matches(".json") == TERRAGRUNT_FILE)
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

/// The folders that Terragrunt units name as their source. A relative path here is the known end of
/// a computed one.
#[derive(Default)]
pub(super) struct TerragruntSources(Vec<PathBuf>);

impl TerragruntSources {
    /// This needs all `.hcl` files, since a unit may take its source from a file that it includes.
    pub fn read(hcl_files: &[PathBuf], host: &dyn Host) -> TerragruntSources {
        if !hcl_files.iter().any(|path| path.ends_with(TERRAGRUNT_FILE)) {
            return TerragruntSources::default();
        }

        let mut folders = Vec::new();
        for path in hcl_files {
            let Ok(text) = host.read_configuration(path) else { continue };
            let file = Sources::default().parse(path, text);
            for block in file.body.blocks_of("terraform") {
                if let Some(source) = block.body.attribute("source") {
                    folders.extend(source_folder(path, &source.value));
                }
            }
        }
        TerragruntSources(folders)
    }

    pub fn contains(&self, folder: &Path) -> bool {
        self.0.iter().any(|source| folder.ends_with(source))
    }
}

fn source_folder(file: &Path, source: &Expr) -> Option<PathBuf> {
    match &source.kind {
        ExprKind::String(text) => Some(join(file.parent()?, without_query(text))),
        ExprKind::Template(parts) => {
            let TemplatePart::Literal(text, _) = parts.last()? else { return None };
            let known_end: PathBuf = without_query(text)
                .components()
                .filter(|component| matches!(component, Component::Normal(_)))
                .collect();
            known_end.file_name()?;
            Some(known_end)
        }
        _ => None,
    }
}

fn without_query(source: &str) -> &Path {
    Path::new(source.split_once('?').map_or(source, |(path, _)| path))
}
