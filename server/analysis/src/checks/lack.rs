//! `rejected`, where admission misses something that this apply does not bring.

use std::sync::Arc;

use super::{Tally, verdict};
use crate::finding::{Code, Finding};
use crate::object::Object;
use crate::root::Root;

pub(super) fn check(root: &Root<'_>, objects: &[Arc<Object>], tally: &mut Tally) {
    for (address, words) in std::mem::take(&mut tally.lacks) {
        let Some(object) = objects.iter().find(|object| *object.address() == address) else { continue };
        let lowered = words.to_lowercase();
        let mut others = objects.iter().filter(|other| *other.address() != address);
        if root.hidden_supplier().is_some() || others.any(|other| may_bring(other, &lowered)) {
            tally.skip(format!("no dry run of `{address}`: {words}"));
            continue;
        }
        let is_same_cause = |finding: &Finding| {
            let mut quoted = object.references.iter().filter(|reference| words.contains(reference.name.as_str()));
            finding.code == Code::DanglingReference
                && finding.address.as_ref() == Some(&address)
                && quoted.any(|reference| finding.path.as_ref() == Some(&reference.path))
        };
        tally.findings.retain(|finding| !is_same_cause(finding));
        tally.findings.push(verdict::rejected(object, &words));
    }
}

/// Whether apply writes this object, and the words may be about it. A custom resource's operator may create anything.
fn may_bring(object: &Object, words: &str) -> bool {
    let is_written = object.present().is_none() || object.forecast.as_ref().is_none_or(|it| it.request.is_some());
    let Some((kind, target)) = object.kind.as_ref().zip(object.target.as_ref()) else { return is_written };
    let mentions = |name: &str| words.contains(&name.to_lowercase());
    // The server's own admission names what it misses. A policy may give only the kind.
    let is_policy = mentions("denied");
    is_written && (kind.is_custom || mentions(&target.name) || is_policy && mentions(&kind.gvk.kind))
}
