//! From what the checks found to what the user sees: placed in their own files, named, merged,
//! silenced and sorted.

mod placing;

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::path::Path;
use std::sync::Arc;

use kubetf_hcl::{Address, Batches, ByAddress, InstanceKey, Location, SourceFile, Sources};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::placing::{by_file, start_of_root};
use crate::checks::Share;
use crate::finding::{Code, Finding};

/// Each file's findings, by the lists that they were made from.
#[derive(Clone, Debug, Default)]
pub(crate) struct Report(FxHashMap<Vec<ByAddress<[Finding]>>, Arc<Finished>>);

#[derive(Debug)]
struct Finished {
    findings: ByAddress<[Finding]>,
    /// The file, and those that its findings point to.
    files: FxHashSet<ByAddress<SourceFile>>,
}

impl Report {
    pub fn finish(&mut self, sources: &Sources, shares: &[&Share]) -> Batches<Finding> {
        let mut by_file = BTreeMap::<&Path, Vec<_>>::new();
        for (path, findings) in shares.iter().flat_map(|share| &share.findings) {
            by_file.entry(path).or_default().push(findings.clone());
        }
        let (mut earlier, mut all) = (std::mem::take(&mut self.0), Batches::default());
        let is_current = |file: &ByAddress<SourceFile>| {
            sources.source(&file.path).is_some_and(|it| Arc::ptr_eq(it, &file.0))
        };
        for lists in by_file.into_values() {
            let kept =
                earlier.remove(&lists).filter(|finished| finished.files.iter().all(is_current));
            let finished = kept.unwrap_or_else(|| Arc::new(Finished::of(&lists, sources)));
            all.push(&finished.findings);
            self.0.insert(lists, finished);
        }
        all
    }

    /// What the last report was made from, before any of it was silenced or merged.
    pub fn unfiltered(&self) -> impl Iterator<Item = &Finding> {
        self.0.keys().flatten().flatten()
    }
}

impl Finished {
    fn of(lists: &[ByAddress<[Finding]>], sources: &Sources) -> Finished {
        let findings = lists.iter().flatten();
        let mut placed: Vec<_> =
            findings.filter_map(|finding| Some((sources.locate(finding.span)?, finding))).collect();
        let related = placed
            .iter()
            .flat_map(|(_, finding)| &finding.related)
            .filter_map(|(span, _)| sources.locate(*span));
        let files = placed
            .first()
            .map(|(at, _)| at.clone())
            .into_iter()
            .chain(related)
            .map(|at| ByAddress(at.file))
            .collect();

        placed.retain(|(at, finding)| !is_silenced(at, finding.code));
        placed.sort_by_key(|(at, finding)| (at.range.start, finding.code, &finding.address));
        let mut deprecations = FxHashSet::default();
        placed.retain(|(_, finding)| {
            finding.code != Code::Deprecated || deprecations.insert(&finding.message)
        });
        Finished { findings: merge(placed.into_iter().map(|(_, finding)| finding)), files }
    }
}

/// `# kubetf:ignore CODE, CODE` on the line, or in the comment lines right above it.
fn is_silenced(at: &Location, code: Code) -> bool {
    let text: &str = &at.file.text;
    let end =
        text[at.range.start..].find('\n').map_or(text.len(), |length| at.range.start + length);
    let mut lines = text[..end].rsplit('\n');
    let own = lines.next();
    let comments = lines.take_while(|line| {
        ["#", "//", "/*"]
            .iter()
            .any(|mark| line.trim_start_matches(['\u{feff}', ' ', '\t']).starts_with(mark))
    });
    let mut lists = own
        .into_iter()
        .chain(comments)
        .filter_map(|line| Some(line.split_once("kubetf:ignore")?.1));
    lists.any(|list| {
        let words = list.split([',', ' ', '\t', '\r', ':', '*']).filter(|word| !word.is_empty());
        words.map_while(Code::from_name).any(|named| named == code)
    })
}

/// One finding for each place, code and instance, and one for all instances that share a message.
fn merge<'a>(findings: impl Iterator<Item = &'a Finding>) -> ByAddress<[Finding]> {
    let mut merged: Vec<(&Finding, usize, usize)> = Vec::new();
    let (mut by_instance, mut by_message) =
        (FxHashMap::<_, usize>::default(), FxHashMap::<_, usize>::default());
    for finding in findings {
        let (place, index) = ((finding.span, finding.code), merged.len());
        match (
            by_instance.entry((place, &finding.address)),
            by_message.entry((place, &finding.message)),
        ) {
            (Entry::Occupied(_), Entry::Occupied(_)) => {}
            (Entry::Occupied(same), Entry::Vacant(message)) => {
                merged[*message.insert(*same.get())].1 += 1
            }
            (Entry::Vacant(instance), Entry::Occupied(same)) => {
                merged[*instance.insert(*same.get())].2 += 1
            }
            (Entry::Vacant(instance), Entry::Vacant(message)) => {
                instance.insert(index);
                message.insert(index);
                merged.push((finding, 0, 0));
            }
        }
    }
    merged
        .into_iter()
        .map(|(finding, fields, instances)| worded(finding.clone(), fields, instances))
        .collect()
}

fn worded(mut finding: Finding, more_here: usize, more_instances: usize) -> Finding {
    let needs_naming = |address: &&Address| {
        let is_one_of_several =
            address.key != InstanceKey::None || !address.module.0.is_empty() || more_instances > 0;
        is_one_of_several
            && finding.code != Code::Deprecated
            && !finding.message.starts_with(&format!("`{address}`"))
    };
    if let Some(address) = finding.address.as_ref().filter(needs_naming) {
        let others =
            if more_instances > 0 { format!(" and {more_instances} more") } else { String::new() };
        finding.message = format!("{address}{others}: {}", finding.message);
    }
    if more_here > 0 {
        finding.message += &format!(" (and {more_here} more here)");
    }
    // A key or a server's answer may hold a line break or a terminal's escape.
    if finding.message.contains(char::is_control) {
        finding.message = finding.message.replace(char::is_control, " ");
    }
    finding
}
