//! Which of a release's values must not be shown.

use kubetf_chart::Inputs;
use kubetf_kubernetes::{FieldPath, Json};

use super::Release;
use crate::helm::secrets;
use crate::secrets::Secrets;

impl Release {
    pub fn secrets(&self) -> &Secrets {
        &self.secrets.texts
    }

    /// Whether some part of a template may be made from a secret value.
    pub fn reads_a_secret(&self, inputs: &Inputs) -> bool {
        self.secrets.are_read_by(inputs)
    }

    /// Whether a configured or deployed value must not be shown. The path is within the values.
    pub fn hides_value(&self, path: &FieldPath, value: &Json) -> bool {
        let installed = self.inputs.installed.current().map_or(&[][..], |stored| &stored.objects);
        let objects = installed.iter().chain(self.next.objects().unwrap_or_default());
        let objects = objects.map(AsRef::as_ref);
        let hides = |value| self.secrets.hide(&self.config().values, path, value, objects.clone());
        if hides(value) || self.is_stray(path) {
            return true;
        }
        // Without all of the chart, only the installed release shows where a value ends up.
        let has_all_templates = self
            .chart
            .any()
            .is_some_and(|chart| chart.is_complete && chart.missing_dependencies().is_empty());
        let deployed = self.inputs.installed.current().and_then(|stored| stored.values.at(path));
        match deployed {
            Some(deployed) => hides(deployed),
            None => !has_all_templates && secrets::may_hold_secret(path, value),
        }
    }

    /// Whether a comma in a setting has made this key, now or at the last apply. The key's name is
    /// then a part of that setting's value.
    pub fn is_stray(&self, path: &FieldPath) -> bool {
        self.applied_values.iter().chain([&self.config().values]).any(|all| all.is_stray(path))
    }

    /// Whether a value is a secret, or the chart may put one into a Secret.
    pub fn may_have_secrets(&self) -> bool {
        let stored = self.inputs.installed.current().map_or(&[][..], |stored| &stored.objects);
        let mut objects = stored.iter().chain(self.next.objects().unwrap_or_default());
        !self.secrets().is_empty()
            || self.why_objects_are_unknown().is_some()
            || objects.any(|object| object.gvk().is_some_and(|gvk| gvk.is("", "Secret")))
    }
}
