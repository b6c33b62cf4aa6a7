//! What kubetf knows of a plan before Terraform makes it: where it goes, what it is given, and what
//! may go wrong.

use std::collections::BTreeSet;

use kubetf_analysis::{Code, Finding};
use kubetf_hcl::files::relative;
use kubetf_hcl::host::VariableArgument;
use kubetf_repository::CliArgs;
use kubetf_repository::wording::server_with_context;
use kubetf_terraform::{PlanWarning, PlanWarningKind};

use crate::clusters::PlanClusters;
use crate::context::JobContext;
use crate::preconditions::Preconditions;
use crate::scope::PlanScope;

const FROM_CLI_ARGS: &str = ", from TF_CLI_ARGS";
const FROM_TERRAGRUNT: &str = ", from extra_arguments";
const PROGRAM_LABEL: &str = "Program";

/// With one of these options, a plan covers only some resources.
const NARROWING_OPTIONS: [&str; 3] = ["-target", "-exclude", "-invoke"];

#[derive(Default)]
pub(crate) struct Preface {
    /// Labels with their texts, for the top of the document and for the confirmation.
    rows: Vec<(&'static str, String)>,
    /// The variable files that were asked for, as opposed to those that Terraform always loads.
    pub chosen_files: Vec<String>,
    pub warnings: Vec<PlanWarning>,
}

impl Preface {
    pub fn of(cx: &JobContext, preconditions: &Preconditions, scope: &PlanScope) -> Preface {
        let terraform = &preconditions.terraform;

        let mut preface = Preface::default();
        preface.add("Root", cx.spec.folder().display().to_string());
        preface.add("Workspace", terraform.workspace.clone());
        preface.add_clusters(&preconditions.clusters);
        preface.add_variables(cx, preconditions);
        preface.add(PROGRAM_LABEL, terraform.program.display().to_string());
        if let Some(terragrunt) = &terraform.terragrunt {
            preface.add(PROGRAM_LABEL, terragrunt.program.display().to_string());
        }
        preface.add_options(scope, cx);
        preface.add_mocks(cx);
        preface.add_findings(cx);
        preface
    }

    /// Returns the rows with their texts in one column.
    pub fn document_lines(&self) -> Vec<String> {
        self.rows
            .iter()
            .map(|(label, text)| format!("{:<10} {text}", format!("{label}:")))
            .collect()
    }

    pub fn confirmation_lines(&self) -> impl Iterator<Item = String> {
        self.rows
            .iter()
            .filter(|(label, _)| *label != PROGRAM_LABEL)
            .map(|(label, text)| format!("{label}: {text}"))
    }

    fn add(&mut self, label: &'static str, text: String) {
        self.rows.push((label, text));
    }

    fn add_clusters(&mut self, clusters: &PlanClusters) {
        for destination in &clusters.destinations {
            let cluster = match (&destination.server, destination.name()) {
                (Ok(server), Some(name)) if name != server => server_with_context(server, name),
                (Ok(server), _) => server.clone(),
                (Err(why), _) => format!("NOT KNOWN, as {why}"),
            };
            self.add("Cluster", format!("{cluster}, for provider {}", destination.provider));
        }
        for (cluster, readers) in clusters.ambient.likely_clusters() {
            self.add("Cluster", format!("{cluster}, which {} may use", readers.join(" and ")));
        }
        for warning in &clusters.warnings {
            self.warnings.push(PlanWarning::new(PlanWarningKind::Other, warning));
        }
    }

