//! What the server changes beside a manifest's edit. An update plans every unset field to stay as
//! it is live, null included, so a new default fails the apply, although the same manifest could be
//! created.

use kubetf_kubernetes::{FieldPath, Kind, Node, Schema, Step};

use super::applied;
use super::computed::Computed;
use crate::desired::{Desired, Fault, FaultKind, Prepared};
use crate::forecast::Forecast;
use crate::state::Recorded;
use crate::untyped::is_server_set;

/// The object before an update, and the dry run's answer to it.
pub struct Updated<'a> {
    pub forecast: &'a Forecast,
    pub recorded: &'a Recorded,
    pub live: &'a Node,
    pub stored: &'a Node,
}

/// One fault for each edit that has such an effect.
pub fn side_effects(
    desired: &Desired,
    prepared: &Prepared,
    kind: &Kind,
    update: &Updated<'_>,
) -> Vec<Fault> {
    let applied = applied(prepared, update.recorded, Some(kind));
    let versions =
        [Some(&prepared.object), applied.as_ref(), Some(update.live), Some(update.stored)];
    let mut changed = Vec::new();
    walk(
        &Computed::of(&desired.instance, Some(&kind.schema)),
        &kind.schema,
        FieldPath::default(),
        versions,
        &mut changed,
    );

    let mut faults: Vec<Fault> = Vec::new();
    for field in &changed {
        let edit = update.forecast.nearest_change(field);
        if faults.iter().all(|fault| fault.path.as_ref() != Some(edit)) {
            faults.push(Fault::at(
                desired,
                edit,
                FaultKind::PerpetualDiff,
                message(desired, field, update.stored.at(field)),
            ));
        }
    }
    faults
}

fn message(desired: &Desired, field: &FieldPath, stored: Option<&Node>) -> String {
    let deed = match stored {
        None => format!("removes `{field}`"),
        Some(value) if value.as_map().is_some() || desired.is_sensitive(field) => {
            format!("changes `{field}`")
        }
        Some(value) => format!("sets `{field}` to {}", value.brief()),
    };
    format!(
        "with this edit the server also {deed}, which the plan does not expect: apply makes the change, and then fails with \"inconsistent result after apply\""
    )
}

/// A field as it is configured, was last applied, is live, and would be stored.
type Versions<'a> = [Option<&'a Node>; 4];

fn walk(
    computed: &Computed,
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
            path.with(step.clone()),
            versions.map(|node| node?.step(&step)),
            changed,
        );
    };
    match configured {
        // A computed field is planned as unknown only when its configuration changes.
        Some(_) if computed.names(&path) => changed.extend((configured == applied).then_some(path)),
        // An item that the live list lacks is planned as it would be on create.
        Some(Node::List(items)) => {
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
