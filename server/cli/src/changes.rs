//! The diffs of several units, as text and as Markdown.

use clap::builder::styling::Style;
use kubetf_analysis::diff::{Diff, Hunk, Outcome};
use kubetf_repository::wording::counted;

use crate::markdown::{self, Document};
use crate::output::{BOLD, GREEN, RED, printable};

/// Each has the words that follow its count.
const OUTCOMES: [(Outcome, &str); 8] = [
    (Outcome::LosesData, "losing data"),
    (Outcome::MayLoseData, "perhaps losing data"),
    (Outcome::Fails, "failing to apply"),
    (Outcome::Deleted, "deleted"),
    (Outcome::Replaced, "replaced"),
    (Outcome::Changed, "changed"),
    (Outcome::Added, "added"),
    (Outcome::Abandoned, "no longer managed"),
];

pub struct Changes<'a> {
    /// Each diff, with the name of its unit.
    pub units: Vec<(String, &'a Diff)>,
    /// The revision that the objects were compared with, or `None` for the cluster.
    pub base: Option<&'a str>,
}

impl Changes<'_> {
    pub fn differs(&self) -> bool {
        self.units.iter().any(|(_, diff)| diff.differing() > 0)
    }

    pub fn text(&self, names_units: bool) -> String {
        let mut sections = Vec::new();
        for (name, diff) in &self.units {
            let text = if self.base.is_some() { diff.text() } else { diff.text_against_live() };
            let mut section: String = text.lines().map(coloured_line).collect();
            if names_units && !section.is_empty() {
                section.insert_str(0, &format!("{BOLD}== {} =={BOLD:#}\n\n", printable(name)));
            }
            sections.push(section);
        }
        match self.base {
            Some(_) => {
                format!("{}{BOLD}{}{BOLD:#}\n", sections.concat(), printable(&self.summary()))
            }
            None => sections.join("\n"),
        }
    }

    pub fn markdown(&self, is_complete: bool) -> String {
        let verdict = match self.verdict() {
            _ if !is_complete => "the comparison is incomplete",
            Some(verdict) => verdict,
            None if self.differs() => "nothing is deleted or replaced",
            None if self.count(|diff| diff.not_compared) > 0 => {
                "no difference in what was compared"
            }
            None => "no object changes",
        };
        let mut document = Document::new(verdict, &markdown::sentence(&self.summary()));
        self.add_dangers(&mut document);
        self.add_details(&mut document);
        document.finish()
    }

    /// Names the worst that apply does, if that is dangerous.
    pub fn verdict(&self) -> Option<&'static str> {
        match self.hunks().map(|(_, hunk)| hunk.outcome).min()? {
            Outcome::LosesData => Some("apply would lose data"),
            Outcome::MayLoseData => Some("apply may lose data"),
            Outcome::Fails => Some("apply would fail"),
            Outcome::Deleted | Outcome::Replaced => Some("apply would delete or replace objects"),
            _ => None,
        }
    }

    pub fn summary(&self) -> String {
        let mut parts = Vec::new();
        for (outcome, words) in OUTCOMES {
            parts.push((self.hunks().filter(|(_, hunk)| hunk.outcome == outcome).count(), words));
        }
        parts.push((self.count(|diff| diff.not_compared), "not compared"));
        parts.retain(|(count, _)| *count > 0);
        parts.push((
            self.count(|diff| diff.same),
            if self.base.is_some() { "unchanged" } else { "in sync" },
        ));

        let parts: Vec<_> = parts.iter().map(|(count, words)| format!("{count} {words}")).collect();
        let other = self.base.map_or("the cluster".to_owned(), |base| format!("`{base}`"));
        let mut summary = format!("Objects against {other}: {}.", parts.join(", "));
        let partly_known = self.count(|diff| diff.partly_known);
        if partly_known > 0 {
            let objects = counted(partly_known, "object");
            summary +=
                &format!(" In {objects}, unknown values were compared only by their expressions.");
        }
        summary
    }

    pub fn add_dangers(&self, document: &mut Document) {
        let mut dangers: Vec<_> =
            self.hunks().filter(|(_, it)| it.outcome.is_dangerous()).collect();
        dangers.sort_by_key(|(_, hunk)| hunk.outcome);
        document.section("Dangerous changes", dangers.into_iter().map(bullet).collect());
    }

    pub fn add_details(&self, document: &mut Document) {
        let (gaps, mut changes): (Vec<_>, Vec<_>) =
            self.hunks().partition(|(_, hunk)| hunk.outcome == Outcome::NotCompared);
        document.details("Not compared", gaps.into_iter().map(bullet).collect());

        changes.sort_by_key(|(_, hunk)| hunk.outcome.min(Outcome::Changed));
        let title = format!("Changes to {}", counted(changes.len(), "object"));
        let block = |(unit, hunk): (&str, &Hunk)| {
            markdown::diff_block(&format!("# {unit}\n{}", hunk.text()))
        };
        document.details(&title, changes.into_iter().map(block).collect());
    }

    fn hunks(&self) -> impl Iterator<Item = (&str, &Hunk)> {
        self.units.iter().flat_map(|(name, diff)| diff.hunks.iter().map(move |it| (&**name, it)))
    }

    fn count(&self, of: fn(&Diff) -> usize) -> usize {
        self.units.iter().map(|(_, diff)| of(diff)).sum()
    }
}

fn bullet((unit, hunk): (&str, &Hunk)) -> String {
    let address = hunk.address.as_ref().map(ToString::to_string).unwrap_or_default();
    let text = match hunk.heading.strip_prefix(&format!("{address}: ")) {
        Some(rest) => format!("{}: {}", markdown::code(&address), markdown::sentence(rest)),
        None => markdown::sentence(&hunk.heading),
    };
    markdown::bullet(&format!("In {}, {text}", markdown::code(unit)))
}

fn coloured_line(line: &str) -> String {
    let style = match line.chars().next() {
        Some('+') => GREEN,
        Some('-') => RED,
        Some('@') => BOLD,
        _ => Style::new(),
    };
    format!("{style}{}{style:#}\n", printable(line))
}
