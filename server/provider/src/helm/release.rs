//! One `helm_release` with its state, its installed release, its chart and its render: what the
//! next apply does to it, and which objects it then has.

mod chart_use;
mod local_edits;
mod objects;
mod status;

use std::fmt;
use std::sync::{Arc, OnceLock};

use kubetf_chart::Inputs;
use kubetf_chart::manifest::ManifestObject;
use kubetf_chart::requests::{
    Capabilities, ChartLookup, Render, RenderInput, RenderOutcome, RenderRequest,
};
use kubetf_chart::storage::StoredRelease;
use kubetf_chart::values::schema::{self, Validation};
use kubetf_chart::values::{coalesce, with_defaults};
use kubetf_conversion::{descendant, to_json};
use kubetf_hcl::{ByAddress, Instance, Value};
use kubetf_kubernetes::snapshot::Unobserved;
use kubetf_kubernetes::{FieldPath, Json, ObjectRef};

pub use self::chart_use::ChartUse;
pub use self::local_edits::ChartEdit;
pub use self::status::Blocker;
use super::live::Installed;
use super::secrets::{self, ReleaseSecrets};
use super::update::{self, changed_paths};
use super::values::Values;
use super::{ReleaseConfig, release_ref};
use crate::arguments;
use crate::desired::DesiredObject;
use crate::secrets::Secrets;
use crate::state::InstanceState;

/// Everything that a [`Release`] is worked out from.
#[derive(Clone, PartialEq)]
pub struct ReleaseInputs {
    pub desired: ByAddress<DesiredObject>,
    pub state: ReleaseState,
    pub installed: Installed,
    /// The release that the state has at this address, if its name or its namespace is another.
    pub former: Option<Installed>,
    /// This is `None` if the arguments that name the chart are not known.
    pub chart: Option<ChartLookup>,
    /// This is `None` while the cluster has yet to say what it serves.
    pub capabilities: Option<ByAddress<Capabilities>>,
    /// The last render of the release, which may be for other values, or why there will be none.
    pub render: Result<Option<ByAddress<Render>>, Arc<str>>,
}

#[derive(Clone, PartialEq)]
pub enum ReleaseState {
    Unknown,
    NotInState { is_imported: bool },
    InState(ByAddress<InstanceState>),
}

/// What the next apply does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Nothing,
    /// This includes a replacement, which uninstalls first.
    Install,
    Upgrade,
    /// An upgrade depends on something that is not known.
    MayUpgrade,
}

/// What is known of the objects that the release's chart and values would give.
pub enum NextRelease {
    /// They are those of the installed release, so no render is needed.
    AsInstalled,
    Rendered(Vec<Arc<ManifestObject>>),
    /// Helm refuses to render. The message may quote a secret.
    Refused(String),
    /// The render is under way. The objects are those of the last one, if it gave any.
    Pending(Option<Vec<Arc<ManifestObject>>>),
    /// There is no render. The text says why, and how to mend that.
    Skipped(String),
}

pub struct Release {
    pub inputs: ReleaseInputs,
    /// This is `None` while the name or the namespace is unknown.
    pub name: Option<ObjectRef>,
    pub operation: Operation,
    pub chart: ChartUse,
    /// The values that the next install or upgrade gives the chart.
    pub values: Json,
    /// What the chart's schema says of them.
    pub validation: Validation,
    pub next: NextRelease,
    pub request: Option<Arc<RenderRequest>>,
    /// The arguments, with the state's values under `ignore_changes`.
    planned: Value,
    applied_values: Option<Values>,
    secrets: Arc<ReleaseSecrets>,
    changed_values: OnceLock<Vec<FieldPath>>,
}

impl Release {
    pub fn new(inputs: ReleaseInputs) -> Release {
        let desired = inputs.desired.clone();
        let state = inputs.state.instance();
        let planned = update::planned_body(&desired.instance, state).into_owned();
        let applied_values = state.map(update::applied_values);
        let mut release = Release {
            name: Release::name_of(&desired, state),
            operation: Operation::Nothing,
            chart: ChartUse::Unavailable(String::new()),
            values: Json::Null,
            validation: Validation::default(),
            next: NextRelease::AsInstalled,
            request: None,
            planned,
            applied_values,
            secrets: Arc::default(),
            changed_values: OnceLock::new(),
            inputs,
        };

        release.operation = release.find_operation();
        release.chart = release.find_chart();
        release.secrets = Arc::new(ReleaseSecrets::of(
            &release.config().values,
            release.inputs.state.instance().zip(release.applied_values.as_ref()),
            release.inputs.installed.current().map(|stored| &stored.values),
            release.chart.any().map(AsRef::as_ref),
        ));
        let integers = release.find_values();
        if let Some(chart) = release.chart.exact().filter(|chart| schema::exists(chart)) {
            release.validation = schema::validate(chart, &with_defaults(chart, &release.values));
        }
        release.next = release.find_next(integers);
        release
    }

    /// Returns the release that the resource names, after `ignore_changes`.
    pub fn name_of(desired: &DesiredObject, state: Option<&InstanceState>) -> Option<ObjectRef> {
        let [name, namespace] = ["name", "namespace"].map(|key| {
            let path = FieldPath::from_dotted("metadata").key(key);
            match state.and_then(|state| state.string(key)) {
                Some(applied) if desired.ignores_changes(&path) => Some(applied),
                _ => descendant(&desired.written, &path)?.as_str().filter(|text| !text.is_empty()),
            }
        });
        Some(release_ref(namespace?, name?))
    }

    pub fn instance(&self) -> &Arc<Instance> {
        &self.inputs.desired.instance
    }

