//! `workspace/executeCommand`.
//!
//! Every command works with no argument, since editors' pickers pass none. Each says how it ended
//! in a message, since Helix shows neither results nor errors.

mod diff;
mod fetch;
mod refactor;
mod select;
mod select_unit;

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use futures::FutureExt;
use kubetf_analysis::refactor::Bulk;
use kubetf_repository::binding::why_unreachable;
use kubetf_repository::saved::TrustedFolders;
use kubetf_repository::wording::unknown_name;
use kubetf_repository::{LiveUnit, UnitId, folders};
use serde::Deserialize;
use serde_json::{Value, json};
use tower_lsp::jsonrpc;
use tower_lsp::lsp_types::{ExecuteCommandParams, MessageType, Url};

use self::select::Choice;
use crate::command_names as names;
use crate::handle::ServerHandle;
use crate::session::Session;
use crate::{jobs, views};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Argument {
    uri: Option<Url>,
    wait: bool,
    /// The name of a context, an environment or a unit.
    #[serde(alias = "context", alias = "environment", alias = "unit")]
    name: Option<String>,
    refactoring: Option<Bulk>,
}

pub async fn execute(
    server: &ServerHandle,
    params: ExecuteCommandParams,
) -> jsonrpc::Result<Value> {
    let name = params.command.as_str();
    let argument = params.arguments.into_iter().next().unwrap_or_default();
    if let Some(command) = jobs::JobCommand::from_name(name) {
        return jobs::execute(server, command, argument).await;
    }

    let Argument { uri, wait, name: chosen, refactoring } =
        parse(argument).map_err(|error| server.invalid_params(format!("{name}: {error}")))?;
    let handle = server.clone();

    // A command that needs neither the user nor the network is over at once, so its reply can hold
    // the result.
    let is_quick = match name {
        names::SELECT_CONTEXT | names::SELECT_ENVIRONMENT | names::SELECT_UNIT => chosen.is_some(),
        _ => matches!(name, names::TRUST | names::STATUS),
    };
    let command = match name {
        names::DIFF => diff::run(handle, uri).boxed(),
        names::SELECT_CONTEXT => select::run(handle, Choice::Context, uri, chosen).boxed(),
        names::SELECT_ENVIRONMENT => select::run(handle, Choice::Environment, uri, chosen).boxed(),
        names::SELECT_UNIT => select_unit::run(handle, uri, chosen).boxed(),
        names::TRUST => trust(handle, uri).boxed(),
        names::FETCH => fetch::run(handle, uri).boxed(),
        names::REFACTOR => refactor::run(handle, uri, refactoring).boxed(),
        names::REFRESH => refresh(handle).boxed(),
        names::STATUS => status(handle, uri).boxed(),
        _ => return Err(server.invalid_params(unknown_name("command", name, names::ALL))),
    };
    server.run_command(wait || is_quick, command).await
}

fn parse(argument: Value) -> serde_json::Result<Argument> {
    match argument {
        Value::Null => Ok(Argument::default()),
        Value::String(name) => Ok(Argument { name: Some(name), ..Argument::default() }),
        other => serde_json::from_value(other),
    }
}

async fn status(server: ServerHandle, uri: Option<Url>) -> Result<Value> {
    let status = server.in_session(move |session| views::status(session, uri.as_ref())).await?;
    server.client.show_info(&status.of_unit.summary.in_one_line());
    Ok(json!(status))
}

/// Trusts the workspace folder around the unit. If there is none, or it holds the user's home, only
/// the unit's own folder is trusted.
async fn trust(server: ServerHandle, uri: Option<Url>) -> Result<Value> {
    let folder = server
        .in_session(move |session| {
            ensure!(
                !session.repository.settings.restricted,
                "the editor is in restricted mode: trust the folder there first"
            );
            let unit = session.likeliest_unit(uri.as_ref())?;
            let folder = match session.opened_folder_around(&unit.folder) {
                Some(opened) if !folders::holds_home(opened) => opened.to_owned(),
                _ => unit.folder,
            };
            TrustedFolders::grant(&folder)?;
            session.read_disk_now();
            Ok(folder)
        })
        .await?;
    server.client.show_info(&format!("{} is now trusted", folder.display()));
    Ok(json!({ "trusted": folder }))
}

async fn refresh(server: ServerHandle) -> Result<Value> {
    for unit in server.in_session(start_refresh).await? {
        server.settle(&unit).await?;
    }
    let problems = server.in_session(|session| Ok(cluster_problems(session))).await?;
    if problems.is_empty() {
        server.client.show_info("read the files, states and clusters again");
    } else {
        let problems = Vec::from_iter(problems).join("; ");
        let warning = format!("read the files and states again, but {problems}");
        server.client.show_message(MessageType::WARNING, &warning);
    }
    Ok(Value::Null)
}

fn cluster_problems(session: &Session) -> BTreeSet<String> {
    let analyses = session.units.values().filter_map(LiveUnit::analysis);
    analyses
        .flat_map(|analysis| analysis.input.bindings.values())
        .filter_map(why_unreachable)
        .collect()
}

fn start_refresh(session: &mut Session) -> Result<Vec<UnitId>> {
    session.jobs.forget_network_errors();
    session.refresh();
    Ok(session.units.keys().cloned().collect())
}
