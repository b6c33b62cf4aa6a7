//! From a field to the resources that it names, and back.

use std::path::Path;

use kubetf_hcl::{Location, Span};
use kubetf_kubernetes::references::{Reference, ReferencedPart, pod_spec_path};
use kubetf_kubernetes::{FieldPath, Json};

use super::fields;
use super::object_references::{self, defined_kinds};
use kubetf_analysis::Analysis;
use kubetf_analysis::CheckedObject;

#[derive(Debug)]
pub struct Symbol {
    /// As in `Deployment shop/web`.
    pub name: String,
    pub address: String,
    pub location: Location,
}

/// What the field at an offset names.
pub fn definitions(analysis: &Analysis, path: &Path, offset: usize) -> Vec<Location> {
    let mut spans = Vec::new();
    for field in fields::at(analysis, path, offset) {
        let (object, body) = (field.object, &field.object.prepared.object);
        for link in links(object).iter().filter(|link| link.is_at(&field.path)) {
            let targets =
                analysis.objects.iter().filter(|other| link.leads_to(analysis, object, other));
            spans.extend(targets.map(|target| link.place_in(target, &field.path)));
        }
        let volumes = object
            .gvk()
            .map(|gvk| object_references::volume_names(gvk, body, &field.path))
            .unwrap_or_default();
        let mounted = volumes.iter().filter(|(_, name)| Some(*name) == body.at(&field.path));
        spans.extend(mounted.map(|(path, _)| object.desired.locate(path).key));
    }
    locations(analysis, spans)
}

/// The fields that name the objects whose `resource` line or `metadata.name` is at an offset, or
/// that a field there names.
pub fn references(analysis: &Analysis, path: &Path, offset: usize) -> Vec<Location> {
    let mut targets = fields::declared_at(analysis, path, offset);
    for field in fields::at(analysis, path, offset) {
        if field.path == FieldPath::from_dotted("metadata.name") {
            targets.push(field.object);
        }
        for link in links(field.object).iter().filter(|link| link.is_at(&field.path)) {
            targets.extend(
                analysis
                    .objects
                    .iter()
                    .map(AsRef::as_ref)
                    .filter(|other| link.leads_to(analysis, field.object, other)),
            );
        }
    }
    targets.sort_by_key(|target| std::ptr::from_ref(*target));
    targets.dedup_by_key(|target| std::ptr::from_ref(*target));
    let spans = analysis.objects.iter().filter(|_| !targets.is_empty()).flat_map(|object| {
        let mut links = links(object);
        links.retain(|link| targets.iter().any(|target| link.leads_to(analysis, object, target)));
        links
            .into_iter()
            .map(|link| object.desired.locate(&link.path()))
            .filter(|place| place.is_exact)
            .map(|place| place.key)
    });
    locations(analysis, spans.collect())
}

/// The objects whose name or address holds every word of the query, in any case.
pub fn symbols(analysis: &Analysis, query: &str) -> Vec<Symbol> {
    let query = query.to_lowercase();
    let symbols = analysis.objects.iter().filter_map(|object| {
        let kind = &object.gvk()?.kind;
        let name = match object.prepared.object.at_dotted("metadata.name").and_then(Json::as_str) {
            _ if object.desired.is_sensitive(&FieldPath::from_dotted("metadata.name")) => {
                kind.to_string()
            }
            Some(_) if object.object_ref.is_some() => object.label(),
            Some(name) => format!("{kind} {name}"),
            None => kind.to_string(),
        };
        let address = object.address().to_string();
        let searched = format!("{name} {address}").to_lowercase();
        query.split_whitespace().all(|word| searched.contains(word)).then_some(())?;
        Some(Symbol {
            name,
            address,
            location: analysis.input.evaluation.sources.locate(object.header())?,
        })
    });
    symbols.collect()
}

enum Link {
    Name(Reference),
    /// To the workloads whose pods have the labels at this path.
    Selector(FieldPath),
    /// To the CRD of the object's kind.
    Definition,
}

