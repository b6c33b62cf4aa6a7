//! What Terraform is told, so that it works from the same variables and workspace as the analysis.

use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};
use kubetf_hcl::host::VariableArgument;
use kubetf_hcl::{Address, Evaluation};
use kubetf_provider::connection_config::helm_connection;
use kubetf_provider::{Family, typed};
use kubetf_terraform::Redactor;
use kubetf_terraform::job::{JobSpec, JobTask, PlanTask};

use super::JobContext;
use super::preconditions::Preconditions;
use super::preface::Preface;

/// What to plan, if not simply everything.
#[derive(Debug, Default)]
pub struct PlanScope {
    pub targets: Vec<String>,
    pub replacements: Vec<String>,
    pub destroy: bool,
}

impl PlanScope {
    pub(super) fn options(&self) -> Vec<String> {
        let mut options = Vec::new();
        if self.destroy {
            options.push("-destroy".into());
        }
        options.extend(self.targets.iter().map(|address| format!("-target={address}")));
        options.extend(self.replacements.iter().map(|address| format!("-replace={address}")));
        options
    }
}

/// The secrets that are known before Terraform runs.
pub(super) fn redactor(situation: &JobContext, evaluation: &Evaluation) -> Redactor {
    let mut redactor = Redactor::default();
    for object in &situation.analysis.objects {
        redactor.secrets.extend(object.secrets());
    }
    for instance in evaluation.instances.iter() {
        redactor.add_configured(&instance.address.resource_type, &instance.body);
    }
    for provider in &evaluation.providers {
        redactor.secrets.add_credentials(&provider.body);
        if let Some(connection) = helm_connection(&provider.body) {
            redactor.secrets.add_credentials(connection);
        }
    }
    redactor
}

pub(super) fn of(terms: &Preconditions, task: JobTask) -> JobSpec {
    let context = terms.clusters.guard.context.clone();
    JobSpec { terraform: terms.terraform.clone(), task, redactor: terms.redactor.clone(), context }
}

pub(super) fn plan(situation: &JobContext, preface: &Preface, scope: &PlanScope) -> JobTask {
    let kubectl = situation
        .analysis
        .objects
        .iter()
        .map(|it| &it.desired)
        .filter(|it| it.family == Family::Kubectl);
    let plain = kubectl.map(|desired| &desired.instance).filter(|instance| {
        let body = instance.body.get("yaml_body");
        body.is_some_and(|body| body.is_wholly_known() && !body.contains_sensitive())
            && !instance.body.sensitive
    });
    let plain_bodies = plain.map(|instance| instance.address.to_string()).collect();
    JobTask::Plan(PlanTask {
        flags: [variable_flags(situation), scope.options()].concat(),
        preface: preface.lines(),
        plain_bodies,
        knows_old_bodies: situation.state().is_some(),
        warnings: preface.warnings.clone(),
    })
}

pub(super) fn repair(situation: &JobContext, address: &Address, backups: &Path) -> Result<JobTask> {
    let name = situation.root().file_name().unwrap_or_default().display();
    let time = SystemTime::now().duration_since(UNIX_EPOCH)?.as_millis();
    Ok(JobTask::Repair {
        address: address.to_string(),
        import_id: import_id(situation, address)?,
        flags: variable_flags(situation),
        backup: backups.join(format!("{name}-{time}.tfstate")),
    })
}

/// The ID of the object that the state means, if the instance is one that needs repair.
pub(super) fn import_id(situation: &JobContext, address: &Address) -> Result<String> {
    let state = situation
        .analysis
        .input
        .state
        .as_ref()
        .map_err(|why| anyhow::anyhow!("the state is not known: {why}"))?;
    let recorded =
        state.instances.get(address).with_context(|| format!("{address} is not in the state"))?;
    ensure!(
        typed::state_error(&address.resource_type, recorded, None).is_some(),
        "the state of {address} needs no repair"
    );
    let object = situation
        .analysis
        .objects
        .iter()
        .find(|object| object.desired.instance.address == *address);
    let desired =
        &object.with_context(|| format!("{address} is not in the configuration"))?.desired;
    let target = kubetf_provider::recorded_object(address, recorded).map(|(target, _)| target);
    let id = target.and_then(|target| kubetf_provider::import_id(desired, &target));
    id.with_context(|| format!("{address} cannot be imported"))
}

fn variable_flags(situation: &JobContext) -> Vec<String> {
    let flag = |argument: &VariableArgument| match argument {
        VariableArgument::Value { name, text } => format!("-var={name}={text}"),
        VariableArgument::File(path) => format!("-var-file={}", path.display()),
    };
    situation.inputs.arguments.iter().map(flag).collect()
}
