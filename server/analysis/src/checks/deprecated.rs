//! `deprecated`: an API, a resource type or an argument on its way out.

use kubetf_kubernetes::{FieldPath, deprecation};
use kubetf_provider::{Family, typed};

use crate::finding::{Code, Finding};
use crate::input::Options;
use crate::kinds::{Resolution, Trouble};
use crate::object::Object;
use crate::proposed_fix::{Action, ProposedFix};
use crate::state_index::StateMatch;

pub(super) fn check(
    object: &Object,
    resolution: &Resolution,
    options: &Options,
) -> Option<Finding> {
    if matches!(resolution.trouble, Some(Trouble::Unserved { .. })) {
        return None;
    }
    resource_type(object, options)
        .or_else(|| api(object, resolution.minor))
        .or_else(|| wait_for(object))
}

fn resource_type(object: &Object, options: &Options) -> Option<Finding> {
    let name = &object.address().resource_type;
    let successor = typed::successor(name)
        .filter(|_| options.provider_version.is_none_or(|(major, _)| major >= 3))?;
    let message = format!(
        "{name} is deprecated in favour of {successor}; renaming the type by hand would delete the object"
    );
    Some(object.finding(Code::Deprecated, message).with_fixes([migration(successor)]))
}

fn api(object: &Object, minor: u32) -> Option<Finding> {
    let gvk = object.gvk()?;
    let api = deprecation::lookup(gvk).filter(|api| api.is_deprecated_in(minor))?;
    let end = api
        .removed_in
        .map(|minor| format!(" and is not served from 1.{minor} on"))
        .unwrap_or_default();
    let advice =
        api.replacement.map(|version| format!("use {version}")).or(api.note.map(str::to_owned));
    let advice = advice.map(|advice| format!("; {advice}")).unwrap_or_default();
    let message = format!(
        "{} {} is deprecated since Kubernetes 1.{}{end}{advice}",
        gvk.api_version(),
        gvk.kind,
        api.deprecated_in
    );
    let remedy = api
        .replacement
        .filter(|_| object.desired.family != Family::Typed)
        .map(|version| version_change(object, version));
    Some(
        object
            .finding_at(Code::Deprecated, &FieldPath::from_dotted("apiVersion"), message)
            .with_fixes(remedy),
    )
}

fn wait_for(object: &Object) -> Option<Finding> {
    let argument = object
        .instance()
        .body
        .entry("wait_for")
        .filter(|_| object.desired.family == Family::Manifest)?;
    Some(object.finding_on(
        Code::Deprecated,
        argument.key_span,
        "`wait_for` is deprecated; use a `wait` block",
    ))
}

pub(super) fn migration(successor: &str) -> ProposedFix {
    ProposedFix::new(
        format!("Migrate to {successor}, keeping the live object"),
        Action::Migrate(successor.into()),
    )
}

/// Both providers replace an object whose `apiVersion` changes.
pub(super) fn version_change(object: &Object, version: &str) -> ProposedFix {
    let harm = match object.state_match {
        StateMatch::InState(_) => " (replaces the object)",
        StateMatch::Unknown => " (replaces the object if it is applied)",
        _ => "",
    };
    let action = Action::SetField(FieldPath::from_dotted("apiVersion"), version.into());
    ProposedFix::new(format!("Change `apiVersion` to \"{version}\"{harm}"), action)
}
