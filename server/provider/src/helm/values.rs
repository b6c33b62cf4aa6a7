//! Merges `values`, `set` and its kin as the provider does. Each key keeps the place where it is
//! written. Mirrors `getValues`, `getValue` and `getListValue`.

use kubetf_chart::values::merge;
use kubetf_chart::values::set::{self, Assignment, SetError, Written};
use kubetf_conversion::{children, descendant, entries, from_json};
use kubetf_finding::{Action, Code, Finding, ProposedFix};
use kubetf_hcl::value::ListKind;
use kubetf_hcl::write;
use kubetf_hcl::yaml::{self, Dialect};
use kubetf_hcl::{Data, Entry, Span, UnknownReason, Value};
use kubetf_kubernetes::{FieldPath, Json, Step};
use smol_str::SmolStr;

use super::scalar_text;
use crate::arguments::{self, blocks};
use crate::redactor::is_named_secret;

#[derive(Debug)]
pub struct Values {
    /// What the provider sends, without `set_wo`.
    pub merged: Value,
    /// What `set_wo` adds, when it is sent.
    pub write_only: Value,
    /// These are set as integers. Every other number reaches the chart as a float.
    pub integers: Vec<FieldPath>,
    /// Why some of the keys are not known.
    pub unknown: Option<UnknownReason>,
    /// Whether apply fails on one of the arguments.
    pub is_invalid: bool,
    /// The parts that the values are merged from, the weakest first.
    pub(super) sources: Vec<Source>,
}

#[derive(Debug)]
pub(super) enum Source {
    /// The item of `values` with this index, decoded.
    Document {
        index: usize,
        text: Value,
        document: Value,
    },
    Setting(Setting),
}

/// One entry of `set` or its kin.
#[derive(Debug)]
pub(super) struct Setting {
    pub argument: &'static str,
    pub index: usize,
    pub path: FieldPath,
    pub name_span: Span,
    pub value_type: SmolStr,
    /// The further keys that a comma in the value has set by accident.
    pub strays: Vec<FieldPath>,
}

impl Values {
    /// Adds what apply would fail on to `findings`.
    pub(super) fn of(body: &Value, findings: &mut Vec<Finding>) -> Values {
        let empty = Value::object(Vec::new(), false, Span::NOWHERE);
        let values = Values {
            merged: empty.clone(),
            write_only: empty,
            integers: Vec::new(),
            unknown: None,
            is_invalid: false,
            sources: Vec::new(),
        };
        let mut merger = Merger { values, findings };
        merger.add_documents(body);
        for argument in super::arguments::SETTINGS {
            merger.add_settings(body, argument);
        }

        let mut values = merger.values;
        values.merged = mark_named_secrets("", &values.merged);
        values
    }

    /// Returns why any part of the values is not known.
    pub fn why_unknown(&self) -> Option<UnknownReason> {
        self.unknown.clone().or_else(|| self.merged.unknown_reason())
    }

    pub fn with_write_only(&self) -> Value {
        if self.write_only.is_unknown() {
            self.write_only.clone()
        } else {
            merge(&self.merged, &self.write_only)
        }
    }

    /// Lists the decoded items of `values`, and what `set_wo` adds.
    pub fn parts(&self) -> impl Iterator<Item = &Value> {
        let documents = self.sources.iter().filter_map(|source| match source {
            Source::Document { document, .. } => Some(document),
            Source::Setting(_) => None,
        });
        documents.chain([&self.write_only])
    }

    /// Lists every place where a key is written, the weakest first.
    pub fn places_of(&self, path: &FieldPath) -> Vec<Span> {
        let places = self.sources.iter().filter_map(|source| match source {
            Source::Document { document, text, .. } => {
                let parent = descendant(document, &path.parent()?)?;
                Some(parent.entry(path.0.last()?.as_key()?)?.key_span.or(text.origin))
            }
            Source::Setting(setting) => {
                let mut paths = setting.strays.iter().chain([&setting.path]);
                paths.any(|set| set.overlaps(path)).then_some(setting.name_span)
            }
        });
        places.collect()
    }

    /// Whether a comma in some setting's value has made this key. Its name is then a part of that
    /// value, which may be a secret.
    pub fn is_stray(&self, path: &FieldPath) -> bool {
        self.settings().any(|setting| {
            setting.strays.iter().any(|stray| stray.starts_with(path))
                && !setting.path.overlaps(path)
        })
    }

