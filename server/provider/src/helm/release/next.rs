//! The values of the next install or upgrade, and the render that it needs.

use std::sync::Arc;

use kubetf_chart::requests::{RenderInput, RenderOutcome, RenderRequest};
use kubetf_chart::values::coalesce;
use kubetf_conversion::to_json;
use kubetf_kubernetes::snapshot::Unobserved;
use kubetf_kubernetes::{FieldPath, Json};

use super::{NextRelease, Operation, Release, config_of};
use crate::helm::live::Installed;
use crate::helm::update;
use crate::helm::values::Values;

impl Release {
    /// Sets `values`, and returns the integers among them. Mirrors `Update`, and `reuseValues` in
    /// Helm's `pkg/action/upgrade.go`.
    pub(super) fn find_values(&mut self) -> Vec<FieldPath> {
        let kept_by_lifecycle;
        let mut values = &config_of(&self.inputs.desired).values;
        if self.inputs.state.instance().is_some()
            && !self.instance().lifecycle.ignore_changes.is_empty()
        {
            kept_by_lifecycle = Values::of(&self.planned, &mut Vec::new());
            values = &kept_by_lifecycle;
        }
        let mut sent = to_json(&values.merged);
        if self.sends_write_only_values() {
            sent = to_json(&values.with_write_only());
        }

        let reuses = self.flag("reset_values") != Some(true)
            && (self.flag("reuse_values") != Some(false)
                || sent.entries().is_empty() && sent.is_known());
        let is_unseen = matches!(self.inputs.installed, Installed::Unobserved(_))
            && self.operation != Operation::Install;
        let mut integers = values.integers.clone();
        self.values = match self.upgraded_revision() {
            Some(base)
                if self.operation == Operation::Nothing && self.keeps_other_values(&sent) =>
            {
                coalesce(&sent, &base.values)
            }
            Some(base) if reuses => coalesce(&sent, &base.values),
            None if reuses && is_unseen && self.flag("reuse_values") != Some(false) => {
                sent.as_map().map_or(Json::Unknown, |map| Json::Map(map.clone().with_open(true)))
            }
            _ => sent,
        };
        integers.retain(|path| matches!(self.values.at(path), Some(Json::Int(_))));
        integers
    }

    fn keeps_other_values(&self, values: &Json) -> bool {
        update::keeps_other_values(&self.planned, values)
    }

    /// An update sends `set_wo` only when its revision rises.
    fn sends_write_only_values(&self) -> bool {
        let revision = self.planned.get("set_wo_revision").map(to_json).unwrap_or_default();
        let applied = self.inputs.state.instance().filter(|_| self.operation != Operation::Install);
        let applied = applied.and_then(|state| state.attributes.get("set_wo_revision")?.as_int());
        revision == Json::Unknown || revision.as_int().is_some_and(|now| now > applied.unwrap_or(0))
    }

    /// Also sets `request`.
    pub(super) fn find_next(&mut self, integers: Vec<FieldPath>) -> NextRelease {
        if self.is_as_installed() {
            return NextRelease::AsInstalled;
        }
        let last = match self.inputs.render.clone() {
            Ok(last) => last,
            Err(why) => {
                return NextRelease::Skipped(self.why_unrenderable().unwrap_or(why.to_string()));
            }
        };
        let last_objects = last.as_ref().and_then(|last| match &last.outcome {
            RenderOutcome::Objects(objects) => Some(objects.clone()),
            RenderOutcome::Refused(_) | RenderOutcome::Failed(_) => None,
        });
        let is_waiting = self.inputs.installed == Installed::Unobserved(Unobserved::Pending);
        let Some(capabilities) = self.inputs.capabilities.clone().filter(|_| !is_waiting) else {
            return NextRelease::Pending(last_objects);
        };
        if let Some(why) = self.why_unrenderable() {
            return NextRelease::Skipped(why);
        }
        let (Some(chart), Some(name)) = (self.chart.exact(), &self.name) else {
            return NextRelease::Skipped("its name or its namespace is not known".into());
        };

        let is_secret =
            |path: &FieldPath| self.secrets.paths.iter().any(|secret| secret.overlaps(path));
        let (secret_integers, integers) = integers.into_iter().partition(is_secret);
        let latest = self.inputs.installed.latest();
        let latest =
            latest.filter(|latest| self.upgraded_revision().is_some() && !latest.is_stand_in());
        let request = Arc::new(RenderRequest::new(RenderInput {
            chart: chart.clone(),
            name: name.name.clone(),
            namespace: name.namespace.clone().unwrap_or_default(),
            values: self.values.clone(),
            integers,
            secret_integers,
            is_upgrade: latest.is_some(),
            revision: latest.map_or(1, |latest| latest.revision + 1),
            capabilities: capabilities.0,
        }));
        let outcome = last.as_ref().filter(|last| last.id == request.id).map(|last| &last.outcome);
        self.request = Some(request);
        match outcome {
            None => NextRelease::Pending(last_objects),
            Some(RenderOutcome::Objects(objects)) => NextRelease::Rendered(objects.clone()),
            Some(RenderOutcome::Refused(message)) => NextRelease::Refused(message.clone()),
            Some(RenderOutcome::Failed(why)) => NextRelease::Skipped(why.clone()),
        }
    }

    /// Whether a render could tell nothing that the stored manifest does not.
    fn is_as_installed(&self) -> bool {
        let Some(base) = self.upgraded_revision() else { return false };
        if !self.values.equals(&base.values) || !self.has_installed_chart_version() {
            // With no upgrade, the release stays as someone has made it by hand.
            return self.operation == Operation::Nothing;
        }
        let may_differ = self.operation == Operation::Upgrade
            && self.chart.any().is_some_and(|chart| chart.depends_on_revision());
        !may_differ && !self.may_have_local_edits()
    }

    fn why_unrenderable(&self) -> Option<String> {
        let values = &self.config().values;
        if self.has_invalid_values() {
            return Some("its values are not valid".into());
        }
        if !self.values.is_known() {
            let why = values.why_unknown().or_else(|| values.write_only.unknown_reason());
            let why =
                why.unwrap_or("the installed release, whose values it reuses, was not seen".into());
            return Some(format!("some of its values are not known: {why}"));
        }
        if self.planned.get("postrender").is_some_and(|value| {
            !value.is_null() && value.as_items().is_none_or(|blocks| !blocks.is_empty())
        }) {
            return Some("it has a `postrender` program, which kubetf does not run".into());
        }
        self.chart.why_unrenderable()
    }
}
