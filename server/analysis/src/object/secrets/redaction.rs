//! Takes an object's secrets out of whole objects, and lists those to take out of a text.

use kubetf_kubernetes::{FieldPath, Json, JsonMap};
use kubetf_provider::helm;
use kubetf_provider::secrets::{MASK, Secrets};

use super::Configured;
use super::known_strings::for_each_string;
use crate::object::Object;

impl Object {
    /// All that must be taken out of a text that may quote the object, such as a server's message.
    pub fn secrets(&self) -> Secrets {
        let known = self.known_strings();
        let planned = self.planned_change.as_ref().map_or(&[][..], |planned| &planned.diffs);

        let mut secrets = known.secrets.clone();
        for diff in planned.iter().chain(&known.edits) {
            if let Some(desired) = &diff.desired
                && self.hides_desired(diff)
            {
                self.add_strings(&diff.path, desired, &mut secrets);
            }
            if let Some(live) = &diff.live
                && self.hides_live(diff)
            {
                self.add_strings(&diff.path, live, &mut secrets);
            }
        }
        secrets
    }

    fn add_strings(&self, path: &FieldPath, value: &Json, secrets: &mut Secrets) {
        if self.desired.is_sensitive(path) {
            secrets.add_marked(value, &Json::Bool(true));
            return;
        }
        for_each_string(value, path, &mut |_, text| {
            if !self.is_public_text(text) {
                secrets.add(text);
            }
        });
    }

    /// The desired object as it may be shown.
    pub(crate) fn masked_desired(&self) -> Json {
        self.masked(&self.prepared.object).without_nulls()
    }

    /// Masks the fields of a configured or live object that the configuration marks as sensitive.
    pub(crate) fn masked(&self, object: &Json) -> Json {
        self.masked_at(&FieldPath::default(), object)
    }

    fn masked_at(&self, path: &FieldPath, value: &Json) -> Json {
        if !self.desired.is_sensitive(path) && !self.is_secret_of_release(path, value) {
            return value.clone();
        }
        match value {
            Json::Map(map) => {
                let members: JsonMap = map
                    .entries()
                    .iter()
                    .map(|(key, member)| {
                        let path = path.key(key.clone());
                        let key = if self.is_stray_key(&path) { MASK.into() } else { key.clone() };
                        (key, self.masked_at(&path, member))
                    })
                    .collect();
                Json::Map(members.with_open(map.open))
            }
            Json::List(items) if self.prepared.object.at(path) == Some(value) => {
                let items = items.iter().enumerate();
                Json::List(
                    items.map(|(index, item)| self.masked_at(&path.index(index), item)).collect(),
                )
            }
            // A live list may be in another order than the configured one, so its indexes tell
            // nothing.
            Json::List(items) => Json::List(items.iter().map(|_| MASK.into()).collect()),
            Json::Unknown | Json::Null => value.clone(),
            _ if matches!(path.to_string().as_str(), "apiVersion" | "kind") => value.clone(),
            _ => MASK.into(),
        }
    }

    fn is_stray_key(&self, path: &FieldPath) -> bool {
        let release = self.release.as_ref().zip(helm::within_values(path));
        release.is_some_and(|(release, path)| release.is_stray(&path))
    }

    /// Masks the strings of a live object that may be secrets, although their fields are not
    /// sensitive now.
    pub(crate) fn redacted(&self, live: &Json) -> Json {
        self.redacted_at(&FieldPath::default(), live, Some(&self.prepared.object))
    }

    fn redacted_at(&self, path: &FieldPath, live: &Json, configured: Option<&Json>) -> Json {
        let is_partly_unknown = configured.is_some_and(|configured| !configured.is_known());
        match live {
            Json::Map(map) => {
                let members = map.entries().iter().map(|(key, member)| {
                    let configured = configured.and_then(|parent| configured_member(parent, key));
                    (key.clone(), self.redacted_at(&path.key(key.clone()), member, configured))
                });
                Json::Map(members.collect())
            }
            Json::List(items) => {
                // The live items may be in another order, so any of them may be the unknown one.
                let configured = is_partly_unknown.then_some(&Json::Unknown);
                let items = items
                    .iter()
                    .enumerate()
                    .map(|(index, item)| self.redacted_at(&path.index(index), item, configured));
                Json::List(items.collect())
            }
            Json::String(text) => {
                let configured =
                    if is_partly_unknown { Configured::Unknown } else { Configured::Unchanged };
                if self.hides_string(path, text, configured) { MASK.into() } else { live.clone() }
            }
            _ => live.clone(),
        }
    }
}

/// A map that may have more keys than kubetf can see has an unknown value at any other key.
fn configured_member<'a>(parent: &'a Json, key: &str) -> Option<&'a Json> {
    match parent.get(key) {
        None if parent.is_open() || *parent == Json::Unknown => Some(&Json::Unknown),
        member => member,
    }
}
