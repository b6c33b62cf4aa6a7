//! Holds each code's page of the manual against the checks.

use kubetf_finding::{Code, Severity};

use crate::fixes::tests::describe_fixes;
use crate::fixture::{Fixture, check};

fn example(code: Code) -> &'static str {
    code.page().split_once("```hcl\n").and_then(|(_, rest)| rest.split_once("```")).unwrap().0
}

#[test]
fn each_code_has_a_whole_page_and_a_row_in_the_index() {
    let index = include_str!("../../../../docs/findings/README.md");
    for code in Code::ALL {
        let (name, page) = (code.name(), code.page());
        let severity = if *code == Code::Terraform {
            "as Terraform gives it"
        } else {
            code.default_severity().name()
        };
        let headings: Vec<_> = page.lines().filter(|line| line.starts_with('#')).collect();
        assert_eq!(headings, [&format!("# {name}"), "## Why it matters", "## Example", "## Fixes"]);
        assert!(
            page.contains(&format!("Severity: {severity}.")) && example(*code).contains("# here"),
            "{name}"
        );
        assert!(index.contains(&format!("| [{name}]({name}.md) | {severity} |")), "{name}");
    }
}

#[test]
fn an_example_that_needs_only_files_gives_its_code_and_the_others_are_sound() {
    // A fixture is never unbound, and an unknown kind needs a cluster, which is added below.
    for code in Code::ALL.iter().filter(|code| !matches!(code, Code::Cluster | Code::UnknownKind)) {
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
    for code in Code::ALL.iter().filter(|code| code.page().contains("Needs: nothing but the files"))
    {
        text += &format!("# {}\n{}\n", code.name(), describe_fixes(example(*code)));
    }
    insta::assert_snapshot!(text);
}

const NAMESPACE: &str = "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}";
