//! The Terraform type that the provider makes of a schema, and how it converts a manifest to it.

use kubetf_kubernetes::{ApiResource, Json, Schema, SchemaType, Step};

#[derive(Clone, Copy)]
pub(super) enum Shape<'a> {
    /// This is an object with declared properties. The provider allows no others, even where the
    /// API would keep them.
    Struct(&'a Schema),
    /// This holds the schema of the map's values.
    Map(&'a Schema),
    /// This holds the schema of the list's items.
    List(&'a Schema),
    Scalar(SchemaType),
    FreeForm,
}

impl<'a> Shape<'a> {
    /// Mirrors `getTypeFromSchema` and `resolveSchemaRef` in the provider's
    /// `manifest/openapi/schema.go`.
    pub(super) fn of(schema: Option<&'a Schema>) -> Shape<'a> {
        let Some(schema) = schema.filter(|schema| schema.short_name() != "JSONSchemaProps") else {
            return Shape::FreeForm;
        };
        match schema.ty {
            SchemaType::Object if has_only_published_properties(schema) => Shape::FreeForm,
            SchemaType::Object if schema.has_properties() => Shape::Struct(schema),
            SchemaType::Object if schema.allows_any_key => Shape::FreeForm,
            SchemaType::Object => schema.additional().map_or(Shape::FreeForm, Shape::Map),
            SchemaType::Array => schema.items().map_or(Shape::FreeForm, Shape::List),
            SchemaType::Any => Shape::FreeForm,
            scalar => Shape::Scalar(scalar),
        }
    }

    pub(super) fn child(self, step: &Step) -> Option<&'a Schema> {
        match (self, step) {
            (Shape::Struct(schema), Step::Key(key)) => schema.property(key),
            (Shape::Map(schema), Step::Key(_)) | (Shape::List(schema), Step::Index(_)) => {
                Some(schema)
            }
            _ => None,
        }
    }
}

/// The server publishes three properties for any object. The provider reads the CRD itself, where
/// this object has none.
fn has_only_published_properties(schema: &Schema) -> bool {
    schema.preserve_unknown_fields && schema.property_names().eq(["apiVersion", "kind", "metadata"])
}

/// Whether the provider finds no schema for the kind. It then replaces the object on every change.
///
/// Mirrors `PlanResourceChange` in the provider's `manifest/provider/plan.go`.
pub fn is_schemaless(kind: &ApiResource) -> bool {
    matches!(Shape::of(Some(&kind.schema)), Shape::FreeForm)
}

/// Converts each scalar to the schema's type, where that is possible. Mirrors `ValueToType` in the
/// provider's `manifest/morph/morph.go`.
pub(super) fn coerce(value: &Json, schema: Option<&Schema>) -> Json {
    coerce_changed(value, schema).unwrap_or_else(|| value.clone())
}

/// Returns `None` if the value stays as it is, which most do.
fn coerce_changed(value: &Json, schema: Option<&Schema>) -> Option<Json> {
    match (Shape::of(schema), value) {
        (Shape::Struct(schema), Json::Map(_)) => value
            .with_children_replaced(|key, member| coerce_changed(member, schema.property(key?))),
        (Shape::Map(schema), Json::Map(_)) | (Shape::List(schema), Json::List(_)) => {
            value.with_children_replaced(|_, child| coerce_changed(child, Some(schema)))
        }
        (Shape::Scalar(ty), _) => coerce_scalar(value, ty),
        _ => None,
    }
}

/// Returns `None` if the scalar stays as it is.
fn coerce_scalar(value: &Json, ty: SchemaType) -> Option<Json> {
    use SchemaType::{Boolean, IntOrString, Integer, Number, Quantity, String};
    match (value, ty) {
        // Mirrors `morphStringToType` in the provider's `manifest/morph/morph.go`.
        (Json::String(text), Integer | Number) => parse_number(text),
        (Json::String(text), Boolean) => parse_bool(text).map(Json::Bool),
        // Mirrors `FromTFValue` in the provider's `manifest/payload/from_value.go`.
        (Json::String(text), IntOrString) => text.parse().ok().map(Json::Int),
        // Mirrors `morphBoolToType` and `morphNumberToType` in the provider's
        // `manifest/morph/morph.go`.
        (Json::Bool(flag), String | Quantity | IntOrString) => {
            Some(flag.to_string().as_str().into())
        }
        (Json::Int(number), String | Quantity) => {
            Some(format_ten_digits(*number as f64).as_str().into())
        }
        (Json::Float(number), String | Quantity | IntOrString) => {
            Some(format_ten_digits(*number).as_str().into())
        }
        _ => None,
    }
}

fn parse_number(text: &str) -> Option<Json> {
    let number = text.parse::<f64>().ok().filter(|number| number.is_finite())?;
    Some(if number.fract() == 0.0 { Json::Int(number as i64) } else { Json::Float(number) })
}

/// These are the spellings that Go's `strconv.ParseBool` takes.
fn parse_bool(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

/// The provider prints a number with Go's `%.10g`, so 123456789012 becomes `1.23456789e+11`.
fn format_ten_digits(number: f64) -> String {
    let scientific = format!("{number:.9e}");
    let (digits, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
    match exponent.parse::<i32>().unwrap_or_default() {
        -4..10 => scientific.parse().unwrap_or(number).to_string(),
        exponent => {
            format!("{}e{exponent:+03}", digits.trim_end_matches('0').trim_end_matches('.'))
        }
    }
}
