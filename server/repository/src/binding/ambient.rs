//! The kubeconfigs that an apply may read in ways that kubetf cannot follow, and what they select.
//!
//! A provisioner may run kubectl, and any provider may load a kubeconfig. kubetf cannot tell which
//! context they use, so it records them all.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use kubetf_cluster::Kubeconfig;
use kubetf_hcl::address::provider_type;
use kubetf_hcl::{Evaluation, Value};

use super::destinations::Destination;
use super::kubeconfigs::{KUBECONFIG_VARIABLES, KubeContext, UserEnvironment};
use super::{identity, providers};
use crate::wording::server_with_context;

const KUSTOMIZATION_PROVIDER_VARIABLE: &str = "KUBECONFIG_PATH";

#[derive(Default)]
pub struct AmbientKubeconfigs {
    /// If there is no reader, no kubeconfig is recorded.
    readers: Vec<Reader>,
    /// Each key lists files that are merged. The value is `None` if they hold no context.
    recorded: BTreeMap<Vec<PathBuf>, Option<Contexts>>,
}

/// Something in the configuration that may read a kubeconfig.
struct Reader {
    /// Such as `provisioners` or `provider flux`.
    name: String,
    /// It runs a command, which does not read `KUBE_CTX`.
    is_command: bool,
    /// The server and the context that it most likely uses.
    likely_cluster: Option<String>,
}

#[derive(Clone, PartialEq, Eq)]
struct Contexts {
    current: Option<String>,
    by_name: BTreeMap<String, ContextFingerprint>,
}

#[derive(Clone, PartialEq, Eq)]
struct ContextFingerprint {
    connection: [u8; 32],
    namespace: Option<String>,
}

impl AmbientKubeconfigs {
    /// `evaluation` must have every provider.
    pub fn of(
        evaluation: &Evaluation,
        working_folder: &Path,
        destinations: &[Destination],
        has_hooks: bool,
    ) -> AmbientKubeconfigs {
        let mut search = ReaderSearch::new(working_folder);
        search.add_commands(evaluation, has_hooks);
        search.add_unmodelled_providers(evaluation);
        search.add_destinations(destinations);
        search.add_backend(evaluation);
        search.finish()
    }

    pub fn is_read(&self) -> bool {
        !self.readers.is_empty()
    }

    pub fn is_read_only_by_commands(&self) -> bool {
        self.readers.iter().all(|reader| reader.is_command)
    }

    /// Lists each likely cluster, with the readers that would use it.
    pub fn likely_clusters(&self) -> BTreeMap<&str, Vec<&str>> {
        let mut clusters = BTreeMap::<_, Vec<_>>::new();
        for reader in &self.readers {
            if let Some(cluster) = &reader.likely_cluster {
                clusters.entry(cluster.as_str()).or_default().push(reader.name.as_str());
            }
        }
        clusters
    }

    /// Reads the kubeconfigs again, and describes a change. A context that has been added, and is
    /// not the current one, is no change.
    pub fn first_change(&self) -> Option<String> {
        let change = self.recorded.iter().find_map(|(paths, before)| {
            let now = Kubeconfig::load(paths).ok().and_then(|read| Contexts::of(&read));
            describe_change(before.as_ref(), now.as_ref())
        })?;
        let readers: Vec<_> = self.readers.iter().map(|reader| reader.name.as_str()).collect();
        Some(format!("{change}, and {} may read the kubeconfig", readers.join(" and ")))
    }
}

struct ReaderSearch<'a> {
    environment: UserEnvironment,
    working_folder: &'a Path,
    readers: Vec<Reader>,
    /// Each list of files that some reader may merge.
    sources: BTreeSet<Vec<PathBuf>>,
    /// Each list of files is parsed only once.
    parsed: BTreeMap<Vec<PathBuf>, Option<(Kubeconfig, Contexts)>>,
}

/// What a block says under names such as `kubeconfig_path` and `config_context`.
#[derive(Default)]
struct Hints {
    files: Vec<PathBuf>,
    context: Option<String>,
    is_sensitive: bool,
}

