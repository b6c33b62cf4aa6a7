//! Reports `rejected` where the namespace's Pod Security level refuses an object's pods. The server
//! accepts a workload all the same, so no dry run fails.

use kubetf_finding::{Code, Finding, ProposedFix, Severity};
use kubetf_kubernetes::pod_security::{Policy, Violation};
use kubetf_kubernetes::references::pod_spec_path;
use kubetf_kubernetes::{Field, Json, Live};

use crate::check::CheckContext;
use crate::object::Object;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) {
    let Some(gvk) = object.gvk().filter(|gvk| pod_spec_path(gvk).is_some()) else { return };
    // A Pod's dry run gives the server's own verdict.
    let has_verdict = gvk.kind == "Pod" && object.schema.is_served && cx.options().dry_run;
    if !object.is_whole() || has_verdict || is_known_to_run(object) {
        return;
    }
    let Some(policy) = policy_of(cx, object) else { return };
    for violation in policy.violations(gvk, &object.prepared.object) {
        cx.report(finding(object, policy, &violation));
    }
}

/// An exemption or a mutating webhook may let pods in, so what is applied is reported only with
/// evidence that they are refused.
fn is_known_to_run(object: &Object) -> bool {
    let is_refused = object.live_object().is_some_and(|live| {
        let conditions = Field::root(&live.body).select("status.conditions.*.message");
        conditions.iter().filter_map(Field::text).any(|message| message.contains("PodSecurity"))
    });
    let has_no_pods = object.live_object().is_some_and(|live| {
        let status = Field::root(&live.body).key("status");
        let counts = ["replicas", "currentNumberScheduled", "active", "succeeded", "failed"];
        status.key("phase").is_null()
            && status.key("lastSuccessfulTime").is_null()
            && counts.iter().all(|count| status.key(count).int().unwrap_or(0) == 0)
    });
    !object.may_be_written() && !is_refused && !has_no_pods
}

fn policy_of(cx: &CheckContext<'_>, object: &Object) -> Option<Policy> {
    let namespace = object.required_namespace()?;
    if let Some(creator) = cx.creator_of(&namespace, object) {
        return Policy::of(&creator.prepared.object);
    }
    let Live::Present(live) = cx.live(&object.instance().provider, &namespace) else { return None };
    Policy::of(&live.body)
}

fn finding(
    object: &Object,
    policy: Policy,
    Violation { path, requirement }: &Violation,
) -> Finding {
    let level = policy.level();
    let mut message = format!(
        "`{path}` {requirement} in a namespace that enforces `{level}`, so no pod is admitted"
    );
    if let Some(value) = object.prepared.object.at(path)
        && !object.desired.locate(path).is_exact
    {
        message += &format!("; where it is left out, the provider sends {value}");
    }
    let fix = match *requirement {
        "must be true" => Some(ProposedFix::set_field(path, Json::Bool(true))),
        "must be false" => Some(ProposedFix::set_field(path, Json::Bool(false))),
        _ => None,
    };
    let finding = object.finding_at(Code::Rejected, path, message).with_fixes(fix);
    Finding { severity: Severity::Warning, ..finding }
}
