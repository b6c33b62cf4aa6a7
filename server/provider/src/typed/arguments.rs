//! Holds a resource's body against the provider's schema, as `terraform validate` does.

use kubetf_finding::{Action, Code, Finding, ProposedFix};
use kubetf_hcl::types::{self, Type};
use kubetf_hcl::value::ListKind;
use kubetf_hcl::{Data, Entry, Instance, Span, Value};
use kubetf_kubernetes::{Json, nearest};

use super::schema::{BlockSchema, Container, FieldFlag, FieldSchema, ResourceSchema, Scalar};
use super::{ProviderVersion, SCHEMA_VERSION, validators};
use crate::convert::{synthetic_entry, to_json};

/// The body as the provider gets it: converted, without nulls, and with every nested object in a
/// list of blocks. What is at fault becomes unknown, so that nothing else is reported about it.
pub(super) fn read(
    resource: &ResourceSchema,
    instance: &Instance,
    version: ProviderVersion,
) -> (Value, Vec<Finding>) {
    let mut reader = BodyReader { version, findings: Vec::new() };
    let body = Value { origin: instance.block.header, ..instance.body.clone() };
    (reader.body(resource.block(), &instance.address.resource_type, &body), reader.findings)
}

struct BodyReader {
    version: ProviderVersion,
    findings: Vec<Finding>,
}

impl BodyReader {
    fn body(&mut self, block: &BlockSchema, owner: &str, body: &Value) -> Value {
        let Some(object) = body.as_object() else { return body.clone() };
        let (mut entries, mut open) = (Vec::new(), object.is_open);
        for entry in object.entries() {
            match block.field(&entry.key) {
                Some(field) if entry.value.is_null() && !field.is_block() => {}
                Some(field) => entries
                    .push(entry.with_value(self.field(field, entry).sensitive_if(body.sensitive))),
                None if self.may_know(block, &entry.key) => open = true,
                None => entries.extend(self.undeclared(block, owner, body, entry)),
            }
        }
        let is_set = |entries: &[Entry], name: &str| entries.iter().any(|entry| entry.key == name);
        for field in block.fields.iter().filter(|field| field.is(FieldFlag::Required)) {
            if !open && !is_set(&entries, field.name) {
                self.missing(field, owner, body.origin);
                entries.push(synthetic_entry(field.name, faulty(body.origin)));
            }
        }
        self.conflicts(block, &mut entries);
        Value::object(entries, open, body.origin).sensitive_if(body.sensitive)
    }

    fn is_newer(&self) -> bool {
        self.version.is_some_and(|version| version > SCHEMA_VERSION)
    }

    fn may_be_as_old_as(&self, major: Option<u32>) -> bool {
        major.is_some_and(|major| self.version.is_none_or(|(locked, _)| locked <= major))
    }

    /// No release can have a name with capitals or hyphens.
    fn may_know(&self, block: &BlockSchema, name: &str) -> bool {
        let is_well_formed =
            name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
        self.may_be_as_old_as(block.retired.get(name).copied()) || self.is_newer() && is_well_formed
    }

    /// Gives the member that was probably meant, as an unknown.
    fn undeclared(
        &mut self,
        block: &BlockSchema,
        owner: &str,
        body: &Value,
        entry: &Entry,
    ) -> Option<Entry> {
        let is_block = blocks_in(&entry.value).is_some();
        let is_free =
            |field: &&FieldSchema| field.is_block() && is_block || body.get(field.name).is_none();
        let fields =
            || block.fields.iter().filter(|field| !field.is(FieldFlag::ReadOnly)).filter(is_free);
        let by_api_name = fields().find(|field| field.api == Some(entry.key.as_str()));
        let meant = by_api_name
            .or_else(|| block.field(nearest(&entry.key, fields().map(|field| field.name))?));
        let noun = if is_block { "a block" } else { "an argument" };
        let advice = match meant {
            Some(field) if field.is_block() && !is_block => {
                format!("; did you mean a `{}` block?", field.name)
            }
            Some(field) => format!("; did you mean `{}`?", field.name),
            None => String::new(),
        };
        let rename = meant
            .filter(|field| field.is_block() == is_block)
            .map(|field| ProposedFix::rename_at(entry.key_span, field.name));
        let message = format!("`{}` is not {noun} of `{owner}`{advice}", entry.key);
        self.report(
            Code::UnknownField,
            entry.key_span,
            message,
            rename.into_iter().chain([ProposedFix::remove_at(entry.key_span)]),
        );
        meant.map(|field| synthetic_entry(field.name, faulty(entry.key_span)))
    }

