//! From what the checks found to what the user sees: placed in their own files, named, merged, silenced and sorted.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use kubetf_hcl::{Address, Evaluation, InstanceKey, Location, Span};
use rustc_hash::FxHashMap;

use crate::finding::{Code, Finding};
use crate::object::Object;
use crate::world::World;

pub(crate) fn finish(world: &World, objects: &[Arc<Object>], findings: Vec<Finding>) -> Vec<Finding> {
    let evaluation = &world.evaluation;
    let has_remote = evaluation.modules.iter().any(|module| module.is_remote);
    let remote = objects
        .iter()
        .filter(|_| has_remote)
        .filter_map(|object| Some((object.address(), object.instance().remote_call?)));
    let calls: FxHashMap<_, _> = remote.collect();

    let mut placed: Vec<_> = findings.into_iter().filter_map(|finding| place(world, &calls, finding)).collect();
    placed.sort_by(|(a, first), (b, second)| {
        let key = |at: &'_ Location, finding: &'_ Finding| (at.range.start, finding.code);
        (&a.file.path, key(a, first), &first.address).cmp(&(&b.file.path, key(b, second), &second.address))
    });
    let mut deprecations = Vec::new();
    placed.retain(|(at, finding)| {
        let said = (finding.code == Code::Deprecated).then(|| (at.file.path.clone(), finding.message.clone()));
        let is_repeat = said.as_ref().is_some_and(|said| deprecations.contains(said));
        deprecations.extend(said.filter(|_| !is_repeat));
        !is_repeat
    });
    merge(placed.into_iter().map(|(_, finding)| finding))
}

pub(crate) fn start_of_root(evaluation: &Evaluation) -> Span {
    let first = evaluation.modules.first().and_then(|root| root.files.iter().map(|file| &file.source.path).min());
    first.and_then(|path| evaluation.sources.span_at(path, 0)).unwrap_or(Span::NOWHERE)
}

/// `None` where it is switched off or silenced.
fn place(world: &World, calls: &FxHashMap<&Address, Span>, mut finding: Finding) -> Option<(Location, Finding)> {
    let evaluation = &world.evaluation;
    finding.severity = *world.options.severities.get(&finding.code).unwrap_or(&Some(finding.severity)).as_ref()?;
    let mut location = evaluation.sources.locate(finding.span);
    let is_downloaded = |at: &Location| {
        evaluation.modules.iter().any(|module| module.is_remote && at.file.path.starts_with(&module.folder))
    };
    if location.as_ref().is_none_or(is_downloaded) {
        // Its author decides when to migrate it.
        if finding.code == Code::Deprecated {
            return None;
        }
        let call = finding.address.as_ref().and_then(|address| calls.get(address).copied());
        let call = call.or_else(|| call_of(evaluation, location.as_ref()?));
        finding.related.extend(location.map(|_| (finding.span, "in the downloaded module".to_owned())));
        finding.span = call.unwrap_or_else(|| start_of_root(evaluation));
        location = evaluation.sources.locate(finding.span);
    }
    location.filter(|at| !is_silenced(at, finding.code)).map(|at| (at, finding))
}

/// The user's own `module` block that leads to a downloaded file.
fn call_of(evaluation: &Evaluation, at: &Location) -> Option<Span> {
    let mut calls = evaluation.calls.iter().rev();
    let call = calls.find(|call| call.folder.as_ref().is_ok_and(|folder| at.file.path.starts_with(folder)))?;
    Some(call.remote_call.unwrap_or(call.block.header))
}

/// `# kubetf:ignore CODE, CODE` on the line, or in the comment lines right above it.
fn is_silenced(at: &Location, code: Code) -> bool {
    let text: &str = &at.file.text;
    let end = text[at.range.start..].find('\n').map_or(text.len(), |length| at.range.start + length);
    let mut lines = text[..end].rsplit('\n');
    let own = lines.next();
    let comments = lines.take_while(|line| {
        ["#", "//", "/*"].iter().any(|mark| line.trim_start_matches(['\u{feff}', ' ', '\t']).starts_with(mark))
    });
    let mut lists = own.into_iter().chain(comments).filter_map(|line| Some(line.split_once("kubetf:ignore")?.1));
    lists.any(|list| {
        let words = list.split([',', ' ', '\t', '\r', ':', '*']).filter(|word| !word.is_empty());
        words.map_while(Code::from_name).any(|named| named == code)
    })
}

/// One finding for each place, code and instance, and one for all instances that share a message.
fn merge(findings: impl Iterator<Item = Finding>) -> Vec<Finding> {
    let mut merged: Vec<(Finding, usize, usize)> = Vec::new();
    let (mut by_instance, mut by_message) = (FxHashMap::<_, usize>::default(), FxHashMap::<_, usize>::default());
    for finding in findings {
        let (place, index) = ((finding.span, finding.code), merged.len());
        match (by_instance.entry((place, finding.address.clone())), by_message.entry((place, finding.message.clone())))
        {
            (Entry::Occupied(_), Entry::Occupied(_)) => {}
            (Entry::Occupied(same), Entry::Vacant(message)) => merged[*message.insert(*same.get())].1 += 1,
            (Entry::Vacant(instance), Entry::Occupied(same)) => merged[*instance.insert(*same.get())].2 += 1,
            (Entry::Vacant(instance), Entry::Vacant(message)) => {
                instance.insert(index);
                message.insert(index);
                merged.push((finding, 0, 0));
            }
        }
    }
    merged.into_iter().map(|(finding, fields, instances)| worded(finding, fields, instances)).collect()
}

fn worded(mut finding: Finding, more_here: usize, more_instances: usize) -> Finding {
    let needs_naming = |address: &&Address| {
        let is_one_of_several = address.key != InstanceKey::None || !address.module.0.is_empty() || more_instances > 0;
        is_one_of_several && finding.code != Code::Deprecated && !finding.message.starts_with(&format!("`{address}`"))
    };
    if let Some(address) = finding.address.as_ref().filter(needs_naming) {
        let others = if more_instances > 0 { format!(" and {more_instances} more") } else { String::new() };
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
