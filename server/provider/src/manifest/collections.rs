//! Checks what depends on the Terraform type of a value. The provider is written for objects and
//! tuples, but a typed variable, a conditional or a function may give it a map, a list or a set.

use kubetf_conversion::{child, children, entries, is_closed_object};
use kubetf_finding::{Action, Code, Finding, ProposedFix};
use kubetf_hcl::value::{List, ListKind, Object};
use kubetf_hcl::{Data, Value};
use kubetf_kubernetes::{FieldPath, Json, JsonMap, Schema, Step};

use super::INCONSISTENT;
use super::computed::ComputedFields;
use super::shape::Shape;
use crate::desired::{DesiredObject, is_reported_at};

/// The server takes these out of a built-in kind before it validates. They are a claim's source,
/// and fields whose feature is off by default.
const DROPPED_IF_EMPTY: [&str; 5] =
    ["dataSource", "clusterTrustBundle", "fileKeyRef", "image", "podCertificate"];

/// What happens when the provider converts the manifest to the schema's type.
#[derive(Default)]
pub(super) struct Conversion {
    pub findings: Vec<Finding>,
    /// These objects are written as null, and sent as `{}`.
    pub null_objects: Vec<FieldPath>,
}

pub(super) fn check(
    desired: &DesiredObject,
    schema: Option<&Schema>,
    computed: &ComputedFields,
) -> Conversion {
    let mut checker = CollectionChecker {
        desired,
        computed,
        path: FieldPath::default(),
        conversion: Conversion::default(),
    };
    if schema.is_some() {
        checker.check_children(&desired.written, schema, true);
    }
    checker.conversion
}

/// Puts `{}` at each of the paths where the object has a null. Mirrors `DeepUnknown` in the
/// provider's `manifest/morph/scaffold.go`.
pub(super) fn fill_null_objects(mut object: Json, null_objects: &[FieldPath]) -> Json {
    for path in null_objects {
        if object.at(path) == Some(&Json::Null) {
            object = object.with_field(&path.0, Some(Json::Map(JsonMap::default())));
        }
    }
    object
}

struct CollectionChecker<'a> {
    desired: &'a DesiredObject,
    computed: &'a ComputedFields,
    path: FieldPath,
    conversion: Conversion,
}

impl CollectionChecker<'_> {
    /// The provider sends an empty object only if it can follow that object's path through the
    /// manifest, with the steps that the schema's type has. `is_reachable` says that it has got as
    /// far as `value`.
    ///
    /// Mirrors `ApplyResourceChange` in the provider's `manifest/provider/apply.go`.
    fn check_children(&mut self, value: &Value, schema: Option<&Schema>, is_reachable: bool) {
        let shape = Shape::of(schema);
        let is_reachable = is_reachable && takes_schema_steps(value, shape);
        let is_kind_sure = value.as_object().is_none() || !value.is_kind_unsure();
        for (step, child) in children(value) {
            let child_schema = shape.child(&step);
            if child_schema.is_none() && !is_free_form_child(schema, shape, &step) {
                continue;
            }

            self.path.0.push(step);
            match (shape, Shape::of(child_schema)) {
                (Shape::Struct(_), Shape::Struct(child_schema))
                    if child.is_null() && is_reachable && !self.is_computed() =>
                {
                    self.add_null_object(child_schema);
                }
                (Shape::Map(_), _)
                    if is_kind_sure
                        && is_deeply_empty(child)
                        && !is_map(value)
                        && !self.is_computed() =>
                {
                    let problem = "is empty, and the provider leaves an empty object out of a map";
                    self.report(Code::PerpetualDiff, problem, None);
                }
                _ => self.check_value(child, child_schema, is_reachable && is_kind_sure),
            }
            self.path.0.pop();
        }
    }

    fn check_value(&mut self, value: &Value, schema: Option<&Schema>, is_reachable: bool) {
        let shape = Shape::of(schema);
        let problem = match &value.data {
            Data::List(list) => list_problem(list, shape),
            Data::Object(object) if has_mixed_types(object, shape) => {
                let problem =
                    "has values of different types, which the provider does not take in a map";
                self.report(Code::WrongType, problem, None);
                return;
            }
            Data::Object(object) => map_problem(object, shape),
            _ => return,
        };
        match problem {
            Some((code, problem)) if !value.is_kind_unsure() => {
                self.report(code, problem, self.round_trip_fix());
            }
            _ => self.check_children(value, schema, is_reachable),
        }
    }

    fn add_null_object(&mut self, schema: &Schema) {
        let is_built_in = !schema.name.is_empty();
        let key = self.path.0.last().and_then(Step::as_key);
        let is_dropped = is_built_in && key.is_some_and(|key| DROPPED_IF_EMPTY.contains(&key));
        if !is_dropped {
            self.conversion.null_objects.push(self.path.clone());
        }
    }

    fn is_computed(&self) -> bool {
        self.computed.covers(&self.path)
    }

    /// Reports once on the nearest key, since all items of a list have one type.
    fn report(&mut self, code: Code, problem: &str, fix: Option<ProposedFix>) {
        let last_key = self.path.0.iter().rposition(|step| matches!(step, Step::Key(_)));
        let key_path = self.path.prefix(last_key.map_or(0, |position| position + 1));
        if is_reported_at(&self.conversion.findings, &key_path) {
            return;
        }

        let outcome = if code == Code::WrongType { "so Terraform fails" } else { INCONSISTENT };
        let message = format!("`{}` {problem}, {outcome}", self.path);
        let finding = self.desired.finding_at(code, &key_path, message).with_fixes(fix);
        self.conversion.findings.push(finding);
    }

    /// The fix wraps the innermost expression in the resource's own block, since others may need a
    /// shared expression as it is.
    fn round_trip_fix(&self) -> Option<ProposedFix> {
        let instance = &self.desired.instance;
        let mut innermost = instance.body.entry("manifest")?;
        let mut value = &self.desired.written;
        for step in &self.path.0 {
            if let Some(entry) = step.as_key().and_then(|key| value.entry(key))
                && instance.block.span.contains(entry.value_span)
            {
                innermost = entry;
            }
            value = child(value, step)?;
        }

        // One unknown part would make all of the JSON unknown.
        if !innermost.value.is_wholly_known() {
            return None;
        }
        // JSON leaves only objects and tuples.
        let action = Action::Wrap(innermost.value_span, "jsondecode(jsonencode(", "))");
        Some(ProposedFix::new("Pass it through `jsondecode(jsonencode(…))`", action))
    }
}

