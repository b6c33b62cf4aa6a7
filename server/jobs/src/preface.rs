//! What kubetf knows of a plan before Terraform makes it: where it goes, what it is given, and what
//! may go wrong.

use kubetf_analysis::{Code, Finding};
use kubetf_hcl::files::relative;
use kubetf_hcl::host::VariableArgument;
use kubetf_terraform::{PlanWarning, PlanWarningKind};

use super::cli_args::CliArgs;
use super::preconditions::Preconditions;
use super::{JobContext, PlanScope};

const FROM_CLI_ARGS: &str = ", from TF_CLI_ARGS";

pub(super) struct Preface {
    /// Labels with their texts, for the top of the document and for the confirmation.
    pub facts: Vec<(&'static str, String)>,
    /// The variable files that were asked for, as opposed to those that Terraform always loads.
    pub chosen_files: Vec<String>,
    pub warnings: Vec<PlanWarning>,
}

impl Preface {
    pub fn of(situation: &JobContext, terms: &Preconditions, scope: &PlanScope) -> Preface {
        let mut preface =
            Preface { facts: Vec::new(), chosen_files: Vec::new(), warnings: Vec::new() };
        let cli_args = CliArgs::of_process(situation.root());
        preface.facts.push(("Root", situation.root().display().to_string()));
        preface.facts.push(("Workspace", terms.terraform.workspace.clone()));
        preface.add_clusters(terms);
        preface.add_variables(situation, terms, &cli_args);
        preface.facts.push(("Program", terms.terraform.program.display().to_string()));
        preface.add_options(scope, &cli_args);
        preface.add_findings(situation);
        preface
    }

    /// With the texts in one column.
    pub fn lines(&self) -> Vec<String> {
        self.facts
            .iter()
            .map(|(label, text)| format!("{:<10} {text}", format!("{label}:")))
            .collect()
    }

    fn add_clusters(&mut self, terms: &Preconditions) {
        for destination in &terms.clusters.destinations {
            let cluster = match (&destination.server, destination.name()) {
                (Ok(server), Some(name)) if name != server => format!("{server} (context {name})"),
                (Ok(server), _) => server.clone(),
                (Err(why), _) => format!("NOT KNOWN, as {why}"),
            };
            self.facts
                .push(("Cluster", format!("{cluster}, for provider {}", destination.provider)));
        }
        for (cluster, readers) in terms.clusters.ambient.guesses() {
            self.facts
                .push(("Cluster", format!("{cluster}, which {} may use", readers.join(" and "))));
        }
        for doubt in &terms.clusters.doubts {
            self.warnings.push(PlanWarning::new(PlanWarningKind::Other, doubt));
        }
    }

    fn add_variables(&mut self, situation: &JobContext, terms: &Preconditions, cli_args: &CliArgs) {
        let root = situation.root();
        for path in terms.sources.automatic_variable_files(root) {
            self.facts.push(("Variables", relative(root, path)));
        }
        let of_environment = cli_args.variables.iter().map(|argument| (argument, FROM_CLI_ARGS));
        for (argument, note) in
            of_environment.chain(situation.inputs.arguments.iter().map(|argument| (argument, "")))
        {
            match argument {
                VariableArgument::Value { name, .. } => {
                    self.facts.push(("Variable", format!("{name}{note}")))
                }
                VariableArgument::File(path) => {
                    let name = relative(root, &root.join(path));
                    self.facts.push(("Variables", format!("{name}{note}")));
                    self.chosen_files.push(name);
                }
            }
        }
        let unused = &situation.evaluation().unloaded_var_files;
        if !situation.inputs.var_files_chosen && self.chosen_files.is_empty() && !unused.is_empty()
        {
            let names: Vec<_> = unused.iter().map(|path| relative(root, path)).collect();
            self.facts.push((
                "Variables",
                format!("NOT from {}, as no environment is chosen", names.join(" or ")),
            ));
        }
    }

    fn add_options(&mut self, scope: &PlanScope, cli_args: &CliArgs) {
        let own = scope.options();
        if !own.is_empty() {
            self.facts.push(("Options", own.join(" ")));
        }
        if !cli_args.options.is_empty() {
            self.facts.push(("Options", format!("{}{FROM_CLI_ARGS}", cli_args.options.join(" "))));
        }
        let is_narrowing = |option: &&String| {
            ["-target", "-exclude", "-invoke"].iter().any(|it| option.starts_with(it))
        };
        let narrowing: Vec<_> =
            own.iter().chain(&cli_args.options).filter(is_narrowing).map(String::as_str).collect();
        if !narrowing.is_empty() {
            let message =
                format!("with {}, the plan may leave out other changes", narrowing.join(" "));
            self.warnings.push(PlanWarning::new(PlanWarningKind::Targeted, message));
        }
    }

    fn add_findings(&mut self, situation: &JobContext) {
        for finding in situation.analysis.unfiltered_findings() {
            match finding.code {
                Code::WrongCluster => self
                    .warnings
                    .push(PlanWarning::new(PlanWarningKind::WrongCluster, finding.message)),
                Code::DataLoss => self.warnings.push(data_loss(finding)),
                _ => {}
            }
        }
        if !situation.is_settled {
            let message = "the cluster was slow to answer, so kubetf may have missed a loss of data or a wrong cluster";
            self.warnings.push(PlanWarning::new(PlanWarningKind::Other, message));
        }
    }
}

fn data_loss(finding: Finding) -> PlanWarning {
    let address = finding.address.map(|address| address.to_string());
    let message = match &address {
        Some(address) if !finding.message.contains(address) => {
            format!("{address}: {}", finding.message)
        }
        _ => finding.message,
    };
    PlanWarning { kind: PlanWarningKind::DataLoss, address, message }
}