fn links(object: &CheckedObject) -> Vec<Link> {
    let Some(gvk) = object.gvk() else { return Vec::new() };
    let selector = match (gvk.group.as_str(), gvk.kind.as_str()) {
        ("", "Service") => Some("spec.selector"),
        ("policy", "PodDisruptionBudget") => Some("spec.selector.matchLabels"),
        ("networking.k8s.io", "NetworkPolicy") => Some("spec.podSelector.matchLabels"),
        _ => None,
    };
    let names =
        object_references::references(gvk, &object.prepared.object, object.api_resource.as_deref())
            .into_iter()
            .map(Link::Name);
    names
        .chain(selector.map(|path| Link::Selector(FieldPath::from_dotted(path))))
        .chain([Link::Definition])
        .collect()
}

impl Link {
    fn path(&self) -> FieldPath {
        match self {
            Link::Name(reference) => reference.path.clone(),
            Link::Selector(path) => path.clone(),
            Link::Definition => FieldPath::from_dotted("kind"),
        }
    }

    fn is_at(&self, field: &FieldPath) -> bool {
        match self {
            Link::Name(reference) => {
                reference.path == *field
                    || reference.part.as_ref().is_some_and(|(path, _)| path == field)
            }
            Link::Selector(path) => field.starts_with(path),
            Link::Definition => {
                *field == self.path() || *field == FieldPath::from_dotted("apiVersion")
            }
        }
    }

    fn leads_to(&self, analysis: &Analysis, from: &CheckedObject, to: &CheckedObject) -> bool {
        let (Some(own), Some(gvk)) = (from.gvk(), to.gvk().filter(|_| to.is_whole())) else {
            return false;
        };
        let is_in = |namespace: Option<&str>| {
            namespace.zip(text(to, "metadata.namespace")).is_none_or(|(a, b)| a == b)
        };
        let is_match = match self {
            Link::Name(named) => {
                gvk.is(&named.gvk.group, &named.gvk.kind)
                    && text(to, "metadata.name") == Some(&named.name)
                    && is_in(named.namespace.as_deref())
            }
            Link::Selector(path) => {
                let wanted = from.prepared.object.at(path).map_or(&[][..], Json::entries);
                let pod = pod_spec_path(gvk).and_then(|spec| spec.strip_suffix("spec"));
                let labels = pod
                    .and_then(|pod| to.prepared.object.at_dotted(&format!("{pod}metadata.labels")));
                let has = |key: &str, value: &Json| {
                    value.is_known() && labels.and_then(|labels| labels.get(key)) == Some(value)
                };
                !wanted.is_empty()
                    && wanted.iter().all(|(key, value)| has(key, value))
                    && is_in(text(from, "metadata.namespace"))
            }
            Link::Definition => defined_kinds(to).any(|defined| defined.is(&own.group, &own.kind)),
        };
        is_match
            && analysis.input.may_share_cluster(&from.instance().provider, &to.instance().provider)
    }

    /// From a field that names a key, that key; else the resource.
    fn place_in(&self, target: &CheckedObject, from: &FieldPath) -> Span {
        let key = match self {
            Link::Name(Reference { part: Some((path, ReferencedPart::Key(key))), .. })
                if path == from =>
            {
                Some(key)
            }
            _ => None,
        };
        let place =
            key.map(|key| target.desired.locate(&FieldPath::from_dotted("data").key(key.clone())));
        place.filter(|place| place.is_exact).map_or(target.header(), |place| place.key)
    }
}

fn text<'a>(object: &'a CheckedObject, dotted: &str) -> Option<&'a str> {
    object.prepared.object.at_dotted(dotted)?.as_str()
}

fn locations(analysis: &Analysis, spans: Vec<Span>) -> Vec<Location> {
    let mut locations: Vec<_> = spans
        .into_iter()
        .filter_map(|span| analysis.input.evaluation.sources.locate(span))
        .collect();
    locations.sort_by(|a, b| (&a.file.path, a.range.start).cmp(&(&b.file.path, b.range.start)));
    locations.dedup_by(|a, b| a.file.path == b.file.path && a.range == b.range);
    locations
}
