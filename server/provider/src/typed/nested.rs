//! Reads the nested blocks of one type from a resource's body, its state or its object.

use kubetf_hcl::value::ListKind;
use kubetf_hcl::{Data, Value};
use kubetf_kubernetes::Json;

/// Returns the blocks that a member of a body holds, or `None` if it is an argument. The kind is
/// [`ListKind::OpenBlocks`] if a `dynamic` block may add more.
pub(super) fn as_blocks(value: &Value) -> Option<(ListKind, &[Value])> {
    match &value.data {
        Data::List(list) if matches!(list.kind, ListKind::Blocks | ListKind::OpenBlocks) => {
            Some((list.kind, &list.items))
        }
        _ => None,
    }
}

/// Returns the items of a list. An object stands for a list of one.
pub(super) fn items_of(value: Option<&Json>) -> &[Json] {
    match value {
        Some(object @ Json::Map(_)) => std::slice::from_ref(object),
        Some(list) => list.items(),
        None => &[],
    }
}
