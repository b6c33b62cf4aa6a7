//! Goes from a field to the resources that it names and back, and searches objects by name.

use std::ops::Range;
use std::path::Path;

use kubetf_analysis::{Analysis, CheckedObject, value_behind};
use kubetf_chart::values::documentation;
use kubetf_chart::{Chart, ChartFile};
use kubetf_hcl::{Location, Span};
use kubetf_kubernetes::references::{Reference, ReferencedPart, pod_spec_path};
use kubetf_kubernetes::{FieldPath, Json};
use kubetf_provider::helm::{in_values, within_values};

use crate::fields::{self, Field};
use crate::object_references::{self, defined_kinds, may_be_in_namespace, string_at};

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
        spans.extend(mounted_volumes(&field));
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

/// If the field is the name in a volume mount, this finds the volumes of that name.
fn mounted_volumes(Field { object, path, .. }: &Field) -> Vec<Span> {
    let Some(gvk) = object.gvk() else { return Vec::new() };
    let body = &object.prepared.object;
    object_references::volume_names(gvk, body, path)
        .iter()
        .filter(|(_, name)| Some(*name) == body.at(path))
        .map(|(volume, _)| object.desired.locate(volume).key)
        .collect()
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

/// A way in which one object points to others.
enum Link {
    /// A field holds the other object's name.
    Name(Reference),
    /// The labels at this path select the pods of workloads.
    Selector(FieldPath),
    /// The object's kind is defined by a CRD.
    Crd,
}

fn links(object: &CheckedObject) -> Vec<Link> {
    let Some(gvk) = object.gvk() else { return Vec::new() };
    let references =
        object_references::find(gvk, &object.prepared.object, object.api_resource.as_deref());
    let mut links: Vec<_> = references.into_iter().map(Link::Name).collect();

    let selector = match (gvk.group.as_str(), gvk.kind.as_str()) {
        ("", "Service") => Some("spec.selector"),
        ("policy", "PodDisruptionBudget") => Some("spec.selector.matchLabels"),
        ("networking.k8s.io", "NetworkPolicy") => Some("spec.podSelector.matchLabels"),
        _ => None,
    };
    if let Some(selector) = selector {
        links.push(Link::Selector(FieldPath::from_dotted(selector)));
    }
    links.push(Link::Crd);
    links
}

fn links_at(field: &Field) -> Vec<Link> {
    let mut links = links(field.object);
    links.retain(|link| link.is_at(&field.path));
    links
}

impl Link {
    fn path(&self) -> FieldPath {
        match self {
            Link::Name(reference) => reference.path.clone(),
            Link::Selector(path) => path.clone(),
            Link::Crd => FieldPath::from_dotted("kind"),
        }
    }

    fn is_at(&self, field: &FieldPath) -> bool {
        match self {
            Link::Name(reference) => {
                reference.path == *field
                    || reference.part.as_ref().is_some_and(|(path, _)| path == field)
            }
            Link::Selector(path) => field.starts_with(path),
            Link::Crd => *field == self.path() || *field == FieldPath::from_dotted("apiVersion"),
        }
    }

    fn targets<'a>(&self, analysis: &'a Analysis, from: &CheckedObject) -> Vec<&'a CheckedObject> {
        let objects = analysis.objects.iter().map(AsRef::as_ref);
        objects.filter(|to| self.leads_to(analysis, from, to)).collect()
    }

    fn leads_to(&self, analysis: &Analysis, from: &CheckedObject, to: &CheckedObject) -> bool {
        let (Some(from_gvk), Some(to_gvk)) = (from.gvk(), to.gvk()) else { return false };
        if !to.is_whole() {
            return false;
        }
        let is_match = match self {
            Link::Name(reference) => {
                to_gvk.is(&reference.gvk.group, &reference.gvk.kind)
                    && string_at(to, "metadata.name") == Some(&reference.name)
                    && may_be_in_namespace(to, reference.namespace.as_deref())
            }
            Link::Selector(path) => {
                from.prepared.object.at(path).is_some_and(|selector| selects_pods_of(selector, to))
                    && may_be_in_namespace(to, string_at(from, "metadata.namespace"))
            }
            Link::Crd => {
                defined_kinds(to).iter().any(|defined| defined.is(&from_gvk.group, &from_gvk.kind))
            }
        };
        is_match
            && analysis.input.may_share_cluster(&from.instance().provider, &to.instance().provider)
    }

    /// A field that names a key of the target's data leads to that key, and any other field to the
    /// target's `resource` line.
    fn span_in(&self, analysis: &Analysis, target: &CheckedObject, field: &FieldPath) -> Span {
        if let Link::Name(reference) = self
            && let Some((path, ReferencedPart::Key(key))) = &reference.part
            && path == field
        {
            let entry = target.desired.locate(&FieldPath::from_dotted("data").key(key.clone()));
            if entry.is_exact && !entry.key.is_nowhere() {
                return entry.key;
            }
        }
        analysis.header_of(target)
    }
}

fn selects_pods_of(selector: &Json, workload: &CheckedObject) -> bool {
    let Some(labels) = pod_labels(workload) else { return false };
    let wanted = selector.entries();
    !wanted.is_empty()
        && wanted.iter().all(|(key, value)| value.is_known() && labels.get(key) == Some(value))
}

fn pod_labels(workload: &CheckedObject) -> Option<&Json> {
    let template = pod_spec_path(workload.gvk()?)?.strip_suffix("spec")?;
    workload.prepared.object.at_dotted(&format!("{template}metadata.labels"))
}

fn sorted_locations(analysis: &Analysis, spans: Vec<Span>) -> Vec<Location> {
    let sources = &analysis.input.evaluation.sources;
    let mut locations: Vec<_> = spans.into_iter().filter_map(|span| sources.locate(span)).collect();
    locations.sort_by(|a, b| (&a.file.path, a.range.start).cmp(&(&b.file.path, b.range.start)));
    locations.dedup_by(|a, b| a.file.path == b.file.path && a.range == b.range);
    locations
}
