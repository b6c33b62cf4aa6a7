//! The Kubernetes provider's functions: `manifest_decode`, `manifest_decode_multi` and
//! `manifest_encode`.

use std::sync::Arc;

use super::arguments::{CallResult, Invocation, unknown};
use super::documents::decode;
use crate::types::mismatch;
use crate::value::{self, Encoding, ListKind, MappedText, Text, TextBuilder, TextSource, Value};
use crate::yaml::{self, Dialect};

pub(super) fn manifest_decode(call: &mut Invocation) -> CallResult {
    match &manifests(call)?[..] {
        [only] => Ok(only.clone()),
        several if several.iter().any(Value::is_unknown) => Err(unknown(&call.args[0])),
        _ => Err("there must be exactly one manifest".into()),
    }
}

/// An unknown document may turn out to be any number of manifests.
pub(super) fn manifest_decode_multi(call: &mut Invocation) -> CallResult {
    let manifests = manifests(call)?;
    match manifests.iter().find(|manifest| manifest.is_unknown()) {
        Some(only) if manifests.len() == 1 => Err(unknown(only)),
        Some(_) => Ok(Value::list(ListKind::Open, manifests, call.at)),
        None => Ok(call.tuple(manifests)),
    }
}

/// kubetf does not reproduce the provider's exact layout, so the text is unknown. What the text
/// decodes to is known.
pub(super) fn manifest_encode(call: &mut Invocation) -> CallResult {
    let argument = &call.args[0];
    call.charge_for_reading(argument)?;
    let reason = "kubetf does not work out the exact text of `manifest_encode`";

    let Some(manifests) = argument.as_items() else {
        check_manifest(argument)?;
        let source = TextSource::Encoded(argument.clone(), Encoding::Yaml);
        let text = Text { text: "".into(), source: Some(Arc::new(source)) };
        let encoded = Value::from_text(text, Some(reason.into()), call.at);
        return Ok(Value { sensitive: argument.contains_sensitive(), ..encoded });
    };

    let mut out = TextBuilder::default();
    for manifest in manifests {
        check_manifest(manifest)?;
        out.push_unmapped("---\n");
        value::yaml::emit(manifest, &mut out);
    }
    // A hole inside a comment makes the text unknown and leaves the documents known.
    out.push_unmapped("# ");
    out.push_hole(&Value::unknown(reason, call.at), call.at);
    Ok(out.finish(call.at).sensitive_if(argument.sensitive))
}

fn manifests(call: &mut Invocation) -> CallResult<Vec<Value>> {
    let mut documents = Vec::new();
    for part in split_as_the_provider_does(&call.partial_text(0)?) {
        documents.extend(decode(call, &part, Dialect::Kubernetes)?);
    }
    documents.retain(|document| {
        document.as_object().is_none_or(|object| object.is_open || !object.entries().is_empty())
    });
    for document in &documents {
        check_manifest(document)?;
    }
    Ok(documents)
}

/// The provider drops the white space before each `---`, so a block scalar at the end of a document
/// loses its last line break.
fn split_as_the_provider_does(text: &Value) -> Vec<Value> {
    let mut parts = yaml::split(text);
    for part in parts.iter_mut().rev().skip(1) {
        let mapped = MappedText::of(part);
        let trimmed = mapped.trimmed_to(mapped.text.trim_end(), part.origin);
        *part = trimmed.sensitive_if(part.is_wholly_sensitive());
    }
    parts
}

fn check_manifest(value: &Value) -> CallResult<()> {
    if value.is_unknown() {
        return Ok(());
    }
    let object = value.as_object().ok_or_else(|| mismatch("a manifest", value))?;
    for key in ["apiVersion", "kind", "metadata"] {
        if !object.is_open && object.entry(key).is_none() {
            return Err(format!("a manifest has no `{key}`").into());
        }
    }
    Ok(())
}
