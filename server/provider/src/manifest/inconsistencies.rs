//! Finds the planned values that a dry run's answer lacks or changes, through admission or the
//! server's own additions. Apply fails on each with "inconsistent result after apply".

use kubetf_finding::{Action, Code, Finding, ProposedFix};
use kubetf_kubernetes::{ApiResource, FieldPath, Json};

use super::INCONSISTENT;
use super::computed::{ComputedFields, add_computed_field_fix};
use crate::desired::{DesiredObject, PreparedObject, is_reported_at};
use crate::diff::{self, DiffOptions, LastApplied};
use crate::planned_change::FieldDiff;
use crate::untyped::is_server_set;

/// `sent` is the body of the dry run, and `stored` is the server's answer.
pub(crate) fn check_inconsistencies(
    desired: &DesiredObject,
    prepared: &PreparedObject,
    kind: &ApiResource,
    sent: &Json,
    stored: &Json,
) -> Vec<Finding> {
    let schema = Some(&kind.schema);
    let object = &prepared.object;
    let computed = ComputedFields::new(&desired.instance, schema);
    let options = DiffOptions {
        compares_whole_maps: true,
        skips: &|path, _, _| {
            computed.contains(path)
                || is_server_set(path)
                || is_reported_at(&prepared.findings, path)
        },
    };

    let mut findings = Vec::new();
    for diff in diff::field_diffs(&options, schema, object, LastApplied::Unknown, stored) {
        let computed_fix = add_computed_field_fix(&diff.path, object, stored, kind);
        findings.push(inconsistency(desired, &diff, computed_fix));
    }
    if kind.gvk.is("", "Secret") {
        findings.extend(check_computed_string_data(desired, &computed, sent, stored));
    }
    findings
}

fn inconsistency(
    desired: &DesiredObject,
    diff: &FieldDiff,
    computed_fix: Option<ProposedFix>,
) -> Finding {
    let (message, value_fix) = if diff.desired.is_some() {
        describe_rewrite(desired, &diff.path, diff.live.as_ref())
    } else {
        let added = &diff.live_path;
        (format!("the server adds `{added}` to what is configured, {INCONSISTENT}"), None)
    };

    // Admission may rewrite a value to anything, so taking that value is never safe, and is only
    // proposed as the second choice.
    let finding = desired.finding_at(Code::PerpetualDiff, &diff.path, message);
    match computed_fix {
        Some(computed_fix) => finding.with_fix(computed_fix).with_fixes(value_fix),
        None => finding,
    }
}

/// An update plans the live `data`, which the new `stringData` then changes.
fn check_computed_string_data(
    desired: &DesiredObject,
    computed: &ComputedFields,
    sent: &Json,
    stored: &Json,
) -> Option<Finding> {
    let path = FieldPath::from_dotted("stringData");
    let overwrites_data = sent.at(&path).is_some()
        && sent.get("data").is_some_and(|data| stored.get("data") != Some(data));
    if !overwrites_data || !computed.contains(&path) {
        return None;
    }
    let message = format!(
        "the server moves `stringData` into `data`, which `computed_fields` excuses only at \
         creation, {INCONSISTENT}"
    );
    Some(desired.finding_at(Code::PerpetualDiff, &path, message).with_fix(encode_string_data_fix()))
}

/// Returns the message about a field that the server stores differently or not at all, and the fix
/// that writes it as it is stored.
pub(super) fn describe_rewrite(
    desired: &DesiredObject,
    path: &FieldPath,
    stored: Option<&Json>,
) -> (String, Option<ProposedFix>) {
    match stored {
        Some(_) if desired.is_sensitive(path) => {
            (format!("the server stores another value at `{path}`, {INCONSISTENT}"), None)
        }
        Some(stored) => (
            format!("the server stores `{path}` as {}, {INCONSISTENT}", stored.to_short_string()),
            Some(ProposedFix::set_field(path, stored.clone())),
        ),
        None => (
            format!("the server does not store `{path}` with this value, {INCONSISTENT}"),
            Some(ProposedFix::remove_field(path)),
        ),
    }
}

pub(super) fn encode_string_data_fix() -> ProposedFix {
    ProposedFix::new("Write it as `data`, with base64encode", Action::EncodeStringData)
}
