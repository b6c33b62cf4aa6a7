//! `kubetf.selectContext` and `kubetf.selectEnvironment`, which save a choice for a unit's folder.

use anyhow::{Context, Result, bail, ensure};
use kubetf_analysis::ClusterBinding;
use kubetf_repository::saved::SavedChoices;
use kubetf_repository::wording::unknown_name;
use kubetf_repository::{LiveUnit, UnitId, binding};
use serde_json::{Value, json};
use tower_lsp::lsp_types::{MessageType, Url};

use crate::client::{Client, marked};
use crate::handle::ServerHandle;
use crate::session::{Session, UnitSelector};

#[derive(Clone, Copy)]
pub(super) enum Choice {
    Context,
    Environment,
}

/// With no name, this asks the user. An empty name forgets the choice.
pub(super) async fn run(
    server: ServerHandle,
    choice: Choice,
    uri: Option<Url>,
    name: Option<String>,
) -> Result<Value> {
    let unit = server.select_unit(UnitSelector::Uri(uri)).await?;
    let id = unit.clone();
    let (options, current, unit_name) = server
        .in_session(move |session| {
            let unit = session.units.get(&id).context("its root was closed")?;
            Ok((choice.options(session, unit), choice.current(unit), unit.spec().name()))
        })
        .await?;

    let noun = choice.noun();
    let name = match name {
        Some(name) if name.is_empty() => None,
        Some(name) => {
            let options = options?;
            if !options.contains(&name) {
                bail!(unknown_name(noun, &name, options.iter().map(String::as_str)));
            }
            Some(name)
        }
        None => {
            let question = format!("Which {noun} should kubetf use for {unit_name}?");
            match ask(&server.client, noun, &question, &options?, current.as_deref()).await? {
                Some(name) => Some(name),
                None => return Ok(Value::Null),
            }
        }
    };

    let saved = name.clone();
    let overriding = server.in_session(move |session| choice.save(session, &unit, saved)).await?;
    match (&name, overriding) {
        (None, _) => server.client.show_info(&format!("forgot the chosen {noun} of {unit_name}")),
        (Some(name), Some(other)) if other != *name => server.client.show_message(
            MessageType::WARNING,
            &format!("saved the {noun} {name}, but your settings name {other}, which comes first"),
        ),
        (Some(name), _) => {
            server.client.show_info(&format!("using the {noun} {name} for {unit_name}"))
        }
    }
    Ok(json!({ noun: name }))
}

/// A client that cannot prompt is told the options, so that the user can run the command again.
pub(super) async fn ask(
    client: &Client,
    noun: &str,
    question: &str,
    options: &[String],
    current: Option<&str>,
) -> Result<Option<String>> {
    ensure!(!options.is_empty(), "there is no {noun} to choose");
    if !client.supports.prompts {
        let options = marked(options, current).join(", ");
        client.show_info(&format!("give this command the {noun} in quotes, one of: {options}"));
    }
    Ok(client.pick(question, options, current).await.map(|index| options[index].clone()))
}

impl Choice {
    fn noun(self) -> &'static str {
        match self {
            Choice::Context => "context",
            Choice::Environment => "environment",
        }
    }

    fn options(self, session: &Session, unit: &LiveUnit) -> Result<Vec<String>> {
        match self {
            Choice::Context => {
                binding::context_names(session.repository.settings.kubeconfig.as_deref())
            }
            Choice::Environment => Ok(unit.environments()),
        }
    }

    fn current(self, unit: &LiveUnit) -> Option<String> {
        match self {
            Choice::Context => {
                unit.analysis()?.input.bindings.values().find_map(|binding| match binding {
                    ClusterBinding::Bound { name, .. } => Some(name.clone()),
                    _ => None,
                })
            }
            Choice::Environment => unit.spec().environment.clone(),
        }
    }

    /// Returns the name that overrides the saved one, if the settings or `kubetf.toml` have one.
    fn save(
        self,
        session: &mut Session,
        unit: &UnitId,
        name: Option<String>,
    ) -> Result<Option<String>> {
        let spec = session.units.get(unit).context("its root was closed")?.spec();
        let settings = &session.repository.settings;
        let overriding = match self {
            Choice::Context => settings.context.clone().or(spec.environment_context.clone()),
            Choice::Environment => settings.environment.clone(),
        };

        SavedChoices::change(&unit.folder, |choices| match (self, name) {
            (Choice::Environment, name) => choices.environment = name,
            (Choice::Context, Some(name)) => {
                choices.contexts.insert(spec.workspace.clone(), name);
            }
            (Choice::Context, None) => {
                choices.contexts.remove(&spec.workspace);
            }
        })?;
        session.read_disk_now();
        Ok(overriding)
    }
}
