//! Makes findings that are about an object, and puts each on the text that is responsible.

use kubetf_finding::{Action, Code, Finding, ProposedFix};
use kubetf_hcl::Span;
use kubetf_kubernetes::{FieldEdit, FieldPath, Json, Step};
use kubetf_provider::planned_change::{DiffEffect, FieldDiff};

use super::Object;

impl Object {
    /// A finding on the `resource` line.
    pub(crate) fn finding(&self, code: Code, message: impl Into<String>) -> Finding {
        self.finding_on(code, self.header(), message)
    }

    /// A finding on any span, such as one of the resource's own arguments.
    pub(crate) fn finding_on(&self, code: Code, span: Span, message: impl Into<String>) -> Finding {
        Finding {
            address: Some(self.address().clone()),
            object_index: self.desired.index,
            ..Finding::new(code, span.or(self.header()), message)
        }
    }

    /// A finding on a field's key, wherever that is written. It also points to the value's origin.
    pub(crate) fn finding_at(
        &self,
        code: Code,
        path: &FieldPath,
        message: impl Into<String>,
    ) -> Finding {
        let location = self.desired.locate(path);
        let mut finding = self.finding_on(code, location.key, message);
        finding.path = Some(path.clone());

        if let Some(null) = self.null_that_causes(code, path) {
            let name = null.0.last().and_then(Step::as_key).unwrap_or_default();
            finding.message += &format!(
                "; the provider sends `{name} = null` as `{{}}`, so leave the key out instead"
            );
        }
        let origin = location.origin;
        if location.is_exact && !origin.is_nowhere() && !location.expression.contains(origin) {
            finding.set_value_origin(origin);
        }
        finding
    }

    /// Sets one of the resource's own arguments to false.
    pub(crate) fn switch_off_fix(&self, argument: &str) -> ProposedFix {
        let action = match self.instance().body.entry(argument) {
            Some(entry) => ProposedFix::set_at(entry.key_span, Json::Bool(false)).action,
            None => ProposedFix::insert_at(self.header(), argument, Json::Bool(false)).action,
        };
        ProposedFix::new(format!("Set `{argument} = false`"), action)
    }

    /// What the provider's own rules have found, as far as it bears on the next apply.
    pub(crate) fn provider_findings(&self) -> impl Iterator<Item = &Finding> {
        let is_update = self.state.is_some() && !self.is_created();
        let of_values = self.prepared.findings.iter().filter(move |finding| {
            let Some(path) = &finding.path else { return true };
            !(is_update && self.desired.updates_with_applied_value(path))
        });
        let own = self.desired.findings.iter();
        own.filter(move |finding| {
            !(self.stays_in_place() && self.desired.is_only_for_create(finding))
        })
        .chain(of_values)
    }

    /// Completes a finding of the provider's rules, which do not know the object as a whole.
    pub(crate) fn finding_from_provider(&self, found: &Finding) -> Finding {
        let Some(path) = &found.path else {
            let finding = self.finding_on(found.code, found.span, &found.message);
            return finding.with_fixes(found.fixes.clone());
        };
        let mut finding = self.finding_at(found.code, path, &found.message);
        finding.span = found.span.or(self.header());
        finding.fixes = found.fixes.clone();
        if self.desired.is_sensitive(path) {
            // The title of a fix that sets a value shows that value.
            finding.fixes.retain(|fix| {
                !matches!(fix.action, Action::SetAt(..) | Action::EditField(_, FieldEdit::Set(_)))
            });
        }
        finding
    }

    /// Says what apply does to a field, as in "apply would remove `spec.replicas`".
    pub(crate) fn describe_change(&self, diff: &FieldDiff) -> String {
        let FieldDiff { path, live_path, .. } = diff;
        let Some(desired) = &diff.desired else {
            if diff.effect != DiffEffect::Relinquished {
                return format!("apply would remove `{live_path}`");
            }
            let manager = self.comparison().and_then(|it| it.other_manager_at(live_path));
            let manager = manager.map_or("another manager".to_owned(), |it| it.to_string());
            return format!(
                "apply would stop managing `{live_path}`; it stays, as {manager} has set it"
            );
        };
        let desired = self.show(path, desired);
        match self.show_live(diff) {
            Some(live) => format!("apply would change `{path}` from {live} to {desired}"),
            None => format!("apply would set `{path}` to {desired}"),
        }
    }

    pub(super) fn show_live(&self, diff: &FieldDiff) -> Option<String> {
        let live = diff.live.as_ref()?;
        Some(if self.hides_live(diff) { "(sensitive)".to_owned() } else { live.to_short_string() })
    }

    /// A null that the provider sends as `{}` can lack a required field, or can conflict with a
    /// sibling that excludes it.
    fn null_that_causes(&self, code: Code, path: &FieldPath) -> Option<&FieldPath> {
        if !matches!(code, Code::MissingField | Code::InvalidValue) {
            return None;
        }
        let nulls = &self.prepared.null_objects;
        if let Some(around) = nulls.iter().find(|null| path.starts_with(null)) {
            return Some(around);
        }
        if code != Code::InvalidValue || self.prepared.object.at(path)?.as_map().is_none() {
            return None;
        }
        nulls.iter().find(|null| {
            null.parent().is_some_and(|parent| parent == *path || Some(parent) == path.parent())
        })
    }
}
