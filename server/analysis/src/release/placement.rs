//! Gives a finding on a rendered object its place: the value that causes it, or else the line of a
//! local template, or else the `resource` line.

use kubetf_chart::trace::ValueSource;
use kubetf_finding::{Action, Code, Command, Finding, ProposedFix};
use kubetf_provider::helm::{Operation, Release};

use super::cause::{value_behind, value_span};
use super::fixes;
use crate::object::Object;

/// Gives `None` for a finding that is not worth showing, or that may not hold.
pub(crate) fn place(release: &Release, object: &Object, mut finding: Finding) -> Option<Finding> {
    let rendered = object.desired.rendered()?;
    // The release's own findings say which values apply changes.
    if finding.code == Code::PendingChange {
        return None;
    }

    let mut value = None;
    let mut line = None;
    if let Some(path) = &finding.path {
        let trace = rendered.trace(path);
        if rendered.is_sent && trace.inputs.lookup && finding.code != Code::Drift {
            return None;
        }
        // A misspelt key is the template's own, unless it is copied from the values.
        let is_cause = |source: &ValueSource| {
            finding.code != Code::UnknownField || source.path.0.last() == path.0.last()
        };
        value = value_behind(release, object, path)
            .filter(is_cause)
            .and_then(|source| value_span(release, &source.path));
        line = trace.line;
    }
    // A minor finding is dropped if only the chart's author could fix it.
    let is_note =
        matches!(finding.code, Code::Deprecated | Code::DanglingReference | Code::ServerWarning);
    if is_note && value.or(line).is_none() {
        return None;
    }

    finding.span = value.or(line).unwrap_or(release.instance().block.header);
    finding.related.retain(|(span, _)| !span.is_nowhere());
    if let (Some(_), Some(line)) = (value, line) {
        finding.related.push((line, "the chart writes the field here".to_owned()));
    }
    let label = object.label();
    if !finding.message.contains(&label) {
        finding.message = format!("{label}: {}", finding.message);
    }

    // With no edit to the release, a plan is empty.
    let is_pointless = |fix: &ProposedFix| {
        fix.action == Action::Run(Command::Plan) && release.operation == Operation::Nothing
    };
    let proposed = finding.fixes.iter().filter(|fix| !is_pointless(fix));
    finding.fixes = proposed.filter_map(|fix| fixes::for_value(release, object, fix)).collect();
    Some(finding)
}
