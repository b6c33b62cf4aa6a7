//! Compares the configured body with the live object, argument by argument, as a plan does after
//! the provider has read that object into the state.

mod blocks;
mod cause;
mod effect;
mod kept;

use kubetf_conversion::{entries, is_closed_object, non_null, to_json};
use kubetf_hcl::Value;
use kubetf_hcl::evaluation::{Lifecycle, Provider};
use kubetf_kubernetes::{FieldPath, Json, Step, ownership};

use super::schema::{BlockSchema, Container, FieldFlag, FieldSchema};
use super::{hidden, wire};
use crate::ignore_changes;
use crate::planned_change::FieldDiff;

pub(super) struct Comparison<'a> {
    pub lifecycle: &'a Lifecycle,
    pub provider: Option<&'a Provider>,
    pub desired: &'a Json,
    pub live: &'a Json,
    pub field_manager: &'a str,
    /// The resource reads only the fields that it configures or that its manager owns.
    pub is_partial: bool,
    /// Releases before 2.25 hid the same keys in a template's metadata as in an object's own.
    pub hides_in_templates: bool,
    pub has_state: bool,
    /// The items of every list are paired by index, as the provider does. Otherwise they are paired
    /// so as to show the fewest changes.
    pub pairs_by_index: bool,
}

/// The paths of one field in the resource's body, the desired object and the live object.
#[derive(Clone, Default)]
pub(super) struct FieldPaths {
    pub argument: FieldPath,
    pub desired: FieldPath,
    pub live: FieldPath,
}

impl FieldPaths {
    fn key(&self, key: &str) -> FieldPaths {
        FieldPaths {
            argument: self.argument.key(key),
            desired: self.desired.key(key),
            live: self.live.key(key),
        }
    }

    fn item(&self, field: &FieldSchema, index: usize, live_index: usize) -> FieldPaths {
        let mut paths = self.clone();
        if field.container.is_some() {
            paths.argument = paths.argument.index(index);
        }
        if field.has(FieldFlag::ApiList) {
            paths.desired = paths.desired.index(index);
            paths.live = paths.live.index(live_index);
        }
        paths
    }

    pub(super) fn field(&self, field: &FieldSchema) -> FieldPaths {
        let argument = self.argument.key(field.name);
        match field.api {
            Some(api) => {
                FieldPaths { argument, desired: self.desired.key(api), live: self.live.key(api) }
            }
            None => FieldPaths { argument, desired: self.desired.clone(), live: self.live.clone() },
        }
    }
}

/// The values of one field or block in the resource's body, the state and the live object.
#[derive(Clone, Copy)]
pub(super) struct FieldValues<'a> {
    pub configured: Option<&'a Value>,
    pub state: Option<&'a Json>,
    pub live: Option<&'a Json>,
}

impl<'a> FieldValues<'a> {
    pub(super) fn field(self, field: &FieldSchema) -> FieldValues<'a> {
        let live = match field.api {
            Some(api) => self.live.and_then(|live| live.get(api)),
            None => self.live,
        };
        FieldValues {
            configured: self.configured.and_then(|body| body.get(field.name)),
            state: self.state.and_then(|state| state.get(field.name)),
            live: non_null(live),
        }
    }
}

