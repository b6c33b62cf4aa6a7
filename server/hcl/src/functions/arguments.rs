//! A call in progress: its arguments, converted as Terraform converts them, and ways to build its
//! result.

use std::sync::Arc;

use bigdecimal::BigDecimal;
use smol_str::SmolStr;

use super::{Context, Failure};
use crate::number;
use crate::span::Span;
use crate::types::{self, Type, mismatch};
use crate::value::{Data, List, ListKind, Object, Reason, Value, normalised};

pub(super) struct Call<'a> {
    pub name: &'a str,
    pub args: &'a [Value],
    pub at: Span,
    pub cx: &'a mut dyn Context,
}

/// Why a function ends early.
pub(super) enum Stop {
    Unknown(Reason),
    Failed(Failure),
}

pub(super) type Outcome<T = Value> = Result<T, Stop>;

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Stop {
        Stop::Failed(failure)
    }
}

impl From<String> for Stop {
    fn from(why: String) -> Stop {
        Stop::Failed(Failure::Error(why))
    }
}

impl From<&str> for Stop {
    fn from(why: &str) -> Stop {
        why.to_owned().into()
    }
}

impl<'a> Call<'a> {
    pub fn text(&self, index: usize) -> Outcome<SmolStr> {
        text(&self.args[index])
    }

    pub fn number(&self, index: usize) -> Outcome<Arc<BigDecimal>> {
        decimal(&self.args[index])
    }

    pub fn integer(&self, index: usize) -> Outcome<i64> {
        integer(&self.args[index])
    }

    /// A string that may be known only in part.
    pub fn partial_text(&self, index: usize) -> Outcome {
        let value = &self.args[index];
        if value.as_text().is_none() {
            text(value)?;
        }
        Ok(types::convert(value, &Type::String)?)
    }

    /// The elements, converted to one type.
    pub fn list_of(&mut self, index: usize, element: Type) -> Outcome<Arc<[Value]>> {
        self.walk(&self.args[index])?;
        Ok(list(&types::convert(&self.args[index], &Type::List(Box::new(element)))?)?.items.clone())
    }

    /// Pays for visiting all of a value.
    pub fn walk(&mut self, value: &Value) -> Outcome<()> {
        value.within_limits()?;
        Ok(self.cx.spend(value.weight() / 256)?)
    }

    pub fn string(&self, text: impl AsRef<str>) -> Value {
        Value::string(normalised(text.as_ref()), self.at)
    }

    pub fn bool(&self, truth: bool) -> Outcome {
        Ok(Value::bool(truth, self.at))
    }

    pub fn numeric(&self, number: impl Into<BigDecimal>) -> Outcome {
        Ok(Value::number(number, self.at))
    }

    pub fn list(&self, items: impl IntoIterator<Item = Value>) -> Value {
        Value::list(ListKind::List, items, self.at)
    }

    pub fn tuple(&self, items: impl IntoIterator<Item = Value>) -> Value {
        Value::list(ListKind::Tuple, items, self.at)
    }

    /// For what Terraform can work out and kubetf does not.
    pub fn unsupported(&self, what: &str) -> Stop {
        Stop::Unknown(format!("kubetf does not evaluate `{}` {what}", self.name).into())
    }
}

pub(super) fn unknown(value: &Value) -> Stop {
    Stop::Unknown(value.unknown_reason().unwrap_or_default())
}

pub(super) fn wholly_known(value: &Value) -> Outcome<&Value> {
    if value.is_wholly_known() { Ok(value) } else { Err(unknown(value)) }
}

pub(super) fn text(value: &Value) -> Outcome<SmolStr> {
    types::to_text(value)?.ok_or_else(|| unknown(value))
}

pub(super) fn decimal(value: &Value) -> Outcome<Arc<BigDecimal>> {
    let number = types::to_number(value)?.ok_or_else(|| unknown(value))?;
    if number::is_manageable(&number) {
        Ok(number)
    } else {
        Err(Failure::Limit("a number is too long".into()).into())
    }
}

pub(super) fn integer(value: &Value) -> Outcome<i64> {
    Ok(number::to_i64(&*decimal(value)?).ok_or("a whole number is required")?)
}

/// A list, tuple or set of known length.
pub(super) fn list(value: &Value) -> Outcome<&List> {
    match &value.data {
        Data::List(list) if list.has_known_length() => Ok(list),
        Data::List(_) | Data::Unknown(_) => Err(unknown(value)),
        _ => Err(mismatch("a list", value).into()),
    }
}

/// A list or tuple of known length.
pub(super) fn sequence(value: &Value) -> Outcome<&List> {
    let list = list(value)?;
    if list.kind == ListKind::Set { Err(mismatch("a list", value).into()) } else { Ok(list) }
}

/// An object or map, which may be open.
pub(super) fn object(value: &Value) -> Outcome<&Object> {
    match &value.data {
        Data::Object(object) => Ok(object),
        Data::Unknown(_) => Err(unknown(value)),
        _ => Err(mismatch("a map", value).into()),
    }
}

pub(super) fn closed_object(value: &Value) -> Outcome<&Object> {
    object(value).and_then(|object| if object.open { Err(unknown(value)) } else { Ok(object) })
}