    fn missing(&mut self, field: &FieldSchema, owner: &str, header: Span) {
        if self.is_newer() || self.may_be_as_old_as(field.optional_until) {
            return;
        }
        let name = field.name;
        let (message, mend) = match field.is_block() {
            true => (
                format!("`{owner}` needs a `{name}` block"),
                ProposedFix::new(
                    format!("Add a `{name}` block"),
                    Action::InsertBlockAt(header, name.into()),
                ),
            ),
            false => (
                format!("`{owner}` needs the argument `{name}`"),
                ProposedFix::insert_at(header, name, placeholder(field)),
            ),
        };
        self.report(Code::MissingField, header, message, [mend]);
    }

    fn conflicts(&mut self, block: &BlockSchema, entries: &mut [Entry]) {
        for (field, other) in
            block.fields.iter().filter_map(|field| Some((field, field.conflicts?)))
        {
            let known = |name: &str| {
                entries.iter().position(|it| it.key == name && it.value.is_wholly_known())
            };
            if let (Some(at), Some(_)) = (known(field.name), known(other)) {
                let message = format!("`{}` cannot be set together with `{other}`", field.name);
                self.report(
                    Code::InvalidValue,
                    entries[at].key_span,
                    message,
                    [ProposedFix::remove_at(entries[at].key_span)],
                );
                entries[at].value = faulty(entries[at].key_span);
            }
        }
    }

    fn field(&mut self, field: &FieldSchema, entry: &Entry) -> Value {
        let (name, blocks) = (field.name, blocks_in(&entry.value));
        let message = match (field.nested(), blocks) {
            _ if field.is(FieldFlag::ReadOnly) => {
                format!("`{name}` is read-only: the provider sets it")
            }
            (Some(block), Some(_)) if field.is_block() => return self.blocks(field, block, entry),
            _ if field.is_block() => {
                format!("`{name}` is a block, not an argument: write `{name} {{ ... }}`")
            }
            (_, Some(_)) => format!("`{name}` is an argument, not a block: write `{name} = ...`"),
            (Some(block), None) => return self.objects(field, block, entry),
            (None, None) => return self.argument(field, entry),
        };
        match field.is(FieldFlag::ReadOnly) {
            _ if self.may_be_as_old_as(field.reshaped_until) => {}
            true => self.report(
                Code::UnknownField,
                entry.key_span,
                message,
                [ProposedFix::remove_at(entry.key_span)],
            ),
            false => self.report(Code::WrongType, entry.key_span, message, []),
        }
        faulty(entry.key_span)
    }

    fn blocks(&mut self, field: &FieldSchema, block: &BlockSchema, entry: &Entry) -> Value {
        let Some((kind, mut items)) = blocks_in(&entry.value) else { return entry.value.clone() };
        if let Some(most) =
            field.most.filter(|most| items.len() > *most && kind == ListKind::Blocks)
        {
            if !self.is_newer() {
                let message = format!(
                    "there are {} `{}` blocks, and at most {most} is allowed",
                    items.len(),
                    field.name
                );
                self.report(Code::InvalidValue, items[most].origin, message, []);
            }
            items = &items[..most];
        }
        let items: Vec<_> = items.iter().map(|item| self.body(block, field.name, item)).collect();
        Value::list(kind, items, entry.value.origin)
    }

    /// An argument that holds an object, or a list of them.
    fn objects(&mut self, field: &FieldSchema, block: &BlockSchema, entry: &Entry) -> Value {
        let (items, wanted) = match field.container {
            None => (Some(std::slice::from_ref(&entry.value)), "an object"),
            Some(_) => (entry.value.as_items(), "a list of objects"),
        };
        let fits = |item: &Value| item.as_object().is_some() || item.is_unknown();
        match items.filter(|items| items.iter().all(fits)) {
            _ if entry.value.is_unknown() => entry.value.clone(),
            Some(items) => {
                let read = |item: &Value| {
                    self.body(block, field.name, &item.clone().sensitive_if(entry.value.sensitive))
                };
                Value::list(
                    ListKind::Blocks,
                    items.iter().map(read).collect::<Vec<_>>(),
                    entry.value.origin,
                )
            }
            None => {
                self.wrong_type(entry.key_span, format!("`{}` must be {wanted}", field.name), None)
            }
        }
    }

