//! Tells from discovery whether the cluster has a place for an object or a collection.

use kubetf_kubernetes::{Catalog, Gvk, ObjectRef};

use crate::list_watch::ListWatch;
use crate::paths::is_valid_path_segment;

/// Returns `None` if the kind is not served, or cannot be in that namespace.
pub(super) fn list_watch_for(
    catalog: &Catalog,
    gvk: &Gvk,
    namespace: Option<&str>,
) -> Option<ListWatch> {
    let resource = catalog.discovered_resource(gvk)?;
    if let Some(namespace) = namespace
        && !(resource.namespaced && is_valid_path_segment(namespace))
    {
        return None;
    }
    Some(ListWatch::new(&gvk.api_version(), &resource.plural, namespace))
}

/// Returns the plural in the object's path, or `None` if the cluster cannot hold such an object.
pub(super) fn plural_for<'a>(catalog: &'a Catalog, object: &ObjectRef) -> Option<&'a str> {
    let resource = catalog.discovered_resource(&object.gvk)?;
    let can_exist = resource.namespaced == object.namespace.is_some()
        && is_valid_path_segment(&object.name)
        && object.namespace.as_deref().is_none_or(is_valid_path_segment);
    if can_exist { Some(&resource.plural) } else { None }
}
