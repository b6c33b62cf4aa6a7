//! Encoding and decoding YAML, JSON, CSV and manifests.

use std::sync::Arc;

use super::arguments::{CallResult, EarlyReturn, Invocation, unknown};
use crate::syntax;
use crate::types::mismatch;
use crate::value::{
    Encoding, Entry, ListKind, MappedText, Text, TextBuilder, TextSource, Value, ValueError, json,
    yaml as yaml_text,
};
use crate::yaml::{self, Dialect};

/// The result remembers the value, so that decoding it again loses nothing, even where parts are
/// unknown.
pub(super) fn encode(call: &mut Invocation, encoding: Encoding) -> CallResult {
    let value = &call.args[0];
    call.charge_for_reading(value)?;
    let reason = value.unknown_reason();
    let mut out = TextBuilder::default();
    match encoding {
        _ if reason.is_some() => {}
        Encoding::Yaml => yaml_text::emit(value, &mut out),
        Encoding::Json => json::emit(value, &mut out),
    }
    let text = Text {
        text: out.text().into(),
        source: Some(Arc::new(TextSource::Encoded(value.clone(), encoding))),
    };
    Ok(Value { sensitive: value.contains_sensitive(), ..Value::from_text(text, reason, call.at) })
}

pub(super) fn yamldecode(call: &mut Invocation) -> CallResult {
    match &documents(call, &call.partial_text(0)?, Dialect::Terraform)?[..] {
        [] => Err("there is no document".into()),
        [only] => Ok(only.clone()),
        [_, second, ..] => {
            let message = "`yamldecode` reads one document, and here is a second".into();
            Err(ValueError::Syntax { span: second.origin.or(call.at), message }.into())
        }
    }
}

pub(super) fn jsondecode(call: &mut Invocation) -> CallResult {
    let text = &call.args[0];
    if let Some(known) = text.as_str()
        && let Err(error) = serde_json::from_str::<&serde_json::value::RawValue>(known)
    {
        let span = yaml::locate(text, syntax::json_error_offset(known, &error));
        return Err(ValueError::Syntax { span, message: format!("invalid JSON: {error}") }.into());
    }
    documents(call, &call.partial_text(0)?, Dialect::Json)?.pop().ok_or_else(|| unknown(text))
}

pub(super) fn manifest_decode(call: &mut Invocation) -> CallResult {
    match &manifests(call)?[..] {
        [only] => Ok(only.clone()),
        several if several.iter().any(Value::is_unknown) => Err(unknown(&call.args[0])),
        _ => Err("there must be exactly one manifest".into()),
    }
}

pub(super) fn manifest_decode_multi(call: &mut Invocation) -> CallResult {
    let manifests = manifests(call)?;
    match manifests.iter().find(|manifest| manifest.is_unknown()) {
        Some(any_number) if manifests.len() == 1 => Err(unknown(any_number)),
        Some(_) => Ok(Value::list(ListKind::OpenBlocks, manifests, call.at)),
        None => Ok(call.tuple(manifests)),
    }
}

/// The provider's exact layout is not reproduced, so the text is unknown. What it decodes to is
/// known.
pub(super) fn manifest_encode(call: &mut Invocation) -> CallResult {
    let value = &call.args[0];
    call.charge_for_reading(value)?;
    let reason = "kubetf does not work out the exact text of `manifest_encode`";
    let source = match value.as_items() {
        None => TextSource::Encoded(manifest(value)?.clone(), Encoding::Yaml),
        Some(items) => {
            let mut out = TextBuilder::default();
            for item in items {
                out.push_unmapped("---\n");
                yaml_text::emit(manifest(item)?, &mut out);
            }
            // A hole in a comment leaves the documents known and the text not.
            out.push_unmapped("# ");
            out.push_hole(&Value::unknown(reason, call.at), call.at);
            return Ok(out.finish(call.at).sensitive_if(value.sensitive));
        }
    };
    let text = Text { text: "".into(), source: Some(Arc::new(source)) };
    Ok(Value {
        sensitive: value.contains_sensitive(),
        ..Value::from_text(text, Some(reason.into()), call.at)
    })
}

pub(super) fn csvdecode(call: &mut Invocation) -> CallResult {
    let text = call.text(0)?;
    // Go is strict about stray quotes and keeps a byte order mark, where this reader is not and
    // does not.
    if text.starts_with('\u{feff}') || text.matches('"').count() % 2 == 1 {
        return Err(call.unsupported("of this text"));
    }
    let text = text.replace("\r\n", "\n");
    let mut reader = csv::ReaderBuilder::new()
        .terminator(csv::Terminator::Any(b'\n'))
        .from_reader(text.as_bytes());
    let names = reader.headers().map_err(|_| "the text is not CSV")?.clone();
    let (mut rows, mut weight) = (Vec::new(), 0);
    for record in reader.records() {
        let record = record.map_err(|_| "the rows differ in length")?;
        let entries = names
            .iter()
            .zip(&record)
            .map(|(name, field)| Entry::at(name, call.string(field), call.at));
        let row = Value::object(entries.collect(), false, call.at);
        weight += row.weight();
        ValueError::check_size(weight)?;
        rows.push(row);
    }
    if names.is_empty() || names.iter().collect::<rustc_hash::FxHashSet<_>>().len() < names.len() {
        return Err("the header is missing, or has a name twice".into());
    }
    Ok(call.list(rows))
}

fn documents(call: &mut Invocation, text: &Value, dialect: Dialect) -> CallResult<Vec<Value>> {
    let documents = yaml::decode(text, dialect).map_err(|error| match error.exceeds_limit {
        true => ValueError::Limit(error.message),
        false => ValueError::Syntax { span: error.span.or(call.at), message: error.message },
    })?;
    documents.iter().try_for_each(|document| call.charge_for_reading(document))?;
    Ok(documents)
}

fn manifests(call: &mut Invocation) -> CallResult<Vec<Value>> {
    let parts = split_as_the_provider_does(&call.partial_text(0)?);
    let decoded = parts.iter().map(|part| documents(call, part, Dialect::Kubernetes));
    let mut documents = decoded.collect::<CallResult<Vec<_>>>()?.concat();
    documents.retain(|document| {
        document.as_object().is_none_or(|object| object.is_open || !object.entries().is_empty())
    });
    documents.iter().try_for_each(|document| manifest(document).map(drop))?;
    Ok(documents)
}

/// It drops the white space before each `---`, so a block scalar that ends a document loses its
/// last line break.
fn split_as_the_provider_does(text: &Value) -> Vec<Value> {
    let mut parts = yaml::split(text);
    for part in parts.iter_mut().rev().skip(1) {
        let traced = MappedText::of(part);
        *part = traced
            .trimmed_to(traced.text.trim_end(), part.origin)
            .sensitive_if(part.is_wholly_sensitive());
    }
    parts
}

fn manifest(value: &Value) -> CallResult<&Value> {
    let missing = match value.as_object() {
        None if value.is_unknown() => None,
        None => return Err(mismatch("a manifest", value).into()),
        Some(object) => ["apiVersion", "kind", "metadata"]
            .into_iter()
            .find(|key| !object.is_open && object.entry(key).is_none()),
    };
    missing.map_or(Ok(value), |key| Err(EarlyReturn::from(format!("a manifest has no `{key}`"))))
}
