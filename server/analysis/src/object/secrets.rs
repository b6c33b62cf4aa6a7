//! Which values of an object may be shown.
//!
//! The configuration says what is sensitive now. A live or recorded value may also be a secret that
//! the configuration held until this edit, that it gives in a way that kubetf cannot evaluate, or
//! that another resource put into the same object.

use std::fmt;

use kubetf_kubernetes::{FieldPath, Json, JsonMap, Step, ownership};
use kubetf_provider::Family;
use kubetf_provider::planned_change::{DiffCause, FieldDiff};
use kubetf_provider::secrets::{self, LAST_APPLIED, MASK, Secrets};
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::Object;

/// The field managers that the providers use unless they are given another.
const TERRAFORM_MANAGERS: [&str; 2] = ["HashiCorp", "Terraform"];

/// Fields that name, size or schedule something. Only a mark in the configuration makes one of them
/// a secret.
const PLAIN_FIELDS: &str = "apiVersion kind name namespace image schedule schedulerName serviceAccount \
    serviceAccountName secretName claimName storageClassName ingressClassName priorityClassName mountPath \
    terminationMessagePath clusterIP clusterIPs targetPort maxSurge maxUnavailable minAvailable finalizers";

/// Maps whose values are quantities or select by label.
const PLAIN_MAPS: [&str; 6] =
    ["hard", "limits", "matchLabels", "nodeSelector", "requests", "selector"];

/// Maps whose keys are the user's, so that a key such as `name` says nothing.
const FREE_MAPS: [&str; 5] = ["annotations", "binaryData", "data", "labels", "stringData"];

/// The strings that an object is known to hold.
#[derive(Default)]
pub(super) struct KnownStrings {
    /// Configured, and not sensitive.
    public: FxHashSet<SmolStr>,
    /// In a part of the state that held something sensitive when it was applied.
    recorded: FxHashSet<SmolStr>,
    /// From the state to the configuration, if the state has such a part.
    edits: Vec<FieldDiff>,
    /// Sensitive in the configuration, or a Secret's data.
    secrets: Secrets,
}

/// Leaves the values out.
impl fmt::Debug for KnownStrings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KnownValues").finish_non_exhaustive()
    }
}

/// What the configuration has in the place of a live value.
#[derive(Clone, Copy, PartialEq)]
enum Configured {
    /// What was applied, or nothing.
    Unchanged,
    Edited,
    Unknown,
}

impl Object {
    /// A configured or live value of the field, short enough for a message and never a secret.
    pub fn show(&self, path: &FieldPath, value: &Json) -> String {
        if self.hides(path, value) { MASK.to_owned() } else { value.to_short_string() }
    }

    /// Whether a configured, recorded or live value of the field must not be shown, or written by a
    /// fix.
    pub fn hides(&self, path: &FieldPath, value: &Json) -> bool {
        if self.desired.is_sensitive(path) {
            return true;
        }
        if self.prepared.object.at(path) == Some(value) {
            return false;
        }
        let is_unknown = (0..=path.0.len()).any(|depth| {
            let enclosing = self.prepared.object.at(&path.prefix(depth));
            enclosing == Some(&Json::Unknown)
        });
        let configured = if is_unknown {
            Configured::Unknown
        } else if self.is_edited(path) {
            Configured::Edited
        } else {
            Configured::Unchanged
        };
        self.hides_any_string(path, value, configured)
    }

    /// Whether the live or recorded side of a difference must not be shown, or written by a fix.
    pub fn hides_live(&self, change: &FieldDiff) -> bool {
        if self.desired.is_sensitive(&change.path) {
            return true;
        }
        let is_edited = change.cause == DiffCause::Edited;
        let held_a_secret = match self.desired.family {
            // Terraform marks every `yaml_body`, which is too little reason to hide even an image.
            Family::Kubectl => self.desired.written.contains_sensitive(),
            _ => self.was_marked() && !self.is_unmarked_image(change),
        };
        if held_a_secret && is_edited && !matches!(change.live, Some(Json::Int(_) | Json::Bool(_)))
        {
            return true;
        }
        if self.desired.family == Family::Kubectl
            && self.was_marked()
            && self.is_another_image(change)
        {
            return true;
        }
        let configured = match &change.desired {
            Some(desired) if !desired.is_known() => Configured::Unknown,
            _ if is_edited || self.is_edited(&change.path) => Configured::Edited,
            _ => Configured::Unchanged,
        };
        let Some(live) = &change.live else { return false };
        change.cause != DiffCause::Normalized
            && self.hides_any_string(&change.live_path, live, configured)
    }

