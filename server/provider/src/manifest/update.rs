//! What the provider plans and sends for an object that is live. It sends the live value of every
//! field that the manifest leaves unset, so it conflicts, and fails, where a bare server-side apply
//! would not.

use kubetf_hcl::evaluation::TraversalStep as IgnoredStep;
use kubetf_hcl::{Instance, Value};
use kubetf_kubernetes::snapshot::RequestVerb;
use kubetf_kubernetes::{
    ApiResource, FieldPath, Json, JsonMap, LiveObject, Schema, Step, ownership,
};

use super::collections::fill_null_objects;
use super::computed::{ComputedFields, shape_mismatch};
use super::shape::{Shape, coerce};
use super::{field_manager, is_schemaless, schema, traversal};
use crate::convert::child;
use crate::desired::{DesiredObject, PreparedObject};
use crate::diff::{self, DiffOptions, LastApplied};
use crate::family::PlanInput;
use crate::planned_change::{DiffCause, DiffEffect, FieldDiff, PlannedChange, UpdateRequest};
use crate::state::InstanceState;
use crate::untyped::{as_stored, is_server_set};

pub(crate) fn forecast(
    desired: &DesiredObject,
    prepared: &PreparedObject,
    update: &PlanInput<'_>,
) -> PlannedChange {
    let (kind, live) = (update.kind, update.live);
    let applied = update.state.and_then(|recorded| applied(prepared, recorded, kind));
    let object = match &applied {
        Some(applied) if *applied != Json::Null => {
            keep_ignored(&desired.instance, &prepared.object, applied)
        }
        _ => prepared.object.clone(),
    };
    let past = match &applied {
        Some(applied) => LastApplied::Set(applied),
        None if update.adopts => LastApplied::Unset,
        None => LastApplied::Unknown,
    };
    let computed = ComputedFields::of(&desired.instance, schema(kind));
    let (name, force) = field_manager(&desired.instance);

    let mut differences = differences(&computed, &object, past, kind, live);
    differences.retain(|difference| !is_unknowably_ignored(&desired.instance, difference));
    let replaces = kind.is_some_and(is_schemaless);
    for difference in &mut differences {
        difference.effect = match difference.desired {
            _ if replaces => DiffEffect::Replace,
            None if difference.cause != DiffCause::Edited
                && survives_apply(difference, kind, live, &name) =>
            {
                DiffEffect::NotRemovable
            }
            _ => DiffEffect::Update,
        };
    }
    let reshaped = reshaped(&computed, &object, past, kind, live);
    if !reshaped.is_empty() {
        // The plan fails, so nothing is sent.
        differences.extend(reshaped);
        return PlannedChange { diffs: differences, request: None };
    }
    let is_edited = !matches!(past, LastApplied::Unknown) && applied.as_ref() != Some(&object);
    let request = (is_edited || !differences.is_empty()).then(|| {
        let mut body = RequestBuilder { computed: &computed, path: FieldPath::default() };
        let body =
            body.field(schema(kind), Some(&object), past, Some(&live.body)).unwrap_or_default();
        UpdateRequest {
            verb: RequestVerb::Apply,
            field_manager: name,
            force,
            body: body.without_nulls(),
        }
    });
    PlannedChange { diffs: differences, request }
}

/// Null after an import.
pub(crate) fn applied(
    prepared: &PreparedObject,
    recorded: &InstanceState,
    kind: Option<&ApiResource>,
) -> Option<Json> {
    Some(fill_null_objects(
        coerce(recorded.attributes.get("manifest")?, schema(kind)),
        &prepared.null_objects,
    ))
}

/// The provider does not see that `stringData` ends up in `data`.
fn comparable(object: &Json, kind: Option<&ApiResource>) -> Json {
    let is_secret = kind.is_some_and(|kind| kind.gvk.is("", "Secret"));
    as_stored(
        &if is_secret {
            object.with_field(&[Step::Key("stringData".into())], None)
        } else {
            object.clone()
        },
        kind,
    )
}

fn differences(
    computed: &ComputedFields,
    object: &Json,
    past: LastApplied<'_>,
    kind: Option<&ApiResource>,
    live: &LiveObject,
) -> Vec<FieldDiff> {
    let stored_past = match past {
        LastApplied::Set(applied) => Some(comparable(applied, kind)),
        _ => None,
    };
    let skips = |path: &FieldPath, now: Option<&Json>, past: LastApplied<'_>| {
        is_server_set(path) || (computed.names(path) && is_unchanged(now, past))
    };
    let rules = DiffOptions { whole_maps: true, skips: &skips };
    let past = stored_past.as_ref().map_or(past, LastApplied::Set);
    let mut found =
        diff::field_diffs(&rules, schema(kind), &comparable(object, kind), past, &live.body);
    // A computed field that changed is planned as unknown, so what others added to it does no harm.
    found.retain(|difference| {
        difference.desired.is_some()
            || difference.cause == DiffCause::Edited
            || !computed.covers(&difference.path)
    });
    found
}

/// The provider plans the live value of an unchanged computed field, in the type of the configured
/// one.
fn reshaped(
    computed: &ComputedFields,
    object: &Json,
    past: LastApplied<'_>,
    kind: Option<&ApiResource>,
    live: &LiveObject,
) -> Vec<FieldDiff> {
    let mut found = Vec::new();
    for field in computed.paths().iter().filter(|field| !field.0.is_empty()) {
        let before = field.0.iter().fold(past, LastApplied::step);
        if !is_unchanged(object.at(field), before) {
            continue;
        }
        if let Some(path) = shape_mismatch(field, object, &live.body, kind) {
            found.push(FieldDiff {
                desired: object.at(&path).cloned(),
                live: live.body.at(&path).cloned(),
                live_path: path.clone(),
                path,
                cause: if matches!(past, LastApplied::Unknown) {
                    DiffCause::Unknown
                } else {
                    DiffCause::Drifted
                },
                effect: DiffEffect::PlanFails,
            });
        }
    }
    found
}

