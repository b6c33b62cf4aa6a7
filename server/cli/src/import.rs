//! `kubetf import`.

mod known;
mod live;

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use kubetf_generation::{Generated, Import, SecretValue};
use kubetf_hcl::write;
use kubetf_kubernetes::is_dns_label;
use kubetf_repository::wording::{counted, server_with_context};
use kubetf_repository::{Settings, binding};

use self::known::Surroundings;
use crate::arguments::ImportArguments;
use crate::output::{self, ExitStatus};

/// A line of the report names this many objects, and counts the rest.
const MAX_NAMES_IN_A_LINE: usize = 5;

pub fn run(arguments: &ImportArguments, settings: Settings) -> Result<ExitStatus> {
    let namespace = &arguments.namespace;
    ensure!(is_dns_label(namespace), "`{namespace}` is not a valid name for a namespace");
    ensure!(!settings.offline, "import reads a cluster, so it cannot work with --offline");

    let surroundings = Surroundings::read(settings)?;
    let repository = &surroundings.run.repository;
    let request = surroundings.root.as_ref().and_then(|unit| unit.binding_request(repository));
    let (cluster, config) = binding::default_cluster(request.as_ref(), &repository.settings)?;
    let cluster = server_with_context(&cluster.server, &cluster.name);
    let reading = live::read(config, namespace, &arguments.objects);
    let live = repository.connections.runtime().block_on(reading);
    let live = live.with_context(|| format!("cannot import from {cluster}"))?;

    let generated = kubetf_generation::import(Import {
        objects: &live.objects,
        catalog: &live.catalog,
        known: &surroundings.known,
        taken: surroundings.taken_names(),
        style: arguments.style.into(),
        is_by_name: !arguments.objects.is_empty(),
    });
    if let Some(file) = &arguments.secrets_file {
        write_secrets(file, &generated.secret_values)
            .with_context(|| format!("cannot write {}", file.display()))?;
    }
    output::print_data(&generated.hcl)?;

    let written = counted(generated.written.len(), "object");
    output::note(&format!("Wrote resources for {written} of {cluster}."));
    print_left_out(&generated);
    for line in live.unread.iter().chain(&surroundings.notes) {
        output::note(line);
    }
    if !generated.secret_values.is_empty() && arguments.secrets_file.is_none() {
        output::note(&format!(
            "Set {} to the values that the Secrets have now, or apply will overwrite them. \
             --secrets-file writes those values to a file.",
            counted(generated.secret_values.len(), "sensitive variable")
        ));
    }
    Ok(ExitStatus::found_if(!arguments.objects.is_empty() && !generated.left_out.is_empty()))
}

/// Prints one line for each reason and kind.
pub fn print_left_out(generated: &Generated) {
    let mut groups = BTreeMap::<_, Vec<&str>>::new();
    for (object, why) in &generated.left_out {
        groups.entry((why, &object.gvk.kind)).or_default().push(&object.name);
    }
    for ((why, kind), names) in groups {
        let (shown, rest) = names.split_at(names.len().min(MAX_NAMES_IN_A_LINE));
        let more =
            if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
        output::note(&format!("Left out {kind} {}{more}: {why}.", shown.join(", ")));
    }
}

/// An existing file may hold the only copy of other secrets, so it is never replaced.
fn write_secrets(file: &Path, values: &[SecretValue]) -> Result<()> {
    let lines = values
        .iter()
        .map(|secret| format!("{} = {}\n", secret.variable, write::quote(&secret.value)));
    let text = write::align(&lines.collect::<String>());
    Ok(kubetf_platform::create_private_file(file)?.write_all(text.as_bytes())?)
}
