//! Decides whether something else that apply writes may resolve a dry run's rejection. Apply may
//! raise a quota, widen a CRD or free a port before it comes to the rejected object.

use kubetf_kubernetes::{ApiResource, FieldPath, Json, Live, ObjectRef};
use kubetf_provider::planned_change::FieldDiff;

use crate::check::CheckContext;
use crate::object::Object;
use crate::state_index::StateObject;

/// `fields` are those that the server names in its rejection of `object`.
pub(super) fn may_resolve(
    cx: &CheckContext<'_>,
    object: &Object,
    server_message: &str,
    fields: &[&FieldPath],
) -> bool {
    let (Some(kind), Some(object_ref)) = (&object.api_resource, &object.object_ref) else {
        return false;
    };
    let rejection = Rejected { object, object_ref, kind, server_message, fields };

    for other in cx.objects() {
        if write_of(other).is_some_and(|write| rejection.may_be_resolved_by(&write)) {
            return true;
        }
        if other.is_replaced()
            && other.in_state().is_some_and(|old| deletion_may_resolve(cx, old, &rejection))
        {
            return true;
        }
    }
    let mut deleted = cx.orphans().iter().filter(|orphan| orphan.reason.is_some());
    deleted.any(|orphan| deletion_may_resolve(cx, &orphan.object, &rejection))
}

/// An object that apply creates, updates or deletes.
struct Write<'a> {
    target: &'a ObjectRef,
    /// This is `None` for an object that apply creates.
    before: Option<&'a Json>,
    /// This is `None` where apply creates or deletes the whole object.
    diffs: Option<&'a [FieldDiff]>,
}

fn write_of(object: &Object) -> Option<Write<'_>> {
    let target = object.object_ref.as_ref()?;
    if object.live == Live::Absent {
        return Some(Write { target, before: None, diffs: None });
    }
    let comparison = object.comparison()?;
    let diffs = &comparison.planned.diffs;
    if diffs.is_empty() {
        return None;
    }
    Some(Write { target, before: Some(comparison.live), diffs: Some(diffs) })
}

fn deletion_may_resolve(
    cx: &CheckContext<'_>,
    deleted: &StateObject,
    rejection: &Rejected<'_>,
) -> bool {
    if let Some(provider) = cx.provider_of(deleted)
        && let Some(target) = cx.catalog(provider).and_then(|catalog| deleted.in_cluster(catalog))
        && let Live::Present(live) = cx.live(provider, &target)
    {
        let write = Write { target: &target, before: Some(&live.body), diffs: None };
        return rejection.may_be_resolved_by(&write);
    }
    false
}

impl Write<'_> {
    fn touches(&self, path: &FieldPath) -> bool {
        self.diffs.is_none_or(|diffs| diffs.iter().any(|diff| diff.live_path.overlaps(path)))
    }
}

struct Rejected<'a> {
    object: &'a Object,
    object_ref: &'a ObjectRef,
    kind: &'a ApiResource,
    server_message: &'a str,
    fields: &'a [&'a FieldPath],
}

impl Rejected<'_> {
    fn may_be_resolved_by(&self, write: &Write<'_>) -> bool {
        let ObjectRef { gvk, namespace, name } = write.target;
        let is_same_namespace = *namespace == self.object_ref.namespace;
        match (gvk.group.as_str(), gvk.kind.as_str()) {
            // A new default can give a pod the limits that a quota asks for.
            ("", "LimitRange") if is_same_namespace && self.says("must specify") => true,
            ("storage.k8s.io", "StorageClass") if self.says("must support resize") => {
                let class = self.object.prepared.object.at_dotted("spec.storageClassName");
                class.and_then(Json::as_str).is_none_or(|class| class == name)
            }
            // Every other cause lies in another object that exists already.
            _ if write.before.is_none() || write.target == self.object_ref => false,
            ("", "LimitRange") => {
                is_same_namespace && (self.says("usage per") || self.says("ratio per"))
            }
            ("", "ResourceQuota") => is_same_namespace && self.says(&format!("quota: {name}")),
            ("", "Namespace") if self.object_ref.namespace.as_ref() == Some(name) => {
                let labels = FieldPath::from_dotted("metadata.labels");
                let level = labels.key("pod-security.kubernetes.io/enforce");
                self.says("PodSecurity") && write.touches(&level)
                    || self.says("denied") && write.touches(&labels)
            }
            ("apiextensions.k8s.io", _) if self.kind.is_custom => {
                *name == format!("{}.{}", self.kind.plural, self.kind.gvk.group)
                    && write.touches(&FieldPath::from_dotted("spec"))
            }
            ("admissionregistration.k8s.io", _) => {
                let is_named = self.says(&format!("'{name}'"))
                    || gvk.kind.contains("Webhook") && self.says("webhook");
                self.says("denied") && is_named
            }
            _ if !gvk.is(&self.object_ref.gvk.group, &self.object_ref.gvk.kind) => false,
            _ if self.says("exceeded quota") => is_same_namespace && write.diffs.is_none(),
            _ => self.says("already allocated") && self.is_freed_by(write),
        }
    }

    fn says(&self, phrase: &str) -> bool {
        self.server_message.contains(phrase)
    }

    /// Whether the write is to the Service that has the node port or the address which is asked
    /// for.
    fn is_freed_by(&self, write: &Write<'_>) -> bool {
        let Some(spec) = write.before.and_then(|before| before.get("spec")) else { return false };
        if !write.touches(&FieldPath::from_dotted("spec")) {
            return false;
        }
        let ports = spec.get("ports").map_or(&[][..], Json::items);
        let mut wanted = self.fields.iter().filter_map(|path| self.object.prepared.object.at(path));
        let has_the_port =
            wanted.any(|wanted| ports.iter().any(|port| port.get("nodePort") == Some(wanted)));
        let address = spec.get("clusterIP").and_then(Json::as_str);
        has_the_port || address.is_some_and(|address| self.says(&format!("IP {address}:")))
    }
}
