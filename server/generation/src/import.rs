//! Writes live objects as resources with `import` blocks, so that the first apply adopts them and
//! changes nothing that matters.

mod settings;

use kubetf_hcl::write::quote;
use kubetf_kubernetes::defaults::without_defaults;
use kubetf_kubernetes::references::{find, products};
use kubetf_kubernetes::{Catalog, FieldPath, Gvk, Json, ObjectRef, ownership};
use kubetf_provider::DEFAULT_FIELD_MANAGERS;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;
use unicode_normalization::is_nfc;

use crate::exclusion::{Exclusion, exclusion_of};
use crate::names::TakenNames;
use crate::normalize::normalize_live;
use crate::references::NameExpressions;
use crate::resource::{self, Resource, Source};
use crate::write::{self, Strings};
use crate::{Generated, Style, secrets};

/// What other objects need comes first, as it does in a file that a person writes.
const LEADING_KINDS: [&str; 12] = [
    "Namespace",
    "CustomResourceDefinition",
    "ServiceAccount",
    "Role",
    "RoleBinding",
    "ConfigMap",
    "Secret",
    "PersistentVolumeClaim",
    "Deployment",
    "StatefulSet",
    "DaemonSet",
    "Service",
];

pub struct Import<'a> {
    /// All that was read from the cluster. An object that is not wanted may still bear on others.
    pub objects: &'a [LiveInput],
    pub catalog: &'a Catalog,
    pub known: &'a [KnownObject],
    pub taken: TakenNames,
    pub style: Style,
    /// The user has asked for each wanted object by name.
    pub is_by_name: bool,
}

pub struct LiveInput {
    pub gvk: Gvk,
    pub body: Json,
    pub is_wanted: bool,
}

/// An object that a configuration or a state has already.
pub struct KnownObject {
    pub object: ObjectRef,
    /// The resource that has it, in words.
    pub resource: String,
    pub evidence: Evidence,
}

/// What shows that a known object is the live one, and not its namesake in another cluster.
pub enum Evidence {
    SameCluster,
    Uid(SmolStr),
    /// Only Terraform's name among the live object's field managers can show it.
    None,
}

pub fn import(import: Import<'_>) -> Generated {
    let surroundings = Surroundings::of(&import);
    let mut generated = Generated::default();
    let mut sources = Vec::new();
    for object in import.objects.iter().filter(|object| object.is_wanted) {
        let name = ObjectRef::of_body(&object.gvk, &object.body);
        let exclusion = surroundings.exclusion(&name, &object.body);
        let source = match exclusion.filter(|why| !(import.is_by_name && why.is_guess())) {
            Some(why) => Err(why),
            None => {
                source_of(object, import.catalog, surroundings.is_autoscaled(&name, &object.body))
            }
        };
        match source {
            Ok(source) => sources.push(source),
            Err(why) => generated.left_out.push((name, why)),
        }
    }
    sources.sort_by_cached_key(|source| {
        let position = LEADING_KINDS.iter().position(|kind| *kind == source.gvk.kind);
        (position.unwrap_or(LEADING_KINDS.len()), source.gvk.kind.clone(), source.object_ref())
    });

    let mut taken = import.taken;
    let tokenless = resource::tokenless_accounts(import.objects.iter().map(|object| &object.body));
    let resources: Vec<_> = sources
        .into_iter()
        .map(|source| resource::of_source(source, import.style, &tokenless, &mut taken))
        .collect();

    let names = NameExpressions::of(&resources);
    let mut blocks = Vec::new();
    for resource in &resources {
        let mut expressions = names.in_resource(resource);
        for (block, value) in secrets::variables(resource, &mut taken, &mut expressions) {
            blocks.push(block);
            generated.secret_values.push(value);
        }
        blocks.push(write::resource(
            resource,
            &expressions,
            Strings::Heredocs,
            settings::of(resource),
        ));
        blocks.push(import_block(resource));
        generated.written.push(resource.source.object_ref());
    }
    generated.hcl = blocks.join("\n");
    generated
}

/// What other objects and the repository say of an object. The keys are in no particular version.
struct Surroundings<'a> {
    known: FxHashMap<ObjectRef, Vec<&'a KnownObject>>,
    /// The Secrets that an operator makes, each with the object that asks for it.
    products: FxHashMap<ObjectRef, String>,
    autoscaled: FxHashSet<ObjectRef>,
}

