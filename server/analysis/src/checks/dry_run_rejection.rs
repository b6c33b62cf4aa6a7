//! Reports what the server refuses in a dry run. A dry run meets the cluster as it is now, so a
//! rejection that the same apply may resolve first, as by raising a quota, gives only a skip.

mod other_writes;

use kubetf_finding::{Code, Finding, ProposedFix, Skip};
use kubetf_kubernetes::api_status::{Rejection, StatusCause};
use kubetf_kubernetes::snapshot::DryRunOutcome;
use kubetf_kubernetes::{FieldErrorKind, FieldPath};

use super::schema::code_of;
use crate::check::{CheckContext, DryRun};
use crate::object::Object;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object, dry_run: &DryRun<'_>) {
    let why_inconclusive = match (dry_run.rejection(object), &dry_run.response.outcome) {
        (Some(Rejection::Causes(causes)), _) => return check_causes(cx, object, &causes),
        (Some(Rejection::Inconclusive(why)), _) => why,
        (None, DryRunOutcome::Failed(why)) => object.secrets().redact(why),
        (Some(Rejection::MissingDependency(_)) | None, _) => return,
    };
    cx.skip(Skip::of_checks(format!("no dry run of `{}`: {why_inconclusive}", object.address())));
}

fn check_causes(cx: &CheckContext<'_>, object: &Object, causes: &[StatusCause]) {
    // The server often gives several causes for one field.
    let mut findings: Vec<Finding> = Vec::new();
    for cause in causes {
        let finding = finding(object, cause);
        if finding.path.is_none() || findings.iter().all(|other| other.path != finding.path) {
            findings.push(finding);
        }
    }

    // Nothing that apply does first lets an immutable field change.
    if causes.iter().all(|cause| cause.kind != FieldErrorKind::Immutable) {
        let messages: Vec<_> = causes.iter().map(|cause| cause.message.as_str()).collect();
        let server_message = messages.join("; ");
        let fields: Vec<_> = findings.iter().filter_map(|finding| finding.path.as_ref()).collect();
        if other_writes::may_resolve(cx, object, &server_message, &fields) {
            cx.skip(may_be_resolved(object, &server_message));
            return;
        }
    }
    for finding in findings {
        cx.report(finding);
    }
}

pub(super) fn may_be_resolved(object: &Object, server_message: &str) -> Skip {
    Skip::of_checks(format!(
        "no dry run of `{}`, as this apply may change the answer: {server_message}",
        object.address()
    ))
}

pub(super) fn rejected(object: &Object, server_message: &str) -> Finding {
    let message = format!("the cluster refuses {}: {server_message}", object.label());
    object.finding(Code::Rejected, message)
}

fn finding(object: &Object, cause: &StatusCause) -> Finding {
    let Some(path) = &cause.path else { return rejected(object, &cause.message) };
    let code = match cause.kind {
        FieldErrorKind::Admission => return rejected(object, &cause.message),
        FieldErrorKind::Immutable if object.live_object().is_some() => {
            return immutable(object, path, &cause.message);
        }
        FieldErrorKind::Immutable => Code::InvalidValue,
        other => code_of(other),
    };
    object.finding_at(code, path, format!("the API server refuses `{path}`: {}", cause.message))
}

/// The server names the whole immutable field, or even its name in Go, so the finding goes on the
/// nearest change.
fn immutable(object: &Object, field: &FieldPath, server_message: &str) -> Finding {
    let diffs = object.planned_change.as_ref().map_or(&[][..], |planned| &planned.diffs);
    let nearest = diffs
        .iter()
        .filter(|diff| diff.live_path.common_prefix_len(field) > 0)
        .max_by_key(|diff| diff.live_path.common_prefix_len(field));
    let path = nearest.map_or(field, |diff| &diff.path);

    let message = format!("the API server refuses to change `{path}`: {server_message}");
    let mut finding = object.finding_at(Code::ImmutableField, path, message);
    if let Some(diff) = nearest
        && let Some(live) = &diff.live
        && !object.hides_live(diff)
    {
        finding = finding.with_fix(ProposedFix::take_live_value(path.clone(), live.clone()));
    }
    finding.with_fix(object.plan_replacement_fix())
}

#[cfg(test)]
mod tests {
    use crate::analyser::Analysis;
    use crate::fixture::samples::LOGIN;
    use crate::fixture::{Fixture, listing};

    fn rejected_with(status: &str) -> Analysis {
        Fixture::new(&format!("{LOGIN}\n#- dry-run\nlogin: {{status: {status}}}")).analyse()
    }

    #[test]
    fn a_denial_is_rejected_and_quotes_no_secret() {
        let message =
            r#"admission webhook "a.example.com" denied the request: hunter2hunter2 is weak"#;
        let listing = listing(&rejected_with(&format!("{{code: 400, message: '{message}'}}")));
        assert_eq!(listing.len(), 1);
        assert!(listing[0].starts_with("main.tf:1 rejected "), "{listing:?}");
        assert!(listing[0].ends_with(": (sensitive) is weak"), "{listing:?}");
    }

    #[test]
    fn a_cause_goes_on_the_member_that_it_quotes() {
        let cause = r#"{field: metadata.labels, message: 'Invalid value: "gold": no'}"#;
        let analysis =
            rejected_with(&format!("{{code: 422, details: {{causes: [{cause}, {cause}]}}}}"));
        let message = "the API server refuses `metadata.labels.tier`: no";
        assert_eq!(listing(&analysis), [format!("main.tf:5 invalid-value {message}")]);
    }

    #[test]
    fn a_lack_of_rights_is_a_skip() {
        let analysis =
            rejected_with(r#"{code: 403, message: 'User "a" cannot patch resource "secrets"'}"#);
        assert!(analysis.findings.is_empty());
        assert!(analysis.skipped.iter().any(|skip| skip.reason.starts_with("no dry run of")));
    }
}
