//! Reports `wait-field` where apply waits for a new claim that cannot bind.

use kubetf_finding::Code;
use kubetf_kubernetes::snapshot::DryRunOutcome;
use kubetf_kubernetes::{Field, FieldPath, Gvk, Json, Live, ObjectRef};
use smol_str::SmolStr;

use crate::check::{CheckContext, DryRun};
use crate::object::Object;

const DEFAULT_CLASS: &str = "storageclass.kubernetes.io/is-default-class";

pub(super) fn check(cx: &CheckContext<'_>, claim: &Object) {
    check_with(cx, claim, None);
}

/// Only a dry run shows which class the cluster gives a claim that names none.
pub(super) fn check_stored(cx: &CheckContext<'_>, claim: &Object, dry_run: &DryRun<'_>) {
    if let DryRunOutcome::Accepted(stored) = &dry_run.response.outcome {
        check_with(cx, claim, stored.at_dotted("spec.storageClassName").and_then(Json::as_str));
    }
}

fn check_with(cx: &CheckContext<'_>, claim: &Object, stored_class: Option<&str>) {
    let is_claim = claim.gvk().is_some_and(|gvk| gvk.is("", "PersistentVolumeClaim"));
    let Some(switch) = claim.desired.wait_switch().filter(|_| is_claim) else { return };
    let may_exist = claim.state.is_some() || claim.live_object().is_some();
    if may_exist && !claim.is_created() {
        return;
    }

    let spec = Field::root(&claim.prepared.object).key("spec");
    let class = class_of(cx, claim, &spec).or(stored_class.map(SmolStr::new));
    let fault = match spec.key("volumeName").text_or("") {
        Some("") => waits_for_a_pod(cx, claim, class.as_deref()),
        Some(volume) => mismatch(cx, claim, &spec, volume, class.as_deref()),
        None => None,
    };
    let Some((field, why)) = fault else { return };
    let message = format!("{why}, so apply waits for the claim to bind until it times out");
    let path = FieldPath::from_dotted("spec").key(field);
    let mut finding = claim.finding_at(Code::WaitField, &path, message);
    // An empty class is no part of the object, but it is where the fault is written.
    let written = claim.instance().body.get("spec").and_then(|spec| spec.as_items()?.first());
    if let Some(entry) = written.and_then(|spec| spec.entry("storage_class_name"))
        && field == "storageClassName"
    {
        finding.span = entry.key_span;
    }
    cx.report(finding.with_fix(claim.switch_off_fix(switch)));
}

/// The provider sends no empty class, so such a claim gets the default one. Gives `None` if the
/// class is not known.
fn class_of(cx: &CheckContext<'_>, claim: &Object, spec: &Field<'_>) -> Option<SmolStr> {
    let written = spec.key("storageClassName").text_or("")?;
    if !written.is_empty() {
        return Some(written.into());
    }
    let configured = cx.objects().iter().find(|class| {
        let annotations = Field::root(&class.prepared.object).get("metadata.annotations");
        class.gvk().is_some_and(|gvk| gvk.is("storage.k8s.io", "StorageClass"))
            && annotations.key(DEFAULT_CLASS).is("true")
            && class.instance().provider == claim.instance().provider
            && cx.evaluation().depends_on(claim.address(), class.address())
    });
    Some(configured?.certain_ref()?.name.clone())
}

/// Mirrors `checkVolumeSatisfyClaim` in Kubernetes' `pkg/controller/volume/persistentvolume`.
fn mismatch(
    cx: &CheckContext<'_>,
    claim: &Object,
    wanted: &Field<'_>,
    volume: &str,
    class: Option<&str>,
) -> Option<(&'static str, String)> {
    let volume = body_of(cx, claim, Gvk::new("v1", "PersistentVolume"), volume)?;
    let offered = Field::root(&volume).key("spec");
    // A volume that names its claim is bound with no check.
    if !offered.key("claimRef").is_null() {
        return None;
    }

    if let (Some(class), Some(own)) = (class, offered.key("storageClassName").text_or(""))
        && class != own
    {
        let why = if wanted.key("storageClassName").is_null() {
            "the provider sends no empty class, so the claim gets the default class, which its \
             volume does not have"
        } else {
            "the claim's volume has another class"
        };
        return Some(("storageClassName", why.into()));
    }
    let size = wanted.get("resources.requests.storage").quantity();
    if size.zip(offered.get("capacity.storage").quantity()).is_some_and(|(size, own)| size > own) {
        return Some(("resources", "the claim's volume is smaller than it requests".into()));
    }
    let modes = offered.key("accessModes");
    let lacks = |mode: &Field<'_>| mode.is_set() && !modes.value.items().contains(mode.value);
    let mode = wanted.key("accessModes").items().find(lacks).filter(|_| modes.value.is_known())?;
    Some(("accessModes", format!("the claim's volume lacks the access mode {}", mode.value)))
}

fn waits_for_a_pod(
    cx: &CheckContext<'_>,
    claim: &Object,
    class: Option<&str>,
) -> Option<(&'static str, String)> {
    let class = body_of(cx, claim, Gvk::new("storage.k8s.io/v1", "StorageClass"), class?)?;
    // The pods of a claim that has been deleted are still there.
    if !Field::root(&class).key("volumeBindingMode").is("WaitForFirstConsumer")
        || claim.state.is_some()
    {
        return None;
    }

    let own = claim.certain_ref()?;
    let users: Vec<_> = cx
        .objects()
        .iter()
        .filter(|user| {
            user.references.iter().any(|named| user.target_of(named).as_ref() == Some(own))
        })
        .collect();
    let come_later =
        users.iter().all(|user| cx.evaluation().depends_on(user.address(), claim.address()));
    let why =
        "its class binds a claim only once a pod uses it, and the pods are created after the claim";
    (!users.is_empty() && come_later).then(|| ("storageClassName", why.into()))
}

/// Returns a cluster-scoped object as the configuration has it, or else as the cluster does.
fn body_of(cx: &CheckContext<'_>, claim: &Object, gvk: Gvk, name: &str) -> Option<Json> {
    let object = ObjectRef { gvk, namespace: None, name: name.into() };
    if let Some(creator) = cx.creator_of(&object, claim) {
        return Some(creator.prepared.object.clone());
    }
    match cx.live(&claim.instance().provider, &object) {
        Live::Present(live) => Some(live.body.clone()),
        Live::Absent | Live::Unobserved(_) => None,
    }
}
