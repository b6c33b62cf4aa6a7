//! Shows the desired objects, for `kubetf render`.

use kubetf_kubernetes::{FieldPath, Json, JsonMap};
use serde::Serialize;

use crate::CheckedObject;
use crate::analyser::Analysis;

#[derive(Debug, Serialize)]
pub struct PrintedObject {
    /// The address of the object's instance, which other objects may share.
    pub address: String,
    pub object: Json,
    /// The paths of the configured values that are unknown, and so are left out of the object.
    pub unknown: Vec<String>,
}

pub fn objects(analysis: &Analysis, show_secrets: bool) -> Vec<PrintedObject> {
    // The installed objects of a release do not say what the configuration describes now.
    let objects = analysis.objects.iter().filter(|object| {
        !object.is_release() && !object.desired.rendered().is_some_and(|own| own.is_outdated)
    });
    objects.map(|object| PrintedObject::of(object, show_secrets)).collect()
}

impl PrintedObject {
    fn of(object: &CheckedObject, show_secrets: bool) -> PrintedObject {
        let body = object.prepared.object.without_nulls();
        let mut unknown = Vec::new();
        collect_unknown_paths(&body, &FieldPath::default(), &mut unknown);

        let shown = match body {
            Json::Unknown => Json::Map(JsonMap::default()),
            body if show_secrets => body,
            _ => object.masked_desired(),
        };
        PrintedObject { address: object.address().to_string(), object: shown, unknown }
    }

    /// One YAML document, which names its resource and its unknown fields in comments.
    pub fn to_yaml(&self) -> String {
        let mut text = format!("# {}\n", self.address);
        for path in &self.unknown {
            text += &format!("# unknown: {path}\n");
        }
        text + &to_yaml(&self.object)
    }
}

fn collect_unknown_paths(value: &Json, path: &FieldPath, paths: &mut Vec<String>) {
    if *value == Json::Unknown || value.is_open() {
        paths.push(path.to_string());
    }
    for (key, member) in value.entries() {
        if !member.is_known() {
            collect_unknown_paths(member, &path.key(key.clone()), paths);
        }
    }
    for (index, item) in value.items().iter().enumerate() {
        if !item.is_known() {
            collect_unknown_paths(item, &path.index(index), paths);
        }
    }
}

/// Writes block YAML as kubectl prints it. Unknown members are left out.
pub(crate) fn to_yaml(value: &Json) -> String {
    serde_saphyr::to_string(value).unwrap_or_else(|_| format!("{value}\n"))
}
