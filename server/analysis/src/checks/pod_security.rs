//! Reports `rejected` where the namespace's Pod Security level refuses an object's pods. The server
//! accepts a workload all the same, so no dry run fails.

use kubetf_finding::{Code, Finding, ProposedFix, Severity};
use kubetf_kubernetes::pod_security::{Policy, Violation};
use kubetf_kubernetes::references::pod_spec_path;
use kubetf_kubernetes::{Json, Live, ObjectRef, health};

use crate::check::CheckContext;
use crate::object::Object;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) {
    let Some(gvk) = object.gvk().filter(|gvk| pod_spec_path(gvk).is_some()) else { return };
    // A Pod's dry run gives the server's own verdict.
    let has_verdict = gvk.kind == "Pod" && object.schema.is_served && cx.options().dry_run;
    let Some(name) = object.certain_ref().and_then(|own| own.namespace.clone()) else { return };
    if !object.is_whole() || has_verdict {
        return;
    }

    // An exemption or a mutating webhook may let pods in. So what is applied already is reported only
    // if the controller says that it is refused, or if the namespace changes.
    let namespace = ObjectRef::namespace(name);
    let creator = cx.creator_of(&namespace, object);
    let live = object.live_object().map(|live| &live.body);
    let is_in_doubt = creator.is_some_and(Object::may_be_written)
        || live.and_then(health::why_no_pods).is_some_and(|why| why.contains("PodSecurity"));
    if !is_in_doubt && !object.may_be_written() {
        return;
    }

    let policy = match creator {
        Some(creator) => Policy::of(&creator.prepared.object),
        None => match cx.live(&object.instance().provider, &namespace) {
            Live::Present(namespace) => Policy::of(&namespace.body),
            Live::Absent | Live::Unobserved(_) => None,
        },
    };
    let Some(policy) = policy else { return };
    let admitted = live.filter(|_| !is_in_doubt).map(|live| policy.violations(gvk, live));
    for violation in policy.violations(gvk, &object.prepared.object) {
        if admitted.iter().flatten().all(|known| known.path != violation.path) {
            cx.report(finding(object, policy, &violation));
        }
    }
}

fn finding(object: &Object, policy: Policy, violation: &Violation) -> Finding {
    let Violation { path, requirement } = violation;
    let level = policy.level();
    let mut message = format!(
        "`{path}` {requirement} in a namespace that enforces `{level}`, so no pod is admitted"
    );
    if let Some(value) = object.prepared.object.at(path)
        && !object.desired.locate(path).is_exact
    {
        message += &format!("; where it is left out, the provider sends {value}");
    }
    let fix =
        violation.required_value().map(|value| ProposedFix::set_field(path, Json::Bool(value)));
    let finding = object.finding_at(Code::Rejected, path, message).with_fixes(fix);
    Finding { severity: Severity::Warning, ..finding }
}
