//! Decides which values of an object may be shown.
//!
//! The configuration says what is sensitive now. A live or recorded value may also be a secret that
//! the configuration held until this edit, that it gives in a way that kubetf cannot evaluate, or
//! that another resource put into the same object.

mod images;
mod known_strings;
mod public_fields;
mod redaction;

use kubetf_kubernetes::{FieldPath, Json, Step, ownership};
use kubetf_provider::DEFAULT_FIELD_MANAGERS;
use kubetf_provider::helm;
use kubetf_provider::planned_change::{DiffCause, FieldDiff};
use kubetf_provider::secrets::{self, LAST_APPLIED, MASK};

use super::Object;
use crate::state_index::StateMatch;
pub(super) use known_strings::KnownStrings;
use known_strings::for_each_string;

/// What the configuration has in the place of a live value.
#[derive(Clone, Copy, PartialEq)]
enum Configured {
    /// It has what was applied, or nothing.
    Unchanged,
    Edited,
    Unknown,
}

impl Object {
    /// Formats a configured or live value of the field. The result is short enough for a message,
    /// and is never a secret.
    pub fn show(&self, path: &FieldPath, value: &Json) -> String {
        if self.hides(path, value) { MASK.to_owned() } else { value.to_short_string() }
    }

    /// Whether a configured, recorded or live value of the field must not be shown, or written by a
    /// fix.
    pub fn hides(&self, path: &FieldPath, value: &Json) -> bool {
        if self.desired.is_sensitive(path) || self.is_secret_of_release(path, value) {
            return true;
        }
        let object = &self.prepared.object;
        if object.at(path) == Some(value) {
            return false;
        }

        let is_unknown =
            (0..=path.0.len()).any(|depth| object.at(&path.prefix(depth)) == Some(&Json::Unknown));
        let configured = if is_unknown {
            Configured::Unknown
        } else if self.is_edited(path) {
            Configured::Edited
        } else {
            Configured::Unchanged
        };
        self.hides_any_string(path, value, configured)
    }

    /// Whether the live or recorded side of a diff must not be shown, or written by a fix.
    pub fn hides_live(&self, diff: &FieldDiff) -> bool {
        if self.desired.is_sensitive(&diff.path) || self.may_replace_a_secret(diff) {
            return true;
        }
        let Some(live) = &diff.live else { return false };
        if self.is_secret_of_release(&diff.path, live) {
            return true;
        }

        let configured = if diff.desired.as_ref().is_some_and(|desired| !desired.is_known()) {
            Configured::Unknown
        } else if diff.cause == DiffCause::Edited || self.is_edited(&diff.path) {
            Configured::Edited
        } else {
            Configured::Unchanged
        };
        self.hides_any_string(&diff.live_path, live, configured)
    }

    /// Whether the old value may have been a secret, though the configuration no longer says so.
    fn may_replace_a_secret(&self, diff: &FieldDiff) -> bool {
        if self.is_release() {
            return false;
        }
        let is_edited_text = diff.cause == DiffCause::Edited
            && !matches!(diff.live, Some(Json::Int(_) | Json::Bool(_)));
        if self.desired.is_marked_whole_in_state() {
            // The state marks every resource of this type as sensitive, so the mark alone hides
            // nothing.
            (is_edited_text && self.desired.written.contains_sensitive())
                || (self.was_marked() && images::changes_repository(self, diff))
        } else {
            is_edited_text && self.was_marked() && !self.is_unmarked_image(diff)
        }
    }

    /// Many workloads hold a secret somewhere. Their old image is still shown if the state has not
    /// marked it.
    fn is_unmarked_image(&self, diff: &FieldDiff) -> bool {
        let (Some(old), Some(state)) = (images::old_image(diff), &self.state) else { return false };
        self.known_strings().recorded.contains(old) && !secrets::was_marked_sensitive(state, old)
    }