    fn argument(&mut self, field: &FieldSchema, entry: &Entry) -> Value {
        let value = entry.value.clone().sensitive_if(field.is(FieldFlag::Sensitive));
        let name = field.name;
        let converted = match (field.container, &value.data) {
            (_, Data::Unknown(_)) => value.clone(),
            (None, _) => self.scalar(field, entry.key_span, &value),
            (Some(Container::Map), Data::Object(object)) => {
                let set = object.entries().iter().filter(|member| !member.value.is_null());
                let read = |member: &Entry| {
                    let at = member.key_span.or(entry.key_span);
                    member.with_value(self.scalar(
                        field,
                        at,
                        &member.value.clone().sensitive_if(value.sensitive),
                    ))
                };
                Value::map(set.map(read).collect(), object.is_open, value.origin)
            }
            (Some(Container::Map), _) => self.wrong_type(
                entry.key_span,
                format!("`{name}` must be a map, not {}", value.type_name()),
                None,
            ),
            (Some(_), Data::List(list)) if !list.has_known_length() => {
                Value::unknown(UNKNOWN_ITEMS, value.origin)
            }
            (Some(_), Data::List(list)) => {
                let read = |item: &Value| {
                    self.scalar(field, entry.key_span, &item.clone().sensitive_if(value.sensitive))
                };
                Value::list(
                    ListKind::List,
                    list.items.iter().map(read).collect::<Vec<_>>(),
                    value.origin,
                )
            }
            (Some(_), _) => {
                let can_wrap = value.as_object().is_none() && !value.sensitive;
                let wrapped = can_wrap.then(|| {
                    ProposedFix::set_at(entry.key_span, Json::List([to_json(&value)].into()))
                });
                self.wrong_type(
                    entry.key_span,
                    format!("`{name}` must be a list, not {}", value.type_name()),
                    wrapped,
                )
            }
        };
        converted.sensitive_if(value.sensitive)
    }

    fn scalar(&mut self, field: &FieldSchema, at: Span, value: &Value) -> Value {
        let (wanted, noun) = match field.scalar {
            Some(Scalar::Number) => (Type::Number, "a whole number"),
            Some(Scalar::Bool) => (Type::Bool, "true or false"),
            _ => (Type::String, "a string"),
        };
        let subject = if field.container.is_some() { "each value in " } else { "" };
        let is_whole =
            |converted: &Value| converted.as_number().is_none_or(|number| number.is_integer());
        let Some(converted) =
            types::convert(value, &wanted).ok().filter(|it| !it.is_null() && is_whole(it))
        else {
            let message = format!(
                "{subject}`{}` must be {noun}, not {}",
                field.name,
                validators::shown(value)
            );
            return self.wrong_type(at, message, None);
        };
        // What the first major version and future ones allow is not known.
        let is_strict = !self.is_newer() && self.version.is_none_or(|(major, _)| major > 1);
        match validators::refusal(field, &converted) {
            Some(refusal) if is_strict => {
                let mend = refusal
                    .meant
                    .filter(|_| !value.sensitive && field.container.is_none())
                    .map(|meant| ProposedFix::set_at(at, meant));
                self.report(
                    refusal.kind,
                    at,
                    format!("{subject}`{}` {}", field.name, refusal.reason),
                    mend,
                );
                faulty(at)
            }
            _ => converted,
        }
    }

    fn wrong_type(&mut self, at: Span, message: String, mend: Option<ProposedFix>) -> Value {
        self.report(Code::WrongType, at, message, mend);
        faulty(at)
    }

    fn report(
        &mut self,
        kind: Code,
        span: Span,
        message: String,
        mend: impl IntoIterator<Item = ProposedFix>,
    ) {
        self.findings.push(Finding::new(kind, span, message).with_fixes(mend));
    }
}

const UNKNOWN_ITEMS: &str = "it is not known how many items it has";

fn faulty(at: Span) -> Value {
    Value::unknown("the provider does not accept what is written", at)
}

pub(super) fn blocks_in(value: &Value) -> Option<(ListKind, &[Value])> {
    match &value.data {
        Data::List(list) if matches!(list.kind, ListKind::Blocks | ListKind::OpenBlocks) => {
            Some((list.kind, &list.items))
        }
        _ => None,
    }
}

fn placeholder(field: &FieldSchema) -> Json {
    match (field.container, field.scalar) {
        (Some(Container::Map), _) | (None, None) => Json::Map(Default::default()),
        (Some(_), _) => Json::List([].into()),
        (None, Some(Scalar::Number)) => Json::Int(field.min.unwrap_or(0)),
        (None, Some(Scalar::Bool)) => Json::Bool(false),
        (None, Some(Scalar::String)) => field.one_of.first().map_or("", String::as_str).into(),
    }
}
