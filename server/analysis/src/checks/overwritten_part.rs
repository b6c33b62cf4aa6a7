//! `perpetual-diff`: a partial resource sets keys that the typed resource of the same object takes
//! out again.

use kubetf_kubernetes::{FieldPath, Json, LiveObject};
use kubetf_provider::{Family, PlanInput};

use super::{Others, Tally};
use crate::finding::Code;
use crate::object::Object;

const MAPS: [&str; 5] = [
    "metadata.labels",
    "metadata.annotations",
    "data",
    "spec.template.metadata.annotations",
    "spec.jobTemplate.spec.template.metadata.annotations",
];

pub(super) fn check(part: &Object, others: &Others<'_>, tally: &mut Tally) {
    let Some(target) =
        part.object_ref.as_ref().filter(|_| !part.is_whole() && !part.is_default_account())
    else {
        return;
    };
    let whole = others
        .creator(target, part, &mut tally.topics)
        .filter(|it| it.desired.family == Family::Typed);
    let Some(whole) = whole else { return };
    let Some(map) = MAPS
        .map(FieldPath::from_dotted)
        .into_iter()
        .find(|map| is_undone(part, whole, map, others))
    else {
        return;
    };
    // While the keys are live, the other resource has the finding.
    if whole
        .findings
        .iter()
        .any(|it| it.code == Code::Drift && it.path.as_ref().is_some_and(|it| it.overlaps(&map)))
    {
        return;
    }
    let message = format!(
        "`{}` manages all of `{map}`, so the two undo each other on every apply: set the keys there, or list them in \
         its `ignore_changes`",
        whole.address()
    );
    let finding = part.finding_at(Code::PerpetualDiff, &map, message);
    tally.findings.retain(|it| {
        it.code != Code::Drift || it.address != finding.address || !it.overlaps(&finding)
    });
    tally.findings.push(finding);
}

/// Whether the whole resource would plan a change to the map once the part has written to it.
fn is_undone(part: &Object, whole: &Object, map: &FieldPath, others: &Others<'_>) -> bool {
    let members = part.prepared.object.at(map).map_or(&[][..], Json::entries).iter();
    let members: Vec<_> = members
        .filter(|(_, it)| it.as_str().is_some())
        .map(|(key, it)| (map.key(key.clone()), it))
        .collect();
    if members.is_empty() {
        return false;
    }
    let written = |body: Json, (path, value): &(FieldPath, &Json)| {
        body.with_field(&path.0, Some((*value).clone()))
    };
    let live = LiveObject { body: members.iter().fold(whole.prepared.object.clone(), written) };
    let provider = others.root.provider(&whole.instance().provider).map(AsRef::as_ref);
    let update = PlanInput {
        kind: whole.api_resource.as_deref(),
        live: &live,
        state: None,
        adopts: false,
        provider,
    };
    let differences = kubetf_provider::forecast(&whole.desired, &whole.prepared, &update).diffs;
    differences
        .iter()
        .any(|difference| members.iter().any(|(path, _)| *path == difference.live_path))
}
