//! The commands that run Terraform, and their code actions. The rules are in [`kubetf_jobs`].

mod context;
mod progress;
mod prompt;

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::FutureExt;
use kubetf_hcl::Address;
use kubetf_terraform::PlanWarningKind;
use kubetf_terraform::job::{Job, JobStatus};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tower_lsp::jsonrpc;
use tower_lsp::lsp_types::{Command, ExecuteCommandParams, MessageType, Url};

use self::context::Wait;
pub use self::progress::{adopt, cancel_progress, notice_edits};
use self::prompt::confirm;
use super::commands::{Outcome, run_as_job};
use super::diagnostics::folder_uri;
use super::server::ServerHandle;
use kubetf_jobs::{Confirmation, JobContext, Jobs, NextAction, PlanScope, Repair, tags};

pub const NAMES: [&str; 5] =
    ["kubetf.plan", "kubetf.apply", "kubetf.cancel", "kubetf.init", "kubetf.repairState"];

/// Neovim's prompts take keys meant for the buffer, so there is none once the user may be typing
/// again.
const PROMPT_WINDOW: Duration = Duration::from_secs(3);

/// Held from a command's arrival until its job runs, so that a cancel sent just after finds that
/// job.
static STARTING: Mutex<()> = Mutex::const_new(());

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Argument {
    uri: Option<Url>,
    wait: bool,
    /// Digits, as a number or a string.
    plan: Value,
    target: Option<Addresses>,
    replace: Option<Addresses>,
    destroy: bool,
    address: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected an address or a list of addresses")]
enum Addresses {
    One(String),
    Many(Vec<String>),
}

pub async fn execute(link: &ServerHandle, params: ExecuteCommandParams) -> jsonrpc::Result<Value> {
    let argument = parse(&params.command, params.arguments.into_iter().next());
    let argument = argument.map_err(|why| link.refuse(format!("{}: {why}", params.command)))?;
    let (own, wait) = (link.clone(), argument.wait);
    let task = match params.command.as_str() {
        "kubetf.plan" => plan(own, argument).boxed(),
        "kubetf.apply" => apply(own, argument.plan).boxed(),
        "kubetf.cancel" => cancel(own, argument.uri).boxed(),
        "kubetf.init" => init(own, argument.uri).boxed(),
        _ => repair(own, argument).boxed(),
    };
    run_as_job(link, wait, task).await
}

/// A misspelt `target` would plan everything, so unknown keys are errors.
fn parse(command: &str, given: Option<Value>) -> Outcome<Argument> {
    match (command, given.unwrap_or_default()) {
        (_, Value::Null) => Ok(Argument::default()),
        ("kubetf.apply", plan @ (Value::Number(_) | Value::String(_))) => {
            Ok(Argument { plan, ..Argument::default() })
        }
        ("kubetf.repairState", Value::String(text)) => {
            Ok(Argument { address: Some(text), ..Argument::default() })
        }
        (_, object @ Value::Object(_)) => {
            serde_json::from_value(object).map_err(|error| error.to_string())
        }
        _ => Err("its argument must be an object".into()),
    }
}

/// A plain plan is offered only where the root's other commands are. The steps after one are
/// offered on every line.
pub fn commands(jobs: &Jobs, root: &Path, is_on_header: bool) -> Vec<Command> {
    let (offers, here) = (jobs.offers(root), json!({ "uri": folder_uri(root) }));
    let is_shown = is_on_header || offers != [NextAction::Plan];
    let commands = offers.into_iter().filter(|_| is_shown).map(|offer| match offer {
        NextAction::Cancel(kind) => {
            (format!("Cancel the running {}", kind.name()), "kubetf.cancel", here.clone())
        }
        NextAction::Init => ("Initialise this root (init)".into(), "kubetf.init", here.clone()),
        NextAction::Plan => ("Plan".into(), "kubetf.plan", here.clone()),
        NextAction::Apply { id, title } => (title, "kubetf.apply", json!({ "plan": id })),
    });
    commands
        .map(|(title, name, argument)| Command::new(title, name.into(), Some(vec![argument])))
        .collect()
}

async fn plan(
    link: ServerHandle,
    Argument { uri, target, replace, destroy, .. }: Argument,
) -> Outcome {
    let asked = Instant::now();
    let list = |addresses| match addresses {
        Some(Addresses::One(address)) => vec![address],
        Some(Addresses::Many(addresses)) => addresses,
        None => Vec::new(),
    };
    let scope = PlanScope { targets: list(target), replacements: list(replace), destroy };
    let job =
        start(&link, uri, Wait::ForClusters, move |jobs, situation| jobs.plan(situation, &scope))
            .await?;
    let outcome = progress::follow(&link, &job).await?;
    if outcome.ending == JobStatus::NeedsInit
        && link.editor.can_prompt()
        && asked.elapsed() < PROMPT_WINDOW
    {
        tokio::spawn(offer_init(link.clone(), Url::from_file_path(job.root()).ok()));
    }
    let (Some(summary), Some(document)) = (&outcome.plan, &outcome.document) else {
        return progress::tell(&link, &job, &outcome, "");
    };
    let (id, document) = (job.id(), link.editor.show_document(document));
    let next = if summary.is_empty() {
        String::new()
    } else {
        format!(". To apply it: kubetf.apply {id}, or the code action")
    };
    let is_grave = summary.destroys_anything()
        || summary.warnings.iter().any(|it| it.kind <= PlanWarningKind::DataLoss);
    let kind = if is_grave { MessageType::WARNING } else { MessageType::INFO };
    link.editor.message(kind, &format!("plan {id}: {summary}{}{next}", tags(summary)));
    let [add, change, destroy] = summary.totals();
    Ok(json!({
        "plan": id, "add": add, "change": change, "destroy": destroy, "invoke": summary.invocations.len(),
        "warnings": summary.warnings, "document": document,
    }))
}

async fn apply(link: ServerHandle, plan: Value) -> Outcome {
    let id = match plan {
        Value::Null => {
            let advice = "nothing was applied. Run kubetf.plan and read the plan. Then take its code action, \
                          or give its id to kubetf.apply";
            link.editor.message(MessageType::INFO, advice);
            return Ok(Value::Null);
        }
        Value::String(id) => id,
        other => other.to_string(),
    };
    let root = Url::from_file_path(link.jobs.root_of_plan(&id).map_err(sentence)?).ok();
    if link.editor.can_prompt() {
        let id = id.clone();
        let review = move |jobs: &Jobs, situation: &JobContext| jobs.review(situation, &id);
        if !confirm(&link.editor, act(&link, root.clone(), Wait::ForState, review).await?, "Apply")
            .await
        {
            link.editor.message(MessageType::INFO, "nothing was applied");
            return Ok(Value::Null);
        }
    }
    // This looks at the terms afresh: they may have changed while the prompt was open.
    let job = start(&link, root, Wait::ForState, move |jobs, situation| jobs.apply(situation, &id))
        .await?;
    progress::see_through(&link, &job, "").await
}

async fn init(link: ServerHandle, uri: Option<Url>) -> Outcome {
    let job = start(&link, uri, Wait::ForState, Jobs::init).await?;
    progress::see_through(&link, &job, "").await
}

async fn offer_init(link: ServerHandle, root: Option<Url>) {
    let question = Confirmation::new("This root needs `init` before it can be planned.".into());
    if confirm(&link.editor, question, "Run init").await {
        _ = run_as_job(&link, true, init(link.clone(), root)).await;
    }
}

async fn repair(link: ServerHandle, Argument { uri, address, .. }: Argument) -> Outcome {
    let address = address
        .ok_or("kubetf.repairState needs an `address`: take the fix of a `state-id` finding")?;
    let address = address.parse::<Address>().map_err(|error| error.to_string())?;
    // The user may move to another root while the prompt is open.
    let root =
        Url::from_file_path(link.in_session(move |session| session.root_for(uri.as_ref())).await?)
            .ok();
    let propose = move |_: &Jobs, situation: &JobContext| Repair::propose(situation, &address);
    let repair = act(&link, root.clone(), Wait::ForClusters, propose).await?;
    if link.editor.can_prompt() && !confirm(&link.editor, repair.confirmation(), "Repair").await {
        link.editor.message(MessageType::INFO, "the state was left as it is");
        return Ok(Value::Null);
    }
    let job =
        start(&link, root, Wait::ForState, move |jobs, situation| jobs.repair(situation, &repair))
            .await?;
    progress::see_through(&link, &job, "").await
}

async fn cancel(link: ServerHandle, uri: Option<Url>) -> Outcome {
    drop(STARTING.lock().await);
    let mut running = link.jobs.running();
    if uri.is_some() || running.len() > 1 {
        let roots = link.in_session(move |session| session.roots_for(uri.as_ref())).await?;
        running = roots
            .iter()
            .filter_map(|root| running.iter().find(|job| job.root() == root).cloned())
            .collect();
    }
    let Some(job) = running.into_iter().next() else {
        link.editor.message(MessageType::INFO, "no job is running here");
        return Ok(Value::Null);
    };
    progress::cancel(&link, &job);
    off_thread(move || job.wait(|_| ())).await.map(|_| Value::Null)
}

async fn start(
    link: &ServerHandle,
    uri: Option<Url>,
    wait: Wait,
    begin: impl FnOnce(&Jobs, &JobContext) -> anyhow::Result<Arc<Job>> + Send + 'static,
) -> Outcome<Arc<Job>> {
    let _turn = STARTING.lock().await;
    act(link, uri, wait, begin).await
}

/// Runs `task` on the root as it is on disk at this moment.
async fn act<T: Send + 'static>(
    link: &ServerHandle,
    uri: Option<Url>,
    wait: Wait,
    task: impl FnOnce(&Jobs, &JobContext) -> anyhow::Result<T> + Send + 'static,
) -> Outcome<T> {
    let situation = context::of(link, uri, wait).await?;
    let jobs = link.jobs.clone();
    off_thread(move || task(&jobs, &situation)).await?.map_err(sentence)
}

async fn off_thread<T: Send + 'static>(task: impl FnOnce() -> T + Send + 'static) -> Outcome<T> {
    let (reply, answer) = tokio::sync::oneshot::channel();
    let spawned = kubetf_repository::threads::builder("job").spawn(move || _ = reply.send(task()));
    spawned.map_err(|error| format!("cannot start a thread: {error}"))?;
    answer.await.map_err(|_| "an internal error stopped the command".into())
}

fn sentence(error: anyhow::Error) -> String {
    format!("{error:#}")
}
