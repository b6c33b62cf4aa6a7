//! What a check reports. The provider's rules and the checks both produce these types, and both
//! front ends show them.

mod code;
mod fix;
mod skip;

use kubetf_hcl::{Address, Location, Span};
use kubetf_kubernetes::FieldPath;

pub use code::{Code, Severity};
pub use fix::{Action, Command, ProposedFix};
pub use skip::{Skip, SkipCause};

const VALUE_ORIGIN: &str = "the value comes from here";

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub code: Code,
    pub severity: Severity,
    pub span: Span,
    /// The message is one line that stands alone, and never holds a sensitive value.
    pub message: String,
    /// The resource instance that the finding is about.
    pub address: Option<Address>,
    /// The [`ObjectId::index`] of the object that the finding is about.
    pub object_index: usize,
    /// The field that the finding is about, as the API names it.
    pub path: Option<FieldPath>,
    pub related: Vec<(Span, String)>,
    /// Places in other units. The unit's own sources could not resolve their spans.
    pub related_elsewhere: Vec<(Location, String)>,
    /// The best fix comes first.
    pub fixes: Vec<ProposedFix>,
}

/// Identifies an object within a unit. An address is not enough, since one resource instance may
/// yield any number of objects.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId {
    pub address: Address,
    /// The object's position among the objects of its instance.
    pub index: usize,
}

impl Finding {
    pub fn new(code: Code, span: Span, message: impl Into<String>) -> Finding {
        Finding {
            code,
            severity: code.default_severity(),
            span,
            message: message.into(),
            address: None,
            object_index: 0,
            path: None,
            related: Vec::new(),
            related_elsewhere: Vec::new(),
            fixes: Vec::new(),
        }
    }

    pub fn with_fix(mut self, fix: ProposedFix) -> Finding {
        self.fixes.push(fix);
        self
    }

    pub fn with_fixes(mut self, fixes: impl IntoIterator<Item = ProposedFix>) -> Finding {
        self.fixes.extend(fixes);
        self
    }

    /// Returns where the field's value is written, if that is not beside its key.
    pub fn value_origin(&self) -> Option<Span> {
        self.related.iter().find(|(_, note)| note == VALUE_ORIGIN).map(|(span, _)| *span)
    }

    pub fn set_value_origin(&mut self, origin: Span) {
        self.related.push((origin, VALUE_ORIGIN.to_owned()));
    }

    pub fn object_id(&self) -> Option<ObjectId> {
        Some(ObjectId { address: self.address.clone()?, index: self.object_index })
    }

    /// Whether the finding is about this field, or about one around or inside it.
    pub fn overlaps(&self, path: &FieldPath) -> bool {
        self.path.as_ref().is_some_and(|own| own.overlaps(path))
    }
}
