//! The typed resources. None is understood yet.

use std::sync::Arc;

use kubetf_hcl::evaluation::Provider;
use kubetf_hcl::{Instance, Value};
use kubetf_kubernetes::{Kind, LiveObject, ObjectRef};
use smol_str::SmolStr;

use crate::desired::{Desired, Family, Prepared};
use crate::forecast::Forecast;
use crate::state::Recorded;

pub fn handles(_: &str) -> bool {
    false
}
pub fn is_partial(_: &str) -> bool {
    false
}
pub fn adopts(_: &str) -> bool {
    false
}
pub fn successor(_: &str) -> Option<&'static str> {
    None
}
pub fn state_fault(_: &str, _: &Recorded) -> Option<String> {
    None
}
pub(crate) fn desire(instance: &Arc<Instance>, _: Option<(u32, u32)>) -> Desired {
    let (gvk, written) = (Err("typed resources are not read".into()), instance.body.clone());
    Desired { instance: instance.clone(), family: Family::Typed, gvk, written, faults: Vec::new() }
}
pub(crate) fn prepare(_: &Desired, _: Option<&Kind>) -> Prepared {
    Prepared { object: Default::default(), faults: Vec::new() }
}
pub(crate) fn forecast(
    _: &Desired,
    _: &Prepared,
    _: Option<&Kind>,
    _: Option<&Recorded>,
    _: &LiveObject,
    _: Option<&Provider>,
) -> Forecast {
    Forecast::default()
}
pub(crate) fn field_manager(_: &Desired) -> SmolStr {
    "HashiCorp".into()
}
pub(crate) fn recorded_object(_: &str, _: &Recorded) -> Option<(ObjectRef, Option<SmolStr>)> {
    None
}
pub(crate) fn import_id(_: &Desired, _: &ObjectRef) -> Option<String> {
    None
}
pub(crate) fn reference(instance: &Instance, _: Option<&Recorded>) -> Value {
    instance.body.clone()
}
