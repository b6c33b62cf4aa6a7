//! Reports `dangling-reference` where a field names an object, a key, a port or a container that is
//! neither live nor created by the configuration. If another unit creates it, the message says so.

use kubetf_finding::{Action, Code, Finding, ProposedFix};
use kubetf_kubernetes::references::{Reference, ReferencedPart};
use kubetf_kubernetes::{FieldPath, Json, Live, ObjectRef, nearest};

use crate::check::CheckContext;
use crate::neighbours::{Neighbour, Topic};
use crate::object::Object;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) {
    if !object.instance().existence_known {
        return;
    }
    let mut findings = Vec::new();
    if !object.is_whole()
        && let Some(whole) = &object.object_ref
    {
        findings.extend(missing_whole(cx, object, whole));
        findings.extend(missing_container(cx, object, whole));
    }
    for reference in object.references.iter().filter(|reference| !reference.optional) {
        findings.extend(missing_target(cx, object, reference));
    }
    for finding in findings {
        cx.report(finding);
    }
}

fn missing_target(
    cx: &CheckContext<'_>,
    object: &Object,
    reference: &Reference,
) -> Option<Finding> {
    let target = target_of(object, reference)?;
    if let Some(creator) = cx.creator_of(&target, object) {
        // Someone else, or a partial resource, may have added the key or the port.
        if let Some(live) = creator.live_object() {
            missing_part(object, reference, &target, &live.body)?;
        }
        return missing_part(object, reference, &target, &creator.prepared.object);
    }
    if cx.may_be_created(&target) {
        return None;
    }
    match cx.live(&object.instance().provider, &target) {
        Live::Present(live) => missing_live_part(cx, object, reference, &target, &live.body),
        Live::Absent => absent_target(cx, object, reference, &target),
        // Asking for a creator costs a second analysis, so it is done only if a part is named.
        Live::Unobserved(_) if reference.part.is_some() => {
            let creator = cx.neighbour(&object.instance().provider, Topic::creator(&target))?;
            missing_part_in(creator, object, reference, &target)
        }
        Live::Unobserved(_) => None,
    }
}

fn absent_target(
    cx: &CheckContext<'_>,
    object: &Object,
    reference: &Reference,
    target: &ObjectRef,
) -> Option<Finding> {
    if let Some(creator) = cx.neighbour(&object.instance().provider, Topic::creator(target)) {
        return missing_part_in(creator, object, reference, target).or_else(|| {
            let message = format!("{target} is not in the cluster yet");
            Some(creator.must_be_applied_first(finding(object, &reference.path, message, None)))
        });
    }
    if cx.opaque_installer().is_some() {
        return None;
    }
    let message = format!("{target} is neither in the cluster nor created here");
    Some(finding(object, &reference.path, message, cx.nearest_name(target).as_deref()))
}

/// The next apply of another unit may add the key or the port.
fn missing_live_part(
    cx: &CheckContext<'_>,
    object: &Object,
    reference: &Reference,
    target: &ObjectRef,
    live: &Json,
) -> Option<Finding> {
    let missing = missing_part(object, reference, target, live)?;
    let Some(creator) = cx.neighbour(&object.instance().provider, Topic::creator(target)) else {
        return Some(missing);
    };
    let (path, part) = reference.part.as_ref()?;
    if !creator.resource.outline.as_ref().is_some_and(|outline| has_part(outline, part)) {
        return Some(creator.relate(missing));
    }
    let message = format!("{target} has no {} yet", describe(part));
    Some(creator.must_be_applied_first(finding(object, path, message, None)))
}

/// Looks for the key or the port in the object as another unit configures it.
fn missing_part_in(
    creator: &Neighbour,
    object: &Object,
    reference: &Reference,
    target: &ObjectRef,
) -> Option<Finding> {
    let outline = creator.resource.outline.as_ref()?;
    Some(creator.relate(missing_part(object, reference, target, outline)?))
}

/// Gives `None` where the reference is not to be checked.
pub(super) fn target_of(object: &Object, reference: &Reference) -> Option<ObjectRef> {
    // A controller puts these into every namespace.
    let always_exists = matches!(
        (reference.gvk.kind.as_str(), reference.name.as_str()),
        ("ServiceAccount", "default") | ("ConfigMap", "kube-root-ca.crt")
    );
    if reference.name.is_empty() || always_exists || object.desired.is_sensitive(&reference.path) {
        return None;
    }
    let namespace = match &reference.namespace {
        _ if !reference.namespaced => None,
        Some(namespace) => Some(namespace.clone()),
        None => Some(object.object_ref.as_ref()?.namespace.clone()?),
    };
    Some(ObjectRef { gvk: reference.gvk.clone(), namespace, name: reference.name.clone() })
}

