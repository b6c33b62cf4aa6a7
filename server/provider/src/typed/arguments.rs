//! Validates a resource's body against the provider's schema, as `terraform validate` does.
//!
//! Mirrors `schemaMap.validateObject` in the plugin SDK's `helper/schema/schema.go`.

use kubetf_conversion::{synthetic_entry, to_json};
use kubetf_finding::{Action, Code, Finding, ProposedFix};
use kubetf_hcl::types::{self, Type};
use kubetf_hcl::value::ListKind;
use kubetf_hcl::{Data, Entry, Instance, Span, Value};
use kubetf_kubernetes::{Json, JsonMap, nearest};

use super::nested::as_blocks;
use super::schema::{BlockSchema, Container, FieldFlag, FieldSchema, ResourceSchema, Scalar};
use super::{ProviderVersion, has_known_quirks, validators};
use crate::arguments::did_you_mean;

/// Returns the body as the provider gets it: converted, without nulls, and with every nested object
/// in a list of blocks. An invalid value becomes unknown, so that nothing else is reported on it.
pub(super) fn read(
    resource: &ResourceSchema,
    instance: &Instance,
    version: ProviderVersion,
) -> (Value, Vec<Finding>) {
    let mut reader = BodyReader { version, findings: Vec::new() };
    let body = Value { origin: instance.block.header, ..instance.body.clone() };
    let body = reader.read_body(resource.block(), &instance.address.resource_type, &body);
    (body, reader.findings)
}

struct BodyReader {
    version: ProviderVersion,
    findings: Vec<Finding>,
}

impl BodyReader {
    /// `owner` is the type of the resource or block, for messages.
    fn read_body(&mut self, block: &BlockSchema, owner: &str, body: &Value) -> Value {
        let Some(object) = body.as_object() else { return body.clone() };
        let mut entries = Vec::new();
        let mut is_open = object.is_open;
        for entry in object.entries() {
            match block.field(&entry.key) {
                Some(field) if entry.value.is_null() && !field.is_block() => {}
                Some(field) => {
                    let value = self.read_field(field, entry);
                    entries.push(entry.with_value(value.sensitive_if(body.sensitive)));
                }
                None if self.may_be_declared(block, &entry.key) => is_open = true,
                None => {
                    let suggestion = suggest_field(block, body, entry);
                    self.report_undeclared(owner, entry, suggestion);
                    if let Some(field) = suggestion {
                        entries.push(synthetic_entry(field.name, invalid(entry.key_span)));
                    }
                }
            }
        }

        if !is_open {
            for field in block.fields.iter().filter(|field| field.has(FieldFlag::Required)) {
                if !entries.iter().any(|entry| entry.key == field.name) {
                    self.report_missing(field, owner, body.origin);
                    entries.push(synthetic_entry(field.name, invalid(body.origin)));
                }
            }
        }
        self.check_conflicts(block, &mut entries);
        Value::object(entries, is_open, body.origin).sensitive_if(body.sensitive)
    }

    fn is_newer_than_schema(&self) -> bool {
        !has_known_quirks(self.version)
    }

    /// Whether the provider may be of this major version or an older one.
    fn may_be_as_old_as(&self, major: Option<u32>) -> bool {
        major.is_some_and(|major| self.version.is_none_or(|(locked, _)| locked <= major))
    }

    /// Whether the provider in use may have a field that the embedded schema lacks.
    fn may_be_declared(&self, block: &BlockSchema, name: &str) -> bool {
        // No release can have a name with capitals or hyphens.
        let is_well_formed =
            name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
        self.may_be_as_old_as(block.retired.get(name).copied())
            || (self.is_newer_than_schema() && is_well_formed)
    }

    fn report_undeclared(&mut self, owner: &str, entry: &Entry, suggestion: Option<&FieldSchema>) {
        let is_block = as_blocks(&entry.value).is_some();
        let noun = if is_block { "a block" } else { "an argument" };
        let advice = match suggestion {
            Some(field) if field.is_block() && !is_block => {
                format!("; did you mean a `{}` block?", field.name)
            }
            _ => did_you_mean(suggestion.map(|field| field.name)),
        };
        let message = format!("`{}` is not {noun} of `{owner}`{advice}", entry.key);

        let span = entry.key_span;
        let mut finding = Finding::new(Code::UnknownField, span, message);
        if let Some(field) = suggestion
            && field.is_block() == is_block
        {
            finding = finding.with_fix(ProposedFix::rename_at(span, field.name));
        }
        self.findings.push(finding.with_fix(ProposedFix::remove_at(span)));
    }

    fn report_missing(&mut self, field: &FieldSchema, owner: &str, header: Span) {
        if self.is_newer_than_schema() || self.may_be_as_old_as(field.optional_until) {
            return;
        }
        let name = field.name;
        if field.is_block() {
            let action = Action::InsertBlockAt(header, name.into());
            let fix = ProposedFix::new(format!("Add a `{name}` block"), action);
            let message = format!("`{owner}` needs a `{name}` block");
            self.report(Code::MissingField, header, message, Some(fix));
        } else {
            let fix = ProposedFix::insert_at(header, name, placeholder(field));
            let message = format!("`{owner}` needs the argument `{name}`");
            self.report(Code::MissingField, header, message, Some(fix));
        }
    }

