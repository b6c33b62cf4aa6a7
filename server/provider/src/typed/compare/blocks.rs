//! Pairs the configured blocks of one type with the live items, and compares each pair.

use kubetf_hcl::Value;
use kubetf_hcl::value::ListKind;
use kubetf_kubernetes::Json;

use super::{Comparison, FieldPaths, FieldValues, effect};
use crate::planned_change::{DiffEffect, FieldDiff};
use crate::typed::arguments::blocks_in;
use crate::typed::hidden;
use crate::typed::quirks::{is_ignored, is_partly_ignored};
use crate::typed::schema::{BlockSchema, Container, FieldFlag, FieldSchema};

/// The blocks of one type.
struct BlockLists<'a> {
    field: &'a FieldSchema,
    block: &'a BlockSchema,
    trail: &'a FieldPaths,
    configured: &'a [Value],
    recorded: &'a [Json],
    /// The items that the provider reads, each with its index among all.
    live: Vec<(usize, &'a Json)>,
}

/// Indexes into [`Lists::configured`] and [`Lists::live`].
type Pair = (Option<usize>, Option<usize>);

impl Comparison<'_> {
    pub(super) fn blocks(
        &self,
        field: &FieldSchema,
        block: &BlockSchema,
        trail: &FieldPaths,
        sides: FieldValues<'_>,
    ) -> Vec<FieldDiff> {
        let (kind, mut configured) =
            sides.configured.and_then(blocks_in).unwrap_or((ListKind::Blocks, &[]));
        if !field.is(FieldFlag::ApiList) {
            configured = &configured[..configured.len().min(1)];
        }
        let keeps_live = configured.is_empty() && field.is(FieldFlag::Computed);
        if kind == ListKind::OpenBlocks
            || keeps_live
            || configured.iter().any(|item| is_never_read(field, item))
        {
            return Vec::new();
        }
        if field.is(FieldFlag::AddedByIndex)
            && items_of(sides.live).is_empty()
            && !configured.is_empty()
        {
            let as_recorded = items_of(sides.state).len() == configured.len();
            return vec![FieldDiff {
                effect: DiffEffect::PatchFails,
                ..self.difference(field, trail, None, as_recorded)
            }];
        }
        let live = items_of(sides.live).iter().enumerate();
        let live = live
            .filter(|(index, item)| self.reads(field, block, trail, configured, *index, item))
            .collect();
        let lists =
            BlockLists { field, block, trail, configured, recorded: items_of(sides.state), live };
        let mut next = items_of(sides.live).len();
        let compare = |pair| match pair {
            (Some(index), Some(live)) => self.pair(&lists, index, lists.live[live]),
            (Some(index), None) => {
                next += 1;
                self.added(&lists, index, next - 1).into_iter().collect()
            }
            (None, Some(live)) => self.removed(&lists, live).into_iter().collect(),
            (None, None) => Vec::new(),
        };
        let mut found: Vec<_> = self.pairs(&lists).into_iter().flat_map(compare).collect();
        if field.is(FieldFlag::ReadIfWritten) && self.has_state && lists.recorded.is_empty() {
            // The provider has not read what else is there, so it removes none of it.
            found.retain(|difference| difference.desired.is_some());
        }
        found
    }

    fn reads(
        &self,
        field: &FieldSchema,
        block: &BlockSchema,
        trail: &FieldPaths,
        configured: &[Value],
        index: usize,
        item: &Json,
    ) -> bool {
        let name = item.get("name").and_then(Json::as_str);
        let names_it = |body: &Value| {
            body.get("name").is_some_and(|it| it.is_unknown() || it.as_str() == name)
        };
        if self.is_part && field.name == "env" {
            return configured.iter().any(names_it) || self.owns(&trail.live_path.index(index));
        }
        let is_empty = || {
            block.fields.iter().filter_map(|member| member.api).all(|api| item.get(api).is_none())
        };
        let is_hidden = hidden::is_hidden_item(field, item) && !configured.iter().any(names_it);
        !(is_hidden || field.is(FieldFlag::EmptyIsAbsent) && is_empty())
    }

    /// A plan pairs lists by position, so that one item added in the middle changes all the later
    /// ones. That is one cause, so the equal items at the end are paired first.
    fn pairs(&self, lists: &BlockLists<'_>) -> Vec<Pair> {
        let is_equal =
            |index: usize, live: usize| self.pair(lists, index, lists.live[live]).is_empty();
        let (mut left, mut right): (Vec<_>, Vec<_>) =
            ((0..lists.configured.len()).collect(), (0..lists.live.len()).collect());
        if lists.field.container == Some(Container::Set) {
            let mut all = right.clone();
            left.retain(|&index| !all.iter().any(|&live| is_equal(index, live)));
            all.retain(|&live| !(0..lists.configured.len()).any(|index| is_equal(index, live)));
            right = all;
        } else if !self.by_position
            && left.len() != right.len()
            && !is_partly_ignored(self.lifecycle, &lists.trail.argument.0)
        {
            while left.last().zip(right.last()).is_some_and(|(&index, &live)| is_equal(index, live))
            {
                left.pop();
                right.pop();
            }
        }
        (0..left.len().max(right.len()))
            .map(|at| (left.get(at).copied(), right.get(at).copied()))
            .collect()
    }

    fn pair(
        &self,
        lists: &BlockLists<'_>,
        index: usize,
        (live_index, live): (usize, &Json),
    ) -> Vec<FieldDiff> {
        let sides = FieldValues {
            configured: lists.configured.get(index),
            state: lists.recorded.get(index),
            live: Some(live),
        };
        self.block(lists.block, &lists.item(index, live_index), sides)
    }

    fn added(&self, lists: &BlockLists<'_>, index: usize, live_index: usize) -> Option<FieldDiff> {
        let trail = lists.item(index, live_index);
        let difference = self.difference(lists.field, &trail, None, lists.is_as_recorded());
        self.compares_length(lists).then_some(difference)
    }

    fn removed(&self, lists: &BlockLists<'_>, position: usize) -> Option<FieldDiff> {
        let (live_index, live) = lists.live[position];
        let trail = lists.item(position, live_index);
        self.compares_length(lists).then(|| FieldDiff {
            path: lists.trail.path.clone(),
            desired: None,
            live: Some(live.clone()),
            cause: self.cause(&trail.live_path, lists.is_as_recorded()),
            effect: effect::of(lists.field, None, Some(live), self.live),
            live_path: trail.live_path,
        })
    }

    /// Terraform passes over an ignored index that either side lacks, so only a path to every item
    /// counts.
    fn compares_length(&self, lists: &BlockLists<'_>) -> bool {
        !is_ignored(self.lifecycle, &lists.item(usize::MAX, 0).argument.0)
    }
}