fn is_unchanged(now: Option<&Json>, past: LastApplied<'_>) -> bool {
    match past {
        LastApplied::Unknown => true,
        LastApplied::Unset => now.is_none(),
        LastApplied::Set(was) => now == Some(was),
    }
}

pub(crate) fn ignored_paths(instance: &Instance) -> impl Iterator<Item = FieldPath> {
    instance.lifecycle.ignore_changes.iter().filter_map(|steps| match steps.split_first() {
        None => Some(FieldPath::default()),
        Some((IgnoredStep::Attribute(name), rest)) if name == "manifest" => {
            let path = traversal::field_path(rest);
            let parent = path.parent().filter(|_| matches!(rest.last(), Some(IgnoredStep::Key(_))));
            // Terraform drops a last `["key"]` that is not a map's, and ignores all of the object.
            let is_object = |parent: &FieldPath| {
                let value = instance
                    .body
                    .get("manifest")
                    .and_then(|it| parent.0.iter().try_fold(it, child));
                value.and_then(Value::as_object).is_some_and(|object| !object.is_map)
            };
            Some(parent.filter(is_object).unwrap_or(path))
        }
        Some(_) => None,
    })
}

/// `ignore_changes` makes Terraform plan with the value that it last applied. It does not hide the
/// live one.
fn keep_ignored(instance: &Instance, object: &Json, applied: &Json) -> Json {
    ignored_paths(instance)
        .fold(object.clone(), |object, path| object.with_field(&path.0, applied.at(&path).cloned()))
}

fn is_unknowably_ignored(instance: &Instance, difference: &FieldDiff) -> bool {
    difference.cause == DiffCause::Unknown
        && ignored_paths(instance).any(|path| difference.path.starts_with(&path))
}

/// Whether server-side apply leaves a field in place when it is not sent.
fn survives_apply(
    difference: &FieldDiff,
    kind: Option<&ApiResource>,
    live: &LiveObject,
    manager: &str,
) -> bool {
    let path = &difference.live_path;
    let is_atomic = |length: usize| {
        let enclosing = schema(kind).and_then(|schema| schema.at(&path.prefix(length)));
        enclosing.is_some_and(|schema| {
            schema.atomic || (schema.items().is_some() && schema.list_type == Default::default())
        })
    };
    let managers = ownership::managers(&live.body, path);
    !(0..path.0.len()).any(is_atomic)
        && (managers.is_empty() || managers.iter().any(|other| other.name != manager))
}

struct RequestBuilder<'a> {
    computed: &'a ComputedFields,
    path: FieldPath,
}

impl RequestBuilder<'_> {
    fn field(
        &mut self,
        schema: Option<&Schema>,
        now: Option<&Json>,
        past: LastApplied<'_>,
        live: Option<&Json>,
    ) -> Option<Json> {
        let set = now.filter(|node| **node != Json::Null);
        if self.computed.names(&self.path) && set.is_some() && is_unchanged(now, past) {
            return live.cloned();
        }
        match (Shape::of(schema), set) {
            (Shape::Struct(schema), None | Some(Json::Map(_))) => {
                self.members(schema, set, past, live)
            }
            (Shape::List(schema), Some(Json::List(items))) => {
                let items = items.iter().enumerate().filter_map(|(index, item)| {
                    // By index, not by key: an inserted item inherits what the server gave the one
                    // before it.
                    self.below(Step::Index(index), Some(schema), Some(item), past, live)
                });
                Some(Json::List(items.collect()))
            }
            (_, Some(_)) => set.cloned(),
            (_, None) if matches!(past, LastApplied::Set(_)) || is_server_set(&self.path) => None,
            (_, None) => live.cloned(),
        }
    }

    fn members(
        &mut self,
        schema: &Schema,
        set: Option<&Json>,
        past: LastApplied<'_>,
        live: Option<&Json>,
    ) -> Option<Json> {
        let keys = set.into_iter().chain(live).flat_map(Json::entries).map(|(key, _)| key);
        let mut keys: Vec<_> =
            keys.filter(|key| !self.path.0.is_empty() || *key != "status").collect();
        keys.sort();
        keys.dedup();
        let members = keys.into_iter().filter_map(|key| {
            let now = set.and_then(|set| set.get(key));
            Some((
                key.clone(),
                self.below(Step::Key(key.clone()), Some(schema.property(key)?), now, past, live)?,
            ))
        });
        let members = members
            .collect::<JsonMap>()
            .with_open(set.and_then(Json::as_map).is_some_and(|map| map.open));
        (set.is_some() || !members.entries().is_empty()).then_some(Json::Map(members))
    }

    fn below(
        &mut self,
        step: Step,
        schema: Option<&Schema>,
        now: Option<&Json>,
        past: LastApplied<'_>,
        live: Option<&Json>,
    ) -> Option<Json> {
        let (past, live) = (past.step(&step), live.and_then(|live| live.child(&step)));
        self.path.0.push(step);
        let sent = self.field(schema, now, past, live);
        self.path.0.pop();
        sent
    }
}
