//! What was not checked. Every report lists it, so that silence never passes for an all-clear.

use kubetf_hcl::Address;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Skip {
    /// The resource instance that was skipped, or `None` where some checks were skipped for all.
    pub address: Option<Address>,
    pub reason: String,
    pub cause: SkipCause,
    /// The resource's object was checked, but not compared in full.
    pub is_partial: bool,
    /// Apply may delete data unnoticed, so no report leaves the address out.
    pub risks_data: bool,
}

/// Skips with one cause are mended in one way, so a report groups them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SkipCause {
    NoSchema,
    /// The kind, or all of the manifest, is known only with other inputs or after apply.
    UnknownObject,
    NoChart,
    NotRendered,
    NotComparedInFull,
    SwitchedOff,
    ModuleNotRead,
    NoVariableFileChosen,
    EncryptedVariableFile,
    UnknownTerragruntUnit,
    NoClusterOrState,
    /// Only skips with the same reason belong together.
    Other,
}

impl Skip {
    pub fn because(self, cause: SkipCause) -> Skip {
        Skip { cause, ..self }
    }

    pub fn of_checks(reason: impl Into<String>) -> Skip {
        Skip {
            address: None,
            reason: reason.into(),
            cause: SkipCause::Other,
            is_partial: false,
            risks_data: false,
        }
    }

    pub fn of_part(address: Address, reason: impl Into<String>) -> Skip {
        Skip { is_partial: true, ..Skip::of_object(address, reason) }
    }

    pub fn of_object(address: Address, reason: impl Into<String>) -> Skip {
        Skip { address: Some(address), ..Skip::of_checks(reason) }
    }
}
