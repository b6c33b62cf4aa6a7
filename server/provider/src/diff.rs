//! A written object against the live one, field by field, and against what was last applied to tell
//! why they differ.

use kubetf_kubernetes::schema::ListType;
use kubetf_kubernetes::{FieldPath, Json, JsonMap, Schema, Step};

use crate::planned_change::{DiffCause, DiffEffect, FieldDiff};

/// A field as it was last applied.
#[derive(Clone, Copy)]
pub(crate) enum LastApplied<'a> {
    Unknown,
    Unset,
    Set(&'a Json),
}

impl<'a> LastApplied<'a> {
    pub(crate) fn of(node: Option<&'a Json>) -> LastApplied<'a> {
        node.map_or(LastApplied::Unset, LastApplied::Set)
    }

    pub(crate) fn step(self, step: &Step) -> LastApplied<'a> {
        self.find(|node| node.child(step))
    }

    fn find(self, below: impl FnOnce(&'a Json) -> Option<&'a Json>) -> LastApplied<'a> {
        match self {
            LastApplied::Set(node) => LastApplied::of(below(node)),
            other => other,
        }
    }

    fn is_set(self) -> bool {
        matches!(self, LastApplied::Set(node) if *node != Json::Null)
    }
}

pub(crate) struct DiffOptions<'a> {
    /// Whether a key that is only live counts, in a map that is written.
    pub whole_maps: bool,
    /// Whether to leave out the field, given its configured and its past value.
    pub skips: &'a dyn Fn(&FieldPath, Option<&Json>, LastApplied<'_>) -> bool,
}

pub(crate) fn field_diffs(
    rules: &DiffOptions<'_>,
    schema: Option<&Schema>,
    desired: &Json,
    past: LastApplied<'_>,
    live: &Json,
) -> Vec<FieldDiff> {
    let mut walk = Differ {
        rules,
        path: FieldPath::default(),
        live_path: FieldPath::default(),
        found: Vec::new(),
    };
    walk.field(schema, Some(desired), past, Some(live));
    walk.found
}

struct Differ<'a> {
    rules: &'a DiffOptions<'a>,
    path: FieldPath,
    live_path: FieldPath,
    found: Vec<FieldDiff>,
}

