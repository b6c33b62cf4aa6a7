//! What a job may start from, and what must still hold when its plan is applied.
//!
//! Terraform checks only that the state is unchanged. It applies a saved plan whatever has become of the sources,
//! and to wherever the kubeconfig points by then.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Error, Result, bail, ensure};
use kubetf_hcl::files::relative;
use kubetf_hcl::{Inputs, is_configuration_file};
use kubetf_terraform::Terraform;
use sha2::{Digest, Sha256};

use super::Situation;
use crate::binding::Choice;

pub(super) struct Terms {
    pub terraform: Terraform,
    pub choices: Vec<Choice>,
    inputs: Inputs,
    /// `None` for a file that is not there.
    sources: BTreeMap<PathBuf, Option<[u8; 32]>>,
    module_folders: BTreeSet<PathBuf>,
}

/// The program, if the root is one in which kubetf may run it.
pub(super) fn program(situation: &Situation) -> Result<Terraform> {
    if let Some(driver) = &situation.driver {
        bail!(
            "{driver} drives this root, and supplies variables and a backend that kubetf cannot see: run {driver} itself"
        );
    }
    if let Some(backend) = &situation.evaluation().backend
        && matches!(backend.kind.as_str(), "cloud" | "remote")
    {
        let block = if backend.kind == "cloud" { "a `cloud` block" } else { "the `remote` backend" };
        bail!(
            "with {block} Terraform runs elsewhere, with variables and a cluster that kubetf cannot see: run it there"
        );
    }
    ensure!(situation.trusted, "this folder is not trusted, and Terraform would run its code: run kubetf.trust first");
    situation.terraform.clone().map_err(Error::msg)
}

impl Terms {
    pub fn of(situation: &Situation) -> Result<Terms> {
        let terms = Terms::as_they_are(situation)?;
        for Choice { provider, cluster, terraform_server, .. } in &terms.choices {
            if let (Some(bound), Ok(server)) = (cluster, terraform_server) {
                ensure!(
                    bound.server == *server,
                    "kubetf checks against {} ({}), but Terraform's provider {provider} would go to {server}. \
                     A chosen context steers only kubetf: point both at one cluster",
                    bound.name,
                    bound.server
                );
            }
        }
        if let Some(path) = situation.unsaved.first() {
            bail!("{} has unsaved changes, which Terraform would not see: save it first", terms.name(path));
        }
        Ok(terms)
    }

    /// Why a plan made on these terms is void. An error is an obstacle that may pass.
    pub fn first_change(&self, situation: &Situation) -> Result<Option<String>> {
        let now = Terms::as_they_are(situation)?;
        let moved = self.choices.iter().find_map(|then| {
            let now = now.choices.iter().find(|now| now.provider == then.provider);
            let [from, to] = [Some(then), now].map(|it| it.and_then(route).unwrap_or("an unknown server".into()));
            (from != to).then(|| format!("it was made for {from}, and provider {} would now go to {to}", then.provider))
        });
        let (then, current) = (&self.terraform, &now.terraform);
        let changes = [
            (then.workspace != current.workspace)
                .then(|| format!("it was made for the workspace `{}`, not `{}`", then.workspace, current.workspace)),
            (self.inputs != now.inputs).then(|| "the variables have changed".into()),
            self.first_difference(&now.sources).map(|file| format!("{file} has changed")),
            moved,
            (then.program != current.program).then(|| format!("it was made by {}", then.program.display())),
        ];
        match changes.into_iter().flatten().next() {
            None => Terms::of(situation).map(|_| None),
            change => Ok(change),
        }
    }

    /// A source that is not on disk as it was.
    pub fn edited_source(&self) -> Option<String> {
        self.first_difference(&fingerprints(self.sources.keys().map(PathBuf::as_path), &self.module_folders))
    }

    /// Where Terraform goes, in a few words.
    pub fn destination(&self) -> String {
        let names = self.choices.iter().map(|choice| match &choice.terraform_server {
            Ok(server) => context_name(choice).unwrap_or(server),
            Err(_) => "a cluster that kubetf cannot tell",
        });
        let mut places = Vec::from_iter(names.collect::<BTreeSet<_>>()).join(" and ");
        if places.is_empty() || self.terraform.workspace != "default" {
            places += &format!("{}workspace {}", if places.is_empty() { "" } else { ", " }, self.terraform.workspace);
        }
        places
    }

    fn as_they_are(situation: &Situation) -> Result<Terms> {
        let evaluation = situation.evaluation();
        let module_folders = evaluation.modules.iter().map(|module| module.folder.clone()).collect();
        Ok(Terms {
            terraform: program(situation)?,
            choices: situation.choices.clone(),
            inputs: situation.inputs.clone(),
            sources: fingerprints(evaluation.paths_read(), &module_folders),
            module_folders,
        })
    }

    fn first_difference(&self, other: &BTreeMap<PathBuf, Option<[u8; 32]>>) -> Option<String> {
        let mut paths = self.sources.keys().chain(other.keys());
        let differs =
            |path: &&PathBuf| self.sources.get(*path).copied().flatten() != other.get(*path).copied().flatten();
        paths.find(differs).map(|path| self.name(path))
    }

    fn name(&self, path: &Path) -> String {
        relative(&self.terraform.root, path)
    }
}

/// Terraform's own context. Where it uses none, the name that kubetf knows its server by.
pub(super) fn context_name(choice: &Choice) -> Option<&str> {
    choice.terraform_context.as_deref().or(choice.cluster.as_ref().map(|bound| bound.name.as_str()))
}

/// All that is known to decide which cluster Terraform reaches.
fn route(choice: &Choice) -> Option<String> {
    let server = choice.terraform_server.as_ref().ok()?;
    Some(choice.terraform_context.as_ref().map_or(server.clone(), |context| format!("{server} (context {context})")))
}

/// The folders are listed afresh, since word of a new file may not have reached the analysis yet.
fn fingerprints<'a>(
    known: impl Iterator<Item = &'a Path>,
    module_folders: &BTreeSet<PathBuf>,
) -> BTreeMap<PathBuf, Option<[u8; 32]>> {
    let entries = module_folders.iter().flat_map(|folder| folder.read_dir().into_iter().flatten().flatten());
    let listed = entries.filter(|entry| is_loaded(&entry.file_name().to_string_lossy())).map(|entry| entry.path());
    let hash = |path: &Path| path.is_file().then(|| Some(Sha256::digest(std::fs::read(path).ok()?).into()))?;
    known.map(Path::to_owned).chain(listed).map(|path| (path.clone(), hash(&path))).collect()
}

fn is_loaded(name: &str) -> bool {
    let native = name.strip_suffix(".json").unwrap_or(name);
    is_configuration_file(name) || native == "terraform.tfvars" || native.ends_with(".auto.tfvars")
}
