//! What a check reports.

use kubetf_hcl::{Address, Span};
use kubetf_kubernetes::FieldPath;

use crate::remedy::Remedy;

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub code: Code,
    pub severity: Severity,
    pub span: Span,
    /// One line that stands alone.
    pub message: String,
    pub address: Option<Address>,
    /// The field in the API that it is about.
    pub path: Option<FieldPath>,
    pub related: Vec<(Span, String)>,
    /// The best first.
    pub remedies: Vec<Remedy>,
}

/// Something that was not checked, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Skip {
    /// Set for an object that no schema was held against.
    pub address: Option<Address>,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    Info,
    Warning,
    Error,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Severity::Info => "info",
            Severity::Warning => "warning",
            Severity::Error => "error",
        }
    }
}

macro_rules! codes {
    ($($variant:ident $name:literal $severity:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Code {
            $($variant,)*
        }

        impl Code {
            pub const ALL: &[Code] = &[$(Code::$variant,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Code::$variant => $name,)*
                }
            }

            pub fn default_severity(self) -> Severity {
                match self {
                    $(Code::$variant => Severity::$severity,)*
                }
            }
        }
    };
}

codes! {
    Syntax "syntax" Error,
    UnknownKind "unknown-kind" Error,
    RemovedApi "removed-api" Error,
    CrdOrder "crd-order" Error,
    UnknownField "unknown-field" Error,
    MissingField "missing-field" Error,
    WrongType "wrong-type" Error,
    InvalidValue "invalid-value" Error,
    Rejected "rejected" Error,
    Namespace "namespace" Error,
    DuplicateObject "duplicate-object" Error,
    WaitField "wait-field" Error,
    SsaConflict "ssa-conflict" Error,
    ImmutableField "immutable-field" Error,
    Renamed "renamed" Error,
    UnmanagedObject "unmanaged-object" Error,
    StateId "state-id" Error,
    PerpetualDiff "perpetual-diff" Warning,
    Drift "drift" Warning,
    MissingObject "missing-object" Warning,
    DataLoss "data-loss" Warning,
    WrongCluster "wrong-cluster" Warning,
    Limit "limit" Warning,
    PendingChange "pending-change" Info,
    PendingDestroy "pending-destroy" Info,
    Unawaited "unawaited" Info,
    DanglingReference "dangling-reference" Info,
    Deprecated "deprecated" Info,
    ServerWarning "server-warning" Info,
    Unhealthy "unhealthy" Info,
    Cluster "cluster" Info,
    Terraform "terraform" Error,
}

impl Code {
    pub fn from_name(name: &str) -> Option<Code> {
        Code::ALL.iter().copied().find(|code| code.name() == name)
    }
}

impl Finding {
    pub fn new(code: Code, span: Span, message: impl Into<String>) -> Finding {
        Finding {
            code,
            severity: code.default_severity(),
            span,
            message: message.into(),
            address: None,
            path: None,
            related: Vec::new(),
            remedies: Vec::new(),
        }
    }

    pub fn with(mut self, remedies: impl IntoIterator<Item = Remedy>) -> Finding {
        self.remedies.extend(remedies);
        self
    }
}
