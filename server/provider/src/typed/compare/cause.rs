//! Tells an edit from drift. A typed resource's state mixes what was applied with what was last
//! read, so the live object's field managers have a say too.

use kubetf_kubernetes::{FieldPath, Json, ownership};

use super::Comparison;
use crate::planned_change::DiffCause;

impl Comparison<'_> {
    /// `was_applied` says that the configured value is the one that was last applied.
    pub(super) fn cause(&self, live_path: &FieldPath, was_applied: bool) -> DiffCause {
        if !self.has_state {
            DiffCause::Unknown
        } else if was_applied || self.was_changed_by_others(live_path) {
            DiffCause::Drifted
        } else {
            DiffCause::Edited
        }
    }

    /// A failed update leaves its values in the state, where they look like drift. The live field
    /// then has no manager but the resource's own.
    pub(super) fn follows_failed_update(
        &self,
        live_path: &FieldPath,
        desired: Option<&Json>,
    ) -> bool {
        if self.is_partial {
            return false;
        }
        let managers = ownership::managers(self.live, live_path);
        let has_only_own_manager = !managers.is_empty()
            && managers.iter().all(|manager| manager.name == self.field_manager);
        // Taking a member out of a collection, or reordering a list, changes no field's manager.
        let is_scalar =
            !matches!(self.live.at(live_path), None | Some(Json::Map(_) | Json::List(_)));
        has_only_own_manager && is_scalar && !self.is_in_other_item(live_path, desired)
    }

    /// Whether a list around the field has an item with this value at the same place.
    fn is_in_other_item(&self, live_path: &FieldPath, value: Option<&Json>) -> bool {
        (0..live_path.0.len()).any(|depth| {
            let items = self.live.at(&live_path.prefix(depth)).map_or(&[][..], Json::items);
            let within_item = FieldPath(live_path.0[depth + 1..].to_vec());
            items.iter().any(|item| item.at(&within_item) == value)
        })
    }

    /// A refresh writes drift into the state, where it looks like an edit. The field's managers
    /// still show that someone else changed it after Terraform last wrote the object.
    fn was_changed_by_others(&self, live_path: &FieldPath) -> bool {
        let all_managers = ownership::managers(self.live, &FieldPath::default());
        let Some(own) = all_managers.iter().find(|manager| manager.name == self.field_manager)
        else {
            return false;
        };
        let managers = ownership::managers(self.live, live_path);
        !managers.is_empty()
            && managers.iter().all(|manager| {
                manager.name != own.name && (manager.time.is_none() || manager.time >= own.time)
            })
    }
}
