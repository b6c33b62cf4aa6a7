//! Which fields of the built-in Go types lose a zero value. The published schemas do not say.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::schema::Schema;

/// For each type, its `omitempty` fields that are not pointers, separated by spaces.
/// `scripts/list-omitted-fields` writes the file.
static OMITTED_FIELDS: LazyLock<FxHashMap<&str, &str>> = LazyLock::new(|| {
    include_str!("../data/omitted.txt").lines().filter_map(|line| line.split_once(' ')).collect()
});

/// Whether the server drops `""`, `0` or `false` in this field, or replaces it with a default.
pub(crate) fn omits_zero(owner: &Schema, field: &str) -> bool {
    is_unlisted_case(owner, field)
        || OMITTED_FIELDS
            .get(owner.name.as_str())
            .is_some_and(|fields| fields.split(' ').any(|name| name == field))
}

/// These fields lose a zero value too, although the generated list does not have them.
fn is_unlisted_case(owner: &Schema, field: &str) -> bool {
    match (owner.short_name(), field) {
        ("ServicePort", "targetPort")
        | ("RoleRef", "apiGroup")
        | ("PodFailurePolicyOnPodConditionsPattern", "status")
        | ("APIServiceSpec", "group" | "insecureSkipTLSVerify") => true,
        // This is the name of an inlined LocalObjectReference, as in a `secretKeyRef`.
        (_, "name") => {
            owner.name.starts_with("io.k8s.api.core.")
                && owner.property("optional").is_some()
                && !owner.is_required(field)
        }
        _ => false,
    }
}
