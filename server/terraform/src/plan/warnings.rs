//! What the user must know before approving a plan: those of kubetf's findings that the plan
//! confirms, and the losses that only the plan shows.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use kubetf_provider::redactor::Redactor;
use kubetf_provider::show_json::{Loss, cluster_provider, loss_on_destroy};
use serde::{Deserialize, Serialize};

use super::action::ResourceAction;
use super::show_output::{ResourceChange, ShowOutput};

/// With fewer missing objects, someone may as well have deleted them all by hand.
const MIN_MISSING_FOR_WRONG_CLUSTER: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlanWarning {
    pub kind: PlanWarningKind,
    /// The instance that it is about. The warning is dropped if the plan leaves that alone.
    pub address: Option<String>,
    pub message: String,
}

/// The variants are ordered by severity, with the most severe first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PlanWarningKind {
    WrongCluster,
    DataLoss,
    Targeted,
    Other,
}

impl PlanWarning {
    pub fn new(kind: PlanWarningKind, message: impl Into<String>) -> PlanWarning {
        PlanWarning { kind, address: None, message: message.into() }
    }

    /// If kubetf could not work out the instance key, the address has none, and the warning is
    /// about every instance of the resource.
    fn is_about(&self, resource: &ResourceChange) -> bool {
        let Some(address) = &self.address else { return false };
        is_instance_of(&resource.address, address)
            || resource.previous_address.as_ref().is_some_and(|old| is_instance_of(old, address))
    }
}

impl PlanWarningKind {
    pub fn name(self) -> &'static str {
        match self {
            PlanWarningKind::WrongCluster => "wrong-cluster",
            PlanWarningKind::DataLoss => "data-loss",
            PlanWarningKind::Targeted => "targeted",
            PlanWarningKind::Other => "warning",
        }
    }
}

impl fmt::Display for PlanWarning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.kind.name(), self.message.replace(char::is_control, " "))
    }
}

/// `expected` are the warnings that were known before Terraform ran.
pub(super) fn collect(
    plan: &ShowOutput,
    expected: &[PlanWarning],
    redactor: &Redactor,
) -> Vec<PlanWarning> {
    let changed: Vec<_> =
        plan.resource_changes.iter().filter(|resource| resource.action().is_some()).collect();
    let mut warnings = expected.to_vec();
    warnings.retain(|warning| {
        warning.address.is_none() || changed.iter().any(|resource| warning.is_about(resource))
    });

    // The analysis may have missed a loss. It knows nothing of `-destroy` and `-replace`, and may
    // lack the state or the cluster.
    for resource in changed {
        let has_warning = warnings
            .iter()
            .any(|warning| warning.kind == PlanWarningKind::DataLoss && warning.is_about(resource));
        if !has_warning {
            warnings.extend(data_loss_warning(resource, redactor));
        }
    }
    if !warnings.iter().any(|warning| warning.kind == PlanWarningKind::WrongCluster) {
        warnings.extend(missing_object_warnings(plan));
    }

    warnings.sort_by_key(|warning| warning.kind);
    warnings
}

fn is_instance_of(instance: &str, address: &str) -> bool {
    instance.strip_prefix(address).is_some_and(|key| key.is_empty() || key.starts_with('['))
}

fn data_loss_warning(resource: &ResourceChange, redactor: &Redactor) -> Option<PlanWarning> {
    if !resource.action()?.destroys() {
        return None;
    }
    let loss = loss_on_destroy(&resource.r#type, &resource.address, &resource.change.before)?;
    let address = redactor.redact_address(&resource.address);
    Some(match loss {
        Loss::Release => PlanWarning::new(
            PlanWarningKind::Other,
            format!(
                "{address} is uninstalled. \
                 If its chart holds a volume claim, that data may be deleted"
            ),
        ),
        Loss::Data { kind, data } => PlanWarning::new(
            PlanWarningKind::DataLoss,
            format!("{address}: apply deletes the {kind}, and {data}"),
        ),
    })
}

/// Warns of each provider for which the refresh found none of its resources. In a plan, that is the
/// only sign of a wrong cluster.
fn missing_object_warnings(plan: &ShowOutput) -> Vec<PlanWarning> {
    let mut missing = BTreeMap::<&str, usize>::new();
    for drift in &plan.resource_drift {
        if drift.action() == Some(ResourceAction::Destroy)
            && let Some(provider) = cluster_provider(&drift.r#type)
        {
            *missing.entry(provider).or_default() += 1;
        }
    }

    let mut found = BTreeSet::new();
    for resource in &plan.resource_changes {
        if !resource.change.before.is_null() && resource.mode != "data" {
            found.extend(cluster_provider(&resource.r#type));
        }
    }

    missing.retain(|provider, _| !found.contains(provider));
    missing.into_iter().map(|(provider, count)| missing_object_warning(provider, count)).collect()
}

fn missing_object_warning(provider: &str, count: usize) -> PlanWarning {
    let kind = if count >= MIN_MISSING_FOR_WRONG_CLUSTER {
        PlanWarningKind::WrongCluster
    } else {
        PlanWarningKind::Other
    };
    let what = match count {
        1 => format!("the one {provider} resource that it refreshed. If that is"),
        _ => format!("any of the {count} {provider} resources that it refreshed. If they are"),
    };
    let message = format!(
        "Terraform did not find {what} in another cluster, apply makes the state lose track"
    );
    PlanWarning::new(kind, message)
}
