//! What a plan is told before it starts, and what is kept of it until it is applied.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use kubetf_hcl::Address;
use kubetf_terraform::job::{Job, JobTask, PlanTask};
use kubetf_terraform::{PlanSummary, ResourceAction};

use crate::confirmation::{Confirmation, shortened, warning_tags};
use crate::context::JobContext;
use crate::preconditions::Preconditions;
use crate::preface::Preface;
use crate::scope::PlanScope;

/// A plan that has been made, and has changes to apply.
pub(crate) struct SavedPlan {
    pub job: Arc<Job>,
    pub preconditions: Arc<Preconditions>,
    pub preface: Preface,
    pub summary: PlanSummary,
    pub document: Option<PathBuf>,
}

impl SavedPlan {
    /// Returns the title of the code action that applies the plan. An editor with no prompt shows
    /// nothing else, so the title names each kind of warning.
    pub fn title(&self) -> String {
        let SavedPlan { job, preconditions, preface, summary, .. } = self;
        let adjective = if summary.destroys_anything() { "DESTRUCTIVE " } else { "" };
        let mut title = format!(
            "Apply {adjective}plan {} ({summary}){} to {}",
            job.id(),
            warning_tags(summary),
            preconditions.destination()
        );
        if !preface.chosen_files.is_empty() {
            title += &format!(", with {}", preface.chosen_files.join(" and "));
        }
        format!("{title}, for {}", preconditions.unit_name)
    }

    pub fn confirmation(&self) -> Confirmation {
        let mut details = Vec::new();
        for warnings in self.summary.warnings.chunk_by(|a, b| a.kind == b.kind) {
            details.extend(shortened(warnings.iter().map(ToString::to_string).collect()));
        }
        details.extend(shortened(self.summary.deletions.clone()));
        details.extend(shortened(self.summary.invocations.clone()));
        details.extend(self.preface.confirmation_lines());
        let question = format!("{}?", self.title());
        Confirmation { question, details, document: self.document.clone() }
    }

    /// If the plan lists an instance twice, its first action counts.
    pub fn actions(&self) -> BTreeMap<Address, ResourceAction> {
        let actions = self.summary.actions.iter().rev();
        actions.filter_map(|(address, action)| Some((address.parse().ok()?, *action))).collect()
    }
}

pub(crate) fn task(cx: &JobContext, preface: &Preface, scope: &PlanScope) -> JobTask {
    let mut flags = cx.spec.variable_flags();
    flags.extend(scope.flags());
    JobTask::Plan(PlanTask {
        flags,
        preface: preface.document_lines(),
        plain_bodies: plain_bodies(cx).collect(),
        knows_old_bodies: cx.state().is_some(),
        warnings: preface.warnings.clone(),
    })
}

/// Lists the instances whose body holds nothing sensitive, though Terraform marks it so.
fn plain_bodies(cx: &JobContext) -> impl Iterator<Item = String> {
    cx.analysis
        .objects
        .iter()
        .filter(|object| object.desired.may_show_in_plan())
        .map(|object| object.address().to_string())
}
