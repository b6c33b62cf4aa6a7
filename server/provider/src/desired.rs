//! The object that a resource instance asks for, and the place in the source behind each of its fields.

use std::sync::Arc;

use kubetf_hcl::{Instance, Span, Value};
use kubetf_kubernetes::{FieldPath, Gvk, Node, Step};
use smol_str::SmolStr;

#[derive(Debug)]
pub struct Desired {
    pub instance: Arc<Instance>,
    pub family: Family,
    /// The kind, or why it is not known.
    pub gvk: Result<Gvk, SmolStr>,
    /// What the user wrote, in the API's shape and with the API's names. Each entry keeps the spans of the argument,
    /// block or YAML key behind it; one that the provider adds by itself has [`Span::NOWHERE`].
    pub written: Value,
    /// Faults that the provider finds with no schema of the kind: its own arguments, and YAML that does not parse.
    pub faults: Vec<Fault>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Manifest,
    Typed,
    /// Manages some fields of an object that something else creates.
    Partial,
    Kubectl,
}

/// Where a field is written.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    /// The field's key, or else that of the nearest enclosing field that is written.
    pub key: Span,
    /// The expression at that key.
    pub expression: Span,
    /// Where the value came from.
    pub origin: Span,
    /// False where `key` is an enclosing field's.
    pub exact: bool,
}

impl Desired {
    pub fn place(&self, path: &FieldPath) -> Place {
        let header = self.instance.block.header;
        let mut place =
            Place { key: header, expression: self.written.origin, origin: self.written.origin, exact: true };
        let mut value = &self.written;
        for step in &path.0 {
            let next = match step {
                Step::Key(key) => value.entry(key).map(|entry| (entry.key_span, entry.value_span, &entry.value)),
                Step::Index(index) => {
                    value.as_items().and_then(|items| items.get(*index)).map(|item| (item.origin, item.origin, item))
                }
            };
            let Some((key, expression, below)) = next else { return Place { exact: false, ..place } };
            place = match key.is_nowhere() {
                true => Place { exact: false, ..place },
                false => Place { key, expression, origin: below.origin, exact: true },
            };
            value = below;
        }
        place
    }
}

/// The object as the provider would create it.
#[derive(Debug)]
pub struct Prepared {
    /// Scalars are converted as the family converts them; one that cannot be stays as written.
    /// Keys that the schema lacks are still there. Indexes are those of [`Desired::written`].
    pub object: Node,
    /// Faults that come from the provider's habits, not from the kind's schema.
    pub faults: Vec<Fault>,
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: FaultKind,
    pub span: Span,
    /// The field in the API, where the fault is about one: nothing else is reported at or below it.
    pub path: Option<FieldPath>,
    /// One line that stands alone. Never holds a sensitive value.
    pub message: String,
    pub mend: Vec<Mend>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    Syntax,
    Limit,
    UnknownField,
    MissingField,
    WrongType,
    InvalidValue,
    Namespace,
    WaitField,
    PerpetualDiff,
}

/// A way to mend a fault, applied at its span.
#[derive(Clone, Debug)]
pub enum Mend {
    /// Give the argument, block or key this name.
    Rename(SmolStr),
    /// Remove the argument, block or key.
    Remove,
    /// Give the argument or key this value.
    Set(Node),
    /// Add this argument or key to the block or object.
    Insert(SmolStr, Node),
    /// Add an empty nested block.
    InsertBlock(SmolStr),
    /// List this path, in the provider's syntax, in `computed_fields`.
    Compute(String),
}
