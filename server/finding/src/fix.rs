//! What a check proposes. A proposed fix becomes text edits only when the user asks for fixes, and
//! is offered only if a second analysis shows that it helps and does no harm.

use kubetf_hcl::{Address, Span};
use kubetf_kubernetes::{FieldEdit, FieldPath, Json};
use smol_str::SmolStr;

#[derive(Clone, Debug, PartialEq)]
pub struct ProposedFix {
    /// The title names the new value or the other field manager, and any risk to the object.
    pub title: String,
    /// The fix changes nothing that the user meant, so `check --fix` takes it.
    pub safe: bool,
    pub action: Action,
}

/// What a fix does to the finding's resource.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Edits a field, with the API's names and values. It works in every resource family and file
    /// format. Setting a field also adds its parents, if they are not written.
    EditField(FieldPath, FieldEdit),
    /// Turns a Secret's `stringData` into `data`, with `base64encode`.
    EncodeStringData,
    /// Puts code before and after an expression, to pass it through a function.
    Wrap(Span, &'static str, &'static str),

    // These five edit the argument, block or key at a span, with names and values as they are
    // written there. They reach the resource's own arguments, which have no path in the API.
    RenameAt(Span, SmolStr),
    RemoveAt(Span),
    SetAt(Span, Json),
    InsertAt(Span, SmolStr, Json),
    InsertBlockAt(Span, SmolStr),

    ForceConflicts,
    /// Adds a path, in the provider's syntax, to `computed_fields`, and keeps the defaults.
    AddComputedField(String),
    /// Adds the field to `ignore_changes` or `ignore_fields`, whichever the family uses.
    IgnoreChanges(FieldPath),
    /// Removes the entries at these positions from `ignore_changes`.
    StopIgnoring(Vec<usize>),
    /// Adds a path, in the provider's syntax, to `wait.fields`.
    AddWaitField(String),

    /// Keeps the object that the state holds at this address: with `moved`, or across types with
    /// `removed` and `import`.
    AddMovedOrImport {
        from: Address,
    },
    /// Puts `removed` and `import` in place of a `moved` block that changes the type.
    ReplaceMove {
        header: Span,
        from: Address,
    },
    AddImport,
    /// Adds a `removed` block, without destroy, for this address.
    AddRemoved(Address),
    /// Gives the block this type, updates the references to it, and keeps the live object.
    Migrate(SmolStr),

    /// Runs a command, and edits nothing.
    Run(Command),
}

/// What a fix can ask the front end to do.
#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    Plan,
    /// Plans with `-replace` for the finding's resource.
    PlanReplacement,
    RepairState,
    SelectContext(String),
    Trust,
}

impl Action {
    pub fn set_field(path: FieldPath, value: impl Into<Json>) -> Action {
        Action::EditField(path, FieldEdit::Set(value.into()))
    }

    pub fn remove_field(path: FieldPath) -> Action {
        Action::EditField(path, FieldEdit::Remove)
    }

    pub fn is_command(&self) -> bool {
        matches!(self, Action::Run(_))
    }
}

impl ProposedFix {
    /// A new fix is unsafe: an editor offers it, and `check --fix` leaves it.
    pub fn new(title: impl Into<String>, action: Action) -> ProposedFix {
        ProposedFix { title: title.into(), safe: false, action }
    }

    /// Marks a fix that changes nothing that the user meant.
    pub fn safe(self) -> ProposedFix {
        ProposedFix { safe: true, ..self }
    }

    /// The title shows the value, so do not propose this for a sensitive field.
    pub fn set_field(path: &FieldPath, value: impl Into<Json>) -> ProposedFix {
        let value = value.into();
        let title = format!("Set `{path}` to {}", value.to_short_string());
        ProposedFix::new(title, Action::set_field(path.clone(), value))
    }

    pub fn remove_field(path: &FieldPath) -> ProposedFix {
        ProposedFix::new(format!("Remove `{path}`"), Action::remove_field(path.clone()))
    }

    pub fn take_live_value(path: FieldPath, live: Json) -> ProposedFix {
        let title = format!("Take the live value {}", live.to_short_string());
        ProposedFix::new(title, Action::set_field(path, live))
    }

    pub fn rename_at(span: Span, name: impl Into<SmolStr>) -> ProposedFix {
        let name = name.into();
        ProposedFix::new(format!("Change to `{name}`"), Action::RenameAt(span, name))
    }

    pub fn remove_at(span: Span) -> ProposedFix {
        ProposedFix::new("Remove it", Action::RemoveAt(span))
    }

    pub fn set_at(span: Span, value: impl Into<Json>) -> ProposedFix {
        let value = value.into();
        let title = format!("Change to {}", value.to_short_string());
        ProposedFix::new(title, Action::SetAt(span, value))
    }

    pub fn insert_at(span: Span, name: &str, value: impl Into<Json>) -> ProposedFix {
        ProposedFix::new(format!("Add `{name}`"), Action::InsertAt(span, name.into(), value.into()))
    }

    pub fn add_computed_field(entry: String) -> ProposedFix {
        let title = format!("Leave `{entry}` to the cluster (computed_fields)");
        ProposedFix::new(title, Action::AddComputedField(entry))
    }

    pub fn add_import() -> ProposedFix {
        ProposedFix::new("Add an `import` block", Action::AddImport)
    }

    pub fn plan() -> ProposedFix {
        ProposedFix::new("Plan", Action::Run(Command::Plan))
    }
}
