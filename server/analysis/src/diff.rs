//! Desired against live, field by field, for `kubetf diff` and the editors' diff views.

use std::fmt::Write;

use kubetf_hcl::Address;
use kubetf_kubernetes::snapshot::Unobserved;
use kubetf_kubernetes::{FieldPath, Live, Node, ownership};
use kubetf_provider::forecast::{Cause, Difference, Effect, Forecast};
use kubetf_provider::refresh::Change;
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

pub fn of(analysis: &Analysis) -> Diff {
    let mut diff = Diff::default();
    let mut without_state = 0;
    for object in &analysis.objects {
        let heading =
            |what: &str| format!("@@ {}: {} {what} @@\n", object.address(), object.label());
        let (count, text) = match (&object.live, object.differences()) {
            (Live::Absent, _) => {
                let body = to_yaml(
                    &masked(object, &FieldPath::default(), &object.prepared.object).without_nulls(),
                );
                (&mut diff.differing, heading("is not in the cluster") + &signed('+', &body))
            }
            (_, Some(differences)) if !differences.is_empty() => {
                let fields: String =
                    differences.iter().map(|difference| field(object, difference)).collect();
                (&mut diff.differing, heading("differs") + &fields)
            }
            _ if object.change == Change::Replace => {
                (&mut diff.differing, heading("is to be replaced"))
            }
            (_, Some(_)) => match (object.change, &object.partial_skip) {
                (Change::None, _) => (&mut diff.in_sync, String::new()),
                (Change::Create, _) => {
                    (&mut diff.differing, heading("is not in the state at this address"))
                }
                (Change::Update | Change::Replace, _) => {
                    (&mut diff.differing, heading("is to be updated"))
                }
                (Change::Unknown, Some(skip)) => (
                    &mut diff.not_compared,
                    heading(&format!("shows no difference; {}", skip.reason)),
                ),
                (Change::Unknown, None) if analysis.world.state.is_err() => {
                    without_state += 1;
                    (&mut diff.not_compared, String::new())
                }
                (Change::Unknown, None) => (
                    &mut diff.not_compared,
                    heading("shows no difference, but the next plan may change it"),
                ),
            },
            (live, None) => (
                &mut diff.not_compared,
                heading(&format!("is not compared: {}", why_not(object, live))),
            ),
        };
        *count += 1;
        diff.text += &if text.is_empty() { text } else { text + "\n" };
    }
    if let Err(why) = &analysis.world.state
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
    for (address, reason) in without_objects(analysis) {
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
fn without_objects(analysis: &Analysis) -> impl Iterator<Item = (&Address, &str)> {
    let listed: FxHashSet<_> = analysis.objects.iter().map(|object| object.address()).collect();
    let skipped = analysis
        .skipped
        .iter()
        .filter_map(|skip| Some((skip.address.as_ref()?, skip.reason.as_str())));
    skipped.filter(move |(address, _)| !listed.contains(address))
}

/// The live object and what apply would make of it, as YAML that differs only where they do.
pub fn sides(object: &Object) -> (String, String) {
    let root = FieldPath::default();
    let Some((live, differences)) = object.present().zip(object.differences()) else {
        return (
            String::new(),
            to_yaml(&masked(object, &root, &object.prepared.object).without_nulls()),
        );
    };
    let noise = [
        FieldPath::dotted("metadata.managedFields"),
        FieldPath::dotted("status"),
        FieldPath::dotted("metadata.annotations").key(LAST_APPLIED),
    ];
    let tidy = |body: &Node| {
        to_yaml(
            &noise.iter().fold(masked(object, &root, body), |body, path| body.with(&path.0, None)),
        )
    };
    let mut before = object.redacted(&live.body);
    let mut shown = Vec::new();
    for mut difference in differences {
        if difference.live.is_some() && object.hides_live(&difference) {
            before = before.with(&difference.live_path.0, Some(MASK.into()));
        }
        if object.hides_desired(&difference) && !object.desired.is_sensitive(&difference.path) {
            difference.desired = Some(MASK.into());
        }
        shown.push(difference);
    }
    let after = Forecast { differences: shown, request: None }.outcome(&before);
    (tidy(&before), tidy(&after))
}

fn why_not(object: &Object, live: &Live) -> String {
    match (live, &object.skip) {
        (_, Some(skip)) => skip.clone(),
        (Live::Unobserved(Unobserved::Refused(why)), _) => why.to_string(),
        _ if object.target.is_none() || !object.instance().certain => {
            "its name, namespace or count is unknown".to_owned()
        }
        _ => "the cluster is not seen".to_owned(),
    }
}

fn field(object: &Object, difference: &Difference) -> String {
    let live =
        object.present().filter(|_| difference.cause != Cause::Edited && difference.live.is_some());
    let manager = live
        .and_then(|live| ownership::managers(&live.body, &difference.live_path).into_iter().next());
    let notes = [
        manager.map(|manager| format!("set by {manager}")),
        (difference.effect == Effect::Replace).then(|| "replaces the object".to_owned()),
        matches!(
            difference.effect,
            Effect::NeverSent | Effect::Kept | Effect::Fails | Effect::FailsPlan | Effect::Confused
        )
        .then(|| "apply does not change it".to_owned()),
    ];
    let notes: String = notes.into_iter().flatten().map(|note| format!("; {note}")).collect();
    let side = |sign, node: &Option<Node>, is_hidden: bool| match node {
        Some(_) if is_hidden => signed(sign, "(sensitive)"),
        Some(node) => signed(sign, &to_yaml(node)),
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

fn signed(sign: char, text: &str) -> String {
    text.lines().map(|line| format!("{sign}   {line}\n")).collect()
}
