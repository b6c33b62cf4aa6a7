//! `--format junit`: a suite for each root module, and a test case for each finding and skip.

use std::io;

use quick_xml::events::{BytesDecl, BytesText, Event};
use quick_xml::{ElementWriter, Writer};

use super::{FileRange, Report, ReportedFinding, UnitReport};
use crate::arguments::FailOn;
use crate::output::printable;

struct Suite<'a> {
    name: &'a str,
    cases: Vec<Case<'a>>,
}

struct Case<'a> {
    name: String,
    range: Option<&'a FileRange>,
    outcome: Outcome,
    message: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Passed,
    /// The case passes, and shows a finding that is not severe enough to fail it.
    Noted,
    Failure,
    Error,
    Skipped,
}

type Xml = Writer<Vec<u8>>;

pub(super) fn format(report: &Report<'_>, fail_on: FailOn) -> anyhow::Result<String> {
    let mut suites: Vec<_> =
        report.units.iter().map(|unit| unit_suite(report, unit, fail_on)).collect();
    if !report.failures.is_empty() {
        let cases = report.failures.iter().map(|failure| Case::plain(failure, Outcome::Error));
        suites.push(Suite { name: "kubetf", cases: cases.collect() });
    }

    let mut xml = Writer::new_with_indent(Vec::new(), b' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    let all_cases = suites.iter().flat_map(|suite| &suite.cases);
    element_with_counts(&mut xml, "testsuites", "kubetf", all_cases)
        .write_inner_content(|xml| suites.iter().try_for_each(|suite| write_suite(xml, suite)))?;
    Ok(String::from_utf8(xml.into_inner())? + "\n")
}

fn unit_suite<'a>(report: &Report<'_>, unit: &'a UnitReport, fail_on: FailOn) -> Suite<'a> {
    let mut cases: Vec<_> =
        unit.findings.iter().map(|finding| Case::of_finding(report, finding, fail_on)).collect();
    if cases.is_empty() {
        cases.push(Case::plain("no findings", Outcome::Passed));
    }
    for skip in &unit.skipped {
        cases.push(Case::plain(&report.describe_skip(skip), Outcome::Skipped));
    }
    Suite { name: &unit.name, cases }
}

impl<'a> Case<'a> {
    fn plain(text: &str, outcome: Outcome) -> Case<'a> {
        Case { name: text.into(), range: None, outcome, message: text.into() }
    }

    fn of_finding(report: &Report<'_>, finding: &'a ReportedFinding, fail_on: FailOn) -> Case<'a> {
        let FileRange { file, start, .. } = &finding.range;
        let mut name = finding.code.name().to_owned();
        if let Some(address) = &finding.address {
            name += &format!(" in {address}");
        }
        name += &format!(" at {file}:{}:{}", start.line, start.column);
        name += &report.suffix(&finding.environments);

        let outcome =
            if fail_on.includes(finding.severity) { Outcome::Failure } else { Outcome::Noted };
        let message = format!("{}: {}", finding.severity.name(), report.full_message(finding));
        Case { name, range: Some(&finding.range), outcome, message }
    }
}

fn element_with_counts<'a, 'b>(
    xml: &'a mut Xml,
    tag: &'a str,
    name: &str,
    cases: impl Iterator<Item = &'b Case<'b>>,
) -> ElementWriter<'a, Vec<u8>> {
    let outcomes: Vec<_> = cases.map(|case| case.outcome).collect();
    let mut element = xml
        .create_element(tag)
        .with_attribute(("name", &*printable(name)))
        .with_attribute(("tests", outcomes.len().to_string().as_str()));
    for (attribute, counted) in
        [("failures", Outcome::Failure), ("errors", Outcome::Error), ("skipped", Outcome::Skipped)]
    {
        let count = outcomes.iter().filter(|outcome| **outcome == counted).count();
        element = element.with_attribute((attribute, count.to_string().as_str()));
    }
    element
}

fn write_suite(xml: &mut Xml, suite: &Suite<'_>) -> io::Result<()> {
    element_with_counts(xml, "testsuite", suite.name, suite.cases.iter()).write_inner_content(
        |xml| suite.cases.iter().try_for_each(|case| write_case(xml, suite.name, case)),
    )?;
    Ok(())
}

fn write_case(xml: &mut Xml, suite: &str, case: &Case<'_>) -> io::Result<()> {
    let mut element = xml
        .create_element("testcase")
        .with_attribute(("classname", &*printable(suite)))
        .with_attribute(("name", &*printable(&case.name)));
    if let Some(range) = case.range {
        element = element
            .with_attribute(("file", &*printable(&range.file)))
            .with_attribute(("line", range.start.line.to_string().as_str()));
    }

    let tag = match case.outcome {
        Outcome::Passed => return element.write_empty().map(drop),
        Outcome::Noted => "system-out",
        Outcome::Failure => "failure",
        Outcome::Error => "error",
        Outcome::Skipped => "skipped",
    };
    let message = printable(&case.message);
    element.write_inner_content(|xml| {
        let mut child = xml.create_element(tag);
        if case.outcome != Outcome::Noted {
            child = child.with_attribute(("message", &*message));
        }
        child.write_text_content(BytesText::new(&message)).map(drop)
    })?;
    Ok(())
}
