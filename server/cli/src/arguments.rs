//! The commands and flags. Their doc comments are the help text.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use kubetf_analysis::Severity;
use kubetf_generation::Style;
use kubetf_kubernetes::deprecation::parse_minor_version;

/// Checks Kubernetes objects written in Terraform against their schemas, the state and the live
/// cluster
#[derive(Parser)]
#[command(name = "kubetf", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub shared: SharedOptions,
}

#[derive(Subcommand)]
pub enum Command {
    /// Report what will go wrong in every root module under the paths
    Check(CheckArguments),
    /// Print the objects that the configuration describes
    Render(RenderArguments),
    /// Compare the described objects with the live ones, or with those of a Git revision
    Diff(DiffArguments),
    /// Download the missing charts of Helm releases, and schemas of custom resources
    Fetch(FetchArguments),
    /// Print resources and import blocks for the objects that people have made in a namespace
    Import(ImportArguments),
    /// Turn YAML into resources
    Convert {
        /// The YAML file [default: standard input]
        file: Option<PathBuf>,
        /// The kind of resource to write
        #[arg(long = "as", value_name = "STYLE", default_value = "manifest")]
        style: ResourceStyle,
    },
    /// Show the cluster, state, Terraform and trust in use, and why
    Status(StatusArguments),
    /// Show a finding's page, or list the codes
    Explain {
        /// A finding's code, such as ssa-conflict
        code: Option<String>,
    },
    /// Remember a folder as trusted, so that its Terraform, exec plugins and cluster addresses are
    /// used
    Trust(TrustArguments),
    /// Save the bound cluster's custom schemas, for checking where there is no cluster
    Schemas(SchemasArguments),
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
pub struct SharedOptions {
    /// Use this kubeconfig context, whatever the provider block says
    #[arg(long, global = true, value_name = "NAME")]
    pub context: Option<String>,
    /// Use this kubeconfig
    #[arg(long, global = true, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// Contact no cluster, state backend or chart repository
    #[arg(long, global = true)]
    pub offline: bool,
    /// Send no dry runs to the cluster
    #[arg(long, global = true)]
    pub no_dry_run: bool,
    /// Set a variable, as Terraform's -var does
    #[arg(long, global = true, value_name = "NAME=VALUE")]
    pub var: Vec<String>,
    /// Load variables from a file, as Terraform's -var-file does
    #[arg(long, global = true, value_name = "FILE")]
    pub var_file: Vec<PathBuf>,
    /// Use this environment of kubetf.toml
    #[arg(long, global = true, value_name = "NAME")]
    pub env: Option<String>,
    /// Judge removed APIs by this release, such as 1.35
    #[arg(long, global = true, value_name = "VERSION", value_parser = minor_version)]
    pub kubernetes_version: Option<u32>,
    /// Trust the folders for this run
    #[arg(long, global = true)]
    pub trust: bool,
    /// Log to standard error what is read and asked, and how long it takes
    #[arg(long, short, global = true)]
    pub verbose: bool,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    pub color: clap::ColorChoice,
}

#[derive(Args)]
pub struct CheckArguments {
    /// Folders to look through, or files whose root modules to check
    #[arg(value_name = "PATH", default_value = ".")]
    pub paths: Vec<PathBuf>,
    /// Check every environment of every root module, in one report
    #[arg(long)]
    pub all_envs: bool,
    /// Report only what is new since this Git revision, and what the change breaks or deletes
    #[arg(long, value_name = "REV", conflicts_with_all = ["require_cluster", "write_baseline"])]
    pub base: Option<String>,
    /// Show every note and skip in full, instead of grouping them by cause
    #[arg(long)]
    pub all: bool,
    /// The form of the report
    #[arg(long, default_value = "text")]
    pub format: ReportFormat,
    /// Also add the Markdown report to the end of this file
    #[arg(long, value_name = "FILE")]
    pub summary: Option<PathBuf>,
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

impl CheckArguments {
    /// Whether the text report shows such a finding with its source line and its fixes.
    pub fn shows_in_full(&self, severity: Severity) -> bool {
        self.all || severity > Severity::Info || self.fail_on.includes(severity)
    }
}

#[derive(Args)]
pub struct RenderArguments {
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
pub struct DiffArguments {
    /// A folder to look through, or a file
    #[arg(default_value = ".")]
    pub path: PathBuf,
    /// Compare with the objects of this Git revision, in every environment
    #[arg(long, value_name = "REV")]
    pub base: Option<String>,
    /// Compare every environment of every root module
    #[arg(long)]
    pub all_envs: bool,
    /// The form of the output
    #[arg(long, default_value = "text")]
    pub format: DiffFormat,
    /// Exit with 1 if an object differs
    #[arg(long)]
    pub exit_code: bool,
}

#[derive(Args)]
pub struct FetchArguments {
    /// A folder to look through, or a file
    #[arg(default_value = ".")]
    pub path: PathBuf,
}

#[derive(Args)]
pub struct ImportArguments {
    /// Import only these objects, such as deployment/web or clusterrole/reader
    #[arg(value_name = "KIND/NAME")]
    pub objects: Vec<String>,
    /// The namespace to read
    #[arg(long, short, value_name = "NAME")]
    pub namespace: String,
    /// The kind of resource to write
    #[arg(long = "as", value_name = "STYLE", default_value = "typed")]
    pub style: ResourceStyle,
    /// Write the values of the Secrets' variables to this new .tfvars file
    #[arg(long, value_name = "FILE")]
    pub secrets_file: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ResourceStyle {
    /// Resources such as kubernetes_deployment_v1, and manifests for what they cannot hold
    Typed,
    /// kubernetes_manifest for everything
    Manifest,
}

impl From<ResourceStyle> for Style {
    fn from(style: ResourceStyle) -> Style {
        match style {
            ResourceStyle::Typed => Style::Typed,
            ResourceStyle::Manifest => Style::Manifest,
        }
    }
}

#[derive(Args)]
pub struct StatusArguments {
    /// A folder to look through, or a file
    #[arg(default_value = ".")]
    pub path: PathBuf,
    /// The form of the output
    #[arg(long, default_value = "text")]
    pub format: StatusFormat,
}

#[derive(Args)]
pub struct TrustArguments {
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
pub struct SchemasArguments {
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
    Markdown,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum DiffFormat {
    Text,
    Markdown,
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

fn minor_version(text: &str) -> Result<u32, &'static str> {
    parse_minor_version(text).ok_or("it is not a Kubernetes release such as 1.35")
}