    /// Mirrors `validateConflictingAttributes` in the plugin SDK's `helper/schema/schema.go`.
    fn check_conflicts(&mut self, block: &BlockSchema, entries: &mut [Entry]) {
        for field in &block.fields {
            if let Some(other) = field.conflicts
                && let Some(position) = position_of_known(entries, field.name)
                && let Some(other_position) = position_of_known(entries, other)
            {
                let span = entries[position].key_span;
                let message = format!("`{}` cannot be set together with `{other}`", field.name);
                let fix = ProposedFix::remove_at(span);
                entries[position].value = self.reject(Code::InvalidValue, span, message, Some(fix));
                self.relate(entries[other_position].key_span, "the other one");
            }
        }
    }

    /// Points from the last finding to another argument or block that is part of its cause.
    fn relate(&mut self, span: Span, note: &str) {
        if let Some(finding) = self.findings.last_mut() {
            finding.related.push((span, note.to_owned()));
        }
    }

    fn read_field(&mut self, field: &FieldSchema, entry: &Entry) -> Value {
        let blocks = as_blocks(&entry.value);
        if field.has(FieldFlag::ReadOnly) || field.is_block() != blocks.is_some() {
            if !self.may_be_as_old_as(field.reshaped_until) {
                self.findings.push(wrong_form(field, entry.key_span));
            }
            return invalid(entry.key_span);
        }
        match (field.nested(), blocks) {
            (Some(block), Some((kind, items))) => {
                let items = self.read_blocks(field, block, kind, items);
                Value::list(kind, items, entry.value.origin)
            }
            (Some(block), None) => self.read_objects(field, block, entry),
            (None, _) => self.read_argument(field, entry),
        }
    }

    /// Mirrors `schemaMap.validateList` in the plugin SDK's `helper/schema/schema.go`.
    fn read_blocks(
        &mut self,
        field: &FieldSchema,
        block: &BlockSchema,
        kind: ListKind,
        mut items: &[Value],
    ) -> Vec<Value> {
        if kind == ListKind::Blocks
            && let Some(max_items) = field.max_items
            && items.len() > max_items
        {
            if !self.is_newer_than_schema() {
                let message = format!(
                    "there are {} `{}` blocks, and at most {max_items} is allowed",
                    items.len(),
                    field.name
                );
                self.report(Code::InvalidValue, items[max_items].origin, message, None);
                self.relate(items[0].origin, "the first block");
            }
            items = &items[..max_items];
        }
        items.iter().map(|item| self.read_body(block, field.name, item)).collect()
    }

    /// Reads an argument that holds an object or a list of objects, as if those were blocks.
    fn read_objects(&mut self, field: &FieldSchema, block: &BlockSchema, entry: &Entry) -> Value {
        let value = &entry.value;
        if value.is_unknown() {
            return value.clone();
        }
        let (items, expected) = match field.container {
            None => (Some(std::slice::from_ref(value)), "an object"),
            Some(_) => (value.as_items(), "a list of objects"),
        };
        let Some(items) = items.filter(|items| items.iter().all(may_be_object)) else {
            let message = format!("`{}` must be {expected}", field.name);
            return self.reject(Code::WrongType, entry.key_span, message, None);
        };

        let bodies = items.iter().map(|item| {
            self.read_body(block, field.name, &item.clone().sensitive_if(value.sensitive))
        });
        Value::list(ListKind::Blocks, bodies, value.origin)
    }

    fn read_argument(&mut self, field: &FieldSchema, entry: &Entry) -> Value {
        let value = entry.value.clone().sensitive_if(field.has(FieldFlag::Sensitive));
        let converted = match field.container {
            _ if value.is_unknown() => value.clone(),
            None => self.read_scalar(field, entry.key_span, &value),
            Some(Container::Map) => self.read_map(field, entry.key_span, &value),
            Some(Container::List | Container::Set) => self.read_list(field, entry.key_span, &value),
        };
        converted.sensitive_if(value.sensitive)
    }

    fn read_map(&mut self, field: &FieldSchema, span: Span, value: &Value) -> Value {
        let Some(object) = value.as_object() else {
            let message = format!("`{}` must be a map, not {}", field.name, value.type_name());
            return self.reject(Code::WrongType, span, message, None);
        };
        let mut members = Vec::new();
        for member in object.entries().iter().filter(|member| !member.value.is_null()) {
            let scalar = member.value.clone().sensitive_if(value.sensitive);
            let scalar = self.read_scalar(field, member.key_span.or(span), &scalar);
            members.push(member.with_value(scalar));
        }
        Value::map(members, object.is_open, value.origin)
    }

