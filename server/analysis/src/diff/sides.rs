//! Writes a live object and what apply would make of it as two YAML texts, for an editor to show
//! side by side.

use kubetf_kubernetes::{FieldPath, Json, Live, LiveObject};
use kubetf_provider::planned_change::{FieldDiff, PlannedChange};
use kubetf_provider::secrets::{LAST_APPLIED, MASK};

use super::live::why_not_compared;
use crate::CheckedObject;
use crate::render::to_yaml;

/// These take the place of a secret that differs, which one mask on both sides would hide.
const DIFFERING_MASKS: [&str; 2] = ["(sensitive, live value)", "(sensitive, another value)"];

/// The texts differ only where the objects do. If there is no live object to show, its side is a
/// comment that says why.
pub fn live_and_desired_yaml(object: &CheckedObject) -> (String, String) {
    if let (Some(live), Some(diffs)) = (object.live_object(), object.diffs()) {
        return compared(object, live, diffs);
    }
    let desired = to_yaml(&object.masked_desired());
    let note = match &object.live {
        Live::Absent if object.was_applied() => "It has been deleted from the cluster.".to_owned(),
        Live::Absent => "It is not in the cluster yet.".to_owned(),
        Live::Present(_) => {
            format!("NOT COMPARED: {}.\nThe object exists.", why_not_compared(object))
        }
        Live::Unobserved(_) => {
            format!("NOT COMPARED: {}.\nThe object may well exist.", why_not_compared(object))
        }
    };
    (note.lines().map(|line| format!("# {line}\n")).collect(), desired)
}

fn compared(object: &CheckedObject, live: &LiveObject, diffs: Vec<FieldDiff>) -> (String, String) {
    let mut change = PlannedChange { diffs, request: None };
    let applied = change.applied_to(&live.body);

    let mut before = object.redacted(&live.body);
    for diff in &mut change.diffs {
        if diff.live.is_some() && object.hides_live(diff) {
            before = before.with_field(&diff.live_path.0, Some(MASK.into()));
        }
        // A field that is sensitive now is masked below, key by key.
        if object.hides_desired(diff) && !object.desired.is_sensitive(&diff.path) {
            diff.desired = Some(MASK.into());
        }
    }
    let mut sides = [&before, &change.applied_to(&before)].map(|side| shown(object, side));

    let mut hidden = Vec::new();
    find_hidden_differences(
        [&live.body, &applied],
        sides.each_ref(),
        FieldPath::default(),
        &mut hidden,
    );
    for (side, mask) in sides.iter_mut().zip(DIFFERING_MASKS) {
        for path in &hidden {
            *side = side.with_field(&path.0, Some(mask.into()));
        }
    }
    sides.each_ref().map(to_yaml).into()
}

/// Leaves out secrets, and the fields that would only distract.
fn shown(object: &CheckedObject, body: &Json) -> Json {
    let mut body = object.masked(body);
    for path in [
        FieldPath::from_dotted("metadata.managedFields"),
        FieldPath::from_dotted("status"),
        FieldPath::from_dotted("metadata.annotations").key(LAST_APPLIED),
    ] {
        body = body.with_field(&path.0, None);
    }
    body
}

/// Finds the paths at which the `real` objects differ, and the `shown` ones have the same text.
fn find_hidden_differences(
    real: [&Json; 2],
    shown: [&Json; 2],
    path: FieldPath,
    found: &mut Vec<FieldPath>,
) {
    if real[0] == real[1] {
        return;
    }
    if shown[0].as_str().is_some() {
        if shown[0] == shown[1] && real[1].is_known() {
            found.push(path);
        }
        return;
    }
    let keys = shown[0].entries().iter().map(|(key, _)| path.key(key.clone()));
    let items = (0..shown[0].items().len()).map(|index| path.index(index));
    for inner in keys.chain(items) {
        let step = &inner.0[path.0.len()];
        if let ([Some(a), Some(b)], [Some(c), Some(d)]) =
            (real.map(|side| side.child(step)), shown.map(|side| side.child(step)))
        {
            find_hidden_differences([a, b], [c, d], inner, found);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture::Fixture;
    use crate::fixture::samples::{changed_data, namespace_block, namespaces};

    fn sides(text: &str) -> (String, String) {
        live_and_desired_yaml(&Fixture::new(text).analyse().objects[0])
    }

    #[test]
    fn the_keys_of_a_secret_that_differ_are_marked() {
        let text = changed_data(
            "Secret",
            r#"data = { a = "b2xk", b = "c2FtZQ==" }"#,
            "{a: bmV3, b: c2FtZQ==}",
        );
        let (live, desired) = sides(&text);
        assert!(live.contains("a: (sensitive, live value)\n  b: (sensitive)\n"), "{live}");
        assert!(desired.contains("a: (sensitive, another value)\n  b: (sensitive)\n"), "{desired}");
    }

    #[test]
    fn an_object_that_is_not_seen_does_not_look_deleted() {
        let block = namespace_block("a", "shop", "", "");
        let live_side = |cluster: &str| sides(&format!("{block}{cluster}")).0;
        assert_eq!(
            live_side(&namespaces(&[], &[("kubernetes_manifest.a", "shop")])),
            "# It has been deleted from the cluster.\n"
        );
        assert_eq!(live_side(&namespaces(&[], &[])), "# It is not in the cluster yet.\n");
        assert_eq!(
            live_side(""),
            "# NOT COMPARED: the cluster is not seen.\n# The object may well exist.\n"
        );
    }
}
