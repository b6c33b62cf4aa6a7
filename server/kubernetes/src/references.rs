//! The other objects that an object names.

use smol_str::SmolStr;

use crate::field::Field;
use crate::identity::Gvk;
use crate::json::Json;
use crate::path::FieldPath;

#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    /// Of the name.
    pub path: FieldPath,
    pub gvk: Gvk,
    /// Empty where the name is written as `""`, as it is while being typed.
    pub name: SmolStr,
    /// `None` for a cluster-scoped kind, and where the naming object's namespace is unset or
    /// unknown.
    pub namespace: Option<SmolStr>,
    pub namespaced: bool,
    /// A key or port of that object, with its own path. An object is named once for each.
    pub part: Option<(FieldPath, ReferencedPart)>,
    /// The object works without it, or something else makes it on demand.
    pub optional: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ReferencedPart {
    Key(SmolStr),
    /// A Service port's name or number.
    Port(Json),
}

/// The `apiVersion`, the kind, and whether it is namespaced.
type Target = (&'static str, &'static str, bool);

const SECRET: Target = ("v1", "Secret", true);
const CONFIG_MAP: Target = ("v1", "ConfigMap", true);
const SERVICE_ACCOUNT: Target = ("v1", "ServiceAccount", true);
const SERVICE: Target = ("v1", "Service", true);
const CLAIM: Target = ("v1", "PersistentVolumeClaim", true);
const STORAGE_CLASS: Target = ("storage.k8s.io/v1", "StorageClass", false);

/// Names that are unknown are left out.
pub fn find(gvk: &Gvk, object: &Json) -> Vec<Reference> {
    let root = Field::root(object);
    let mut found =
        Collector { namespace: root.get("metadata.namespace").text(), references: Vec::new() };
    if let Some(path) = pod_spec_path(gvk) {
        found.pod(&root.get(path));
    }
    match (gvk.group.as_str(), gvk.kind.as_str()) {
        ("", "ServiceAccount") => found.add_each(&root, "imagePullSecrets.*", "name", SECRET),
        ("", "PersistentVolumeClaim") => {
            found.add(&root.get("spec"), "storageClassName", STORAGE_CLASS);
            found.add(&root.get("spec"), "volumeName", ("v1", "PersistentVolume", false));
        }
        ("apps", "StatefulSet") => {
            found.add_each(
                &root,
                "spec.volumeClaimTemplates.*.spec",
                "storageClassName",
                STORAGE_CLASS,
            );
            found
                .add(&root.get("spec"), "serviceName", SERVICE)
                .into_iter()
                .for_each(|added| added.optional = true);
        }
        ("networking.k8s.io", "Ingress") => found.ingress(&root),
        ("rbac.authorization.k8s.io", "RoleBinding" | "ClusterRoleBinding") => found.binding(&root),
        ("autoscaling", "HorizontalPodAutoscaler") => {
            found.scale_target(&root.get("spec.scaleTargetRef"))
        }
        ("admissionregistration.k8s.io", _) => {
            root.select("webhooks.*.clientConfig.service")
                .iter()
                .for_each(|service| found.remote_service(service));
        }
        ("apiregistration.k8s.io", "APIService") => found.remote_service(&root.get("spec.service")),
        ("gateway.networking.k8s.io", _) => found.route(&root),
        _ => {}
    }
    found.references
}

/// Where a built-in kind holds a pod's spec, as dotted keys.
pub fn pod_spec_path(gvk: &Gvk) -> Option<&'static str> {
    match (gvk.group.as_str(), gvk.kind.as_str()) {
        ("", "Pod") => Some("spec"),
        ("", "PodTemplate") => Some("template.spec"),
        ("batch", "CronJob") => Some("spec.jobTemplate.spec.template.spec"),
        ("", "ReplicationController")
        | ("batch", "Job")
        | ("apps", "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet") => {
            Some("spec.template.spec")
        }
        _ => None,
    }
}

struct Collector<'a> {
    namespace: Option<&'a str>,
    references: Vec<Reference>,
}

