//! Reports `perpetual-diff` where a partial resource sets keys that the resource of the whole
//! object removes again.

use kubetf_finding::Code;
use kubetf_kubernetes::{FieldPath, Json, LiveObject};
use kubetf_provider::PlanInput;

use crate::check::CheckContext;
use crate::object::Object;

/// Partial resources write to these maps.
const MAPS: [&str; 5] = [
    "metadata.labels",
    "metadata.annotations",
    "data",
    "spec.template.metadata.annotations",
    "spec.jobTemplate.spec.template.metadata.annotations",
];

pub(super) fn check(cx: &CheckContext<'_>, part: &Object) {
    let Some(object_ref) = part.certain_ref() else { return };
    if part.is_whole() || part.desired.is_default_service_account() {
        return;
    }
    let Some(whole) = cx.creator_of(object_ref, part) else { return };
    if !whole.desired.removes_foreign_keys() {
        return;
    }
    let mut maps = MAPS.into_iter().map(FieldPath::from_dotted);
    let Some(map) = maps.find(|map| is_undone(part, whole, map)) else { return };
    // While the keys are live, they are drift of the whole resource, and are reported there.
    if whole.has_drift_at(&map) {
        return;
    }

    let message = format!(
        "`{}` manages all of `{map}`, so the two undo each other on every apply: set the keys \
         there, or list them in its `ignore_changes`",
        whole.address()
    );
    cx.report(part.finding_at(Code::PerpetualDiff, &map, message));
}

/// Whether the whole resource would plan a change to the map once the part has written to it.
fn is_undone(part: &Object, whole: &Object, map: &FieldPath) -> bool {
    let mut body = whole.prepared.object.clone();
    let mut written = Vec::new();
    for (key, value) in part.prepared.object.at(map).map_or(&[][..], Json::entries) {
        if value.as_str().is_some() {
            let path = map.key(key.clone());
            body = body.with_field(&path.0, Some(value.clone()));
            written.push(path);
        }
    }
    if written.is_empty() {
        return false;
    }

    let input = PlanInput {
        kind: whole.api_resource.as_deref(),
        live: &LiveObject { body },
        state: None,
        adopts: false,
        provider: whole.provider.as_deref(),
    };
    let planned = whole.desired.plan(&whole.prepared, &input);
    planned.diffs.iter().any(|diff| written.contains(&diff.live_path))
}

#[cfg(test)]
mod tests {
    use crate::fixes::tests::describe;

    #[test]
    fn a_typed_resource_removes_the_labels_of_a_part() {
        insta::assert_snapshot!(describe(r#"
resource "kubernetes_namespace_v1" "shop" {
  metadata { name = "shop" }
}

resource "kubernetes_labels" "team" {
  api_version = "v1"
  kind        = "Namespace"
  metadata { name = "shop" }
  labels = { team = "web" }
}"#), @r"
        main.tf:9 perpetual-diff `kubernetes_namespace_v1.shop` manages all of `metadata.labels`, so the two undo each other on every apply: set the keys there, or list them in its `ignore_changes`
        skipped: not checked against the cluster: kubetf is offline; not checked against the state: there is none
        ");
    }
}
