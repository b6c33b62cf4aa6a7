//! The targets of one desired object.

use std::sync::Arc;

use kubetf_hcl::{Address, ProviderAddress};
use kubetf_kubernetes::references::{self, Outline, Part, declared_parts, labels_path};
use kubetf_kubernetes::{Field, FieldPath, Gvk, Json, ObjectRef};
use smol_str::SmolStr;

use super::{Target, TargetRole, deleted, with_scope};
use crate::object::Object;

/// The object's own target after apply comes first.
pub(crate) fn of_object(object: &Object) -> Box<[Arc<Target>]> {
    let targets = match (&object.release, object.gvk()) {
        (Some(release), _) => deleted::of_release(release),
        (None, Some(gvk)) => of_kubernetes_object(object, gvk),
        (None, None) => Vec::new(),
    };
    targets.into_iter().map(Arc::new).collect()
}

fn of_kubernetes_object(object: &Object, gvk: &Gvk) -> Vec<Target> {
    let builder = TargetBuilder {
        address: object.address(),
        provider: &object.instance().provider,
        is_sensitive: has_sensitive_outline(object, gvk),
    };
    let configured =
        Version { gvk, object_ref: name_of(object, gvk), body: &object.prepared.object };
    if !object.is_whole() {
        let mut targets = builder.build(None, Some(configured));
        targets.truncate(1);
        targets[0].role = TargetRole::Partial;
        return targets;
    }

    let before = object.body_before_apply();
    let after = before.as_ref().and_then(|before| object.body_after_update(before));
    let after = after.filter(|_| Outline::of(gvk, configured.body).is_known());
    let before = before.as_ref().and_then(|body| version_before(object, &configured, body));
    let mut targets = builder.build(
        before,
        Some(Version { body: after.as_ref().unwrap_or(configured.body), ..configured }),
    );
    if let Some(outline) = &mut targets[0].after {
        add_what_others_may_write(object, gvk, outline);
    }
    targets
}

fn name_of(object: &Object, gvk: &Gvk) -> Option<ObjectRef> {
    if object.object_ref.is_some() {
        return object.object_ref.clone();
    }
    let metadata = Field::root(&object.prepared.object).get("metadata");
    let name = metadata.get("name").text()?.into();
    let default = object.desired.rendered().and_then(|own| own.release.namespace.as_deref());
    let namespace = metadata.get("namespace").text_or(default.unwrap_or("default"))?;
    Some(with_scope(ObjectRef { gvk: gvk.clone(), namespace: None, name }, namespace))
}

/// Gives `None` for a former object that apply leaves alone.
fn version_before<'a>(
    object: &'a Object,
    configured: &Version<'a>,
    body: &'a Json,
) -> Option<Version<'a>> {
    let is_same = |own: &ObjectRef| object.in_state().is_none_or(|in_state| in_state.is(own));
    if configured.object_ref.as_ref().is_some_and(is_same) {
        return Some(Version { body, ..configured.clone() });
    }
    let in_state = object.in_state()?;
    let former = in_state.object_ref.as_ref()?;
    let is_deleted = kubetf_provider::deletes(&object.address().resource_type, &in_state.state)
        && !object.instance().lifecycle.forgets;
    let object_ref = Some(with_scope(former.clone(), "default"));
    is_deleted.then_some(Version { gvk: &former.gvk, object_ref, body })
}

/// Unless the live object was compared, it may have parts that the configuration does not show.
fn add_what_others_may_write(object: &Object, gvk: &Gvk, outline: &mut Outline) {
    let is_outdated = object.desired.rendered().is_some_and(|rendered| rendered.is_outdated);
    if is_outdated || !object.instance().existence_known {
        outline.has_all_parts = false;
    }
    if object.planned_change.is_some() || object.is_replaced() {
        return;
    }
    match object.live_object() {
        Some(live) => outline.parts.extend(Outline::of(gvk, &live.body).parts),
        None => outline.has_all_parts &= !object.desired.leaves_secret_data(),
    }
}

