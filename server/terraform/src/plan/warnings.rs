//! What the user must know before saying yes to a plan: kubetf's findings that the plan bears out,
//! and its own losses.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use kubetf_kubernetes::{Json, stored_data};
use kubetf_provider::InstanceState;
use serde::{Deserialize, Serialize};

use super::{PlanAction, ResourceChange, ShowOutput};
use crate::redactor::Redactor;

/// With fewer missing objects, deleting them all by hand is as likely as a wrong cluster.
const MIN_MISSING_FOR_WRONG_CLUSTER: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlanWarning {
    pub kind: PlanWarningKind,
    /// The instance that it is about. It is left out of a plan that leaves that instance alone.
    pub address: Option<String>,
    pub message: String,
}

/// The gravest first.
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

/// `expected` are those that were known before Terraform ran.
pub(super) fn collect(
    plan: &ShowOutput,
    expected: &[PlanWarning],
    redactor: &Redactor,
) -> Vec<PlanWarning> {
    let changes: Vec<_> =
        plan.resource_changes.iter().filter(|change| change.action().is_some()).collect();
    let mut warnings = expected.to_vec();
    warnings.retain(|warning| {
        warning.address.is_none() || changes.iter().any(|change| is_about(warning, change))
    });

    // The analysis knows nothing of `-destroy` and `-replace`, and may lack the state or the
    // cluster.
    for change in changes {
        let is_told =
            warnings.iter().any(|it| it.kind == PlanWarningKind::DataLoss && is_about(it, change));
        if !is_told {
            warnings.extend(data_loss_warning(change, &redactor.scrub_address(&change.address)));
        }
    }
    if !warnings.iter().any(|warning| warning.kind == PlanWarningKind::WrongCluster) {
        warnings.extend(missing_object_warnings(plan));
    }
    warnings.sort_by_key(|warning| warning.kind);
    warnings
}

/// An address whose key kubetf could not work out stands for every instance.
fn is_about(warning: &PlanWarning, change: &ResourceChange) -> bool {
    let Some(address) = &warning.address else { return false };
    let mut addresses =
        [Some(&change.address), change.previous_address.as_ref()].into_iter().flatten();
    addresses.any(|own| {
        own.strip_prefix(address).is_some_and(|rest| rest.is_empty() || rest.starts_with('['))
    })
}

fn data_loss_warning(change: &ResourceChange, address: &str) -> Option<PlanWarning> {
    let before = &change.change.before;
    if !matches!(change.action()?, PlanAction::Destroy | PlanAction::Replace) {
        return None;
    }
    if change.r#type == "helm_release" {
        let message = format!(
            "{address} is uninstalled. If its chart holds a volume claim, that data may be deleted"
        );
        return Some(PlanWarning::new(PlanWarningKind::Other, message));
    }
    let recorded = InstanceState {
        provider_alias: None,
        tainted: false,
        attributes: before.clone(),
        sensitive: Vec::new(),
        sensitive_paths: Vec::new(),
        identity: Json::Null,
    };
    if !kubetf_provider::deletes(&change.r#type, &recorded) {
        return None;
    }
    let gvk = kubetf_provider::recorded_object(&change.address.parse().ok()?, &recorded)?.0.gvk;
    let body = kubetf_provider::recorded_body(&change.r#type, &recorded).unwrap_or_default();
    let data = stored_data::lost_with_object(&gvk, &body)?;
    Some(PlanWarning::new(
        PlanWarningKind::DataLoss,
        format!("{address}: apply deletes the {}, and {data}", gvk.kind),
    ))
}

/// Terraform's refresh drops from the state what it does not find. That is all that a wrong cluster
/// shows of itself.
fn missing_object_warnings(plan: &ShowOutput) -> Vec<PlanWarning> {
    let mut missing = BTreeMap::<&str, usize>::new();
    for drift in
        plan.resource_drift.iter().filter(|drift| drift.action() == Some(PlanAction::Destroy))
    {
        *missing.entry(provider_of(&drift.r#type)).or_default() += 1;
    }
    let mut found = BTreeSet::new();
    for change in &plan.resource_changes {
        if change.change.before != Json::Null && change.mode != "data" {
            found.insert(provider_of(&change.r#type));
        }
    }

    let mut warnings = Vec::new();
    for (provider, count) in missing {
        if !matches!(provider, "kubernetes" | "kubectl" | "helm") || found.contains(provider) {
            continue;
        }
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
        warnings.push(PlanWarning::new(kind, message));
    }
    warnings
}

fn provider_of(resource_type: &str) -> &str {
    resource_type.split('_').next().unwrap_or_default()
}
