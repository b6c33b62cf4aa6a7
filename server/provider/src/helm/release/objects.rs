//! The objects that a release has after the next apply, and those that it loses.

use std::sync::Arc;

use kubetf_chart::Chart;
use kubetf_chart::manifest::{self, ManifestObject, Role};
use kubetf_chart::trace::Trace;
use kubetf_chart::values::with_defaults;
use kubetf_hcl::ByAddress;
use kubetf_kubernetes::snapshot::Unobserved;
use kubetf_kubernetes::{Json, stored_data};

use super::{NextRelease, Operation, Release, ReleaseState};
use crate::helm::live::Installed;
use crate::helm::rendered::{Applied, Rendered};

impl Release {
    /// Lists the objects of the next render where apply sends it, and else those of the installed
    /// release. A fresh render is never compared with a release that stays as it is.
    pub fn objects(&self) -> Vec<Rendered> {
        let Some(name) = &self.name else { return Vec::new() };
        let stored = self.upgraded_revision().map(|base| base.objects.as_slice());
        let sent = self.sent_objects();
        let chart = if sent.is_some() { self.chart.exact() } else { self.chart_of_installed() };
        let shows_drift = self.shows_drift();
        let is_outdated = sent.is_none()
            && self.operation != Operation::Nothing
            && !matches!(self.next, NextRelease::AsInstalled);

        let mut objects = Vec::new();
        for object in sent.or(stored).unwrap_or_default().iter().chain(&self.crds()) {
            let applied = match stored {
                _ if !self.is_sent_at_all(object.role) => continue,
                _ if object.role == Role::Crd || sent.is_none() => Applied::Yes(object.clone()),
                Some(stored) => self
                    .same_object(stored, object)
                    .map_or(Applied::No, |old| Applied::Yes(old.clone())),
                None if matches!(self.inputs.installed, Installed::Unobserved(_)) => {
                    Applied::Unknown
                }
                None => Applied::No,
            };
            let is_new = !matches!(applied, Applied::Yes(_));
            let may_be_skipped = is_new
                && chart.is_some_and(|chart| {
                    chart.uses_lookup() && Trace::new(chart, object).existence().lookup
                });
            objects.push(Rendered {
                object: object.clone(),
                release: name.clone(),
                applied,
                is_sent: if object.role == Role::Crd {
                    self.operation == Operation::Install
                } else {
                    sent.is_some()
                },
                is_outdated,
                shows_drift,
                takes_ownership: self.flag("take_ownership") != Some(false)
                    || is_new && self.is_uninstalled_first(object),
                is_reinstalled: self.operation == Operation::Install
                    && (self.inputs.former.is_some() || self.inputs.installed.current().is_some()),
                exists_for_certain: self.instance().existence_known && !may_be_skipped,
                chart: chart.cloned().map(ByAddress),
                secrets: self.secrets.clone(),
                traces: Arc::default(),
            });
        }
        objects
    }

    /// Returns the objects of the render, if the next apply sends them or nothing else is known. In
    /// a review they count even if they must wait for a later upgrade.
    pub fn sent_objects(&self) -> Option<&[Arc<ManifestObject>]> {
        let is_installed = self.upgraded_revision().is_some_and(|base| !base.is_stand_in());
        self.next.objects().filter(|_| self.operation != Operation::Nothing || !is_installed)
    }

    /// Whether the objects that are checked show what this template makes of the values.
    pub fn has_objects_from(&self, source: &str) -> bool {
        let objects = match (&self.next, self.upgraded_revision()) {
            (NextRelease::AsInstalled, Some(base)) => &base.objects,
            _ => self.sent_objects().unwrap_or_default(),
        };
        objects.iter().any(|object| object.source == source)
    }

    /// Lists the installed objects that the next upgrade drops from the release. Each comes with
    /// whether that is certain.
    pub fn dropped_objects(&self) -> Vec<(&Arc<ManifestObject>, bool)> {
        let (Some(base), Some(sent)) = (self.upgraded_revision(), self.sent_objects()) else {
            return Vec::new();
        };
        let dropped = base.objects.iter().filter(|old| self.same_object(sent, old).is_none());
        let is_certain =
            |old| self.chart.exact().is_none_or(|chart| !Trace::new(chart, old).existence().lookup);
        dropped.map(|old| (old, is_certain(old))).collect()
    }

    /// Lists the dropped objects that the upgrade is sure to delete.
    pub fn deleted_objects(&self) -> impl Iterator<Item = &Arc<ManifestObject>> {
        let dropped = self.dropped_objects().into_iter();
        dropped
            .filter(|(old, is_certain)| *is_certain && !manifest::is_kept(&old.body))
            .map(|(old, _)| old)
    }

    /// Returns the name of the only new object that has the template and the kind of a dropped one.
    pub fn successor_of(&self, dropped: &ManifestObject) -> Option<&str> {
        let (base, sent) = (self.upgraded_revision()?, self.sent_objects()?);
        let mut new = sent.iter().filter(|new| {
            (&new.source, new.gvk(), new.namespace())
                == (&dropped.source, dropped.gvk(), dropped.namespace())
                && self.same_object(&base.objects, new).is_none()
        });
        let name = new.next().filter(|_| new.next().is_none())?.name()?;
        (!self.secrets().occur_in(name)).then_some(name)
    }