/// A map takes keys, an object takes attribute names, and a set takes no indexes.
fn takes_schema_steps(value: &Value, shape: Shape<'_>) -> bool {
    match &value.data {
        Data::Object(object) => object.is_map == matches!(shape, Shape::Map(_)),
        Data::List(list) => list.kind != ListKind::Set,
        _ => true,
    }
}

/// `metadata` is left out where the server publishes it, because the published schema does not tell
/// whether the CRD itself declares it.
fn is_free_form_child(schema: Option<&Schema>, shape: Shape<'_>, step: &Step) -> bool {
    let is_published_metadata =
        step.as_key() == Some("metadata") && schema.is_some_and(Schema::has_properties);
    matches!(shape, Shape::FreeForm) && !is_published_metadata
}

fn list_problem(list: &List, shape: Shape<'_>) -> Option<(Code, &'static str)> {
    match (list.kind, shape) {
        // Mirrors `sliceToTFDynamicValue` in the provider's `manifest/payload/to_value.go`.
        (ListKind::List, Shape::FreeForm) => Some((
            Code::PerpetualDiff,
            "is a Terraform list in a free-form value, which comes back as a tuple",
        )),
        // Mirrors `FromTFValue` in the provider's `manifest/payload/from_value.go`.
        (ListKind::Set, Shape::FreeForm) => Some((
            Code::WrongType,
            "is a Terraform set, which the provider cannot send in a free-form value",
        )),
        // The type of such an array is a tuple of one item. Mirrors `morphListToType` and
        // `morphSetToType` in the provider's `manifest/morph/morph.go`.
        (ListKind::List | ListKind::Set, Shape::List(item_schema))
            if list.items.len() != 1
                && list.has_known_length()
                && contains_free_form(item_schema, &mut Vec::new()) =>
        {
            Some((
                Code::WrongType,
                "is a Terraform list or set, where the provider takes only a tuple",
            ))
        }
        _ => None,
    }
}

fn map_problem(object: &Object, shape: Shape<'_>) -> Option<(Code, &'static str)> {
    if !object.is_map {
        return None;
    }
    match shape {
        // Mirrors `mapToTFDynamicValue` in the provider's `manifest/payload/to_value.go`.
        Shape::FreeForm => Some((
            Code::PerpetualDiff,
            "is a Terraform map in a free-form value, which comes back as an object",
        )),
        // The provider does not fill in the properties that a map lacks. Mirrors `morphMapToType`
        // in the provider's `manifest/morph/morph.go`.
        Shape::Struct(schema)
            if !object.is_open
                && schema.property_names().any(|name| object.entry(name).is_none()) =>
        {
            Some((Code::WrongType, "is a Terraform map, where the provider takes only an object"))
        }
        _ => None,
    }
}

/// Mirrors `morphObjectToType` in the provider's `manifest/morph/morph.go`.
fn has_mixed_types(object: &Object, shape: Shape<'_>) -> bool {
    let Shape::Map(value_schema) = shape else { return false };
    matches!(Shape::of(Some(value_schema)), Shape::FreeForm)
        && Value::are_of_one_type(object.entries().iter().map(|entry| &entry.value)) == Some(false)
}

fn is_map(value: &Value) -> bool {
    value.as_object().is_some_and(|object| object.is_map)
}

/// Whether the value is an object that holds nothing but nulls and other such objects.
fn is_deeply_empty(value: &Value) -> bool {
    is_closed_object(value)
        && entries(value).iter().all(|entry| entry.value.is_null() || is_deeply_empty(&entry.value))
}

/// `ancestors` names the definitions that lead here, since a definition may refer to itself.
///
/// Mirrors `isTypeFullyKnown` in the provider's `manifest/openapi/schema.go`.
fn contains_free_form<'a>(schema: &'a Schema, ancestors: &mut Vec<&'a str>) -> bool {
    if !schema.name.is_empty() && ancestors.contains(&schema.name.as_str()) {
        return false;
    }
    ancestors.push(&schema.name);
    let contains = match Shape::of(Some(schema)) {
        Shape::FreeForm => true,
        Shape::Scalar(_) => false,
        Shape::Map(inner) | Shape::List(inner) => contains_free_form(inner, ancestors),
        // The provider reads the CRD itself, which lacks the `metadata` that the server publishes
        // for an embedded resource.
        Shape::Struct(_) => schema
            .properties()
            .filter(|(name, _)| !schema.embedded_resource || *name != "metadata")
            .any(|(_, inner)| contains_free_form(inner, ancestors)),
    };
    ancestors.pop();
    contains
}
