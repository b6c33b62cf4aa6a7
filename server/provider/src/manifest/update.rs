//! What the provider plans and sends for an object that is live. It sends the live value of every
//! field that the manifest leaves unset, so it conflicts and fails where a bare server-side apply
//! would not.

use kubetf_conversion::{is_closed_object, non_null};
use kubetf_hcl::{Instance, Value};
use kubetf_kubernetes::schema::ListType;
use kubetf_kubernetes::snapshot::RequestVerb;
use kubetf_kubernetes::{ApiResource, FieldPath, Json, JsonMap, Schema, Step, ownership};
use smol_str::SmolStr;

use super::computed::{ComputedFields, shape_mismatch};
use super::shape::{Shape, is_schemaless};
use super::{last_applied, schema_of};
use crate::co_ownership::CoOwnership;
use crate::desired::{DesiredObject, PreparedObject};
use crate::diff::{self, DiffOptions, LastApplied};
use crate::planned_change::{
    DiffCause, DiffEffect, FieldDiff, PlanInput, PlannedChange, UpdateRequest,
};
use crate::untyped::{as_stored, is_server_set};
use crate::{arguments, ignore_changes};

const DEFAULT_FIELD_MANAGER: &str = "Terraform";

/// Mirrors `PlanResourceChange` in the provider's `manifest/provider/plan.go`.
pub(crate) fn plan(
    desired: &DesiredObject,
    prepared: &PreparedObject,
    input: &PlanInput<'_>,
) -> PlannedChange {
    let instance = &desired.instance;
    let kind = input.kind;
    let live = &input.live.body;
    let applied_object = input.state.and_then(|state| last_applied(prepared, state, kind));
    let applied = LastApplied::new(applied_object.as_ref(), input.adopts);
    let object = with_ignored_fields(instance, &prepared.object, applied_object.as_ref());
    let computed = ComputedFields::new(instance, schema_of(kind));
    let (field_manager, force) = field_manager(instance);
    let is_edited = !is_unchanged(Some(&object), applied);

    let stored = comparable(&object, kind);
    let stored_before = applied_object
        .as_ref()
        .map(|applied| if is_edited { comparable(applied, kind) } else { stored.clone() });
    let stored_before = LastApplied::new(stored_before.as_ref(), input.adopts);
    let mut diffs = field_diffs(&computed, &stored, stored_before, kind, live);
    diffs.retain(|diff| !may_be_ignored_edit(instance, diff));
    let co_ownership = CoOwnership::new(desired, input);
    for diff in &mut diffs {
        if diff.desired.is_some() || diff.effect == DiffEffect::Replace {
            continue;
        }
        let contradicts_plan = if diff.cause == DiffCause::Edited {
            co_ownership.keeps_any_of(diff) && !is_planned_as_unknown(diff, &computed, kind)
        } else {
            survives_apply(&diff.live_path, kind, live, &field_manager)
        };
        if contradicts_plan {
            diff.effect = DiffEffect::NotRemovable;
        }
    }

    let failures = plan_failures(&computed, &object, applied, kind, live);
    if !failures.is_empty() {
        diffs.extend(failures);
        return PlannedChange { diffs, request: None };
    }
    if diffs.is_empty() && !is_edited {
        return PlannedChange::default();
    }

    let mut builder = RequestBuilder { computed: &computed, path: FieldPath::default() };
    let body = builder.field(schema_of(kind), Some(&object), applied, Some(live));
    let body = body.unwrap_or_default().without_nulls();
    let request = UpdateRequest { verb: RequestVerb::Apply, field_manager, force, body };
    PlannedChange { diffs, request: Some(request) }
}

/// Returns the diffs of a plan against the object as it was last applied. This spares the work of
/// building the request.
pub(crate) fn diffs_from_applied(
    desired: &DesiredObject,
    prepared: &PreparedObject,
    kind: Option<&ApiResource>,
    applied: &Json,
) -> Vec<FieldDiff> {
    let object = with_ignored_fields(&desired.instance, &prepared.object, Some(applied));
    let computed = ComputedFields::new(&desired.instance, schema_of(kind));
    let stored = comparable(applied, kind);
    field_diffs(&computed, &comparable(&object, kind), LastApplied::Set(&stored), kind, &stored)
}

