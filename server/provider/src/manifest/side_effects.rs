//! Finds what the server changes beside a manifest's edit. An update plans every unset field to
//! stay as it is live, even if it is null. So a new default fails the apply, although the same
//! manifest could be created.
//!
//! Mirrors `PlanResourceChange` in the provider's `manifest/provider/plan.go`.

use kubetf_finding::{Code, Finding};
use kubetf_kubernetes::{ApiResource, FieldPath, Json, Schema, Step};

use super::computed::ComputedFields;
use super::last_applied;
use crate::desired::{DesiredObject, PreparedObject, is_reported_at};
use crate::planned_change::PlannedChange;
use crate::state::InstanceState;
use crate::untyped::is_server_set;

/// An update, with the object before it and the dry run's answer to it.
pub(crate) struct DryRunUpdate<'a> {
    pub planned: &'a PlannedChange,
    pub state: &'a InstanceState,
    pub live: &'a Json,
    pub stored: &'a Json,
}

/// Reports once on each edit that has a side effect.
pub(crate) fn check_side_effects(
    desired: &DesiredObject,
    prepared: &PreparedObject,
    kind: &ApiResource,
    update: &DryRunUpdate<'_>,
) -> Vec<Finding> {
    let computed = ComputedFields::new(&desired.instance, Some(&kind.schema));
    let applied = last_applied(prepared, update.state, Some(kind));
    let versions = FieldVersions {
        configured: Some(&prepared.object),
        applied: applied.as_ref(),
        live: Some(update.live),
        stored: Some(update.stored),
    };
    let mut unplanned = Vec::new();
    collect_unplanned(&computed, &kind.schema, FieldPath::default(), versions, &mut unplanned);

    let mut findings = Vec::new();
    for field in &unplanned {
        let edit = update.planned.nearest_diff_path(field);
        if !is_reported_at(&findings, edit) {
            let message = message(desired, field, update.stored.at(field));
            findings.push(desired.finding_at(Code::PerpetualDiff, edit, message));
        }
    }
    findings
}

fn message(desired: &DesiredObject, field: &FieldPath, stored: Option<&Json>) -> String {
    let effect = match stored {
        None => format!("removes `{field}`"),
        Some(value) if value.as_map().is_some() || desired.is_sensitive(field) => {
            format!("changes `{field}`")
        }
        Some(value) => format!("sets `{field}` to {}", value.to_short_string()),
    };
    format!(
        "with this edit the server also {effect}, which the plan does not expect: apply makes the \
         change, and then fails with \"inconsistent result after apply\""
    )
}

/// One field as it is configured, was last applied, is live, and would be stored.
#[derive(Clone, Copy)]
struct FieldVersions<'a> {
    configured: Option<&'a Json>,
    applied: Option<&'a Json>,
    live: Option<&'a Json>,
    stored: Option<&'a Json>,
}

impl<'a> FieldVersions<'a> {
    fn child(self, step: &Step) -> FieldVersions<'a> {
        FieldVersions {
            configured: self.configured.and_then(|value| value.child(step)),
            applied: self.applied.and_then(|value| value.child(step)),
            live: self.live.and_then(|value| value.child(step)),
            stored: self.stored.and_then(|value| value.child(step)),
        }
    }
}

/// Collects the fields that the server changes, and that the plan expects to keep their live value.
fn collect_unplanned(
    computed: &ComputedFields,
    schema: &Schema,
    path: FieldPath,
    versions: FieldVersions<'_>,
    unplanned: &mut Vec<FieldPath>,
) {
    let FieldVersions { configured, applied, live, stored } = versions;
    if live == stored || is_server_set(&path) {
        return;
    }

    if configured.is_some() && computed.contains(&path) {
        // A computed field is planned as unknown only when its configuration changes.
        if configured == applied {
            unplanned.push(path);
        }
    } else if let Some(Json::List(items)) = configured {
        let Some(item_schema) = schema.items() else { return };
        // An item that the live list lacks is planned as it would be on create.
        let shared_len = items.len().min(live.map_or(0, |live| live.items().len()));
        for step in (0..shared_len).map(Step::Index) {
            let versions = versions.child(&step);
            collect_unplanned(computed, item_schema, path.child(step), versions, unplanned);
        }
    } else if schema.has_properties() {
        for (name, property) in schema.properties() {
            let step = Step::Key(name.clone());
            let versions = versions.child(&step);
            collect_unplanned(computed, property, path.child(step), versions, unplanned);
        }
    } else if configured.is_none() && applied.is_none() {
        unplanned.push(path);
    }
}
