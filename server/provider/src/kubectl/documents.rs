//! The data sources that split YAML into documents, which keep their origins in the files.

use std::path::Path;

use kubetf_hcl::functions::{self, FunctionContext, ValueError};
use kubetf_hcl::value::ListKind;
use kubetf_hcl::yaml::{self, Dialect};
use kubetf_hcl::{Entry, Instance, Value};

use crate::arguments;
use crate::convert::synthetic_entry;

pub(crate) const DATA_SOURCES: [&str; 3] =
    ["kubectl_file_documents", "kubectl_path_documents", "kubectl_filename_list"];

pub(crate) fn documents(
    instance: &Instance,
    cx: &mut dyn FunctionContext,
) -> Result<Value, ValueError> {
    let (body, at) = (&instance.body, instance.block.header);
    let entries = match instance.address.resource_type.as_str() {
        "kubectl_file_documents" => body
            .get("content")
            .map(|content| split(std::slice::from_ref(content), instance))
            .transpose()?,
        "kubectl_path_documents" => {
            rendered_files(instance, cx)?.map(|texts| split(&texts, instance)).transpose()?
        }
        _ => matching_files(instance, cx)?
            .map(|paths| vec![synthetic_entry("matches", Value::list(ListKind::List, paths, at))]),
    };
    Ok(Value::object(entries.unwrap_or_default(), true, at))
}

/// The files that `pattern` matches; `None` where that is unknown.
fn matching_files(
    instance: &Instance,
    cx: &mut dyn FunctionContext,
) -> Result<Option<Vec<Value>>, ValueError> {
    let at = instance.block.header;
    let Some(pattern) = instance.body.get("pattern").and_then(Value::as_str) else {
        return Ok(None);
    };
    let fixed = &pattern[..pattern.find(['*', '?', '[']).unwrap_or(pattern.len())];
    let (folder, rest) = pattern.split_at(fixed.rfind('/').map_or(0, |slash| slash + 1));
    // To Go's filepath.Glob, which the provider uses, two stars are one.
    let arguments = vec![
        Value::string(Path::new(".").join(folder).to_string_lossy(), at),
        Value::string(rest.replace("**", "*"), at),
    ];
    let names = functions::call("fileset", arguments, at, cx)?;
    let path = |name: &Value| {
        Some(Value::string(Path::new(folder).join(name.as_str()?).to_string_lossy(), at))
    };
    Ok(names.as_items().and_then(|names| names.iter().map(path).collect()))
}

fn rendered_files(
    instance: &Instance,
    cx: &mut dyn FunctionContext,
) -> Result<Option<Vec<Value>>, ValueError> {
    let (body, at) = (&instance.body, instance.block.header);
    let (Some(paths), Some(is_plain)) =
        (matching_files(instance, cx)?, arguments::flag(body, "disable_template"))
    else {
        return Ok(None);
    };
    let mut variables = Vec::new();
    for (name, is_sensitive) in [("vars", false), ("sensitive_vars", true)] {
        let Some(map) = arguments::non_null(body, name) else { continue };
        let Some(object) = map.as_object().filter(|object| !object.is_open) else {
            return Ok(None);
        };
        for entry in object.entries() {
            let text = functions::call("tostring", vec![entry.value.clone()], at, cx)?;
            variables.push(entry.with_value(text.sensitive_if(is_sensitive || map.sensitive)));
        }
    }
    let variables = Value::object(variables, false, at);
    let read = |path| match is_plain {
        true => functions::call("file", vec![path], at, cx),
        false => functions::call("templatefile", vec![path, variables.clone()], at, cx),
    };
    paths.into_iter().map(read).collect::<Result<_, _>>().map(Some)
}

fn split(texts: &[Value], instance: &Instance) -> Result<Vec<Entry>, ValueError> {
    let at = instance.block.header;
    let (mut documents, mut manifests) = (Vec::new(), Vec::new());
    for document in texts.iter().flat_map(yaml::split_at_dashes) {
        let decoded = yaml::decode(&document, Dialect::Kubernetes).map_err(|error| match error
            .exceeds_limit
        {
            true => ValueError::Limit(error.message),
            false => ValueError::Syntax { span: error.span.or(at), message: error.message },
        })?;
        let Some(object) = decoded.iter().find(|object| !object.is_null()) else { continue };
        if object.is_unknown() {
            return Ok(Vec::new());
        }
        manifests.push(self_link(object).map(|link| synthetic_entry(&link, document.clone())));
        documents.push(document);
    }
    let is_open = manifests.iter().any(Option::is_none);
    Ok(vec![
        synthetic_entry("documents", Value::list(ListKind::List, documents, at)),
        synthetic_entry(
            "manifests",
            Value::map(manifests.into_iter().flatten().collect(), is_open, at),
        ),
    ])
}

/// The key in `manifests`: an API path, with the provider's own guess at the plural.
fn self_link(object: &Value) -> Option<String> {
    let (api_version, kind) = (object.get("apiVersion")?.as_str()?, object.get("kind")?.as_str()?);
    let metadata = object.get("metadata")?;
    let namespace = match arguments::non_null(metadata, "namespace").map(Value::as_str) {
        Some(None) => return None,
        Some(Some(namespace)) if !namespace.is_empty() => format!("/namespaces/{namespace}"),
        _ => String::new(),
    };
    let root = if api_version == "v1" { "api" } else { "apis" };
    let plural = if kind.ends_with('s') { "es" } else { "s" };
    Some(format!(
        "/{root}/{api_version}{namespace}/{}{plural}/{}",
        kind.to_lowercase(),
        metadata.get("name")?.as_str()?
    ))
}
