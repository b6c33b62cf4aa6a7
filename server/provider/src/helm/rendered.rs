//! The objects of a release's chart: what Helm sends of them, and what an upgrade does to them.
//!
//! They are written in no file, so every span in them is [`Span::NOWHERE`]. That lets them outlast
//! an edit to the release's block. A finding on one gets its place from [`Rendered::trace`].

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use kubetf_chart::Chart;
use kubetf_chart::manifest::{self, ManifestObject, Role};
use kubetf_chart::trace::{FieldTrace, Trace};
use kubetf_conversion::{entries, from_json};
use kubetf_hcl::value::ListKind;
use kubetf_hcl::{ByAddress, Instance, Span, Value};
use kubetf_kubernetes::snapshot::RequestVerb;
use kubetf_kubernetes::{ApiResource, FieldPath, Json, JsonMap, ObjectRef, Step, ownership};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::secrets::ReleaseSecrets;
use crate::desired::{DesiredObject, Family, PreparedObject};
use crate::diff::{self, DiffOptions, LastApplied};
use crate::planned_change::{
    DiffCause, DiffEffect, FieldDiff, PlanInput, PlannedChange, UpdateRequest, merge_patch,
};
use crate::secrets::Secrets;
use crate::untyped::{self, as_stored, is_server_set};

/// The provider writes under the name of its program, which also has its version.
pub(crate) const FIELD_MANAGER: &str = "terraform-provider-helm";

/// One object of a release, with all that its checks depend on. An equal one gives equal results.
#[derive(Clone)]
pub struct Rendered {
    pub object: Arc<ManifestObject>,
    pub release: ObjectRef,
    pub applied: Applied,
    /// The object comes from a new render, and the next apply sends it.
    pub is_sent: bool,
    /// The object is as the installed release has it, and apply may change it in unknown ways.
    pub is_outdated: bool,
    /// The release's last operation succeeded, and nothing keeps Terraform from upgrading it. Only
    /// then is a difference from the stored manifest someone's change.
    pub shows_drift: bool,
    /// Apply may take the object over, whoever has made it.
    pub takes_ownership: bool,
    /// Apply uninstalls a release first, so the live object is not updated in place.
    pub is_reinstalled: bool,
    /// This is false if the render may be wrong about whether the chart makes the object.
    pub exists_for_certain: bool,
    pub(super) chart: Option<ByAddress<Chart>>,
    pub(super) secrets: Arc<ReleaseSecrets>,
    pub(super) traces: Arc<Mutex<FxHashMap<FieldPath, Arc<FieldTrace>>>>,
}

/// The object as the installed release has it.
#[derive(Clone)]
pub enum Applied {
    Unknown,
    No,
    Yes(Arc<ManifestObject>),
}

impl Rendered {
    /// Makes the desired object. `release` is the instance of the `helm_release`.
    pub fn into_desired(self, release: &Instance, index: usize) -> DesiredObject {
        let instance = Arc::new(release.without_source(self.exists_for_certain));
        let written = self.marked(&from_json(&self.object.body));
        let desired = untyped::desired_object(&instance, Family::Rendered, written, Vec::new());
        DesiredObject { index, rendered: Some(Box::new(self)), ..desired }
    }

    pub fn is_owned(&self) -> bool {
        self.object.role == Role::Owned
    }

    /// Whether an install or an upgrade can go on although this object exists.
    pub fn can_take(&self, live: &Json) -> bool {
        let namespace = self.release.namespace.as_deref().unwrap_or_default();
        match self.object.role {
            Role::Owned => {
                self.takes_ownership || manifest::belongs_to(live, namespace, &self.release.name)
            }
            Role::Hook { .. } => manifest::replaces_earlier_hook(&self.object.body),
            Role::Crd => true,
        }
    }

    /// Whether a new render has the object, or its `apiVersion`, because of `.Capabilities`.
    pub fn asks_for_its_api(&self) -> bool {
        self.is_sent && self.trace(&FieldPath::from_dotted("apiVersion")).inputs.capabilities
    }

    pub fn secrets(&self) -> &Secrets {
        &self.secrets.texts
    }

