//! Puts references to the resources beside an object in place of the names that it repeats.

use kubetf_kubernetes::references::find;
use kubetf_kubernetes::{FieldPath, Json, ObjectRef};
use rustc_hash::FxHashMap;

use crate::resource::Resource;
use crate::write::Expressions;

/// The expression that gives each written object's name.
pub(crate) struct NameExpressions(FxHashMap<ObjectRef, String>);

impl NameExpressions {
    pub fn of(resources: &[Resource]) -> NameExpressions {
        let entry = |resource: &Resource| {
            (resource.source.object_ref().in_any_version(), resource.name_expression())
        };
        NameExpressions(resources.iter().map(entry).collect())
    }

    /// Finds the fields of a resource that name other written objects.
    pub fn in_resource(&self, resource: &Resource) -> Expressions {
        let source = &resource.source;
        let own = source.object_ref().in_any_version();
        let mut namespace_fields = vec![FieldPath::from_dotted("metadata.namespace")];
        let mut named = Vec::new();
        for reference in find(&source.gvk, &source.chosen) {
            namespace_fields.extend(reference.path.parent().map(|holder| holder.key("namespace")));
            let target = ObjectRef {
                gvk: reference.gvk,
                namespace: reference.namespace,
                name: reference.name,
            };
            named.push((reference.path, target));
        }
        for path in namespace_fields {
            if let Some(name) = source.chosen.at(&path).and_then(Json::as_str) {
                named.push((path.clone(), ObjectRef::namespace(name)));
            }
        }

        let others = named.into_iter().filter(|(_, target)| target.in_any_version() != own);
        others
            .filter_map(|(path, target)| {
                Some((path, self.0.get(&target.in_any_version())?.clone()))
            })
            .collect()
    }
}