impl BlockLists<'_> {
    fn item(&self, index: usize, live_index: usize) -> FieldPaths {
        let mut trail = self.trail.clone();
        if self.field.container.is_some() {
            trail.argument = trail.argument.index(index);
        }
        if self.field.is(FieldFlag::ApiList) {
            (trail.path, trail.live_path) =
                (trail.path.index(index), trail.live_path.index(live_index));
        }
        trail
    }

    fn is_as_recorded(&self) -> bool {
        self.recorded.len() == self.configured.len()
    }
}

/// Such a block differs for ever, which is reported with or without a live object.
fn is_never_read(field: &FieldSchema, item: &Value) -> bool {
    let members = item.as_object().map(|item| item.entries()).unwrap_or_default();
    let inner = || {
        members
            .iter()
            .filter_map(|member| member.value.as_items())
            .map(<[Value]>::len)
            .sum::<usize>()
    };
    field.is(FieldFlag::Spread) && inner() != 1
        || field.is(FieldFlag::EmptyIsAbsent) && members.is_empty()
        || field.is(FieldFlag::HidesNodeTolerations)
            && hidden::is_node_toleration(&crate::convert::to_json(item))
}

/// An object stands for a list of one.
pub(in crate::typed) fn items_of(node: Option<&Json>) -> &[Json] {
    match node {
        Some(object @ Json::Map(_)) => std::slice::from_ref(object),
        Some(list) => list.items(),
        None => &[],
    }
}
