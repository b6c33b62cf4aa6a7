//! The table of finding codes, with the default severity and the page of the manual for each.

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

            /// The code's page of the manual, in Markdown.
            pub fn page(self) -> &'static str {
                match self {
                    $(Code::$variant => include_str!(concat!("../../../docs/findings/", $name, ".md")),)*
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
    Chart "chart" Error,
    Release "release" Error,
    UnknownValue "unknown-value" Warning,
    PerpetualDiff "perpetual-diff" Warning,
    NeverApplied "never-applied" Warning,
    UnplannedChange "unplanned-change" Warning,
    Drift "drift" Warning,
    MissingObject "missing-object" Warning,
    DataLoss "data-loss" Warning,
    BrokenReference "broken-reference" Warning,
    WrongCluster "wrong-cluster" Warning,
    Limit "limit" Warning,
    PendingChange "pending-change" Info,
    PendingReplace "pending-replace" Info,
    PendingDestroy "pending-destroy" Info,
    Unawaited "unawaited" Info,
    NullSelector "null-selector" Info,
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

    /// The code that this one is a special case of. Its severity, ignore comments and baseline
    /// entries cover this one too.
    pub fn broader(self) -> Option<Code> {
        (self == Code::PendingReplace).then_some(Code::PendingChange)
    }
}
