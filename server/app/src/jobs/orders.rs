//! What Terraform is told, so that it works from the same variables and workspace as the analysis.

use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};
use kubetf_hcl::Address;
use kubetf_hcl::files::relative;
use kubetf_hcl::host::VariableArgument;
use kubetf_provider::secrets::Secrets;
use kubetf_provider::{Family, typed};
use kubetf_terraform::Terraform;
use kubetf_terraform::job::{Order, Task};

use super::Situation;
use super::terms::{Terms, context_name};

/// What to plan, if not simply everything.
#[derive(Debug, Default)]
pub struct Scope {
    pub targets: Vec<String>,
    pub replacements: Vec<String>,
    pub destroy: bool,
}

pub(super) fn of(situation: &Situation, terraform: Terraform, task: Task) -> Order {
    let mut secrets = Secrets::default();
    for object in &situation.analysis.objects {
        secrets.extend(object.secrets());
        secrets.add_configured(&object.desired.instance.body);
    }
    situation.evaluation().providers.iter().for_each(|provider| secrets.add_credentials(&provider.body));
    Order { terraform, task, secrets }
}

pub(super) fn plan(situation: &Situation, terms: &Terms, scope: &Scope) -> Task {
    let targets = scope.targets.iter().map(|address| format!("-target={address}"));
    let replacements = scope.replacements.iter().map(|address| format!("-replace={address}"));
    let narrowing: Vec<_> =
        scope.destroy.then(|| "-destroy".into()).into_iter().chain(targets).chain(replacements).collect();
    let mut preface = preface(situation, terms);
    preface.extend((!narrowing.is_empty()).then(|| format!("Options:   {}", narrowing.join(" "))));

    let kubectl = situation.analysis.objects.iter().map(|it| &it.desired).filter(|it| it.family == Family::Kubectl);
    let plain = kubectl.map(|desired| &desired.instance).filter(|instance| {
        let body = instance.body.get("yaml_body");
        body.is_some_and(|body| body.is_wholly_known() && !body.holds_sensitive()) && !instance.body.sensitive
    });
    let plain_bodies = plain.map(|instance| instance.address.to_string()).collect();
    Task::Plan { flags: [variable_flags(situation), narrowing].concat(), preface, plain_bodies }
}

pub(super) fn repair(situation: &Situation, address: &Address, backups: &Path) -> Result<Task> {
    let name = situation.root().file_name().unwrap_or_default().display();
    let time = SystemTime::now().duration_since(UNIX_EPOCH)?.as_millis();
    Ok(Task::Repair {
        address: address.to_string(),
        import_id: import_id(situation, address)?,
        flags: variable_flags(situation),
        backup: backups.join(format!("{name}-{time}.tfstate")),
    })
}

/// The ID of the object that the state means, if the instance is one that needs repair.
pub(super) fn import_id(situation: &Situation, address: &Address) -> Result<String> {
    let state =
        situation.analysis.world.state.as_ref().map_err(|why| anyhow::anyhow!("the state is not known: {why}"))?;
    let recorded = state.instances.get(address).with_context(|| format!("{address} is not in the state"))?;
    ensure!(
        typed::state_fault(&address.resource_type, recorded, None).is_some(),
        "the state of {address} needs no repair"
    );
    let object = situation.analysis.objects.iter().find(|object| object.desired.instance.address == *address);
    let desired = &object.with_context(|| format!("{address} is not in the configuration"))?.desired;
    let target = kubetf_provider::recorded_object(address, recorded).map(|(target, _)| target);
    let id = target.and_then(|target| kubetf_provider::import_id(desired, &target));
    id.with_context(|| format!("{address} cannot be imported"))
}

fn variable_flags(situation: &Situation) -> Vec<String> {
    let flag = |argument: &VariableArgument| match argument {
        VariableArgument::Value { name, text } => format!("-var={name}={text}"),
        VariableArgument::File(path) => format!("-var-file={}", path.display()),
    };
    situation.inputs.arguments.iter().map(flag).collect()
}

fn preface(situation: &Situation, terms: &Terms) -> Vec<String> {
    let Terraform { root, workspace, program } = &terms.terraform;
    let mut lines = vec![format!("Root:      {}", root.display()), format!("Workspace: {workspace}")];
    lines.extend(terms.choices.iter().map(|choice| {
        let cluster = match (&choice.terraform_server, context_name(choice)) {
            (Ok(server), Some(name)) if name != server => format!("{server} (context {name})"),
            (Ok(server), _) => server.clone(),
            (Err(why), _) => format!("NOT KNOWN, as {why}"),
        };
        format!("Cluster:   {cluster}, for provider {}", choice.provider)
    }));
    lines.extend(situation.inputs.arguments.iter().map(|argument| match argument {
        VariableArgument::Value { name, .. } => format!("Variable:  {name}"),
        VariableArgument::File(path) => format!("Variables: {}", relative(root, &root.join(path))),
    }));
    let unused = &situation.evaluation().unloaded_var_files;
    if !situation.inputs.var_files_chosen && !unused.is_empty() {
        let names: Vec<_> = unused.iter().map(|path| relative(root, path)).collect();
        lines.push(format!("Variables: NOT from {}, as no environment is chosen", names.join(" or ")));
    }
    let extras = ["TF_CLI_ARGS", "TF_CLI_ARGS_plan"].into_iter().filter(|name| std::env::var_os(name).is_some());
    lines.extend(extras.map(|name| format!("Options:   those in {name}, which the analysis does not see")));
    lines.push(format!("Program:   {}", program.display()));
    lines
}