    /// Many workloads hold a secret or its checksum, and the state tells that their image is not
    /// it.
    fn is_unmarked_image(&self, change: &FieldDiff) -> bool {
        let (Some(old), Some(recorded)) = (old_image(change), &self.state) else { return false };
        self.known_values().recorded.contains(old) && !secrets::was_marked_sensitive(recorded, old)
    }

    /// Whether an edit changes more of an image than its tag. The state cannot tell whether the old
    /// one was sensitive.
    fn is_another_image(&self, change: &FieldDiff) -> bool {
        let Some(old) = old_image(change) else { return false };
        let known = self.known_values();
        let new = change.desired.as_ref().and_then(Json::as_str);
        known.recorded.contains(old)
            && !known.public.contains(old)
            && new.map(repository) != Some(repository(old))
    }

    /// Whether the side of a difference that apply would write must not be shown. Under
    /// `ignore_changes` it is the state's value, and not the configured one.
    pub(crate) fn hides_desired(&self, change: &FieldDiff) -> bool {
        let Some(desired) = &change.desired else { return false };
        let known = self.known_values();
        let mut is_recorded_secret = false;
        for_each_string(desired, &change.path, &mut |path, text| {
            is_recorded_secret |= known.recorded.contains(text)
                && !known.public.contains(text)
                && !self.is_plain(path);
        });
        is_recorded_secret || self.desired.is_sensitive(&change.path)
    }

    /// The live object without the strings that may be secrets although their fields are not
    /// sensitive now.
    pub(crate) fn redacted(&self, live: &Json) -> Json {
        self.redacted_below(&FieldPath::default(), live, Some(&self.prepared.object))
    }

    /// All that must be taken out of a text that may quote the object, such as a server's message.
    pub fn secrets(&self) -> Secrets {
        let known = self.known_values();
        let mut secrets = known.secrets.clone();
        for change in
            self.planned_change.iter().flat_map(|forecast| &forecast.diffs).chain(&known.edits)
        {
            if self.hides_desired(change) {
                self.add_strings(&change.path, change.desired.as_ref(), &mut secrets);
            }
            if self.hides_live(change) {
                self.add_strings(&change.path, change.live.as_ref(), &mut secrets);
            }
        }
        secrets
    }

    fn add_strings(&self, path: &FieldPath, value: Option<&Json>, secrets: &mut Secrets) {
        let Some(value) = value else { return };
        if self.desired.is_sensitive(path) {
            return secrets.add_marked(value, &Json::Bool(true));
        }
        for_each_string(value, path, &mut |_, text| {
            if !self.known_values().public.contains(text) {
                secrets.add(text);
            }
        });
    }

    fn redacted_below(&self, path: &FieldPath, live: &Json, configured: Option<&Json>) -> Json {
        let is_unknown = configured.is_some_and(|configured| !configured.is_known());
        match live {
            Json::Map(map) => {
                let may_have_more =
                    configured.is_some_and(|node| node.is_open() || *node == Json::Unknown);
                let mut members = Vec::new();
                for (key, member) in map.entries() {
                    let mut below = configured.and_then(|configured| configured.get(key));
                    if below.is_none() && may_have_more {
                        below = Some(&Json::Unknown);
                    }
                    members.push((
                        key.clone(),
                        self.redacted_below(&path.key(key.clone()), member, below),
                    ));
                }
                Json::Map(JsonMap::from_iter(members))
            }
            Json::List(items) => {
                // The live items may be in another order, so any of them may be the one that is
                // unknown.
                let below = if is_unknown { Some(&Json::Unknown) } else { None };
                let items = items.iter().enumerate();
                Json::List(
                    items
                        .map(|(index, item)| self.redacted_below(&path.index(index), item, below))
                        .collect(),
                )
            }
            Json::String(text) => {
                let configured =
                    if is_unknown { Configured::Unknown } else { Configured::Unchanged };
                if self.hides_string(path, text, configured) { MASK.into() } else { live.clone() }
            }
            _ => live.clone(),
        }
    }

    fn hides_any_string(&self, path: &FieldPath, value: &Json, configured: Configured) -> bool {
        let mut hides = false;
        for_each_string(value, path, &mut |path, text| {
            hides = hides || self.hides_string(path, text, configured)
        });
        hides
    }

