//! Pairs the configured blocks of one type with the live items, and compares each pair.

use kubetf_conversion::{entries, items_of, to_json};
use kubetf_hcl::Value;
use kubetf_hcl::value::ListKind;
use kubetf_kubernetes::Json;

use super::{Comparison, FieldPaths, FieldValues, effect};
use crate::ignore_changes;
use crate::planned_change::{DiffEffect, FieldDiff};
use crate::typed::hidden;
use crate::typed::nested::as_blocks;
use crate::typed::schema::{BlockSchema, Container, FieldFlag, FieldSchema};

/// The blocks of one type in the resource's body, the state and the live object.
struct BlockLists<'a> {
    field: &'a FieldSchema,
    block: &'a BlockSchema,
    paths: &'a FieldPaths,
    configured: &'a [Value],
    state: &'a [Json],
    /// These are the items that the provider reads, each with its index among all live items.
    live: Vec<(usize, &'a Json)>,
}

/// The blocks that are left to compare, as indexes into [`BlockLists::configured`] and
/// [`BlockLists::live`]. Those at the same position make a pair.
struct Unmatched {
    configured: Vec<usize>,
    live: Vec<usize>,
}

impl Comparison<'_> {
    pub(super) fn diff_blocks(
        &self,
        field: &FieldSchema,
        block: &BlockSchema,
        paths: &FieldPaths,
        values: FieldValues<'_>,
    ) -> Vec<FieldDiff> {
        let Some(configured) = comparable_blocks(field, values.configured) else {
            return Vec::new();
        };
        let live = items_of(values.live);
        let state = items_of(values.state);
        let mut lists = BlockLists { field, block, paths, configured, state, live: Vec::new() };

        // Mirrors `patchRbacRule` and `patchRbacSubject` in the provider's
        // `kubernetes/structures_rbac.go`.
        if field.has(FieldFlag::AddedByIndex) && live.is_empty() && !configured.is_empty() {
            let diff = self.new_diff(field, paths, None, lists.length_matches_state());
            return vec![FieldDiff { effect: DiffEffect::PatchFails, ..diff }];
        }

        for (index, item) in live.iter().enumerate() {
            if self.reads_item(&lists, index, item) {
                lists.live.push((index, item));
            }
        }
        let mut diffs = self.diff_lists(&lists, live.len());

        // The provider has not read what else is there, so it removes none of it. Mirrors
        // `flattenStatefulSetSpec` in the provider's `kubernetes/structures_stateful_set.go`.
        if field.has(FieldFlag::ReadIfWritten) && self.has_state && state.is_empty() {
            diffs.retain(|diff| diff.desired.is_some());
        }
        diffs
    }

    /// Whether the provider reads a live item into the state.
    fn reads_item(&self, lists: &BlockLists<'_>, index: usize, item: &Json) -> bool {
        let field = lists.field;
        // Mirrors `resourceKubernetesEnvRead` in the provider's
        // `kubernetes/resource_kubernetes_env.go`.
        if self.is_partial && field.name == "env" {
            return lists.may_configure(item) || self.owns(&lists.paths.live.index(index));
        }
        if hidden::is_hidden_item(field, item) && !lists.may_configure(item) {
            return false;
        }
        if field.has(FieldFlag::EmptyIsAbsent) {
            let mut properties = lists.block.fields.iter().filter_map(|member| member.api);
            return properties.any(|api| item.get(api).is_some());
        }
        true
    }

    /// `live_len` counts all live items, so it is the index at which the first new one lands.
    fn diff_lists(&self, lists: &BlockLists<'_>, live_len: usize) -> Vec<FieldDiff> {
        let Unmatched { configured, live } = self.unmatched(lists);
        let mut diffs = Vec::new();
        for (&index, &position) in configured.iter().zip(&live) {
            diffs.extend(self.diff_pair(lists, index, position));
        }
        if configured.len() == live.len() || self.ignores_length(lists) {
            return diffs;
        }

        for (offset, &index) in configured.iter().skip(live.len()).enumerate() {
            let paths = lists.item_paths(index, live_len + offset);
            diffs.push(self.new_diff(lists.field, &paths, None, lists.length_matches_state()));
        }
        for &position in live.iter().skip(configured.len()) {
            diffs.push(self.removed_item(lists, position));
        }
        diffs
    }

    /// Leaves out the blocks that have an equal partner at another position.
    ///
    /// Mirrors `schemaMap.diffSet` and `schemaMap.diffList` in the plugin SDK's
    /// `helper/schema/schema.go`.
    fn unmatched(&self, lists: &BlockLists<'_>) -> Unmatched {
        let all_configured = 0..lists.configured.len();
        let all_live = 0..lists.live.len();
        let mut configured: Vec<_> = all_configured.clone().collect();
        let mut live: Vec<_> = all_live.clone().collect();

        if lists.field.container == Some(Container::Set) {
            configured.retain(|&index| {
                !all_live.clone().any(|position| self.is_equal_pair(lists, index, position))
            });
            live.retain(|&position| {
                !all_configured.clone().any(|index| self.is_equal_pair(lists, index, position))
            });
        } else if !self.pairs_by_index
            && configured.len() != live.len()
            && !ignore_changes::overlaps(self.lifecycle, &lists.paths.argument.0)
        {
            // A plan pairs lists by index, so one item added in the middle changes all later ones.
            // That has one cause and should be one diff, so equal items at the end pair first.
            while let (Some(&index), Some(&position)) = (configured.last(), live.last())
                && self.is_equal_pair(lists, index, position)
            {
                configured.pop();
                live.pop();
            }
        }
        Unmatched { configured, live }
    }

    fn is_equal_pair(&self, lists: &BlockLists<'_>, index: usize, position: usize) -> bool {
        self.diff_pair(lists, index, position).is_empty()
    }

    /// Compares the configured block at `index` with the item at `position` in `lists.live`.
    fn diff_pair(&self, lists: &BlockLists<'_>, index: usize, position: usize) -> Vec<FieldDiff> {
        let (live_index, live) = lists.live[position];
        let values = FieldValues {
            configured: lists.configured.get(index),
            state: lists.state.get(index),
            live: Some(live),
        };
        self.diff_block(lists.block, &lists.item_paths(index, live_index), values)
    }

    fn removed_item(&self, lists: &BlockLists<'_>, position: usize) -> FieldDiff {
        let (live_index, live) = lists.live[position];
        let live_path = lists.item_paths(position, live_index).live;
        FieldDiff {
            path: lists.paths.desired.clone(),
            desired: None,
            live: Some(live.clone()),
            cause: self.cause(&live_path, lists.length_matches_state()),
            effect: effect::of_change(lists.field, None, Some(live), self.live),
            live_path,
        }
    }

    /// Terraform skips an ignored index that either side lacks. So an added or removed block is
    /// ignored only by a path that covers every index, even one that no list has.
    fn ignores_length(&self, lists: &BlockLists<'_>) -> bool {
        self.is_ignored(&lists.item_paths(usize::MAX, 0))
    }
}

