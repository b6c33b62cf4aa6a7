//! `duplicate-object`: two resources create one object.

use super::{Others, Tally};
use crate::finding::Code;
use crate::object::Object;

pub(super) fn check(object: &Object, others: &Others<'_>, tally: &mut Tally) {
    let Some(target) =
        object.object_ref.as_ref().filter(|_| object.is_whole() && !object.is_default_account())
    else {
        return;
    };
    let rivals = others.rivals(object, target, &mut tally.topics);
    let first = rivals.iter().find(|rival| !rival.is_default_account());
    let Some(first) = first.filter(|first| first.address() != object.address()) else { return };
    let message = format!(
        "`{}` also creates {}: one of the two would fail, or removing either would delete it",
        first.address(),
        object.label()
    );
    let mut finding = object.finding(Code::DuplicateObject, message);
    finding.related.push((first.header(), "the other resource".to_owned()));
    if object.findings.iter().any(|own| own.code == Code::UnmanagedObject) {
        tally.findings.retain(|other| {
            other.code != Code::UnmanagedObject || other.address != finding.address
        });
    }
    tally.findings.push(finding);
}