    fn hides_string(&self, path: &FieldPath, text: &str, configured: Configured) -> bool {
        let known = self.known_values();
        if text.is_empty() || known.public.contains(text) {
            return false;
        }
        let is_copy = path.0.last().and_then(Step::as_key) == Some(LAST_APPLIED);
        let was_listed = self
            .state
            .as_ref()
            .is_some_and(|recorded| secrets::was_listed_as_sensitive(recorded, path));
        if is_copy || was_listed || known.secrets.occur_in(text) {
            return true;
        }
        if self.is_plain(path) {
            return false;
        }
        match configured {
            Configured::Unknown => true,
            Configured::Edited if self.was_marked() => true,
            _ => known.recorded.contains(text) || self.is_from_an_unread_state(path),
        }
    }

    /// Whether Terraform wrote the live field for a resource whose marks kubetf does not have.
    fn is_from_an_unread_state(&self, path: &FieldPath) -> bool {
        let Some(live) = self.live_object() else { return false };
        let own = self.desired.field_manager();
        ownership::managers(&live.body, path).iter().any(|manager| {
            if manager.name == own {
                self.state.is_none()
            } else {
                TERRAFORM_MANAGERS.contains(&manager.name.as_str())
            }
        })
    }

    /// A field that was edited and also changed in the cluster counts as drift, so the cause of a
    /// difference does not tell.
    fn is_edited(&self, path: &FieldPath) -> bool {
        self.known_values().edits.iter().any(|edit| edit.path.overlaps(path))
    }

    fn was_marked(&self) -> bool {
        self.state.as_ref().is_some_and(|recorded| !recorded.sensitive.is_empty())
    }

    fn is_plain(&self, path: &FieldPath) -> bool {
        let mut keys = path.0.iter().rev().filter_map(Step::as_key);
        let (name, parent) = (keys.next().unwrap_or_default(), keys.next().unwrap_or_default());
        if FREE_MAPS.contains(&parent) {
            return false;
        }
        let schema = self.api_resource.as_ref().and_then(|kind| kind.schema.at(path));
        schema.is_some_and(|schema| !schema.enum_values.is_empty())
            || PLAIN_FIELDS.split(' ').any(|field| field == name)
            || PLAIN_MAPS.contains(&parent)
    }

    fn known_values(&self) -> &KnownStrings {
        self.known_values.get_or_init(|| {
            let mut known = KnownStrings::default();
            let root = FieldPath::default();
            let holds_sensitive = self.desired.is_sensitive(&root);
            for_each_string(&self.prepared.object, &root, &mut |path, text| {
                if !holds_sensitive || !self.desired.is_sensitive(path) {
                    known.public.insert(text.into());
                } else if secrets::is_listed_as_sensitive(&self.desired, path) {
                    known.secrets.add(text);
                }
            });
            if holds_sensitive {
                known.secrets.add_configured(&self.desired.written);
                known.secrets.add_secret_data(&self.prepared.object);
            }
            if let Some(live) = self.live_object() {
                known.secrets.add_secret_data(&live.body);
            }
            if let Some(recorded) = &self.state {
                for part in secrets::marked_parts(self.desired.family, recorded) {
                    for_each_string(&part, &root, &mut |_, text| {
                        _ = known.recorded.insert(text.into())
                    });
                }
                if !known.recorded.is_empty() {
                    known.edits =
                        self.desired.edits(&self.prepared, self.api_resource.as_deref(), recorded);
                }
            }
            known
        })
    }
}

fn old_image(change: &FieldDiff) -> Option<&str> {
    if change.path.0.last()?.as_key()? == "image" { change.live.as_ref()?.as_str() } else { None }
}

/// An image without its tag and digest.
fn repository(image: &str) -> &str {
    let name = image.split('@').next().unwrap_or(image);
    name.rsplit_once(':')
        .filter(|(_, tag)| !tag.contains('/'))
        .map_or(name, |(repository, _)| repository)
}

fn for_each_string(value: &Json, path: &FieldPath, visit: &mut impl FnMut(&FieldPath, &str)) {
    if let Some(text) = value.as_str() {
        visit(path, text);
    }
    for (key, member) in value.entries() {
        for_each_string(member, &path.key(key.clone()), visit);
    }
    for (index, item) in value.items().iter().enumerate() {
        for_each_string(item, &path.index(index), visit);
    }
}
