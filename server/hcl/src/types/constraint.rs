//! Reads a type constraint, such as `list(object({ port = optional(number, 80) }))`.

use super::{AttributeType, Type, convert};
use crate::ast::{Expr, ExprKind, ObjectItem};
use crate::value::Value;

impl Type {
    /// Reads a constraint. `evaluate` is called for the default of each optional attribute.
    pub(crate) fn from_expr(
        expr: &Expr,
        evaluate: &mut dyn FnMut(&Expr) -> Value,
    ) -> Result<Type, String> {
        match &expr.kind {
            ExprKind::Parens(inner) => Type::from_expr(inner, evaluate),
            ExprKind::Variable(keyword) => match keyword.as_str() {
                "any" => Ok(Type::Any),
                "string" => Ok(Type::String),
                "number" => Ok(Type::Number),
                "bool" => Ok(Type::Bool),
                "list" => Ok(Type::List(Box::new(Type::Any))),
                "map" => Ok(Type::Map(Box::new(Type::Any))),
                other => Err(format!("`{other}` is not a type")),
            },
            ExprKind::Call(call) => match &call.arguments[..] {
                [argument] => constructed(&call.name.text, argument, evaluate),
                _ => Err(format!("the type `{}` takes one argument", call.name.text)),
            },
            _ => Err("a type is required".into()),
        }
    }
}

fn constructed(
    name: &str,
    argument: &Expr,
    evaluate: &mut dyn FnMut(&Expr) -> Value,
) -> Result<Type, String> {
    match (name, &argument.kind) {
        ("list", _) => Ok(Type::List(Box::new(Type::from_expr(argument, evaluate)?))),
        ("set", _) => Ok(Type::Set(Box::new(Type::from_expr(argument, evaluate)?))),
        ("map", _) => Ok(Type::Map(Box::new(Type::from_expr(argument, evaluate)?))),
        ("tuple", ExprKind::Tuple(elements)) => elements
            .iter()
            .map(|element| Type::from_expr(element, evaluate))
            .collect::<Result<_, _>>()
            .map(Type::Tuple),
        ("object", ExprKind::Object(items)) => items
            .iter()
            .map(|item| attribute(item, evaluate))
            .collect::<Result<_, _>>()
            .map(Type::Object),
        _ => Err(format!("`{name}(...)` is not a type")),
    }
}

fn attribute(
    item: &ObjectItem,
    evaluate: &mut dyn FnMut(&Expr) -> Value,
) -> Result<AttributeType, String> {
    let (ExprKind::String(name) | ExprKind::Variable(name)) = &item.key.kind else {
        return Err("an attribute of an object type needs a name".into());
    };
    let (value_type, default) = match &item.value.kind {
        ExprKind::Call(call) if call.name.text == "optional" => {
            let value_type = Type::from_expr(
                call.arguments.first().ok_or("`optional` needs a type")?,
                evaluate,
            )?;
            let default =
                call.arguments.get(1).map_or(Value::null(item.value.span), &mut *evaluate);
            let default = convert(&default, &value_type)?;
            (value_type, Some(default))
        }
        _ => (Type::from_expr(&item.value, evaluate)?, None),
    };
    Ok(AttributeType { name: name.clone(), span: item.key.span, value_type, default })
}