/// Looks in the target's `body` for the key or the port that the reference names.
fn missing_part(
    object: &Object,
    reference: &Reference,
    target: &ObjectRef,
    body: &Json,
) -> Option<Finding> {
    let (path, part) = reference.part.as_ref()?;
    if object.desired.is_sensitive(path) {
        return None;
    }
    if has_part(body, part) {
        return None;
    }
    let nearest = match part {
        ReferencedPart::Key(key) => {
            // A controller fills in a Secret that has no keys at all.
            nearest(key, all_keys(body).filter(|keys| !keys.is_empty())?)
        }
        ReferencedPart::Port(port) => {
            let ports = body.at_dotted("spec.ports").filter(|ports| ports.is_known())?.items();
            let names = ports.iter().filter_map(|other| other.get("name")?.as_str());
            port.as_str().and_then(|name| nearest(name, names))
        }
    };
    Some(finding(object, path, format!("{target} has no {}", describe(part)), nearest))
}

fn has_part(body: &Json, part: &ReferencedPart) -> bool {
    match part {
        ReferencedPart::Key(key) => all_keys(body).is_some_and(|keys| keys.contains(&key.as_str())),
        ReferencedPart::Port(port) => {
            let mut ports = body.at_dotted("spec.ports").map_or(&[][..], Json::items).iter();
            ports.any(|other| other.get("port") == Some(port) || other.get("name") == Some(port))
        }
    }
}

fn describe(part: &ReferencedPart) -> String {
    match part {
        ReferencedPart::Key(key) => format!("key \"{key}\""),
        ReferencedPart::Port(port) => format!("port {port}"),
    }
}

/// The keys of a ConfigMap or a Secret. Gives `None` where it may have more.
pub(crate) fn all_keys(body: &Json) -> Option<Vec<&str>> {
    if !has_known_keys(body) {
        return None;
    }
    let mut keys = Vec::new();
    for map in ["data", "binaryData", "stringData"].into_iter().filter_map(|name| body.get(name)) {
        if !has_known_keys(map) {
            return None;
        }
        keys.extend(map.entries().iter().map(|(key, _)| key.as_str()));
    }
    Some(keys)
}

fn has_known_keys(value: &Json) -> bool {
    *value == Json::Null || value.as_map().is_some_and(|map| !map.open)
}

/// A partial resource fails unless its object exists.
fn missing_whole(cx: &CheckContext<'_>, part: &Object, whole: &ObjectRef) -> Option<Finding> {
    if part.live != Live::Absent
        || part.desired.is_default_service_account()
        || cx.creator_of(whole, part).is_some()
        || cx.may_be_created(whole)
        || cx.opaque_installer().is_some()
    {
        return None;
    }
    let path = FieldPath::from_dotted("metadata.name");
    if let Some(creator) = cx.neighbour(&part.instance().provider, Topic::creator(whole)) {
        let message = format!("{} is not in the cluster yet", part.label());
        return Some(creator.must_be_applied_first(finding(part, &path, message, None)));
    }
    let message = format!(
        "{} is neither in the cluster nor created here, and must exist first",
        part.label()
    );
    Some(finding(part, &path, message, None))
}

/// A resource that sets a container's variables cannot add the container, since it gives no image.
fn missing_container(cx: &CheckContext<'_>, part: &Object, whole: &ObjectRef) -> Option<Finding> {
    let path = part.desired.container_name_path()?;
    if part.desired.is_sensitive(&path) {
        return None;
    }
    let name = part.prepared.object.at(&path)?.as_str()?;
    let list = path.parent()?.parent()?;

    let mut bodies = Vec::new();
    bodies.extend(cx.creator_of(whole, part).map(|creator| &creator.prepared.object));
    bodies.extend(part.live_object().map(|live| &live.body));
    let mut names = Vec::new();
    for body in &bodies {
        names.extend(container_names(body, &list)?);
    }
    if bodies.is_empty()
        || names.contains(&name)
        || cx.may_be_created(whole)
        || cx.opaque_installer().is_some()
    {
        return None;
    }
    let message = format!("{} has no \"{name}\" in `{list}`, so apply would fail", part.label());
    Some(finding(part, &path, message, nearest(name, names)))
}

/// Gives `None` where some of the names are unknown.
fn container_names<'a>(body: &'a Json, list: &FieldPath) -> Option<Vec<&'a str>> {
    let pod = body.at(&list.parent()?)?.as_map().filter(|pod| !pod.open)?;
    match pod.get(list.0.last()?.as_key()?) {
        None => Some(Vec::new()),
        Some(Json::Unknown) => None,
        Some(containers) => {
            containers.items().iter().map(|container| container.get("name")?.as_str()).collect()
        }
    }
}

