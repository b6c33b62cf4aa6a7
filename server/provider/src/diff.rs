//! Compares a desired object with the live one, field by field. The object as it was last applied
//! tells why a field differs.

use kubetf_conversion::non_null;
use kubetf_kubernetes::schema::ListType;
use kubetf_kubernetes::{FieldPath, Json, JsonMap, Schema, Step};
use smol_str::SmolStr;

use crate::planned_change::{DiffCause, DiffEffect, FieldDiff};

/// A field as it was last applied.
#[derive(Clone, Copy)]
pub(crate) enum LastApplied<'a> {
    Unknown,
    Unset,
    Set(&'a Json),
}

impl<'a> LastApplied<'a> {
    /// Takes the whole object from the state. Nothing has been applied to an object that this apply
    /// adopts.
    pub(crate) fn new(object: Option<&'a Json>, adopts: bool) -> LastApplied<'a> {
        match object {
            Some(object) => LastApplied::Set(object),
            None if adopts => LastApplied::Unset,
            None => LastApplied::Unknown,
        }
    }

    pub(crate) fn child(self, step: &Step) -> LastApplied<'a> {
        self.and_then(|value| value.child(step))
    }

    /// Whether the configured value equals the applied one. Without the state, this is assumed.
    pub(crate) fn may_equal(self, configured: Option<&Json>) -> bool {
        match self {
            LastApplied::Unknown => true,
            LastApplied::Unset => configured.is_none(),
            LastApplied::Set(applied) => configured == Some(applied),
        }
    }

    fn and_then(self, select: impl FnOnce(&'a Json) -> Option<&'a Json>) -> LastApplied<'a> {
        match self {
            LastApplied::Set(value) => select(value).map_or(LastApplied::Unset, LastApplied::Set),
            other => other,
        }
    }

    /// Returns the item of a keyed list that has the same keys as `item`.
    fn same_item(self, list_schema: &Schema, item: &Json) -> LastApplied<'a> {
        self.and_then(|list| list.items().iter().find(|old| list_schema.is_same_item(item, old)))
    }

    fn entries(self) -> &'a [(SmolStr, Json)] {
        match self {
            LastApplied::Set(value) => value.entries(),
            LastApplied::Unknown | LastApplied::Unset => &[],
        }
    }

    fn has_value(self) -> bool {
        matches!(self, LastApplied::Set(value) if !value.is_null())
    }
}

pub(crate) struct DiffOptions<'a> {
    /// A key that is only live is a diff, if the map around it is configured.
    pub compares_whole_maps: bool,
    /// Tells whether to leave a field out, given its desired and its last applied value.
    pub skips: &'a dyn Fn(&FieldPath, Option<&Json>, LastApplied<'_>) -> bool,
}

pub(crate) fn field_diffs(
    options: &DiffOptions<'_>,
    schema: Option<&Schema>,
    desired: &Json,
    applied: LastApplied<'_>,
    live: &Json,
) -> Vec<FieldDiff> {
    let mut differ = Differ {
        options,
        path: FieldPath::default(),
        live_path: FieldPath::default(),
        diffs: Vec::new(),
    };
    differ.diff_field(schema, Some(desired), applied, Some(live));
    differ.diffs
}

struct Differ<'a> {
    options: &'a DiffOptions<'a>,
    path: FieldPath,
    live_path: FieldPath,
    diffs: Vec<FieldDiff>,
}

