//! Lists the notes that are not shown in full: one line for each, or else for each cause.

use std::collections::BTreeMap;

use kubetf_analysis::Code;

use super::{Listing, MAX_UNGROUPED_LINES};
use crate::output::{BOLD, printable};
use crate::report::{Report, ReportedFinding};

pub(super) fn list(report: &Report<'_>) -> Listing {
    let all = report.findings().map(|(_, finding)| finding);
    let notes: Vec<_> = all.filter(|finding| !finding.is_in_full).collect();
    if notes.len() <= MAX_UNGROUPED_LINES {
        let text = notes.iter().map(|note| line(report, &[note])).collect();
        return Listing { text, is_grouped: false };
    }

    let mut by_cause = BTreeMap::<_, Vec<_>>::new();
    for note in notes {
        // A deprecated field is mended in another way than a deprecated resource type.
        let is_field = note.code == Code::Deprecated && note.has_path;
        by_cause.entry((note.code.name(), is_field)).or_default().push(note);
    }
    Listing { text: by_cause.values().map(|notes| line(report, notes)).collect(), is_grouped: true }
}

fn line(report: &Report<'_>, notes: &[&ReportedFinding]) -> String {
    let first = notes[0];
    let code = first.code.name();
    let place = format!("{}:{}", first.range.file, first.range.start.line);
    let mut text = format!("{place}: {}", report.full_message(first));
    if notes.len() > 1 {
        text = format!("{} places, such as {text}; run `kubetf explain {code}`", notes.len());
    }
    format!("{BOLD}info[{code}]{BOLD:#}: {}\n", printable(&text))
}
