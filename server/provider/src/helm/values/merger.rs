//! Merges `values`, `set` and its kin as the provider does. Mirrors `getValues`, `getValue` and
//! `getListValue`.

use kubetf_chart::values::merge;
use kubetf_chart::values::set::{self, Assignment, SetError, Written};
use kubetf_conversion::{descendant, entries, from_json};
use kubetf_finding::{Code, Finding};
use kubetf_hcl::value::ListKind;
use kubetf_hcl::yaml::{self, Dialect};
use kubetf_hcl::{Data, Entry, Span, Value};
use kubetf_kubernetes::{FieldPath, Json};

use super::set_errors::{unparsable, with_escape_fix};
use super::{Setting, Source, Values};
use crate::arguments::{self, blocks};
use crate::helm::scalar_text;

pub(super) struct Merger<'a> {
    pub values: Values,
    pub findings: &'a mut Vec<Finding>,
}

impl Merger<'_> {
    pub fn add_documents(&mut self, body: &Value) {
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

    pub fn add_settings(&mut self, body: &Value, argument: &'static str) {
        let Some(list) = arguments::non_null(body, argument) else { return };
        let is_open = matches!(&list.data, Data::List(list) if list.kind == ListKind::Open);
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
