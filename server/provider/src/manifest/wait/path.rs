//! Follows a path in `wait.fields` through the kind's schema, and corrects one that leads nowhere.

use kubetf_conversion::to_field_path;
use kubetf_hcl::evaluation::TraversalStep;
use kubetf_kubernetes::{ApiResource, FieldPath, Schema, Step, nearest};

use crate::manifest::shape::Shape;
use crate::manifest::traversal;

/// Returns the shape of the field that the steps lead to.
pub(super) fn resolve<'a>(
    steps: &[TraversalStep],
    kind: &'a ApiResource,
) -> Result<Shape<'a>, UnresolvedStep<'a>> {
    let mut schema = Some(&kind.schema);
    for (depth, step) in steps.iter().enumerate() {
        let shape = Shape::of(schema);
        let unresolved = UnresolvedStep { depth, parent: shape };
        schema = match (shape, step) {
            // A wait goes by the CRD's own schema, where `metadata` is free-form if it is there at
            // all. Mirrors `TFTypeFromOpenAPI` in the provider's `manifest/provider/resource.go`.
            (_, TraversalStep::Attribute(name))
                if depth == 0 && kind.is_custom && name == "metadata" =>
            {
                None
            }
            (Shape::Struct(parent), TraversalStep::Attribute(name)) => {
                Some(parent.property(name).ok_or(unresolved)?)
            }
            (Shape::Map(child), TraversalStep::Key(_))
            | (Shape::List(child), TraversalStep::Index(_)) => Some(child),
            (Shape::FreeForm, TraversalStep::Attribute(_) | TraversalStep::Index(_)) => None,
            _ => return Err(unresolved),
        };
    }
    Ok(Shape::of(schema))
}

/// The first step of a path that leads nowhere.
pub(super) struct UnresolvedStep<'a> {
    depth: usize,
    parent: Shape<'a>,
}

impl UnresolvedStep<'_> {
    pub(super) fn explain(&self, steps: &[TraversalStep], kind: &ApiResource) -> String {
        let owner = match &steps[..self.depth] {
            [] => format!("a {}", kind.gvk.kind),
            parent => format!("`{}`", traversal::format_steps(parent)),
        };
        match (self.parent, &steps[self.depth]) {
            (Shape::Struct(_), TraversalStep::Attribute(name)) => {
                format!("{owner} has no field `{name}`")
            }
            (Shape::Struct(_) | Shape::FreeForm, TraversalStep::Key(_)) => {
                format!("{owner} takes a dot before a name, not brackets")
            }
            (Shape::Map(_), TraversalStep::Attribute(_)) => {
                format!("{owner} is a map, whose keys match only in brackets")
            }
            (Shape::List(_), _) => format!("{owner} is a list and needs an index"),
            (Shape::Scalar(_), _) => format!("{owner} is a single value, with nothing inside"),
            _ => format!("{owner} is not a list"),
        }
    }
}

/// Returns the nearest path that can match, in the syntax that does.
pub(super) fn nearest_valid_path(text: &str, kind: &ApiResource) -> Option<String> {
    let path = correct_steps(&parse_leniently(text).0, &kind.schema)?;
    let corrected = traversal::format_path(&path, Some(kind));
    match resolve(&traversal::parse(&corrected)?, kind) {
        Ok(Shape::Scalar(_) | Shape::FreeForm) => Some(corrected),
        _ => None,
    }
}

/// Also takes the forms that the provider refuses, such as `a.0.b`.
fn parse_leniently(text: &str) -> FieldPath {
    if let Some(steps) = traversal::parse(text) {
        return to_field_path(&steps);
    }
    let parts = text.split(['.', '[', ']']).filter(|part| !part.is_empty());
    let steps = parts.map(|part| match part.parse() {
        Ok(index) => Step::Index(index),
        Err(_) => Step::Key(part.into()),
    });
    FieldPath(steps.collect())
}

/// Corrects misspelt properties, missing indexes and map keys with dots.
fn correct_steps(mut steps: &[Step], schema: &Schema) -> Option<FieldPath> {
    let mut path = FieldPath::default();
    let mut shape = Shape::of(Some(schema));
    while let Some(step) = steps.first() {
        let (corrected, consumed) = match (shape, step) {
            (Shape::Struct(parent), Step::Key(name)) if parent.property(name).is_none() => {
                (Step::Key(nearest(name, parent.property_names())?.into()), 1)
            }
            (Shape::List(_), Step::Key(_)) => (Step::Index(0), 0),
            // The dots in a key, such as an annotation's name, were read as steps.
            (Shape::Map(value_schema), Step::Key(_))
                if matches!(Shape::of(Some(value_schema)), Shape::Scalar(_)) =>
            {
                let names: Vec<_> = steps.iter().map(Step::as_key).collect::<Option<_>>()?;
                (Step::Key(names.join(".").into()), steps.len())
            }
            _ => (step.clone(), 1),
        };
        shape = Shape::of(shape.child(&corrected));
        path.0.push(corrected);
        steps = &steps[consumed..];
    }
    Some(path)
}