/// Returns the name that the resource applies under, and whether it forces conflicts. An unknown
/// setting is taken as forced.
///
/// Mirrors `getFieldManagerConfig` in the provider's `manifest/provider/plan.go`.
pub(crate) fn field_manager(instance: &Instance) -> (SmolStr, bool) {
    let Some(block) = arguments::blocks(&instance.body, "field_manager").first() else {
        return (DEFAULT_FIELD_MANAGER.into(), !is_closed_object(&instance.body));
    };
    let name = arguments::non_null(block, "name");
    let force = arguments::flag(block, "force_conflicts").unwrap_or(true)
        || name.is_some_and(Value::is_unknown);
    (name.and_then(Value::as_str).unwrap_or(DEFAULT_FIELD_MANAGER).into(), force)
}

/// `ignore_changes` makes Terraform plan with the value that it last applied. It does not hide the
/// live value.
fn with_ignored_fields(instance: &Instance, object: &Json, applied: Option<&Json>) -> Json {
    let mut object = object.clone();
    if let Some(applied) = non_null(applied) {
        for path in ignore_changes::manifest_paths(instance) {
            object = object.with_field(&path.0, applied.at(&path).cloned());
        }
    }
    object
}

/// Without the state, a diff may be an edit that `ignore_changes` keeps out of the plan.
fn may_be_ignored_edit(instance: &Instance, diff: &FieldDiff) -> bool {
    diff.cause == DiffCause::Unknown && ignore_changes::covers_manifest_field(instance, &diff.path)
}

/// `object` and `applied` must be [`comparable`] already.
fn field_diffs(
    computed: &ComputedFields,
    object: &Json,
    applied: LastApplied<'_>,
    kind: Option<&ApiResource>,
    live: &Json,
) -> Vec<FieldDiff> {
    let options = DiffOptions {
        compares_whole_maps: true,
        skips: &|path, configured, applied| {
            is_server_set(path) || (computed.contains(path) && is_unchanged(configured, applied))
        },
    };
    let mut diffs = diff::field_diffs(&options, schema_of(kind), object, applied, live);

    // A computed field that changed is planned as unknown, so what others added to it does no harm.
    diffs.retain(|diff| {
        diff.desired.is_some() || diff.cause == DiffCause::Edited || !computed.covers(&diff.path)
    });
    if kind.is_some_and(is_schemaless) {
        for diff in &mut diffs {
            diff.effect = DiffEffect::Replace;
        }
    }
    diffs
}

/// The provider does not see that a Secret's `stringData` ends up in `data`.
fn comparable(object: &Json, kind: Option<&ApiResource>) -> Json {
    if kind.is_some_and(|kind| kind.gvk.is("", "Secret")) {
        return as_stored(&object.with_field(&[Step::Key("stringData".into())], None), kind);
    }
    as_stored(object, kind)
}

/// The provider plans the live value of an unchanged computed field, and fails if that value does
/// not have the type of the configured one.
fn plan_failures(
    computed: &ComputedFields,
    object: &Json,
    applied: LastApplied<'_>,
    kind: Option<&ApiResource>,
    live: &Json,
) -> Vec<FieldDiff> {
    let Some(kind) = kind else { return Vec::new() };
    let cause = match applied {
        LastApplied::Unknown => DiffCause::Unknown,
        LastApplied::Unset | LastApplied::Set(_) => DiffCause::Drifted,
    };

    let mut failures = Vec::new();
    for field in computed.paths().iter().filter(|field| !field.0.is_empty()) {
        let applied_field = field.0.iter().fold(applied, LastApplied::child);
        if is_unchanged(object.at(field), applied_field)
            && let Some(path) = shape_mismatch(field, object, live, kind)
        {
            failures.push(FieldDiff {
                desired: object.at(&path).cloned(),
                live: live.at(&path).cloned(),
                live_path: path.clone(),
                path,
                cause,
                effect: DiffEffect::PlanFails,
            });
        }
    }
    failures
}

/// Without the state, a field is taken to be unchanged.
fn is_unchanged(configured: Option<&Json>, applied: LastApplied<'_>) -> bool {
    match applied {
        LastApplied::Unknown => true,
        LastApplied::Unset => configured.is_none(),
        LastApplied::Set(applied) => configured == Some(applied),
    }
}

