//! Turns the process's arguments into a command and its settings.

use std::path::{Path, PathBuf};

use anstream::ColorChoice;
use anyhow::{Context, Result, bail};
use clap::error::ErrorKind;
use clap::{ArgMatches, CommandFactory, FromArgMatches};
use kubetf_hcl::files::join;
use kubetf_hcl::host::VariableArgument;
use kubetf_repository::Settings;

use crate::arguments::{Arguments, Command, SharedOptions};
use crate::{log, output};

pub struct Invocation {
    pub command: Command,
    pub settings: Settings,
}

/// Also sets up colour and the log. Returns `None` if it has printed the help or the version.
pub fn parse() -> Result<Option<Invocation>> {
    let matches = match Arguments::command().try_get_matches() {
        Ok(matches) => matches,
        Err(help) if !help.use_stderr() => {
            output::print(&help.render().ansi().to_string())?;
            return Ok(None);
        }
        Err(error) if error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
            error.exit()
        }
        Err(error) => bail!(in_one_line(&error)),
    };
    let Arguments { command, shared } = Arguments::from_arg_matches(&matches)?;

    match shared.color {
        clap::ColorChoice::Auto => {}
        clap::ColorChoice::Always => ColorChoice::Always.write_global(),
        clap::ColorChoice::Never => ColorChoice::Never.write_global(),
    }
    log::start(shared.verbose)?;

    let current_dir = current_dir()?;
    let command_matches = matches.subcommand().map_or(&matches, |(_, matches)| matches);
    let settings = Settings {
        variables: variables(&shared, command_matches, &current_dir)?,
        context: shared.context,
        kubeconfig: shared.kubeconfig.map(|file| join(&current_dir, &file)),
        offline: shared.offline,
        is_review: false,
        dry_run: !shared.no_dry_run,
        environment: shared.env,
        kubernetes_minor: shared.kubernetes_version,
        trusted: shared.trust,
        restricted: false,
        terraform: None,
        terragrunt: None,
        helm: None,
    };
    Ok(Some(Invocation { command, settings }))
}

pub fn current_dir() -> Result<PathBuf> {
    std::env::current_dir().context("cannot find the working directory")
}

/// Merges `--var` and `--var-file` in the order given, since the last to set a variable wins.
fn variables(
    options: &SharedOptions,
    matches: &ArgMatches,
    current_dir: &Path,
) -> Result<Vec<VariableArgument>> {
    let mut arguments = Vec::new();
    for (index, assignment) in matches.indices_of("var").unwrap_or_default().zip(&options.var) {
        // The error does not quote the text, which may be a secret.
        let (name, text) =
            assignment.split_once('=').context("--var takes NAME=VALUE, and one has no `=`")?;
        let argument = VariableArgument::Value { name: name.trim().into(), text: text.into() };
        arguments.push((index, argument));
    }
    for (index, file) in matches.indices_of("var_file").unwrap_or_default().zip(&options.var_file) {
        arguments.push((index, Settings::variable_file(current_dir, file)));
    }

    arguments.sort_by_key(|(index, _)| *index);
    Ok(arguments.into_iter().map(|(_, argument)| argument).collect())
}

fn in_one_line(error: &clap::Error) -> String {
    let text = error.to_string();
    let parts: Vec<_> = text
        .lines()
        .take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more"))
        .map(|line| line.trim().trim_start_matches("error: "))
        .filter(|line| !line.is_empty())
        .collect();
    parts.join(" ").replace(" tip: ", "; ")
}
