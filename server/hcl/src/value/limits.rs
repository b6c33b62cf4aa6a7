//! The limits on one value, and the error that any operation on values can raise.

use super::Value;
use crate::span::Span;

/// The largest [`Value::weight`].
const MAX_WEIGHT: usize = 32 << 20;
pub(crate) const MAX_DEPTH: usize = 200;

/// Why a value could not be computed. No message contains a sensitive value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ValueError {
    /// Terraform fails too.
    Invalid(String),
    /// Terraform fails too, because a template or a document does not parse.
    Syntax { span: Span, message: String },
    /// The value exceeds one of kubetf's limits. Terraform may well succeed.
    Limit(String),
}

impl ValueError {
    /// Fails if a value of this weight would be too large.
    pub(crate) fn check_size(weight: usize) -> Result<(), ValueError> {
        if weight > MAX_WEIGHT {
            let message = format!("a value is larger than {} MiB", MAX_WEIGHT >> 20);
            return Err(ValueError::Limit(message));
        }
        Ok(())
    }
}

impl Value {
    pub(crate) fn check_limits(&self) -> Result<(), ValueError> {
        if self.depth() > MAX_DEPTH {
            let message = format!("a value is nested more than {MAX_DEPTH} levels deep");
            return Err(ValueError::Limit(message));
        }
        ValueError::check_size(self.weight())
    }
}
