//! What a check proposes. It becomes text edits only when the user asks for fixes.

use kubetf_hcl::{Address, Span};
use kubetf_kubernetes::{FieldPath, Json};
use smol_str::SmolStr;

use crate::checks::loss_on_replacement;
use crate::object::Object;

#[derive(Clone, Debug, PartialEq)]
pub struct ProposedFix {
    /// Names the other manager or the new value, and says so if the object would be replaced.
    pub title: String,
    /// It changes nothing that the user meant, so `check --fix` takes it.
    pub safe: bool,
    pub action: Action,
}

impl ProposedFix {
    pub fn new(title: impl Into<String>, action: Action) -> ProposedFix {
        ProposedFix { title: title.into(), safe: false, action }
    }

    pub(crate) fn take_live(path: FieldPath, live: Json) -> ProposedFix {
        ProposedFix::new(
            format!("Take the live value {}", live.to_short_string()),
            Action::SetField(path, live),
        )
    }

    pub(crate) fn compute(entry: String) -> ProposedFix {
        ProposedFix::new(
            format!("Leave `{entry}` to the cluster (computed_fields)"),
            Action::AddComputedField(entry),
        )
    }

    pub(crate) fn import() -> ProposedFix {
        ProposedFix::new("Add an `import` block", Action::AddImport)
    }

    pub(crate) fn plan() -> ProposedFix {
        ProposedFix::new("Plan", Action::Plan)
    }

    pub(crate) fn replace(object: &Object) -> ProposedFix {
        let mut title = format!("Plan a replacement, which deletes {}", object.label());
        if let Some(loss) = loss_on_replacement(object) {
            title += &format!(", and {}{}", if loss.is_sure { "" } else { "perhaps " }, loss.what);
        }
        ProposedFix::new(title, Action::PlanReplacement)
    }
}

/// Paths and values are the API's, and are about the finding's instance.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Sets the field, adding it and its parents if they are not written.
    SetField(FieldPath, Json),
    RemoveField(FieldPath),
    RenameField(FieldPath, SmolStr),
    MoveField {
        from: FieldPath,
        to: FieldPath,
    },
    WrapInList(FieldPath),
    /// Makes a Secret's `stringData` into `data`, with `base64encode`.
    EncodeStringData,
    /// Passes the expression through JSON, which leaves only objects and tuples.
    WrapInJsonRoundTrip(Span),

    /// These five act on the argument, block or key at the span, with names and values as they are
    /// written there.
    RenameAt(Span, SmolStr),
    RemoveAt(Span),
    SetAt(Span, Json),
    InsertAt(Span, SmolStr, Json),
    InsertBlockAt(Span, SmolStr),

    ForceConflicts,
    /// Adds a path, in the provider's syntax, to `computed_fields`, and keeps the defaults.
    AddComputedField(String),
    /// Ignores changes to the field in the family's own way: `ignore_changes` or `ignore_fields`.
    IgnoreChanges(FieldPath),
    /// Adds a path, in the provider's syntax, to `wait.fields`.
    AddWaitField(String),

    /// Carries the object over from this address: `moved`, or across types `removed` and `import`.
    AddMovedOrImport {
        from: Address,
    },
    /// Puts `removed` and `import` in place of the `moved` block with this header, which changes
    /// the type.
    ReplaceMove {
        header: Span,
        from: Address,
    },
    AddImport,
    /// Adds `removed`, without destroy, for this address.
    AddRemoved(Address),
    /// Makes the block this type, updates references, and keeps the live object.
    Migrate(SmolStr),

    /// These run a command and edit nothing.
    Plan,
    PlanReplacement,
    RepairState,
    SelectContext(String),
    SelectEnvironment(String),
    Trust,
}

impl Action {
    pub fn is_command(&self) -> bool {
        use Action::{Plan, PlanReplacement, RepairState, SelectContext, SelectEnvironment, Trust};
        matches!(
            self,
            Plan | PlanReplacement | RepairState | SelectContext(_) | SelectEnvironment(_) | Trust
        )
    }
}
