//! Traces Helm's refusal to render back to the template that has failed.

use std::sync::LazyLock;

use kubetf_hcl::Span;
use regex::Regex;

use crate::chart::Chart;
use crate::template::Inputs;

#[derive(Default)]
pub struct Failure {
    /// The failing line, if the user can open its file.
    pub line: Option<Span>,
    /// What the failing action is made from. If the line is not traced, this is for the whole file.
    pub action: Inputs,
    /// What decides whether the action runs. This is `None` if the line is not traced.
    pub conditions: Option<Inputs>,
}

impl Failure {
    pub fn of(chart: &Chart, refusal: &str) -> Failure {
        static PLACE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"([^\s(:]+/templates/[^\s:)]+)(?::(\d+)|.*yaml: line (\d+))?")
                .expect("the pattern is valid")
        });
        let Some(place) = PLACE.captures(refusal) else { return Failure::default() };
        let source = &place[1];
        // The line of a YAML error counts in the output, which is most often near the same line.
        let number = place.get(2).or(place.get(3)).and_then(|line| line.as_str().parse().ok());
        let line = number.and_then(|number| chart.file_by_source(source)?.line(number));

        let Some(output) = chart.templates().outputs.get(source) else {
            return Failure { line, ..Failure::default() };
        };
        match number.and_then(|number| output.inputs_of_line(number)) {
            Some([action, conditions]) => Failure { line, action, conditions: Some(conditions) },
            None => Failure { line, action: output.inputs.clone(), conditions: None },
        }
    }

    /// Returns what the action is made from, and what decides whether it runs.
    pub fn inputs(&self) -> Inputs {
        let mut inputs = self.conditions.clone().unwrap_or_default();
        inputs.add(&self.action);
        inputs
    }

    /// Whether the template might not have failed if `lookup` had a cluster to ask.
    pub fn may_be_due_to_lookup(&self, chart: &Chart) -> bool {
        chart.uses_lookup() && (self.conditions.is_none() || self.inputs().lookup)
    }
}
