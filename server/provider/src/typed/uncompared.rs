//! The arguments of a typed resource that cannot be compared, and whether a change to each replaces
//! the object.

use kubetf_hcl::value::ListKind;
use kubetf_hcl::{Instance, Value};
use kubetf_kubernetes::{FieldPath, Json};

use super::arguments::{self, blocks_in};
use super::quirks::is_ignored;
use super::schema::{BlockSchema, Container, FieldFlag, FieldSchema};
use super::{partial, resource_of};
use crate::desired::{DesiredObject, Family};
use crate::state::InstanceState;
use crate::uncompared::{UncomparedField, reason};

pub(crate) fn uncompared(
    desired: &DesiredObject,
    recorded: Option<&InstanceState>,
) -> Vec<UncomparedField> {
    let instance = &desired.instance;
    let Some(resource) = resource_of(instance) else { return Vec::new() };
    let (body, _) = arguments::read(resource, instance, desired.provider_version);
    let is_immutable =
        recorded.is_some_and(|it| it.attributes.get("immutable") == Some(&Json::Bool(true)));
    let mut walk = UncomparedCollector {
        instance,
        is_part: desired.family == Family::Partial,
        is_immutable,
        found: Vec::new(),
    };
    walk.block(resource.block(), &body, &FieldPath::default(), &FieldPath::default());

    // What is left is in the `for_each` of a `dynamic` block.
    let is_in_argument = |span| is_in_content(&instance.block.body, span);
    for assumption in
        instance.assumptions.iter().filter(|it| !it.span.is_nowhere() && !is_in_argument(it.span))
    {
        let reason = assumption.reason.clone().into();
        walk.found.push(UncomparedField {
            path: FieldPath::default(),
            reason,
            replaces: may_replace(resource.block()),
        });
    }
    walk.found
}

fn is_in_content(body: &kubetf_hcl::ast::Body, span: kubetf_hcl::Span) -> bool {
    let mut arguments = body.attributes.iter().filter(|argument| argument.name.text != "for_each");
    arguments.any(|argument| argument.value.span.contains(span))
        || body.blocks.iter().any(|block| is_in_content(&block.body, span))
}

struct UncomparedCollector<'a> {
    instance: &'a Instance,
    is_part: bool,
    is_immutable: bool,
    found: Vec<UncomparedField>,
}

impl UncomparedCollector<'_> {
    /// `argument` is the block's place in the body, and `path` its place in the API.
    fn block(&mut self, block: &BlockSchema, body: &Value, argument: &FieldPath, path: &FieldPath) {
        let Some(object) = body.as_object() else {
            return self.add_unsure(body, path, may_replace(block));
        };
        if object.is_open {
            let reason = "some of its arguments cannot be read".into();
            self.found.push(UncomparedField {
                path: path.clone(),
                reason,
                replaces: may_replace(block),
            });
        }
        for entry in object.entries() {
            let Some(field) = block.field(&entry.key) else { continue };
            let place = if self.is_part && argument.0.is_empty() {
                partial::api_path(field, body)
            } else {
                None
            };
            let path = place
                .unwrap_or_else(|| field.api.map_or_else(|| path.clone(), |api| path.key(api)));
            let argument = argument.key(field.name);
            // Write-only data is sent only when its revision changes.
            let is_write_only = field.is(FieldFlag::Sensitive) && field.sent_if.is_some();
            if is_write_only || is_ignored(&self.instance.lifecycle, &argument.0) {
                continue;
            }
            match (field.nested(), blocks_in(&entry.value)) {
                (Some(nested), Some((ListKind::Blocks, items))) => {
                    self.blocks(field, nested, items, &argument, &path)
                }
                (Some(nested), _) => self.add_unsure(
                    &entry.value,
                    &path,
                    field.is(FieldFlag::Replaces) || may_replace(nested),
                ),
                (None, _) => self.argument(field, entry, &argument, path),
            }
        }
    }

    fn blocks(
        &mut self,
        field: &FieldSchema,
        block: &BlockSchema,
        items: &[Value],
        argument: &FieldPath,
        path: &FieldPath,
    ) {
        for (index, item) in items.iter().enumerate() {
            let argument =
                if field.container.is_some() { argument.index(index) } else { argument.clone() };
            let path = if field.is(FieldFlag::ApiList) { path.index(index) } else { path.clone() };
            self.block(block, item, &argument, &path);
        }
    }

    fn argument(
        &mut self,
        field: &FieldSchema,
        entry: &kubetf_hcl::Entry,
        argument: &FieldPath,
        mut path: FieldPath,
    ) {
        let mut value = &entry.value;
        if let Some(map) =
            value.as_object().filter(|map| field.container == Some(Container::Map) && !map.is_open)
        {
            let lifecycle = &self.instance.lifecycle;
            let mut members = map
                .entries()
                .iter()
                .filter(|it| !is_ignored(lifecycle, &argument.key(it.key.clone()).0));
            match members.find(|member| !member.value.is_wholly_known()) {
                Some(member) => {
                    value = &member.value;
                    path = path.key(member.key.clone());
                }
                None if !value.is_wholly_known() => return,
                None => {}
            }
        }
        let Some(reason) = reason(self.instance, value, entry.value_span) else { return };
        let replaces = field.is(FieldFlag::Replaces)
            || field.is(FieldFlag::ReplacesIfImmutable) && self.is_immutable
            // On a size that is known only after apply, the plan fails and replaces nothing.
            || field.is(FieldFlag::ReplacesIfSmaller) && !reason.is_after_apply;
        self.found.push(UncomparedField { path, reason, replaces });
    }

    /// For blocks that are unknown as a whole, of which Terraform may know more.
    fn add_unsure(&mut self, value: &Value, path: &FieldPath, replaces: bool) {
        if let Some(reason) = value.unknown_reason() {
            self.found.push(UncomparedField {
                path: path.clone(),
                reason: reason.text.into(),
                replaces,
            });
        }
    }
}

fn may_replace(block: &BlockSchema) -> bool {
    block
        .fields
        .iter()
        .any(|field| field.is(FieldFlag::Replaces) || field.nested().is_some_and(may_replace))
}
