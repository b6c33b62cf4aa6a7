//! What a check reports.

use kubetf_hcl::{Address, Span};
use kubetf_kubernetes::FieldPath;

use crate::proposed_fix::ProposedFix;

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
    pub fixes: Vec<ProposedFix>,
}

/// Something that was not checked, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Skip {
    /// Set if it is about one resource.
    pub address: Option<Address>,
    pub reason: String,
    /// The resource's object was checked, but not compared in full.
    pub is_partial: bool,
    /// Apply may delete data unnoticed, so no report leaves its address out.
    pub risks_data: bool,
}

impl Skip {
    pub fn of_checks(reason: impl Into<String>) -> Skip {
        Skip { address: None, reason: reason.into(), is_partial: false, risks_data: false }
    }

    pub fn of_object(address: Address, reason: impl Into<String>) -> Skip {
        Skip { address: Some(address), ..Skip::of_checks(reason) }
    }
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

            /// Its page of the manual, in Markdown.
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
    PerpetualDiff "perpetual-diff" Warning,
    Drift "drift" Warning,
    MissingObject "missing-object" Warning,
    DataLoss "data-loss" Warning,
    WrongCluster "wrong-cluster" Warning,
    Limit "limit" Warning,
    PendingChange "pending-change" Info,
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
            fixes: Vec::new(),
        }
    }

    /// Whether both are about fields, and one lies at or below the other.
    pub(crate) fn overlaps(&self, other: &Finding) -> bool {
        self.path.as_ref().zip(other.path.as_ref()).is_some_and(|(a, b)| a.overlaps(b))
    }

    pub fn with_fixes(mut self, remedies: impl IntoIterator<Item = ProposedFix>) -> Finding {
        self.fixes.extend(remedies);
        self
    }
}

#[cfg(test)]
mod tests {
    use super::{Code, Severity};
    use crate::fixture::{Fixture, check};

    fn example(code: Code) -> &'static str {
        code.page().split_once("```hcl\n").and_then(|(_, rest)| rest.split_once("```")).unwrap().0
    }

    #[test]
    fn each_code_has_a_whole_page_and_a_row_in_the_index() {
        let index = include_str!("../../../docs/findings/README.md");
        for code in Code::ALL {
            let (name, page) = (code.name(), code.page());
            let severity = if *code == Code::Terraform {
                "as Terraform gives it"
            } else {
                code.default_severity().name()
            };
            let headings: Vec<_> = page.lines().filter(|line| line.starts_with('#')).collect();
            assert_eq!(
                headings,
                [&format!("# {name}"), "## Why it matters", "## Example", "## Fixes"]
            );
            assert!(
                page.contains(&format!("Severity: {severity}."))
                    && example(*code).contains("# here"),
                "{name}"
            );
            assert!(index.contains(&format!("| [{name}]({name}.md) | {severity} |")), "{name}");
        }
    }

    #[test]
    fn an_example_that_needs_only_files_gives_its_code_and_the_others_are_sound() {
        // These two tell of the binding, which a fixture does not make, and of a kind that no
        // cluster has.
        for code in
            Code::ALL.iter().filter(|code| !matches!(code, Code::Cluster | Code::UnknownKind))
        {
            if code.page().contains("Needs: nothing but the files") {
                check(&example(*code).replace("# here", &format!("# expect: {}", code.name())));
            } else {
                let findings = Fixture::new(example(*code)).analyse().findings;
                assert!(
                    findings.iter().all(|finding| finding.severity == Severity::Info),
                    "{findings:?}"
                );
            }
        }
        check(&format!(
            "{}\n#- live\n{NAMESPACE}",
            example(Code::UnknownKind).replace("# here", "# expect: unknown-kind")
        ));
    }

    #[test]
    fn the_examples_give_these_messages_and_fixes() {
        let mut text = String::new();
        for code in
            Code::ALL.iter().filter(|code| code.page().contains("Needs: nothing but the files"))
        {
            text += &format!(
                "# {}\n{}\n",
                code.name(),
                crate::fixes::tests::describe(&Fixture::new(example(*code)))
            );
        }
        insta::assert_snapshot!(text);
    }

    const NAMESPACE: &str = "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}";
}