    /// Whether the key, or a key inside it, holds a YAML anchor for other keys to use.
    pub fn holds_anchor(&self, path: &FieldPath) -> bool {
        self.sources.iter().any(|source| {
            let Source::Document { text, document, .. } = source else { return false };
            let (Some(text), Some(value)) = (text.as_text(), descendant(document, path)) else {
                return false;
            };
            let key = path.0.last().and_then(Step::as_key).unwrap_or_default();
            anchored_keys(&text.text).any(|anchored| anchored == key || has_key(value, anchored))
        })
    }

    pub(super) fn settings(&self) -> impl Iterator<Item = &Setting> {
        self.sources.iter().filter_map(|source| match source {
            Source::Setting(setting) => Some(setting),
            Source::Document { .. } => None,
        })
    }
}

struct Merger<'a> {
    values: Values,
    findings: &'a mut Vec<Finding>,
}

impl Merger<'_> {
    fn add_documents(&mut self, body: &Value) {
        let Some(list) = arguments::non_null(body, "values") else { return };
        let Some(texts) = list.as_items() else { return self.add_unknown(list) };
        let argument = body.entry("values").map_or(Span::NOWHERE, |entry| entry.key_span);
        for (index, text) in texts.iter().enumerate().filter(|(_, text)| !text.is_null()) {
            let text = text.clone().sensitive_if(list.sensitive);
            if matches!(text.data, Data::List(_) | Data::Object(_)) {
                self.add_unknown(&text);
                continue;
            }
            let document = match yaml::decode(&text, Dialect::Kubernetes) {
                Ok(documents) => documents.into_iter().next(),
                Err(error) => {
                    let code = if error.exceeds_limit { Code::Limit } else { Code::Syntax };
                    self.fail(Finding::new(code, error.span.or(argument), error.message));
                    continue;
                }
            };
            match document {
                None => {}
                Some(document) if document.is_unknown() => self.add_unknown(&document),
                Some(document) if document.as_object().is_none() => {
                    let message =
                        "each item of `values` must be a YAML map: for a file, use `file`";
                    self.fail(Finding::new(Code::WrongType, text.origin.or(argument), message));
                }
                Some(document) => {
                    self.values.merged = merge(&self.values.merged, &document);
                    if !text.is_wholly_known() && self.values.unknown.is_none() {
                        self.values.unknown = text.unknown_reason();
                    }
                    self.values.sources.push(Source::Document { index, text, document });
                }
            }
        }
    }

    /// Something that is not known may set any key.
    fn add_unknown(&mut self, cause: &Value) {
        let reason = cause.unknown_reason().unwrap_or("an argument is not valid".into());
        self.values.unknown.get_or_insert(reason);
        let any_keys = Value::object(Vec::new(), true, Span::NOWHERE);
        self.values.merged = merge(&self.values.merged, &any_keys);
    }

    fn fail(&mut self, finding: Finding) {
        self.values.is_invalid = true;
        self.findings.push(finding);
    }

    fn add_settings(&mut self, body: &Value, argument: &'static str) {
        let Some(list) = arguments::non_null(body, argument) else { return };
        let is_open = matches!(&list.data, Data::List(list) if list.kind == ListKind::OpenBlocks);
        if is_open || list.is_unknown() {
            return self.add_unknown_setting(argument, list);
        }
        for (index, setting) in blocks(body, argument).iter().enumerate() {
            let setting = setting.clone().sensitive_if(list.sensitive);
            self.add_setting(argument, index, &setting);
        }
    }

    fn add_unknown_setting(&mut self, argument: &str, cause: &Value) {
        if argument == "set_wo" {
            let reason = cause.unknown_reason().unwrap_or_default();
            self.values.write_only = Value::unknown(reason, cause.origin);
        } else {
            self.add_unknown(cause);
        }
    }

    fn add_setting(&mut self, argument: &'static str, index: usize, setting: &Value) {
        let Some((name_entry, name)) =
            setting.entry("name").and_then(|entry| Some((entry, scalar_text(&entry.value)?)))
        else {
            return self.add_unknown_setting(argument, setting);
        };
        let value_entry = setting.entry("value");
        let value = value_entry.map_or(Value::null(Span::NOWHERE), |entry| entry.value.clone());
        let is_sensitive =
            setting.contains_sensitive() || matches!(argument, "set_sensitive" | "set_wo");
        let value_type = setting.get("type").and_then(scalar_text).unwrap_or_default();
        let at = Written {
            name: name_entry.value.origin.or(name_entry.value_span),
            value: value_entry.map_or(name_entry.value_span, |entry| entry.value_span),
        };

        let is_type_known = setting.get("type").is_none_or(Value::is_wholly_known);
        let text = line_value(argument, &value).filter(|_| is_type_known);
        let assignments = match parse(&name, text.as_deref(), &value_type) {
            Ok(assignments) => assignments,
            Err(error) => {
                let finding = unparsable(argument, &name, error, name_entry, value_entry);
                return self.fail(with_escape_fix(
                    finding,
                    error,
                    &name,
                    value_entry,
                    is_sensitive,
                ));
            }
        };

        let mut paths = Vec::new();
        for Assignment { path, value: parsed } in assignments {
            if let Some(depth) = path.0.iter().position(|step| step.as_key() == Some("")) {
                self.drop_empty_key(argument, &path.prefix(depth), at);
                continue;
            }
            let assigned = match parsed {
                Json::Unknown => {
                    let reason = setting.unknown_reason().unwrap_or_default();
                    Value::unknown(reason, value.origin)
                }
                _ => placed(&from_json(&parsed), value.origin.or(at.value), at),
            };
            if value_type != "literal" {
                self.values.integers.retain(|other| !other.starts_with(&path));
                self.values.integers.extend(integers_in(&parsed, &path));
            }
            self.assign(argument, &path, assigned.sensitive_if(is_sensitive), at);
            paths.push(path);
        }
        if !paths.is_empty() {
            let (path, strays) = (paths.remove(0), paths);
            let setting = Setting { argument, index, path, name_span: at.name, value_type, strays };
            self.values.sources.push(Source::Setting(setting));
        }
    }

    /// Helm drops an empty key, and fails if that leaves the map around it empty.
    fn drop_empty_key(&mut self, argument: &str, parent: &FieldPath, at: Written) {
        let values = self.values.with_write_only();
        let is_empty = descendant(&values, parent).is_none_or(|map| entries(map).is_empty());
        if is_empty && !parent.0.is_empty() && values.is_wholly_known() {
            let message =
                format!("apply fails to parse this entry of `{argument}`: a key is empty");
            self.fail(Finding::new(Code::InvalidValue, at.name, message));
        }
    }

    fn assign(&mut self, argument: &str, path: &FieldPath, value: Value, at: Written) {
        let Values { merged, write_only, .. } = &mut self.values;
        let tree = if argument == "set_wo" { write_only } else { merged };
        match set::assign(tree, &path.0, value, at) {
            Ok(assigned) => *tree = assigned,
            Err(depth) => {
                let parent = path.prefix(depth);
                let found = descendant(tree, &parent).map_or("set", Value::type_name);
                let message = format!(
                    "`{parent}` is {found} already, so the provider crashes on setting `{path}`"
                );
                self.fail(Finding::new(Code::InvalidValue, at.name, message));
            }
        }
    }
}