    /// Returns the object with its template, if the chart is at hand.
    pub fn template(&self) -> Option<Trace<'_>> {
        Some(Trace::new(self.chart.as_ref()?, &self.object))
    }

    /// Returns what the templates say of a field. A finding asks again after every edit.
    pub fn trace(&self, path: &FieldPath) -> Arc<FieldTrace> {
        let mut traces = self.traces.lock().unwrap_or_else(PoisonError::into_inner);
        let trace = traces.entry(path.clone()).or_insert_with(|| {
            Arc::new(self.template().map(|template| template.field(path)).unwrap_or_default())
        });
        trace.clone()
    }

    /// Marks what holds a secret value, what is made from one, and what the chart generates.
    fn marked(&self, body: &Value) -> Value {
        let made_from_secrets = self.chart.as_ref().map(|chart| {
            Trace::fields_made_from(chart, &self.object, &|inputs| {
                inputs.random || inputs.lookup || self.secrets.are_written_by(inputs)
            })
        });
        let mut fields = made_from_secrets.unwrap_or_default();
        // A name is often partly random, and no finding can do without it.
        fields.retain(|field| *field != FieldPath::from_dotted("metadata.name"));
        if fields.is_empty() && self.secrets.texts.is_empty() {
            return body.clone();
        }
        mark(body, &mut FieldPath::default(), &|path, value| {
            fields.contains(path)
                && !value.as_str().is_some_and(|text| self.secrets.is_neighbour(text))
                || value.as_str().is_some_and(|text| self.secrets.texts.occur_in(text))
        })
    }
}

impl PartialEq for Rendered {
    fn eq(&self, other: &Rendered) -> bool {
        let flags = |own: &Rendered| {
            [
                own.is_sent,
                own.is_outdated,
                own.shows_drift,
                own.takes_ownership,
                own.is_reinstalled,
                own.exists_for_certain,
            ]
        };
        let is_same = |a: &Arc<ManifestObject>, b| Arc::ptr_eq(a, b) || a == b;
        let has_same_past = match (&self.applied, &other.applied) {
            (Applied::Yes(own), Applied::Yes(other)) => is_same(own, other),
            (Applied::No, Applied::No) | (Applied::Unknown, Applied::Unknown) => true,
            _ => false,
        };
        flags(self) == flags(other)
            && is_same(&self.object, &other.object)
            && has_same_past
            && self.release == other.release
            && self.chart == other.chart
            && (Arc::ptr_eq(&self.secrets, &other.secrets) || self.secrets == other.secrets)
    }
}

impl fmt::Debug for Rendered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rendered").field("source", &self.object.source).finish_non_exhaustive()
    }
}

fn mark(
    value: &Value,
    path: &mut FieldPath,
    is_secret: &dyn Fn(&FieldPath, &Value) -> bool,
) -> Value {
    let mut mark_child = |step: Step, child: &Value| {
        path.0.push(step);
        let marked = mark(child, path, is_secret);
        path.0.pop();
        marked
    };
    if let Some(items) = value.as_items() {
        let items =
            items.iter().enumerate().map(|(index, item)| mark_child(Step::Index(index), item));
        return Value::list(ListKind::Tuple, items.collect::<Vec<_>>(), Span::NOWHERE);
    }
    if value.as_object().is_some() {
        let members = entries(value).iter();
        let members = members
            .map(|entry| entry.with_value(mark_child(Step::Key(entry.key.clone()), &entry.value)));
        return Value::object(members.collect(), false, Span::NOWHERE);
    }
    let is_kind =
        matches!(path.0.as_slice(), [Step::Key(key)] if key == "apiVersion" || key == "kind");
    value.clone().sensitive_if(!is_kind && is_secret(path, value))
}

pub(crate) fn is_helm_manager(name: &str) -> bool {
    name.starts_with(FIELD_MANAGER) || name == "helm"
}

fn rendered_of(desired: &DesiredObject) -> &Rendered {
    desired.rendered().expect("every object of this family is made from a `Rendered`")
}

pub(crate) fn prepare_rendered(
    desired: &DesiredObject,
    kind: Option<&ApiResource>,
) -> PreparedObject {
    let rendered = rendered_of(desired);
    let object = as_sent(&rendered.object, &rendered.release, kind);
    PreparedObject { object, findings: Vec::new(), null_objects: Vec::new() }
}