    fn read_list(&mut self, field: &FieldSchema, span: Span, value: &Value) -> Value {
        let Data::List(list) = &value.data else {
            let message = format!("`{}` must be a list, not {}", field.name, value.type_name());
            return self.reject(Code::WrongType, span, message, wrap_in_list_fix(span, value));
        };
        if !list.has_known_length() {
            return Value::unknown("it is not known how many items it has", value.origin);
        }
        let items = list
            .items
            .iter()
            .map(|item| self.read_scalar(field, span, &item.clone().sensitive_if(value.sensitive)));
        Value::list(ListKind::List, items, value.origin)
    }

    fn read_scalar(&mut self, field: &FieldSchema, span: Span, value: &Value) -> Value {
        let name = field.name;
        let subject = if field.container.is_some() { "each value in " } else { "" };
        let (ty, noun) = match field.scalar {
            Some(Scalar::Number) => (Type::Number, "a whole number"),
            Some(Scalar::Bool) => (Type::Bool, "true or false"),
            Some(Scalar::String) | None => (Type::String, "a string"),
        };
        let Some(converted) = convert_scalar(value, &ty) else {
            let message =
                format!("{subject}`{name}` must be {noun}, not {}", validators::describe(value));
            return self.reject(Code::WrongType, span, message, None);
        };

        // The validators of the first major version, and those of future releases, are not known.
        if self.is_newer_than_schema() || self.version.is_some_and(|(major, _)| major <= 1) {
            return converted;
        }
        let Some(rejection) = validators::validate(field, &converted) else { return converted };
        let fix = match rejection.suggestion {
            Some(suggestion) if !value.sensitive && field.container.is_none() => {
                Some(ProposedFix::set_at(span, suggestion))
            }
            _ => None,
        };
        self.reject(rejection.code, span, format!("{subject}`{name}` {}", rejection.reason), fix)
    }

    /// Reports a value, and returns the unknown that takes its place.
    fn reject(
        &mut self,
        code: Code,
        span: Span,
        message: String,
        fix: Option<ProposedFix>,
    ) -> Value {
        self.report(code, span, message, fix);
        invalid(span)
    }

    fn report(&mut self, code: Code, span: Span, message: String, fix: Option<ProposedFix>) {
        self.findings.push(Finding::new(code, span, message).with_fixes(fix));
    }
}

fn invalid(span: Span) -> Value {
    Value::unknown("the provider does not accept what is written", span)
}

/// Returns the field that an undeclared name probably means: the one that has this name in the API,
/// or else the one with the nearest spelling.
fn suggest_field<'a>(
    block: &'a BlockSchema,
    body: &Value,
    entry: &Entry,
) -> Option<&'a FieldSchema> {
    let is_block = as_blocks(&entry.value).is_some();
    // A block may be repeated, but an argument may not.
    let candidates = block.fields.iter().filter(|field| {
        !field.has(FieldFlag::ReadOnly)
            && ((is_block && field.is_block()) || body.get(field.name).is_none())
    });
    if let Some(field) = candidates.clone().find(|field| field.api == Some(entry.key.as_str())) {
        return Some(field);
    }
    block.field(nearest(&entry.key, candidates.map(|field| field.name))?)
}

/// Describes a field that is read-only, or that is written as a block in place of an argument or
/// the reverse.
fn wrong_form(field: &FieldSchema, span: Span) -> Finding {
    let name = field.name;
    if field.has(FieldFlag::ReadOnly) {
        let message = format!("`{name}` is read-only: the provider sets it");
        return Finding::new(Code::UnknownField, span, message)
            .with_fix(ProposedFix::remove_at(span));
    }
    let message = if field.is_block() {
        format!("`{name}` is a block, not an argument: write `{name} {{ ... }}`")
    } else {
        format!("`{name}` is an argument, not a block: write `{name} = ...`")
    };
    Finding::new(Code::WrongType, span, message)
}

fn position_of_known(entries: &[Entry], name: &str) -> Option<usize> {
    entries.iter().position(|entry| entry.key == name && entry.value.is_wholly_known())
}

fn may_be_object(value: &Value) -> bool {
    value.as_object().is_some() || value.is_unknown()
}

/// The provider's numbers are all integers.
fn convert_scalar(value: &Value, ty: &Type) -> Option<Value> {
    let converted = types::convert(value, ty).ok()?;
    let is_fraction = converted.as_number().is_some_and(|number| !number.is_integer());
    if converted.is_null() || is_fraction { None } else { Some(converted) }
}

fn wrap_in_list_fix(span: Span, value: &Value) -> Option<ProposedFix> {
    if value.sensitive || value.as_object().is_some() {
        return None;
    }
    Some(ProposedFix::set_at(span, Json::List([to_json(value)].into())))
}

/// Returns the value with which a fix inserts a missing argument.
fn placeholder(field: &FieldSchema) -> Json {
    match (field.container, field.scalar) {
        (Some(Container::Map), _) | (None, None) => Json::Map(JsonMap::default()),
        (Some(_), _) => Json::List([].into()),
        (None, Some(Scalar::Number)) => Json::Int(field.min.unwrap_or(0)),
        (None, Some(Scalar::Bool)) => Json::Bool(false),
        (None, Some(Scalar::String)) => field.one_of.first().map_or("", String::as_str).into(),
    }
}
