//! Tests of fixes, written as a fixture in which a line that starts with `-|` goes and one with
//! `+|` comes.

mod addresses;
mod hcl;
mod imports;
mod markup;
mod safety;
mod shared;
mod variables;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Fix, TextEdit, resolve};
use crate::Analysis;
use crate::fixture::{Fixture, ROOT, listing};
use crate::unit::{AnalysedUnit, Existence, UnitLookup};

/// A repository with no other unit. The tests of the binary have those with several.
pub(crate) struct OnlyUnit {
    fixture: Fixture,
    analysis: Analysis,
}

impl OnlyUnit {
    pub fn of(fixture: &Fixture) -> OnlyUnit {
        let mut fixture = fixture.clone();
        OnlyUnit { analysis: fixture.analyse(), fixture }
    }
}

impl UnitLookup for OnlyUnit {
    fn current(&self) -> &dyn AnalysedUnit {
        self
    }

    fn others_reading(&self, _: &[&Path]) -> Option<Vec<Box<dyn AnalysedUnit + '_>>> {
        Some(Vec::new())
    }
}

impl AnalysedUnit for OnlyUnit {
    fn name(&self) -> String {
        "test".into()
    }

    fn existence(&self) -> Existence {
        Existence::Known
    }

    fn analysis(&self) -> &Analysis {
        &self.analysis
    }

    fn analyse_with(&self, edits: &[TextEdit]) -> Option<Analysis> {
        Some(edited(&self.fixture, edits).analyse())
    }

    fn analysis_without_inputs(&self) -> Arc<Analysis> {
        Arc::new(self.fixture.without_inputs().analyse())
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
        for fix in resolve(&unit, finding) {
            text += &format!("  {} fix: {}\n", if fix.safe { "safe" } else { "unsafe" }, fix.title);
            let before: String = fixture.files.values().cloned().collect();
            let after: String = edited(fixture, &fix.edits).files.into_values().collect();
            for change in similar::TextDiff::from_lines(&before, &after).iter_all_changes() {
                if change.tag() != similar::ChangeTag::Equal {
                    text += &format!("    {}|{change}", change.tag());
                }
            }
        }
    }
    text
}

/// The fixture before and after.
pub(crate) fn sides(diff: &str) -> (Fixture, Fixture) {
    let side = |own: &str, other: &str| {
        let lines = diff.lines().filter(|line| !line.starts_with(other));
        Fixture::new(
            &lines
                .map(|line| line.strip_prefix(own).unwrap_or(line))
                .collect::<Vec<_>>()
                .join("\n"),
        )
    };
    (side("-|", "+|"), side("+|", "-|"))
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
    let show = |files: &BTreeMap<String, String>| files.values().cloned().collect::<String>();
    assert!(
        actual.files == expected.files,
        "got:\n{}\nexpected:\n{}",
        show(&actual.files),
        show(&expected.files)
    );
}

/// The fix for the first remedy with this in its title. There must be such a remedy.
#[track_caller]
fn offered(fixture: &Fixture, title: &str) -> Option<Fix> {
    let unit = OnlyUnit::of(fixture);
    let analysis = &unit.analysis;
    let Some(finding) =
        analysis.findings.iter().find(|it| it.fixes.iter().any(|it| it.title.contains(title)))
    else {
        let titles: Vec<_> =
            analysis.findings.iter().flat_map(|it| &it.fixes).map(|it| &it.title).collect();
        panic!("no remedy {title:?} among {titles:#?} of {:#?}", listing(analysis));
    };
    let fixes = resolve(&unit, finding);
    fixes.into_iter().find(|fix| fix.title.contains(title))
}

/// Takes the fix, in the files as written and again with CRLF.
#[track_caller]
fn check(title: &str, diff: &str) -> Fix {
    let (before, after) = sides(diff);
    let with_crlf = |mut fixture: Fixture| {
        fixture.files.values_mut().for_each(|text| *text = text.replace('\n', "\r\n"));
        fixture
    };
    let mut fixes = Vec::new();
    for (before, after) in [(before.clone(), after.clone()), (with_crlf(before), with_crlf(after))]
    {
        let Some(fix) = offered(&before, title) else {
            panic!("{title:?} is not offered for{diff}")
        };
        assert_same_files(&edited(&before, &fix.edits), &after);
        fixes.push(fix);
    }
    fixes.remove(0)
}

#[track_caller]
fn refuses(title: &str, text: &str) {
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
        "---\n{{apiVersion: v1, kind: ConfigMap, data: {data}, metadata: {{name: {name}, namespace: shop, managedFields: [
  {{manager: HashiCorp, operation: Update, fieldsV1: {{}}}},
  {{manager: someone, operation: Update, fieldsV1: {{'f:data': {{'f:size': {{}}, 'f:extra': {{}}}}}}}}]}}}}\n"
    )
}

/// A typed ConfigMap with this as its `data`.
fn config_map(name: &str, data: &str) -> String {
    format!(
        "resource \"kubernetes_config_map_v1\" \"{name}\" {{\n  metadata {{\n    name      = \"{name}\"\n    \
         namespace = \"shop\"\n  }}\n{data}\n}}\n"
    )
}
