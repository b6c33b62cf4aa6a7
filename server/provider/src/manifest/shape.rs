//! The Terraform type that the provider makes of a schema, and how it converts a manifest to it.

use kubetf_kubernetes::schema::Type;
use kubetf_kubernetes::{Map, Node, Schema, Step};

#[derive(Clone, Copy)]
pub(crate) enum Shape<'a> {
    /// Has declared properties, and to the provider no others, even where the API would keep them.
    Struct(&'a Schema),
    Map(&'a Schema),
    List(&'a Schema),
    Scalar(Type),
    Free,
}

impl<'a> Shape<'a> {
    pub(crate) fn of(schema: Option<&'a Schema>) -> Shape<'a> {
        let Some(schema) = schema.filter(|schema| schema.short_name() != "JSONSchemaProps") else {
            return Shape::Free;
        };
        match schema.ty {
            // The server publishes these three for any object, and the provider reads the CRD
            // itself.
            Type::Object
                if schema.preserve_unknown
                    && schema.property_names().eq(["apiVersion", "kind", "metadata"]) =>
            {
                Shape::Free
            }
            Type::Object if schema.has_properties() => Shape::Struct(schema),
            Type::Object if schema.takes_any_key => Shape::Free,
            Type::Object => schema.additional().map_or(Shape::Free, Shape::Map),
            Type::Array => schema.items().map_or(Shape::Free, Shape::List),
            Type::Any => Shape::Free,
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
pub(crate) fn coerce(node: &Node, schema: Option<&Schema>) -> Node {
    match (Shape::of(schema), node) {
        (shape @ (Shape::Struct(_) | Shape::Map(_)), Node::Map(map)) => {
            let members = map.entries().iter().map(|(key, value)| {
                (key.clone(), coerce(value, shape.below(&Step::Key(key.clone()))))
            });
            Node::Map(members.collect::<Map>().with_open(map.open))
        }
        (Shape::List(schema), Node::List(items)) => {
            Node::List(items.iter().map(|item| coerce(item, Some(schema))).collect())
        }
        (Shape::Scalar(ty), _) => scalar(node, ty).unwrap_or_else(|| node.clone()),
        _ => node.clone(),
    }
}

fn scalar(node: &Node, ty: Type) -> Option<Node> {
    match (ty, node) {
        (Type::Integer | Type::Number, Node::String(text)) => {
            let number = text.parse::<f64>().ok().filter(|number| number.is_finite())?;
            Some(if number.fract() == 0.0 { Node::Int(number as i64) } else { Node::Float(number) })
        }
        (Type::Boolean, Node::String(text)) => match text.as_str() {
            "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(Node::Bool(true)),
            "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(Node::Bool(false)),
            _ => None,
        },
        (Type::IntOrString, Node::String(text)) => text.parse().ok().map(Node::Int),
        (Type::IntOrString, Node::Int(_)) => None,
        (Type::String | Type::Quantity | Type::IntOrString, Node::Bool(value)) => {
            Some(value.to_string().as_str().into())
        }
        (Type::String | Type::Quantity, Node::Int(number)) => {
            Some(ten_digits(*number as f64).as_str().into())
        }
        (Type::String | Type::Quantity | Type::IntOrString, Node::Float(number)) => {
            Some(ten_digits(*number).as_str().into())
        }
        _ => None,
    }
}

/// The provider prints a number with Go's `%.10g`, so 123456789012 becomes `1.23456789e+11`.
fn ten_digits(number: f64) -> String {
    let scientific = format!("{number:.9e}");
    let (digits, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
    match exponent.parse::<i32>().unwrap_or_default() {
        -4..10 => scientific.parse().unwrap_or(number).to_string(),
        exponent => {
            format!("{}e{exponent:+03}", digits.trim_end_matches('0').trim_end_matches('.'))
        }
    }
}
