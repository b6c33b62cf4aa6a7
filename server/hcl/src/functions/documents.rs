//! Functions that encode and decode YAML, JSON and CSV.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::arguments::{CallResult, Invocation, unknown};
use crate::files::BOM;
use crate::syntax;
use crate::value::{Encoding, Entry, Text, TextBuilder, TextSource, Value, ValueError};
use crate::yaml::{self, Dialect};

/// Implements `yamlencode` and `jsonencode`. The result remembers the value, so that decoding it
/// again loses nothing, even if parts are unknown.
pub(super) fn encode(call: &mut Invocation, encoding: Encoding) -> CallResult {
    let value = &call.args[0];
    call.charge_for_reading(value)?;
    let reason = value.unknown_reason();
    let mut out = TextBuilder::default();
    if reason.is_none() {
        encoding.emit(value, &mut out);
    }
    let text = Text {
        text: out.text().into(),
        source: Some(Arc::new(TextSource::Encoded(value.clone(), encoding))),
    };
    Ok(Value { sensitive: value.contains_sensitive(), ..Value::from_text(text, reason, call.at) })
}

pub(super) fn yamldecode(call: &mut Invocation) -> CallResult {
    match &decode(call, &call.partial_text(0)?, Dialect::Terraform)?[..] {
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
    decode(call, &call.partial_text(0)?, Dialect::Json)?.pop().ok_or_else(|| unknown(text))
}

pub(super) fn csvdecode(call: &mut Invocation) -> CallResult {
    let text = call.text(0)?;
    // Unlike Go's reader, this one tolerates stray quotes and drops a byte order mark.
    if text.starts_with(BOM) || text.matches('"').count() % 2 == 1 {
        return Err(call.unsupported("of this text"));
    }
    let text = text.replace("\r\n", "\n");
    let mut reader = csv::ReaderBuilder::new()
        .terminator(csv::Terminator::Any(b'\n'))
        .from_reader(text.as_bytes());
    let names = reader.headers().map_err(|_| "the text is not CSV")?.clone();

    let mut rows = Vec::new();
    let mut weight = 0;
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

    if names.is_empty() || names.iter().collect::<FxHashSet<_>>().len() < names.len() {
        return Err("the header is missing, or has a name twice".into());
    }
    Ok(call.list(rows))
}

pub(super) fn decode(
    call: &mut Invocation,
    text: &Value,
    dialect: Dialect,
) -> CallResult<Vec<Value>> {
    let documents = match yaml::decode(text, dialect) {
        Ok(documents) => documents,
        Err(error) if error.exceeds_limit => return Err(ValueError::Limit(error.message).into()),
        Err(error) => {
            let span = error.span.or(call.at);
            return Err(ValueError::Syntax { span, message: error.message }.into());
        }
    };
    call.charge_for_reading_all(&documents)?;
    Ok(documents)
}
