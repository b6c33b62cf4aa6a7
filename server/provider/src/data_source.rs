//! Data sources. Every plan reads them again, so their values in the state may be out of date.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use kubetf_hcl::{Instance, Value};
use kubetf_kubernetes::{FieldPath, Gvk, LiveObject, Node, ObjectRef};

use crate::arguments;
use crate::convert::to_node;
use crate::state::Recorded;
use crate::typed::schema::{self, Role};

const ANY_KIND: &str = "kubernetes_resource";

/// These give the same values for as long as their arguments and the account are the same.
const CONSTANT: [&str; 11] = [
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
    CONSTANT.contains(&resource_type)
}

/// Whether it may configure a provider. Its values are kept while it waits for apply, or no cluster
/// would be checked.
pub(crate) fn may_name_a_cluster(resource_type: &str) -> bool {
    !resource_type.starts_with("kubernetes_") && resource_type.contains("cluster")
}

/// Whether it reads one Kubernetes object, which kubetf can read too.
pub fn reads_an_object(resource_type: &str) -> bool {
    resource_type == ANY_KIND
        || schema::resource(resource_type).is_some_and(|resource| resource.role == Role::Owns)
}

/// The object that it reads, in the namespace `default` if it names none. `None` where that is
/// unknown.
pub fn object(instance: &Instance) -> Option<ObjectRef> {
    let body = &instance.body;
    let gvk = match schema::resource(&instance.address.resource_type) {
        Some(resource) => resource.gvk(&to_node(body))?,
        None => Gvk::new(body.get("api_version")?.as_str()?, body.get("kind")?.as_str()?),
    };
    let metadata = arguments::blocks(body, "metadata").first()?;
    let namespace = arguments::set(metadata, "namespace").map_or(Some("default"), Value::as_str)?;
    Some(ObjectRef {
        gvk,
        namespace: Some(namespace.into()),
        name: metadata.get("name")?.as_str()?.into(),
    })
}

/// Whether the state has what it would read from this object.
pub fn is_current(recorded: &Recorded, live: &LiveObject) -> bool {
    let metadata = recorded.attributes.get("metadata").and_then(|blocks| blocks.items().first());
    let is_same = |attribute, field| {
        metadata
            .and_then(|metadata| metadata.get(attribute))
            .is_some_and(|it| live.body.dotted(field) == Some(it))
    };
    is_same("uid", "metadata.uid") && is_same("resource_version", "metadata.resourceVersion")
}

/// What it would read from this object. `None` for a type whose attributes kubetf cannot work out.
pub fn read(instance: &Instance, recorded: &Recorded, live: &LiveObject) -> Option<Recorded> {
    let field = |path| live.body.dotted(path).cloned().unwrap_or(Node::Null);
    let is_secret = field("kind").as_str() == Some("Secret");
    let mut attributes = match instance.address.resource_type.trim_end_matches("_v1") {
        ANY_KIND => {
            let object = live.body.with(&FieldPath::dotted("metadata.managedFields").0, None);
            vec![("api_version", field("apiVersion")), ("kind", field("kind")), ("object", object)]
        }
        "kubernetes_config_map" => {
            vec![("data", field("data")), ("binary_data", field("binaryData"))]
        }
        "kubernetes_secret" if arguments::set(&instance.body, "binary_data").is_none() => {
            vec![("data", decoded(&field("data"))), ("type", field("type"))]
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
    attributes.push(("metadata", Node::List([open_map(metadata)].into())));
    let name = live.body.dotted("metadata.name")?.as_str()?;
    let id = match live.body.dotted("metadata.namespace").and_then(Node::as_str) {
        Some(namespace) => format!("{namespace}/{name}"),
        None => name.to_owned(),
    };
    attributes.push(("id", id.as_str().into()));

    let mut sensitive = recorded.sensitive.clone();
    if is_secret {
        sensitive.extend(["data".into(), "object".into()]);
    }
    Some(Recorded {
        provider_alias: recorded.provider_alias.clone(),
        tainted: false,
        attributes: open_map(attributes),
        sensitive,
        sensitive_paths: Vec::new(),
        identity: Node::Null,
    })
}

fn open_map<'a>(members: impl IntoIterator<Item = (&'a str, Node)>) -> Node {
    let members = members.into_iter().map(|(key, value)| (key.into(), value));
    Node::Map(members.collect::<kubetf_kubernetes::Map>().with_open(true))
}

fn decoded(data: &Node) -> Node {
    let text =
        |encoded: &Node| String::from_utf8(BASE64_STANDARD.decode(encoded.as_str()?).ok()?).ok();
    let members = data.entries().iter().map(|(key, encoded)| {
        (key.clone(), text(encoded).map_or(Node::Unknown, |text| text.as_str().into()))
    });
    Node::Map(members.collect())
}
