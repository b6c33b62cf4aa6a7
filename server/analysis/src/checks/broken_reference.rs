//! Reports `broken-reference` where a name, a key, a port or a selector leads somewhere today, and
//! will not after the next apply of this unit or of another in the same cluster.

mod edits;
mod selectors;
#[cfg(test)]
mod tests;

use kubetf_finding::{Action, Code, Finding, ProposedFix, Skip};
use kubetf_kubernetes::references::{Need, Part, Reference, local_references};
use kubetf_kubernetes::{FieldPath, Json, ObjectRef};

use crate::check::CheckContext;
use crate::neighbours::{Neighbour, Topic};
use crate::object::Object;
use crate::targets::Target;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) {
    // An upgrade that is not rendered may well change the references too.
    let is_outdated = object.desired.rendered().is_some_and(|rendered| rendered.is_outdated);
    if !object.instance().existence_known || is_outdated {
        return;
    }
    let names = object.references.iter().filter_map(|name| of_name(cx, object, name));
    let selections = object.selections.iter().flat_map(|it| selectors::check(cx, object, it));
    let mut findings: Vec<_> = names.chain(selections).chain(of_own_ports(object)).collect();
    for edited in edits::check(cx, object) {
        if findings.iter().all(|other| other.path != edited.path) {
            findings.push(edited);
        }
    }
    for finding in findings {
        if !finding.path.as_ref().is_some_and(|path| is_overridden(object, path)) {
            cx.report(finding);
        }
    }
}

/// Whether the object keeps another value than the configured one, as under `ignore_changes`.
fn is_overridden(object: &Object, path: &FieldPath) -> bool {
    object.desired.leaves_to_cluster(path)
        && object
            .body_before_apply()
            .is_some_and(|before| before.at(path) != object.prepared.object.at(path))
}

/// The target whose change breaks a reference.
#[derive(Clone, Copy)]
struct Cause<'a> {
    target: &'a Target,
    /// This is set if the target belongs to another unit.
    neighbour: Option<&'a Neighbour>,
}

impl<'a> Cause<'a> {
    /// Finds the first of the unit's own targets that fits.
    fn among(
        cx: &CheckContext<'_>,
        object: &Object,
        targets: &[&'a Target],
        fits: impl Fn(&Target) -> bool,
    ) -> Option<Cause<'a>> {
        let fitting = targets.iter().filter(|target| fits(target));
        let target = fitting
            .filter(|target| cx.shares_cluster(object, target))
            .min_by_key(|target| (&target.address, &target.object_ref))?;
        Some(Cause { target, neighbour: None })
    }

    fn of_neighbour(neighbour: &'a Neighbour) -> Option<Cause<'a>> {
        Some(Cause { target: neighbour.target()?, neighbour: Some(neighbour) })
    }

    /// Makes a finding whose message is the apply, followed by `predicate`.
    fn finding(
        &self,
        cx: &CheckContext<'_>,
        object: &Object,
        path: &FieldPath,
        predicate: &str,
    ) -> Finding {
        let Some(neighbour) = self.neighbour else {
            let mut finding = broken(object, path, format!("apply {predicate}"));
            let header = self.resource(cx, object).map(Object::header);
            let header = header.filter(|header| !header.is_nowhere());
            finding.related.extend(header.map(|header| (header, "the change is here".to_owned())));
            return finding;
        };
        let message = format!("the next apply of {} {predicate}", neighbour.unit);
        neighbour.relate(broken(object, path, message))
    }

    fn resource<'c>(&self, cx: &CheckContext<'c>, object: &Object) -> Option<&'c Object> {
        let mut name = self.target.object_ref.clone()?;
        name.name = self.target.new_name.clone().unwrap_or(name.name);
        cx.creator_of(&name, object)
    }
}

