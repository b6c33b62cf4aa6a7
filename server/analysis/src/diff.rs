//! Desired against live, field by field, for `kubetf diff` and the editors' diff views.

use std::fmt::Write;

use kubetf_hcl::Address;
use kubetf_kubernetes::snapshot::Unobserved;
use kubetf_kubernetes::{FieldPath, Json, Live, ownership};
use kubetf_provider::planned_change::{DiffCause, DiffEffect, FieldDiff, PlannedChange};
use kubetf_provider::refresh::PlanAction;
use kubetf_provider::secrets::{LAST_APPLIED, MASK};
use rustc_hash::FxHashSet;

use crate::analyser::Analysis;
use crate::object::Object;
use crate::render::{masked, to_yaml};

#[derive(Debug, Default)]
pub struct Diff {
    /// In the syntax of a unified diff: `-` is live and `+` is desired.
    pub text: String,
    pub in_sync: usize,
    /// Those that the next plan creates, changes or deletes.
    pub differing: usize,
    pub not_compared: usize,
}

pub fn against_live(analysis: &Analysis) -> Diff {
    let mut diff = Diff::default();
    let mut without_state = 0;
    for object in &analysis.objects {
        let heading =
            |what: &str| format!("@@ {}: {} {what} @@\n", object.address(), object.label());
        let (count, text) = match (&object.live, object.diffs()) {
            (Live::Absent, _) => {
                let body = to_yaml(
                    &masked(object, &FieldPath::default(), &object.prepared.object).without_nulls(),
                );
                (&mut diff.differing, heading("is not in the cluster") + &prefix_lines('+', &body))
            }
            (_, Some(differences)) if !differences.is_empty() => {
                let fields: String =
                    differences.iter().map(|difference| field(object, difference)).collect();
                (&mut diff.differing, heading("differs") + &fields)
            }
            _ if object.change == PlanAction::Replace => {
                (&mut diff.differing, heading("is to be replaced"))
            }
            (_, Some(_)) => match (object.change, &object.partial_skip) {
                (PlanAction::NoOp, _) => (&mut diff.in_sync, String::new()),
                (PlanAction::Create, _) => {
                    (&mut diff.differing, heading("is not in the state at this address"))
                }
                (PlanAction::Update | PlanAction::Replace, _) => {
                    (&mut diff.differing, heading("is to be updated"))
                }
                (PlanAction::Unknown, Some(skip)) => (
                    &mut diff.not_compared,
                    heading(&format!("shows no difference; {}", skip.reason)),
                ),
                (PlanAction::Unknown, None) if analysis.input.state.is_err() => {
                    without_state += 1;
                    (&mut diff.not_compared, String::new())
                }
                (PlanAction::Unknown, None) => (
                    &mut diff.not_compared,
                    heading("shows no difference, but the next plan may change it"),
                ),
            },
            (live, None) => (
                &mut diff.not_compared,
                heading(&format!("is not compared: {}", why_not_compared(object, live))),
            ),
        };
        *count += 1;
        diff.text += &if text.is_empty() { text } else { text + "\n" };
    }
    if let Err(why) = &analysis.input.state
        && without_state > 0
    {
        diff.text += &format!(
            "@@ {without_state} with no difference, but not compared with the state: {why} @@\n\n"
        );
    }
    for address in &analysis.deleted {
        diff.differing += 1;
        diff.text += &format!("@@ {address}: is to be deleted @@\n\n");
    }
    for (address, reason) in skipped_resources(analysis) {
        diff.not_compared += 1;
        diff.text += &format!("@@ {address}: is not compared: {reason} @@\n\n");
    }
    let _infallible = writeln!(
        diff.text,
        "{} in sync, {} differing, {} not compared",
        diff.in_sync, diff.differing, diff.not_compared
    );
    diff
}

/// The skipped resources for which there is no object, such as Helm releases.
fn skipped_resources(analysis: &Analysis) -> impl Iterator<Item = (&Address, &str)> {
    let listed: FxHashSet<_> = analysis.objects.iter().map(|object| object.address()).collect();
    let skipped = analysis
        .skipped
        .iter()
        .filter_map(|skip| Some((skip.address.as_ref()?, skip.reason.as_str())));
    skipped.filter(move |(address, _)| !listed.contains(address))
}

/// The live object and what apply would make of it, as YAML that differs only where they do.
pub fn live_and_desired_yaml(object: &Object) -> (String, String) {
    let root = FieldPath::default();
    let Some((live, differences)) = object.live_object().zip(object.diffs()) else {
        return (
            String::new(),
            to_yaml(&masked(object, &root, &object.prepared.object).without_nulls()),
        );
    };
    let noise = [
        FieldPath::from_dotted("metadata.managedFields"),
        FieldPath::from_dotted("status"),
        FieldPath::from_dotted("metadata.annotations").key(LAST_APPLIED),
    ];
    let tidy = |body: &Json| {
        to_yaml(
            &noise
                .iter()
                .fold(masked(object, &root, body), |body, path| body.with_field(&path.0, None)),
        )
    };
    let mut before = object.redacted(&live.body);
    let mut shown = Vec::new();
    for mut difference in differences {
        if difference.live.is_some() && object.hides_live(&difference) {
            before = before.with_field(&difference.live_path.0, Some(MASK.into()));
        }
        if object.hides_desired(&difference) && !object.desired.is_sensitive(&difference.path) {
            difference.desired = Some(MASK.into());
        }
        shown.push(difference);
    }
    let after = PlannedChange { diffs: shown, request: None }.applied_to(&before);
    (tidy(&before), tidy(&after))
}

fn why_not_compared(object: &Object, live: &Live) -> String {
    match (live, object.schema_skip()) {
        (_, Some(skip)) => skip.to_owned(),
        (Live::Unobserved(Unobserved::Refused(why)), _) => why.to_string(),
        _ if object.object_ref.is_none() || !object.instance().existence_known => {
            "its name, namespace or count is unknown".to_owned()
        }
        _ => "the cluster is not seen".to_owned(),
    }
}

fn field(object: &Object, difference: &FieldDiff) -> String {
    let live = object
        .live_object()
        .filter(|_| difference.cause != DiffCause::Edited && difference.live.is_some());
    let manager = live
        .and_then(|live| ownership::managers(&live.body, &difference.live_path).into_iter().next());
    let notes = [
        manager.map(|manager| format!("set by {manager}")),
        (difference.effect == DiffEffect::Replace).then(|| "replaces the object".to_owned()),
        matches!(
            difference.effect,
            DiffEffect::NeverSent
                | DiffEffect::NotRemovable
                | DiffEffect::PatchFails
                | DiffEffect::PlanFails
                | DiffEffect::MergeKeyCollision
        )
        .then(|| "apply does not change it".to_owned()),
    ];
    let notes: String = notes.into_iter().flatten().map(|note| format!("; {note}")).collect();
    let side = |sign, node: &Option<Json>, is_hidden: bool| match node {
        Some(_) if is_hidden => prefix_lines(sign, "(sensitive)"),
        Some(node) => prefix_lines(sign, &to_yaml(node)),
        None => String::new(),
    };
    let (live, desired) = (object.hides_live(difference), object.hides_desired(difference));
    format!(
        "  {}{notes}\n{}{}",
        difference.live_path,
        side('-', &difference.live, live),
        side('+', &difference.desired, desired)
    )
}

fn prefix_lines(sign: char, text: &str) -> String {
    text.lines().map(|line| format!("{sign}   {line}\n")).collect()
}