impl BlockLists<'_> {
    fn item_paths(&self, index: usize, live_index: usize) -> FieldPaths {
        self.paths.item(self.field, index, live_index)
    }

    fn length_matches_state(&self) -> bool {
        self.state.len() == self.configured.len()
    }

    /// Whether a configured block has the name of this live item, or an unknown name.
    fn may_configure(&self, item: &Json) -> bool {
        let live_name = item.get("name").and_then(Json::as_str);
        let mut names = self.configured.iter().filter_map(|body| body.get("name"));
        names.any(|name| name.is_unknown() || name.as_str() == live_name)
    }
}

/// Returns the configured blocks that the API can hold, or `None` if the field is not compared.
fn comparable_blocks<'a>(field: &FieldSchema, value: Option<&'a Value>) -> Option<&'a [Value]> {
    let (kind, mut blocks) = value.and_then(as_blocks).unwrap_or((ListKind::Blocks, &[]));
    if !field.has(FieldFlag::ApiList) {
        blocks = &blocks[..blocks.len().min(1)];
    }
    let keeps_live = blocks.is_empty() && field.has(FieldFlag::Computed);
    if kind == ListKind::Open
        || keeps_live
        || blocks.iter().any(|body| is_never_read_back(field, body))
    {
        return None;
    }
    Some(blocks)
}

/// Such a block differs for ever. `quirks` reports that, with or without a live object.
fn is_never_read_back(field: &FieldSchema, body: &Value) -> bool {
    (field.has(FieldFlag::Spread) && count_inner_blocks(body) != 1)
        || (field.has(FieldFlag::EmptyIsAbsent) && entries(body).is_empty())
        || (field.has(FieldFlag::HidesNodeTolerations)
            && hidden::is_node_toleration(&to_json(body)))
}

fn count_inner_blocks(body: &Value) -> usize {
    entries(body).iter().filter_map(|member| member.value.as_items()).map(<[Value]>::len).sum()
}
