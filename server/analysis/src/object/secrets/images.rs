//! Container images, which are the most edited field and hardly ever a secret.

use kubetf_kubernetes::Json;
use kubetf_provider::planned_change::FieldDiff;

use crate::object::Object;

/// The live side of a diff, if that is an image.
pub(super) fn old_image(diff: &FieldDiff) -> Option<&str> {
    if diff.path.0.last()?.as_key()? == "image" { diff.live.as_ref()?.as_str() } else { None }
}

/// Whether an edit changes more of a recorded image than its tag. A state that marks the whole
/// object cannot tell whether that image was sensitive.
pub(super) fn changes_repository(object: &Object, diff: &FieldDiff) -> bool {
    let Some(old) = old_image(diff) else { return false };
    let new = diff.desired.as_ref().and_then(Json::as_str);
    object.is_only_recorded(old) && new.map(repository) != Some(repository(old))
}

/// An image without its tag and digest.
fn repository(image: &str) -> &str {
    let name = image.split_once('@').map_or(image, |(name, _digest)| name);
    match name.rsplit_once(':') {
        // A colon before a slash belongs to a registry's port.
        Some((repository, tag)) if !tag.contains('/') => repository,
        _ => name,
    }
}