impl<'a> Surroundings<'a> {
    fn of(import: &Import<'a>) -> Surroundings<'a> {
        let (known, products_by_name, autoscaled) = Default::default();
        let mut all = Surroundings { known, products: products_by_name, autoscaled };
        for known in import.known {
            all.known.entry(known.object.in_any_version()).or_default().push(known);
        }
        for LiveInput { gvk, body, .. } in import.objects {
            let own = ObjectRef::of_body(gvk, body);
            for name in products(gvk, body).into_iter().filter_map(|product| product.name) {
                let secret = ObjectRef { gvk: Gvk::new("v1", "Secret"), name, ..own.clone() };
                all.products.insert(secret.in_any_version(), format!("{} {}", gvk.kind, own.name));
            }
            if body.at_dotted("spec.scaleTargetRef").is_some() {
                let targets = find(gvk, body).into_iter();
                let targets = targets.map(|to| ObjectRef {
                    gvk: to.gvk,
                    namespace: to.namespace,
                    name: to.name,
                });
                all.autoscaled.extend(targets.map(|target| target.in_any_version()));
            }
        }
        all
    }

    fn exclusion(&self, name: &ObjectRef, live: &Json) -> Option<Exclusion> {
        let key = name.in_any_version();
        let known = self.known.get(&key).into_iter().flatten().find(|known| known.is(live));
        if let Some(known) = known {
            return Some(Exclusion::Managed(known.resource.clone()));
        }
        self.products
            .get(&key)
            .cloned()
            .map(Exclusion::Owned)
            .or_else(|| exclusion_of(&name.gvk, live))
    }

    /// The field managers show an autoscaler that the user may not list.
    fn is_autoscaled(&self, name: &ObjectRef, live: &Json) -> bool {
        let managers = ownership::managers(live, &FieldPath::from_dotted("spec.replicas"));
        self.autoscaled.contains(&name.in_any_version())
            || managers.iter().any(|manager| manager.name == "kube-controller-manager")
    }
}

impl KnownObject {
    fn is(&self, live: &Json) -> bool {
        match &self.evidence {
            Evidence::SameCluster => true,
            Evidence::Uid(uid) => {
                live.at_dotted("metadata.uid").and_then(Json::as_str) == Some(uid)
            }
            Evidence::None => ownership::managers(live, &FieldPath::default())
                .iter()
                .any(|manager| DEFAULT_FIELD_MANAGERS.contains(&manager.name.as_str())),
        }
    }
}

fn source_of(
    object: &LiveInput,
    catalog: &Catalog,
    is_autoscaled: bool,
) -> Result<Source, Exclusion> {
    let LiveInput { gvk, body, .. } = object;
    let full = normalize_live(body, gvk);
    let schema = catalog.api_resource(gvk).or_else(|| Catalog::builtin().api_resource(gvk));
    let mut chosen = schema.map_or(full.clone(), |schema| without_defaults(&full, &schema));
    if is_autoscaled {
        chosen = chosen.with_field(&FieldPath::from_dotted("spec.replicas").0, None);
    }
    match decomposed_text(&chosen) {
        Some(path) => Err(Exclusion::ChangedByTerraform(path)),
        None => {
            Ok(Source { gvk: gvk.clone(), full, chosen, written: None, live: Some(body.clone()) })
        }
    }
}

/// Finds a string that is not in Unicode's composed form, as every Terraform string is.
fn decomposed_text(object: &Json) -> Option<FieldPath> {
    let mut pending = vec![kubetf_kubernetes::Field::root(object)];
    while let Some(field) = pending.pop() {
        if field.value.as_str().is_some_and(|text| !is_nfc(text)) {
            return Some(field.path());
        }
        pending.extend(field.entries().map(|(_, member)| member).chain(field.items()));
    }
    None
}

fn import_block(resource: &Resource) -> String {
    let id = kubetf_provider::import_id(resource.resource_type(), &resource.source.object_ref());
    let lines = [
        format!("to = {}", resource.address()),
        format!("id = {}", quote(&id.unwrap_or_default())),
    ];
    write::top_level_block("import", lines)
}