fn finding(object: &Object, path: &FieldPath, message: String, nearest: Option<&str>) -> Finding {
    with_suggestion(object, Code::DanglingReference, path, message, nearest)
}

/// A finding on a name, with a fix that takes the nearest name if there is one.
pub(super) fn with_suggestion(
    object: &Object,
    code: Code,
    path: &FieldPath,
    message: String,
    nearest: Option<&str>,
) -> Finding {
    let Some(name) = nearest else { return object.finding_at(code, path, message) };
    let action = Action::set_field(path.clone(), name);
    let fix = ProposedFix::new(format!("Change to \"{name}\""), action);
    object.finding_at(code, path, format!("{message}; did you mean \"{name}\"?")).with_fix(fix)
}

#[cfg(test)]
mod tests {
    use kubetf_finding::Code;

    use crate::fixture::{Fixture, check, listing};

    #[test]
    fn a_reference_to_nothing_offers_the_nearest_name() {
        let analysis = check(
            r#"
resource "kubectl_manifest" "settings" {
  yaml_body = yamlencode({ apiVersion = "v1", kind = "ConfigMap", metadata = { name = "settings" }, data = { colour = "red" } })
}
resource "kubectl_manifest" "pod" {
  yaml_body = <<-YAML
    apiVersion: v1
    kind: Pod
    metadata: {name: web}
    spec:
      containers:
        - name: web
          image: web
          envFrom:
            - configMapRef: {name: setings} # expect: dangling-reference
            - configMapRef: {name: extra, optional: true}
          env:
            - {name: A, valueFrom: {configMapKeyRef: {name: settings, key: color}}} # expect: dangling-reference
            - {name: B, valueFrom: {configMapKeyRef: {name: settings, key: colour}}}
  YAML
}
#- live
{apiVersion: v1, kind: Namespace, metadata: {name: default}}"#,
        );
        let titles: Vec<_> =
            analysis.findings.iter().map(|finding| finding.fixes[0].title.as_str()).collect();
        assert_eq!(titles, [r#"Change to "settings""#, r#"Change to "colour""#]);
    }

    #[test]
    fn a_part_needs_its_object() {
        for (name, mark) in [("shop", ""), ("absent", "# expect: dangling-reference")] {
            let analysis = check(&format!(
                "resource \"kubernetes_labels\" \"team\" {{\n api_version = \"v1\"\n kind = \"Namespace\"\n \
             metadata {{ name = \"{name}\" }} {mark}\n labels = {{ team = 1 }}\n}}\n\
             #- live\n{{apiVersion: v1, kind: Namespace, metadata: {{name: shop}}}}"
            ));
            assert_eq!(analysis.findings.is_empty(), mark.is_empty());
        }
    }

    #[test]
    fn an_environment_needs_its_container() {
        let env = |argument: &str| {
            format!(
                "resource \"kubernetes_env\" \"mode\" {{\n api_version = \"apps/v1\"\n kind = \"Deployment\"\n {argument}\n \
             metadata {{ name = \"web\" }}\n env {{\n name = \"MODE\"\n value = \"calm\"\n}}\n}}\n"
            )
        };
        let live = "#- live\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: default}, \
                spec: {template: {spec: {containers: [{name: server, image: web}]}}}}";
        assert!(
            check(&(env("container = \"server\"") + live))
                .findings
                .iter()
                .all(|finding| finding.code != Code::DanglingReference)
        );
        check(&(env("init_container = \"server\" # expect: dangling-reference") + live));
        let misspelt = check(&(env("container = \"sever\" # expect: dangling-reference") + live));
        assert!(listing(&misspelt).concat().contains("did you mean \"server\""));

        for containers in ["[{ name = \"proxy\" }]", "[{ name = var.unset }]", "var.unset"] {
            let creator = format!(
                "variable \"unset\" {{}}\nresource \"kubernetes_manifest\" \"web\" {{\n manifest = {{\n \
             apiVersion = \"apps/v1\"\n kind = \"Deployment\"\n metadata = {{ name = \"web\", namespace = \"default\" }}\n \
             spec = {{ template = {{ spec = {{ containers = {containers} }} }} }}\n}}\n}}\n"
            );
            let analysis =
                Fixture::new(&(env("container = \"proxy\"") + &creator + live)).analyse();
            assert!(
                analysis.findings.iter().all(|finding| finding.code != Code::DanglingReference),
                "{containers}"
            );
        }
    }
}
