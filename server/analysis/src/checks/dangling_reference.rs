//! Reports `dangling-reference` where a field names an object, or a part of one, that is neither
//! live nor created by the configuration. If another unit creates it, the message says so.

mod partial;
mod selectors;
#[cfg(test)]
mod tests;

use kubetf_finding::{Action, Code, Finding, ProposedFix};
use kubetf_kubernetes::references::{
    Need, Outline, Part, Reference, confusable_kind, local_references,
};
use kubetf_kubernetes::snapshot::Unobserved;
use kubetf_kubernetes::{FieldPath, Live, ObjectRef};

use crate::check::CheckContext;
use crate::neighbours::{Neighbour, Topic};
use crate::object::Object;
use crate::targets::{Target, nearest_part};

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) {
    if object.instance().existence_known {
        for finding in find(cx, object) {
            cx.report(finding);
        }
    }
}

pub(super) fn find(cx: &CheckContext<'_>, object: &Object) -> Vec<Finding> {
    let mut findings = Vec::new();
    if object.is_whole() {
        findings.extend(missing_own_ports(object));
    } else if let Some(whole) = &object.object_ref {
        findings.extend(partial::missing_whole(cx, object, whole));
        findings.extend(partial::missing_container(cx, object, whole));
    }
    for reference in object.references.iter().filter(|it| it.need == Need::Required) {
        if let Some(name) = object.target_of(reference) {
            findings.extend(Search { cx, object, reference, name }.run());
        }
    }
    for selection in object.selections.iter().filter(|it| it.need == Need::Required) {
        findings.extend(selectors::check(cx, object, selection));
    }
    findings
}

/// Follows one reference to the object `name`.
struct Search<'a, 'c> {
    cx: &'a CheckContext<'c>,
    object: &'a Object,
    reference: &'a Reference,
    name: ObjectRef,
}

impl<'c> Search<'_, 'c> {
    fn run(&self) -> Option<Finding> {
        let Search { cx, object, name, .. } = self;
        let own = cx.targets_named(name, object);
        if own.iter().any(|target| target.is_created()) {
            return self.missing_part(&own);
        }
        let part = self.reference.part.as_ref();
        let is_added = part.is_some_and(|(_, part)| own.iter().any(|it| it.may_have(part)));
        if is_added || cx.may_be_created(name) || cx.may_be_produced(name) {
            return None;
        }
        match cx.live_target(name, object) {
            Live::Present(live) => self.missing_live_part(&Outline::of(&name.gvk, &live.body)),
            Live::Absent => self.absent(),
            Live::Unobserved(Unobserved::Pending) => None,
            Live::Unobserved(_) => self.unobserved(),
        }
    }

    fn absent(&self) -> Option<Finding> {
        let name = &self.name;
        if let Some(creator) = self.creator() {
            return self.missing_part_in(creator).or_else(|| {
                let message = format!("{name} is not in the cluster yet");
                Some(creator.must_be_applied_first(self.finding(message, None)))
            });
        }
        if let Some(finding) = self.wrong_kind() {
            return Some(finding);
        }
        if self.cx.opaque_installer().is_some() {
            return None;
        }
        let message = format!("{name} is neither in the cluster nor created here");
        Some(self.finding(message, self.cx.nearest_name(name).as_deref()))
    }

    /// Without the cluster, only a near miss shows that the object is not someone else's.
    fn unobserved(&self) -> Option<Finding> {
        let near_miss = self.wrong_kind().or_else(|| {
            let meant = self.cx.mistyped_name(&self.name)?;
            Some(self.finding(format!("{} is not created here", self.name), Some(meant)))
        });
        // Asking for a creator can cost a second analysis.
        if near_miss.is_none() && self.reference.part.is_none() {
            return None;
        }
        self.creator().map_or(near_miss, |creator| self.missing_part_in(creator))
    }

    fn wrong_kind(&self) -> Option<Finding> {
        let (gvk, is_namespaced) = confusable_kind(&self.name.gvk)?;
        let own_namespace = self.object.targets.first()?.namespace.clone();
        let namespace = own_namespace.filter(|_| is_namespaced);
        let other = ObjectRef { gvk, namespace, name: self.name.name.clone() };
        self.cx.targets_named(&other, self.object).iter().find(|target| target.is_created())?;
        Some(self.finding(format!("{} is not created here, but {other} is", self.name), None))
    }

    /// The next apply of another unit may add the key or the port.
    fn missing_live_part(&self, live: &Outline) -> Option<Finding> {
        let (path, part) = self.reference.part.as_ref()?;
        let missing = missing_part(self.object, path, part, &self.name.to_string(), &[live], true)?;
        let Some(creator) = self.creator() else { return Some(missing) };
        if !creator.target().is_some_and(|target| target.may_have(part)) {
            return Some(creator.relate(missing));
        }
        let message = format!("{} has no {part} yet", self.name);
        Some(creator.must_be_applied_first(finding(self.object, path, message, None)))
    }

    /// Looks for the part in the object as another unit configures it.
    fn missing_part_in(&self, creator: &Neighbour) -> Option<Finding> {
        Some(creator.relate(self.missing_part(&[creator.target()?])?))
    }

    fn missing_part(&self, targets: &[&Target]) -> Option<Finding> {
        let (path, part) = self.reference.part.as_ref()?;
        missing_part_of(self.object, path, part, &self.name.to_string(), targets)
    }

    fn creator(&self) -> Option<&'c Neighbour> {
        self.cx.neighbour(&self.object.instance().provider, Topic::creator(&self.name))
    }

    fn finding(&self, message: String, nearest: Option<&str>) -> Finding {
        finding(self.object, &self.reference.path, message, nearest)
    }
}

