//! The commands that run Terraform. The rules that keep them safe are in [`kubetf_jobs`].

mod context;
mod follow;
mod progress;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use futures::FutureExt;
use kubetf_hcl::Address;
use kubetf_jobs::{
    Confirmation, JobContext, Jobs, NotTrusted, PlanScope, Repair, StartedJob, warning_tags,
};
use kubetf_repository::UnitId;
use kubetf_terraform::job::JobStatus;
use kubetf_terraform::{PlanSummary, PlanWarningKind};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tower_lsp::jsonrpc;
use tower_lsp::lsp_types::{MessageType, Url};

use self::context::WaitFor;
pub use self::follow::{adopt_earlier_jobs, cancel_from_progress_bar};
use crate::client::Client;
use crate::command_names as names;
use crate::confirm::confirm;
use crate::handle::{ServerHandle, on_thread};
use crate::next_step::{FailureWithStep, NextStep};
use crate::session::{Found, UnitSelector};

/// Neovim's prompts take keys that were meant for the buffer. So no prompt comes later than this
/// after the command, when the user may be typing again.
const MAX_PROMPT_DELAY: Duration = Duration::from_secs(3);

/// This is held from a command's arrival until its job runs, so that a cancel sent just after it
/// finds that job.
static STARTING: Mutex<()> = Mutex::const_new(());

#[derive(Clone, Copy)]
pub enum JobCommand {
    Plan,
    Apply,
    Cancel,
    Init,
    RepairState,
}

impl JobCommand {
    pub fn from_name(name: &str) -> Option<JobCommand> {
        use JobCommand::{Apply, Cancel, Init, Plan, RepairState};
        [Plan, Apply, Cancel, Init, RepairState].into_iter().find(|command| command.name() == name)
    }

    fn name(self) -> &'static str {
        match self {
            JobCommand::Plan => names::PLAN,
            JobCommand::Apply => names::APPLY,
            JobCommand::Cancel => names::CANCEL,
            JobCommand::Init => names::INIT,
            JobCommand::RepairState => names::REPAIR_STATE,
        }
    }
}

/// An unknown key is an error, since a misspelt `target` would plan everything.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct JobArgument {
    uri: Option<Url>,
    wait: bool,
    /// A plan's id, as a number or a string.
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

impl Addresses {
    fn into_list(self) -> Vec<String> {
        match self {
            Addresses::One(address) => vec![address],
            Addresses::Many(addresses) => addresses,
        }
    }
}

pub async fn execute(
    server: &ServerHandle,
    command: JobCommand,
    argument: Value,
) -> jsonrpc::Result<Value> {
    let argument = parse(command, argument)
        .map_err(|why| server.invalid_params(format!("{}: {why}", command.name())))?;
    let JobArgument { uri, wait, plan: plan_id, target, replace, destroy, address } = argument;

    let handle = server.clone();
    let task = match command {
        JobCommand::Plan => {
            let scope = PlanScope {
                targets: target.map(Addresses::into_list).unwrap_or_default(),
                replacements: replace.map(Addresses::into_list).unwrap_or_default(),
                destroy,
            };
            plan(handle, UnitSelector::Uri(uri), scope).boxed()
        }
        JobCommand::Apply => apply(handle, plan_id).boxed(),
        JobCommand::Cancel => cancel(handle, uri).boxed(),
        JobCommand::Init => init(handle, UnitSelector::Uri(uri)).boxed(),
        JobCommand::RepairState => repair(handle, UnitSelector::Uri(uri), address).boxed(),
    };
    server.run_command(wait, task).await
}

fn parse(command: JobCommand, argument: Value) -> Result<JobArgument> {
    match (command, argument) {
        (_, Value::Null) => Ok(JobArgument::default()),
        (JobCommand::Apply, plan @ (Value::Number(_) | Value::String(_))) => {
            Ok(JobArgument { plan, ..JobArgument::default() })
        }
        (JobCommand::RepairState, Value::String(address)) => {
            Ok(JobArgument { address: Some(address), ..JobArgument::default() })
        }
        (_, object @ Value::Object(_)) => Ok(serde_json::from_value(object)?),
        _ => bail!("its argument must be an object"),
    }
}

async fn plan(server: ServerHandle, unit: UnitSelector, scope: PlanScope) -> Result<Value> {
    let asked_at = Instant::now();
    let job =
        start(&server, unit, WaitFor::Clusters, move |jobs, cx| jobs.plan(cx, &scope)).await?;
    let outcome = follow::until_finished(&server, &job).await?;

    if outcome.status == JobStatus::NeedsInit
        && server.client.supports.prompts
        && !server.client.supports.buttons
        && asked_at.elapsed() < MAX_PROMPT_DELAY
    {
        tokio::spawn(offer_init(server.clone(), job.clone()));
    }
    let (Some(summary), Some(document)) = (&outcome.plan, &outcome.document) else {
        return follow::report(&server.client, &job, &job.title(), &outcome);
    };

    let id = job.id();
    let document = server.client.show_document(document);
    show_plan_summary(&server.client, &job, summary);
    let [add, change, destroy] = summary.totals();
    Ok(json!({
        "plan": id,
        "add": add,
        "change": change,
        "destroy": destroy,
        "invoke": summary.invocations.len(),
        "warnings": summary.warnings,
        "document": document,
    }))
}

