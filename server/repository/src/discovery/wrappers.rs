//! Recognises wrappers: tools that run Terraform with variables, providers and a backend that are
//! not in the root module.

use std::path::{Component, Path, PathBuf};

use kubetf_hcl::ast::{Expr, ExprKind, TemplatePart};
use kubetf_hcl::files::join;
use kubetf_hcl::{Host, Sources};

use crate::unit_id::UnitLocation;

const TERRAGRUNT_FILE: &str = "terragrunt.hcl";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wrapper {
    Terragrunt,
    Terramate,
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
            None
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Wrapper::Terragrunt => "Terragrunt",
            Wrapper::Terramate => "Terramate",
        }
    }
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