/// The provider plans a dropped property as unknown, so any result is right. A map or a list that
/// is not computed must come back as it is written.
fn is_planned_as_unknown(
    removal: &FieldDiff,
    computed: &ComputedFields,
    kind: Option<&ApiResource>,
) -> bool {
    let parent = removal.live_path.parent().and_then(|parent| kind?.schema.at(&parent));
    computed.covers(&removal.path) || matches!(Shape::of(parent), Shape::Struct(_))
}

/// Whether server-side apply leaves a live field in place when this manager does not send it.
fn survives_apply(
    path: &FieldPath,
    kind: Option<&ApiResource>,
    live: &Json,
    field_manager: &str,
) -> bool {
    if kind.is_some_and(|kind| is_inside_atomic_value(path, &kind.schema)) {
        return false;
    }
    let managers = ownership::managers(live, path);
    managers.is_empty() || managers.iter().any(|manager| manager.name != field_manager)
}

fn is_inside_atomic_value(path: &FieldPath, root: &Schema) -> bool {
    let mut ancestors = (0..path.0.len()).filter_map(|depth| root.at(&path.prefix(depth)));
    ancestors.any(|schema| {
        schema.atomic || (schema.items().is_some() && schema.list_type == ListType::Atomic)
    })
}

/// Builds the body of an update from the configured, the last applied and the live object.
///
/// Mirrors `PlanResourceChange` in the provider's `manifest/provider/plan.go`, and
/// `ApplyResourceChange` in the provider's `manifest/provider/apply.go`.
struct RequestBuilder<'a> {
    computed: &'a ComputedFields,
    path: FieldPath,
}

impl RequestBuilder<'_> {
    /// Returns `None` if the field is not sent.
    fn field(
        &mut self,
        schema: Option<&Schema>,
        configured: Option<&Json>,
        applied: LastApplied<'_>,
        live: Option<&Json>,
    ) -> Option<Json> {
        let configured = non_null(configured);
        if configured.is_some()
            && self.computed.contains(&self.path)
            && is_unchanged(configured, applied)
        {
            return live.cloned();
        }
        match (Shape::of(schema), configured) {
            (Shape::Struct(schema), None | Some(Json::Map(_))) => {
                self.properties(schema, configured, applied, live)
            }
            (Shape::List(item_schema), Some(Json::List(items))) => {
                // Items pair by index and not by key, so an inserted item inherits what the server
                // gave the one that was in its place.
                let items = items.iter().enumerate().filter_map(|(index, item)| {
                    self.child(Step::Index(index), item_schema, Some(item), applied, live)
                });
                Some(Json::List(items.collect()))
            }
            (_, Some(configured)) => Some(configured.clone()),
            // A field that has left the configuration is not sent, so the server removes it.
            (_, None) if matches!(applied, LastApplied::Set(_)) => None,
            (_, None) if is_server_set(&self.path) => None,
            (_, None) => live.cloned(),
        }
    }

    fn properties(
        &mut self,
        schema: &Schema,
        configured: Option<&Json>,
        applied: LastApplied<'_>,
        live: Option<&Json>,
    ) -> Option<Json> {
        let [written, stored] = [configured, live].map(|map| map.map_or(&[][..], Json::entries));
        let only_live =
            stored.iter().filter(|(key, _)| configured.and_then(|map| map.get(key)).is_none());
        let entries = written.iter().map(|(key, member)| (key, Some(member)));

        let mut members = Vec::with_capacity(stored.len());
        for (key, member) in entries.chain(only_live.map(|(key, _)| (key, None))) {
            if self.path.0.is_empty() && key == "status" {
                continue;
            }
            let Some(property) = schema.property(key) else { continue };
            if let Some(sent) = self.child(Step::Key(key.clone()), property, member, applied, live)
            {
                members.push((key.clone(), sent));
            }
        }

        if members.is_empty() && configured.is_none() {
            return None;
        }
        let is_open = configured.and_then(Json::as_map).is_some_and(|map| map.open);
        Some(Json::Map(JsonMap::from_iter(members).with_open(is_open)))
    }

    /// `schema` and `configured` belong to the child, and `applied` and `live` to its parent.
    fn child(
        &mut self,
        step: Step,
        schema: &Schema,
        configured: Option<&Json>,
        applied: LastApplied<'_>,
        live: Option<&Json>,
    ) -> Option<Json> {
        let applied = applied.child(&step);
        let live = live.and_then(|live| live.child(&step));
        self.path.0.push(step);
        let sent = self.field(Some(schema), configured, applied, live);
        self.path.0.pop();
        sent
    }
}
