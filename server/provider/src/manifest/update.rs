//! What the provider plans for an object that is live.

use kubetf_conversion::{is_closed_object, non_null};
use kubetf_hcl::{Instance, Value};
use kubetf_kubernetes::schema::ListType;
use kubetf_kubernetes::snapshot::RequestVerb;
use kubetf_kubernetes::{ApiResource, FieldPath, Json, Schema, Step, ownership};
use smol_str::SmolStr;

use super::computed::{ComputedFields, shape_mismatch};
use super::shape::{Shape, is_schemaless};
use super::{last_applied, request, schema_of};
use crate::co_ownership::CoOwnership;
use crate::desired::{DesiredObject, PreparedObject};
use crate::diff::{self, DiffOptions, LastApplied};
use crate::planned_change::{
    DiffCause, DiffEffect, FieldDiff, PlanInput, PlannedChange, UpdateRequest,
};
use crate::untyped::{as_stored, is_server_set};
use crate::{arguments, ignore_changes};

const DEFAULT_FIELD_MANAGER: &str = "Terraform";

/// A manifest as it is configured, beside the one that was last applied.
pub(crate) struct Update<'a> {
    desired: &'a DesiredObject,
    kind: Option<&'a ApiResource>,
    computed: ComputedFields,
    /// This has the applied values where `ignore_changes` keeps them.
    configured: Manifest,
    applied: Option<Manifest>,
}

#[derive(Clone)]
struct Manifest {
    sent: Json,
    stored: Json,
}

impl Manifest {
    fn new(sent: Json, kind: Option<&ApiResource>) -> Manifest {
        Manifest { stored: comparable(&sent, kind), sent }
    }
}

impl<'a> Update<'a> {
    pub fn for_plan(
        desired: &'a DesiredObject,
        prepared: &PreparedObject,
        input: &PlanInput<'a>,
    ) -> Update<'a> {
        let applied = input.state.and_then(|state| last_applied(prepared, state, input.kind));
        Update::new(desired, prepared, input.kind, applied)
    }

    pub fn new(
        desired: &'a DesiredObject,
        prepared: &PreparedObject,
        kind: Option<&'a ApiResource>,
        applied: Option<Json>,
    ) -> Update<'a> {
        let instance = &desired.instance;
        let configured = with_ignored_fields(instance, &prepared.object, applied.as_ref());
        let configured = Manifest::new(configured, kind);
        let applied = applied.map(|applied| {
            if applied == configured.sent {
                configured.clone()
            } else {
                Manifest::new(applied, kind)
            }
        });
        let computed = ComputedFields::new(instance, schema_of(kind));
        Update { desired, kind, computed, configured, applied }
    }

    /// Mirrors `PlanResourceChange` in the provider's `manifest/provider/plan.go`.
    pub fn plan(&self, input: &PlanInput<'_>) -> PlannedChange {
        let Update { desired, kind, computed, .. } = self;
        let (object, live) = (&self.configured.sent, &input.live.body);
        let applied = LastApplied::new(self.applied.as_ref().map(|it| &it.sent), input.adopts);

        let mut diffs = self.diffs_from_live(input);
        let failures = plan_failures(computed, object, applied, *kind, live);
        if !failures.is_empty() {
            diffs.extend(failures);
            return PlannedChange { diffs, request: None };
        }
        if diffs.is_empty() && applied.may_equal(Some(object)) {
            return PlannedChange::default();
        }

        let body = request::body(computed, schema_of(*kind), object, applied, live);
        let (field_manager, force) = field_manager(&desired.instance);
        let request = UpdateRequest { verb: RequestVerb::Apply, field_manager, force, body };
        PlannedChange { diffs, request: Some(request) }
    }

    /// Returns the diffs of a plan against the object as it was last applied.
    pub fn diffs_from_applied(&self) -> Vec<FieldDiff> {
        match &self.applied {
            Some(Manifest { stored: applied @ Json::Map(_), .. }) => {
                self.field_diffs(LastApplied::Set(applied), applied)
            }
            _ => Vec::new(),
        }
    }

    fn diffs_from_live(&self, input: &PlanInput<'_>) -> Vec<FieldDiff> {
        let (instance, live) = (&self.desired.instance, &input.live.body);
        let applied = LastApplied::new(self.applied.as_ref().map(|it| &it.stored), input.adopts);
        let mut diffs = self.field_diffs(applied, live);
        diffs.retain(|diff| !may_be_ignored_edit(instance, diff));

        let co_ownership = CoOwnership::new(self.desired, input);
        for diff in &mut diffs {
            if diff.desired.is_some() || diff.effect == DiffEffect::Replace {
                continue;
            }
            let contradicts_plan = if diff.cause == DiffCause::Edited {
                co_ownership.keeps_any_of(diff) && !self.is_planned_as_unknown(diff)
            } else {
                survives_apply(&diff.live_path, self.kind, live, &field_manager(instance).0)
            };
            if contradicts_plan {
                diff.effect = DiffEffect::NotRemovable;
            }
        }
        diffs
    }

    /// `applied` must be in its stored form.
    fn field_diffs(&self, applied: LastApplied<'_>, live: &Json) -> Vec<FieldDiff> {
        let Update { kind, computed, configured, .. } = self;
        let options = DiffOptions {
            compares_whole_maps: true,
            skips: &|path, configured, applied| {
                is_server_set(path) || (computed.contains(path) && applied.may_equal(configured))
            },
        };
        let mut diffs =
            diff::field_diffs(&options, schema_of(*kind), &configured.stored, applied, live);

        // A computed field that changed is planned as unknown, so what others added to it does no
        // harm.
        diffs.retain(|diff| {
            diff.desired.is_some()
                || diff.cause == DiffCause::Edited
                || !computed.covers(&diff.path)
        });
        if kind.is_some_and(is_schemaless) {
            for diff in &mut diffs {
                diff.effect = DiffEffect::Replace;
            }
        }
        diffs
    }

    /// The provider plans a dropped property as unknown, so any result is right. A map or a list
    /// that is not computed must come back as it is written.
    fn is_planned_as_unknown(&self, removal: &FieldDiff) -> bool {
        let parent = removal.live_path.parent().and_then(|parent| self.kind?.schema.at(&parent));
        let is_emptied = non_null(self.configured.sent.at(&removal.path)).is_some();
        self.computed.covers(&removal.path)
            || matches!(Shape::of(parent), Shape::Struct(_)) && !is_emptied
    }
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
        if applied_field.may_equal(object.at(field))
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
