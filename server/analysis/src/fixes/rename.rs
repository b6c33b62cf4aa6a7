//! Renames an address or a name, together with everything that refers to it, in every unit.
//!
//! [`address`] renames a resource or a module call. [`name`] renames an object, or a key, port or
//! volume of one.

mod address;
mod consequences;
mod declarations;
mod name;
mod splices;
mod units;
mod uses;

use std::path::PathBuf;

use kubetf_hcl::Symbol;

pub use self::address::{AddressAt, address_at};
pub use self::declarations::{Declaration, declarations};
pub use self::uses::UseFinder;
use super::TextEdit;
use crate::ObjectId;
use crate::unit::UnitLookup;

/// What is to be renamed, as the current unit has it.
#[derive(Clone, Debug)]
pub enum Subject {
    /// A resource or a module call, which the module of this file declares.
    Address { file: PathBuf, symbol: Symbol },
    /// One text may give the names of several objects, as in a module that is called twice.
    Names(Vec<(ObjectId, Declaration)>),
}

#[derive(Debug, Default)]
pub struct Rename {
    pub edits: Vec<TextEdit>,
    /// The user should agree to these first. Each is a sentence.
    pub consequences: Vec<String>,
    /// What the user must do next, if anything.
    pub next_step: Option<&'static str>,
}

/// The error says why the rename is refused, as a clause.
pub fn rename(units: &dyn UnitLookup, subject: &Subject, new_name: &str) -> Result<Rename, String> {
    match subject {
        Subject::Address { file, symbol } => address::rename(units, file, symbol, new_name),
        Subject::Names(names) => name::rename(units, names, new_name),
    }
}

const TOO_MANY_UNITS: &str = "kubetf cannot look at all the units that it may reach";
