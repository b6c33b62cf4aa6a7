//! Tells from the templates alone which values end up in a Secret, and which reach `tpl`. That must
//! be known before there is a render.

use std::collections::BTreeSet;

use kubetf_kubernetes::{FieldPath, Json};

use crate::chart::Chart;
use crate::template::{Inputs, OutputLine, ValuePattern};

/// Lists the paths in `values` that the data of a Secret is made from.
pub fn values_in_secrets(chart: &Chart, values: &Json) -> Vec<FieldPath> {
    chart.secret_inputs().iter().flat_map(|pattern| pattern.paths_in(values)).collect()
}

/// Returns what any text that `tpl` renders may depend on, be it the chart's or the user's.
pub fn inputs_of_tpl(chart: &Chart, values: &Json) -> Inputs {
    chart.templates().inputs_of_tpl(values)
}

pub(crate) fn find_secret_inputs(chart: &Chart) -> BTreeSet<ValuePattern> {
    let top_key = |line: &OutputLine<'_>| line.keys.first().cloned().flatten().unwrap_or_default();
    let mut patterns = BTreeSet::new();
    for output in chart.templates().outputs.values() {
        let lines = output.lines(&|keys| {
            let top = keys.first().map(|key| key.as_deref().unwrap_or_default());
            matches!(top, None | Some("kind" | "data" | "stringData"))
        });
        // The kind of a file that holds either a Secret or a ConfigMap is computed.
        let kinds = lines.iter().filter(|line| top_key(line) == "kind");
        let of_secrets = kinds.filter(|line| line.may_write("Secret"));
        let documents: BTreeSet<_> = of_secrets.map(|line| line.document).collect();
        for line in lines.iter().filter(|line| documents.contains(&line.document)) {
            if let Some(inputs) = line.inputs()
                && matches!(top_key(line).as_str(), "data" | "stringData")
            {
                patterns.extend(inputs.values.iter().cloned());
            }
        }
    }
    patterns
}
