//! What the provider plans and sends for an object that is live. It compares only what the YAML
//! writes.

use kubetf_hcl::evaluation::TraversalStep as IgnoredStep;
use kubetf_hcl::yaml::{self, Dialect};
use kubetf_hcl::{Instance, Span, Value};
use kubetf_kubernetes::snapshot::RequestVerb;
use kubetf_kubernetes::{ApiResource, FieldPath, Json};
use smol_str::SmolStr;

use super::{flat_path, is_at_or_below, normalize_for_apply};
use crate::arguments;
use crate::convert::to_json;
use crate::desired::{DesiredObject, PreparedObject};
use crate::diff::{self, DiffOptions, LastApplied};
use crate::family::PlanInput;
use crate::planned_change::{DiffCause, DiffEffect, FieldDiff, PlannedChange, UpdateRequest};
use crate::state::InstanceState;
use crate::untyped::{as_stored, is_server_set};

const NEVER_COMPARED: [&str; 3] = [
    "metadata.finalizers",
    "metadata.ownerReferences",
    "metadata.annotations.kubectl.kubernetes.io/last-applied-configuration",
];

pub(crate) fn forecast(
    desired: &DesiredObject,
    prepared: &PreparedObject,
    update: &PlanInput<'_>,
) -> PlannedChange {
    let (instance, kind, live) = (&desired.instance, update.kind, &update.live.body);
    let applied = update.state.and_then(|recorded| applied(recorded, kind));
    let object =
        applied.as_ref().filter(|_| ignores(instance, "yaml_body")).unwrap_or(&prepared.object);
    let stored_past = applied.as_ref().map(|applied| as_stored(applied, kind));
    let past = match &stored_past {
        Some(applied) => LastApplied::Set(applied),
        None if update.adopts => LastApplied::Unset,
        None => LastApplied::Unknown,
    };
    let rules = DiffOptions { whole_maps: false, skips: &|path, _, _| is_server_set(path) };
    let mut differences = diff::field_diffs(
        &rules,
        kind.map(|kind| &kind.schema),
        &as_stored(object, kind),
        past,
        live,
    );
    // A merge keeps the list items that others added. Only a custom resource's lists are replaced
    // whole, client-side.
    if is_server_side(instance) || !kind.is_some_and(|kind| kind.is_custom) {
        differences.retain(|difference| {
            difference.desired.is_some() || difference.cause == DiffCause::Edited
        });
    }

    let is_edited = update.adopts || applied.as_ref().is_some_and(|applied| applied != object);
    if !is_edited && differences.iter().all(|difference| is_hidden(instance, difference)) {
        return PlannedChange::default();
    }
    let replaces =
        is_edited && !update.adopts && arguments::flag(&instance.body, "force_new") == Some(true);
    let merges_by_key = kind.filter(|kind| !kind.is_custom && !is_server_side(instance));
    for difference in &mut differences {
        difference.effect = match merges_by_key {
            _ if replaces => DiffEffect::Replace,
            Some(kind) if shares_merge_key(difference, kind, object, live) => {
                DiffEffect::MergeKeyCollision
            }
            _ => DiffEffect::Update,
        };
    }
    let mut forecast = PlannedChange { diffs: differences, request: None };
    let (field_manager, force) = field_manager(instance);
    forecast.request = Some(match is_server_side(instance) {
        true => UpdateRequest {
            verb: RequestVerb::Apply,
            field_manager,
            force,
            body: object.without_nulls(),
        },
        false => UpdateRequest {
            verb: RequestVerb::MergePatch,
            field_manager,
            force,
            body: forecast.to_merge_patch(live),
        },
    });
    forecast.diffs.retain(|difference| !is_hidden(instance, difference));
    // The provider compares with what the server stored, so a value that admission rewrote is no
    // drift.
    let changed =
        forecast.diffs.iter_mut().filter(|it| it.cause == DiffCause::Drifted && it.live.is_some());
    changed.for_each(|difference| difference.cause = DiffCause::Unknown);
    forecast
}

/// Whether a new item shares its patch key, such as a port's number, with another that is written
/// and live.
fn shares_merge_key(
    difference: &FieldDiff,
    kind: &ApiResource,
    object: &Json,
    live: &Json,
) -> bool {
    let twins = || {
        let (item, list) = (
            difference.desired.as_ref().filter(|_| difference.live.is_none())?,
            difference.path.parent()?,
        );
        let key = kind.schema.at(&list)?.list_map_keys.first()?;
        let count = |list: &Json| {
            list.items()
                .iter()
                .filter(|it| it.get(key).is_some() && it.get(key) == item.get(key))
                .count()
        };
        Some((count(object.at(&list)?), count(live.at(&difference.live_path.parent()?)?)))
    };
    twins().is_some_and(|(written, live)| written > 1 && live > 0)
}

pub(crate) fn is_server_side(instance: &Instance) -> bool {
    arguments::flag(&instance.body, "server_side_apply") == Some(true)
}

/// The name that it writes under, and whether it takes fields from others, as client-side apply
/// always does.
pub(crate) fn field_manager(instance: &Instance) -> (SmolStr, bool) {
    if !is_server_side(instance) {
        return ("HashiCorp".into(), true);
    }
    let name = arguments::non_null(&instance.body, "field_manager");
    let force = arguments::flag(&instance.body, "force_conflicts").unwrap_or(true)
        || name.is_some_and(Value::is_unknown);
    (name.and_then(Value::as_str).unwrap_or("kubectl").into(), force)
}

pub(crate) fn applied(recorded: &InstanceState, kind: Option<&ApiResource>) -> Option<Json> {
    let text =
        |name| recorded.attributes.get(name).and_then(Json::as_str).filter(|text| !text.is_empty());
    let documents =
        yaml::decode(&Value::string(text("yaml_body")?, Span::NOWHERE), Dialect::Kubernetes)
            .ok()?;
    let object = to_json(documents.iter().find(|document| !document.is_null())?);
    let object = match text("override_namespace") {
        Some(namespace) => object
            .with_field(&FieldPath::from_dotted("metadata.namespace").0, Some(namespace.into())),
        None => object,
    };
    Some(normalize_for_apply(object, kind))
}

pub(crate) fn ignores(instance: &Instance, attribute: &str) -> bool {
    instance.lifecycle.ignore_changes.iter().any(|steps| match steps.first() {
        None => true,
        Some(step) => *step == IgnoredStep::Attribute(attribute.into()),
    })
}

/// Whether a change in the cluster to this field leaves the plan empty. Any other update still
/// sends the field.
fn is_hidden(instance: &Instance, difference: &FieldDiff) -> bool {
    let flat = flat_path(&difference.path);
    let listed = arguments::non_null(&instance.body, "ignore_fields")
        .map_or(Some(Vec::new()), arguments::strings);
    let is_listed = listed.is_none_or(|listed| {
        listed.iter().chain(&NEVER_COMPARED).any(|prefix| is_at_or_below(&flat, prefix))
    });
    // The provider compares trimmed text, so `8080` is `"8080"`.
    let text = |value: &Json| {
        value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned())
    };
    let reads_alike = match (&difference.desired, &difference.live) {
        (Some(desired), Some(live)) => text(desired) == text(live),
        _ => false,
    };
    let is_unknowably_ignored =
        difference.cause == DiffCause::Unknown && ignores(instance, "yaml_body");
    difference.cause != DiffCause::Edited
        && (is_listed
            || reads_alike
            || is_unknowably_ignored
            || ignores(instance, "yaml_incluster"))
}
