//! Reading a resource's own arguments, which Terraform converts to the types that the provider
//! declares.

use kubetf_finding::{Action, Code, Finding, ProposedFix};
use kubetf_hcl::{Data, Instance, Value};
use kubetf_kubernetes::nearest;

/// `None` where it is unknown.
pub(crate) fn flag(body: &Value, name: &str) -> Option<bool> {
    match body.get(name).map(|value| &value.data) {
        None | Some(Data::Null) => Some(false),
        Some(Data::Bool(value)) => Some(*value),
        Some(Data::String(text)) => text.text.parse().ok(),
        Some(_) => None,
    }
}

/// The argument, unless it is absent or null.
pub(crate) fn non_null<'a>(body: &'a Value, name: &str) -> Option<&'a Value> {
    body.get(name).filter(|value| !value.is_null())
}

/// The nested blocks of one type. A `.tf.json` file may give a single one as an object.
pub(crate) fn blocks<'a>(body: &'a Value, name: &str) -> &'a [Value] {
    match body.get(name) {
        Some(value) if value.as_object().is_some() => std::slice::from_ref(value),
        Some(value) => value.as_items().unwrap_or_default(),
        None => &[],
    }
}

/// `None` where the list or an item is unknown.
pub(crate) fn strings(list: &Value) -> Option<Vec<&str>> {
    list.as_items()?.iter().map(Value::as_str).collect()
}

/// Faults for the arguments and blocks of `body` that are not among `known`.
pub(crate) fn undeclared<'a>(
    owner: &'a str,
    body: &'a Value,
    known: &'a [&str],
) -> impl Iterator<Item = Finding> + 'a {
    let entries = body.as_object().map(|object| object.entries()).unwrap_or_default();
    entries.iter().filter(|entry| !known.contains(&entry.key.as_str())).map(move |entry| {
        let near = nearest(&entry.key, known.iter().copied());
        let advice = near.map(|name| format!("; did you mean `{name}`?")).unwrap_or_default();
        let message = format!("`{}` is not an argument of {owner}{advice}", entry.key);
        Finding::new(Code::UnknownField, entry.key_span, message)
            .with_fixes(near.map(|name| ProposedFix::rename_at(entry.key_span, name)))
    })
}

/// The argument that holds the whole object, or the fault that it is missing.
pub(crate) fn required(instance: &Instance, name: &str, findings: &mut Vec<Finding>) -> Value {
    if let Some(value) = instance.body.get(name) {
        return value.clone();
    }
    let misspelt = findings
        .iter()
        .flat_map(|fault| &fault.fixes)
        .any(|fix| matches!(&fix.action, Action::RenameAt(_, to) if to == name));
    let is_whole = instance.body.as_object().is_some_and(|body| !body.is_open);
    if !misspelt && is_whole {
        let message = format!("{} needs the argument `{name}`", instance.address.resource_type);
        findings.push(Finding::new(Code::MissingField, instance.block.header, message));
    }
    let lack = if is_whole { "is not set" } else { "could not be read" };
    Value::unknown(format!("`{name}` {lack}"), instance.block.header)
}
