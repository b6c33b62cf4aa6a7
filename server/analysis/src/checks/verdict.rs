//! What a dry run adds: `rejected`, `server-warning`, and the faults that only the server knows.

use kubetf_hcl::evaluation::Provider;
use kubetf_kubernetes::snapshot::{Outcome, Verdict};
use kubetf_kubernetes::verdict::{self, Cause, CauseKind, Refusal};
use kubetf_kubernetes::{FieldPath, Node};
use kubetf_provider::forecast::Difference;
use kubetf_provider::{Family, manifest, typed};

use super::obstacle::Obstacle;
use crate::finding::{Code, Finding};
use crate::object::Object;
use crate::remedy::Remedy;

#[derive(Debug, Default)]
pub(crate) struct Answer {
    pub findings: Vec<Finding>,
    /// Why the dry run told nothing.
    pub skip: Option<String>,
    /// A refusal that counts only if this apply does not lift it.
    pub obstacle: Option<Obstacle>,
}

pub(crate) fn read(object: &Object, verdict: &Verdict, provider: Option<&Provider>) -> Answer {
    let body = object.dry_run.as_ref().map_or(&object.prepared.object, |dry_run| &dry_run.body);
    // The server and its webhooks quote values freely, live ones too.
    let secrets = object.secrets();
    let scrub = |text: &str| secrets.scrub(text);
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
        Outcome::Accepted(stored) => {
            answer.findings = inconsistencies(object, body, stored, provider)
        }
        Outcome::Refused(code, status) => match verdict::refusal(*code, status, body, &scrub) {
            // Nothing that apply does first lets a fixed field change.
            Refusal::Faults(causes)
                if causes.iter().any(|cause| cause.kind == CauseKind::Immutable) =>
            {
                answer.findings = refusals(object, &causes)
            }
            Refusal::Faults(causes) => {
                let words: Vec<_> = causes.iter().map(|cause| cause.message.as_str()).collect();
                answer.obstacle = obstacle(words.join("; "), false, refusals(object, &causes));
            }
            Refusal::Lacking(words) => {
                answer.obstacle = obstacle(words.clone(), true, vec![rejected(object, &words)])
            }
            Refusal::Inconclusive(why) => answer.skip = Some(why),
        },
        Outcome::Failed(why) => answer.skip = Some(scrub(why)),
    }
    let warnings = verdict.warnings.iter().map(|text| verdict::warning(text, body, &scrub));
    answer.findings.extend(warnings.filter_map(|warning| warned(object, &warning)));
    answer
}

fn changes(object: &Object) -> impl Iterator<Item = &Difference> {
    object.forecast.iter().flat_map(|forecast| &forecast.differences)
}

fn inconsistencies(
    object: &Object,
    sent: &Node,
    stored: &Node,
    provider: Option<&Provider>,
) -> Vec<Finding> {
    let (desired, prepared) = (&object.desired, &object.prepared);
    let faults =
        match (desired.family, &object.kind, object.forecast.as_ref().zip(object.present())) {
            (Family::Manifest, Some(kind), update) => {
                let mut faults = manifest::inconsistencies(desired, prepared, kind, sent, stored);
                if let Some(((forecast, live), recorded)) =
                    update.zip(object.recorded.as_deref()).filter(|_| faults.is_empty())
                {
                    let update = manifest::Updated { forecast, recorded, live: &live.body, stored };
                    faults = manifest::side_effects(desired, prepared, kind, &update);
                }
                faults
            }
            (Family::Typed, _, None) => {
                typed::rewritten_on_create(desired, prepared, stored, provider)
            }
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
fn refusals(object: &Object, causes: &[Cause]) -> Vec<Finding> {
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

fn refused(object: &Object, cause: &Cause) -> Finding {
    let words = &cause.message;
    let Some(path) = cause.path.as_ref().filter(|_| cause.kind != CauseKind::Admission) else {
        return rejected(object, words);
    };
    let code = match cause.kind {
        CauseKind::Immutable if object.present().is_some() => {
            return immutable(object, path, words);
        }
        CauseKind::Missing => Code::MissingField,
        CauseKind::UnknownField => Code::UnknownField,
        CauseKind::WrongType => Code::WrongType,
        _ => Code::InvalidValue,
    };
    object.finding_at(code, path, format!("the API server refuses `{path}`: {words}"))
}

/// The server names the whole of what is fixed, or even its Go name: the finding goes on the
/// nearest change.
fn immutable(object: &Object, fixed: &FieldPath, words: &str) -> Finding {
    let shared = |change: &&Difference| change.live_path.shared_depth(fixed);
    let change = changes(object).filter(|change| shared(change) > 0).max_by_key(shared);
    let path = change.map_or(fixed, |change| &change.path);
    let live =
        change.filter(|change| !object.hides_live(change)).and_then(|change| change.live.clone());
    let take = live.map(|live| Remedy::take_live(path.clone(), live));
    let message = format!("the API server refuses to change `{path}`: {words}");
    object
        .finding_at(Code::ImmutableField, path, message)
        .with(take)
        .with([Remedy::replace(object)])
}

fn warned(object: &Object, warning: &Cause) -> Option<Finding> {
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
