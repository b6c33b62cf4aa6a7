//! Renders a chart with `helm template`.

use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use kubetf_chart::requests::{RenderInput, RenderOutcome, RenderRequest};
use kubetf_chart::trace::Failure;
use kubetf_chart::values::set;
use kubetf_chart::{Chart, manifest};
use kubetf_kubernetes::Step;
use tokio::process::Command;

use crate::program::{self, Helm, RunError};
use crate::render_cache::RenderCache;

/// The largest public charts take well under a second.
const DEADLINE: Duration = Duration::from_secs(20);
/// One argument of a command may have at most 128 KiB.
const API_VERSIONS_PER_ARGUMENT: usize = 200;

/// This is deeper than the templates of any nested subchart.
const PREAMBLE_DEPTH: usize = 48;

/// What Helm has said of a chart. Unlike a failure to run Helm, this is worth keeping.
#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) enum Answer {
    Manifest(String),
    Refusal(String),
}

pub async fn render(
    helm: &Helm,
    request: &RenderRequest,
    cache: Option<&RenderCache>,
) -> RenderOutcome {
    let answer = match cache.and_then(|cache| cache.read(helm, request)) {
        Some(answer) => answer,
        None => match ask_helm(helm, &request.input).await {
            Ok(answer) => {
                if let Some(cache) = cache {
                    cache.write(helm, request, &answer);
                }
                answer
            }
            Err(why) => return RenderOutcome::Failed(why),
        },
    };
    match answer {
        Answer::Manifest(text) => {
            // Parsing a large manifest would hold up the watches that share this thread.
            let parsed = tokio::task::spawn_blocking(move || manifest::parse(&text)).await;
            let parsed = parsed.unwrap_or_else(|_| Err("its manifest cannot be read".into()));
            parsed.map_or_else(RenderOutcome::Failed, RenderOutcome::Objects)
        }
        Answer::Refusal(message) => RenderOutcome::Refused(message),
    }
}

/// Helm is given a copy of the chart, which has the user's unsaved edits and no symbolic links.
async fn ask_helm(helm: &Helm, input: &RenderInput) -> Result<Answer, String> {
    let unwritable = |error: io::Error| format!("the chart cannot be copied for `helm`: {error}");
    let folder = kubetf_platform::private_temporary_folder().map_err(unwritable)?;
    let chart_folder = folder.path().join("chart");
    write_chart(&input.chart, &chart_folder).map_err(unwritable)?;
    write_preamble(input, &chart_folder).map_err(unwritable)?;

    // The values go through a pipe, so that no secret is on the disk or in a list of processes.
    let values = input.values.to_string();
    let run = |is_upgrade: bool| {
        let mut command = template_command(helm, input, &chart_folder, is_upgrade);
        let nothing = folder.path().join("none");
        command.env("KUBECONFIG", &nothing).env("HELM_PLUGINS", &nothing);
        program::run(command, values.as_bytes(), DEADLINE)
    };
    let mut result = run(input.is_upgrade).await;
    // Many charts refuse an upgrade when `lookup` does not find their password.
    if let Err(RunError::Failed { message, .. }) = &result
        && input.is_upgrade
        && Failure::of(&input.chart, message).may_be_due_to_lookup(&input.chart)
    {
        result = run(false).await;
    }
    match result {
        Ok(manifest) => Ok(Answer::Manifest(manifest)),
        Err(RunError::Failed { message, .. }) if is_about_the_chart(&message) => {
            Ok(Answer::Refusal(message))
        }
        Err(RunError::Failed { .. }) => Err("`helm template` has failed for a reason outside the \
             templates: run `helm lint` on the chart"
            .into()),
        Err(RunError::NoAnswer(why)) => Err(why),
    }
}

fn template_command(
    helm: &Helm,
    input: &RenderInput,
    chart_folder: &Path,
    is_upgrade: bool,
) -> Command {
    let mut command = helm.command(&["template"]);
    command.arg("--values=-").arg(format!("--namespace={}", input.namespace));
    command.arg(format!("--kube-version={}", input.capabilities.kube_version));
    for api_versions in input.capabilities.api_versions.chunks(API_VERSIONS_PER_ARGUMENT) {
        command.arg(format!("--api-versions={}", api_versions.join(",")));
    }
    for path in &input.integers {
        let value = input.values.at(path).map(ToString::to_string).unwrap_or_default();
        command.arg(format!("--set={}={value}", set::format_name(path)));
    }
    if is_upgrade {
        command.arg("--is-upgrade");
    }
    command.arg("--").arg(input.name.as_str()).arg(chart_folder);
    command
}

/// kubetf applies the schemas itself, and Helm 4 would call any URL that one refers to.
fn write_chart(chart: &Chart, folder: &Path) -> io::Result<()> {
    for (name, file) in chart.unpacked_files() {
        if !matches!(file.name.as_str(), "values.schema.json" | ".helmignore") {
            let path = folder.join(name);
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            fs::write(path, &file.bytes)?;
        }
    }
    Ok(())
}

/// Adds a template that sets what `helm template` has no safe flag for. Helm renders the deepest
/// file first, and all templates share the maps that it changes.
fn write_preamble(input: &RenderInput, chart_folder: &Path) -> io::Result<()> {
    let mut text = format!("{{{{- $_ := set .Release \"Revision\" {} }}}}\n", input.revision);
    for path in &input.secret_integers {
        let quote = |step: &Step| Some(serde_json::Value::from(step.as_key()?).to_string());
        let Some(mut keys) = path.0.iter().map(quote).collect::<Option<Vec<_>>>() else { continue };
        let last = keys.pop().unwrap_or_default();
        let map = format!("(index .Values.AsMap {})", keys.join(" "));
        text += &format!("{{{{- $_ := set {map} {last} (int64 (index {map} {last})) }}}}\n");
    }
    let folder = chart_folder.join("templates").join("k/".repeat(PREAMBLE_DEPTH));
    fs::create_dir_all(&folder)?;
    fs::write(folder.join("preamble.yaml"), text)
}

fn is_about_the_chart(message: &str) -> bool {
    let signs =
        ["/templates/", "chart requires kubeVersion", "type mismatch on", "validation: chart"];
    signs.iter().any(|sign| message.contains(sign))
}