    fn add_variables(&mut self, cx: &JobContext, preconditions: &Preconditions) {
        let folder = cx.spec.folder();
        if let Some(overlay) = cx.evaluation().overlay() {
            self.add("Variables", format!("the `inputs` of {}", relative(folder, &overlay.file)));
        }
        for place in BTreeSet::from([folder, &cx.spec.module_folder]) {
            for path in preconditions.sources.automatic_variable_files(place) {
                self.add("Variables", relative(folder, path));
            }
        }
        for argument in &cx.spec.cli_args.variables {
            self.add_variable_argument(cx, argument, FROM_CLI_ARGS);
        }
        for argument in
            cx.spec.terragrunt_unit().iter().flat_map(|unit| &unit.extra_arguments.variables)
        {
            self.add_variable_argument(cx, argument, FROM_TERRAGRUNT);
        }
        for argument in &cx.spec.own_arguments {
            self.add_variable_argument(cx, argument, "");
        }

        let unloaded = &cx.evaluation().unloaded_var_files;
        let is_chosen = cx.spec.inputs.var_files_chosen || !self.chosen_files.is_empty();
        if !is_chosen && !unloaded.is_empty() {
            let names: Vec<_> = unloaded.iter().map(|path| relative(folder, path)).collect();
            let names = names.join(" or ");
            self.add("Variables", format!("NOT from {names}, as no environment is chosen"));
        }
    }

    fn add_variable_argument(&mut self, cx: &JobContext, argument: &VariableArgument, note: &str) {
        match argument {
            VariableArgument::Value { name, .. } => self.add("Variable", format!("{name}{note}")),
            VariableArgument::File(path) => {
                let name = relative(cx.spec.folder(), &cx.spec.folder().join(path));
                self.add("Variables", format!("{name}{note}"));
                self.chosen_files.push(name);
            }
        }
    }

    /// A saved plan keeps the values that it was made with, so apply would write the mocks.
    fn add_mocks(&mut self, cx: &JobContext) {
        for name in cx.spec.mocked_dependencies() {
            let message = format!(
                "kubetf finds no outputs of `dependency.{name}`, so the plan may hold its `mock_outputs`: apply that unit first, and plan again"
            );
            self.warnings.push(PlanWarning::new(PlanWarningKind::Other, message));
        }
    }

    fn add_options(&mut self, scope: &PlanScope, cx: &JobContext) {
        let cli_args = &cx.spec.cli_args;
        let words = cx.spec.terragrunt_unit().map(|unit| unit.extra_arguments.other_words.clone());
        let of_terragrunt = CliArgs::of_words(words.unwrap_or_default(), cx.spec.folder());
        let own = scope.flags();
        if !own.is_empty() {
            self.add("Options", own.join(" "));
        }
        for (added, source) in [(cli_args, FROM_CLI_ARGS), (&of_terragrunt, FROM_TERRAGRUNT)] {
            if !added.options.is_empty() {
                self.add("Options", format!("{}{source}", added.options.join(" ")));
            }
        }

        let narrowing: Vec<_> = own
            .iter()
            .chain(&cli_args.options)
            .chain(&of_terragrunt.options)
            .filter(|option| NARROWING_OPTIONS.iter().any(|prefix| option.starts_with(prefix)))
            .map(String::as_str)
            .collect();
        if !narrowing.is_empty() {
            let message =
                format!("with {}, the plan may leave out other changes", narrowing.join(" "));
            self.warnings.push(PlanWarning::new(PlanWarningKind::Targeted, message));
        }
    }

    fn add_findings(&mut self, cx: &JobContext) {
        for finding in cx.analysis.unfiltered_findings() {
            self.warnings.push(match finding.code {
                Code::WrongCluster => {
                    PlanWarning::new(PlanWarningKind::WrongCluster, finding.message)
                }
                Code::DataLoss => data_loss_warning(finding),
                _ => continue,
            });
        }
        if !cx.is_settled {
            let message = "the cluster or Helm was slow to answer, so kubetf may have missed a \
                           loss of data or a wrong cluster";
            self.warnings.push(PlanWarning::new(PlanWarningKind::Other, message));
        }
    }
}

fn data_loss_warning(finding: Finding) -> PlanWarning {
    let address = finding.address.map(|address| address.to_string());
    let message = match &address {
        Some(address) if !finding.message.contains(address) => {
            format!("{address}: {}", finding.message)
        }
        _ => finding.message,
    };
    PlanWarning { kind: PlanWarningKind::DataLoss, address, message }
}