    /// Whether the side of a diff that apply would write must not be shown. Under `ignore_changes`
    /// that is the state's value, and not the configured one.
    pub(crate) fn hides_desired(&self, diff: &FieldDiff) -> bool {
        let Some(desired) = &diff.desired else { return false };
        let mut has_recorded_secret = false;
        for_each_string(desired, &diff.path, &mut |path, text| {
            has_recorded_secret |= self.is_only_recorded(text) && !self.is_public_field(path);
        });
        has_recorded_secret
            || self.desired.is_sensitive(&diff.path)
            || self.is_secret_of_release(&diff.path, desired)
    }

    fn hides_any_string(&self, path: &FieldPath, value: &Json, configured: Configured) -> bool {
        let mut hides = false;
        for_each_string(value, path, &mut |path, text| {
            hides = hides || self.hides_string(path, text, configured);
        });
        hides
    }

    /// A release knows which of its values are secrets, from its state and its objects too.
    pub(super) fn is_secret_of_release(&self, path: &FieldPath, value: &Json) -> bool {
        if path.0.is_empty() {
            return self.is_release();
        }
        helm::within_values(path).is_some_and(|path| match &self.release {
            Some(release) => release.hides_value(&path, value),
            None => self.is_release(),
        })
    }

    /// Whether any text in this value of a release would be a secret.
    pub(crate) fn hides_value_of_release(&self, path: &FieldPath) -> bool {
        self.is_secret_of_release(path, &MASK.into())
    }

    fn hides_string(&self, path: &FieldPath, text: &str, configured: Configured) -> bool {
        if self.is_release() {
            return self.is_secret_of_release(path, &text.into());
        }
        !text.is_empty() && self.may_be_secret(path, text, configured) && !self.is_public_text(text)
    }

    fn may_be_secret(&self, path: &FieldPath, text: &str, configured: Configured) -> bool {
        let known = self.known_strings();
        let is_copy_of_object = path.0.last().and_then(Step::as_key) == Some(LAST_APPLIED);
        let was_listed =
            self.state.as_ref().is_some_and(|state| secrets::was_listed_as_sensitive(state, path));
        if is_copy_of_object || was_listed || known.secrets.occur_in(text) {
            return true;
        }
        if self.is_public_field(path) {
            return false;
        }

        match configured {
            Configured::Unknown => true,
            Configured::Edited if self.was_marked() => true,
            Configured::Edited | Configured::Unchanged => {
                known.recorded.contains(text) || self.is_from_an_unread_state(path)
            }
        }
    }

    /// Whether Terraform wrote the live field for a resource whose sensitive marks kubetf does not
    /// have.
    fn is_from_an_unread_state(&self, path: &FieldPath) -> bool {
        // A release has the values of its last revision, and so knows its old secrets.
        if self.state_match == StateMatch::InRelease {
            return false;
        }
        let Some(live) = self.live_object() else { return false };
        ownership::managers(&live.body, path).iter().any(|manager| {
            if self.desired.is_own_manager(manager) {
                self.state.is_none()
            } else {
                DEFAULT_FIELD_MANAGERS.contains(&manager.name.as_str())
            }
        })
    }

    /// A field that was edited and also changed in the cluster counts as drift, so a diff's cause
    /// does not tell this.
    fn is_edited(&self, path: &FieldPath) -> bool {
        self.known_strings().edits.iter().any(|edit| edit.path.overlaps(path))
    }

    /// Whether the state marks any part of the instance as sensitive.
    pub fn was_marked(&self) -> bool {
        self.state.as_ref().is_some_and(|state| !state.sensitive.is_empty())
    }

    fn is_public_field(&self, path: &FieldPath) -> bool {
        public_fields::is_public(path, self.api_resource.as_deref())
    }

    fn known_strings(&self) -> &KnownStrings {
        self.known_strings.get_or_init(|| Box::new(KnownStrings::of(self)))
    }
}
