//! The configured body against the live object, argument by argument, as the provider compares them
//! in a plan.

pub(super) mod blocks;
mod effect;

use kubetf_hcl::evaluation::{Lifecycle, Provider};
use kubetf_hcl::{Data, Value};
use kubetf_kubernetes::{FieldPath, Json, Step, ownership};

use super::quirks::{is_ignored, is_partly_ignored};
use super::schema::{BlockSchema, Container, FieldFlag, FieldSchema};
use super::{hidden, wire};
use crate::convert::to_json;
use crate::planned_change::{DiffCause, FieldDiff};

pub(super) struct Comparison<'a> {
    pub lifecycle: &'a Lifecycle,
    pub provider: Option<&'a Provider>,
    pub desired: &'a Json,
    pub live: &'a Json,
    pub manager: &'a str,
    /// The resource reads only what it configures or its manager owns.
    pub is_part: bool,
    /// Releases before 2.25 hid the same keys in a template's metadata as in an object's own.
    pub hides_in_templates: bool,
    pub has_state: bool,
    /// Pairs the items of every list by their index, as the provider does, and not so as to show
    /// the fewest changes.
    pub by_position: bool,
}

/// One field in the body, the desired object and the live one.
#[derive(Clone, Default)]
pub(super) struct FieldPaths {
    pub argument: FieldPath,
    pub path: FieldPath,
    pub live_path: FieldPath,
}

impl FieldPaths {
    fn key(&self, key: &str) -> FieldPaths {
        FieldPaths {
            argument: self.argument.key(key),
            path: self.path.key(key),
            live_path: self.live_path.key(key),
        }
    }

    fn field(&self, field: &FieldSchema) -> FieldPaths {
        let below = field.api.map_or_else(|| self.clone(), |api| self.key(api));
        FieldPaths { argument: self.argument.key(field.name), ..below }
    }
}

/// One field or block, three times.
#[derive(Clone, Copy)]
pub(super) struct FieldValues<'a> {
    pub configured: Option<&'a Value>,
    pub state: Option<&'a Json>,
    pub live: Option<&'a Json>,
}

