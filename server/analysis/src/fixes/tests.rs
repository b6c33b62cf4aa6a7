//! Helpers for the tests of fixes. A test is a fixture written as a diff: the fix removes each line
//! that starts with `-|`, and adds each line that starts with `+|`.

mod addresses;
mod batches;
mod hcl;
mod imports;
mod safety;
mod shared_values;
mod variables;
mod yaml;

use std::cell::Cell;
use std::path::{Path, PathBuf};

use super::{Fix, TextEdit, resolve};
use crate::Analysis;
use crate::fixture::{Fixture, ROOT, listing};
use crate::neighbours::UnitDescription;
use crate::refactor::{self, Refactoring};
use crate::unit::{AnalysedUnit, Existence, UnitLookup};

/// A repository with no other unit. The tests of the binary have those with several.
pub(crate) struct OnlyUnit {
    fixture: Fixture,
    analysis: Analysis,
    /// How many edits have been tried out.
    analyses: Cell<usize>,
}

impl OnlyUnit {
    pub fn of(fixture: &Fixture) -> OnlyUnit {
        let mut fixture = fixture.clone();
        OnlyUnit { analysis: fixture.analyse(), fixture, analyses: Cell::new(0) }
    }
}

impl UnitLookup for OnlyUnit {
    fn current(&self) -> &dyn AnalysedUnit {
        self
    }

    fn others_reading(&self, _: &[&Path]) -> Option<Vec<Box<dyn AnalysedUnit + '_>>> {
        Some(Vec::new())
    }

    fn all_others(&self) -> Option<Vec<Box<dyn AnalysedUnit + '_>>> {
        Some(Vec::new())
    }

    fn real_path(&self, file: &Path) -> PathBuf {
        file.into()
    }
}

impl AnalysedUnit for OnlyUnit {
    fn name(&self) -> String {
        String::new()
    }

    fn description(&self) -> UnitDescription {
        UnitDescription::default()
    }

    fn existence(&self) -> Existence {
        Existence::Known
    }

    fn analysis(&self) -> &Analysis {
        &self.analysis
    }

    fn analyse_with(&self, edits: &[TextEdit]) -> Option<Analysis> {
        self.analyses.set(self.analyses.get() + 1);
        Some(edited(&self.fixture, edits).analyse())
    }

    fn without_inputs(&self) -> crate::AnalysisInput {
        self.fixture.without_inputs().analyse().input
    }

    fn path_of(&self, file: &Path) -> Option<PathBuf> {
        Some(file.into())
    }
}

/// What a user would see of a fixture, for a snapshot: its findings, their fixes, and its skips.
pub(crate) fn describe(text: &str) -> String {
    let mut description = describe_fixes(text);
    for skip in &Fixture::new(text).analyse().skipped {
        let subject = skip.address.as_ref().map(|address| format!(" {address}"));
        description += &format!("skipped{}: {}\n", subject.unwrap_or_default(), skip.reason);
    }
    description
}

/// Each finding, with the title of each of its fixes and the lines that the fix removes and adds.
pub(crate) fn describe_fixes(text: &str) -> String {
    let fixture = &Fixture::new(text);
    let unit = OnlyUnit::of(fixture);
    let mut text = String::new();
    for (line, finding) in listing(&unit.analysis).iter().zip(&unit.analysis.findings) {
        text += &format!("{line}\n");
        for proposed in &finding.fixes {
            let fix = match super::resolve_one(&unit, finding, proposed) {
                Ok(fix) => fix,
                Err(refusal) => {
                    text += &format!("  not offered ({refusal:?}): {}\n", proposed.title);
                    continue;
                }
            };
            text += &format!("  {} fix: {}\n", if fix.safe { "safe" } else { "unsafe" }, fix.title);
            let before = all_text(fixture);
            let after = all_text(&edited(fixture, &fix.edits));
            for change in similar::TextDiff::from_lines(&before, &after).iter_all_changes() {
                if change.tag() != similar::ChangeTag::Equal {
                    text += &format!("    {}|{change}", change.tag());
                }
            }
        }
    }
    text
}

/// The refactorings that come with their edits, for a cursor in a file.
pub(crate) fn refactorings(fixture: &Fixture, file: &str, cursor: usize) -> Vec<Fix> {
    let path = Path::new(ROOT).join(file);
    let offered = refactor::available_at(&OnlyUnit::of(fixture), &path, cursor..cursor);
    let ready = offered.into_iter().filter_map(|refactoring| match refactoring {
        Refactoring::Ready(fix) => Some(fix),
        Refactoring::Deferred { .. } => None,
    });
    ready.collect()
}

