//! Reads a resource's own arguments, which Terraform converts to the types that the provider
//! declares.

use kubetf_conversion::{entries, is_closed_object};
use kubetf_finding::{Action, Code, Finding, ProposedFix};
use kubetf_hcl::{Data, Instance, Span, Value};
use kubetf_kubernetes::nearest;

/// Reads a boolean argument whose default is false. Returns `None` if its value is unknown.
pub(crate) fn flag(body: &Value, name: &str) -> Option<bool> {
    match body.get(name).map(|value| &value.data) {
        None | Some(Data::Null) => Some(false),
        Some(Data::Bool(value)) => Some(*value),
        Some(Data::String(text)) => text.text.parse().ok(),
        Some(_) => None,
    }
}

pub(crate) fn non_null<'a>(body: &'a Value, name: &str) -> Option<&'a Value> {
    body.get(name).filter(|value| !value.is_null())
}

/// Returns the nested blocks of one type. A `.tf.json` file may give a single one as an object.
pub(crate) fn blocks<'a>(body: &'a Value, name: &str) -> &'a [Value] {
    match body.get(name) {
        Some(value) if value.as_object().is_some() => std::slice::from_ref(value),
        Some(value) => value.as_items().unwrap_or_default(),
        None => &[],
    }
}

/// Returns `None` if the list or one of its items is unknown.
pub(crate) fn strings(list: &Value) -> Option<Vec<&str>> {
    list.as_items()?.iter().map(Value::as_str).collect()
}

/// Returns the span of the argument's name, or of the block's header if the argument is absent.
pub(crate) fn name_span(instance: &Instance, name: &str) -> Span {
    instance.body.entry(name).map_or(instance.block.header, |entry| entry.key_span)
}

/// Reports the arguments and blocks of `body` that are not among `declared`.
pub(crate) fn check_undeclared(owner: &str, body: &Value, declared: &[&str]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for entry in entries(body) {
        if declared.contains(&entry.key.as_str()) {
            continue;
        }
        let suggestion = nearest(&entry.key, declared.iter().copied());
        let message =
            format!("`{}` is not an argument of {owner}{}", entry.key, did_you_mean(suggestion));
        let fix = suggestion.map(|name| ProposedFix::rename_at(entry.key_span, name));
        findings.push(Finding::new(Code::UnknownField, entry.key_span, message).with_fixes(fix));
    }
    findings
}

/// Returns the end of a message that suggests another spelling. It is empty without a suggestion.
pub(crate) fn did_you_mean(suggestion: Option<&str>) -> String {
    suggestion.map(|name| format!("; did you mean `{name}`?")).unwrap_or_default()
}

/// Returns a required argument. A missing one is unknown, and is reported unless `findings` already
/// has it as misspelt.
pub(crate) fn required(instance: &Instance, name: &str, findings: &mut Vec<Finding>) -> Value {
    if let Some(value) = instance.body.get(name) {
        return value.clone();
    }
    let header = instance.block.header;
    if !is_closed_object(&instance.body) {
        return Value::unknown(format!("`{name}` could not be read"), header);
    }

    let is_misspelt = findings
        .iter()
        .flat_map(|finding| &finding.fixes)
        .any(|fix| matches!(&fix.action, Action::RenameAt(_, new_name) if new_name == name));
    if !is_misspelt {
        let message = format!("{} needs the argument `{name}`", instance.address.resource_type);
        findings.push(Finding::new(Code::MissingField, header, message));
    }
    Value::unknown(format!("`{name}` is not set"), header)
}
