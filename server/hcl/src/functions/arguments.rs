//! A call in progress: its arguments, converted as Terraform converts them, and helpers to build
//! its result.

use std::sync::Arc;

use bigdecimal::BigDecimal;
use smol_str::SmolStr;

use super::{BYTES_PER_STEP, FunctionContext};
use crate::number;
use crate::span::Span;
use crate::types::{self, Type, mismatch};
use crate::value::{Data, List, ListKind, Object, UnknownReason, Value, ValueError, to_nfc};

pub(super) struct Invocation<'a> {
    pub name: &'a str,
    pub args: &'a [Value],
    pub at: Span,
    pub cx: &'a mut dyn FunctionContext,
}

/// Why a function ends early. An unknown argument is an `Err` here, so that `?` passes it on.
pub(super) enum EarlyReturn {
    Unknown(UnknownReason),
    Failed(ValueError),
}

pub(super) type CallResult<T = Value> = Result<T, EarlyReturn>;

impl From<ValueError> for EarlyReturn {
    fn from(error: ValueError) -> EarlyReturn {
        EarlyReturn::Failed(error)
    }
}

impl From<String> for EarlyReturn {
    fn from(reason: String) -> EarlyReturn {
        EarlyReturn::Failed(ValueError::Invalid(reason))
    }
}

impl From<&str> for EarlyReturn {
    fn from(reason: &str) -> EarlyReturn {
        reason.to_owned().into()
    }
}

impl<'a> Invocation<'a> {
    pub fn text(&self, index: usize) -> CallResult<SmolStr> {
        text(&self.args[index])
    }

    pub fn number(&self, index: usize) -> CallResult<Arc<BigDecimal>> {
        decimal(&self.args[index])
    }

    pub fn integer(&self, index: usize) -> CallResult<i64> {
        integer(&self.args[index])
    }

    /// Returns an argument as a string that may be known only in part.
    pub fn partial_text(&self, index: usize) -> CallResult {
        let value = &self.args[index];
        if value.as_text().is_none() {
            text(value)?;
        }
        Ok(types::convert(value, &Type::String)?)
    }

    /// Returns the elements of an argument, converted to one type.
    pub fn list_of(&mut self, index: usize, element: Type) -> CallResult<Arc<[Value]>> {
        self.charge_for_reading(&self.args[index])?;
        let converted = types::convert(&self.args[index], &Type::List(Box::new(element)))?;
        Ok(list(&converted)?.items.clone())
    }

    pub fn charge_for_reading_all(&mut self, values: &[Value]) -> CallResult<()> {
        for value in values {
            self.charge_for_reading(value)?;
        }
        Ok(())
    }

    /// Counts the work of a pass over a whole value.
    pub fn charge_for_reading(&mut self, value: &Value) -> CallResult<()> {
        value.check_limits()?;
        Ok(self.cx.spend(value.weight() / BYTES_PER_STEP)?)
    }

    pub fn string(&self, text: impl AsRef<str>) -> Value {
        Value::string(to_nfc(text.as_ref()), self.at)
    }

    pub fn bool(&self, flag: bool) -> CallResult {
        Ok(Value::bool(flag, self.at))
    }

    pub fn numeric(&self, number: impl Into<BigDecimal>) -> CallResult {
        Ok(Value::number(number, self.at))
    }

    pub fn list(&self, items: impl IntoIterator<Item = Value>) -> Value {
        Value::list(ListKind::List, items, self.at)
    }

    pub fn tuple(&self, items: impl IntoIterator<Item = Value>) -> Value {
        Value::list(ListKind::Tuple, items, self.at)
    }

    /// Gives up on something that Terraform can compute and kubetf does not.
    pub fn unsupported(&self, what: &str) -> EarlyReturn {
        EarlyReturn::Unknown(format!("kubetf does not evaluate `{}` {what}", self.name).into())
    }
}

pub(super) fn unknown(value: &Value) -> EarlyReturn {
    EarlyReturn::Unknown(value.unknown_reason().unwrap_or_default())
}

pub(super) fn wholly_known(value: &Value) -> CallResult<&Value> {
    if value.is_wholly_known() { Ok(value) } else { Err(unknown(value)) }
}

pub(super) fn text(value: &Value) -> CallResult<SmolStr> {
    types::to_text(value)?.ok_or_else(|| unknown(value))
}

pub(super) fn decimal(value: &Value) -> CallResult<Arc<BigDecimal>> {
    let number = types::to_number(value)?.ok_or_else(|| unknown(value))?;
    if number::is_within_limits(&number) {
        Ok(number)
    } else {
        Err(ValueError::Limit("a number is too long".into()).into())
    }
}

pub(super) fn integer(value: &Value) -> CallResult<i64> {
    Ok(number::to_i64(&*decimal(value)?).ok_or("a whole number is required")?)
}

/// Accepts a list, tuple or set of known length.
pub(super) fn list(value: &Value) -> CallResult<&List> {
    match &value.data {
        Data::List(list) if list.has_known_length() => Ok(list),
        Data::List(_) | Data::Unknown(_) => Err(unknown(value)),
        _ => Err(mismatch("a list", value).into()),
    }
}

/// Accepts a list or tuple of known length.
pub(super) fn sequence(value: &Value) -> CallResult<&List> {
    let list = list(value)?;
    if list.kind == ListKind::Set { Err(mismatch("a list", value).into()) } else { Ok(list) }
}

/// Accepts an object or a map, which may be open.
pub(super) fn object(value: &Value) -> CallResult<&Object> {
    match &value.data {
        Data::Object(object) => Ok(object),
        Data::Unknown(_) => Err(unknown(value)),
        _ => Err(mismatch("a map", value).into()),
    }
}

pub(super) fn closed_object(value: &Value) -> CallResult<&Object> {
    let object = object(value)?;
    if object.is_open { Err(unknown(value)) } else { Ok(object) }
}
