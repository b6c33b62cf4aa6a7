//! What the kind's schema and the server's rules refuse.

use crate::finding::Finding;
use crate::object::Object;

pub(super) fn check(_object: &Object, _findings: &mut [Finding]) {}
