//! The ways in which one object of the configuration leads to others.

use kubetf_analysis::{Analysis, CheckedObject};
use kubetf_hcl::Span;
use kubetf_kubernetes::FieldPath;
use kubetf_kubernetes::references::{Part, Reference, Selection, declared_parts};

use crate::fields::Field;
use crate::object_references::{self, Named, defined_kinds, labels_for, named_by};

pub(crate) enum Link<'a> {
    Name(Reference),
    Selector(&'a Selection),
    /// The object's kind is defined by a CRD.
    Crd,
}

pub(crate) fn links(object: &CheckedObject) -> Vec<Link<'_>> {
    let Some(gvk) = object.gvk() else { return Vec::new() };
    let references =
        object_references::find(gvk, &object.prepared.object, object.api_resource.as_deref());
    let selections = object.selections.iter().map(Link::Selector);
    references.into_iter().map(Link::Name).chain(selections).chain([Link::Crd]).collect()
}

pub(crate) fn links_at<'a>(field: &Field<'a>) -> Vec<Link<'a>> {
    let mut links = links(field.object);
    links.retain(|link| link.is_at(&field.path));
    links
}

impl Link<'_> {
    pub fn path(&self) -> FieldPath {
        match self {
            Link::Name(reference) => reference.path.clone(),
            Link::Selector(selection) if selection.place().starts_with(&selection.labels_path) => {
                selection.labels_path.clone()
            }
            Link::Selector(selection) => selection.path.clone(),
            Link::Crd => FieldPath::from_dotted("kind"),
        }
    }

    /// The parts that the link names, each with the field that names it.
    pub fn parts(&self) -> &[(FieldPath, Part)] {
        match self {
            Link::Name(reference) => reference.part.as_slice(),
            Link::Selector(selection) => &selection.ports,
            Link::Crd => &[],
        }
    }

    fn is_at(&self, field: &FieldPath) -> bool {
        let is_own = match self {
            Link::Name(reference) => reference.path == *field,
            Link::Selector(selection) => field.starts_with(&selection.path),
            Link::Crd => *field == self.path() || *field == FieldPath::from_dotted("apiVersion"),
        };
        is_own || self.parts().iter().any(|(path, _)| path == field)
    }

    pub fn targets<'a>(
        &self,
        analysis: &'a Analysis,
        from: &CheckedObject,
    ) -> Vec<&'a CheckedObject> {
        let objects = analysis.objects.iter().map(AsRef::as_ref);
        objects.filter(|to| self.leads_to(analysis, from, to)).collect()
    }

    pub fn leads_to(&self, analysis: &Analysis, from: &CheckedObject, to: &CheckedObject) -> bool {
        let is_match = match self {
            // An Ingress that asks for its own certificate has nowhere to lead.
            Link::Name(reference) => named(reference, to).is_some() && !std::ptr::eq(from, to),
            Link::Selector(Selection { selector, is_known, .. }) => {
                (*is_known || selector.namespaces.is_none())
                    && labels_for(selector, to).is_some_and(|labels| selector.matches(labels))
            }
            Link::Crd => from.gvk().is_some_and(|own| {
                defined_kinds(to).iter().any(|defined| defined.is(&own.group, &own.kind))
            }),
        };
        is_match
            && analysis.input.may_share_cluster(&from.instance().provider, &to.instance().provider)
    }

    /// A field that names a part of the target leads to that part, and any other field to the
    /// target's `resource` line.
    pub fn span_in(&self, analysis: &Analysis, target: &CheckedObject, field: &FieldPath) -> Span {
        let part = self.parts().iter().find(|(path, _)| path == field);
        let declared = self.declared_in(target);
        let declaration = part.and_then(|(_, part)| declared.iter().find(|(_, it)| it == part));
        let location = declaration.map(|(path, _)| target.desired.locate(path));
        match location {
            Some(location) if location.is_exact && !location.key.is_nowhere() => location.key,
            _ => analysis.header_of(target),
        }
    }

    /// The parts of a target, each with the field that declares it.
    fn declared_in(&self, target: &CheckedObject) -> Vec<(FieldPath, Part)> {
        match (self, target.gvk()) {
            (Link::Name(reference), _) => {
                named(reference, target).map(|named| named.parts).unwrap_or_default()
            }
            (Link::Selector(_), Some(gvk)) => declared_parts(gvk, &target.prepared.object),
            _ => Vec::new(),
        }
    }
}

fn named(reference: &Reference, object: &CheckedObject) -> Option<Named> {
    let all = named_by(object, &reference.gvk, reference.namespace.as_deref());
    all.into_iter().find(|named| named.name == reference.name)
}
