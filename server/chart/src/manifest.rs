//! The objects that a chart renders to.

use std::sync::{Arc, OnceLock};

use kubetf_conversion::to_json;
use kubetf_hcl::yaml::{self, Dialect};
use kubetf_hcl::{Span, Value};
use kubetf_kubernetes::{ApiResource, Gvk, Json};
use smol_str::SmolStr;

/// One release may have this many objects.
const MAX_OBJECTS: usize = 10_000;

#[derive(Debug)]
pub struct ManifestObject {
    /// The file that the object comes from, as in `shop/templates/web.yaml`.
    pub source: SmolStr,
    pub role: Role,
    pub body: Json,
    definitions: OnceLock<Vec<Arc<ApiResource>>>,
}

/// How Helm treats an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The release owns the object: Helm updates it, and deletes it once it leaves the render.
    Owned,
    /// Helm creates the object at these moments, and then does not look at it again.
    Hook { on_install: bool, on_upgrade: bool },
    /// The object is in `crds/`. An install creates it if it is missing, and nothing changes it.
    Crd,
}

impl ManifestObject {
    pub fn new(source: &str, body: Json) -> ManifestObject {
        let role = match annotation(&body, "helm.sh/hook") {
            Some(events) => Role::Hook {
                on_install: events.contains("-install"),
                on_upgrade: events.contains("-upgrade"),
            },
            None => Role::Owned,
        };
        ManifestObject { source: source.into(), role, body, definitions: OnceLock::new() }
    }

    pub(crate) fn with_role(self, role: Role) -> ManifestObject {
        ManifestObject { role, ..self }
    }

    pub fn gvk(&self) -> Option<Gvk> {
        Some(Gvk::new(self.text("apiVersion")?, self.text("kind")?))
    }

    pub fn name(&self) -> Option<&str> {
        self.text("metadata.name")
    }

    /// Returns the namespace that the template writes, if it writes one.
    pub fn namespace(&self) -> Option<&str> {
        self.text("metadata.namespace")
    }

    /// Returns the kinds that the object defines, if it is a CRD.
    pub fn definitions(&self) -> &[Arc<ApiResource>] {
        self.definitions.get_or_init(|| match self.text("kind") {
            Some("CustomResourceDefinition") => ApiResource::from_crd(&self.body),
            _ => Vec::new(),
        })
    }

    fn text(&self, path: &str) -> Option<&str> {
        self.body.at_dotted(path)?.as_str().filter(|text| !text.is_empty())
    }
}

impl PartialEq for ManifestObject {
    fn eq(&self, other: &ManifestObject) -> bool {
        self.source == other.source && self.role == other.role && self.body == other.body
    }
}

/// Whether Helm leaves the object in the cluster when it would otherwise delete it.
pub fn is_kept(body: &Json) -> bool {
    annotation(body, "helm.sh/resource-policy").is_some_and(|policy| policy.trim() == "keep")
}

/// Whether Helm deletes what has a hook's name, before it creates the hook.
pub fn replaces_earlier_hook(body: &Json) -> bool {
    let policy = annotation(body, "helm.sh/hook-delete-policy");
    policy.is_none_or(|policy| policy.contains("before-hook-creation"))
}

/// Whether Helm takes a live object for one of this release's.
///
/// Mirrors `checkOwnership` in `pkg/action/validate.go`.
pub fn belongs_to(live: &Json, namespace: &str, release: &str) -> bool {
    let labels = live.at_dotted("metadata.labels");
    let manager = labels.and_then(|labels| labels.get("app.kubernetes.io/managed-by")?.as_str());
    manager == Some("Helm") && owner_of(live) == Some((namespace, release))
}

/// Returns the namespace and the name of the release that a live object is marked with.
pub fn owner_of(live: &Json) -> Option<(&str, &str)> {
    let namespace = annotation(live, "meta.helm.sh/release-namespace")?;
    Some((namespace, annotation(live, "meta.helm.sh/release-name")?))
}

fn annotation<'a>(body: &'a Json, name: &str) -> Option<&'a str> {
    body.at_dotted("metadata.annotations")?.get(name)?.as_str()
}

/// Reads what `helm template` prints, or a stored release's manifest. The error never quotes it.
pub fn parse(text: &str) -> Result<Vec<Arc<ManifestObject>>, String> {
    const SEPARATOR: &str = "\n---\n# Source: ";
    let text = format!("\n{text}");
    let mut parts = text.split(SEPARATOR);

    // A post-renderer may have dropped the comments.
    let mut objects = parse_file("", parts.next().unwrap_or_default())?;
    for part in parts {
        let (source, documents) = part.split_once('\n').unwrap_or((part, ""));
        // Helm sends each document with its last line break, which a block scalar keeps.
        objects.extend(parse_file(source.trim(), &format!("{documents}\n"))?);
        if objects.len() > MAX_OBJECTS {
            return Err(format!("it has more than {MAX_OBJECTS} objects"));
        }
    }
    Ok(objects.into_iter().map(Arc::new).collect())
}

pub(crate) fn parse_file(source: &str, text: &str) -> Result<Vec<ManifestObject>, String> {
    let documents = yaml::decode(&Value::string(text, Span::NOWHERE), Dialect::Kubernetes)
        .map_err(|error| format!("what {source} renders cannot be read: {}", error.message))?;

    let mut objects = Vec::new();
    for document in documents.iter().map(to_json) {
        let kind = document.get("kind").and_then(Json::as_str).unwrap_or_default();
        match document.get("items") {
            Some(items) if kind.ends_with("List") => {
                let items = items.items().iter().cloned();
                objects.extend(items.map(|item| ManifestObject::new(source, item)));
            }
            _ if document.entries().is_empty() => {}
            _ => objects.push(ManifestObject::new(source, document)),
        }
    }
    Ok(objects)
}