/// Returns the text after the `=` of the line that the provider parses, if it is known.
fn line_value(argument: &str, value: &Value) -> Option<String> {
    if value.is_null() {
        return Some(String::new());
    }
    if argument != "set_list" {
        return scalar_text(value).map(String::from);
    }
    let items = value.as_items().filter(|_| value.is_wholly_known())?.iter();
    let texts: Option<Vec<_>> = items.filter(|item| !item.is_null()).map(scalar_text).collect();
    Some(format!("{{{}}}", texts?.join(",")))
}

fn parse(name: &str, text: Option<&str>, value_type: &str) -> Result<Vec<Assignment>, SetError> {
    if value_type == "literal" {
        let value = text.map_or(Json::Unknown, |text| literal(name, text));
        return Ok(vec![Assignment { path: FieldPath::default().key(name), value }]);
    }
    let line = format!("{name}={}", text.unwrap_or_default());
    let mut assignments = set::parse(&line, value_type == "string")?;
    if text.is_none()
        && let Some(last) = assignments.last_mut()
    {
        last.value = Json::Unknown;
    }
    Ok(assignments)
}

/// Text that is not YAML is left unknown, since the provider's parser is not kubetf's.
fn literal(name: &str, text: &str) -> Json {
    let line = Value::string(format!("{name}: {text}"), Span::NOWHERE);
    match yaml::decode(&line, Dialect::Kubernetes).as_deref() {
        Ok([first, ..]) => first.get(name).map_or(Json::Null, kubetf_conversion::to_json),
        _ => Json::Unknown,
    }
}