/// The fixtures before and after the fix that a diff shows.
pub(crate) fn sides(diff: &str) -> (Fixture, Fixture) {
    (side(diff, "-|", "+|"), side(diff, "+|", "-|"))
}

fn side(diff: &str, own_mark: &str, other_mark: &str) -> Fixture {
    let lines: Vec<_> = diff
        .lines()
        .filter(|line| !line.starts_with(other_mark))
        .map(|line| line.strip_prefix(own_mark).unwrap_or(line))
        .collect();
    Fixture::new(&lines.join("\n"))
}

pub(crate) fn edited(fixture: &Fixture, edits: &[TextEdit]) -> Fixture {
    let mut fixture = fixture.clone();
    for edit in edits.iter().rev() {
        let name = edit.path.strip_prefix(ROOT).unwrap().to_str().unwrap();
        fixture.files.get_mut(name).unwrap().replace_range(edit.range.clone(), &edit.text);
    }
    fixture
}

#[track_caller]
pub(crate) fn assert_same_files(actual: &Fixture, expected: &Fixture) {
    assert!(
        actual.files == expected.files,
        "got:\n{}\nexpected:\n{}",
        all_text(actual),
        all_text(expected)
    );
}

fn all_text(fixture: &Fixture) -> String {
    fixture.files.values().cloned().collect()
}

/// Resolves the first proposed fix with this in its title. Some check must propose one.
#[track_caller]
fn offered(fixture: &Fixture, title: &str) -> Option<Fix> {
    let unit = OnlyUnit::of(fixture);
    let findings = &unit.analysis.findings;
    let Some(finding) =
        findings.iter().find(|finding| finding.fixes.iter().any(|fix| fix.title.contains(title)))
    else {
        let proposed = findings.iter().flat_map(|finding| &finding.fixes);
        let titles: Vec<_> = proposed.map(|fix| &fix.title).collect();
        panic!("no fix {title:?} among {titles:#?} of {:#?}", listing(&unit.analysis));
    };
    resolve(&unit, finding).into_iter().find(|fix| fix.title.contains(title))
}

/// Checks that the fix with this in its title makes the changes of the diff, both in the files as
/// they are written and with CRLF line endings.
#[track_caller]
pub(crate) fn check_fix(title: &str, diff: &str) -> Fix {
    let (before, after) = sides(diff);
    let fix = check_fix_between(title, &before, &after);
    check_fix_between(title, &with_crlf(before), &with_crlf(after));
    fix
}

#[track_caller]
fn check_fix_between(title: &str, before: &Fixture, after: &Fixture) -> Fix {
    let Some(fix) = offered(before, title) else {
        panic!("{title:?} is not offered for:\n{}", all_text(before))
    };
    assert_same_files(&edited(before, &fix.edits), after);
    fix
}

fn with_crlf(mut fixture: Fixture) -> Fixture {
    for text in fixture.files.values_mut() {
        *text = text.replace('\n', "\r\n");
    }
    fixture
}

/// Checks that a fix with this in its title is proposed, but is not offered.
#[track_caller]
pub(crate) fn check_no_fix(title: &str, text: &str) {
    assert_eq!(offered(&Fixture::new(text), title), None);
}

/// A `kubernetes_manifest` of a Pod, with these lines in its `spec`.
fn pod(name: &str, spec: &str) -> String {
    format!(
        r#"resource "kubernetes_manifest" "{name}" {{
  manifest = {{
    apiVersion = "v1"
    kind       = "Pod"
    metadata   = {{ name = "{name}", namespace = "shop" }}
    spec = {{{spec}
    }}
  }}
}}
"#
    )
}

/// The live ConfigMap `shop/NAME`, whose data someone has changed to `data`.
fn changed_config_map(name: &str, data: &str) -> String {
    format!(
        "---\n{{apiVersion: v1, kind: ConfigMap, data: {data}, metadata: {{name: {name}, \
         namespace: shop, managedFields: [
  {{manager: HashiCorp, operation: Update, fieldsV1: {{}}}},
  {{manager: someone, operation: Update, fieldsV1: {{'f:data': {{'f:size': {{}}, \
         'f:extra': {{}}}}}}}}]}}}}\n"
    )
}

/// A typed ConfigMap with this as its `data`.
fn config_map(name: &str, data: &str) -> String {
    format!(
        "resource \"kubernetes_config_map_v1\" \"{name}\" {{\n  metadata {{\n    \
         name      = \"{name}\"\n    \
         namespace = \"shop\"\n  }}\n{data}\n}}\n"
    )
}
