//! Which of the user's own files each finding is shown in.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use kubetf_hcl::{Address, ByAddress, Evaluation, Location, Span};
use rustc_hash::FxHashMap;

use crate::finding::{Code, Finding};
use crate::object::Object;
use crate::root::Root;
use crate::topics::{Topic, Topics};

/// Grades the findings too, and leaves out those that are switched off.
pub(crate) fn by_file(
    findings: Vec<Finding>,
    objects: &[Arc<Object>],
    root: &Root<'_>,
    asked: &mut Topics,
) -> Vec<(PathBuf, ByAddress<[Finding]>)> {
    let calls = objects
        .iter()
        .filter_map(|object| Some((object.address(), object.instance().remote_call?)))
        .collect();
    let mut files = BTreeMap::<PathBuf, Vec<Finding>>::new();
    for (at, finding) in
        findings.into_iter().filter_map(|finding| place(root, &calls, finding, asked))
    {
        files.entry(at.file.path.clone()).or_default().push(finding);
    }
    files.into_iter().map(|(path, findings)| (path, ByAddress(findings.into()))).collect()
}

pub(crate) fn start_of_root(evaluation: &Evaluation) -> Span {
    let first = evaluation.modules.first().and_then(|root| root.files.first());
    first.and_then(|file| evaluation.sources.span_at(&file.source.path, 0)).unwrap_or(Span::NOWHERE)
}

fn place(
    root: &Root<'_>,
    calls: &FxHashMap<&Address, Span>,
    finding: Finding,
    asked: &mut Topics,
) -> Option<(Location, Finding)> {
    let (evaluation, mut finding) = (&root.world.evaluation, root.world.options.graded(finding)?);
    let location = evaluation.sources.locate(finding.span);
    if let Some(at) = location.clone().filter(|at| !root.is_downloaded(&at.file.path)) {
        return Some((at, finding));
    }
    // Its author decides when to migrate it.
    if finding.code == Code::Deprecated {
        return None;
    }
    finding
        .related
        .extend(location.as_ref().map(|_| (finding.span, "in the downloaded module".to_owned())));
    finding.span =
        finding.address.as_ref().and_then(|address| calls.get(address).copied()).unwrap_or_else(
            || {
                asked.note(Topic::Anything);
                let instance = evaluation
                    .instances
                    .iter()
                    .find(|instance| Some(&instance.address) == finding.address.as_ref());
                let call = instance
                    .and_then(|instance| instance.remote_call)
                    .or_else(|| call_of(evaluation, &location?));
                call.unwrap_or_else(|| start_of_root(evaluation))
            },
        );
    Some((evaluation.sources.locate(finding.span)?, finding))
}

/// The user's own `module` block that leads to a downloaded file.
fn call_of(evaluation: &Evaluation, at: &Location) -> Option<Span> {
    let mut calls = evaluation.calls.iter().rev();
    let call = calls
        .find(|call| call.folder.as_ref().is_ok_and(|folder| at.file.path.starts_with(folder)))?;
    Some(call.remote_call.unwrap_or(call.block.header))
}
