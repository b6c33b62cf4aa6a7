//! `helm_release`.
//!
//! The resource's own object is the release, which has a name, a chart and values. It is given a
//! made-up kind, so that it is matched with the state, imported and replaced like any object. The
//! objects of its chart are another family, and need more than the configuration: see [`Release`].
//!
//! Unless it says otherwise, a comment that mirrors the provider names a function in its
//! `helm/resource_helm_release.go`.

mod arguments;
mod chart_source;
mod editing;
mod live;
mod release;
mod rendered;
mod secrets;
pub(crate) mod update;
mod values;

use std::sync::{Arc, LazyLock};

use kubetf_conversion::{non_empty_str, synthetic_entry, to_json};
use kubetf_hcl::{Entry, Instance, Span, Value};
use kubetf_kubernetes::{ApiResource, FieldPath, Gvk, Json, ObjectRef, Step};
use smol_str::SmolStr;

pub use self::chart_source::{ChartSource, credentials};
pub(crate) use self::editing::{argument_tree, is_block};
pub use self::live::{Installed, Revision, lost_on_uninstall, storage_kind};
pub use self::release::{
    Blocker, ChartEdit, ChartUse, NextRelease, Operation, Release, ReleaseInputs, ReleaseState,
};
pub use self::rendered::{Applied, Rendered};
pub(crate) use self::rendered::{FIELD_MANAGER, is_helm_manager, plan_rendered, prepare_rendered};
pub use self::secrets::is_secret_default;
pub use self::update::changed_paths;
pub use self::values::Values;
use crate::desired::{DesiredObject, Family, PreparedObject};
use crate::state::InstanceState;

pub(crate) const RELEASE: &str = "helm_release";

/// What the provider takes from the lock file and the environment.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct HelmOptions {
    /// The major and minor version of hashicorp/helm.
    pub version: Option<(u32, u32)>,
    /// The value of `HELM_NAMESPACE`.
    pub namespace: Option<SmolStr>,
    /// The value of `HELM_DRIVER`.
    pub driver: Option<SmolStr>,
    /// Two revisions are compared, so the hooks of an install and of an upgrade both count.
    pub has_all_hooks: bool,
}

impl HelmOptions {
    fn is_version_2(&self) -> bool {
        self.version.is_some_and(|(major, _)| major < 3)
    }
}

/// What a `helm_release` has besides the fields of its object.
#[derive(Debug)]
pub struct ReleaseConfig {
    pub values: Values,
    pub(crate) options: HelmOptions,
}

/// The made-up kind of a release. No cluster serves it.
pub fn release_kind() -> &'static Arc<ApiResource> {
    static KIND: LazyLock<Arc<ApiResource>> =
        LazyLock::new(|| Arc::new(ApiResource::free_form(Gvk::new("helm.sh/v3", "Release"))));
    &KIND
}

pub fn is_release(gvk: &Gvk) -> bool {
    *gvk == release_kind().gvk
}

/// Returns the path in a release's object of a path in its values.
pub fn in_values(path: &FieldPath) -> FieldPath {
    FieldPath([&[Step::Key("values".into())], path.0.as_slice()].concat())
}

/// Returns the path in a release's values of a path in its object.
pub fn within_values(path: &FieldPath) -> Option<FieldPath> {
    let (first, rest) = path.0.split_first()?;
    (first.as_key() == Some("values")).then(|| FieldPath(rest.to_vec()))
}

pub(crate) fn desired_object(instance: &Arc<Instance>, options: &HelmOptions) -> DesiredObject {
    let mut findings = arguments::check(instance, options);
    let name = crate::arguments::required(instance, "name", &mut findings);
    crate::arguments::required(instance, "chart", &mut findings);
    let values = Values::of(&instance.body, &mut findings);
    DesiredObject {
        instance: instance.clone(),
        index: 0,
        family: Family::Release,
        provider_version: None,
        gvk: Ok(release_kind().gvk.clone()),
        written: written_object(instance, name, &values, options),
        findings,
        release_config: Some(Box::new(ReleaseConfig { values, options: options.clone() })),
        rendered: None,
    }
}

fn written_object(
    instance: &Instance,
    name: Value,
    values: &Values,
    options: &HelmOptions,
) -> Value {
    let body = &instance.body;
    let argument = |key: &str, value: Value| match body.entry(key) {
        Some(entry) => entry.with_value(value),
        None => synthetic_entry(key, value),
    };
    let text = |text: &str| Value::string(text, Span::NOWHERE);

    let namespace = match crate::arguments::non_null(body, "namespace") {
        Some(namespace) if namespace.as_str() != Some("") => namespace.clone(),
        _ => text(options.namespace.as_deref().unwrap_or("default")),
    };
    let metadata = vec![argument("name", name), argument("namespace", namespace)];
    let mut entries: Vec<Entry> = vec![
        synthetic_entry("apiVersion", text(&release_kind().gvk.api_version())),
        synthetic_entry("kind", text(&release_kind().gvk.kind)),
        synthetic_entry("metadata", Value::object(metadata, false, Span::NOWHERE)),
        argument("values", values.merged.clone()),
    ];
    entries.extend(body.entry("version").filter(|version| !version.value.is_null()).cloned());
    Value::object(entries, false, instance.block.header)
}

pub(crate) fn prepare(desired: &DesiredObject) -> PreparedObject {
    let object = to_json(&desired.written);
    PreparedObject { object, findings: Vec::new(), null_objects: Vec::new() }
}

pub(crate) fn object_in_state(state: &InstanceState) -> Option<ObjectRef> {
    let namespace = non_empty_str(state.attributes.get("namespace")).unwrap_or("default");
    Some(release_ref(namespace, state.string("name")?))
}

fn release_ref(namespace: &str, name: &str) -> ObjectRef {
    let gvk = release_kind().gvk.clone();
    ObjectRef { gvk, namespace: Some(namespace.into()), name: name.into() }
}

/// Mirrors `parseImportIdentifier` and `ImportState`.
pub(crate) fn imported_object(id: &Value) -> Option<ObjectRef> {
    if id.contains_sensitive() {
        return None;
    }
    let (namespace, name) = match id.as_str() {
        Some(id) => id.split_once('/')?,
        None => (id.get("namespace")?.as_str()?, id.get("release_name")?.as_str()?),
    };
    Some(release_ref(namespace, name))
}

pub(crate) fn import_id(release: &ObjectRef) -> String {
    format!("{}/{}", release.namespace.as_deref().unwrap_or("default"), release.name)
}

/// Returns the text that Terraform makes of a scalar where the provider wants a string.
fn scalar_text(value: &Value) -> Option<SmolStr> {
    if let Some(number) = value.as_number() {
        return Some(kubetf_hcl::number::format(number).into());
    }
    match to_json(value) {
        Json::String(text) => Some(text),
        Json::Bool(flag) => Some(flag.to_string().into()),
        _ => None,
    }
}
