//! Finds the Secrets that an operator makes for an object, such as a Certificate's.

use smol_str::SmolStr;

use super::Part;
use super::names::requests_certificates;
use super::outline::Outline;
use crate::field::Field;
use crate::identity::Gvk;
use crate::json::Json;
use crate::path::FieldPath;

/// A Secret that an operator makes in the object's namespace.
#[derive(Clone, Debug, PartialEq)]
pub struct Product {
    /// The field that gives the Secret its name.
    pub path: FieldPath,
    /// This is `None` if it is unknown.
    pub name: Option<SmolStr>,
    pub outline: Outline,
    /// Where each of the outline's keys is written.
    pub key_paths: Vec<FieldPath>,
    /// The Secret stays when the object is deleted.
    pub is_kept: bool,
}

pub fn products(gvk: &Gvk, object: &Json) -> Vec<Product> {
    let object = Field::root(object);
    let kept = |pattern| object.select(pattern).iter().filter_map(Product::kept).collect();
    match (gvk.group.as_str(), gvk.kind.as_str()) {
        ("external-secrets.io", "ExternalSecret") => Vec::from_iter(of_external_secret(&object)),
        ("bitnami.com", "SealedSecret") => Vec::from_iter(of_sealed_secret(&object)),
        ("cert-manager.io", "Certificate") => {
            Vec::from_iter(Product::kept(&object.get("spec.secretName")))
        }
        ("networking.k8s.io", "Ingress") if requests_certificates(&object) => {
            kept("spec.tls.*.secretName")
        }
        ("gateway.networking.k8s.io", "Gateway") if requests_certificates(&object) => {
            kept("spec.listeners.*.tls.certificateRefs.*.name")
        }
        ("secrets-store.csi.x-k8s.io", "SecretProviderClass") => {
            kept("spec.secretObjects.*.secretName")
        }
        ("secrets.hashicorp.com", _)
            if !object.get("spec.destination.create").is_null_or_false() =>
        {
            kept("spec.destination.name")
        }
        _ => Vec::new(),
    }
}

fn of_external_secret(object: &Field<'_>) -> Option<Product> {
    let target = object.get("spec.target");
    let policy = target.get("creationPolicy");
    if policy.is("None") {
        return None;
    }
    let name = target.get("name");
    let mut product =
        Product::kept(&if name.is_unset() { object.get("metadata.name") } else { name })?;
    product.is_kept = policy.text_or("Owner") != Some("Owner");

    let data = object.get("spec.data");
    for key in data.select("*.secretKey") {
        product.add_key(key.text(), &key);
    }
    let template = target.get("template");
    let has_other_keys = !object.get("spec.dataFrom").is_unset()
        || !template.get("data").is_null()
        || !template.get("templateFrom").is_unset()
        || product.is_kept;
    product.outline.has_all_parts = data.value.is_known() && !has_other_keys;
    Some(product)
}

/// The controller gives the Secret the object's own name, whatever the template says.
fn of_sealed_secret(object: &Field<'_>) -> Option<Product> {
    let mut product = Product::kept(&object.get("metadata.name"))?;
    product.is_kept = false;
    product.outline.has_all_parts = true;
    for map in ["spec.encryptedData", "spec.template.data"].map(|path| object.get(path)) {
        product.outline.has_all_parts &= !map.is_unknown() && !map.value.is_open();
        for (key, field) in map.entries() {
            product.add_key(Some(key), &field);
        }
    }
    Some(product)
}

impl Product {
    /// Makes a Secret with unknown keys, which outlasts the object.
    fn kept(name: &Field<'_>) -> Option<Product> {
        (!name.is_unset()).then(|| Product {
            path: name.path(),
            name: name.text().map(SmolStr::from),
            outline: Outline::default(),
            key_paths: Vec::new(),
            is_kept: true,
        })
    }

    fn add_key(&mut self, key: Option<&str>, field: &Field<'_>) {
        if let Some(key) = key {
            self.outline.parts.push(Part::Key(key.into()));
            self.key_paths.push(field.path());
        }
    }
}
