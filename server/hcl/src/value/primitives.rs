//! Terraform's conversions to a string, a number or a bool.
//!
//! Each returns `None` for an unknown value, and fails on null.

use std::sync::Arc;

use bigdecimal::BigDecimal;
use smol_str::SmolStr;

use super::{Data, Value};
use crate::number;

pub fn to_text(value: &Value) -> Result<Option<SmolStr>, String> {
    match &value.data {
        Data::Unknown(_) => Ok(None),
        Data::String(text) => Ok(Some(text.text.clone())),
        Data::Number(value) => Ok(Some(number::format(value).into())),
        Data::Bool(flag) => Ok(Some(SmolStr::new_static(if *flag { "true" } else { "false" }))),
        _ => Err(mismatch("a string", value)),
    }
}

pub(crate) fn to_number(value: &Value) -> Result<Option<Arc<BigDecimal>>, String> {
    match &value.data {
        Data::Unknown(_) => Ok(None),
        Data::Number(number) => Ok(Some(number.clone())),
        Data::String(text) => match number::parse(&text.text) {
            Some(number) => Ok(Some(Arc::new(number))),
            None => Err("a number is required, and the string does not hold one".into()),
        },
        _ => Err(mismatch("a number", value)),
    }
}

pub fn to_bool(value: &Value) -> Result<Option<bool>, String> {
    match (&value.data, value.as_str()) {
        (Data::Unknown(_), _) => Ok(None),
        (Data::Bool(flag), _) => Ok(Some(*flag)),
        (_, Some("true" | "1")) => Ok(Some(true)),
        (_, Some("false" | "0")) => Ok(Some(false)),
        _ => Err(mismatch("a bool", value)),
    }
}

pub(crate) fn mismatch(expected: &str, found: &Value) -> String {
    format!("{expected} is required, not {}", found.type_name())
}
