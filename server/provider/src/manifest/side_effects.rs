//! What the server changes beside a manifest's edit. An update plans every unset field to stay as
//! it is live, null included, so a new default fails the apply, although the same manifest could be
//! created.

use kubetf_finding::{Code, Finding};
use kubetf_kubernetes::{ApiResource, FieldPath, Json, Schema, Step};

use super::applied;
use super::computed::ComputedFields;
use crate::desired::{DesiredObject, PreparedObject};
use crate::planned_change::PlannedChange;
use crate::state::InstanceState;
use crate::untyped::is_server_set;

/// The object before an update, and the dry run's answer to it.
pub struct DryRunUpdate<'a> {
    pub planned: &'a PlannedChange,
    pub state: &'a InstanceState,
    pub live: &'a Json,
    pub stored: &'a Json,
}

/// One fault for each edit that has such an effect.
pub fn side_effects(
    desired: &DesiredObject,
    prepared: &PreparedObject,
    kind: &ApiResource,
    update: &DryRunUpdate<'_>,
) -> Vec<Finding> {
    let applied = applied(prepared, update.state, Some(kind));
    let versions =
        [Some(&prepared.object), applied.as_ref(), Some(update.live), Some(update.stored)];
    let mut changed = Vec::new();
    walk(
        &ComputedFields::of(&desired.instance, Some(&kind.schema)),
        &kind.schema,
        FieldPath::default(),
        versions,
        &mut changed,
    );

    let mut findings: Vec<Finding> = Vec::new();
    for field in &changed {
        let edit = update.planned.nearest_diff_path(field);
        if findings.iter().all(|fault| fault.path.as_ref() != Some(edit)) {
            findings.push(desired.finding_at(
                Code::PerpetualDiff,
                edit,
                message(desired, field, update.stored.at(field)),
            ));
        }
    }
    findings
}

fn message(desired: &DesiredObject, field: &FieldPath, stored: Option<&Json>) -> String {
    let deed = match stored {
        None => format!("removes `{field}`"),
        Some(value) if value.as_map().is_some() || desired.is_sensitive(field) => {
            format!("changes `{field}`")
        }
        Some(value) => format!("sets `{field}` to {}", value.to_short_string()),
    };
    format!(
        "with this edit the server also {deed}, which the plan does not expect: apply makes the change, and then fails with \"inconsistent result after apply\""
    )
}

/// A field as it is configured, was last applied, is live, and would be stored.
type Versions<'a> = [Option<&'a Json>; 4];

fn walk(
    computed: &ComputedFields,
    schema: &Schema,
    path: FieldPath,
    versions: Versions<'_>,
    changed: &mut Vec<FieldPath>,
) {
    let [configured, applied, live, stored] = versions;
    if live == stored || is_server_set(&path) {
        return;
    }
    let mut below = |schema, step: Step| {
        walk(
            computed,
            schema,
            path.child(step.clone()),
            versions.map(|node| node?.child(&step)),
            changed,
        );
    };
    match configured {
        // A computed field is planned as unknown only when its configuration changes.
        Some(_) if computed.names(&path) => changed.extend((configured == applied).then_some(path)),
        // An item that the live list lacks is planned as it would be on create.
        Some(Json::List(items)) => {
            let shared = 0..items.len().min(live.map_or(0, |live| live.items().len()));
            shared
                .zip(schema.items().into_iter().cycle())
                .for_each(|(index, item)| below(item, Step::Index(index)));
        }
        _ if schema.has_properties() => {
            schema.properties().for_each(|(name, member)| below(member, Step::Key(name.clone())))
        }
        None if applied.is_none() => changed.push(path),
        _ => {}
    }
}
