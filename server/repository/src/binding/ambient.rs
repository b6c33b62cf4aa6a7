//! The kubeconfigs that an apply may read in ways that kubetf cannot follow, and what they select.
//!
//! A provisioner may run kubectl, and any provider may load a kubeconfig. kubetf cannot tell which
//! context they use, so it notes them all.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use kubetf_cluster::Kubeconfig;
use kubetf_hcl::{Evaluation, Value};

use super::kubeconfigs::{KubeContext, UserEnvironment, VARIABLES};
use super::{Destination, identity, providers};

/// The kustomization provider's variable.
const OTHER_VARIABLE: &str = "KUBECONFIG_PATH";

#[derive(Default)]
pub struct AmbientKubeconfigs {
    /// Such as `provisioners` or `provider flux`. With none, nothing is noted.
    readers: Vec<Reader>,
    /// By the files that are merged. `None` where they cannot be read.
    kubeconfigs: BTreeMap<Vec<PathBuf>, Option<Contexts>>,
}

struct Reader {
    name: String,
    /// It runs a command, which does not read `KUBE_CTX`.
    is_command: bool,
    /// The server and the context that it most likely uses.
    guess: Option<String>,
}

#[derive(PartialEq, Eq)]
struct Contexts {
    current: Option<String>,
    /// The fingerprint and the namespace of each.
    all: BTreeMap<String, ([u8; 32], Option<String>)>,
}

/// What a `provider` block says under names such as `kubeconfig_path` and `config_context`.
#[derive(Default)]
struct Hints {
    files: Vec<PathBuf>,
    context: Option<String>,
    is_sensitive: bool,
}

impl AmbientKubeconfigs {
    /// `evaluation` has every provider.
    pub fn of(evaluation: &Evaluation, destinations: &[Destination]) -> AmbientKubeconfigs {
        let surroundings = UserEnvironment::of_process();
        let mut of_kubectl = surroundings.named_by("KUBECONFIG");
        if of_kubectl.is_empty() {
            of_kubectl.extend(surroundings.default_kubeconfig());
        }
        let mut sources = BTreeSet::from([Vec::from_iter(surroundings.default_kubeconfig())]);
        sources.extend(
            VARIABLES
                .iter()
                .chain([&OTHER_VARIABLE])
                .map(|variable| surroundings.named_by(variable)),
        );

        let mut readers = Vec::new();
        for name in commands(evaluation) {
            readers.push(Reader {
                name: name.into(),
                is_command: true,
                guess: guess(&of_kubectl, None),
            });
        }
        for source in providers::unmodelled(evaluation) {
            for (name, hints) in hints_of(source, evaluation, &surroundings) {
                let files = if hints.files.is_empty() { &of_kubectl } else { &hints.files };
                let guess =
                    if hints.is_sensitive { None } else { guess(files, hints.context.as_deref()) };
                readers.push(Reader { name: format!("provider {name}"), is_command: false, guess });
                sources.insert(hints.files);
            }
        }
        for destination in destinations {
            if destination.endpoint.is_none() && destination.target.may_read_kubeconfig() {
                let name = format!("provider {}", destination.provider);
                readers.push(Reader { name, is_command: false, guess: None });
            }
            sources.insert(destination.target.kubeconfigs.clone());
        }
        if let Some(backend) =
            evaluation.backend.as_ref().filter(|backend| backend.kind == "kubernetes")
        {
            // It finds its cluster by the provider's rules, and part of its settings may come from
            // `init`.
            let mut hints = Hints::default();
            hints.add("", &backend.body, evaluation, &surroundings);
            sources.insert(hints.files);
            readers.push(Reader {
                name: "the `kubernetes` backend".into(),
                is_command: false,
                guess: None,
            });
        }

        if readers.is_empty() {
            return AmbientKubeconfigs::default();
        }
        AmbientKubeconfigs {
            readers,
            kubeconfigs: sources
                .into_iter()
                .map(|paths| (paths.clone(), contexts(&paths)))
                .collect(),
        }
    }

    pub fn is_read(&self) -> bool {
        !self.readers.is_empty()
    }

    pub fn is_read_only_by_commands(&self) -> bool {
        self.readers.iter().all(|reader| reader.is_command)
    }

