//! Why a value is unknown.

use std::fmt;
use std::ops::Deref;

use smol_str::SmolStr;

/// Why a value is unknown. A value that is computed from an unknown one inherits its reason.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct UnknownReason {
    /// A sentence for the user, such as "`var.region` has no value". It never contains a sensitive
    /// value.
    pub text: SmolStr,
    /// Terraform's plan does not know the value either, so it counts as a change wherever it is
    /// used.
    pub is_after_apply: bool,
}

impl UnknownReason {
    pub fn after_apply(text: impl Into<SmolStr>) -> UnknownReason {
        UnknownReason { text: text.into(), is_after_apply: true }
    }
}

impl From<SmolStr> for UnknownReason {
    fn from(text: SmolStr) -> UnknownReason {
        UnknownReason { text, is_after_apply: false }
    }
}

impl From<String> for UnknownReason {
    fn from(text: String) -> UnknownReason {
        SmolStr::from(text).into()
    }
}

impl From<&str> for UnknownReason {
    fn from(text: &str) -> UnknownReason {
        SmolStr::from(text).into()
    }
}

impl Deref for UnknownReason {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl fmt::Display for UnknownReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
