//! Compares the desired objects with the live ones field by field, for `kubetf diff`.

use kubetf_chart::manifest;
use kubetf_finding::Code;
use kubetf_hcl::Address;
use kubetf_kubernetes::snapshot::Unobserved;
use kubetf_kubernetes::{Json, Live, ownership};
use kubetf_provider::planned_change::{DiffCause, DiffEffect, FieldDiff};
use kubetf_provider::refresh::PlanAction;
use kubetf_provider::secrets::MASK;
use rustc_hash::FxHashSet;

use super::{Diff, Outcome, prefix_lines, yaml_lines};
use crate::CheckedObject;
use crate::analyser::{Analysis, DeletedObject};

/// How one object compares with the cluster. A `summary` continues a sentence about the object.
enum ObjectDiff {
    InSync,
    Differs {
        summary: &'static str,
        lines: String,
    },
    NotCompared {
        summary: String,
    },
    /// The object matches the cluster, but without the state the next plan may still change it.
    StateUnknown,
}

pub fn against_live(analysis: &Analysis) -> Diff {
    let mut diff = Diff::default();
    let mut without_state = 0;
    for object in &analysis.objects {
        let (outcome, summary, lines) = match compare(analysis, object) {
            ObjectDiff::Differs { summary, lines } => (outcome_of(object), summary.into(), lines),
            ObjectDiff::NotCompared { summary } => (Outcome::NotCompared, summary, String::new()),
            ObjectDiff::InSync => {
                diff.same += 1;
                continue;
            }
            ObjectDiff::StateUnknown => {
                without_state += 1;
                continue;
            }
        };
        diff.add(outcome, object.address(), &format!("{} {summary}", object.label()), lines);
    }

    if let Err(reason) = &analysis.input.state
        && without_state > 0
    {
        let summary = "with no difference, but not compared with the state";
        diff.add_gap(without_state, format!("{without_state} {summary}: {reason}"));
    }
    for DeletedObject { address, .. } in &analysis.deleted {
        diff.add(Outcome::Deleted, address, "is to be deleted", String::new());
    }
    for release in &analysis.releases {
        for (object, is_certain) in release.dropped_objects() {
            let (outcome, summary) = match (is_certain, manifest::is_kept(&object.body)) {
                (_, true) => (Outcome::Abandoned, "leaves the release"),
                (true, false) => (Outcome::Deleted, "is to be deleted"),
                (false, false) => (Outcome::Deleted, "may be deleted"),
            };
            let summary = format!("{} {summary}", release.label(object));
            diff.add(outcome, &release.instance().address, &summary, String::new());
        }
    }
    for (address, reason) in skipped_resources(analysis) {
        diff.add(
            Outcome::NotCompared,
            address,
            &format!("is not compared: {reason}"),
            String::new(),
        );
    }
    diff
}

fn outcome_of(object: &CheckedObject) -> Outcome {
    match object.change {
        _ if object.findings.iter().any(|it| it.code == Code::DataLoss) => Outcome::LosesData,
        PlanAction::Replace => Outcome::Replaced,
        _ if object.live == Live::Absent => Outcome::Added,
        _ => Outcome::Changed,
    }
}

fn compare(analysis: &Analysis, object: &CheckedObject) -> ObjectDiff {
    if object.live == Live::Absent {
        let lines = yaml_lines('+', &object.masked_desired());
        return ObjectDiff::Differs { summary: "is not in the cluster", lines };
    }
    let diffs = object.diffs();
    if let Some(diffs) = &diffs
        && !diffs.is_empty()
    {
        let lines = diffs.iter().map(|diff| field_lines(object, diff)).collect();
        return ObjectDiff::Differs { summary: "differs", lines };
    }

    let is_changed_by_hand =
        object.release.as_ref().is_some_and(|release| release.change_by_hand().is_some());
    let summary = match object.change {
        _ if is_changed_by_hand => "was changed outside Terraform",
        PlanAction::Replace => "is to be replaced",
        _ if diffs.is_none() => {
            let summary = format!("is not compared: {}", why_not_compared(object));
            return ObjectDiff::NotCompared { summary };
        }
        PlanAction::NoOp => return ObjectDiff::InSync,
        PlanAction::Create => "is not in the state at this address",
        PlanAction::Update => "is to be updated",
        PlanAction::Unknown => return compare_with_unknown_plan(analysis, object),
    };
    ObjectDiff::Differs { summary, lines: String::new() }
}

/// No field of the object differs, but kubetf cannot tell what the next plan does to it.
fn compare_with_unknown_plan(analysis: &Analysis, object: &CheckedObject) -> ObjectDiff {
    let summary = match &object.partial_skip {
        Some(skip) => format!("shows no difference; {}", skip.reason),
        None if analysis.input.state.is_err() => return ObjectDiff::StateUnknown,
        None => "shows no difference, but the next plan may change it".to_owned(),
    };
    ObjectDiff::NotCompared { summary }
}

pub(super) fn why_not_compared(object: &CheckedObject) -> String {
    if let Some(reason) = object.schema_skip() {
        reason.to_owned()
    } else if let Live::Unobserved(Unobserved::Refused(reason)) = &object.live {
        reason.to_string()
    } else if object.object_ref.is_none() || !object.instance().existence_known {
        "its name, namespace or count is unknown".to_owned()
    } else {
        "the cluster is not seen".to_owned()
    }
}

/// The skipped resources that have no object, each with the reason.
fn skipped_resources(analysis: &Analysis) -> impl Iterator<Item = (&Address, &str)> {
    let with_objects: FxHashSet<_> =
        analysis.objects.iter().map(|object| object.address()).collect();
    analysis
        .skipped
        .iter()
        .filter_map(|skip| Some((skip.address.as_ref()?, skip.reason.as_str())))
        .filter(move |(address, _)| !with_objects.contains(address))
}

/// The field's path with some notes, and then its live and desired values.
fn field_lines(object: &CheckedObject, diff: &FieldDiff) -> String {
    let mut text = format!("  {}", diff.live_path);
    if diff.cause != DiffCause::Edited
        && diff.live.is_some()
        && let Some(live) = object.live_object()
        && let Some(manager) = ownership::managers(&live.body, &diff.live_path).first()
    {
        text += &format!("; set by {manager}");
    }
    text += match diff.effect {
        DiffEffect::Replace => "; replaces the object",
        DiffEffect::NeverSent
        | DiffEffect::Kept
        | DiffEffect::NotRemovable
        | DiffEffect::PatchFails
        | DiffEffect::RemovalFails
        | DiffEffect::PlanFails
        | DiffEffect::MergeKeyCollision => "; apply does not change it",
        DiffEffect::Relinquished => return text + "; apply stops managing it, and it stays\n",
        DiffEffect::Update => "",
    };
    text.push('\n');

    if let Some(live) = &diff.live {
        text += &value_lines('-', live, object.hides_live(diff));
    }
    if let Some(desired) = &diff.desired {
        text += &value_lines('+', desired, object.hides_desired(diff));
    }
    text
}

fn value_lines(sign: char, value: &Json, is_hidden: bool) -> String {
    if is_hidden { prefix_lines(sign, MASK) } else { yaml_lines(sign, value) }
}
