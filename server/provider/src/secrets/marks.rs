//! What the state says was sensitive when a resource was last applied.

use kubetf_kubernetes::{FieldPath, Json, Step};

use crate::desired::DesiredObject;
use crate::flat_path::{flat_path, is_at_or_below};
use crate::state::InstanceState;

/// Whether the text occurs in a part of the state that was sensitive.
pub fn was_marked_sensitive(state: &InstanceState, text: &str) -> bool {
    let paths = &state.sensitive_paths;
    for name in &state.sensitive {
        let has_path = paths.iter().any(|path| path.0.first().and_then(Step::as_key) == Some(name));
        if !has_path
            && let Some(attribute) = state.attributes.get(name)
            && occurs_below(attribute, &[], text)
        {
            return true;
        }
    }
    paths.iter().any(|path| occurs_below(&state.attributes, &path.0, text))
}

/// This looks into every item of a list, since a refresh may have moved the marked one.
fn occurs_below(value: &Json, keys: &[Step], text: &str) -> bool {
    match (value, keys) {
        (Json::String(string), _) => string.contains(text),
        (Json::List(items), _) => items.iter().any(|item| occurs_below(item, keys, text)),
        (_, [Step::Key(key), rest @ ..]) => {
            value.get(key).is_some_and(|member| occurs_below(member, rest, text))
        }
        _ => value.entries().iter().any(|(_, member)| occurs_below(member, &[], text)),
    }
}

/// Whether a `kubectl_manifest` has the field in its `sensitive_fields`.
pub fn is_listed_as_sensitive(desired: &DesiredObject, path: &FieldPath) -> bool {
    desired.is_in_sensitive_fields(path)
}

/// Whether a `kubectl_manifest` had the field in its `sensitive_fields`.
pub fn was_listed_as_sensitive(state: &InstanceState, path: &FieldPath) -> bool {
    let mut fields = sensitive_fields(state).iter().filter_map(Json::as_str);
    fields.any(|field| is_at_or_below(&flat_path(path), field))
}

pub(crate) fn sensitive_fields(state: &InstanceState) -> &[Json] {
    state.attributes.get("sensitive_fields").map_or(&[], Json::items)
}
