//! Data sources. Every plan reads them again, so their values in the state may be out of date.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use kubetf_hcl::{Instance, Value};
use kubetf_kubernetes::{FieldPath, Gvk, Json, LiveObject, ObjectRef};

use crate::arguments;
use crate::convert::to_json;
use crate::state::InstanceState;
use crate::typed::schema::{self, Role};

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

/// Whether it may configure a provider. Its values are kept while it waits for apply, or no cluster
/// would be checked.
pub(crate) fn may_name_a_cluster(resource_type: &str) -> bool {
    !resource_type.starts_with("kubernetes_") && resource_type.contains("cluster")
}

/// Whether it reads one Kubernetes object, which kubetf can read too.
pub fn reads_an_object(resource_type: &str) -> bool {
    resource_type == GENERIC_DATA_SOURCE
        || schema::resource(resource_type).is_some_and(|resource| resource.role == Role::Owns)
}

/// The object that it reads, in the namespace `default` if it names none. `None` where that is
/// unknown.
pub fn object_ref(instance: &Instance) -> Option<ObjectRef> {
    let body = &instance.body;
    let gvk = match schema::resource(&instance.address.resource_type) {
        Some(resource) => resource.gvk(&to_json(body))?,
        None => Gvk::new(body.get("api_version")?.as_str()?, body.get("kind")?.as_str()?),
    };
    let metadata = arguments::blocks(body, "metadata").first()?;
    let namespace =
        arguments::non_null(metadata, "namespace").map_or(Some("default"), Value::as_str)?;
    Some(ObjectRef {
        gvk,
        namespace: Some(namespace.into()),
        name: metadata.get("name")?.as_str()?.into(),
    })
}

/// Whether the state has what it would read from this object.
pub fn is_current(recorded: &InstanceState, live: &LiveObject) -> bool {
    let metadata = recorded.attributes.get("metadata").and_then(|blocks| blocks.items().first());
    let is_same = |attribute, field| {
        metadata
            .and_then(|metadata| metadata.get(attribute))
            .is_some_and(|it| live.body.at_dotted(field) == Some(it))
    };
    is_same("uid", "metadata.uid") && is_same("resource_version", "metadata.resourceVersion")
}

/// What it would read from this object. `None` for a type whose attributes kubetf cannot work out.
pub fn read(
    instance: &Instance,
    recorded: &InstanceState,
    live: &LiveObject,
) -> Option<InstanceState> {
    let field = |path| live.body.at_dotted(path).cloned().unwrap_or(Json::Null);
    let is_secret = field("kind").as_str() == Some("Secret");
    let mut attributes = match instance.address.resource_type.trim_end_matches("_v1") {
        GENERIC_DATA_SOURCE => {
            let object =
                live.body.with_field(&FieldPath::from_dotted("metadata.managedFields").0, None);
            vec![("api_version", field("apiVersion")), ("kind", field("kind")), ("object", object)]
        }
        "kubernetes_config_map" => {
            vec![("data", field("data")), ("binary_data", field("binaryData"))]
        }
        "kubernetes_secret" if arguments::non_null(&instance.body, "binary_data").is_none() => {
            vec![("data", decode_secret_data(&field("data"))), ("type", field("type"))]
        }
        "kubernetes_namespace" => Vec::new(),
        _ => return None,
    };
    let metadata = [
        ("name", field("metadata.name")),
        ("namespace", field("metadata.namespace")),
        ("labels", field("metadata.labels")),
        ("annotations", field("metadata.annotations")),
        ("uid", field("metadata.uid")),
        ("resource_version", field("metadata.resourceVersion")),
    ];
    attributes.push(("metadata", Json::List([open_map(metadata)].into())));
    let name = live.body.at_dotted("metadata.name")?.as_str()?;
    let id = match live.body.at_dotted("metadata.namespace").and_then(Json::as_str) {
        Some(namespace) => format!("{namespace}/{name}"),
        None => name.to_owned(),
    };
    attributes.push(("id", id.as_str().into()));

    let mut sensitive = recorded.sensitive.clone();
    if is_secret {
        sensitive.extend(["data".into(), "object".into()]);
    }
    Some(InstanceState {
        provider_alias: recorded.provider_alias.clone(),
        tainted: false,
        attributes: open_map(attributes),
        sensitive,
        sensitive_paths: Vec::new(),
        identity: Json::Null,
    })
}

fn open_map<'a>(members: impl IntoIterator<Item = (&'a str, Json)>) -> Json {
    let members = members.into_iter().map(|(key, value)| (key.into(), value));
    Json::Map(members.collect::<kubetf_kubernetes::JsonMap>().with_open(true))
}

fn decode_secret_data(data: &Json) -> Json {
    let text =
        |encoded: &Json| String::from_utf8(BASE64_STANDARD.decode(encoded.as_str()?).ok()?).ok();
    let members = data.entries().iter().map(|(key, encoded)| {
        (key.clone(), text(encoded).map_or(Json::Unknown, |text| text.as_str().into()))
    });
    Json::Map(members.collect())
}
