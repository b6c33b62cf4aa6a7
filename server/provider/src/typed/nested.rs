//! Reads the nested blocks of one type from a resource's body, its state or its object.

use kubetf_hcl::value::ListKind;
use kubetf_hcl::{Data, Value};

/// Returns the blocks that a member of a body holds, or `None` if it is an argument. The kind is
/// [`ListKind::Open`] if a `dynamic` block may add more.
pub(super) fn as_blocks(value: &Value) -> Option<(ListKind, &[Value])> {
    match &value.data {
        Data::List(list) if value.is_block_list() => Some((list.kind, &list.items)),
        _ => None,
    }
}
