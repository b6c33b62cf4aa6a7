//! Data sources. Every plan reads them again, so their values in the state may be out of date.

use kubetf_conversion::to_json;
use kubetf_hcl::{Instance, Value};
use kubetf_kubernetes::decode_base64_text;
use kubetf_kubernetes::{FieldPath, Gvk, Json, JsonMap, LiveObject, ObjectRef};

use crate::state::{InstanceState, first_block};
use crate::typed::schema::{self, Role};
use crate::{arguments, typed};

/// This data source reads an object of any kind.
const GENERIC_DATA_SOURCE: &str = "kubernetes_resource";

/// These give the same values for as long as their arguments and the account are the same.
const CONSTANT_DATA_SOURCES: [&str; 11] = [
    "aws_caller_identity",
    "aws_iam_policy_document",
    "aws_partition",
    "aws_region",
    "azurerm_client_config",
    "azurerm_subscription",
    "cloudinit_config",
    "google_client_config",
    "google_project",
    "null_data_source",
    "template_file",
];

pub(crate) fn is_constant(resource_type: &str) -> bool {
    CONSTANT_DATA_SOURCES.contains(&resource_type)
}

/// Whether the data source may configure a provider. It keeps its values while it waits for apply,
/// because no cluster could be checked otherwise.
pub(crate) fn may_name_a_cluster(resource_type: &str) -> bool {
    !resource_type.starts_with("kubernetes_") && resource_type.contains("cluster")
}

/// Whether the data source reads one Kubernetes object, which kubetf can read too.
pub fn reads_an_object(resource_type: &str) -> bool {
    resource_type == GENERIC_DATA_SOURCE
        || schema::resource(resource_type).is_some_and(|resource| resource.role == Role::Owns)
}

/// Returns the object that the data source reads, if that is known. The namespace defaults to
/// `default`.
pub fn object_ref(instance: &Instance) -> Option<ObjectRef> {
    let body = &instance.body;
    let gvk = match schema::resource(&instance.address.resource_type) {
        Some(resource) => resource.gvk(&to_json(body))?,
        None => Gvk::new(body.get("api_version")?.as_str()?, body.get("kind")?.as_str()?),
    };
    let metadata = arguments::blocks(body, "metadata").first()?;
    let namespace =
        arguments::non_null(metadata, "namespace").map_or(Some("default"), Value::as_str)?;
    let name = metadata.get("name")?.as_str()?;
    Some(ObjectRef { gvk, namespace: Some(namespace.into()), name: name.into() })
}

/// Whether the state already holds what the data source would read from this object.
pub fn is_current(state: &InstanceState, live: &LiveObject) -> bool {
    let Some(metadata) = first_block(&state.attributes, "metadata") else { return false };
    let versions = [("uid", "metadata.uid"), ("resource_version", "metadata.resourceVersion")];
    versions.into_iter().all(|(attribute, field)| {
        metadata.get(attribute).is_some_and(|value| live.body.at_dotted(field) == Some(value))
    })
}

/// Returns the state that the data source would have after reading this object, or `None` for a
/// type whose attributes kubetf cannot work out.
pub fn read(
    instance: &Instance,
    state: &InstanceState,
    live: &LiveObject,
) -> Option<InstanceState> {
    let object = &live.body;
    let mut attributes = own_attributes(instance, object)?;
    attributes.push(("metadata", Json::List([metadata_block(object)].into())));

    let name = object.at_dotted("metadata.name")?.as_str()?;
    let namespace = object.at_dotted("metadata.namespace").and_then(Json::as_str);
    attributes.push(("id", typed::format_id(namespace, name).as_str().into()));

    let mut sensitive = state.sensitive.clone();
    if object.get("kind").and_then(Json::as_str) == Some("Secret") {
        sensitive.extend(["data".into(), "object".into()]);
    }
    Some(InstanceState {
        provider_alias: state.provider_alias.clone(),
        attributes: open_map(attributes),
        sensitive,
        ..InstanceState::default()
    })
}

/// Returns the attributes other than `metadata` and `id`.
fn own_attributes(instance: &Instance, object: &Json) -> Option<Vec<(&'static str, Json)>> {
    let attributes = match instance.address.resource_type.trim_end_matches("_v1") {
        // Mirrors `ReadSingularDataSource` in the Kubernetes provider's
        // `manifest/provider/datasource.go`.
        GENERIC_DATA_SOURCE => {
            let managed_fields = FieldPath::from_dotted("metadata.managedFields");
            vec![
                ("api_version", field(object, "apiVersion")),
                ("kind", field(object, "kind")),
                ("object", object.with_field(&managed_fields.0, None)),
            ]
        }
        // Mirrors `dataSourceKubernetesConfigMapV1Read` in the Kubernetes provider's
        // `kubernetes/data_source_kubernetes_config_map_v1.go`.
        "kubernetes_config_map" => {
            vec![("data", field(object, "data")), ("binary_data", field(object, "binaryData"))]
        }
        // Mirrors `dataSourceKubernetesSecretV1Read` in the Kubernetes provider's
        // `kubernetes/data_source_kubernetes_secret_v1.go`.
        "kubernetes_secret" if arguments::non_null(&instance.body, "binary_data").is_none() => {
            let data = decode_secret_data(&field(object, "data"));
            vec![("data", data), ("type", field(object, "type"))]
        }
        // Mirrors `dataSourceKubernetesNamespaceV1Read` in the Kubernetes provider's
        // `kubernetes/data_source_kubernetes_namespace_v1.go`.
        "kubernetes_namespace" => Vec::new(),
        _ => return None,
    };
    Some(attributes)
}

/// Mirrors `flattenMetadataFields` in the Kubernetes provider's `kubernetes/structures.go`.
fn metadata_block(object: &Json) -> Json {
    open_map([
        ("name", field(object, "metadata.name")),
        ("namespace", field(object, "metadata.namespace")),
        ("labels", field(object, "metadata.labels")),
        ("annotations", field(object, "metadata.annotations")),
        ("uid", field(object, "metadata.uid")),
        ("resource_version", field(object, "metadata.resourceVersion")),
    ])
}

fn field(object: &Json, dotted_path: &str) -> Json {
    object.at_dotted(dotted_path).cloned().unwrap_or(Json::Null)
}

fn open_map<'a>(members: impl IntoIterator<Item = (&'a str, Json)>) -> Json {
    let members = members.into_iter().map(|(key, value)| (key.into(), value));
    Json::Map(members.collect::<JsonMap>().with_open(true))
}

/// A value that is not text becomes unknown.
fn decode_secret_data(data: &Json) -> Json {
    let members = data.entries().iter().map(|(key, encoded)| {
        let text = encoded.as_str().and_then(decode_base64_text);
        (key.clone(), text.map_or(Json::Unknown, |text| text.as_str().into()))
    });
    Json::Map(members.collect())
}