    /// Says why [`Self::objects`] does not have what the chart and the values would give.
    pub fn why_objects_are_unknown(&self) -> Option<&str> {
        match &self.next {
            NextRelease::AsInstalled | NextRelease::Rendered(_) => None,
            NextRelease::Refused(_) => Some("Helm refuses its chart, as `kubetf check` explains"),
            NextRelease::Pending(_) => Some("Helm has not answered yet"),
            NextRelease::Skipped(why) => Some(why),
        }
    }

    /// Whether the next apply may upgrade the release, and that may have an object with data.
    pub fn may_lose_data(&self) -> bool {
        let holds_data = |object: &Arc<ManifestObject>| {
            object
                .gvk()
                .is_some_and(|gvk| stored_data::lost_with_object(&gvk, &object.body).is_some())
        };
        matches!(self.operation, Operation::Upgrade | Operation::MayUpgrade)
            && self.upgraded_revision().is_none_or(|base| base.objects.iter().any(holds_data))
    }

    /// Whether apply may bring kinds, namespaces or objects that are not among [`Self::objects`].
    pub fn may_bring_more(&self) -> bool {
        let is_running = match self.operation {
            Operation::Install => false,
            _ => {
                self.upgraded_revision().is_none()
                    || self.has_installed_chart_version()
                    || self.wanted_version().is_none()
            }
        };
        let is_known =
            matches!(self.next, NextRelease::AsInstalled) || self.next.objects().is_some();
        // An operator or a hook that may create CRDs does so only once it runs.
        let runs_an_installer = || {
            self.sent_objects().unwrap_or_default().iter().any(|object| lets_install(&object.body))
        };
        !is_running && (!is_known || runs_an_installer())
    }

    /// Returns the chart that the installed objects were rendered from, or the nearest to it.
    pub fn chart_of_installed(&self) -> Option<&Arc<Chart>> {
        match self.upgraded_revision() {
            Some(base) if !self.has_installed_chart_version() => base.chart(),
            _ => self.chart.any(),
        }
    }

    /// Finds the object with the same kind and name, in whatever version of its API.
    pub(super) fn same_object<'a>(
        &self,
        objects: &'a [Arc<ManifestObject>],
        wanted: &ManifestObject,
    ) -> Option<&'a Arc<ManifestObject>> {
        let own = self.name.as_ref().and_then(|name| name.namespace.as_deref());
        let kind = wanted.body.get("kind");
        let group = |object: &ManifestObject| object.gvk().map(|gvk| gvk.group);
        objects
            .iter()
            .filter(|object| object.role == Role::Owned && wanted.role == Role::Owned)
            .find(|object| {
                object.body.get("kind") == kind
                    && object.name() == wanted.name()
                    && object.namespace().or(own) == wanted.namespace().or(own)
                    && group(object) == group(wanted)
            })
    }

    /// `crds/` needs no render, so it counts in a folder that is not trusted too.
    fn crds(&self) -> Vec<Arc<ManifestObject>> {
        match self.chart.exact() {
            // CRDs are large, so they are asked for once, with the release's other objects.
            _ if self.inputs.installed == Installed::Unobserved(Unobserved::Pending) => Vec::new(),
            Some(chart) if self.flag("skip_crds") == Some(false) && chart.has_crds() => {
                chart.crds(&with_defaults(chart, &self.values))
            }
            _ => Vec::new(),
        }
    }

    fn is_sent_at_all(&self, role: Role) -> bool {
        let Role::Hook { on_install, on_upgrade } = role else { return true };
        let runs = if self.upgraded_revision().is_some() { on_upgrade } else { on_install };
        let runs = runs || self.config().options.has_all_hooks && (on_install || on_upgrade);
        runs && self.flag("disable_webhooks") != Some(true)
    }

    fn shows_drift(&self) -> bool {
        let is_managed = self.inputs.state != ReleaseState::NotInState { is_imported: false };
        let is_deployed = self.inputs.installed.latest().is_some_and(|latest| latest.is_deployed());
        is_managed && is_deployed && !self.is_left_alone() && self.change_by_hand().is_none()
    }

    /// Whether a replacement deletes the object with the former release, before it is made anew.
    fn is_uninstalled_first(&self, object: &ManifestObject) -> bool {
        match &self.inputs.former {
            None | Some(Installed::Absent) => false,
            Some(Installed::Unobserved(_)) => true,
            Some(former) => former.current().is_some_and(|former| {
                let mut same = former.objects.iter().filter(|old| old.name() == object.name());
                same.any(|old| {
                    old.body.get("kind") == object.body.get("kind") && !manifest::is_kept(&old.body)
                })
            }),
        }
    }
}

/// Whether the object gives some workload the right to create CRDs or namespaces.
fn lets_install(object: &Json) -> bool {
    let has = |rule: &Json, field: &str, wanted: &[&str]| {
        let mut items =
            rule.get(field).map_or(&[][..], Json::items).iter().filter_map(Json::as_str);
        items.any(|item| item == "*" || wanted.contains(&item))
    };
    let mut rules = object.get("rules").map_or(&[][..], Json::items).iter();
    object.at_dotted("roleRef.name").and_then(Json::as_str) == Some("cluster-admin")
        || rules.any(|rule| {
            has(rule, "apiGroups", &["", "apiextensions.k8s.io"])
                && has(rule, "resources", &["customresourcedefinitions", "namespaces"])
                && has(rule, "verbs", &["create", "patch"])
        })
}
