//! Chooses the chart that a release is checked against.

use std::sync::Arc;

use kubetf_chart::Chart;
use kubetf_chart::requests::ChartLookup;
use smol_str::SmolStr;

use super::{Operation, Release};
use crate::helm::ChartSource;
use crate::helm::chart_source::{is_exact_version, is_version_range, text};
use crate::helm::update::is_same_version;

pub enum ChartUse {
    /// This is the chart that apply uses, or that the release runs while no upgrade is planned.
    Exact(Arc<Chart>),
    /// Apply may use another version of this chart. The text says why that is not at hand.
    Similar(Arc<Chart>, String),
    /// Plan fails for this reason.
    Invalid(String),
    /// The text says why no chart is at hand, and how to mend that.
    Unavailable(String),
}

impl ChartUse {
    pub fn exact(&self) -> Option<&Arc<Chart>> {
        let ChartUse::Exact(chart) = self else { return None };
        Some(chart)
    }

    /// Returns the best chart for completion and for misspelt keys.
    pub fn any(&self) -> Option<&Arc<Chart>> {
        let (ChartUse::Exact(chart) | ChartUse::Similar(chart, _)) = self else { return None };
        Some(chart)
    }

    pub(super) fn why_unrenderable(&self) -> Option<String> {
        match self {
            ChartUse::Exact(chart) if !chart.is_complete => Some(
                "the installed release has lost its chart's subcharts: run `kubetf fetch`".into(),
            ),
            ChartUse::Exact(chart) if !chart.missing_dependencies().is_empty() => Some(
                "its chart's dependencies are not downloaded: run `helm dependency build`".into(),
            ),
            ChartUse::Exact(_) => None,
            ChartUse::Invalid(_) => Some("its chart cannot be loaded".into()),
            ChartUse::Similar(_, why) | ChartUse::Unavailable(why) => Some(why.clone()),
        }
    }
}

impl Release {
    pub(super) fn find_chart(&self) -> ChartUse {
        let wanted = self.pinned_version();
        let why = match &self.inputs.chart {
            Some(ChartLookup::Local(chart)) => return self.local_chart(chart),
            Some(ChartLookup::Invalid(why)) => return ChartUse::Invalid(why.clone()),
            Some(ChartLookup::Downloaded(chart)) => {
                // Under `ignore_changes`, the plan may have another version than the argument.
                if wanted.is_none_or(|wanted| chart.metadata.has_version(&wanted)) {
                    return ChartUse::Exact(chart.clone());
                }
                "`ignore_changes` keeps another version of its chart".to_owned()
            }
            Some(ChartLookup::Unavailable(why)) => why.clone(),
            None => {
                let why = ChartSource::of(&self.instance().body).err().unwrap_or_default();
                format!("its chart is not known: {why}")
            }
        };

        let stored = self.inputs.installed.current().filter(|_| self.names_installed_chart());
        match stored.and_then(|stored| stored.chart()) {
            Some(chart) if self.has_installed_chart_version() => ChartUse::Exact(chart.clone()),
            Some(chart) => ChartUse::Similar(chart.clone(), why),
            None => ChartUse::Unavailable(why),
        }
    }

    /// Mirrors `checkChartDependencies`, `isChartInstallable` and the end of `ModifyPlan`.
    fn local_chart(&self, chart: &Arc<Chart>) -> ChartUse {
        let metadata = &chart.metadata;
        let missing = chart.missing_dependencies();
        if !missing.is_empty() && self.flag("dependency_update") == Some(false) {
            return ChartUse::Invalid(format!(
                "the chart's `charts/` lacks {}: run `helm dependency build`, or set \
                 `dependency_update = true`",
                missing.join(", ")
            ));
        }
        if metadata.is_library {
            return ChartUse::Invalid("a library chart cannot be installed".into());
        }
        let compares_versions = self.config().options.version.is_some_and(|(major, _)| major >= 3);
        let written = text(&self.planned, "version").ok().flatten();
        match written.filter(|version| !is_version_range(version)) {
            Some(wanted) if compares_versions && !metadata.has_version(&wanted) => {
                ChartUse::Invalid(format!(
                    "`version` is {wanted}, but the chart's Chart.yaml has {}",
                    metadata.version
                ))
            }
            _ => ChartUse::Exact(chart.clone()),
        }
    }

    pub(super) fn local_chart_at_hand(&self) -> Option<&Arc<Chart>> {
        let Some(ChartLookup::Local(chart)) = &self.inputs.chart else { return None };
        Some(chart)
    }

    fn pinned_version(&self) -> Option<SmolStr> {
        text(&self.planned, "version").ok()?.filter(|version| is_exact_version(version))
    }

    /// Returns the version that the provider compares with the installed one, if it has one.
    pub(super) fn wanted_version(&self) -> Option<SmolStr> {
        match self.local_chart_at_hand() {
            Some(chart) => Some(chart.metadata.version.clone()),
            None => self.pinned_version(),
        }
    }

    /// Whether the release has the installed chart's name and version after the next apply. With no
    /// `version`, any upgrade moves to the newest one.
    pub(super) fn has_installed_chart_version(&self) -> bool {
        let Some(stored) = self.inputs.installed.current() else { return false };
        let has_version = match (self.wanted_version(), &self.inputs.chart) {
            (Some(wanted), _) => is_same_version(&wanted, &stored.chart_version),
            (None, Some(ChartLookup::Downloaded(chart))) => {
                chart.metadata.has_version(&stored.chart_version)
            }
            (None, _) => {
                self.operation == Operation::Nothing
                    || self.operation == Operation::MayUpgrade && self.has_no_known_value_change()
            }
        };
        has_version && self.names_installed_chart()
    }

    /// Whether the next release is rendered from the same chart as the installed one.
    pub fn keeps_its_chart(&self) -> bool {
        self.has_installed_chart_version() && !self.has_local_edits()
    }

    /// Whether no value is known to differ from the installed release's.
    fn has_no_known_value_change(&self) -> bool {
        let values = kubetf_conversion::to_json(&self.config().values.merged);
        let stored = self.inputs.installed.current();
        stored.is_some_and(|stored| {
            crate::helm::update::changed_paths(&values, &stored.values).is_empty()
        })
    }

    fn names_installed_chart(&self) -> bool {
        let Some(stored) = self.inputs.installed.current() else { return false };
        if let Some(ChartLookup::Local(chart) | ChartLookup::Downloaded(chart)) = &self.inputs.chart
        {
            return chart.metadata.name == stored.chart_name;
        }
        // A repository may give a chart another name than its Chart.yaml does.
        let is_as_applied = self.inputs.state.instance().is_some_and(|state| {
            ["chart", "repository"].into_iter().all(|name| {
                text(&self.planned, name).is_ok_and(|now| now.as_deref() == state.string(name))
            })
        });
        let remote = ChartSource::of(&self.planned).ok().and_then(|source| source.remote);
        is_as_applied || remote.is_some_and(|remote| remote.name() == stored.chart_name)
    }
}
