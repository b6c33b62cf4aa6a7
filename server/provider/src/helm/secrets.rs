//! Finds the secrets among a release's values, present and past.

use kubetf_chart::manifest::ManifestObject;
use kubetf_conversion::{children, descendant, to_json};
use kubetf_hcl::Value;
use kubetf_kubernetes::{FieldPath, Json, decode_base64_text};

use super::values::Values;
use crate::redactor::is_named_secret;
use crate::secrets::{Secrets, is_secret_object};
use crate::state::InstanceState;

const MIN_PART_LENGTH: usize = 4;

/// It has no `Debug`, so that no log can hold it.
#[derive(Default, PartialEq)]
pub struct ReleaseSecrets {
    pub texts: Secrets,
    /// Whatever a template makes of these values is a secret too.
    pub paths: Vec<FieldPath>,
}

impl ReleaseSecrets {
    /// `applied` are the state's values, and `stored` those of the live release.
    pub(super) fn of(
        values: &Values,
        applied: Option<(&InstanceState, &Values)>,
        stored: Option<&Json>,
    ) -> ReleaseSecrets {
        let mut secrets = ReleaseSecrets::default();
        secrets.add_marked(&values.merged, &FieldPath::default());
        secrets.add_marked(&values.write_only, &FieldPath::default());

        let configured = to_json(&values.merged);
        let mut plain = Json::Null;
        if let Some((state, applied)) = applied {
            secrets.add_marked(&applied.merged, &FieldPath::default());
            // The state marks a whole argument, and does not say which of its values was the cause.
            let arguments = ["values", "set", "set_list"];
            if arguments.iter().any(|name| state.sensitive.iter().any(|marked| marked == name)) {
                secrets.add_others(
                    &to_json(&applied.merged),
                    &[&configured],
                    &FieldPath::default(),
                );
            } else {
                plain = to_json(&applied.merged);
            }
        }
        // A live value that no argument shows may be write-only, unknown, or left from long ago.
        if let Some(stored) = stored {
            secrets.add_others(stored, &[&configured, &plain], &FieldPath::default());
            for path in secrets.paths.clone() {
                secrets
                    .texts
                    .add_marked(stored.at(&path).unwrap_or(&Json::Null), &Json::Bool(true));
            }
        }
        secrets.paths.sort();
        secrets.paths.dedup();
        secrets
    }

    fn add_marked(&mut self, value: &Value, path: &FieldPath) {
        if value.sensitive {
            self.texts.add_configured(value);
            self.paths.push(path.clone());
        } else if value.contains_sensitive() {
            for (step, child) in children(value) {
                self.add_marked(child, &path.child(step));
            }
        }
    }

    /// Adds the strings in `value` that none of the `public` trees has in the same place.
    fn add_others(&mut self, value: &Json, public: &[&Json], path: &FieldPath) {
        if let Some(text) = value.as_str() {
            let key = path.0.iter().rev().find_map(|step| step.as_key()).unwrap_or_default();
            let is_shown = public.iter().any(|tree| tree.at(path) == Some(value));
            if is_named_secret(key, text) || !is_shown && !is_plainly_public(key, text) {
                self.texts.add(text);
            }
        }
        for (key, member) in value.entries() {
            self.add_others(member, public, &path.key(key.clone()));
        }
        for (index, item) in value.items().iter().enumerate() {
            self.add_others(item, public, &path.index(index));
        }
    }

    /// Whether a value of the release, configured or live, must not be shown.
    pub(super) fn hide<'a>(
        &self,
        values: &Values,
        path: &FieldPath,
        value: &Json,
        objects: impl Iterator<Item = &'a ManifestObject> + Clone,
    ) -> bool {
        let is_marked = self.paths.iter().any(|marked| marked.overlaps(path));
        let is_unknown = descendant(&values.merged, path).is_some_and(Value::is_unknown);
        is_marked || is_unknown || values.is_stray(path) || self.occur_in(value, objects)
    }

    /// A value that a chart puts into a Secret is as secret as the Secret's data.
    fn occur_in<'a>(
        &self,
        value: &Json,
        objects: impl Iterator<Item = &'a ManifestObject> + Clone,
    ) -> bool {
        if let Some(text) = value.as_str() {
            return self.texts.occur_in(text)
                || objects.clone().any(|object| is_in_data(&object.body, text));
        }
        let mut children = value.entries().iter().map(|(_, member)| member).chain(value.items());
        children.any(|child| self.occur_in(child, objects.clone()))
    }
}

/// Whether a chart's default is, or holds, a string under the name of a secret.
pub fn is_secret_default(path: &FieldPath, default: &Json) -> bool {
    let key = path.0.iter().rev().find_map(|step| step.as_key()).unwrap_or_default();
    let mut members = default.entries().iter();
    default.as_str().is_some_and(|text| !text.is_empty() && is_named_secret(key, text))
        || default.items().iter().any(|item| is_secret_default(path, item))
        || members.any(|(key, member)| is_secret_default(&path.key(key.clone()), member))
}

/// An image's tag or a size says so by its name.
fn is_plainly_public(key: &str, text: &str) -> bool {
    crate::secrets::names::is_public(key, text)
}

fn is_in_data(object: &Json, text: &str) -> bool {
    if text.is_empty() || !is_secret_object(object) {
        return false;
    }
    let strings = |field| {
        object
            .get(field)
            .map_or(&[][..], Json::entries)
            .iter()
            .filter_map(|(_, data)| data.as_str())
    };
    // A few letters occur in any long text.
    let holds = |data: &str| data == text || text.len() >= MIN_PART_LENGTH && data.contains(text);
    strings("stringData").any(holds)
        || strings("data")
            .any(|data| data == text || decode_base64_text(data).is_some_and(|data| holds(&data)))
}
