//! One `helm_release` with its state, its installed release, its chart and its render: what the
//! next apply does to it, and which objects it then has.

mod chart_use;
mod local_edits;
mod next;
mod objects;
mod secrecy;
mod status;

use std::fmt;
use std::sync::{Arc, OnceLock};

use kubetf_chart::manifest::ManifestObject;
use kubetf_chart::requests::{Capabilities, ChartLookup, Render, RenderRequest};
use kubetf_chart::storage::StoredRelease;
use kubetf_chart::values::schema::{self, Validation};
use kubetf_chart::values::with_defaults;
use kubetf_conversion::descendant;
use kubetf_hcl::{ByAddress, Instance, Value};
use kubetf_kubernetes::{FieldPath, Json, ObjectRef};

pub use self::chart_use::ChartUse;
pub use self::local_edits::ChartEdit;
pub use self::status::Blocker;
use super::live::{Installed, Revision};
use super::secrets::ReleaseSecrets;
use super::update::{self, changed_paths};
use super::values::Values;
use super::{ReleaseConfig, release_ref};
use crate::arguments;
use crate::desired::DesiredObject;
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
    pub fn upgraded_revision(&self) -> Option<&Arc<StoredRelease>> {
        self.inputs.installed.current().filter(|_| self.operation != Operation::Install)
    }

    /// Returns what an install would store, if the release has been rendered.
    pub fn as_installed(&self) -> Option<Installed> {
        let NextRelease::Rendered(objects) = &self.next else { return None };
        let stored = StoredRelease::stand_in(self.chart.exact()?, self.values.clone(), objects);
        let revision = Revision::new(self.name.as_ref()?, stored);
        Some(Installed::Present { latest: revision.clone(), current: revision })
    }

    /// Reads a boolean argument whose default is false. Returns `None` if its value is unknown.
    pub fn flag(&self, name: &str) -> Option<bool> {
        arguments::flag(&self.planned, name)
    }

    /// Lists the values that differ from those of the installed release.
    pub fn changed_values(&self) -> &[FieldPath] {
        self.changed_values.get_or_init(|| match self.upgraded_revision() {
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