impl Differ<'_> {
    fn field(
        &mut self,
        schema: Option<&Schema>,
        desired: Option<&Json>,
        past: LastApplied<'_>,
        live: Option<&Json>,
    ) {
        if desired == live || (self.rules.skips)(&self.path, desired, past) {
            return;
        }
        match (
            desired.filter(|node| **node != Json::Null),
            live.filter(|node| **node != Json::Null),
        ) {
            (None, None) | (Some(Json::Unknown), _) => {}
            (Some(Json::Map(desired)), Some(Json::Map(live))) => {
                self.members(schema, desired, past, live)
            }
            (Some(Json::Map(desired)), None) if self.is_all_skipped(schema, desired, past) => {}
            (Some(whole @ Json::List(desired)), Some(Json::List(items))) => match schema {
                Some(schema) if schema.list_type == ListType::Map => {
                    self.keyed_items(schema, desired, past, items)
                }
                _ if desired.len() == items.len()
                    && desired.iter().all(|item| item.as_map().is_some()) =>
                {
                    for (index, (desired, live)) in desired.iter().zip(items.iter()).enumerate() {
                        let (step, schema) = (Step::Index(index), schema.and_then(Schema::items));
                        self.below(&step, &step, |walk| {
                            walk.field(schema, Some(desired), past.step(&step), Some(live))
                        });
                    }
                }
                _ if whole.is_known() && !is_same(whole, live) => {
                    self.differs(Some(whole), past, live)
                }
                _ => {}
            },
            (Some(desired), live) if is_same(desired, live) => {}
            (desired, live) => self.differs(desired, past, live),
        }
    }

    fn members(
        &mut self,
        schema: Option<&Schema>,
        desired: &JsonMap,
        past: LastApplied<'_>,
        live: &JsonMap,
    ) {
        let is_struct = schema.is_some_and(Schema::has_properties);
        for (key, value) in desired.entries().iter().filter(|(_, value)| *value != Json::Null) {
            let free_form = schema.filter(|schema| schema.is_free_form());
            let (step, member) = (
                Step::Key(key.clone()),
                schema.and_then(|schema| schema.member(key)).or(free_form),
            );
            if member.is_some()
                || !is_struct
                || schema.is_some_and(|schema| schema.preserve_unknown_fields)
            {
                self.below(&step, &step, |walk| {
                    walk.field(member, Some(value), past.step(&step), live.get(key))
                });
            }
        }
        let is_unset =
            |key: &str| !desired.open && desired.get(key).is_none_or(|value| *value == Json::Null);
        for (key, value) in live.entries().iter().filter(|(key, _)| is_unset(key)) {
            let step = Step::Key(key.clone());
            let past = past.step(&step);
            if past.is_set() || (self.rules.whole_maps && schema.is_some() && !is_struct) {
                self.below(&step, &step, |walk| walk.field(None, None, past, Some(value)));
            }
        }
    }

    /// An object that is absent live differs only if something in it does.
    fn is_all_skipped(
        &mut self,
        schema: Option<&Schema>,
        desired: &JsonMap,
        past: LastApplied<'_>,
    ) -> bool {
        let before = self.found.len();
        self.members(schema, desired, past, &JsonMap::default());
        let holds_nothing = self.found.split_off(before).is_empty();
        holds_nothing && (!desired.entries().is_empty() || !matches!(past, LastApplied::Unset))
    }

    fn keyed_items(
        &mut self,
        schema: &Schema,
        desired: &[Json],
        past: LastApplied<'_>,
        live: &[Json],
    ) {
        // An item whose key is unknown is the same entry as none, not even itself.
        if !desired.iter().all(|item| schema.is_same_item(item, item)) {
            return;
        }
        let mut unmatched: Vec<usize> = (0..live.len()).collect();
        let mut next = live.len();
        let past_of = |item: &Json| {
            past.find(|list| list.items().iter().find(|old| schema.is_same_item(item, old)))
        };
        for (index, item) in desired.iter().enumerate().filter(|(_, item)| **item != Json::Null) {
            let found = unmatched
                .iter()
                .position(|&at| schema.is_same_item(item, &live[at]))
                .map(|at| unmatched.remove(at));
            let at = found.unwrap_or(next);
            next += usize::from(found.is_none());
            self.below(&Step::Index(index), &Step::Index(at), |walk| {
                walk.field(schema.items(), Some(item), past_of(item), live.get(at));
            });
        }
        for at in unmatched {
            self.live_path.0.push(Step::Index(at));
            self.differs(None, past_of(&live[at]), Some(&live[at]));
            self.live_path.0.pop();
        }
    }

    fn below(&mut self, step: &Step, live_step: &Step, visit: impl FnOnce(&mut Self)) {
        self.path.0.push(step.clone());
        self.live_path.0.push(live_step.clone());
        visit(self);
        self.path.0.pop();
        self.live_path.0.pop();
    }

    fn differs(&mut self, desired: Option<&Json>, past: LastApplied<'_>, live: Option<&Json>) {
        let cause = match (past, desired) {
            (LastApplied::Unknown, _) => DiffCause::Unknown,
            (LastApplied::Set(was), Some(desired)) if is_same(desired, Some(was)) => {
                DiffCause::Drifted
            }
            (_, None) if !past.is_set() => DiffCause::Drifted,
            _ => DiffCause::Edited,
        };
        self.found.push(FieldDiff {
            path: self.path.clone(),
            live_path: self.live_path.clone(),
            desired: desired.map(Json::without_nulls),
            live: live.cloned(),
            cause,
            effect: DiffEffect::Update,
        });
    }
}

fn is_same(desired: &Json, live: Option<&Json>) -> bool {
    live.is_some_and(|live| {
        desired.equals(live) || desired.without_nulls().equals(&live.without_nulls())
    })
}