impl Comparison<'_> {
    pub(super) fn block(
        &self,
        block: &BlockSchema,
        trail: &FieldPaths,
        sides: FieldValues<'_>,
    ) -> Vec<FieldDiff> {
        let Some(body) = sides.configured.filter(|body| body.as_object().is_some()) else {
            return Vec::new();
        };
        let mut found = Vec::new();
        for field in
            block.fields.iter().filter(|field| is_compared(block, field, trail, body, sides.state))
        {
            let below = FieldValues {
                configured: body.get(field.name),
                state: sides.state.and_then(|recorded| recorded.get(field.name)),
                live: field
                    .api
                    .map_or(sides.live, |api| sides.live?.get(api))
                    .filter(|live| **live != Json::Null),
            };
            if below.configured.is_none() && below.live.is_none() && field.default.is_none() {
                continue;
            }
            let shared = block
                .fields
                .iter()
                .find(|other| other.is(FieldFlag::OwnKeys) && other.api == field.api);
            let in_shared = |key: &str| {
                let configured = |other: &FieldSchema| {
                    body.get(other.name)
                        .is_some_and(|map| map.is_unknown() || map.get(key).is_some())
                };
                let recorded = |other: &FieldSchema| {
                    sides.state.and_then(|recorded| recorded.get(other.name)?.get(key)).is_some()
                };
                shared.is_some_and(|other| configured(other) || recorded(other))
            };
            found.extend(self.field(field, &trail.field(field), below, &|key| {
                in_shared(key) == field.is(FieldFlag::OwnKeys)
            }));
        }
        found
    }

    /// `reads` tells which keys of a live map are this field's.
    pub(super) fn field(
        &self,
        field: &FieldSchema,
        trail: &FieldPaths,
        sides: FieldValues<'_>,
        reads: &dyn Fn(&str) -> bool,
    ) -> Vec<FieldDiff> {
        if is_ignored(self.lifecycle, &trail.argument.0)
            || sides.configured.is_some_and(Value::is_unknown)
        {
            return Vec::new();
        }
        match (field.nested(), field.container) {
            (Some(block), _) => self.blocks(field, block, trail, sides),
            (None, Some(Container::Map)) => self.map(field, trail, sides, reads),
            (None, _) => self.whole(field, trail, sides).into_iter().collect(),
        }
    }

    /// A scalar, or a list of them.
    fn whole(
        &self,
        field: &FieldSchema,
        trail: &FieldPaths,
        sides: FieldValues<'_>,
    ) -> Option<FieldDiff> {
        let default = field.default.as_ref().map(|default| wire::to_api(field, default));
        let configured =
            sides.configured.map(|value| wire::to_api(field, &to_json(value))).or(default.clone());
        let is_unset = configured.as_ref().is_none_or(|value| value.as_str() == Some(""));
        let is_known = configured.as_ref().is_none_or(Json::is_known);
        if is_unset && field.is(FieldFlag::Computed)
            || !is_known
            || is_partly_ignored(self.lifecycle, &trail.argument.0)
        {
            return None;
        }
        let live = sides.live.or(default.as_ref().filter(|_| field.is(FieldFlag::AbsentIsDefault)));
        let recorded = sides.state.map(|recorded| wire::to_api(field, recorded));
        let agrees = |other: Option<&Json>| {
            let set = |node: &&Json| !wire::is_zero(field, node);
            match (configured.as_ref().filter(set), other.filter(set)) {
                (Some(a), Some(b)) if field.container == Some(Container::Set) => {
                    a.items().iter().all(|it| b.items().contains(it))
                        && b.items().iter().all(|it| a.items().contains(it))
                }
                (Some(a), Some(b)) => wire::is_equal(field, a, b),
                (a, b) => a == b,
            }
        };
        (!agrees(live))
            .then(|| self.difference(field, trail, sides.live, agrees(recorded.as_ref())))
    }

    fn map(
        &self,
        field: &FieldSchema,
        trail: &FieldPaths,
        sides: FieldValues<'_>,
        reads: &dyn Fn(&str) -> bool,
    ) -> Vec<FieldDiff> {
        let (members, open) = match sides.configured.map(|value| &value.data) {
            Some(Data::Object(map)) => (map.entries(), map.is_open),
            _ => (&[][..], false),
        };
        if sides.configured.is_none() && field.is(FieldFlag::Computed) {
            return Vec::new();
        }
        let recorded = |key: &str| Some(wire::to_api(field, sides.state?.get(key)?));
        let is_compared = |key: &str| !hidden::is_job_label(field, key);
        let mut found = Vec::new();
        for member in
            members.iter().filter(|member| !member.value.is_unknown() && is_compared(&member.key))
        {
            let configured = wire::to_api(field, &to_json(&member.value));
            let agrees = |other: Option<&Json>| {
                other.is_some_and(|other| wire::is_equal(field, &configured, other))
            };
            let live = sides.live.and_then(|live| live.get(&member.key));
            if !agrees(live) {
                found.push((member.key.clone(), live, agrees(recorded(&member.key).as_ref())));
            }
        }
        let extra = sides.live.filter(|_| !open).map(Json::entries).unwrap_or_default().iter();
        for (key, live) in
            extra.filter(|(key, _)| sides.configured.is_none_or(|map| map.get(key).is_none()))
        {
            let was_recorded = recorded(key).is_some();
            if is_compared(key)
                && reads(key)
                && (was_recorded || !self.hides_key(field, trail, key))
            {
                found.push((key.clone(), Some(live), !was_recorded));
            }
        }
        let found =
            found.into_iter().map(|(key, live, as_recorded)| (trail.key(&key), live, as_recorded));
        let found = found.filter(|(trail, ..)| !is_ignored(self.lifecycle, &trail.argument.0));
        found
            .map(|(trail, live, as_recorded)| self.difference(field, &trail, live, as_recorded))
            .collect()
    }

    fn hides_key(&self, field: &FieldSchema, trail: &FieldPaths, key: &str) -> bool {
        match trail.path.0.as_slice() {
            _ if self.is_part => !self.owns(&trail.live_path.key(key)),
            [above @ .., Step::Key(parent), _] if parent == "metadata" => {
                (above.is_empty() || self.hides_in_templates)
                    && hidden::is_unmanaged_key(field, key, self.provider)
            }
            _ => false,
        }
    }

    fn owns(&self, live_path: &FieldPath) -> bool {
        ownership::managers(self.live, live_path).iter().any(|manager| manager.name == self.manager)
    }

    /// `as_recorded` says that the state holds what is configured.
    fn difference(
        &self,
        field: &FieldSchema,
        trail: &FieldPaths,
        live: Option<&Json>,
        as_recorded: bool,
    ) -> FieldDiff {
        let desired = self.desired.at(&trail.path);
        FieldDiff {
            path: trail.path.clone(),
            live_path: trail.live_path.clone(),
            desired: desired.cloned(),
            live: live.cloned(),
            cause: self.cause(
                &trail.live_path,
                as_recorded && !self.is_as_it_was_left(&trail.live_path, desired),
            ),
            effect: effect::of(field, desired, live, self.live),
        }
    }

    fn cause(&self, live_path: &FieldPath, as_recorded: bool) -> DiffCause {
        match self.has_state {
            false => DiffCause::Unknown,
            true if as_recorded || self.was_taken(live_path) => DiffCause::Drifted,
            true => DiffCause::Edited,
        }
    }

    /// A failed update leaves its values in the state, where they look like drift. Nobody else has
    /// the live field then.
    fn is_as_it_was_left(&self, live_path: &FieldPath, desired: Option<&Json>) -> bool {
        let owners = ownership::managers(self.live, live_path);
        let is_own = !self.is_part
            && !owners.is_empty()
            && owners.iter().all(|owner| owner.name == self.manager);
        // To take a member out of a collection, or to reorder a list, changes no field's manager.
        let is_scalar = self
            .live
            .at(live_path)
            .is_some_and(|live| !matches!(live, Json::Map(_) | Json::List(_)));
        let has_moved = |depth: usize| {
            let mut items =
                self.live.at(&live_path.prefix(depth)).map_or(&[][..], Json::items).iter();
            items.any(|item| item.at(&FieldPath(live_path.0[depth + 1..].to_vec())) == desired)
        };
        is_own && is_scalar && !(0..live_path.0.len()).any(has_moved)
    }

    /// A refresh writes drift into the state, where it looks like an edit. The field's managers
    /// still show that someone else changed it after Terraform last wrote the object.
    fn was_taken(&self, live_path: &FieldPath) -> bool {
        let everyone = ownership::managers(self.live, &FieldPath::default());
        let Some(own) = everyone.iter().find(|manager| manager.name == self.manager) else {
            return false;
        };
        let owners = ownership::managers(self.live, live_path);
        let is_later = |other: &ownership::FieldManager| {
            other.name != own.name && (other.time.is_none() || other.time >= own.time)
        };
        !owners.is_empty() && owners.iter().all(is_later)
    }
}

