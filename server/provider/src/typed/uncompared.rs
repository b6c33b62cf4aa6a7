//! Finds the arguments of a typed resource that cannot be compared, and tells whether a change to
//! each replaces the object.

use kubetf_conversion::{entries, is_closed_object};
use kubetf_hcl::ast::Body;
use kubetf_hcl::value::ListKind;
use kubetf_hcl::{Entry, Instance, Span, Value};
use kubetf_kubernetes::{FieldPath, Json};

use super::nested::as_blocks;
use super::schema::{BlockSchema, Container, FieldFlag, FieldSchema};
use super::{arguments, partial, resource_of};
use crate::desired::{DesiredObject, Family};
use crate::ignore_changes;
use crate::state::InstanceState;
use crate::uncompared::{UncomparedField, why_uncompared};

pub(crate) fn uncompared_fields(
    desired: &DesiredObject,
    state: Option<&InstanceState>,
) -> Vec<UncomparedField> {
    let instance = &desired.instance;
    let Some(resource) = resource_of(instance) else { return Vec::new() };
    let (body, _) = arguments::read(resource, instance, desired.provider_version);
    let is_immutable =
        state.is_some_and(|state| state.attributes.get("immutable") == Some(&Json::Bool(true)));
    let mut collector = UncomparedCollector {
        instance,
        is_partial: desired.family == Family::Partial,
        is_immutable,
        fields: Vec::new(),
    };
    let root = FieldPath::default();
    collector.visit_block(resource.block(), &body, &root, &root);

    // An assumption that is in no argument is in the `for_each` of a `dynamic` block.
    let mut fields = collector.fields;
    for assumption in &instance.assumptions {
        if !assumption.span.is_nowhere() && !is_in_argument(&instance.block.body, assumption.span) {
            fields.push(UncomparedField {
                path: FieldPath::default(),
                reason: assumption.reason.clone().into(),
                replaces: may_replace(resource.block()),
            });
        }
    }
    fields
}

fn is_in_argument(body: &Body, span: Span) -> bool {
    let mut arguments = body.attributes.iter().filter(|argument| argument.name.text != "for_each");
    arguments.any(|argument| argument.value.span.contains(span))
        || body.blocks.iter().any(|block| is_in_argument(&block.body, span))
}

/// In its methods, `argument` is the current path in the resource's body, and `path` is the same
/// place in the API.
struct UncomparedCollector<'a> {
    instance: &'a Instance,
    is_partial: bool,
    is_immutable: bool,
    fields: Vec<UncomparedField>,
}

impl UncomparedCollector<'_> {
    fn visit_block(
        &mut self,
        block: &BlockSchema,
        body: &Value,
        argument: &FieldPath,
        path: &FieldPath,
    ) {
        let Some(object) = body.as_object() else {
            self.add_unknown_blocks(body, path, may_replace(block));
            return;
        };
        if object.is_open {
            self.fields.push(UncomparedField {
                path: path.clone(),
                reason: "some of its arguments cannot be read".into(),
                replaces: may_replace(block),
            });
        }

        for entry in object.entries() {
            let Some(field) = block.field(&entry.key) else { continue };
            let path = if self.is_partial
                && argument.0.is_empty()
                && let Some(path) = partial::api_path(field, body)
            {
                path
            } else {
                field.api.map_or_else(|| path.clone(), |api| path.key(api))
            };
            self.visit_field(field, entry, &argument.key(field.name), path);
        }
    }

    fn visit_field(
        &mut self,
        field: &FieldSchema,
        entry: &Entry,
        argument: &FieldPath,
        path: FieldPath,
    ) {
        // Write-only data is sent only when its revision changes.
        let is_write_only = field.has(FieldFlag::Sensitive) && field.sent_if.is_some();
        if is_write_only || self.is_ignored(argument) {
            return;
        }
        let Some(block) = field.nested() else {
            self.visit_argument(field, entry, argument, path);
            return;
        };
        let Some((ListKind::Blocks, bodies)) = as_blocks(&entry.value) else {
            let replaces = field.has(FieldFlag::Replaces) || may_replace(block);
            self.add_unknown_blocks(&entry.value, &path, replaces);
            return;
        };

        for (index, body) in bodies.iter().enumerate() {
            let argument =
                if field.container.is_some() { argument.index(index) } else { argument.clone() };
            let path = if field.has(FieldFlag::ApiList) { path.index(index) } else { path.clone() };
            self.visit_block(block, body, &argument, &path);
        }
    }

    fn visit_argument(
        &mut self,
        field: &FieldSchema,
        entry: &Entry,
        argument: &FieldPath,
        mut path: FieldPath,
    ) {
        let mut value = &entry.value;
        // In a map, the first unknown member that is not ignored stands for all.
        if field.container == Some(Container::Map)
            && is_closed_object(value)
            && !value.is_wholly_known()
        {
            let unknown = entries(value).iter().find(|member| {
                !member.value.is_wholly_known()
                    && !self.is_ignored(&argument.key(member.key.clone()))
            });
            let Some(member) = unknown else { return };
            value = &member.value;
            path = path.key(member.key.clone());
        }

        let Some(reason) = why_uncompared(self.instance, value, entry.value_span) else { return };
        // On a size that is known only after apply, the plan fails and replaces nothing.
        let may_shrink = field.has(FieldFlag::ReplacesIfSmaller) && !reason.is_after_apply;
        let replaces = field.has(FieldFlag::Replaces)
            || (field.has(FieldFlag::ReplacesIfImmutable) && self.is_immutable)
            || may_shrink;
        self.fields.push(UncomparedField { path, reason, replaces });
    }

    /// Terraform may know more of such blocks than kubetf does, so they never count as a sure
    /// change.
    fn add_unknown_blocks(&mut self, value: &Value, path: &FieldPath, replaces: bool) {
        if let Some(reason) = value.unknown_reason() {
            let reason = reason.text.into();
            self.fields.push(UncomparedField { path: path.clone(), reason, replaces });
        }
    }

    fn is_ignored(&self, argument: &FieldPath) -> bool {
        ignore_changes::covers(&self.instance.lifecycle, &argument.0)
    }
}

/// Whether a change to something in the block replaces the object.
fn may_replace(block: &BlockSchema) -> bool {
    let mut fields = block.fields.iter();
    fields.any(|field| field.has(FieldFlag::Replaces) || field.nested().is_some_and(may_replace))
}
