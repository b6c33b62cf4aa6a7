//! The data sources that split YAML into documents. kubetf evaluates them itself, so that each
//! document keeps its origin in the files.

use std::path::Path;

use kubetf_conversion::synthetic_entry;
use kubetf_hcl::functions::{self, FunctionContext, ValueError};
use kubetf_hcl::value::ListKind;
use kubetf_hcl::yaml::{self, Dialect};
use kubetf_hcl::{Entry, Instance, Span, Value};

use crate::arguments;

pub(crate) const DATA_SOURCES: [&str; 3] =
    ["kubectl_file_documents", "kubectl_path_documents", "kubectl_filename_list"];

/// Returns the attributes of one of [`DATA_SOURCES`]. Those that cannot be worked out are absent
/// from the open object, and so unknown.
pub(crate) fn read_data_source(
    instance: &Instance,
    cx: &mut dyn FunctionContext,
) -> Result<Value, ValueError> {
    let header = instance.block.header;
    let attributes = match instance.address.resource_type.as_str() {
        "kubectl_file_documents" => file_documents(&instance.body, header)?,
        "kubectl_path_documents" => path_documents(&instance.body, header, cx)?,
        _ => filename_list(&instance.body, header, cx)?,
    };
    Ok(Value::object(attributes, true, header))
}

/// Mirrors `dataSourceKubectlFileDocumentsRead` in the provider's
/// `kubernetes/data_source_kubectl_file_documents.go`.
fn file_documents(body: &Value, span: Span) -> Result<Vec<Entry>, ValueError> {
    let Some(content) = body.get("content") else { return Ok(Vec::new()) };
    split_documents(std::slice::from_ref(content), span)
}

/// Mirrors `dataSourceKubectlPathDocumentsRead` in the provider's
/// `kubernetes/data_source_kubectl_path_documents.go`.
fn path_documents(
    body: &Value,
    span: Span,
    cx: &mut dyn FunctionContext,
) -> Result<Vec<Entry>, ValueError> {
    let Some(paths) = matching_files(body, span, cx)? else { return Ok(Vec::new()) };
    let Some(is_plain) = arguments::flag(body, "disable_template") else { return Ok(Vec::new()) };
    let Some(variables) = template_variables(body, span, cx)? else { return Ok(Vec::new()) };

    let mut texts = Vec::new();
    for path in paths {
        let text = if is_plain {
            functions::call("file", vec![path], span, cx)?
        } else {
            functions::call("templatefile", vec![path, variables.clone()], span, cx)?
        };
        texts.push(text);
    }
    split_documents(&texts, span)
}

/// Mirrors `dataSourceKubectlFilenameListRead` in the provider's
/// `kubernetes/data_source_kubectl_filename_list.go`.
fn filename_list(
    body: &Value,
    span: Span,
    cx: &mut dyn FunctionContext,
) -> Result<Vec<Entry>, ValueError> {
    let Some(paths) = matching_files(body, span, cx)? else { return Ok(Vec::new()) };
    Ok(vec![synthetic_entry("matches", Value::list(ListKind::List, paths, span))])
}

/// Returns the files that `pattern` matches, or `None` if that is unknown.
fn matching_files(
    body: &Value,
    span: Span,
    cx: &mut dyn FunctionContext,
) -> Result<Option<Vec<Value>>, ValueError> {
    let Some(pattern) = body.get("pattern").and_then(Value::as_str) else { return Ok(None) };
    let literal_prefix = &pattern[..pattern.find(['*', '?', '[']).unwrap_or(pattern.len())];
    let (folder, glob) = pattern.split_at(literal_prefix.rfind('/').map_or(0, |slash| slash + 1));

    // The provider uses Go's `filepath.Glob`, to which two stars mean the same as one.
    let arguments = vec![
        Value::string(Path::new(".").join(folder).to_string_lossy(), span),
        Value::string(glob.replace("**", "*"), span),
    ];
    let names = functions::call("fileset", arguments, span, cx)?;
    let Some(names) = arguments::strings(&names) else { return Ok(None) };
    let paths = names.iter().map(|name| Path::new(folder).join(name));
    Ok(Some(paths.map(|path| Value::string(path.to_string_lossy(), span)).collect()))
}

/// Merges `vars` and `sensitive_vars`, which are maps of strings. Returns `None` if a key is
/// unknown.
fn template_variables(
    body: &Value,
    span: Span,
    cx: &mut dyn FunctionContext,
) -> Result<Option<Value>, ValueError> {
    let mut variables = Vec::new();
    for (name, is_sensitive) in [("vars", false), ("sensitive_vars", true)] {
        let Some(map) = arguments::non_null(body, name) else { continue };
        let Some(object) = map.as_object().filter(|object| !object.is_open) else {
            return Ok(None);
        };
        for entry in object.entries() {
            let text = functions::call("tostring", vec![entry.value.clone()], span, cx)?;
            variables.push(entry.with_value(text.sensitive_if(is_sensitive || map.sensitive)));
        }
    }
    Ok(Some(Value::object(variables, false, span)))
}

/// Returns the attributes `documents` and `manifests`. Mirrors `SplitMultiDocumentYAML` in the
/// provider's `yaml/splitter.go`.
fn split_documents(texts: &[Value], span: Span) -> Result<Vec<Entry>, ValueError> {
    let mut documents = Vec::new();
    let mut manifests = Vec::new();
    let mut has_unknown_key = false;
    for document in texts.iter().flat_map(yaml::split_at_dashes) {
        let Some(object) = decode_document(&document, span)? else { continue };
        if object.is_unknown() {
            return Ok(Vec::new());
        }
        match self_link(&object) {
            Some(link) => manifests.push(synthetic_entry(&link, document.clone())),
            None => has_unknown_key = true,
        }
        documents.push(document);
    }
    Ok(vec![
        synthetic_entry("documents", Value::list(ListKind::List, documents, span)),
        synthetic_entry("manifests", Value::map(manifests, has_unknown_key, span)),
    ])
}

/// Returns `None` for an empty document.
fn decode_document(document: &Value, span: Span) -> Result<Option<Value>, ValueError> {
    match yaml::decode(document, Dialect::Kubernetes) {
        Ok(objects) => Ok(objects.into_iter().find(|object| !object.is_null())),
        Err(error) if error.exceeds_limit => Err(ValueError::Limit(error.message)),
        Err(error) => Err(ValueError::Syntax { span: error.span.or(span), message: error.message }),
    }
}

/// Returns the object's key in `manifests`. It is an API path, with the provider's own guess at the
/// plural. Mirrors `buildSelfLink` in the provider's `yaml/manifest.go`.
fn self_link(object: &Value) -> Option<String> {
    let api_version = object.get("apiVersion")?.as_str()?;
    let kind = object.get("kind")?.as_str()?;
    let metadata = object.get("metadata")?;
    let name = metadata.get("name")?.as_str()?;
    let namespace = arguments::non_null(metadata, "namespace").map_or(Some(""), Value::as_str)?;

    let root = if api_version == "v1" { "api" } else { "apis" };
    let scope =
        if namespace.is_empty() { String::new() } else { format!("/namespaces/{namespace}") };
    let plural = if kind.ends_with('s') { "es" } else { "s" };
    Some(format!("/{root}/{api_version}{scope}/{}{plural}/{name}", kind.to_lowercase()))
}