impl Comparison<'_> {
    pub(super) fn diff_block(
        &self,
        block: &BlockSchema,
        paths: &FieldPaths,
        values: FieldValues<'_>,
    ) -> Vec<FieldDiff> {
        let Some(body) = values.configured.filter(|body| body.as_object().is_some()) else {
            return Vec::new();
        };
        let mut diffs = Vec::new();
        for field in &block.fields {
            if !is_compared(block, field, paths, body, values.state) {
                continue;
            }
            let member = values.field(field);
            if member.configured.is_none() && member.live.is_none() && field.default.is_none() {
                continue;
            }
            diffs.extend(self.diff_field(field, &paths.field(field), member, &|key| {
                reads_key(block, field, values, key)
            }));
        }
        diffs
    }

    /// `reads_key` tells which keys of a live map belong to this field.
    pub(super) fn diff_field(
        &self,
        field: &FieldSchema,
        paths: &FieldPaths,
        values: FieldValues<'_>,
        reads_key: &dyn Fn(&str) -> bool,
    ) -> Vec<FieldDiff> {
        if self.is_ignored(paths) || values.configured.is_some_and(Value::is_unknown) {
            return Vec::new();
        }
        match (field.nested(), field.container) {
            (Some(block), _) => self.diff_blocks(field, block, paths, values),
            (None, Some(Container::Map)) => self.diff_map(field, paths, values, reads_key),
            (None, _) => Vec::from_iter(self.diff_value(field, paths, values)),
        }
    }

    /// Compares a scalar, or a list of scalars as a whole. Mirrors `schemaMap.diffString` in the
    /// plugin SDK's `helper/schema/schema.go`.
    fn diff_value(
        &self,
        field: &FieldSchema,
        paths: &FieldPaths,
        values: FieldValues<'_>,
    ) -> Option<FieldDiff> {
        let default = wire::default_in_api(field);
        let written = values.configured.map(|value| wire::to_api(field, &to_json(value)));
        let configured = written.as_ref().or(default.as_ref());
        let is_unset = configured.is_none_or(|value| value.as_str() == Some(""));
        if (is_unset && field.has(FieldFlag::Computed))
            || configured.is_some_and(|value| !value.is_known())
            || ignore_changes::overlaps(self.lifecycle, &paths.argument.0)
        {
            return None;
        }

        let live = match values.live {
            None if field.has(FieldFlag::AbsentIsDefault) => default.as_ref(),
            live => live,
        };
        if is_equivalent(field, configured, live) {
            return None;
        }
        let in_state = values.state.map(|value| wire::to_api(field, value));
        let matches_state = is_equivalent(field, configured, in_state.as_ref());
        Some(self.new_diff(field, paths, values.live, matches_state))
    }

    /// Mirrors `schemaMap.diffMap` in the plugin SDK's `helper/schema/schema.go`.
    fn diff_map(
        &self,
        field: &FieldSchema,
        paths: &FieldPaths,
        values: FieldValues<'_>,
        reads_key: &dyn Fn(&str) -> bool,
    ) -> Vec<FieldDiff> {
        if values.configured.is_none() && field.has(FieldFlag::Computed) {
            return Vec::new();
        }

        let mut diffs = Vec::new();
        for member in values.configured.map_or(&[][..], entries) {
            let key = member.key.as_str();
            if member.value.is_unknown() || hidden::is_job_label(field, key) {
                continue;
            }
            let configured = wire::to_api(field, &to_json(&member.value));
            let live = values.live.and_then(|map| map.get(key));
            if live.is_some_and(|live| {
                wire::is_equal(field, &configured, live)
                    || kept::is_emptied(field, &member.value, live)
            }) {
                continue;
            }
            let matches_state = values.state.and_then(|map| map.get(key)).is_some_and(|in_state| {
                wire::is_equal(field, &configured, &wire::to_api(field, in_state))
            });
            diffs.extend(self.diff_key(field, &paths.key(key), live, matches_state));
        }

        // A map with unknown keys may configure any of the live ones.
        let configured = values.configured.and_then(Value::as_object);
        if configured.is_some_and(|map| map.is_open) {
            return diffs;
        }
        for (key, live) in values.live.map_or(&[][..], Json::entries) {
            let is_configured = configured.is_some_and(|map| map.entry(key).is_some());
            if is_configured || hidden::is_job_label(field, key) || !reads_key(key) {
                continue;
            }
            let is_in_state = values.state.is_some_and(|map| map.get(key).is_some());
            if is_in_state || !self.hides_key(field, paths, key) {
                diffs.extend(self.diff_key(field, &paths.key(key), Some(live), !is_in_state));
            }
        }
        diffs
    }

    /// Makes the diff for one key of a map, unless `ignore_changes` covers it.
    fn diff_key(
        &self,
        field: &FieldSchema,
        paths: &FieldPaths,
        live: Option<&Json>,
        matches_state: bool,
    ) -> Option<FieldDiff> {
        if self.is_ignored(paths) {
            return None;
        }
        Some(self.new_diff(field, paths, live, matches_state))
    }

    /// Whether the provider leaves a live key out of the state while it is not configured.
    fn hides_key(&self, field: &FieldSchema, paths: &FieldPaths, key: &str) -> bool {
        // Mirrors `resourceKubernetesLabelsRead` in the provider's
        // `kubernetes/resource_kubernetes_labels.go`, and its like for the other partial types.
        if self.is_partial {
            return !self.owns(&paths.live.key(key));
        }
        match paths.desired.0.as_slice() {
            [template @ .., Step::Key(parent), _] if parent == "metadata" => {
                (template.is_empty() || self.hides_in_templates)
                    && hidden::is_unmanaged_key(field, key, self.provider)
            }
            _ => false,
        }
    }

    fn is_ignored(&self, paths: &FieldPaths) -> bool {
        ignore_changes::covers(self.lifecycle, &paths.argument.0)
    }

    fn owns(&self, live_path: &FieldPath) -> bool {
        let managers = ownership::managers(self.live, live_path);
        managers.iter().any(|manager| manager.name == self.field_manager)
    }

    /// `matches_state` says that the state holds what is configured.
    fn new_diff(
        &self,
        field: &FieldSchema,
        paths: &FieldPaths,
        live: Option<&Json>,
        matches_state: bool,
    ) -> FieldDiff {
        let desired = self.desired.at(&paths.desired);
        let was_applied = matches_state && !self.follows_failed_update(&paths.live, desired);
        FieldDiff {
            path: paths.desired.clone(),
            live_path: paths.live.clone(),
            desired: desired.cloned(),
            live: live.cloned(),
            cause: self.cause(&paths.live, was_applied),
            effect: effect::of_change(field, desired, live, self.live),
        }
    }
}

