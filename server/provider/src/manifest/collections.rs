//! What depends on the Terraform type of a value. The provider is written for objects and tuples,
//! and a typed variable, a conditional or a function may give it a map, a list or a set.

use kubetf_finding::{Action, Code, Finding, ProposedFix};
use kubetf_hcl::value::{List, ListKind, Object};
use kubetf_hcl::{Data, Value};
use kubetf_kubernetes::{FieldPath, Json, Schema, Step};

use super::computed::ComputedFields;
use super::shape::Shape;
use crate::convert::{child, children};
use crate::desired::DesiredObject;

/// The server takes these out before it validates: a claim's source, and fields whose feature is
/// off by default.
const DROPPED_IF_EMPTY: [&str; 5] =
    ["dataSource", "clusterTrustBundle", "fileKeyRef", "image", "podCertificate"];

#[derive(Default)]
pub(super) struct Conversion {
    pub findings: Vec<Finding>,
    /// The objects that are written as null, and sent as `{}`.
    pub null_objects: Vec<FieldPath>,
}

impl Conversion {
    pub fn of(
        desired: &DesiredObject,
        schema: Option<&Schema>,
        computed: &ComputedFields,
    ) -> Conversion {
        let Some(schema) = schema else { return Conversion::default() };
        let mut walk = CollectionChecker {
            desired,
            computed,
            path: FieldPath::default(),
            found: Conversion::default(),
        };
        walk.members(&desired.written, Some(schema), true);
        walk.found
    }
}

/// With `{}` at each of these paths where it has a null.
pub(super) fn fill_null_objects(object: Json, null_objects: &[FieldPath]) -> Json {
    null_objects.iter().fold(object, |object, path| match object.at(path) {
        Some(Json::Null) => object.with_field(&path.0, Some(Json::Map(Default::default()))),
        _ => object,
    })
}

struct CollectionChecker<'a> {
    desired: &'a DesiredObject,
    computed: &'a ComputedFields,
    path: FieldPath,
    found: Conversion,
}

impl CollectionChecker<'_> {
    /// The provider sends an empty object only if it finds its path in the manifest, spelt as the
    /// schema has it.
    fn members(&mut self, value: &Value, schema: Option<&Schema>, is_found: bool) {
        let shape = Shape::of(schema);
        let is_found = is_found
            && match (&value.data, shape) {
                (Data::Object(object), Shape::Map(_)) => object.is_map,
                (Data::Object(object), _) => !object.is_map,
                (Data::List(list), _) => list.kind != ListKind::Set,
                _ => true,
            };
        let is_sure = value.as_object().is_none() || !value.is_kind_unsure();
        for (step, member) in children(value) {
            // Whether the CRD itself declares `metadata` cannot be told from the schema that the
            // server publishes.
            let is_published =
                step.as_key() == Some("metadata") && schema.is_some_and(Schema::has_properties);
            let inner = shape.below(&step);
            if inner.is_none() && (!matches!(shape, Shape::FreeForm) || is_published) {
                continue;
            }
            self.path.0.push(step);
            match (shape, Shape::of(inner)) {
                (Shape::Struct(_), Shape::Struct(empty))
                    if member.is_null() && is_found && !self.is_computed() =>
                {
                    let is_dropped = !empty.name.is_empty()
                        && DROPPED_IF_EMPTY.iter().any(|key| self.is_at(key));
                    self.found.null_objects.extend((!is_dropped).then(|| self.path.clone()));
                }
                (Shape::Map(_), _)
                    if is_sure
                        && is_deeply_empty(member)
                        && !is_map(value)
                        && !self.is_computed() =>
                {
                    let harm = "is empty, and the provider leaves an empty object out of a map";
                    self.report(Code::PerpetualDiff, harm, None);
                }
                _ => self.value(member, inner, is_found && is_sure),
            }
            self.path.0.pop();
        }
    }

    fn value(&mut self, value: &Value, schema: Option<&Schema>, is_found: bool) {
        let shape = Shape::of(schema);
        let fault = match &value.data {
            Data::List(list) => list_fault(list, shape),
            Data::Object(object) if has_mixed_types(object, shape) => {
                let harm =
                    "has values of different types, which the provider does not take in a map";
                return self.report(Code::WrongType, harm, None);
            }
            Data::Object(object) => map_fault(object, shape),
            _ => return,
        };
        match fault.filter(|_| !value.is_kind_unsure()) {
            Some((kind, harm)) => self.report(kind, harm, self.mend()),
            None => self.members(value, schema, is_found),
        }
    }

    fn is_at(&self, key: &str) -> bool {
        self.path.0.last().and_then(Step::as_key) == Some(key)
    }

    fn is_computed(&self) -> bool {
        self.computed.covers(&self.path)
    }

    /// On the nearest key, since the items of a list have one type.
    fn report(&mut self, kind: Code, harm: &str, mend: Option<ProposedFix>) {
        let key = self.path.prefix(
            self.path
                .0
                .iter()
                .rposition(|step| matches!(step, Step::Key(_)))
                .map_or(0, |at| at + 1),
        );
        let outcome = if kind == Code::WrongType {
            "so Terraform fails"
        } else {
            super::quirks::INCONSISTENT
        };
        if self.found.findings.iter().all(|fault| fault.path.as_ref() != Some(&key)) {
            let message = format!("`{}` {harm}, {outcome}", self.path);
            self.found.findings.push(self.desired.finding_at(kind, &key, message).with_fixes(mend));
        }
    }

    /// At the innermost expression in the resource's own block, since others may need a shared one
    /// as it is.
    fn mend(&self) -> Option<ProposedFix> {
        let instance = &self.desired.instance;
        let (mut value, mut innermost) = (&self.desired.written, instance.body.entry("manifest")?);
        for step in &self.path.0 {
            let entry = step.as_key().and_then(|key| value.entry(key));
            innermost = entry
                .filter(|entry| instance.block.span.contains(entry.value_span))
                .unwrap_or(innermost);
            value = child(value, step)?;
        }
        // One unknown part would make all of the JSON unknown.
        if !innermost.value.is_wholly_known() {
            return None;
        }
        let action = Action::WrapInJsonRoundTrip(innermost.value_span);
        Some(ProposedFix::new("Pass it through `jsondecode(jsonencode(…))`", action))
    }
}

