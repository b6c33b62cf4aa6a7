//! `workspace/executeCommand`. Every command works with no argument, since editors' pickers pass
//! none. Each says how it ended in a message, since Helix shows neither results nor errors.

use std::path::{Path, PathBuf};

use futures::FutureExt;
use serde::Deserialize;
use serde_json::{Value, json};
use tower_lsp::jsonrpc::{self, ErrorCode};
use tower_lsp::lsp_types::{ExecuteCommandParams, MessageType, Url};

use super::server::ServerHandle;
use super::session::Session;
use super::{jobs, objects};
use kubetf_repository::config::unknown_name;
use kubetf_repository::saved::{SavedChoices, TrustedFolders};
use kubetf_repository::{binding, folders};

const NAMES: [&str; 6] = [
    "kubetf.diff",
    "kubetf.selectContext",
    "kubetf.selectEnvironment",
    "kubetf.trust",
    "kubetf.refresh",
    "kubetf.status",
];
const REQUEST_FAILED: i64 = -32803;

/// An error is one line for the user.
pub type Outcome<T = Value> = Result<T, String>;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Argument {
    uri: Option<Url>,
    wait: bool,
    /// Of a context or an environment. Empty forgets the choice.
    #[serde(alias = "context", alias = "environment")]
    name: Option<String>,
}

#[derive(Clone, Copy)]
enum Selection {
    Context,
    Environment,
}

pub fn names() -> Vec<String> {
    jobs::NAMES.into_iter().chain(NAMES).map(String::from).collect()
}

pub fn failure(message: String) -> jsonrpc::Error {
    jsonrpc::Error {
        code: ErrorCode::ServerError(REQUEST_FAILED),
        message: message.into(),
        data: None,
    }
}

pub async fn execute(link: &ServerHandle, params: ExecuteCommandParams) -> jsonrpc::Result<Value> {
    if jobs::NAMES.contains(&params.command.as_str()) {
        return jobs::execute(link, params).await;
    }
    let argument = match params.arguments.into_iter().next() {
        None | Some(Value::Null) => Argument::default(),
        Some(Value::String(name)) => Argument { name: Some(name), ..Argument::default() },
        Some(other) => serde_json::from_value(other)
            .map_err(|it| link.refuse(format!("{}: {it}", params.command)))?,
    };
    let (own, Argument { uri, wait, name }) = (link.clone(), argument);
    // What needs neither the user nor the network is over at once, so its reply need not be empty.
    let (is_quick, task) = match params.command.as_str() {
        "kubetf.diff" => (false, objects::show_diff(own, uri).boxed()),
        "kubetf.selectContext" => {
            (name.is_some(), select(own, Selection::Context, uri, name).boxed())
        }
        "kubetf.selectEnvironment" => {
            (name.is_some(), select(own, Selection::Environment, uri, name).boxed())
        }
        "kubetf.trust" => (true, trust(own, uri).boxed()),
        "kubetf.refresh" => (false, refresh(own).boxed()),
        "kubetf.status" => (true, objects::show_status(own, uri).boxed()),
        other => {
            return Err(link.refuse(unknown_name(
                "command",
                other,
                jobs::NAMES.into_iter().chain(NAMES),
            )));
        }
    };
    run_as_job(link, wait || is_quick, task).await
}

/// Cancelling the request does not stop the task.
pub async fn run_as_job(
    link: &ServerHandle,
    wait: bool,
    task: impl Future<Output = Outcome> + Send + 'static,
) -> jsonrpc::Result<Value> {
    let editor = link.editor.clone();
    let mut task =
        Box::pin(
            async move { task.await.inspect_err(|why| editor.message(MessageType::ERROR, why)) },
        );
    // Begun here, so that it meets the session before any later message does.
    let outcome = match (&mut task).now_or_never() {
        Some(outcome) => outcome,
        None if wait => tokio::spawn(task).await.map_err(|_| jsonrpc::Error::internal_error())?,
        None => {
            tokio::spawn(task);
            Ok(Value::Null)
        }
    };
    outcome.map_err(failure)
}

impl ServerHandle {
    /// Shows what is wrong with a command's name or argument, and gives the reply.
    pub fn refuse(&self, why: String) -> jsonrpc::Error {
        self.editor.message(MessageType::ERROR, &why);
        jsonrpc::Error::invalid_params(why)
    }

    /// Runs `task` on the worker, for a command.
    pub async fn in_session<T: Send + 'static>(
        &self,
        task: impl FnOnce(&mut Session) -> Outcome<T> + Send + 'static,
    ) -> Outcome<T> {
        self.worker
            .ask(task)
            .await
            .unwrap_or_else(|_| Err("an internal error stopped the command".into()))
    }

    /// Waits until the root's state is read, and its clusters have answered or failed.
    pub async fn settle(&self, root: &Path) -> Outcome<()> {
        for _ in 0..kubetf_repository::root::MAX_SETTLE_ROUNDS {
            let path = root.to_owned();
            let (connections, state) = self
                .in_session(move |session| {
                    let state =
                        session.roots.get_mut(&path).and_then(|root| root.state.when_loaded());
                    Ok((session.workspace.connections.clone(), state))
                })
                .await?;
            let had_state = match state {
                Some(loaded) => loaded.map(|_| false).await,
                None => true,
            };
            let has_news = connections.settled(root).await;
            self.worker.tell(Session::note_news);
            if had_state && !has_news {
                break;
            }
        }
        Ok(())
    }
}