/// Whether two values in the API's form are the same to the provider, for which a zero is no value.
fn is_equivalent(field: &FieldSchema, a: Option<&Json>, b: Option<&Json>) -> bool {
    let a = a.filter(|value| !wire::is_zero(field, value));
    let b = b.filter(|value| !wire::is_zero(field, value));
    match (a, b) {
        (Some(a), Some(b)) if field.container == Some(Container::Set) => {
            a.items().iter().all(|item| b.items().contains(item))
                && b.items().iter().all(|item| a.items().contains(item))
        }
        (Some(a), Some(b)) => wire::is_equal(field, a, b),
        _ => a.is_none() && b.is_none(),
    }
}

/// Whether the provider reads a key of a live map into this field. `values` are those of the block.
///
/// A Secret's `binary_data` and `data` share one map. The first reads the keys that it has in the
/// configuration or the state, and the second reads the rest. Mirrors
/// `resourceKubernetesSecretV1Read` in the provider's
/// `kubernetes/resource_kubernetes_secret_v1.go`.
fn reads_key(block: &BlockSchema, field: &FieldSchema, values: FieldValues<'_>, key: &str) -> bool {
    let mut fields = block.fields.iter();
    let Some(owner) = fields.find(|other| other.has(FieldFlag::OwnKeys) && other.api == field.api)
    else {
        return true;
    };
    let FieldValues { configured, state, .. } = values.field(owner);
    let is_owned = configured.is_some_and(|map| map.is_unknown() || map.get(key).is_some())
        || state.is_some_and(|map| map.get(key).is_some());
    is_owned == field.has(FieldFlag::OwnKeys)
}

/// `paths`, `body` and `state` are those of the block.
fn is_compared(
    block: &BlockSchema,
    field: &FieldSchema,
    paths: &FieldPaths,
    body: &Value,
    state: Option<&Json>,
) -> bool {
    if !field.is_in_api() || field.has(FieldFlag::NeverRead) || field.has(FieldFlag::NeverRefreshed)
    {
        return false;
    }
    // An object with another name or namespace is another object.
    if matches!(field.name, "name" | "namespace")
        && paths.desired.0 == [Step::Key("metadata".into())]
    {
        return false;
    }
    if field.has(FieldFlag::Sensitive) && may_be_write_only(block, field, body) {
        return false;
    }
    if body.get(field.name).is_some() {
        return wire::is_sent(field, body) == Some(true);
    }

    // A state without the attribute was written by a release that has no such argument.
    let is_too_new = state.is_some_and(|state| state.get(field.name).is_none());
    let was_written = state
        .and_then(|state| state.get(field.name))
        .is_some_and(|blocks| !blocks.items().is_empty());
    is_closed_object(body)
        && !is_too_new
        && (!field.has(FieldFlag::ReadIfWritten) || was_written)
        && !has_never_sent_block(block, body)
}

/// The provider reads none of a Secret's data while some of it is write-only.
fn may_be_write_only(block: &BlockSchema, field: &FieldSchema, body: &Value) -> bool {
    field.sent_if.is_some()
        || block.fields.iter().any(|other| {
            other.api == field.api
                && other.sent_if.is_some()
                && wire::is_sent(other, body) != Some(false)
        })
}

/// The server puts a default in place of a block that is never sent. That block has a finding of
/// its own, so the default needs none.
fn has_never_sent_block(block: &BlockSchema, body: &Value) -> bool {
    block.fields.iter().any(|field| {
        field.has(FieldFlag::NeverSent) && field.is_block() && body.get(field.name).is_some()
    })
}