/// Mirrors `setMetadataVisitor` in Helm's `pkg/action/validate.go`, and the builder's defaulting of
/// the namespace in its `pkg/kube/client.go`.
fn as_sent(object: &ManifestObject, release: &ObjectRef, kind: Option<&ApiResource>) -> Json {
    let Some(mut metadata @ Json::Map(_)) = object.body.get("metadata").cloned() else {
        return object.body.clone();
    };
    let release_namespace = release.namespace.as_deref().unwrap_or_default();
    let mut set = |keys: &[&'static str], value: Option<&str>| {
        let path: Vec<_> = keys.iter().map(|key| Step::Key(SmolStr::new_static(key))).collect();
        metadata = metadata.with_field(&path, value.map(Json::from));
    };
    if let Some(kind) = kind.filter(|kind| kind.has_known_scope()) {
        let namespace = object.namespace().unwrap_or(release_namespace);
        set(&["namespace"], kind.namespaced.then_some(namespace));
    }
    if object.role == Role::Owned {
        set(&["labels", "app.kubernetes.io/managed-by"], Some("Helm"));
        set(&["annotations", "meta.helm.sh/release-name"], Some(&release.name));
        set(&["annotations", "meta.helm.sh/release-namespace"], Some(release_namespace));
    }

    let body = object.body.with_field(&[Step::Key("metadata".into())], Some(metadata));
    match kind {
        Some(kind) if kind.has_status => body.with_field(&[Step::Key("status".into())], None),
        _ => body,
    }
}

/// Mirrors `createPatch` in Helm's `pkg/kube/client.go`. A built-in object gets a three-way merge.
/// A custom resource gets only what differs between the two manifests.
pub(crate) fn plan_rendered(
    desired: &DesiredObject,
    prepared: &PreparedObject,
    input: &PlanInput<'_>,
) -> PlannedChange {
    let rendered = rendered_of(desired);
    let (kind, live) = (input.kind, &input.live.body);
    let sent = as_stored(&prepared.object, kind);
    let applied = match &rendered.applied {
        Applied::Yes(applied) if Arc::ptr_eq(applied, &rendered.object) => sent.clone(),
        Applied::Yes(applied) => as_stored(&as_sent(applied, &rendered.release, kind), kind),
        Applied::No | Applied::Unknown => Json::Map(JsonMap::default()),
    };
    let options =
        DiffOptions { compares_whole_maps: false, skips: &|path, _, _| is_server_set(path) };
    let mut diffs = diff::field_diffs(
        &options,
        kind.map(|kind| &kind.schema),
        &sent,
        LastApplied::Set(&applied),
        live,
    );

    diffs.retain(|diff| match diff.cause {
        // kubetf's render has other random values than Helm's will, and no result of `lookup`.
        DiffCause::Edited => !rendered.trace(&diff.path).inputs.is_volatile(),
        _ => diff.desired.is_some() && !is_left_to_the_cluster(rendered, diff, live),
    });
    let ignores_live =
        kind.is_some_and(|kind| kind.is_custom || kind.gvk.group == "apiextensions.k8s.io");
    for diff in diffs.iter_mut().filter(|diff| diff.cause != DiffCause::Edited) {
        if ignores_live {
            diff.effect = DiffEffect::Kept;
        }
        // Admission may have rewritten the value when Helm sent it. Only the managers can tell.
        // A field with none was changed since, as a scale to zero does.
        if diff.live.is_some() && !ownership::managers(live, &diff.live_path).is_empty() {
            diff.cause = DiffCause::Unknown;
        }
        if !rendered.shows_drift {
            diff.cause = DiffCause::Edited;
        }
    }

    let is_patched = rendered.is_sent && diffs.iter().any(|diff| diff.effect == DiffEffect::Update);
    let request = is_patched.then(|| UpdateRequest {
        verb: RequestVerb::MergePatch,
        field_manager: FIELD_MANAGER.into(),
        force: true,
        body: merge_patch(&diffs, live),
    });
    PlannedChange { diffs, request }
}

/// Whether the live object is meant to differ from the manifest here.
fn is_left_to_the_cluster(rendered: &Rendered, diff: &FieldDiff, live: &Json) -> bool {
    let last_key = diff.path.0.last().and_then(Step::as_key);
    let is_empty = |value: &Json| value.as_str() == Some("") || *value == Json::List([].into());
    // The server or a controller may fill in an empty field. What kubectl puts there is a hotfix.
    let is_placeholder = diff.desired.as_ref().is_some_and(is_empty)
        && !ownership::managers(live, &diff.live_path)
            .iter()
            .any(|manager| manager.name.starts_with("kubectl"));
    // Nobody has changed the spec since it was created, so the server has dropped the field. A file
    // in `crds/` may have got the field since, though.
    let was_never_stored = diff.live.is_none()
        && rendered.object.role != Role::Crd
        && diff.path.starts_with(&FieldPath::from_dotted("spec"))
        && live.at_dotted("metadata.generation") == Some(&Json::Int(1));
    let is_aggregated = last_key == Some("rules") && live.get("aggregationRule").is_some();
    is_placeholder || was_never_stored || is_aggregated || last_key == Some("caBundle")
}
