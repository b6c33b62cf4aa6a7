//! What the user must know before saying yes to a plan: kubetf's findings that the plan bears out,
//! and its own losses.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use kubetf_kubernetes::{Node, stored_data};
use kubetf_provider::Recorded;
use serde::{Deserialize, Serialize};

use super::{Action, ResourceChange, Shown};
use crate::redactor::Redactor;

/// With fewer missing objects, deleting them all by hand is as likely as a wrong cluster.
const EVIDENCE: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Warning {
    pub kind: WarningKind,
    /// The instance that it is about. It is left out of a plan that leaves that instance alone.
    pub address: Option<String>,
    pub message: String,
}

/// The gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WarningKind {
    WrongCluster,
    DataLoss,
    Targeted,
    Other,
}

impl Warning {
    pub fn new(kind: WarningKind, message: impl Into<String>) -> Warning {
        Warning { kind, address: None, message: message.into() }
    }
}

impl WarningKind {
    pub fn name(self) -> &'static str {
        match self {
            WarningKind::WrongCluster => "wrong-cluster",
            WarningKind::DataLoss => "data-loss",
            WarningKind::Targeted => "targeted",
            WarningKind::Other => "warning",
        }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.kind.name(), self.message.replace(char::is_control, " "))
    }
}

/// `expected` are those that were known before Terraform ran.
pub(super) fn of(plan: &Shown, expected: &[Warning], redactor: &Redactor) -> Vec<Warning> {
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
            warnings.iter().any(|it| it.kind == WarningKind::DataLoss && is_about(it, change));
        if !is_told {
            warnings.extend(loss(change, &redactor.scrub_address(&change.address)));
        }
    }
    if !warnings.iter().any(|warning| warning.kind == WarningKind::WrongCluster) {
        warnings.extend(missing_objects(plan));
    }
    warnings.sort_by_key(|warning| warning.kind);
    warnings
}

/// An address whose key kubetf could not work out stands for every instance.
fn is_about(warning: &Warning, change: &ResourceChange) -> bool {
    let Some(address) = &warning.address else { return false };
    let mut addresses =
        [Some(&change.address), change.previous_address.as_ref()].into_iter().flatten();
    addresses.any(|own| {
        own.strip_prefix(address).is_some_and(|rest| rest.is_empty() || rest.starts_with('['))
    })
}

fn loss(change: &ResourceChange, address: &str) -> Option<Warning> {
    let before = &change.change.before;
    if !matches!(change.action()?, Action::Destroy | Action::Replace) {
        return None;
    }
    if change.r#type == "helm_release" {
        let message = format!(
            "{address} is uninstalled. If its chart holds a volume claim, that data may be deleted"
        );
        return Some(Warning::new(WarningKind::Other, message));
    }
    let recorded = Recorded {
        provider_alias: None,
        tainted: false,
        attributes: before.clone(),
        sensitive: Vec::new(),
        sensitive_paths: Vec::new(),
        identity: Node::Null,
    };
    if !kubetf_provider::deletes(&change.r#type, &recorded) {
        return None;
    }
    let gvk = kubetf_provider::recorded_object(&change.address.parse().ok()?, &recorded)?.0.gvk;
    let body = kubetf_provider::recorded_body(&change.r#type, &recorded).unwrap_or_default();
    let data = stored_data::of_object(&gvk, &body)?;
    Some(Warning::new(
        WarningKind::DataLoss,
        format!("{address}: apply deletes the {}, and {data}", gvk.kind),
    ))
}

/// Terraform's refresh drops from the state what it does not find. That is all that a wrong cluster
/// shows of itself.
fn missing_objects(plan: &Shown) -> Vec<Warning> {
    let mut missing = BTreeMap::<&str, usize>::new();
    for drift in plan.resource_drift.iter().filter(|drift| drift.action() == Some(Action::Destroy))
    {
        *missing.entry(provider_of(&drift.r#type)).or_default() += 1;
    }
    let mut found = BTreeSet::new();
    for change in &plan.resource_changes {
        if change.change.before != Node::Null && change.mode != "data" {
            found.insert(provider_of(&change.r#type));
        }
    }

    let mut warnings = Vec::new();
    for (provider, count) in missing {
        if !matches!(provider, "kubernetes" | "kubectl" | "helm") || found.contains(provider) {
            continue;
        }
        let kind = if count >= EVIDENCE { WarningKind::WrongCluster } else { WarningKind::Other };
        let what = match count {
            1 => format!("the one {provider} resource that it refreshed. If that is"),
            _ => format!("any of the {count} {provider} resources that it refreshed. If they are"),
        };
        let message = format!(
            "Terraform did not find {what} in another cluster, apply makes the state lose track"
        );
        warnings.push(Warning::new(kind, message));
    }
    warnings
}

fn provider_of(resource_type: &str) -> &str {
    resource_type.split('_').next().unwrap_or_default()
}
