//! Collects the strings that an object is known to hold, by how secret they are.

use std::fmt;
use std::sync::OnceLock;

use kubetf_kubernetes::{FieldPath, Json};
use kubetf_provider::planned_change::FieldDiff;
use kubetf_provider::secrets::{self, Secrets};
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use crate::object::Object;

#[derive(Default)]
pub(in crate::object) struct KnownStrings {
    /// These are configured, and are not sensitive. Few objects need them.
    public: OnceLock<FxHashSet<SmolStr>>,
    /// These are in a part of the state that held something sensitive when it was applied.
    pub(super) recorded: FxHashSet<SmolStr>,
    /// These are sensitive in the configuration, or are a Secret's data.
    pub(super) secrets: Secrets,
    /// How the configuration differs from the state. It is empty if `recorded` is.
    pub(super) edits: Vec<FieldDiff>,
}

impl KnownStrings {
    pub(super) fn of(object: &Object) -> KnownStrings {
        let mut known = KnownStrings::default();
        known.add_configured(object);
        let of_release = object.release.as_ref().map(|release| release.secrets());
        if let Some(secrets) = of_release.or(object.desired.rendered().map(|own| own.secrets())) {
            known.secrets.extend(secrets.clone());
        }
        if let Some(live) = object.live_object() {
            known.secrets.add_secret_data(&live.body);
        }

        if let Some(state) = &object.state {
            for part in object.desired.marked_parts(state) {
                for_each_string(&part, &FieldPath::default(), &mut |_, text| {
                    known.recorded.insert(text.into());
                });
            }
            if !known.recorded.is_empty() {
                let resource = object.api_resource.as_deref();
                known.edits = object.desired.edits(&object.prepared, resource, state);
            }
        }
        known
    }

    fn add_configured(&mut self, object: &Object) {
        let desired = &object.desired;
        let root = FieldPath::default();
        if !desired.is_sensitive(&root) {
            return;
        }
        for_each_string(&object.prepared.object, &root, &mut |path, text| {
            if desired.is_sensitive(path) && secrets::is_listed_as_sensitive(desired, path) {
                self.secrets.add(text);
            }
        });
        self.secrets.add_configured(&desired.written);
        self.secrets.add_secret_data(&object.prepared.object);
    }
}

impl Object {
    /// Whether the configuration has this text in a field that is not sensitive.
    pub(super) fn is_public_text(&self, text: &str) -> bool {
        self.known_strings().public.get_or_init(|| public_strings(self)).contains(text)
    }

    /// Whether the text is in a marked part of the state, and the configuration does not show it.
    pub(super) fn is_only_recorded(&self, text: &str) -> bool {
        self.known_strings().recorded.contains(text) && !self.is_public_text(text)
    }
}

fn public_strings(object: &Object) -> FxHashSet<SmolStr> {
    let root = FieldPath::default();
    let has_sensitive_field = object.desired.is_sensitive(&root);
    let mut public = FxHashSet::default();
    for_each_string(&object.prepared.object, &root, &mut |path, text| {
        if !has_sensitive_field || !object.desired.is_sensitive(path) {
            public.insert(text.into());
        }
    });
    public
}

/// The values are left out, so that no log can show them.
impl fmt::Debug for KnownStrings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KnownStrings").finish_non_exhaustive()
    }
}

/// Visits each string in a value, which itself is at `path`.
pub(super) fn for_each_string(
    value: &Json,
    path: &FieldPath,
    visit: &mut impl FnMut(&FieldPath, &str),
) {
    visit_strings(value, &mut path.clone(), visit);
}

fn visit_strings(value: &Json, path: &mut FieldPath, visit: &mut impl FnMut(&FieldPath, &str)) {
    if let Some(text) = value.as_str() {
        visit(path, text);
    }
    for (step, child) in value.children() {
        path.0.push(step);
        visit_strings(child, path, visit);
        path.0.pop();
    }
}
