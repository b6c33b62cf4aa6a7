use crate::fixture::{Fixture, PANICS, check, listing};
use crate::{Code, Severity};

const NO_NAMESPACE: &str = r#"manifest = { apiVersion = "v1", kind = "ConfigMap", metadata = { name = "a${count.index}" } }"#;

#[test]
fn one_cause_in_many_instances_is_one_finding() {
    let analysis = check(&format!(
        "resource \"kubernetes_manifest\" \"a\" {{\n count = 3\n {NO_NAMESPACE} # expect: namespace\n}}"
    ));
    assert_eq!(analysis.findings.len(), 1);
    assert!(listing(&analysis)[0].contains("kubernetes_manifest.a[0] and 2 more: "));
    assert_eq!(analysis.checked, 3);
}

#[test]
fn a_comment_silences_only_the_codes_that_it_names() {
    let block = |above: &str, beside: &str| {
        format!(
            "resource \"kubernetes_manifest\" \"a\" {{\n count = 1\n {above}\n {NO_NAMESPACE} {beside}\n}}"
        )
    };
    check(&block("", "# kubetf:ignore namespace"));
    check(&block("// kubetf:ignore drift, namespace because of the webhook\r\n # more words", ""));
    check(&block("# kubetf:ignore drift", "# expect: namespace"));
    check(&block("provider = kubernetes # kubetf:ignore namespace", "# expect: namespace"));
}

#[test]
fn a_check_that_panics_costs_only_its_own_object() {
    let block = |name: &str, marks: [&str; 2]| {
        format!(
            "resource \"kubernetes_manifest\" \"{name}\" {{ {}\n count = 1\n {NO_NAMESPACE} {}\n}}\n",
            marks[0], marks[1]
        )
    };
    let text =
        block(PANICS, ["# expect: limit", ""]) + &block("sound", ["", "# expect: namespace"]);
    let analysis = check(&text);
    let skipped: Vec<_> = analysis
        .skipped
        .iter()
        .filter_map(|skip| Some(skip.address.as_ref()?.name.as_str()))
        .collect();
    assert_eq!((skipped, analysis.checked), (vec![PANICS], 1));

    let mut fixture = Fixture::new(&text);
    assert_eq!(listing(&fixture.analyse()), listing(&fixture.analyse()));
}

#[test]
fn severities_can_be_changed_or_switched_off() {
    let mut fixture = Fixture::new(&format!(
        "resource \"kubernetes_manifest\" \"a\" {{\n count = 1\n {NO_NAMESPACE}\n}}"
    ));
    fixture.options.severities.insert(Code::Namespace, Some(Severity::Info));
    assert_eq!(fixture.analyse().findings[0].severity, Severity::Info);
    fixture.options.severities.insert(Code::Namespace, None);
    assert!(fixture.analyse().findings.is_empty());
}