fn has_sensitive_outline(object: &Object, gvk: &Gvk) -> bool {
    if !object.desired.written.contains_sensitive() {
        return false;
    }
    let body = &object.prepared.object;
    let labels = labels_path(gvk, body).map(|(_, path)| FieldPath::from_dotted(path));
    let parts = declared_parts(gvk, body).into_iter();
    let ports = parts.filter(|(_, part)| !matches!(part, Part::Key(_))).map(|(path, _)| path);
    let products = references::products(gvk, body).into_iter().map(|product| product.path);
    object.has_sensitive_name()
        || object.has_sensitive_keys()
        || ports.chain(labels).chain(products).any(|path| object.desired.is_sensitive(&path))
}

/// An object before or after apply.
#[derive(Clone)]
pub(super) struct Version<'a> {
    pub gvk: &'a Gvk,
    pub object_ref: Option<ObjectRef>,
    pub body: &'a Json,
}

pub(super) struct TargetBuilder<'a> {
    pub address: &'a Address,
    pub provider: &'a ProviderAddress,
    pub is_sensitive: bool,
}

impl TargetBuilder<'_> {
    /// Joins what is there before with what has the same name afterwards.
    pub fn build(&self, before: Option<Version<'_>>, after: Option<Version<'_>>) -> Vec<Target> {
        let mut targets = Vec::new();
        targets.extend(after.iter().flat_map(|after| self.list(after)).map(|(target, _)| target));

        let mut gone = Vec::new();
        for (old, is_kept) in before.iter().flat_map(|before| self.list(before)) {
            match targets.iter_mut().find(|new| new.is_same_object(&old)) {
                Some(new) => new.before = old.after,
                None => gone.push((Target { before: old.after, after: None, ..old }, is_kept)),
            }
        }
        for (mut old, is_kept) in gone {
            old.new_name = new_name_of(&old, &targets);
            // A Secret that is kept under its old name is no longer renewed.
            if !is_kept || old.new_name.is_some() {
                targets.push(old);
            }
        }
        targets
    }

    /// Lists the object and its products, each with whether it outlasts the object.
    fn list(&self, version: &Version<'_>) -> Vec<(Target, bool)> {
        let namespace = match &version.object_ref {
            Some(object_ref) => object_ref.namespace.clone(),
            None => Field::root(version.body).get("metadata.namespace").text().map(Into::into),
        };
        let own = Target {
            address: self.address.clone(),
            provider: self.provider.clone(),
            role: TargetRole::Whole,
            kind: version.gvk.kind.clone(),
            object_ref: version.object_ref.clone(),
            namespace,
            before: None,
            after: Some(Outline::of(version.gvk, version.body)),
            new_name: None,
            is_sensitive: self.is_sensitive,
        };

        let mut targets = Vec::new();
        for product in references::products(version.gvk, version.body) {
            let name = product.name.filter(|_| own.namespace.is_some());
            let gvk = Gvk::new("v1", "Secret");
            let secret = Target {
                role: TargetRole::Product,
                kind: gvk.kind.clone(),
                object_ref: name.map(|name| ObjectRef {
                    gvk,
                    namespace: own.namespace.clone(),
                    name,
                }),
                after: Some(product.outline),
                ..own.clone()
            };
            targets.push((secret, product.is_kept));
        }
        targets.insert(0, (own, false));
        targets
    }
}

fn new_name_of(old: &Target, targets: &[Target]) -> Option<SmolStr> {
    let mut new = targets.iter().filter(|new| {
        new.before.is_none() && new.kind == old.kind && new.namespace == old.namespace
    });
    let only = new.next().filter(|_| new.next().is_none())?;
    Some(only.object_ref.as_ref()?.name.clone())
}

impl Target {
    fn is_same_object(&self, other: &Target) -> bool {
        self.object_ref.as_ref().zip(other.object_ref.as_ref()).is_some_and(|(own, other)| {
            own.gvk.is(&other.gvk.group, &other.gvk.kind)
                && (&own.namespace, &own.name) == (&other.namespace, &other.name)
        })
    }
}
