//! The findings and proposed fixes that depend on the family.

use kubetf_finding::{Action, Finding, ProposedFix};
use kubetf_hcl::Span;
use kubetf_hcl::evaluation::Provider;
use kubetf_kubernetes::{ApiResource, FieldPath, Json, LiveObject};

use crate::desired::{DesiredObject, Family, PreparedObject};
use crate::planned_change::PlannedChange;
use crate::state::InstanceState;
use crate::{manifest, typed};

/// A dry run that the server has accepted.
pub struct AcceptedDryRun<'a> {
    pub kind: Option<&'a ApiResource>,
    pub sent: &'a Json,
    pub stored: &'a Json,
    /// This has the planned change and the live object, and is `None` if apply creates the object.
    pub update: Option<(&'a PlannedChange, &'a LiveObject)>,
    pub state: Option<&'a InstanceState>,
    pub provider: Option<&'a Provider>,
}

impl DesiredObject {
    /// Reports what the provider gets wrong only when it creates the object.
    pub fn findings_on_create(
        &self,
        prepared: &PreparedObject,
        kind: &ApiResource,
    ) -> Vec<Finding> {
        match self.family {
            Family::Manifest => manifest::check_lost_on_create(self, prepared, kind),
            Family::Kubectl
            | Family::Typed
            | Family::Partial
            | Family::Release
            | Family::Rendered => Vec::new(),
        }
    }

    /// Whether one of the object's own findings does not hold for an update in place.
    pub fn is_only_for_create(&self, finding: &Finding) -> bool {
        self.family == Family::Typed && finding.message.starts_with(typed::CRASHES_ON_CREATE)
    }

    /// Whether an update plans with the applied value of this field, and not with the written one.
    pub fn updates_with_applied_value(&self, path: &FieldPath) -> bool {
        match self.family {
            Family::Manifest => self.ignores_changes(path),
            Family::Kubectl
            | Family::Typed
            | Family::Partial
            | Family::Release
            | Family::Rendered => false,
        }
    }

    /// Reports what the server changed in a dry run, where the provider does not tolerate that.
    pub fn findings_after_dry_run(
        &self,
        prepared: &PreparedObject,
        dry_run: &AcceptedDryRun<'_>,
    ) -> Vec<Finding> {
        let AcceptedDryRun { kind, sent, stored, update, state, provider } = *dry_run;
        match self.family {
            Family::Manifest => {
                let Some(kind) = kind else { return Vec::new() };
                let findings = manifest::check_inconsistencies(self, prepared, kind, sent, stored);
                if findings.is_empty()
                    && let Some((planned, live)) = update
                    && let Some(state) = state
                {
                    let update =
                        manifest::DryRunUpdate { planned, state, live: &live.body, stored };
                    return manifest::check_side_effects(self, prepared, kind, &update);
                }
                findings
            }
            Family::Typed => match update {
                Some((planned, live)) => {
                    typed::check_undone_on_update(self, planned, &live.body, stored)
                }
                None => typed::check_rewritten_on_create(self, prepared, stored, provider),
            },
            Family::Kubectl | Family::Partial | Family::Release | Family::Rendered => Vec::new(),
        }
    }

    /// Returns the fix that leaves a field to the cluster, in the family's own way.
    pub fn ignore_fix(
        &self,
        path: &FieldPath,
        prepared: &PreparedObject,
        live: &Json,
        kind: &ApiResource,
    ) -> Option<ProposedFix> {
        match self.family {
            Family::Manifest => {
                manifest::add_computed_field_fix(path, &prepared.object, live, kind)
            }
            Family::Kubectl | Family::Typed | Family::Partial => {
                let title = format!("Ignore changes to `{path}`");
                Some(ProposedFix::new(title, Action::IgnoreChanges(path.clone())))
            }
            Family::Release | Family::Rendered => None,
        }
    }

    /// Returns why the provider cannot read the resource's entry in the state.
    pub fn state_error(&self, state: &InstanceState) -> Option<String> {
        typed::state_error(self.resource_type(), state, self.provider_version)
    }

    /// Returns the type to use in place of the resource's own, if that is deprecated.
    pub fn successor_type(&self) -> Option<&'static str> {
        typed::successor_type(self.resource_type())
    }

    /// Returns the first deprecated argument that is set, and the message about it.
    pub fn deprecated_argument(&self) -> Option<(Span, &'static str)> {
        match self.family {
            Family::Manifest => {
                let argument = self.instance.body.entry("wait_for")?;
                Some((argument.key_span, "`wait_for` is deprecated; use a `wait` block"))
            }
            Family::Kubectl
            | Family::Typed
            | Family::Partial
            | Family::Release
            | Family::Rendered => None,
        }
    }
}