fn is_compared(
    block: &BlockSchema,
    field: &FieldSchema,
    trail: &FieldPaths,
    body: &Value,
    recorded: Option<&Json>,
) -> bool {
    let is_written = body.get(field.name).is_some();
    // Another name or namespace is another object.
    let names_it = matches!(field.name, "name" | "namespace")
        && trail.path.0 == [Step::Key("metadata".into())];
    // A state without the attribute was written by a release that has no such argument.
    let is_too_new = || recorded.is_some_and(|recorded| recorded.get(field.name).is_none());
    // The server fills the place of a block that is never sent, and that block is the fault.
    let is_dropped = |other: &FieldSchema| {
        other.is(FieldFlag::NeverSent) && other.is_block() && body.get(other.name).is_some()
    };
    let may_be_written =
        || body.as_object().is_some_and(|body| body.is_open) || block.fields.iter().any(is_dropped);
    let is_write_only = |other: &FieldSchema| {
        other.api == field.api
            && other.sent_if.is_some()
            && wire::is_sent(other, body) != Some(false)
    };
    let is_readable = match is_written {
        true => wire::is_sent(field, body) == Some(true),
        false => !may_be_written() && !is_too_new() && !field.is(FieldFlag::ReadIfWritten),
    };
    (field.api.is_some() || field.is(FieldFlag::Inline))
        && is_readable
        && !names_it
        && !field.is(FieldFlag::NeverRead)
        && !field.is(FieldFlag::NeverRefreshed)
        && !(field.is(FieldFlag::Sensitive)
            && (field.sent_if.is_some() || block.fields.iter().any(is_write_only)))
}