impl<'a> ReaderSearch<'a> {
    fn new(working_folder: &'a Path) -> ReaderSearch<'a> {
        let environment = UserEnvironment::of_process();
        let mut sources = BTreeSet::from([Vec::from_iter(environment.default_kubeconfig())]);
        for variable in KUBECONFIG_VARIABLES.into_iter().chain([KUSTOMIZATION_PROVIDER_VARIABLE]) {
            sources.insert(environment.paths_in(variable));
        }
        ReaderSearch {
            environment,
            working_folder,
            readers: Vec::new(),
            sources,
            parsed: BTreeMap::new(),
        }
    }

    fn add_commands(&mut self, evaluation: &Evaluation, has_hooks: bool) {
        let mut names = command_blocks(evaluation);
        if has_hooks {
            names.insert("Terragrunt's hooks");
        }
        for name in names {
            let likely_cluster = self.likely_cluster(&Hints::default());
            self.readers.push(Reader { name: name.into(), is_command: true, likely_cluster });
        }
    }

    fn add_unmodelled_providers(&mut self, evaluation: &Evaluation) {
        for source in providers::unmodelled(evaluation) {
            let mut has_block = false;
            for block in evaluation.providers.iter().filter(|block| block.address.source == source)
            {
                has_block = true;
                let hints = self.hints_in(&block.body);
                self.add_provider(&block.address.to_string(), hints);
            }
            if !has_block {
                self.add_provider(provider_type(source), Hints::default());
            }
        }
    }

    fn add_provider(&mut self, name: &str, hints: Hints) {
        let likely_cluster = if hints.is_sensitive { None } else { self.likely_cluster(&hints) };
        let name = format!("provider {name}");
        self.readers.push(Reader { name, is_command: false, likely_cluster });
        self.sources.insert(hints.files);
    }

    fn add_destinations(&mut self, destinations: &[Destination]) {
        for destination in destinations {
            if destination.rest_config.is_none() && destination.config.may_read_kubeconfig() {
                let name = format!("provider {}", destination.provider);
                self.readers.push(Reader { name, is_command: false, likely_cluster: None });
            }
            self.sources.insert(destination.config.kubeconfigs.clone());
        }
    }

    /// The `kubernetes` backend finds its cluster by the provider's rules, and part of its settings
    /// may come from `init`.
    fn add_backend(&mut self, evaluation: &Evaluation) {
        let Some(backend) = &evaluation.backend else { return };
        if backend.kind != "kubernetes" {
            return;
        }
        let hints = self.hints_in(&backend.body);
        self.sources.insert(hints.files);
        let name = "the `kubernetes` backend".into();
        self.readers.push(Reader { name, is_command: false, likely_cluster: None });
    }

    fn finish(mut self) -> AmbientKubeconfigs {
        if self.readers.is_empty() {
            return AmbientKubeconfigs::default();
        }
        let mut recorded = BTreeMap::new();
        for paths in std::mem::take(&mut self.sources) {
            let contexts = self.parse(&paths).map(|(_, contexts)| contexts.clone());
            recorded.insert(paths, contexts);
        }
        AmbientKubeconfigs { readers: self.readers, recorded }
    }

    fn hints_in(&mut self, body: &Value) -> Hints {
        let mut hints = Hints::default();
        self.collect_hints("", body, &mut hints);
        hints
    }

    fn collect_hints(&mut self, key: &str, value: &Value, hints: &mut Hints) {
        let found_before = (hints.files.len(), hints.context.is_some());

        if let Some(object) = value.as_object() {
            for entry in object.entries() {
                self.collect_hints(&entry.key, &entry.value, hints);
            }
        }
        for item in value.as_items().unwrap_or_default() {
            self.collect_hints(key, item, hints);
        }
        if let Some(text) = value.as_str().filter(|text| !text.is_empty()) {
            if key.ends_with("context") {
                hints.context = Some(text.into());
            } else if key.contains("config") {
                hints.files.extend(self.kubeconfig_at(text));
            }
        }

        let found_more = found_before != (hints.files.len(), hints.context.is_some());
        hints.is_sensitive |= value.sensitive && found_more;
    }

    /// Returns the path that `text` names, if that file is a kubeconfig.
    fn kubeconfig_at(&mut self, text: &str) -> Option<PathBuf> {
        let path = if text.starts_with('~') { text.into() } else { self.working_folder.join(text) };
        let path = self.environment.absolute(&path)?;
        self.parse(std::slice::from_ref(&path))?;
        Some(path)
    }

    /// With no hints, a reader is taken to behave like kubectl.
    fn likely_cluster(&mut self, hints: &Hints) -> Option<String> {
        let files = if hints.files.is_empty() {
            self.environment.kubectl_kubeconfigs()
        } else {
            hints.files.clone()
        };
        let (kubeconfig, _) = self.parse(&files)?;
        let name = hints.context.as_deref().or(kubeconfig.current_context())?;
        let context = KubeContext::of(kubeconfig, name)?;
        Some(server_with_context(&context.server, &context.name))
    }

    /// Returns `None` unless the files hold a context.
    fn parse(&mut self, paths: &[PathBuf]) -> Option<&(Kubeconfig, Contexts)> {
        let parsed = self.parsed.entry(paths.to_vec()).or_insert_with(|| {
            let kubeconfig = Kubeconfig::load(paths).ok()?;
            let contexts = Contexts::of(&kubeconfig)?;
            Some((kubeconfig, contexts))
        });
        parsed.as_ref()
    }
}

impl Contexts {
    /// Returns `None` if the kubeconfig has no usable context.
    fn of(kubeconfig: &Kubeconfig) -> Option<Contexts> {
        let mut by_name = BTreeMap::new();
        for context in kubeconfig.contexts().filter_map(|name| KubeContext::of(kubeconfig, name)) {
            let fingerprint = ContextFingerprint {
                connection: identity::fingerprint(&context.rest_config),
                namespace: kubeconfig.namespace(&context.name).map(String::from),
            };
            by_name.insert(context.name, fingerprint);
        }
        if by_name.is_empty() {
            return None;
        }
        Some(Contexts { current: kubeconfig.current_context().map(String::from), by_name })
    }
}

/// Names the kinds of block in the configuration that run a command during an apply.
fn command_blocks(evaluation: &Evaluation) -> BTreeSet<&'static str> {
    let mut found = BTreeSet::new();
    for file in evaluation.modules.iter().flat_map(|module| &module.files) {
        for block in &file.body.blocks {
            // In a JSON file a nested block looks like an argument.
            if block.body.blocks_of("provisioner").next().is_some()
                || block.body.attribute("provisioner").is_some()
            {
                found.insert("provisioners");
            } else if block.kind.text == "action" {
                found.insert("actions");
            }
        }
    }
    found
}

fn describe_change(before: Option<&Contexts>, now: Option<&Contexts>) -> Option<String> {
    let current_before = before.and_then(|contexts| contexts.current.as_deref());
    let current_now = now.and_then(|contexts| contexts.current.as_deref());
    if current_before != current_now {
        return Some(format!(
            "the current context has changed from {} to {}",
            current_before.unwrap_or("none"),
            current_now.unwrap_or("none")
        ));
    }

    let now = now?;
    let (name, _) = before?
        .by_name
        .iter()
        .find(|(name, old)| now.by_name.get(*name).is_some_and(|new| new != *old))?;
    Some(format!("context {name} has another server, user or namespace"))
}
