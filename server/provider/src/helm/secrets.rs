//! Finds the secrets among a release's values, present and past.

use std::collections::BTreeSet;

use kubetf_chart::manifest::ManifestObject;
use kubetf_chart::{Chart, Inputs, trace};
use kubetf_conversion::{children, descendant, to_json};
use kubetf_hcl::Value;
use kubetf_kubernetes::{FieldPath, Json, decode_base64_text};
use smol_str::SmolStr;

use super::values::Values;
use crate::redactor::is_named_secret;
use crate::secrets::names;
use crate::secrets::{Secrets, is_secret_object};
use crate::state::InstanceState;

const MIN_PART_LENGTH: usize = 4;
const MIN_SECRET_NUMBER: i64 = 1000;

/// It has no `Debug`, so that no log can hold it.
#[derive(Default, PartialEq)]
pub struct ReleaseSecrets {
    pub texts: Secrets,
    /// Whatever a template makes of these values is a secret too.
    pub paths: Vec<FieldPath>,
    /// A loop may write these strings beside a secret, and they stay readable.
    neighbours: BTreeSet<SmolStr>,
    /// Whether a text that `tpl` renders may read a secret.
    reach_tpl: bool,
}

impl ReleaseSecrets {
    /// `applied` are the state's values, and `stored` those of the live release.
    pub(super) fn of(
        values: &Values,
        applied: Option<(&InstanceState, &Values)>,
        stored: Option<&Json>,
        chart: Option<&Chart>,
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
                secrets.add_others(&to_json(&applied.merged), &[&configured]);
            } else {
                plain = to_json(&applied.merged);
            }
        }
        // A live value that no argument shows may be write-only, unknown, or left from long ago.
        if let Some(stored) = stored {
            secrets.add_others(stored, &[&configured, &plain]);
            for path in secrets.paths.clone() {
                secrets
                    .texts
                    .add_marked(stored.at(&path).unwrap_or(&Json::Null), &Json::Bool(true));
            }
        }
        if let Some(chart) = chart {
            for tree in [&configured, &plain].into_iter().chain(stored) {
                secrets.add_from_chart(chart, tree);
            }
        }
        secrets.paths.sort();
        secrets.paths.dedup();
        secrets.neighbours = secrets.find_neighbours(&configured);
        secrets
    }

    /// Adds the values that the chart puts into a Secret. Their texts are not searched for, since a
    /// user name or a setting is often a part of an object's name too.
    fn add_from_chart(&mut self, chart: &Chart, values: &Json) {
        for path in trace::values_in_secrets(chart, values) {
            for_each_scalar(values.at(&path).unwrap_or(&Json::Null), &path, &mut |path, value| {
                if may_be_secret(path, value) && chart.defaults.at(path) != Some(value) {
                    self.paths.push(path.clone());
                }
            });
        }
        if !self.paths.is_empty() {
            self.reach_tpl |= self.are_read_by(&trace::inputs_of_tpl(chart, values));
        }
    }

    fn find_neighbours(&self, values: &Json) -> BTreeSet<SmolStr> {
        let mut texts = BTreeSet::new();
        for secret in self.paths.iter().filter(|path| path.0.len() > 1) {
            let list = secret.0.iter().rposition(|step| step.as_key().is_none());
            let parent = secret.prefix(list.unwrap_or(secret.0.len() - 1));
            for_each_scalar(
                values.at(&parent).unwrap_or(&Json::Null),
                &parent,
                &mut |path, value| {
                    if !self.paths.iter().any(|other| other.overlaps(path)) {
                        texts.extend(value.as_str().map(SmolStr::from));
                    }
                },
            );
        }
        texts
    }

    /// Whether some part of a template reads a secret, or a map that holds one.
    pub(super) fn are_read_by(&self, inputs: &Inputs) -> bool {
        inputs.tpl && self.reach_tpl
            || inputs.values.iter().any(|read| self.paths.iter().any(|path| read.overlaps(path)))
    }

    /// Whether an action's output is made from a secret. One that copies a whole map is not, since
    /// the secret is then found by its text.
    pub(super) fn are_written_by(&self, inputs: &Inputs) -> bool {
        inputs.tpl && self.reach_tpl
            || inputs.values.iter().any(|read| self.paths.iter().any(|path| read.is_within(path)))
    }

    pub(super) fn is_neighbour(&self, text: &str) -> bool {
        self.neighbours.contains(text)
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

    /// Adds the scalars in `values` that none of the `public` trees has in the same place.
    fn add_others(&mut self, values: &Json, public: &[&Json]) {
        for_each_scalar(values, &FieldPath::default(), &mut |path, value| {
            let is_shown = public.iter().any(|tree| tree.at(path) == Some(value));
            let is_named = value.as_str().is_some_and(|text| is_named_secret(last_key(path), text));
            if is_named || !is_shown && may_be_secret(path, value) {
                self.texts.add(&value.as_str().map_or_else(|| value.to_string(), String::from));
                self.paths.push(path.clone());
            }
        });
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
        is_marked || is_unknown || self.occur_in(value, objects)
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
    has_scalar(default, path, |path, value| {
        value.as_str().is_some_and(|text| !text.is_empty() && is_named_secret(last_key(path), text))
    })
}

pub(super) fn may_hold_secret(path: &FieldPath, value: &Json) -> bool {
    has_scalar(value, path, may_be_secret)
}

fn has_scalar(value: &Json, path: &FieldPath, is_wanted: fn(&FieldPath, &Json) -> bool) -> bool {
    let mut found = false;
    for_each_scalar(value, path, &mut |path, value| found |= is_wanted(path, value));
    found
}

/// An image's tag or a size says by its name that it is none. A long number may be a PIN.
fn may_be_secret(path: &FieldPath, value: &Json) -> bool {
    let key = last_key(path);
    match value {
        Json::String(text) => {
            !text.is_empty() && !names::is_public(key, text) && !key.ends_with("Override")
        }
        Json::Int(number) => *number >= MIN_SECRET_NUMBER && !names::is_public(key, ""),
        _ => false,
    }
}

fn last_key(path: &FieldPath) -> &str {
    path.0.iter().rev().find_map(|step| step.as_key()).unwrap_or_default()
}

fn for_each_scalar(value: &Json, path: &FieldPath, visit: &mut dyn FnMut(&FieldPath, &Json)) {
    if !matches!(value, Json::Map(_) | Json::List(_)) {
        return visit(path, value);
    }
    for (key, member) in value.entries() {
        for_each_scalar(member, &path.key(key.clone()), visit);
    }
    for (index, item) in value.items().iter().enumerate() {
        for_each_scalar(item, &path.index(index), visit);
    }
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
