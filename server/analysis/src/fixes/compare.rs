//! Matches the objects and the findings of an analysis before a fix with those after it.

use kubetf_hcl::Address;
use kubetf_kubernetes::Step;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use crate::{Analysis, CheckedObject, Code, Finding, Severity};

/// One object before and after a fix.
pub(super) type ObjectPair<'a> = (&'a CheckedObject, &'a CheckedObject);

/// Pairs each object with itself after a fix, which may have changed its resource type. Returns
/// `None` if an object comes or goes.
pub(super) fn pair_objects<'a>(
    before: &'a Analysis,
    after: &'a Analysis,
) -> Option<Vec<ObjectPair<'a>>> {
    // The objects of a chart follow from its release, and are not rendered again for a fix.
    let [before, after] = [before, after].map(|analysis| {
        let objects = analysis.objects.iter().map(AsRef::<CheckedObject>::as_ref);
        objects.filter(|object| object.desired.rendered().is_none()).collect::<Vec<_>>()
    });
    if before.len() != after.len() {
        return None;
    }

    // A fix leaves most objects in their places, and only the others take a search.
    let mut pairs: Vec<ObjectPair<'a>> = before.into_iter().zip(after).collect();
    let displaced: Vec<_> = pairs
        .iter_mut()
        .filter(|(old, new)| !std::ptr::eq(*old, *new) && borrowed_id(old) != borrowed_id(new))
        .collect();
    let candidates: Vec<_> = displaced.iter().map(|(_, new)| *new).collect();

    let mut unmatched: FxHashMap<_, _> =
        candidates.iter().map(|&new| (borrowed_id(new), new)).collect();
    let with_same_id: Vec<_> =
        displaced.iter().map(|(old, _)| unmatched.remove(&borrowed_id(old))).collect();

    // Each list is in reverse order, so that `pop` gives its first object.
    let mut retyped = FxHashMap::<_, Vec<&CheckedObject>>::default();
    for new in candidates.into_iter().rev() {
        if unmatched.contains_key(&borrowed_id(new)) {
            retyped.entry(id_across_types(new)).or_default().push(new);
        }
    }

    for ((old, new), same) in displaced.into_iter().zip(with_same_id) {
        *new = match same {
            Some(same) => same,
            None => retyped.get_mut(&id_across_types(old))?.pop()?,
        };
    }
    Some(pairs)
}

/// The parts of the object's `ObjectId`, without a copy of the address.
pub(super) fn borrowed_id(object: &CheckedObject) -> (&Address, usize) {
    (object.address(), object.desired.index)
}

/// Resources of several types may share a name, so the kind takes the place of the type.
fn id_across_types(object: &CheckedObject) -> (Address, usize, Option<&SmolStr>) {
    (without_type(object.address()), object.desired.index, object.gvk().map(|gvk| &gvk.kind))
}

fn without_type(address: &Address) -> Address {
    Address { resource_type: SmolStr::default(), ..address.clone() }
}

/// A finding on an object of a chart is about its release too, which is what a fix edits.
pub(super) fn is_about(finding: &Finding, object: &CheckedObject) -> bool {
    finding.address.as_ref() == Some(object.address())
        && (finding.object_index == object.desired.index || object.is_release())
}

pub(super) fn object_of<'a>(
    analysis: &'a Analysis,
    finding: &Finding,
) -> Option<&'a CheckedObject> {
    analysis.objects_at(finding.address.as_ref()?).find(|object| is_about(finding, object))
}

/// The reported findings, and those that were merged into them or silenced.
pub(super) fn all_findings(analysis: &Analysis) -> impl Iterator<Item = &Finding> {
    analysis.findings.iter().chain(analysis.objects.iter().flat_map(|object| &object.findings))
}

/// The reported errors and warnings whose like was not there before the fix.
pub(super) fn new_errors_and_warnings<'a>(
    before: &'a Analysis,
    after: &'a Analysis,
) -> Vec<&'a Finding> {
    let [replaced, mut new] = after.findings.unshared_items(&before.findings);
    new.retain(|finding| finding.severity >= Severity::Warning && !is_on_rendered_object(finding));

    // A finding that was there before is most likely in the same file, so the search starts there.
    let mut unknown: FxHashSet<_> = new.iter().copied().map(FindingKey::of).collect();
    for old in replaced.into_iter().chain(all_findings(before)) {
        if unknown.is_empty() {
            break;
        }
        unknown.remove(&FindingKey::of(old));
    }
    new.retain(|finding| unknown.contains(&FindingKey::of(finding)));
    new
}

/// No analysis of a fix shows whether such a finding comes or goes, since that takes a render.
pub(super) fn is_on_rendered_object(finding: &Finding) -> bool {
    finding.object_index > 0
        && finding.address.as_ref().is_some_and(kubetf_provider::yields_many_objects)
}

pub(super) fn adds_evaluation_errors(before: &Analysis, after: &Analysis) -> bool {
    after.input.evaluation.errors.len() > before.input.evaluation.errors.len()
}

/// Identifies a finding across a change of the resource's type, and across list items that shift.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct FindingKey<'a> {
    code: Code,
    address: Option<Address>,
    object_index: usize,
    field_names: Vec<&'a str>,
}

impl FindingKey<'_> {
    pub fn of(finding: &Finding) -> FindingKey<'_> {
        FindingKey {
            code: finding.code,
            address: finding.address.as_ref().map(without_type),
            object_index: finding.object_index,
            field_names: field_names(finding),
        }
    }
}

/// The path of the finding's field, without the indexes.
pub(super) fn field_names(finding: &Finding) -> Vec<&str> {
    let Some(path) = &finding.path else { return Vec::new() };
    path.0.iter().filter_map(Step::as_key).collect()
}