    pub fn config(&self) -> &ReleaseConfig {
        config_of(&self.inputs.desired)
    }

    /// Returns the revision that an upgrade starts from, unless apply uninstalls that first.
    pub fn base(&self) -> Option<&Arc<StoredRelease>> {
        self.inputs.installed.current().filter(|_| self.operation != Operation::Install)
    }

    /// Reads a boolean argument whose default is false. Returns `None` if its value is unknown.
    pub fn flag(&self, name: &str) -> Option<bool> {
        arguments::flag(&self.planned, name)
    }

    /// Lists the values that differ from those of the installed release.
    pub fn changed_values(&self) -> &[FieldPath] {
        self.changed_values.get_or_init(|| match self.base() {
            Some(base) => changed_paths(&self.values, &base.values),
            None => Vec::new(),
        })
    }

    /// Whether apply fails on the chart or on the values, before it sends any object.
    pub fn is_invalid(&self) -> bool {
        self.has_invalid_values()
            || matches!(self.chart, ChartUse::Invalid(_))
            || matches!(self.next, NextRelease::Refused(_))
    }

    fn has_invalid_values(&self) -> bool {
        self.config().values.is_invalid || !self.validation.violations.is_empty()
    }

    pub fn secrets(&self) -> &Secrets {
        &self.secrets.texts
    }

    /// Whether some part of a template may be made from a secret value.
    pub fn reads_a_secret(&self, inputs: &Inputs) -> bool {
        self.secrets.are_read_by(inputs)
    }

    /// Whether a configured or deployed value must not be shown. The path is within the values.
    pub fn hides_value(&self, path: &FieldPath, value: &Json) -> bool {
        let installed = self.inputs.installed.current().map_or(&[][..], |stored| &stored.objects);
        let objects = installed.iter().chain(self.next.objects().unwrap_or_default());
        let objects = objects.map(AsRef::as_ref);
        let hides = |value| self.secrets.hide(&self.config().values, path, value, objects.clone());
        if hides(value) || self.is_stray(path) {
            return true;
        }
        // Without all of the chart, only the installed release shows where a value ends up.
        let has_all_templates = self
            .chart
            .any()
            .is_some_and(|chart| chart.is_complete && chart.missing_dependencies().is_empty());
        let deployed = self.inputs.installed.current().and_then(|stored| stored.values.at(path));
        match deployed {
            Some(deployed) => hides(deployed),
            None => !has_all_templates && secrets::may_hold_secret(path, value),
        }
    }

    /// Whether a comma in a setting has made this key, now or at the last apply. The key's name is
    /// then a part of that setting's value.
    pub fn is_stray(&self, path: &FieldPath) -> bool {
        self.applied_values.iter().chain([&self.config().values]).any(|all| all.is_stray(path))
    }

    fn find_operation(&self) -> Operation {
        let instance = self.instance();
        let state = match (&self.inputs.state, &self.inputs.installed) {
            (_, Installed::Absent) => return Operation::Install,
            (ReleaseState::InState(state), _) => state,
            (ReleaseState::NotInState { is_imported: false }, Installed::Unobserved(_))
            | (ReleaseState::Unknown, Installed::Unobserved(_)) => return Operation::Install,
            (ReleaseState::Unknown, _) if !instance.lifecycle.ignore_changes.is_empty() => {
                return Operation::Nothing;
            }
            (ReleaseState::Unknown, _) => return Operation::MayUpgrade,
            (ReleaseState::NotInState { is_imported: false }, _)
                if self.flag("upgrade_install") == Some(false) =>
            {
                return Operation::Install;
            }
            (ReleaseState::NotInState { .. }, _) => return Operation::Upgrade,
        };

        let is_triggered =
            instance.lifecycle.replace_trigger.is_some_and(|trigger| trigger.is_certain);
        if state.tainted || is_triggered || self.inputs.former.is_some() {
            return Operation::Install;
        }
        let desired = &self.inputs.desired;
        if update::edited_argument(instance, state).is_some()
            || !update::edits(desired, state).is_empty()
            || self.why_plan_upgrades().is_some()
        {
            return Operation::Upgrade;
        }
        if update::uncompared_fields(desired).is_empty() {
            Operation::Nothing
        } else {
            Operation::MayUpgrade
        }
    }

    /// Sets `values`, and returns the integers among them. Mirrors `Update`, and `reuseValues` in
    /// Helm's `pkg/action/upgrade.go`.
    fn find_values(&mut self) -> Vec<FieldPath> {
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
        self.values = match self.base() {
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
    fn find_next(&mut self, integers: Vec<FieldPath>) -> NextRelease {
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
        let latest = self.inputs.installed.latest().filter(|_| self.base().is_some());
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
        let Some(base) = self.base() else { return false };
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

impl ReleaseState {
    pub fn instance(&self) -> Option<&InstanceState> {
        match self {
            ReleaseState::InState(state) => Some(state),
            ReleaseState::Unknown | ReleaseState::NotInState { .. } => None,
        }
    }
}

impl NextRelease {
    /// Returns the objects of the last render.
    pub fn objects(&self) -> Option<&[Arc<ManifestObject>]> {
        match self {
            NextRelease::Rendered(objects) | NextRelease::Pending(Some(objects)) => Some(objects),
            _ => None,
        }
    }
}

/// The values are left out, so that no log can show them.
impl fmt::Debug for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Release").field("operation", &self.operation).finish_non_exhaustive()
    }
}

fn config_of(desired: &DesiredObject) -> &ReleaseConfig {
    desired.release_config().expect("a release is made from a `helm_release`")
}
