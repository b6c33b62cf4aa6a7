//! `--format junit`: a suite for each root module, and a test case for each finding and skip.

use std::io;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::{Report, RootReport, describe_skip};
use crate::arguments::FailOn;
use crate::output::printable;

#[derive(Default)]
struct Case {
    name: String,
    /// The file and the line.
    place: Option<(String, String)>,
    /// The element that says how it ended.
    outcome: &'static str,
    message: String,
}

type Xml = Writer<Vec<u8>>;

pub fn format(report: &Report<'_>, fail_on: FailOn) -> anyhow::Result<String> {
    let mut suites: Vec<_> =
        report.roots.iter().map(|root| (root.name.as_str(), cases(root, fail_on))).collect();
    if !report.failures.is_empty() {
        let error = |it: &String| Case {
            name: it.clone(),
            place: None,
            outcome: "error",
            message: it.clone(),
        };
        suites.push(("kubetf", report.failures.iter().map(error).collect()));
    }
    let mut xml = Writer::new_with_indent(Vec::new(), b' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    let all: Vec<_> = suites.iter().flat_map(|(_, cases)| cases).collect();
    counted(&mut xml, "testsuites", "kubetf", &all, |xml| {
        suites.iter().try_for_each(|(name, cases)| {
            let write =
                |xml: &mut Xml| cases.iter().try_for_each(|case| write_case(xml, name, case));
            counted(xml, "testsuite", name, &cases.iter().collect::<Vec<_>>(), write)
        })
    })?;
    Ok(String::from_utf8(xml.into_inner())? + "\n")
}

fn cases(root: &RootReport, fail_on: FailOn) -> Vec<Case> {
    let findings = root.findings.iter().map(|finding| {
        let (file, line) = (&finding.place.file, finding.place.start.line);
        let address =
            finding.address.as_ref().map_or(String::new(), |address| format!(" in {address}"));
        Case {
            name: format!(
                "{}{address} at {file}:{line}:{}",
                finding.code.name(),
                finding.place.start.column
            ),
            place: Some((file.clone(), line.to_string())),
            outcome: if fail_on.includes(finding.severity) { "failure" } else { "system-out" },
            message: format!("{}: {}", finding.severity.name(), finding.message),
        }
    });
    let skips = root.skipped.iter().map(describe_skip);
    let skips = skips.map(|reason| Case {
        name: reason.clone(),
        place: None,
        outcome: "skipped",
        message: reason,
    });
    let clean =
        root.findings.is_empty().then(|| Case { name: "no findings".into(), ..Case::default() });
    findings.chain(clean).chain(skips).collect()
}

fn counted(
    xml: &mut Xml,
    element: &str,
    name: &str,
    cases: &[&Case],
    content: impl FnOnce(&mut Xml) -> io::Result<()>,
) -> io::Result<()> {
    let count = |outcome| cases.iter().filter(|case| case.outcome == outcome).count();
    let counts = [
        ("tests", cases.len()),
        ("failures", count("failure")),
        ("errors", count("error")),
        ("skipped", count("skipped")),
    ];
    let counts = counts.map(|(attribute, count)| (attribute, count.to_string()));
    let element = xml.create_element(element).with_attribute(("name", &*printable(name)));
    element
        .with_attributes(counts.iter().map(|(key, count)| (*key, count.as_str())))
        .write_inner_content(content)
        .map(drop)
}

fn write_case(xml: &mut Xml, suite: &str, case: &Case) -> io::Result<()> {
    let mut element = xml
        .create_element("testcase")
        .with_attributes([("classname", &*printable(suite)), ("name", &printable(&case.name))]);
    if let Some((file, line)) = &case.place {
        element = element.with_attributes([("file", &*printable(file)), ("line", line)]);
    }
    if case.outcome.is_empty() {
        return element.write_empty().map(drop);
    }
    let message = printable(&case.message);
    let outcome = |xml: &mut Xml| {
        let attribute = (case.outcome != "system-out").then_some(("message", &*message));
        xml.create_element(case.outcome)
            .with_attributes(attribute)
            .write_text_content(BytesText::new(&message))
            .map(drop)
    };
    element.write_inner_content(outcome).map(drop)
}