async fn trust(link: ServerHandle, uri: Option<Url>) -> Outcome {
    let grant = move |session: &mut Session| {
        let root = session.roots_for(uri.as_ref())?.swap_remove(0);
        let folder = session
            .opened_around(&root)
            .filter(|folder| !folders::holds_home(folder))
            .unwrap_or(&root)
            .to_owned();
        TrustedFolders::grant(&folder).map_err(|error| format!("{error:#}"))?;
        session.reread_disk();
        Ok(folder)
    };
    let folder = link.in_session(grant).await?;
    link.editor.message(MessageType::INFO, &format!("{} is now trusted", folder.display()));
    Ok(json!({ "trusted": folder }))
}

async fn refresh(link: ServerHandle) -> Outcome {
    let refresh = |session: &mut Session| {
        session.refresh();
        Ok(session.roots.keys().cloned().collect::<Vec<_>>())
    };
    for root in link.in_session(refresh).await? {
        link.settle(&root).await?;
    }
    link.in_session(|_| Ok(())).await?;
    link.editor.message(MessageType::INFO, "read the files, states and clusters again");
    Ok(Value::Null)
}

async fn select(
    link: ServerHandle,
    what: Selection,
    uri: Option<Url>,
    name: Option<String>,
) -> Outcome {
    let look = move |session: &mut Session| {
        let root = session.root_for(uri.as_ref())?;
        Ok((what.options(session, &root), root))
    };
    let (options, root) = link.in_session(look).await?;
    let noun = what.noun();
    let name = match (name, options) {
        (Some(name), _) if name.is_empty() => None,
        (_, Err(why)) => return Err(why),
        (Some(name), Ok(options)) if options.contains(&name) => Some(name),
        (Some(name), Ok(options)) => {
            return Err(unknown_name(noun, &name, options.iter().map(String::as_str)));
        }
        (None, Ok(options)) if options.is_empty() => {
            return Err(format!("there is no {noun} to choose"));
        }
        (None, Ok(options)) if link.editor.can_prompt() => {
            let question = format!("Which {noun} should kubetf use for {}?", root.display());
            let Some(name) = link.editor.prompt(MessageType::INFO, &question, &options).await
            else {
                return Ok(Value::Null);
            };
            Some(name)
        }
        (None, Ok(options)) => {
            let advice =
                format!("give this command a {noun} in quotes, one of: {}", options.join(", "));
            link.editor.message(MessageType::INFO, &advice);
            return Ok(Value::Null);
        }
    };
    let result = json!({ noun: name });
    let (kind, message) = link.in_session(move |session| what.save(session, root, name)).await?;
    link.editor.message(kind, &message);
    Ok(result)
}

impl Selection {
    fn noun(self) -> &'static str {
        match self {
            Selection::Context => "context",
            Selection::Environment => "environment",
        }
    }

    fn options(self, session: &Session, root: &Path) -> Outcome<Vec<String>> {
        match self {
            Selection::Context => {
                binding::contexts(session.workspace.settings.kubeconfig.as_deref())
            }
            Selection::Environment => Ok(session.roots[root].environments()),
        }
    }

    fn save(
        self,
        session: &mut Session,
        root: PathBuf,
        name: Option<String>,
    ) -> Outcome<(MessageType, String)> {
        let (setup, settings) = (
            &session.roots.get(&root).ok_or("its root was closed")?.setup,
            &session.workspace.settings,
        );
        let overriding = match self {
            Selection::Context => settings.context.clone().or(setup.environment_context.clone()),
            Selection::Environment => settings.environment.clone(),
        };
        let saved = SavedChoices::change(&root, |choices| match (self, name.clone()) {
            (Selection::Environment, name) => choices.environment = name,
            (Selection::Context, Some(name)) => {
                _ = choices.contexts.insert(setup.workspace.clone(), name)
            }
            (Selection::Context, None) => _ = choices.contexts.remove(&setup.workspace),
        });
        saved.map_err(|error| format!("{error:#}"))?;
        session.reread_disk();
        let noun = self.noun();
        Ok(match (name, overriding) {
            (None, _) => (MessageType::INFO, format!("forgot the chosen {noun}")),
            (Some(name), Some(other)) if other != name => (
                MessageType::WARNING,
                format!(
                    "saved the {noun} {name}, but your settings name {other}, which comes first"
                ),
            ),
            (Some(name), _) => (MessageType::INFO, format!("using the {noun} {name}")),
        })
    }
}
