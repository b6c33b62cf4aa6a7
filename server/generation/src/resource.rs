//! Chooses the type and the name of each object's resource.

use kubetf_hcl::Value;
use kubetf_kubernetes::references::pod_spec_path;
use kubetf_kubernetes::{Field, FieldPath, Gvk, Json, ObjectRef};
use kubetf_provider::typed::from_object::{ObjectToWrite, TypedResource, Untyped, from_object};
use rustc_hash::FxHashSet;

use crate::Style;
use crate::names::TakenNames;

const MANIFEST: &str = "kubernetes_manifest";
const AUTOMOUNT: &str = "automountServiceAccountToken";

/// An object that is to be written.
pub(crate) struct Source {
    pub gvk: Gvk,
    /// The object without what the cluster assigns.
    pub full: Json,
    /// The fields of `full` that someone has chosen. The rest are defaults, or left to others.
    pub chosen: Json,
    /// The object in the YAML that it comes from, which tells the order of its keys.
    pub written: Option<Value>,
    /// The object as the server gives it, if its resource is to import it.
    pub live: Option<Json>,
}

impl Source {
    /// Returns the string at a dotted path, or an empty one.
    pub fn string_at(&self, path: &str) -> &str {
        self.full.at_dotted(path).and_then(Json::as_str).unwrap_or_default()
    }

    pub fn object_ref(&self) -> ObjectRef {
        ObjectRef::of_body(&self.gvk, &self.full)
    }
}

pub(crate) struct Resource {
    pub source: Source,
    pub name: String,
    pub form: Form,
}

pub(crate) enum Form {
    Typed(TypedResource),
    /// It holds the reason if a typed resource was asked for.
    Manifest(Option<Untyped>),
}

impl Resource {
    pub fn resource_type(&self) -> &'static str {
        self.form.resource_type()
    }

    pub fn address(&self) -> String {
        format!("{}.{}", self.resource_type(), self.name)
    }

    /// Returns the expression that gives the object's name.
    pub fn name_expression(&self) -> String {
        match self.form {
            Form::Typed(_) => format!("{}.metadata[0].name", self.address()),
            Form::Manifest(_) => format!("{}.manifest.metadata.name", self.address()),
        }
    }
}

impl Form {
    fn resource_type(&self) -> &'static str {
        match self {
            Form::Typed(typed) => typed.resource_type,
            Form::Manifest(_) => MANIFEST,
        }
    }
}

pub(crate) fn of_sources(
    sources: Vec<Source>,
    style: Style,
    mut taken: TakenNames,
) -> Vec<Resource> {
    let tokenless = tokenless_accounts(sources.iter().map(|source| &source.full));
    sources.into_iter().map(|source| of_source(source, style, &tokenless, &mut taken)).collect()
}

pub(crate) fn of_source(
    source: Source,
    style: Style,
    tokenless: &TokenlessAccounts,
    taken: &mut TakenNames,
) -> Resource {
    let form = match style {
        Style::Typed => typed_form(&source, tokenless),
        Style::Manifest => Form::Manifest(None),
    };
    let ObjectRef { gvk, namespace, name } = source.object_ref();
    let namespace = namespace.unwrap_or_default();
    // The type of a manifest does not tell the kind, so its name does.
    let kind = if matches!(form, Form::Typed(_)) { "" } else { &gvk.kind };
    let wishes = [format!("{kind}_{name}"), format!("{kind}_{namespace}_{name}")];
    Resource { name: taken.take(form.resource_type(), &wishes), source, form }
}

fn typed_form(source: &Source, tokenless: &TokenlessAccounts) -> Form {
    let (mut full, mut chosen) = (source.full.clone(), source.chosen.clone());
    // The provider sends a value for each of these, which would override the inherited one.
    let automount = inherited_automount(source, tokenless).map(|path| (path, false));
    let non_root = inherited_non_root(source).into_iter().map(|path| (path, true));
    for (path, flag) in non_root.chain(automount) {
        full = full.with_field(&path.0, Some(Json::Bool(flag)));
        chosen = chosen.with_field(&path.0, Some(Json::Bool(flag)));
    }
    let object = ObjectToWrite {
        gvk: &source.gvk,
        full: &full,
        chosen: &chosen,
        live: source.live.as_ref(),
    };
    from_object(&object).map_or_else(|why| Form::Manifest(Some(why)), Form::Typed)
}

/// The service accounts that switch their token off, each by its namespace and name.
pub(crate) type TokenlessAccounts = FxHashSet<ObjectRef>;

pub(crate) fn tokenless_accounts<'a>(objects: impl Iterator<Item = &'a Json>) -> TokenlessAccounts {
    let accounts = objects.filter(|object| object.get(AUTOMOUNT) == Some(&Json::Bool(false)));
    accounts.map(|account| ObjectRef::of_body(&Gvk::new("v1", "ServiceAccount"), account)).collect()
}

/// Gives the pod's own setting, if it has none and its account switches the token off.
fn inherited_automount(source: &Source, tokenless: &TokenlessAccounts) -> Option<FieldPath> {
    let path = FieldPath::from_dotted(pod_spec_path(&source.gvk)?);
    let spec = source.full.at(&path)?;
    let name = spec.get("serviceAccountName").and_then(Json::as_str).unwrap_or("default");
    let account = ObjectRef {
        gvk: Gvk::new("v1", "ServiceAccount"),
        name: name.into(),
        ..source.object_ref()
    };
    (spec.get(AUTOMOUNT).is_none() && tokenless.contains(&account)).then(|| path.key(AUTOMOUNT))
}

/// Gives `runAsNonRoot` of each container's security context that leaves it to the pod, if that
/// sets it.
fn inherited_non_root(source: &Source) -> Vec<FieldPath> {
    let Some(spec) = pod_spec_path(&source.gvk) else { return Vec::new() };
    let spec = Field::root(&source.full).get(spec);
    if !spec.get("securityContext.runAsNonRoot").is_true() {
        return Vec::new();
    }
    let contexts = ["containers.*.securityContext", "initContainers.*.securityContext"]
        .map(|pattern| spec.select(pattern));
    let flags = contexts.iter().flatten().map(|context| context.get("runAsNonRoot"));
    flags.filter(Field::is_null).map(|flag| flag.path()).collect()
}
