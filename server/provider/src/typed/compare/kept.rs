//! Finds the values that no plan takes away, though the configuration has dropped or emptied them.
//!
//! The plugin SDK leaves a computed field alone while it is unset or empty. Mirrors
//! `schemaMap.finalizeDiff` in its `helper/schema/schema.go`.

use kubetf_conversion::{entries, items_of};
use kubetf_hcl::Value;
use kubetf_hcl::value::ListKind;
use kubetf_kubernetes::{FieldPath, Json, Step};

use super::{Comparison, FieldPaths, FieldValues, is_compared, reads_key};
use crate::ignore_changes;
use crate::planned_change::{DiffCause, DiffEffect, FieldDiff};
use crate::typed::nested::as_blocks;
use crate::typed::schema::{BlockSchema, Container, FieldFlag, FieldSchema};
use crate::typed::{server_defaults, wire};

impl Comparison<'_> {
    /// The `desired` of each diff is a value that would take the kept one away, if there is any.
    pub(in crate::typed) fn kept_in_block(
        &self,
        block: &BlockSchema,
        paths: &FieldPaths,
        values: FieldValues<'_>,
        kept: &mut Vec<FieldDiff>,
    ) {
        let (Some(body), Some(parent)) = (values.configured, values.live) else { return };
        for field in &block.fields {
            let member = values.field(field);
            // Such a change is planned once, and is then in the state but not in the cluster.
            if field.has(FieldFlag::NeverRefreshed) && field.has(FieldFlag::UpdateIgnored) {
                let diffs = self.diff_field(field, &paths.field(field), member, &|_| true);
                kept.extend(diffs.into_iter().map(|diff| FieldDiff { desired: None, ..diff }));
            }
            let Some(live) = member.live else { continue };
            if field.has(FieldFlag::ReadOnly)
                || !is_compared(block, field, paths, body, values.state)
            {
                continue;
            }
            let paths = paths.field(field);
            if !is_unset(field, member.configured) {
                self.kept_in_field(field, &paths, member, kept);
            } else if field.has(FieldFlag::Computed) {
                let live = without_keys(live, |key| !reads_key(block, field, values, key));
                kept.extend(self.dropped(field, &paths, live, parent));
            }
        }
    }

    fn kept_in_field(
        &self,
        field: &FieldSchema,
        paths: &FieldPaths,
        values: FieldValues<'_>,
        kept: &mut Vec<FieldDiff>,
    ) {
        let Some(configured) = values.configured else { return };
        let Some(block) = field.nested() else {
            for member in entries(configured) {
                let live = values.live.and_then(|map| map.get(&member.key));
                if let Some(live) = live.filter(|live| is_emptied(field, &member.value, live)) {
                    kept.extend(self.kept(&paths.key(&member.key), live.clone(), None));
                }
            }
            return;
        };

        // Where blocks come or go, it is not known which is which.
        let (live, state) = (items_of(values.live), items_of(values.state));
        let Some((ListKind::Blocks, bodies)) = as_blocks(configured) else { return };
        if bodies.len() != live.len() || field.container == Some(Container::Set) {
            return;
        }
        for (index, (body, item)) in bodies.iter().zip(live).enumerate() {
            let values =
                FieldValues { configured: Some(body), state: state.get(index), live: Some(item) };
            self.kept_in_block(block, &paths.item(field, index, index), values, kept);
        }
    }

    /// A value counts as dropped only if the provider has written it, and it is no default.
    fn dropped(
        &self,
        field: &FieldSchema,
        paths: &FieldPaths,
        live: Json,
        parent: &Json,
    ) -> Option<FieldDiff> {
        let own = if field.container == Some(Container::Map) {
            let is_foreign = |key: &str| !self.owns(&paths.live.key(key));
            without_keys(&live, is_foreign)
        } else if self.owns_any_of(&paths.live, &live) {
            live
        } else {
            return None;
        };
        let name = paths.live.0.last().and_then(Step::as_key)?;
        if wire::is_zero(field, &own) || server_defaults::explains(name, &own, parent, self.live) {
            return None;
        }
        self.kept(paths, own, server_defaults::reset(name, parent, self.live))
    }

    fn owns_any_of(&self, path: &FieldPath, value: &Json) -> bool {
        let mut items = value.items().iter().enumerate();
        match value {
            Json::Map(_) if !value.entries().is_empty() => value
                .entries()
                .iter()
                .any(|(key, member)| self.owns_any_of(&path.key(key.clone()), member)),
            _ => self.owns(path) || items.any(|(index, _)| self.owns(&path.index(index))),
        }
    }

    fn kept(&self, paths: &FieldPaths, live: Json, reset: Option<Json>) -> Option<FieldDiff> {
        (!ignore_changes::overlaps(self.lifecycle, &paths.argument.0)).then(|| FieldDiff {
            path: paths.desired.clone(),
            live_path: paths.live.clone(),
            desired: reset,
            live: Some(live),
            cause: DiffCause::Edited,
            effect: DiffEffect::Kept,
        })
    }
}

/// Whether a member of a map is set to the empty string, which is never planned.
pub(super) fn is_emptied(field: &FieldSchema, configured: &Value, live: &Json) -> bool {
    field.has(FieldFlag::Computed) && configured.as_str() == Some("") && live.as_str() != Some("")
}

fn is_unset(field: &FieldSchema, configured: Option<&Value>) -> bool {
    configured.is_none_or(|value| {
        value.as_str() == Some("")
            || field.is_block() && matches!(as_blocks(value), Some((ListKind::Blocks, [])))
    })
}

/// Any value but a map is returned as it is.
fn without_keys(value: &Json, is_left_out: impl Fn(&str) -> bool) -> Json {
    if value.as_map().is_none() {
        return value.clone();
    }
    Json::Map(value.entries().iter().filter(|(key, _)| !is_left_out(key)).cloned().collect())
}
