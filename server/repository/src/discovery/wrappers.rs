//! Tools that run Terraform with variables, providers and a backend that are not in the folder.

use std::path::{Component, Path, PathBuf};

use kubetf_hcl::ast::{Expr, ExprKind, TemplatePart};
use kubetf_hcl::files::join;
use kubetf_hcl::{Host, Sources};

use super::RootModule;

const TERRAGRUNT_UNIT: &str = "terragrunt.hcl";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wrapper {
    Terragrunt,
    Terramate,
}

impl Wrapper {
    pub fn name(self) -> &'static str {
        match self {
            Wrapper::Terragrunt => "Terragrunt",
            Wrapper::Terramate => "Terramate",
        }
    }
}

pub fn wrapper_of(root: &RootModule, host: &dyn Host) -> Option<Wrapper> {
    let entries = host.list(&root.path).unwrap_or_default();
    let has = |matches: fn(&str) -> bool| {
        entries.iter().any(|entry| !entry.is_folder && matches(&entry.name))
    };
    if root.is_terragrunt_source || has(|name| name.trim_end_matches(".json") == TERRAGRUNT_UNIT) {
        Some(Wrapper::Terragrunt)
    } else {
        has(|name| name.ends_with(".tm") || name.ends_with(".tm.hcl")).then_some(Wrapper::Terramate)
    }
}

/// The folders that Terragrunt units name as their source. A relative one is the known end of a
/// computed path.
#[derive(Default)]
pub struct TerragruntSources(Vec<PathBuf>);

impl TerragruntSources {
    /// `files` are all `.hcl` files, since a unit may take its source from a file that it includes.
    pub fn read(files: &[PathBuf], host: &dyn Host) -> TerragruntSources {
        let mut folders = Vec::new();
        if files.iter().any(|file| file.ends_with(TERRAGRUNT_UNIT)) {
            for path in files {
                let Ok(text) = host.read_configuration(path) else { continue };
                let file = Sources::default().parse(path, text);
                let sources = file
                    .body
                    .blocks_of("terraform")
                    .filter_map(|block| block.body.attribute("source"));
                folders.extend(sources.filter_map(|source| named_folder(path, &source.value)));
            }
        }
        TerragruntSources(folders)
    }

    pub fn includes(&self, folder: &Path) -> bool {
        self.0.iter().any(|source| folder.ends_with(source))
    }
}

fn named_folder(file: &Path, source: &Expr) -> Option<PathBuf> {
    let path = |text: &str| text.split('?').next().map(PathBuf::from);
    match &source.kind {
        ExprKind::String(text) => Some(join(file.parent()?, &path(text)?)),
        ExprKind::Template(parts) => {
            let TemplatePart::Literal(text, _) = parts.last()? else { return None };
            let end: PathBuf = path(text)?
                .components()
                .filter(|step| matches!(step, Component::Normal(_)))
                .collect();
            end.file_name().is_some().then_some(end)
        }
        _ => None,
    }
}
