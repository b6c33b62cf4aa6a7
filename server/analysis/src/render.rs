//! The desired objects, for `kubetf render`.

use kubetf_kubernetes::{FieldPath, Json, JsonMap};
use kubetf_provider::secrets::MASK;
use serde::Serialize;

use crate::analyser::Analysis;
use crate::object::Object;

#[derive(Debug, Serialize)]
pub struct RenderedObject {
    pub address: String,
    pub object: Json,
    /// The paths of the configured values that are unknown, and so left out of the object.
    pub unknown: Vec<String>,
}

pub fn objects(analysis: &Analysis, show_secrets: bool) -> Vec<RenderedObject> {
    let render = |object: &Object| {
        let body = object.prepared.object.without_nulls();
        let mut unknown = Vec::new();
        unknown_paths(&body, &FieldPath::default(), &mut unknown);
        let object_body = match body {
            Json::Unknown => Json::Map(JsonMap::default()),
            body if show_secrets => body,
            _ => masked(object, &FieldPath::default(), &object.prepared.object).without_nulls(),
        };
        RenderedObject { address: object.address().to_string(), object: object_body, unknown }
    };
    analysis.objects.iter().map(|object| render(object)).collect()
}

impl RenderedObject {
    /// One YAML document, which names its resource and its unknown fields in comments.
    pub fn to_yaml(&self) -> String {
        let unknown =
            self.unknown.iter().map(|path| format!("# unknown: {path}\n")).collect::<String>();
        format!("# {}\n{unknown}{}", self.address, to_yaml(&self.object))
    }
}

/// A configured or live value of the field, with every secret in it replaced.
pub(crate) fn masked(object: &Object, path: &FieldPath, node: &Json) -> Json {
    if !object.desired.is_sensitive(path) {
        return node.clone();
    }
    match node {
        Json::Map(map) => {
            let members = map
                .entries()
                .iter()
                .map(|(key, value)| (key.clone(), masked(object, &path.key(key.clone()), value)));
            Json::Map(members.collect::<JsonMap>().with_open(map.open))
        }
        Json::List(items) => {
            // A live list may be in another order than the configured one, so its indexes tell
            // nothing.
            let is_configured = object.prepared.object.at(path) == Some(node);
            let item = |(index, item)| {
                if is_configured { masked(object, &path.index(index), item) } else { MASK.into() }
            };
            Json::List(items.iter().enumerate().map(item).collect())
        }
        Json::Unknown | Json::Null => node.clone(),
        _ if matches!(path.to_string().as_str(), "apiVersion" | "kind") => node.clone(),
        _ => MASK.into(),
    }
}

fn unknown_paths(node: &Json, path: &FieldPath, found: &mut Vec<String>) {
    if *node == Json::Unknown || node.is_open() {
        found.push(path.to_string());
    }
    for (key, value) in node.entries().iter().filter(|(_, value)| !value.is_known()) {
        unknown_paths(value, &path.key(key.clone()), found);
    }
    for (index, item) in node.items().iter().enumerate().filter(|(_, item)| !item.is_known()) {
        unknown_paths(item, &path.index(index), found);
    }
}

/// Block YAML as kubectl prints it. Unknown members are left out.
pub(crate) fn to_yaml(node: &Json) -> String {
    serde_saphyr::to_string(node).unwrap_or_else(|_| format!("{node}\n"))
}
