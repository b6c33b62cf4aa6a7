//! The Terraform type that the provider makes of a schema, and how it converts a manifest to it.

use kubetf_kubernetes::schema::SchemaType;
use kubetf_kubernetes::{Json, JsonMap, Schema, Step};

#[derive(Clone, Copy)]
pub(crate) enum Shape<'a> {
    /// Has declared properties, and to the provider no others, even where the API would keep them.
    Struct(&'a Schema),
    Map(&'a Schema),
    List(&'a Schema),
    Scalar(SchemaType),
    FreeForm,
}

impl<'a> Shape<'a> {
    pub(crate) fn of(schema: Option<&'a Schema>) -> Shape<'a> {
        let Some(schema) = schema.filter(|schema| schema.short_name() != "JSONSchemaProps") else {
            return Shape::FreeForm;
        };
        match schema.ty {
            // The server publishes these three for any object, and the provider reads the CRD
            // itself.
            SchemaType::Object
                if schema.preserve_unknown_fields
                    && schema.property_names().eq(["apiVersion", "kind", "metadata"]) =>
            {
                Shape::FreeForm
            }
            SchemaType::Object if schema.has_properties() => Shape::Struct(schema),
            SchemaType::Object if schema.allows_any_key => Shape::FreeForm,
            SchemaType::Object => schema.additional().map_or(Shape::FreeForm, Shape::Map),
            SchemaType::Array => schema.items().map_or(Shape::FreeForm, Shape::List),
            SchemaType::Any => Shape::FreeForm,
            scalar => Shape::Scalar(scalar),
        }
    }

    pub(crate) fn below(self, step: &Step) -> Option<&'a Schema> {
        match (self, step) {
            (Shape::Struct(schema), Step::Key(key)) => schema.property(key),
            (Shape::Map(values), Step::Key(_)) | (Shape::List(values), Step::Index(_)) => {
                Some(values)
            }
            _ => None,
        }
    }
}

/// Converts each scalar that can be to the schema's type.
pub(crate) fn coerce(node: &Json, schema: Option<&Schema>) -> Json {
    match (Shape::of(schema), node) {
        (shape @ (Shape::Struct(_) | Shape::Map(_)), Json::Map(map)) => {
            let members = map.entries().iter().map(|(key, value)| {
                (key.clone(), coerce(value, shape.below(&Step::Key(key.clone()))))
            });
            Json::Map(members.collect::<JsonMap>().with_open(map.open))
        }
        (Shape::List(schema), Json::List(items)) => {
            Json::List(items.iter().map(|item| coerce(item, Some(schema))).collect())
        }
        (Shape::Scalar(ty), _) => scalar(node, ty).unwrap_or_else(|| node.clone()),
        _ => node.clone(),
    }
}

fn scalar(node: &Json, ty: SchemaType) -> Option<Json> {
    match (ty, node) {
        (SchemaType::Integer | SchemaType::Number, Json::String(text)) => {
            let number = text.parse::<f64>().ok().filter(|number| number.is_finite())?;
            Some(if number.fract() == 0.0 { Json::Int(number as i64) } else { Json::Float(number) })
        }
        (SchemaType::Boolean, Json::String(text)) => match text.as_str() {
            "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(Json::Bool(true)),
            "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(Json::Bool(false)),
            _ => None,
        },
        (SchemaType::IntOrString, Json::String(text)) => text.parse().ok().map(Json::Int),
        (SchemaType::IntOrString, Json::Int(_)) => None,
        (
            SchemaType::String | SchemaType::Quantity | SchemaType::IntOrString,
            Json::Bool(value),
        ) => Some(value.to_string().as_str().into()),
        (SchemaType::String | SchemaType::Quantity, Json::Int(number)) => {
            Some(format_ten_digits(*number as f64).as_str().into())
        }
        (
            SchemaType::String | SchemaType::Quantity | SchemaType::IntOrString,
            Json::Float(number),
        ) => Some(format_ten_digits(*number).as_str().into()),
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