impl Collector<'_> {
    fn pod(&mut self, spec: &Field<'_>) {
        self.add(spec, "serviceAccountName", SERVICE_ACCOUNT);
        self.add(spec, "priorityClassName", ("scheduling.k8s.io/v1", "PriorityClass", false));
        self.add(spec, "runtimeClassName", ("node.k8s.io/v1", "RuntimeClass", false));
        self.add_each(spec, "imagePullSecrets.*", "name", SECRET);
        for container in
            spec.select("initContainers.*").into_iter().chain(spec.select("containers.*"))
        {
            self.add_with_keys(&container, "env.*.valueFrom.secretKeyRef", "name", SECRET);
            self.add_with_keys(&container, "env.*.valueFrom.configMapKeyRef", "name", CONFIG_MAP);
            self.add_each(&container, "envFrom.*.secretRef", "name", SECRET);
            self.add_each(&container, "envFrom.*.configMapRef", "name", CONFIG_MAP);
        }
        for volume in spec.get("volumes").items() {
            self.add_with_keys(&volume, "secret", "secretName", SECRET);
            self.add_with_keys(&volume, "configMap", "name", CONFIG_MAP);
            self.add_with_keys(&volume, "projected.sources.*.secret", "name", SECRET);
            self.add_with_keys(&volume, "projected.sources.*.configMap", "name", CONFIG_MAP);
            self.add_each(&volume, "persistentVolumeClaim", "claimName", CLAIM);
            self.add_each(&volume, "csi.nodePublishSecretRef", "name", SECRET);
            self.add_each(
                &volume,
                "ephemeral.volumeClaimTemplate.spec",
                "storageClassName",
                STORAGE_CLASS,
            );
        }
    }

    fn ingress(&mut self, root: &Field<'_>) {
        self.add(
            &root.get("spec"),
            "ingressClassName",
            ("networking.k8s.io/v1", "IngressClass", false),
        );
        let annotations = root.get("metadata.annotations");
        let asks_for_certificate = annotations
            .entries()
            .any(|(key, _)| key.starts_with("cert-manager.io/") || key == "kubernetes.io/tls-acme");
        for tls in root.select("spec.tls.*") {
            if let Some(secret) = self.add(&tls, "secretName", SECRET) {
                secret.optional = asks_for_certificate || !annotations.value.is_known();
            }
        }
        for pattern in ["spec.defaultBackend.service", "spec.rules.*.http.paths.*.backend.service"]
        {
            for service in root.select(pattern) {
                let ports = [service.get("port.name"), service.get("port.number")];
                let part = ports.iter().find_map(port);
                // The AWS load balancer controller reads such a backend from an annotation.
                if let Some(added) = self.add(&service, "name", SERVICE) {
                    (added.part, added.optional) = (part, ports[0].is("use-annotation"));
                }
            }
        }
    }

    fn binding(&mut self, root: &Field<'_>) {
        let role = root.get("roleRef");
        match role.get("kind").text() {
            Some("Role") => self.add(&role, "name", ("rbac.authorization.k8s.io/v1", "Role", true)),
            Some("ClusterRole") => {
                self.add(&role, "name", ("rbac.authorization.k8s.io/v1", "ClusterRole", false))
            }
            _ => None,
        };
        for subject in root
            .select("subjects.*")
            .iter()
            .filter(|subject| subject.get("kind").is("ServiceAccount"))
        {
            self.add_cross_namespace(subject, SERVICE_ACCOUNT);
        }
    }

    fn scale_target(&mut self, target: &Field<'_>) {
        let kind = ["Deployment", "StatefulSet", "ReplicaSet"]
            .into_iter()
            .find(|kind| target.get("kind").is(kind));
        if let Some(kind) = kind.filter(|_| target.get("apiVersion").is("apps/v1")) {
            self.add(target, "name", ("apps/v1", kind, true));
        }
    }

    fn route(&mut self, root: &Field<'_>) {
        let is_core = |field: &Field<'_>, kind| {
            field.get("group").is_unset() && field.get("kind").text_or(kind) == Some(kind)
        };
        for backend in root
            .select("spec.rules.*.backendRefs.*")
            .iter()
            .filter(|backend| is_core(backend, "Service"))
        {
            self.remote_service(backend);
        }
        for secret in root
            .select("spec.listeners.*.tls.certificateRefs.*")
            .iter()
            .filter(|to| is_core(to, "Secret"))
        {
            self.add_cross_namespace(secret, SECRET)
                .into_iter()
                .for_each(|added| added.optional = true);
        }
    }

    fn remote_service(&mut self, service: &Field<'_>) {
        if let Some(added) = self.add_cross_namespace(service, SERVICE) {
            added.part = port(&service.get("port"));
        }
    }

    fn add_each(&mut self, from: &Field<'_>, pattern: &str, name: &str, target: Target) {
        for holder in from.select(pattern) {
            self.add(&holder, name, target);
        }
    }

    /// A Secret or ConfigMap, once for each of its keys that is named.
    fn add_with_keys(&mut self, from: &Field<'_>, pattern: &str, name: &str, target: Target) {
        for holder in from.select(pattern) {
            let keys = holder.select("key").into_iter().chain(holder.select("items.*.key"));
            let mut parts: Vec<_> = keys
                .filter_map(|key| {
                    Some((key.path(), ReferencedPart::Key(key.value.as_str()?.into())))
                })
                .map(Some)
                .collect();
            if parts.is_empty() {
                parts.push(None);
            }
            for part in parts {
                if let Some(added) = self.add(&holder, name, target) {
                    added.part = part;
                }
            }
        }
    }

    /// For a reference that may give a namespace of its own.
    fn add_cross_namespace(
        &mut self,
        holder: &Field<'_>,
        target: Target,
    ) -> Option<&mut Reference> {
        let namespace = holder.get("namespace");
        if namespace.is_unknown() {
            return None;
        }
        let added = self.add(holder, "name", target)?;
        added.namespace = namespace.text().map(SmolStr::from).or(added.namespace.take());
        Some(added)
    }

    fn add(&mut self, holder: &Field<'_>, name: &str, target: Target) -> Option<&mut Reference> {
        let (api_version, kind, namespaced) = target;
        let (name, optional) = (holder.key(name), holder.key("optional"));
        let text = name.value.as_str()?;
        self.references.push(Reference {
            path: name.path(),
            gvk: Gvk::new(api_version, kind),
            name: text.into(),
            namespace: self.namespace.filter(|_| namespaced).map(SmolStr::from),
            namespaced,
            part: None,
            optional: optional.is_true() || optional.is_unknown() || text.is_empty(),
        });
        self.references.last_mut()
    }
}

fn port(field: &Field<'_>) -> Option<(FieldPath, ReferencedPart)> {
    (field.is_set() && field.int() != Some(0))
        .then(|| (field.path(), ReferencedPart::Port(field.value.clone())))
}
