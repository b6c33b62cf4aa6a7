//! Makes up the entry that an apply would leave in the state, so that one revision of a
//! configuration can stand in for the state when another is checked.

use kubetf_conversion::{entries, to_json};
use kubetf_kubernetes::{Field, FieldPath, Json};

use crate::desired::{DesiredObject, Family, PreparedObject};
use crate::state::InstanceState;
use crate::{helm, typed};

/// Such an entry has this in place of a name or a namespace that is unknown.
pub const UNKNOWN_NAME: &str = "(unknown)";

impl DesiredObject {
    /// Returns `None` for an object of a chart, which has no entry of its own.
    pub fn as_applied(&self, prepared: &PreparedObject) -> Option<InstanceState> {
        let body = &self.instance.body;
        let metadata = Field::root(&prepared.object).get("metadata");
        let name = Json::from(metadata.get("name").text().unwrap_or(UNKNOWN_NAME));
        let namespace = match metadata.get("namespace") {
            namespace if namespace.is_unknown() => UNKNOWN_NAME.into(),
            namespace => namespace.value.clone(),
        };
        let identity = [("name", name), ("namespace", namespace)];

        let attributes = match self.family {
            Family::Rendered => return None,
            Family::Manifest => {
                let metadata = with(to_json(&self.written).get("metadata")?.clone(), identity);
                let manifest = with(to_json(&self.written), [("metadata", metadata)]);
                with(to_json(body), [("manifest", manifest)])
            }
            Family::Kubectl => {
                let gvk = self.gvk.as_ref().ok()?;
                let text = body.get("yaml_body").and_then(|text| text.as_str()).map(String::from);
                let text = text.or_else(|| serde_json::to_string(&prepared.object).ok())?;
                let kind = [
                    ("api_version", Json::String(gvk.api_version())),
                    ("kind", Json::String(gvk.kind.clone())),
                    ("yaml_body", text.as_str().into()),
                ];
                with(to_json(body), kind.into_iter().chain(identity))
            }
            Family::Typed | Family::Partial => {
                let attributes = typed::attributes(self)?;
                let metadata = attributes.get("metadata").and_then(|blocks| blocks.items().first());
                let metadata = with(metadata.cloned().unwrap_or_default(), identity);
                with(attributes, [("metadata", Json::List([metadata].into()))])
            }
            Family::Release => with(helm::update::attributes(body), identity),
        };
        let sensitive = entries(body).iter().filter(|entry| entry.value.contains_sensitive());
        Some(InstanceState {
            provider_alias: self.instance.provider.alias.clone(),
            attributes,
            sensitive: sensitive.map(|entry| entry.key.clone()).collect(),
            ..InstanceState::default()
        })
    }
}

fn with<'a>(map: Json, members: impl IntoIterator<Item = (&'a str, Json)>) -> Json {
    let map = if map.as_map().is_some() { map } else { Json::Map(Default::default()) };
    let members = members.into_iter().filter(|(_, value)| !value.is_null());
    members
        .fold(map, |map, (key, value)| map.with_field(&FieldPath::from_dotted(key).0, Some(value)))
}