fn missing_part_of(
    object: &Object,
    path: &FieldPath,
    part: &Part,
    owner: &str,
    targets: &[&Target],
) -> Option<Finding> {
    let outlines: Vec<_> = targets.iter().filter_map(|target| target.after.as_ref()).collect();
    let may_suggest = targets.iter().all(|target| !target.is_sensitive);
    missing_part(object, path, part, owner, &outlines, may_suggest)
}

/// Gives a finding if none of the outlines has the part. `owner` is the subject of its message.
fn missing_part(
    object: &Object,
    path: &FieldPath,
    part: &Part,
    owner: &str,
    outlines: &[&Outline],
    may_suggest: bool,
) -> Option<Finding> {
    let parts = outlines.iter().flat_map(|outline| &outline.parts);
    // A controller fills in a Secret that has no keys at all.
    let is_filled_in = matches!(part, Part::Key(_)) && parts.clone().next().is_none();
    if outlines.iter().any(|outline| outline.may_have(part))
        || is_filled_in
        || object.desired.is_sensitive(path)
    {
        return None;
    }
    let nearest = nearest_part(part, parts).filter(|_| may_suggest).and_then(Part::name);
    Some(finding(object, path, format!("{owner} has no {part}"), nearest.map(|it| it.as_str())))
}

/// The API server checks the names of volumes itself, but not those of ports.
fn missing_own_ports(object: &Object) -> Vec<Finding> {
    let (Some(own), Some(gvk)) = (object.targets.first(), object.gvk()) else { return Vec::new() };
    if own.selectable().is_none() {
        return Vec::new();
    }
    let mut findings = Vec::new();
    for reference in local_references(gvk, &object.prepared.object) {
        if matches!(reference.part, Part::PortName(_)) && !reference.may_resolve() {
            let parts = reference.candidates.into_iter().map(|(_, part)| part).collect();
            let ports = Outline { parts, has_all_parts: true, labels: None };
            let (path, part) = (&reference.path, &reference.part);
            let may_suggest = !own.is_sensitive;
            findings.extend(missing_part(
                object,
                path,
                part,
                "the container",
                &[&ports],
                may_suggest,
            ));
        }
    }
    findings
}

fn finding(object: &Object, path: &FieldPath, message: String, nearest: Option<&str>) -> Finding {
    with_suggestion(object, Code::DanglingReference, path, message, nearest)
}

/// A finding on a name, with a fix that takes the nearest name if there is one.
pub(super) fn with_suggestion(
    object: &Object,
    code: Code,
    path: &FieldPath,
    message: String,
    nearest: Option<&str>,
) -> Finding {
    let Some(name) = nearest else { return object.finding_at(code, path, message) };
    let action = Action::set_field(path.clone(), name);
    let fix = ProposedFix::new(format!("Change to \"{name}\""), action);
    object.finding_at(code, path, format!("{message}; did you mean \"{name}\"?")).with_fix(fix)
}
