//! What a dry run adds: `rejected`, `server-warning`, and the faults that only the server knows.

use kubetf_hcl::evaluation::Provider;
use kubetf_kubernetes::api_status::{self, Rejection, StatusCause};
use kubetf_kubernetes::snapshot::{DryRunOutcome, DryRunResponse};
use kubetf_kubernetes::{FieldErrorKind, FieldPath, Json};
use kubetf_provider::planned_change::FieldDiff;
use kubetf_provider::{Family, manifest, typed};

use super::obstacle::Obstacle;
use crate::finding::{Code, Finding};
use crate::object::Object;
use crate::proposed_fix::ProposedFix;

#[derive(Debug, Default)]
pub(crate) struct Answer {
    pub findings: Vec<Finding>,
    /// Why the dry run told nothing.
    pub skip: Option<String>,
    /// A refusal that counts only if this apply does not lift it.
    pub obstacle: Option<Obstacle>,
}

pub(crate) fn read(
    object: &Object,
    verdict: &DryRunResponse,
    provider: Option<&Provider>,
) -> Answer {
    let body = object.dry_run.as_ref().map_or(&object.prepared.object, |dry_run| &dry_run.body);
    // The server and its webhooks quote values freely, live ones too.
    let secrets = object.secrets();
    let scrub = |text: &str| secrets.redact(text);
    let mut answer = Answer::default();
    let obstacle = |words, is_lack, findings| {
        Some(Obstacle {
            address: object.address().clone(),
            words,
            is_lack,
            findings,
            lesser: Vec::new(),
        })
    };
    match &verdict.outcome {
        DryRunOutcome::Accepted(stored) => {
            answer.findings = inconsistencies(object, body, stored, provider)
        }
        DryRunOutcome::Rejected(code, status) => {
            match api_status::parse_rejection(*code, status, body, &scrub) {
                // Nothing that apply does first lets a fixed field change.
                Rejection::Causes(causes)
                    if causes.iter().any(|cause| cause.kind == FieldErrorKind::Immutable) =>
                {
                    answer.findings = refusals(object, &causes)
                }
                Rejection::Causes(causes) => {
                    let words: Vec<_> = causes.iter().map(|cause| cause.message.as_str()).collect();
                    answer.obstacle = obstacle(words.join("; "), false, refusals(object, &causes));
                }
                Rejection::MissingDependency(words) => {
                    answer.obstacle = obstacle(words.clone(), true, vec![rejected(object, &words)])
                }
                Rejection::Inconclusive(why) => answer.skip = Some(why),
            }
        }
        DryRunOutcome::Failed(why) => answer.skip = Some(scrub(why)),
    }
    let warnings =
        verdict.warnings.iter().map(|text| api_status::parse_warning(text, body, &scrub));
    answer.findings.extend(warnings.filter_map(|warning| warned(object, &warning)));
    answer
}

fn changes(object: &Object) -> impl Iterator<Item = &FieldDiff> {
    object.planned_change.iter().flat_map(|forecast| &forecast.diffs)
}

fn inconsistencies(
    object: &Object,
    sent: &Json,
    stored: &Json,
    provider: Option<&Provider>,
) -> Vec<Finding> {
    let (desired, prepared) = (&object.desired, &object.prepared);
    let faults = match (
        desired.family,
        &object.api_resource,
        object.planned_change.as_ref().zip(object.live_object()),
    ) {
        (Family::Manifest, Some(kind), update) => {
            let mut faults = manifest::inconsistencies(desired, prepared, kind, sent, stored);
            if let Some(((forecast, live), recorded)) =
                update.zip(object.state.as_deref()).filter(|_| faults.is_empty())
            {
                let update = manifest::DryRunUpdate {
                    planned: forecast,
                    state: recorded,
                    live: &live.body,
                    stored,
                };
                faults = manifest::side_effects(desired, prepared, kind, &update);
            }
            faults
        }
        (Family::Typed, _, None) => typed::rewritten_on_create(desired, prepared, stored, provider),
        (Family::Typed, _, Some((forecast, live))) => {
            typed::undone_on_update(desired, forecast, &live.body, stored)
        }
        _ => Vec::new(),
    };
    let is_new = |finding: &Finding| {
        !object.findings.iter().any(|other| other.code == finding.code && other.overlaps(finding))
    };
    faults.iter().map(|fault| super::faults::finding(object, fault)).filter(is_new).collect()
}

/// The server often faults one field in several ways.
fn refusals(object: &Object, causes: &[StatusCause]) -> Vec<Finding> {
    let mut findings: Vec<Finding> = Vec::new();
    for finding in causes.iter().map(|cause| refused(object, cause)) {
        if !findings.iter().any(|other| other.path.is_some() && other.path == finding.path) {
            findings.push(finding);
        }
    }
    findings
}

fn rejected(object: &Object, words: &str) -> Finding {
    object.finding(Code::Rejected, format!("the cluster refuses {}: {words}", object.label()))
}

fn refused(object: &Object, cause: &StatusCause) -> Finding {
    let words = &cause.message;
    let Some(path) = cause.path.as_ref().filter(|_| cause.kind != FieldErrorKind::Admission) else {
        return rejected(object, words);
    };
    let code = match cause.kind {
        FieldErrorKind::Immutable if object.live_object().is_some() => {
            return immutable(object, path, words);
        }
        FieldErrorKind::MissingField => Code::MissingField,
        FieldErrorKind::UnknownField => Code::UnknownField,
        FieldErrorKind::WrongType => Code::WrongType,
        _ => Code::InvalidValue,
    };
    object.finding_at(code, path, format!("the API server refuses `{path}`: {words}"))
}

/// The server names the whole of what is fixed, or even its Go name: the finding goes on the
/// nearest change.
fn immutable(object: &Object, fixed: &FieldPath, words: &str) -> Finding {
    let shared = |change: &&FieldDiff| change.live_path.common_prefix_len(fixed);
    let change = changes(object).filter(|change| shared(change) > 0).max_by_key(shared);
    let path = change.map_or(fixed, |change| &change.path);
    let live =
        change.filter(|change| !object.hides_live(change)).and_then(|change| change.live.clone());
    let take = live.map(|live| ProposedFix::take_live(path.clone(), live));
    let message = format!("the API server refuses to change `{path}`: {words}");
    object
        .finding_at(Code::ImmutableField, path, message)
        .with_fixes(take)
        .with_fixes([ProposedFix::replace(object)])
}

fn warned(object: &Object, warning: &StatusCause) -> Option<Finding> {
    let words = &warning.message;
    // These two have findings of their own.
    let is_retired = || object.findings.iter().any(|finding| finding.code == Code::Deprecated);
    if words.starts_with("unknown field")
        || warning.path.is_none() && words.contains("is deprecated") && is_retired()
    {
        return None;
    }
    Some(match &warning.path {
        Some(path) => object.finding_at(
            Code::ServerWarning,
            path,
            format!("the API server warns of `{path}`: {words}"),
        ),
        None => object.finding(
            Code::ServerWarning,
            format!("the API server warns of {}: {words}", object.label()),
        ),
    })
}