fn list_fault(list: &List, shape: Shape<'_>) -> Option<(Code, &'static str)> {
    match (list.kind, shape) {
        (ListKind::List, Shape::FreeForm) => Some((
            Code::PerpetualDiff,
            "is a Terraform list in a free-form value, which comes back as a tuple",
        )),
        (ListKind::Set, Shape::FreeForm) => Some((
            Code::WrongType,
            "is a Terraform set, which the provider cannot send in a free-form value",
        )),
        (ListKind::List | ListKind::Set, Shape::List(items))
            if list.items.len() != 1
                && list.has_known_length()
                && holds_free_form(items, &mut Vec::new()) =>
        {
            Some((
                Code::WrongType,
                "is a Terraform list or set, where the provider takes only a tuple",
            ))
        }
        _ => None,
    }
}

fn map_fault(object: &Object, shape: Shape<'_>) -> Option<(Code, &'static str)> {
    match shape {
        _ if !object.is_map => None,
        Shape::FreeForm => Some((
            Code::PerpetualDiff,
            "is a Terraform map in a free-form value, which comes back as an object",
        )),
        Shape::Struct(schema)
            if !object.is_open
                && schema.property_names().any(|name| object.entry(name).is_none()) =>
        {
            Some((Code::WrongType, "is a Terraform map, where the provider takes only an object"))
        }
        _ => None,
    }
}

fn has_mixed_types(object: &Object, shape: Shape<'_>) -> bool {
    matches!(shape, Shape::Map(values) if matches!(Shape::of(Some(values)), Shape::FreeForm))
        && Value::are_of_one_type(object.entries().iter().map(|entry| &entry.value)) == Some(false)
}

fn is_map(value: &Value) -> bool {
    value.as_object().is_some_and(|object| object.is_map)
}

/// An object with nothing in it but nulls and other such objects.
fn is_deeply_empty(value: &Value) -> bool {
    let object = value.as_object().filter(|object| !object.is_open);
    object.is_some_and(|object| {
        object.entries().iter().all(|entry| entry.value.is_null() || is_deeply_empty(&entry.value))
    })
}

/// `above` names the definitions that lead here, since one may refer to itself.
fn holds_free_form<'a>(schema: &'a Schema, above: &mut Vec<&'a str>) -> bool {
    if !schema.name.is_empty() && above.contains(&schema.name.as_str()) {
        return false;
    }
    above.push(&schema.name);
    let holds = match Shape::of(Some(schema)) {
        Shape::FreeForm => true,
        Shape::Scalar(_) => false,
        Shape::Map(inner) | Shape::List(inner) => holds_free_form(inner, above),
        // The provider reads the CRD itself, which lacks the `metadata` that the server publishes
        // here.
        Shape::Struct(_) => schema.properties().any(|(name, inner)| {
            !(schema.embedded_resource && name == "metadata") && holds_free_form(inner, above)
        }),
    };
    above.pop();
    holds
}