impl Differ<'_> {
    fn diff_field(
        &mut self,
        schema: Option<&Schema>,
        desired: Option<&Json>,
        applied: LastApplied<'_>,
        live: Option<&Json>,
    ) {
        if desired != live {
            self.diff_unequal(schema, desired, applied, live);
        }
    }

    fn diff_unequal(
        &mut self,
        schema: Option<&Schema>,
        desired: Option<&Json>,
        applied: LastApplied<'_>,
        live: Option<&Json>,
    ) {
        if (self.options.skips)(&self.path, desired, applied) {
            return;
        }
        match (non_null(desired), non_null(live)) {
            (None, None) | (Some(Json::Unknown), _) => {}
            (Some(Json::Map(desired)), Some(Json::Map(live))) => {
                self.diff_members(schema, desired, applied, live);
            }
            (Some(Json::Map(desired)), None) if self.may_be_absent(schema, desired, applied) => {}
            (Some(desired @ Json::List(_)), Some(live @ Json::List(_))) => {
                self.diff_list(schema, desired, applied, live);
            }
            (Some(desired), Some(live)) if is_equal(desired, live) => {}
            (desired, live) => self.push_diff(desired, applied, live),
        }
    }

    fn diff_members(
        &mut self,
        schema: Option<&Schema>,
        desired: &JsonMap,
        applied: LastApplied<'_>,
        live: &JsonMap,
    ) {
        let is_struct = schema.is_some_and(Schema::has_properties);
        let keeps_undeclared =
            !is_struct || schema.is_some_and(|schema| schema.preserve_unknown_fields);
        let free_form = schema.filter(|schema| schema.is_free_form());
        for (key, value) in desired.entries() {
            let live = live.get(key);
            if value.is_null() || live == Some(value) {
                continue;
            }
            let member_schema = schema.and_then(|schema| schema.member(key)).or(free_form);
            if member_schema.is_none() && !keeps_undeclared {
                continue;
            }
            let step = Step::Key(key.clone());
            self.within(&step, &step, |differ| {
                differ.diff_unequal(member_schema, Some(value), applied.child(&step), live);
            });
        }

        if desired.open {
            return;
        }
        let is_whole_map = self.options.compares_whole_maps && schema.is_some() && !is_struct;
        // Of a struct's many live members, only those that were applied can have been dropped.
        let candidates = if is_whole_map { live.entries() } else { applied.entries() };
        for (key, candidate) in candidates {
            if candidate.is_null() || non_null(desired.get(key)).is_some() {
                continue;
            }
            let step = Step::Key(key.clone());
            self.within(&step, &step, |differ| {
                differ.diff_field(None, None, applied.child(&step), live.get(key));
            });
        }
    }

    /// Whether it makes no diff that the live object lacks this map. That holds if all of its
    /// members are skipped, or if it is empty and not newly written.
    fn may_be_absent(
        &mut self,
        schema: Option<&Schema>,
        desired: &JsonMap,
        applied: LastApplied<'_>,
    ) -> bool {
        let count_before = self.diffs.len();
        self.diff_members(schema, desired, applied, &JsonMap::default());
        let has_differing_member = self.diffs.len() > count_before;
        self.diffs.truncate(count_before);

        let is_new_and_empty =
            desired.entries().is_empty() && matches!(applied, LastApplied::Unset);
        !has_differing_member && !is_new_and_empty
    }

    fn diff_list(
        &mut self,
        schema: Option<&Schema>,
        desired: &Json,
        applied: LastApplied<'_>,
        live: &Json,
    ) {
        if let Some(schema) = schema
            && schema.list_type == ListType::Map
        {
            self.diff_keyed_items(schema, desired.items(), applied, live.items());
            return;
        }

        let pairs_by_index = desired.items().len() == live.items().len()
            && desired.items().iter().all(|item| item.as_map().is_some());
        if pairs_by_index {
            let item_schema = schema.and_then(Schema::items);
            for (index, (desired, live)) in desired.items().iter().zip(live.items()).enumerate() {
                let step = Step::Index(index);
                self.within(&step, &step, |differ| {
                    differ.diff_field(item_schema, Some(desired), applied.child(&step), Some(live));
                });
            }
        } else if desired.is_known() && !is_equal(desired, live) {
            self.push_diff(Some(desired), applied, Some(live));
        }
    }

    fn diff_keyed_items(
        &mut self,
        schema: &Schema,
        desired: &[Json],
        applied: LastApplied<'_>,
        live: &[Json],
    ) {
        // An item with an unknown key matches no item, not even itself, so nothing can be paired.
        if !desired.iter().all(|item| schema.is_same_item(item, item)) {
            return;
        }

        let mut unmatched: Vec<usize> = (0..live.len()).collect();
        let mut new_len = live.len();
        for (index, item) in desired.iter().enumerate() {
            if item.is_null() {
                continue;
            }
            let position = unmatched
                .iter()
                .position(|&live_index| schema.is_same_item(item, &live[live_index]));
            let live_index = match position {
                Some(position) => unmatched.remove(position),
                None => {
                    new_len += 1;
                    new_len - 1
                }
            };
            self.within(&Step::Index(index), &Step::Index(live_index), |differ| {
                let applied = applied.same_item(schema, item);
                differ.diff_field(schema.items(), Some(item), applied, live.get(live_index));
            });
        }

        for live_index in unmatched {
            let item = &live[live_index];
            self.live_path.0.push(Step::Index(live_index));
            self.push_diff(None, applied.same_item(schema, item), Some(item));
            self.live_path.0.pop();
        }
    }

    fn within(&mut self, step: &Step, live_step: &Step, visit: impl FnOnce(&mut Self)) {
        self.path.0.push(step.clone());
        self.live_path.0.push(live_step.clone());
        visit(self);
        self.path.0.pop();
        self.live_path.0.pop();
    }

    fn push_diff(&mut self, desired: Option<&Json>, applied: LastApplied<'_>, live: Option<&Json>) {
        let cause = match (applied, desired) {
            (LastApplied::Unknown, _) => DiffCause::Unknown,
            (LastApplied::Set(applied), Some(desired)) if is_equal(desired, applied) => {
                DiffCause::Drifted
            }
            (_, None) if !applied.has_value() => DiffCause::Drifted,
            _ => DiffCause::Edited,
        };
        self.diffs.push(FieldDiff {
            path: self.path.clone(),
            live_path: self.live_path.clone(),
            desired: desired.map(Json::without_nulls),
            live: live.cloned(),
            cause,
            effect: DiffEffect::Update,
        });
    }
}

/// A null member counts as an absent one. The first test spares the copies in the common case.
fn is_equal(desired: &Json, other: &Json) -> bool {
    desired.equals(other) || desired.without_nulls().equals(&other.without_nulls())
}
