//! A release as the cluster has it.

use std::sync::Arc;

use kubetf_chart::manifest;
use kubetf_chart::storage::StoredRelease;
use kubetf_hcl::evaluation::Provider;
use kubetf_kubernetes::snapshot::Unobserved;
use kubetf_kubernetes::{FieldPath, Gvk, Json, JsonMap, Live, LiveObject, ObjectRef, stored_data};

use super::HelmOptions;
use super::chart_source::text;

#[derive(Clone, PartialEq)]
pub enum Installed {
    Unobserved(Unobserved),
    Absent,
    Present {
        latest: Revision,
        /// An upgrade starts from this revision: the last deployed one, or else the latest.
        current: Revision,
    },
}

/// A decoded revision. It equals only itself.
#[derive(Clone)]
pub struct Revision {
    pub stored: Arc<StoredRelease>,
    /// The revision in the shape of a release's own object.
    live: Arc<LiveObject>,
}

impl Installed {
    pub const UNSEEN: Installed = Installed::Unobserved(Unobserved::Offline);

    pub fn live(&self) -> Live {
        match self {
            Installed::Unobserved(why) => Live::Unobserved(why.clone()),
            Installed::Absent => Live::Absent,
            Installed::Present { latest, .. } => Live::Present(latest.live.clone()),
        }
    }

    pub fn latest(&self) -> Option<&Arc<StoredRelease>> {
        let Installed::Present { latest, .. } = self else { return None };
        Some(&latest.stored)
    }

    /// Returns the revision whose objects are in the cluster.
    pub fn current(&self) -> Option<&Arc<StoredRelease>> {
        let Installed::Present { current, .. } = self else { return None };
        Some(&current.stored).filter(|stored| stored.status != "uninstalled")
    }
}

impl Revision {
    /// `object` is the live Secret or ConfigMap that holds a revision of `release`.
    pub fn decode(release: &ObjectRef, object: &Json) -> Result<Revision, String> {
        Ok(Revision::new(release, StoredRelease::decode(object)?))
    }

    pub(super) fn new(release: &ObjectRef, stored: StoredRelease) -> Revision {
        let fields = [
            ("apiVersion", Json::String(release.gvk.api_version())),
            ("kind", Json::String(release.gvk.kind.clone())),
            ("metadata.name", Json::String(release.name.clone())),
            ("metadata.namespace", release.namespace.clone().map_or(Json::Null, Json::String)),
            ("version", Json::String(stored.chart_version.clone())),
            ("values", stored.values.clone()),
            (
                "status.lostOnUninstall",
                describe_loss(&stored).as_deref().map_or(Json::Null, Json::from),
            ),
        ];
        let mut body = Json::Map(JsonMap::default());
        for (path, value) in fields {
            body = body.with_field(&FieldPath::from_dotted(path).0, Some(value));
        }
        Revision { stored: Arc::new(stored), live: Arc::new(LiveObject { body }) }
    }
}

impl PartialEq for Revision {
    fn eq(&self, other: &Revision) -> bool {
        Arc::ptr_eq(&self.stored, &other.stored)
    }
}

/// Says which data an uninstall deletes. `live` is the release's own live object.
pub fn lost_on_uninstall(live: &Json) -> Option<&str> {
    live.at_dotted("status.lostOnUninstall")?.as_str()
}

/// An uninstall goes by the stored manifest, and not by the live objects. Mirrors
/// `filterManifestsToKeep` in Helm's `pkg/action/resource_policy.go`.
fn describe_loss(stored: &StoredRelease) -> Option<String> {
    let deleted = stored.objects.iter().filter(|object| !manifest::is_kept(&object.body));
    let mut losses = deleted.filter_map(|object| {
        let gvk = object.gvk()?;
        let what = stored_data::lost_with_object(&gvk, &object.body)?;
        Some(format!("the {} {} with {what}", gvk.kind, object.name()?))
    });
    let first = losses.next().filter(|_| stored.status != "uninstalled")?;
    Some(match losses.count() {
        0 => first,
        more => format!("{first} (and {more} more with data)"),
    })
}

/// Returns the kind in which the provider stores releases, or why kubetf cannot read them.
///
/// Mirrors `Configure` in the provider's `helm/provider.go`.
pub fn storage_kind(provider: Option<&Provider>, options: &HelmOptions) -> Result<Gvk, String> {
    let written = provider.map(|provider| text(&provider.body, "helm_driver")).transpose();
    let written = written.map_err(|why| format!("`helm_driver` is not known: {why}"))?.flatten();
    match written.or(options.driver.clone()).unwrap_or_default().to_lowercase().as_str() {
        "" | "secret" | "secrets" => Ok(Gvk::new("v1", "Secret")),
        "configmap" | "configmaps" => Ok(Gvk::new("v1", "ConfigMap")),
        _ => Err("kubetf reads only the releases that Helm stores in the cluster".into()),
    }
}
