//! Joins the reports of units, so that what they share is shown once.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::Hash;
use std::path::Path;

use super::{ReportedFinding, ReportedSkip, UnitReport, blocks};
use crate::finding_key::statement_of;

/// Gives one report for each root module. The reports of one root module must be adjacent.
pub fn by_root(reports: Vec<UnitReport>) -> Vec<UnitReport> {
    let mut groups: Vec<Vec<UnitReport>> = Vec::new();
    for report in reports {
        match groups.last_mut() {
            Some(group) if group[0].name == report.name => group.push(report),
            _ => groups.push(vec![report]),
        }
    }
    groups.into_iter().map(merge).collect()
}

/// Leaves a finding that several root modules have in one place in only one of them: the first
/// where it is switched on, or else the first.
pub fn by_place(roots: &mut [UnitReport]) {
    let mut holders = HashMap::<_, Vec<_>>::new();
    for root in roots.iter() {
        for finding in &root.findings {
            let holder = (finding.is_switched_off, root.name.clone(), finding.environments.clone());
            holders.entry(place_identity(finding)).or_default().push(holder);
        }
    }
    for holders in holders.values_mut() {
        holders.dedup_by(|(_, a, _), (_, b, _)| a == b);
        holders.sort_by_key(|(is_switched_off, ..)| *is_switched_off);
    }

    for root in roots {
        root.findings.retain_mut(|finding| {
            let holders = &holders[&place_identity(finding)];
            let is_first = holders[0].1 == root.name;
            if is_first {
                let others = holders[1..].iter().cloned();
                finding.also_in =
                    others.map(|(_, name, environments)| (name, environments)).collect();
            }
            is_first
        });
    }
}

fn place_identity(finding: &ReportedFinding) -> impl Hash + Eq + use<> {
    let ReportedFinding { range, code, severity, message, .. } = finding;
    let statement = statement_of(message).to_owned();
    (range.file.clone(), range.start.line, range.start.column, *code, severity.name(), statement)
}

fn merge(mut reports: Vec<UnitReport>) -> UnitReport {
    if reports.len() == 1 {
        return reports.remove(0);
    }

    let mut merged = UnitReport::default();
    let mut findings = Vec::new();
    let mut skips = Vec::new();
    for report in reports {
        merged.name = report.name;
        merged.environments.extend(report.environments);
        merged.checked += report.checked;
        merged.not_new += report.not_new;
        blocks::merge(&mut merged.blocks, report.blocks);
        merged.clusters.extend(report.clusters);
        merged.is_offline |= report.is_offline;
        findings.push(report.findings);
        skips.push(report.skipped);
    }

    merged.findings = join(findings, finding_identity, absorb_finding);
    merged.findings.sort_by(|a, b| {
        let position =
            |finding: &ReportedFinding| (finding.range.start.line, finding.range.start.column);
        (Path::new(&a.range.file), position(a)).cmp(&(Path::new(&b.range.file), position(b)))
    });
    merged.skipped =
        join(skips, skip_identity, |kept, other| kept.environments.extend(other.environments));
    merged
}

/// Keeps the first of the items that have the same identity. Equal items of one list stay apart.
fn join<T, K: Hash + Eq + Clone>(
    lists: Vec<Vec<T>>,
    identity: impl Fn(&T) -> K,
    absorb: impl Fn(&mut T, T),
) -> Vec<T> {
    let mut joined = Vec::new();
    let mut positions = HashMap::new();
    for list in lists {
        let mut repeats = HashMap::<K, usize>::new();
        for item in list {
            let key = identity(&item);
            let repeat = repeats.entry(key.clone()).or_default();
            *repeat += 1;
            match positions.entry((key, *repeat)) {
                Entry::Occupied(known) => absorb(&mut joined[*known.get()], item),
                Entry::Vacant(new) => {
                    new.insert(joined.len());
                    joined.push(item);
                }
            }
        }
    }
    joined
}

fn finding_identity(finding: &ReportedFinding) -> impl Hash + Eq + Clone + use<> {
    let ReportedFinding { range, code, severity, message, address, .. } = finding;
    (
        range.file.clone(),
        range.start.line,
        range.start.column,
        *code,
        severity.name(),
        message.clone(),
        address.clone(),
    )
}

fn skip_identity(ReportedSkip { skip, .. }: &ReportedSkip) -> impl Hash + Eq + Clone + use<> {
    (skip.address.clone(), skip.reason.clone(), skip.is_partial)
}

/// The value behind a shared finding may be in each environment's own variable file.
fn absorb_finding(kept: &mut ReportedFinding, other: ReportedFinding) {
    kept.environments.extend(other.environments);
    for related in other.related {
        if !kept.related.contains(&related) {
            kept.related.push(related);
        }
    }
}
