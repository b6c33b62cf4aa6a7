//! Turns what the checks found into what the user sees: without the findings that are ignored or
//! hidden, sorted, and merged across instances. An edit redoes this only for the files it affects.

mod ignore_comments;
mod merge;
mod placing;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubetf_finding::{Code, Finding};
use kubetf_hcl::{Batches, ByAddress, SourceFile, Sources};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::ignore_comments::is_ignored;
pub(crate) use self::placing::{Placer, start_of_root};

/// A finding in its final place and with the user's severity. It is shown unless a comment ignores
/// it or another finding hides it.
#[derive(Debug)]
pub(crate) struct PlacedFinding {
    finding: Finding,
    hidden_by: Vec<Arc<PlacedFinding>>,
}

/// The findings of one batch that are in one file.
pub(crate) type PlacedFindings = ByAddress<[Arc<PlacedFinding>]>;

/// Remembers the findings of each file by the lists that they were made from.
#[derive(Clone, Debug, Default)]
pub(crate) struct Report(FxHashMap<Vec<PlacedFindings>, Arc<FileReport>>);

#[derive(Debug)]
struct FileReport {
    findings: ByAddress<[Finding]>,
    /// The report is out of date once one of these files is edited.
    files_read: FxHashSet<ByAddress<SourceFile>>,
}

impl PlacedFinding {
    fn is_shown(&self, is_ignored: &mut impl FnMut(&Finding) -> bool) -> bool {
        !self.hidden_by.iter().any(|other| other.is_shown(is_ignored)) && !is_ignored(&self.finding)
    }
}

impl Report {
    /// Gives one batch of findings for each file, in the order of the paths.
    pub fn update<'a>(
        &mut self,
        lists: impl Iterator<Item = &'a (PathBuf, PlacedFindings)>,
        sources: &Sources,
    ) -> Batches<Finding> {
        let mut by_file = BTreeMap::<&Path, Vec<PlacedFindings>>::new();
        for (path, list) in lists {
            by_file.entry(path).or_default().push(list.clone());
        }

        let mut previous = std::mem::take(&mut self.0);
        let mut findings = Batches::default();
        for lists in by_file.into_values() {
            let report = match previous.remove(&lists) {
                Some(report) if report.is_current(sources) => report,
                _ => Arc::new(FileReport::new(&lists, sources)),
            };
            findings.push(&report.findings);
            self.0.insert(lists, report);
        }
        findings
    }

    /// The findings of the last report as they would be with no ignore comments, and unmerged.
    pub fn without_ignore_comments(&self) -> impl Iterator<Item = &Finding> {
        let all = self.0.keys().flatten().flatten();
        all.filter(|placed| placed.is_shown(&mut |_| false)).map(|placed| &placed.finding)
    }
}

impl FileReport {
    fn new(lists: &[PlacedFindings], sources: &Sources) -> FileReport {
        let mut files_read = FxHashSet::default();
        let mut shown = Vec::new();
        for placed in lists.iter().flatten() {
            let finding = &placed.finding;
            let Some(location) = sources.locate(finding.span) else { continue };
            // The finding that hides this one may be in another file.
            let is_shown = placed.is_shown(&mut |finding| {
                let Some(location) = sources.locate(finding.span) else { return true };
                let is_ignored = ignore_comments::is_ignored(&location, finding.code);
                files_read.insert(ByAddress(location.file));
                is_ignored
            });
            if is_shown {
                let related = finding.related.iter().filter_map(|(span, _)| sources.locate(*span));
                files_read.extend(related.map(|location| ByAddress(location.file)));
                shown.push((location.range.start, finding));
            }
        }

        shown.sort_by_key(|(start, finding)| {
            (*start, finding.code, &finding.address, finding.object_index)
        });
        // A deprecation is said once in a file.
        let mut deprecations = FxHashSet::default();
        shown.retain(|(_, finding)| {
            finding.code != Code::Deprecated || deprecations.insert(&finding.message)
        });
        let findings = merge::merge(shown.into_iter().map(|(_, finding)| finding));
        FileReport { findings, files_read }
    }

    fn is_current(&self, sources: &Sources) -> bool {
        self.files_read.iter().all(|file| sources.is_current(&file.0))
    }
}

#[cfg(test)]
mod tests {
    use kubetf_finding::{Code, Severity};

    use crate::fixture::{Fixture, check, listing};

    const NO_NAMESPACE: &str = r#"manifest = { apiVersion = "v1", kind = "ConfigMap", metadata = { name = "a${count.index}" } }"#;

    #[test]
    fn one_cause_in_many_instances_is_one_finding() {
        let analysis = check(&format!(
            "resource \"kubernetes_manifest\" \"a\" {{\n count = 3\n {NO_NAMESPACE} # expect: namespace\n}}"
        ));
        assert_eq!(analysis.findings.len(), 1);
        assert!(listing(&analysis)[0].contains("(for kubernetes_manifest.a[0] and 2 more)"));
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
        check(&block(
            "// kubetf:ignore drift, namespace because of the webhook\r\n # more words",
            "",
        ));
        check(&block("# kubetf:ignore drift", "# expect: namespace"));
        check(&block("provider = kubernetes # kubetf:ignore namespace", "# expect: namespace"));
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
}
