//! How the installed release stands in the way of apply, or has moved away from the state.

use kubetf_conversion::{from_json, to_json};

use super::{Release, ReleaseState};
use crate::helm::update::{self, changed_paths, is_same_version};
use crate::ignore_changes;

/// Why apply fails before it sends any object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blocker {
    /// Another operation is under way, or was interrupted.
    Pending,
    /// The name belongs to a release that has failed or is uninstalled, and that the state lacks.
    NameIsTaken,
    /// The state has the release, and it has no revision that an upgrade could start from.
    NothingDeployed,
}

impl Release {
    /// Mirrors `availableName` in Helm's `pkg/action/install.go`, and `prepareUpgrade` in its
    /// `pkg/action/upgrade.go`.
    pub fn blocker(&self) -> Option<Blocker> {
        let latest = self.inputs.installed.latest().filter(|latest| !latest.is_deployed())?;
        let state = self.inputs.state.instance().filter(|_| self.inputs.former.is_none());
        // A tainted release is uninstalled first, whatever its status.
        if state.is_some_and(|state| state.tainted) {
            return None;
        }
        if latest.is_pending() {
            return Some(Blocker::Pending);
        }

        let is_new = state.is_none()
            && !matches!(
                self.inputs.state,
                ReleaseState::Unknown | ReleaseState::NotInState { is_imported: true }
            );
        let is_gone = latest.status.starts_with("uninstall");
        if is_new && self.flag("upgrade_install") == Some(false) {
            let may_replace =
                self.flag("replace") != Some(false) && latest.status != "uninstalling";
            return (!may_replace).then_some(Blocker::NameIsTaken);
        }
        let has_base = self.inputs.installed.current().is_some_and(|base| base.is_deployed());
        (is_gone && !has_base && self.inputs.state != ReleaseState::Unknown)
            .then_some(Blocker::NothingDeployed)
    }

    /// Says why plan shows an update although no argument has changed.
    pub fn why_plan_upgrades(&self) -> Option<String> {
        let state = self.inputs.state.instance()?;
        let latest = self.inputs.installed.latest();
        if let Some(latest) = latest.filter(|latest| !latest.is_deployed()) {
            return Some(format!("its revision {} is {}", latest.revision, latest.status));
        }
        // A refresh takes the version from the installed release.
        let installed =
            latest.map(|latest| latest.chart_version.as_str()).or(state.string("version"))?;
        let wanted = self.wanted_version().filter(|wanted| !is_same_version(wanted, installed))?;
        Some(format!("its chart has version {wanted}, and the release has {installed}"))
    }

    /// Says how the installed release differs from what Terraform last applied, if the next upgrade
    /// would undo that.
    pub fn change_by_hand(&self) -> Option<String> {
        let state = self.inputs.state.instance().filter(|_| self.inputs.former.is_none())?;
        let latest = self.inputs.installed.latest().filter(|latest| latest.is_deployed())?;
        if self.is_left_alone() {
            return None;
        }

        let applied = to_json(&self.applied_values.as_ref()?.merged);
        let mut changed = changed_paths(&applied.without_nulls(), &latest.values.without_nulls());
        // The state does not say which keys `set_wo` has sent. It does have the revision.
        let recorded = state.attributes.get("metadata").map(|at| at.items().first().unwrap_or(at));
        let recorded = recorded.and_then(|metadata| metadata.get("revision")?.as_int());
        let is_newer = recorded.is_some_and(|recorded| (recorded as u64) < latest.revision);
        let arguments = from_json(&state.attributes);
        let keeps_others = if is_newer && !self.config().values.write_only.is_unknown() {
            update::reuses_values(&arguments, &applied)
        } else {
            update::keeps_other_values(&arguments, &applied)
        };
        let configured = to_json(&self.config().values.merged);
        changed.retain(|path| {
            let is_write_only = self
                .config()
                .values
                .settings()
                .any(|setting| setting.argument == "set_wo" && setting.path.overlaps(path));
            let is_kept = keeps_others && applied.at(path).is_none();
            let is_configured_now = configured.at(path) == latest.values.at(path);
            !is_write_only && !is_kept && !is_configured_now
        });
        if let Some(first) = changed.iter().find(|path| !self.config().values.is_stray(path)) {
            let more = if changed.len() > 1 {
                format!(" and {} more", changed.len() - 1)
            } else {
                String::new()
            };
            return Some(format!("it has another value for `{first}`{more}"));
        }

        let has_other_version = |version: &str| !is_same_version(version, &latest.chart_version);
        let is_ignored = ignore_changes::names_attribute(&self.instance().lifecycle, "version");
        if !is_ignored
            && has_other_version(state.string("version")?)
            && self.wanted_version().is_some_and(|wanted| has_other_version(&wanted))
        {
            return Some(format!("it runs version {} of the chart", latest.chart_version));
        }
        let is_by_hand = is_newer || latest.description.starts_with("Rollback");
        (is_by_hand && self.has_installed_chart_version() && self.has_local_edits())
            .then(|| "it was made from another copy of the chart".to_owned())
    }

    /// Whether `ignore_changes = all` hands the release over to something else, such as Argo CD.
    pub(super) fn is_left_alone(&self) -> bool {
        self.instance().lifecycle.ignore_changes.iter().any(Vec::is_empty)
    }
}