fn of_name(cx: &CheckContext<'_>, object: &Object, reference: &Reference) -> Option<Finding> {
    let name = object.target_of(reference)?;
    let part = reference.part.as_ref().filter(|(path, _)| !object.desired.is_sensitive(path));
    let own = cx.targets_named(&name, object);
    let is_created = own.iter().any(|target| target.is_created());
    let has_part = |target: &Target| part.is_none_or(|(_, part)| target.may_have(part));
    if is_created && own.iter().any(|target| has_part(target)) {
        return None;
    }

    let provider = &object.instance().provider;
    let is_cause = |target: &Target| match (&target.after, part) {
        (None, _) => !is_created,
        (Some(_), Some((_, part))) => target.had(part) && !target.may_have(part),
        (Some(_), None) => false,
    };
    let cause = match Cause::among(cx, object, &own, is_cause) {
        Some(cause) => cause,
        None if is_created => return None,
        None => Cause::of_neighbour(cx.neighbour(provider, Topic::change(&name))?)
            .filter(|cause| is_cause(cause.target))?,
    };
    if cause.target.after.is_some() {
        let is_supplied = own.iter().any(|target| has_part(target));
        let (path, part) = part.filter(|_| !is_supplied)?;
        let is_renamed = cause.target.replacement_of(part).is_some();
        return (is_renamed || reference.need != Need::Optional)
            .then(|| lost_part(cx, object, path, part, cause));
    }

    let is_made_elsewhere = cx.may_be_created(&name)
        || cx.may_be_produced(&name)
        || cx.neighbour(provider, Topic::creator(&name)).is_some();
    if is_made_elsewhere {
        return None;
    }
    lost_object(cx, object, reference, &name, cause)
}

fn lost_object(
    cx: &CheckContext<'_>,
    object: &Object,
    reference: &Reference,
    name: &ObjectRef,
    cause: Cause<'_>,
) -> Option<Finding> {
    let path = &reference.path;
    if let Some(new_name) = &cause.target.new_name {
        if cause.target.is_sensitive {
            let predicate = format!("renames {name}, and this still has the old name");
            return Some(cause.finding(cx, object, path, &predicate));
        }
        let predicate =
            format!("renames {name} to \"{new_name}\", and this still has the old name");
        let fix = update_fix(path, new_name.as_str().into());
        return Some(cause.finding(cx, object, path, &predicate).with_fix(fix));
    }

    if reference.need == Need::Optional {
        return None;
    }
    if let Some(release) = cx.opaque_installer().filter(|_| !cx.has_non_helm_installer()) {
        let reason =
            format!("apply deletes {name}, which is still used, unless {release} makes it");
        cx.skip(Skip::of_checks(reason));
        return None;
    }
    let fix = cx.nearest_name(name).map(|nearest| update_fix(path, nearest.as_str().into()));
    let predicate = format!("deletes {name}, which this still uses");
    Some(cause.finding(cx, object, path, &predicate).with_fixes(fix))
}

fn lost_part(
    cx: &CheckContext<'_>,
    object: &Object,
    path: &FieldPath,
    part: &Part,
    cause: Cause<'_>,
) -> Finding {
    let label = cause.target.label();
    let Some(new) = cause.target.replacement_of(part).filter(|_| !cause.target.is_sensitive) else {
        let predicate = format!("removes the {part} from {label}, and this still uses it");
        return cause.finding(cx, object, path, &predicate);
    };
    let new = new.to_json();
    let predicate =
        format!("changes the {part} of {label} to {new}, and this still has the old one");
    cause.finding(cx, object, path, &predicate).with_fix(update_fix(path, new))
}

/// A probe whose port has no such name never succeeds.
fn of_own_ports(object: &Object) -> Vec<Finding> {
    let (Some(own), Some(gvk)) = (object.targets.first(), object.gvk()) else { return Vec::new() };
    if !own.is_changed() || own.is_sensitive {
        return Vec::new();
    }
    let mut findings = Vec::new();
    for reference in local_references(gvk, &object.prepared.object) {
        let (path, part) = (&reference.path, &reference.part);
        if !reference.may_resolve() && own.had(part) && !object.desired.is_sensitive(path) {
            let message = format!("apply removes the container's {part}, and this still uses it");
            let fix = own.replacement_of(part).map(|new| update_fix(path, new.to_json()));
            findings.push(broken(object, path, message).with_fixes(fix));
        }
    }
    findings
}

fn broken(object: &Object, path: &FieldPath, message: String) -> Finding {
    object.finding_at(Code::BrokenReference, path, message)
}

fn update_fix(path: &FieldPath, value: Json) -> ProposedFix {
    let title = format!("Update the reference to {value}");
    ProposedFix::new(title, Action::set_field(path.clone(), value))
}