/// The message quotes nothing of the value, which may be a secret.
fn unparsable(
    argument: &str,
    name: &str,
    error: SetError,
    name_entry: &Entry,
    value_entry: Option<&Entry>,
) -> Finding {
    let is_name_valid = set::parse(&format!("{name}="), true).is_ok();
    let (span, why) = match (error, value_entry.filter(|_| is_name_valid)) {
        (SetError::ExceedsLimit, _) => {
            (name_entry.key_span, "it is too deep, or an index is too large")
        }
        (SetError::UnclosedList, Some(value)) => {
            (value.key_span, "its value starts a list with `{`, and does not end it")
        }
        (_, Some(value)) => (value.key_span, "a comma in its value needs a backslash before it"),
        (_, None) => (name_entry.key_span, "its name is not a path such as `a.b[0].c`"),
    };
    let message = format!("apply fails to parse this entry of `{argument}`: {why}");
    Finding::new(Code::InvalidValue, span, message)
}

/// A literal is escaped in place. An expression is wrapped, so that it keeps its other values, and
/// so is a secret, which no fix may hold.
fn with_escape_fix(
    finding: Finding,
    error: SetError,
    name: &str,
    value_entry: Option<&Entry>,
    is_sensitive: bool,
) -> Finding {
    let Some(entry) = value_entry.filter(|entry| entry.key_span == finding.span) else {
        return finding;
    };
    let Some(text) = entry.value.as_str().filter(|text| !text.contains('\\')) else {
        return finding;
    };
    let span = entry.value_span;
    let is_literal =
        entry.value.origin == span && (span.end - span.start) as usize == write::quote(text).len();
    let is_secret = is_sensitive || is_named_secret(name, text);
    let (title, action) = match error {
        SetError::ExceedsLimit => return finding,
        _ if is_literal && !is_secret => {
            ("Escape the value", Action::SetAt(span, set::format_value(text).as_str().into()))
        }
        _ => {
            ("Escape the commas with `replace`", Action::Wrap(span, "replace(", r#", ",", "\\,")"#))
        }
    };
    finding.with_fix(ProposedFix::new(title, action))
}

/// Gives a parsed value, and all inside it, the place of its setting.
fn placed(value: &Value, origin: Span, at: Written) -> Value {
    if let Some(items) = value.as_items() {
        return Value::list(
            ListKind::Tuple,
            items.iter().map(|item| placed(item, origin, at)),
            origin,
        );
    }
    if value.as_object().is_some() {
        let members = entries(value).iter();
        let members = members
            .map(|entry| Entry::at(entry.key.clone(), placed(&entry.value, origin, at), at.name));
        return Value::object(members.collect(), false, origin);
    }
    Value { origin, ..value.clone() }
}

fn integers_in(value: &Json, path: &FieldPath) -> Vec<FieldPath> {
    if matches!(value, Json::Int(_)) {
        return vec![path.clone()];
    }
    let items = value.items().iter().enumerate();
    items.flat_map(|(index, item)| integers_in(item, &path.index(index))).collect()
}

/// A plan masks the value of a key such as `adminPassword`, and so does everything else.
fn mark_named_secrets(key: &str, value: &Value) -> Value {
    let marked = match &value.data {
        Data::String(text) => {
            return value
                .clone()
                .sensitive_if(!text.text.is_empty() && is_named_secret(key, &text.text));
        }
        Data::Object(object) => {
            let members = object.entries().iter();
            let members =
                members.map(|entry| entry.with_value(mark_named_secrets(&entry.key, &entry.value)));
            Value::object(members.collect(), object.is_open, value.origin)
        }
        Data::List(list) => Value::list(
            list.kind,
            list.items.iter().map(|item| mark_named_secrets(key, item)),
            value.origin,
        ),
        _ => return value.clone(),
    };
    marked.sensitive_if(value.sensitive)
}

/// Lists the keys that have an anchor after them, or on one of their list's items.
fn anchored_keys(text: &str) -> impl Iterator<Item = &str> {
    let mut key = "";
    text.lines().filter_map(move |line| {
        let content = line.trim().trim_start_matches(['-', ' ']);
        let rest = match content.split_once(':') {
            Some((own_key, rest)) if !content.starts_with('&') => {
                key = own_key.trim_matches(['"', '\'']);
                rest
            }
            _ => content,
        };
        rest.trim_start().starts_with('&').then_some(key)
    })
}

fn has_key(value: &Value, key: &str) -> bool {
    children(value).any(|(step, child)| step.as_key() == Some(key) || has_key(child, key))
}
