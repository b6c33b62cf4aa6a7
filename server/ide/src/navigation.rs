//! Goes from a field to the resources that it names and back, and searches objects by name.

use std::ops::Range;
use std::path::Path;

use kubetf_analysis::{Analysis, CheckedObject, value_behind};
use kubetf_chart::values::documentation;
use kubetf_chart::{Chart, ChartFile};
use kubetf_hcl::{Location, Span};
use kubetf_kubernetes::FieldPath;
use kubetf_kubernetes::references::local_references;
use kubetf_provider::helm::{in_values, within_values};

use crate::fields::{self, Field};
use crate::links::{links, links_at};
use crate::object_references::string_at;

#[derive(Debug)]
pub struct Symbol {
    /// The object's kind and name, as in `Deployment shop/web`.
    pub name: String,
    pub address: String,
    pub location: Location,
}

/// Finds what the field at an offset names.
pub fn definitions(analysis: &Analysis, file: &Path, offset: usize) -> Vec<Location> {
    let mut spans = Vec::new();
    for field in fields::at(analysis, file, offset) {
        for link in links_at(&field) {
            for target in link.targets(analysis, field.object) {
                spans.push(link.span_in(analysis, target, &field.path));
            }
        }
        spans.extend(own_parts(&field));
    }
    sorted_locations(analysis, spans)
}

/// A key in the `values.yaml` of a chart.
pub struct ChartDefinition<'a> {
    pub chart: &'a Chart,
    pub file: &'a ChartFile,
    /// The key's bytes in the text of `file`.
    pub range: Range<usize>,
}

/// Finds the default of the release's value at an offset, or that of the nearest key around it.
pub fn chart_definition<'a>(
    analysis: &'a Analysis,
    file: &Path,
    offset: usize,
) -> Option<ChartDefinition<'a>> {
    fields::at(analysis, file, offset).into_iter().find_map(|field| {
        let chart = field.object.release.as_ref()?.chart.any()?;
        let (chart, file, range) = documentation::definition(chart, &within_values(&field.path)?)?;
        Some(ChartDefinition { chart, file, range })
    })
}

/// If the field names a volume or a port of its own pod, this finds the declaration.
fn own_parts(Field { object, path, .. }: &Field) -> Vec<Span> {
    let Some(gvk) = object.gvk() else { return Vec::new() };
    let references = local_references(gvk, &object.prepared.object);
    let Some(reference) = references.iter().find(|it| it.path == *path) else { return Vec::new() };
    let declared = reference.candidates.iter().filter(|(_, part)| *part == reference.part);
    declared.map(|(path, _)| object.desired.locate(path).key).collect()
}

/// Finds the fields that name the object at an offset. The offset may be on the object's `resource`
/// line, on its `metadata.name`, or on another field that names it.
pub fn references(analysis: &Analysis, file: &Path, offset: usize) -> Vec<Location> {
    let targets = objects_named_at(analysis, file, offset);
    if targets.is_empty() {
        return Vec::new();
    }

    let mut spans = Vec::new();
    for object in analysis.objects.iter() {
        for link in links(object) {
            if targets.iter().any(|target| link.leads_to(analysis, object, target)) {
                spans.extend(written_at(analysis, object, &link.path()));
            }
        }
    }
    sorted_locations(analysis, spans)
}

/// A field of a rendered object is written in the value behind it, or else in the chart.
fn written_at(analysis: &Analysis, object: &CheckedObject, path: &FieldPath) -> Option<Span> {
    let Some(rendered) = object.desired.rendered() else {
        let field = object.desired.locate(path);
        return field.is_exact.then_some(field.key);
    };
    let release = analysis.release_of(object)?;
    let value = value_behind(release, object, path)
        .map(|source| release.inputs.desired.locate(&in_values(&source.path)).key);
    Some(value.or(rendered.trace(path).line).unwrap_or(analysis.header_of(object)))
}

fn objects_named_at<'a>(
    analysis: &'a Analysis,
    file: &Path,
    offset: usize,
) -> Vec<&'a CheckedObject> {
    let mut objects = fields::objects_declared_at(analysis, file, offset);
    for field in fields::at(analysis, file, offset) {
        if field.path == FieldPath::from_dotted("metadata.name") {
            objects.push(field.object);
        }
        for link in links_at(&field) {
            objects.extend(link.targets(analysis, field.object));
        }
    }
    objects.sort_by_key(|object| std::ptr::from_ref(*object));
    objects.dedup_by_key(|object| std::ptr::from_ref(*object));
    objects
}

/// Finds the objects whose name or address holds every word of the query, ignoring case.
pub fn symbols(analysis: &Analysis, query: &str) -> Vec<Symbol> {
    let query = query.to_lowercase();
    let mut symbols = Vec::new();
    for object in analysis.objects.iter() {
        let Some(name) = symbol_name(object) else { continue };
        let address = object.address().to_string();
        let searched = format!("{name} {address}").to_lowercase();
        if query.split_whitespace().all(|word| searched.contains(word))
            && let Some(location) =
                analysis.input.evaluation.sources.locate(analysis.header_of(object))
        {
            symbols.push(Symbol { name, address, location });
        }
    }
    symbols
}

fn symbol_name(object: &CheckedObject) -> Option<String> {
    let kind = &object.gvk()?.kind;
    if object.desired.is_sensitive(&FieldPath::from_dotted("metadata.name")) {
        return Some(kind.to_string());
    }
    Some(match string_at(object, "metadata.name") {
        Some(_) if object.object_ref.is_some() => object.title(),
        Some(name) => format!("{kind} {name}"),
        None => kind.to_string(),
    })
}

fn sorted_locations(analysis: &Analysis, spans: Vec<Span>) -> Vec<Location> {
    let sources = &analysis.input.evaluation.sources;
    let mut locations: Vec<_> = spans.into_iter().filter_map(|span| sources.locate(span)).collect();
    locations.sort_by(|a, b| (&a.file.path, a.range.start).cmp(&(&b.file.path, b.range.start)));
    locations.dedup_by(|a, b| a.file.path == b.file.path && a.range == b.range);
    locations
}