fn show_plan_summary(client: &Client, job: &StartedJob, summary: &PlanSummary) {
    let id = job.id();
    let message = format!("{}: plan {id}: {summary}{}", job.unit_title, warning_tags(summary));
    let is_serious = summary.destroys_anything()
        || summary.warnings.iter().any(|warning| warning.kind <= PlanWarningKind::DataLoss);
    let kind = if is_serious { MessageType::WARNING } else { MessageType::INFO };
    if summary.is_empty() {
        client.show_message(kind, &message);
    } else {
        NextStep::apply(&id).show_after(client, kind, &message);
    }
}

async fn apply(server: ServerHandle, plan_id: Value) -> Result<Value> {
    let id = match plan_id {
        Value::Null => {
            NextStep::plan().show_after(&server.client, MessageType::INFO, "nothing was applied");
            return Ok(Value::Null);
        }
        Value::String(id) => id,
        other => other.to_string(),
    };
    let unit = server.jobs.unit_of_plan(&id)?;

    if server.client.supports.can_confirm() {
        let id = id.clone();
        let confirmation = with_context(&server, unit.clone(), WaitFor::State, move |jobs, cx| {
            jobs.review(cx, &id)
        })
        .await?;
        if !confirm(&server.client, confirmation, "Apply").await {
            server.client.show_info("nothing was applied");
            return Ok(Value::Null);
        }
    }

    // This checks the preconditions again, since they may have changed while the prompt was open.
    let job =
        start(&server, UnitSelector::Id(unit), WaitFor::State, move |jobs, cx| jobs.apply(cx, &id))
            .await?;
    follow::and_report(&server, &job, &job.title()).await
}

async fn init(server: ServerHandle, unit: UnitSelector) -> Result<Value> {
    let job = start(&server, unit, WaitFor::State, Jobs::init).await?;
    follow::and_report(&server, &job, &job.title()).await
}

async fn offer_init(server: ServerHandle, plan: StartedJob) {
    let question = format!("{} needs `init` before it can be planned.", plan.unit_title);
    if confirm(&server.client, Confirmation::new(question), "Run init").await {
        _ = server.run_command(true, init(server.clone(), UnitSelector::Id(plan.unit))).await;
    }
}

async fn repair(
    server: ServerHandle,
    unit: UnitSelector,
    address: Option<String>,
) -> Result<Value> {
    let address = address
        .context("kubetf.repairState needs an `address`: take the fix of a `state-id` finding")?;
    let address = address.parse::<Address>().map_err(|error| anyhow!("{error}"))?;
    // The unit is fixed now, since the user may move to another while the prompt is open.
    let unit = server.select_unit(unit).await?;

    let repair = with_context(&server, unit.clone(), WaitFor::Clusters, move |_, cx| {
        Repair::propose(cx, &address)
    })
    .await?;
    if server.client.supports.can_confirm()
        && !confirm(&server.client, repair.confirmation(), "Repair").await
    {
        server.client.show_info("the state was left as it is");
        return Ok(Value::Null);
    }

    let job = start(&server, UnitSelector::Id(unit), WaitFor::State, move |jobs, cx| {
        jobs.repair(cx, &repair)
    })
    .await?;
    follow::and_report(&server, &job, &job.title()).await
}

async fn cancel(server: ServerHandle, uri: Option<Url>) -> Result<Value> {
    drop(STARTING.lock().await);

    let running = server.jobs.running();
    let job = if uri.is_none() && running.len() <= 1 {
        running.first()
    } else {
        let units = server.in_session(move |session| session.candidate_units(uri.as_ref())).await?;
        units.iter().find_map(|unit| running.iter().find(|job| job.unit == *unit))
    };
    let Some(job) = job.cloned() else {
        server.client.show_info("no job is running here");
        return Ok(Value::Null);
    };

    follow::cancel(&server.client, &job);
    on_thread(move || job.wait(|_| ())).await?;
    Ok(Value::Null)
}

async fn start(
    server: &ServerHandle,
    unit: UnitSelector,
    wait_for: WaitFor,
    start: impl FnOnce(&Jobs, &JobContext) -> Result<StartedJob> + Send + 'static,
) -> Result<StartedJob> {
    let starting = STARTING.lock().await;
    let (unit, _starting) = match server.find_unit(unit).await? {
        Found::Unit(unit) => (unit, starting),
        Found::Several(units) => {
            // An open prompt must not hold up other jobs.
            drop(starting);
            (server.ask_for_unit(units).await?, STARTING.lock().await)
        }
    };
    with_context(server, unit, wait_for, start).await
}

/// Runs `task` on the unit as it is on disk at this moment.
async fn with_context<T: Send + 'static>(
    server: &ServerHandle,
    unit: UnitId,
    wait_for: WaitFor,
    task: impl FnOnce(&Jobs, &JobContext) -> Result<T> + Send + 'static,
) -> Result<T> {
    let start = Instant::now();
    let cx = context::current(server, unit, wait_for).await?;
    let for_analysis = start.elapsed();

    let jobs = server.jobs.clone();
    let result = on_thread(move || task(&jobs, &cx)).await?;
    let is_ok = result.is_ok();
    tracing::info!(took = ?start.elapsed(), ?for_analysis, is_ok, "prepared a job");
    result.map_err(|error| match error.downcast_ref() {
        Some(NotTrusted { unit }) => {
            FailureWithStep { message: error.to_string(), step: NextStep::trust(unit) }.into()
        }
        None => error,
    })
}
