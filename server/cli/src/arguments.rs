//! The commands and flags. Their doc comments are the help text.

use std::path::{Path, PathBuf};

use anstream::ColorChoice;
use anyhow::{Context, Result, bail};
use clap::error::ErrorKind;
use clap::{ArgMatches, Args, CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum};
use kubetf_analysis::Severity;
use kubetf_hcl::files::join;
use kubetf_hcl::host::VariableArgument;

use super::output;
use kubetf_repository::settings::Settings;

/// Checks Kubernetes objects written in Terraform against their schemas, the state and the live
/// cluster
#[derive(Parser)]
#[command(name = "kubetf", version)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    shared: Shared,
}

#[derive(Subcommand)]
pub enum Command {
    /// Report what will go wrong in every root module under the paths
    Check(Check),
    /// Print the objects that the configuration describes
    Render(Render),
    /// Compare the described objects with the live ones, without Terraform
    Diff(Diff),
    /// Turn YAML into kubernetes_manifest blocks
    Convert {
        /// The YAML file [default: standard input]
        file: Option<PathBuf>,
    },
    /// Show the cluster, state, Terraform and trust in use, and why
    Status(Status),
    /// Show a finding's page, or list the codes
    Explain {
        /// A finding's code, such as ssa-conflict
        code: Option<String>,
    },
    /// Remember a folder as trusted, so that its Terraform, exec plugins and cluster addresses are
    /// used
    Trust(Trust),
    /// Save the bound cluster's custom schemas, for checking where there is no cluster
    Schemas(Schemas),
    /// Print the configuration to paste into an editor
    Setup { editor: Editor },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
    /// Serve the Language Server Protocol on standard input and output
    Lsp {
        /// Some editors always pass this
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Supervise one Terraform job for the language server
    #[command(hide = true)]
    Job {
        #[arg(long)]
        detached: bool,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Editor {
    Helix,
    Neovim,
}

#[derive(Args)]
#[command(next_help_heading = "Shared options", next_display_order = 100)]
struct Shared {
    /// Use this kubeconfig context, whatever the provider block says
    #[arg(long, global = true, value_name = "NAME")]
    context: Option<String>,
    /// Use this kubeconfig
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// Contact no cluster and no state backend
    #[arg(long, global = true)]
    offline: bool,
    /// Send no dry runs to the cluster
    #[arg(long, global = true)]
    no_dry_run: bool,
    /// Set a variable, as Terraform's -var does
    #[arg(long, global = true, value_name = "NAME=VALUE")]
    var: Vec<String>,
    /// Load variables from a file, as Terraform's -var-file does
    #[arg(long, global = true, value_name = "FILE")]
    var_file: Vec<PathBuf>,
    /// Use this environment of kubetf.toml
    #[arg(long, global = true, value_name = "NAME")]
    env: Option<String>,
    /// Judge removed APIs by this release, such as 1.35
    #[arg(long, global = true, value_name = "VERSION", value_parser = minor_release)]
    kubernetes_version: Option<u32>,
    /// Trust the folders for this run
    #[arg(long, global = true)]
    trust: bool,
    /// Log to standard error what is read and asked, and how long it takes
    #[arg(long, short, global = true)]
    verbose: bool,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    color: clap::ColorChoice,
}

#[derive(Args)]
pub struct Check {
    /// Folders to look through, or files whose root modules to check
    #[arg(value_name = "PATH", default_value = ".")]
    pub paths: Vec<PathBuf>,
    /// The form of the report
    #[arg(long, default_value = "text")]
    pub format: ReportFormat,
    /// Exit with 1 if a finding is at least this severe
    #[arg(long, value_name = "LEVEL", default_value = "warning")]
    pub fail_on: FailOn,
    /// Apply the safe fixes, and report what is left
    #[arg(long)]
    pub fix: bool,
    /// Leave out the findings that this file lists
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// List today's findings in this file, for --baseline
    #[arg(long, value_name = "FILE")]
    pub write_baseline: Option<PathBuf>,
    /// Exit with 2 if a root module is not bound to a cluster, or if drift would go unseen
    #[arg(long)]
    pub require_cluster: bool,
}

#[derive(Args)]
pub struct Render {
    /// A folder to look through, or a file
    #[arg(default_value = ".")]
    pub path: PathBuf,
    /// The form of the output
    #[arg(long, default_value = "yaml")]
    pub format: ObjectFormat,
    /// Print Secret data and sensitive values
    #[arg(long)]
    pub show_secrets: bool,
}

#[derive(Args)]
pub struct Diff {
    /// A folder to look through, or a file
    #[arg(default_value = ".")]
    pub path: PathBuf,
    /// Exit with 1 if an object differs
    #[arg(long)]
    pub exit_code: bool,
}

#[derive(Args)]
pub struct Status {
    /// A folder to look through, or a file
    #[arg(default_value = ".")]
    pub path: PathBuf,
    /// The form of the output
    #[arg(long, default_value = "text")]
    pub format: StatusFormat,
}

#[derive(Args)]
pub struct Trust {
    /// The folder; every folder below it is trusted too
    #[arg(default_value = ".")]
    pub path: PathBuf,
    /// Stop trusting it
    #[arg(long)]
    pub revoke: bool,
    /// List the trusted folders
    #[arg(long, conflicts_with_all = ["path", "revoke"])]
    pub list: bool,
}

#[derive(Args)]
pub struct Schemas {
    /// A root module that is bound to the cluster
    #[arg(default_value = ".")]
    pub path: PathBuf,
    /// The file to write
    #[arg(long, short, value_name = "FILE", default_value = "kubetf.schemas.json")]
    pub output: PathBuf,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum ReportFormat {
    Text,
    Json,
    Sarif,
    Github,
    Junit,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ObjectFormat {
    Yaml,
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum StatusFormat {
    Text,
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum FailOn {
    Error,
    Warning,
    Info,
    Never,
}

impl FailOn {
    pub fn includes(self, severity: Severity) -> bool {
        match self {
            FailOn::Error => severity >= Severity::Error,
            FailOn::Warning => severity >= Severity::Warning,
            FailOn::Info => true,
            FailOn::Never => false,
        }
    }
}

pub struct Invocation {
    pub command: Command,
    pub settings: Settings,
}

/// `None` once the help or the version has been printed.
pub fn parse() -> Result<Option<Invocation>> {
    let matches = match Arguments::command().try_get_matches() {
        Ok(matches) => matches,
        Err(error) if !error.use_stderr() => {
            return output::print(&error.render().ansi().to_string()).map(|()| None);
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
    crate::log::start(shared.verbose)?;
    let here = working_folder()?;
    let settings = Settings {
        variables: variables(
            &shared,
            matches.subcommand().map_or(&matches, |(_, below)| below),
            &here,
        )?,
        context: shared.context,
        kubeconfig: shared.kubeconfig.map(|file| join(&here, &file)),
        offline: shared.offline,
        dry_run: !shared.no_dry_run,
        environment: shared.env,
        kubernetes_minor: shared.kubernetes_version,
        trusted: shared.trust,
        terraform: None,
    };
    Ok(Some(Invocation { command, settings }))
}

pub fn working_folder() -> Result<PathBuf> {
    std::env::current_dir().context("cannot find the working directory")
}

/// In the order given, since the last to set a variable wins.
fn variables(shared: &Shared, matches: &ArgMatches, here: &Path) -> Result<Vec<VariableArgument>> {
    let places = |flag| matches.indices_of(flag).into_iter().flatten();
    let mut all = Vec::new();
    for (place, assignment) in places("var").zip(&shared.var) {
        // The text is not quoted back, as it may be a secret.
        let (name, text) =
            assignment.split_once('=').context("--var takes NAME=VALUE, and one has no `=`")?;
        all.push((place, VariableArgument::Value { name: name.trim().into(), text: text.into() }));
    }
    all.extend(
        places("var_file")
            .zip(&shared.var_file)
            .map(|(place, file)| (place, Settings::variable_file(here, file))),
    );
    all.sort_by_key(|(place, _)| *place);
    Ok(all.into_iter().map(|(_, argument)| argument).collect())
}

fn minor_release(text: &str) -> Result<u32, &'static str> {
    kubetf_kubernetes::deprecation::parse_minor_version(text)
        .ok_or("it is not a Kubernetes release such as 1.35")
}

fn in_one_line(error: &clap::Error) -> String {
    let text = error.to_string();
    let cause = text
        .lines()
        .take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more"));
    let parts: Vec<_> = cause
        .map(|line| line.trim().trim_start_matches("error: "))
        .filter(|it| !it.is_empty())
        .collect();
    parts.join(" ").replace(" tip: ", "; ")
}