    /// Each likely cluster, with those that would use it.
    pub fn guesses(&self) -> BTreeMap<&str, Vec<&str>> {
        let mut guesses = BTreeMap::<_, Vec<_>>::new();
        for reader in &self.readers {
            if let Some(guess) = &reader.guess {
                guesses.entry(guess.as_str()).or_default().push(reader.name.as_str());
            }
        }
        guesses
    }

    /// Reads the kubeconfigs again. A context that has been added, and is not current, is no
    /// change.
    pub fn first_change(&self) -> Option<String> {
        let change = self
            .kubeconfigs
            .iter()
            .find_map(|(paths, then)| change(then.as_ref(), contexts(paths).as_ref()))?;
        let readers: Vec<_> = self.readers.iter().map(|reader| reader.name.as_str()).collect();
        Some(format!("{change}, and {} may read the kubeconfig", readers.join(" and ")))
    }
}

impl Hints {
    fn add(
        &mut self,
        key: &str,
        value: &Value,
        evaluation: &Evaluation,
        surroundings: &UserEnvironment,
    ) {
        let had = (self.files.len(), self.context.is_some());
        for entry in value.as_object().map_or(&[][..], |object| object.entries()) {
            self.add(&entry.key, &entry.value, evaluation, surroundings);
        }
        for item in value.as_items().unwrap_or_default() {
            self.add(key, item, evaluation, surroundings);
        }
        match value.as_str().filter(|text| !text.is_empty()) {
            Some(text) if key.ends_with("context") => self.context = Some(text.into()),
            Some(text) if key.contains("config") => {
                let path =
                    if text.starts_with('~') { text.into() } else { evaluation.root.join(text) };
                let path = surroundings.absolute(&path);
                let is_kubeconfig = |path: &PathBuf| contexts(std::slice::from_ref(path)).is_some();
                self.files.extend(path.filter(is_kubeconfig));
            }
            _ => {}
        }
        self.is_sensitive |= value.sensitive && had != (self.files.len(), self.context.is_some());
    }
}

/// What in the configuration runs a command during an apply.
fn commands(evaluation: &Evaluation) -> BTreeSet<&'static str> {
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

/// For each configuration of a provider, its name and its hints.
fn hints_of(
    source: &str,
    evaluation: &Evaluation,
    surroundings: &UserEnvironment,
) -> Vec<(String, Hints)> {
    let mut all = Vec::new();
    for provider in evaluation.providers.iter().filter(|provider| provider.address.source == source)
    {
        let mut hints = Hints::default();
        hints.add("", &provider.body, evaluation, surroundings);
        all.push((provider.address.to_string(), hints));
    }
    if all.is_empty() {
        all.push((providers::type_of(source).to_owned(), Hints::default()));
    }
    all
}

fn guess(paths: &[PathBuf], context: Option<&str>) -> Option<String> {
    let kubeconfig = Kubeconfig::read(paths).ok()?;
    let KubeContext { name, server, .. } =
        KubeContext::of(&kubeconfig, context.or(kubeconfig.current_context())?)?;
    Some(format!("{server} (context {name})"))
}

/// `None` unless the files hold a context.
fn contexts(paths: &[PathBuf]) -> Option<Contexts> {
    let kubeconfig = Kubeconfig::read(paths).ok()?;
    let mut all = BTreeMap::new();
    for context in kubeconfig.contexts().filter_map(|name| KubeContext::of(&kubeconfig, name)) {
        let namespace = kubeconfig.namespace(&context.name).map(String::from);
        all.insert(context.name, (identity::fingerprint(&context.endpoint), namespace));
    }
    if all.is_empty() {
        return None;
    }
    Some(Contexts { current: kubeconfig.current_context().map(String::from), all })
}

fn change(then: Option<&Contexts>, now: Option<&Contexts>) -> Option<String> {
    let [before, after] =
        [then, now].map(|contexts| contexts.and_then(|contexts| contexts.current.as_deref()));
    if before != after {
        let [before, after] = [before, after].map(|name| name.unwrap_or("none"));
        return Some(format!("the current context has changed from {before} to {after}"));
    }
    let now = now?;
    let (name, _) =
        then?.all.iter().find(|(name, then)| now.all.get(*name).is_some_and(|now| now != *then))?;
    Some(format!("context {name} has another server, user or namespace"))
}
