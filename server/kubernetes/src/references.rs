//! Finds the other objects that an object refers to by name.

use smol_str::SmolStr;

use crate::field::Field;
use crate::identity::Gvk;
use crate::json::Json;
use crate::path::FieldPath;

#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    /// The field that holds the name.
    pub path: FieldPath,
    pub gvk: Gvk,
    /// This is empty if the name is written as `""`, as it is while the user types.
    pub name: SmolStr,
    /// This is `None` for a cluster-scoped kind, and if the referring object's namespace is unset
    /// or unknown.
    pub namespace: Option<SmolStr>,
    pub namespaced: bool,
    /// The key or port that is used, and the field that names it. Each has a reference of its own.
    pub part: Option<(FieldPath, ReferencedPart)>,
    /// Whether the object works without the other, or something creates the other on demand.
    pub optional: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ReferencedPart {
    /// A key of a Secret or a ConfigMap.
    Key(SmolStr),
    /// The name or number of a Service's port.
    Port(Json),
}

#[derive(Clone, Copy)]
struct TargetKind {
    api_version: &'static str,
    kind: &'static str,
    namespaced: bool,
}

const fn namespaced(api_version: &'static str, kind: &'static str) -> TargetKind {
    TargetKind { api_version, kind, namespaced: true }
}

const fn cluster_scoped(api_version: &'static str, kind: &'static str) -> TargetKind {
    TargetKind { api_version, kind, namespaced: false }
}

const CLAIM: TargetKind = namespaced("v1", "PersistentVolumeClaim");
const CLUSTER_ROLE: TargetKind = cluster_scoped("rbac.authorization.k8s.io/v1", "ClusterRole");
const CONFIG_MAP: TargetKind = namespaced("v1", "ConfigMap");
const INGRESS_CLASS: TargetKind = cluster_scoped("networking.k8s.io/v1", "IngressClass");
const PERSISTENT_VOLUME: TargetKind = cluster_scoped("v1", "PersistentVolume");
const PRIORITY_CLASS: TargetKind = cluster_scoped("scheduling.k8s.io/v1", "PriorityClass");
const ROLE: TargetKind = namespaced("rbac.authorization.k8s.io/v1", "Role");
const RUNTIME_CLASS: TargetKind = cluster_scoped("node.k8s.io/v1", "RuntimeClass");
const SECRET: TargetKind = namespaced("v1", "Secret");
const SERVICE: TargetKind = namespaced("v1", "Service");
const SERVICE_ACCOUNT: TargetKind = namespaced("v1", "ServiceAccount");
const STORAGE_CLASS: TargetKind = cluster_scoped("storage.k8s.io/v1", "StorageClass");

/// Returns the object's references, except those whose names are unknown.
pub fn find(gvk: &Gvk, object: &Json) -> Vec<Reference> {
    let object = Field::root(object);
    let spec = object.get("spec");
    let namespace = object.get("metadata.namespace").text();
    let mut collector = Collector { namespace, references: Vec::new() };

    if let Some(path) = pod_spec_path(gvk) {
        collector.pod_spec(&object.get(path));
    }
    match (gvk.group.as_str(), gvk.kind.as_str()) {
        ("", "ServiceAccount") => collector.add_each(&object, "imagePullSecrets.*", "name", SECRET),
        ("", "PersistentVolumeClaim") => {
            collector.add(&spec, "storageClassName", STORAGE_CLASS);
            collector.add(&spec, "volumeName", PERSISTENT_VOLUME);
        }
        ("apps", "StatefulSet") => collector.stateful_set(&spec),
        ("networking.k8s.io", "Ingress") => collector.ingress(&object),
        ("rbac.authorization.k8s.io", "RoleBinding" | "ClusterRoleBinding") => {
            collector.role_binding(&object);
        }
        ("autoscaling", "HorizontalPodAutoscaler") => {
            collector.scale_target(&spec.get("scaleTargetRef"));
        }
        ("admissionregistration.k8s.io", _) => {
            for service in object.select("webhooks.*.clientConfig.service") {
                collector.service_reference(&service);
            }
        }
        ("apiregistration.k8s.io", "APIService") => {
            collector.service_reference(&spec.get("service"));
        }
        ("gateway.networking.k8s.io", _) => collector.gateway_api(&spec),
        _ => {}
    }
    collector.references
}

/// Returns where a built-in kind holds a pod's spec, as keys joined by dots.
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
    /// The namespace of the referring object.
    namespace: Option<&'a str>,
    references: Vec<Reference>,
}

impl Collector<'_> {
    /// For the full list of Secrets and ConfigMaps, see `VisitPodSecretNames` and
    /// `VisitPodConfigmapNames` in `pkg/api/v1/pod`.
    fn pod_spec(&mut self, spec: &Field<'_>) {
        self.add(spec, "serviceAccountName", SERVICE_ACCOUNT);
        self.add(spec, "priorityClassName", PRIORITY_CLASS);
        self.add(spec, "runtimeClassName", RUNTIME_CLASS);
        self.add_each(spec, "imagePullSecrets.*", "name", SECRET);

        for container in spec.get("initContainers").items().chain(spec.get("containers").items()) {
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
            let claim_spec = "ephemeral.volumeClaimTemplate.spec";
            self.add_each(&volume, claim_spec, "storageClassName", STORAGE_CLASS);
        }
    }

    fn stateful_set(&mut self, spec: &Field<'_>) {
        self.add_each(spec, "volumeClaimTemplates.*.spec", "storageClassName", STORAGE_CLASS);
        if let Some(service) = self.add(spec, "serviceName", SERVICE) {
            service.optional = true;
        }
    }

    fn ingress(&mut self, ingress: &Field<'_>) {
        let spec = ingress.get("spec");
        self.add(&spec, "ingressClassName", INGRESS_CLASS);

        // With one of these annotations, cert-manager creates the Secret.
        let annotations = ingress.get("metadata.annotations");
        let requests_certificate = annotations
            .entries()
            .any(|(key, _)| key.starts_with("cert-manager.io/") || key == "kubernetes.io/tls-acme");
        for tls in spec.get("tls").items() {
            if let Some(secret) = self.add(&tls, "secretName", SECRET) {
                secret.optional = requests_certificate || !annotations.value.is_known();
            }
        }

        for pattern in ["defaultBackend.service", "rules.*.http.paths.*.backend.service"] {
            for backend in spec.select(pattern) {
                let Some(service) = self.add(&backend, "name", SERVICE) else { continue };
                let port_name = backend.get("port.name");
                service.part = port(&port_name).or_else(|| port(&backend.get("port.number")));
                // The AWS load balancer controller reads such a backend from an annotation.
                service.optional = port_name.is("use-annotation");
            }
        }
    }

    fn role_binding(&mut self, binding: &Field<'_>) {
        let role_ref = binding.get("roleRef");
        if role_ref.get("kind").is("Role") {
            self.add(&role_ref, "name", ROLE);
        } else if role_ref.get("kind").is("ClusterRole") {
            self.add(&role_ref, "name", CLUSTER_ROLE);
        }

        for subject in binding.get("subjects").items() {
            if subject.get("kind").is("ServiceAccount") {
                self.add_cross_namespace(&subject, SERVICE_ACCOUNT);
            }
        }
    }

    fn scale_target(&mut self, target: &Field<'_>) {
        if !target.get("apiVersion").is("apps/v1") {
            return;
        }
        for kind in ["Deployment", "StatefulSet", "ReplicaSet"] {
            if target.get("kind").is(kind) {
                self.add(target, "name", namespaced("apps/v1", kind));
            }
        }
    }

    /// Adds a route's backends and a Gateway's certificates.
    fn gateway_api(&mut self, spec: &Field<'_>) {
        for backend in spec.select("rules.*.backendRefs.*") {
            if refers_to_core_kind(&backend, "Service") {
                self.service_reference(&backend);
            }
        }
        for certificate in spec.select("listeners.*.tls.certificateRefs.*") {
            if refers_to_core_kind(&certificate, "Secret")
                && let Some(secret) = self.add_cross_namespace(&certificate, SECRET)
            {
                secret.optional = true;
            }
        }
    }

    /// Adds a Service that is given by `name`, `namespace` and `port`.
    fn service_reference(&mut self, holder: &Field<'_>) {
        if let Some(service) = self.add_cross_namespace(holder, SERVICE) {
            service.part = port(&holder.get("port"));
        }
    }

    fn add_each(&mut self, parent: &Field<'_>, pattern: &str, name_key: &str, target: TargetKind) {
        for holder in parent.select(pattern) {
            self.add(&holder, name_key, target);
        }
    }

    /// Adds a Secret or ConfigMap once for each key that is named, or once if none is.
    fn add_with_keys(
        &mut self,
        parent: &Field<'_>,
        pattern: &str,
        name_key: &str,
        target: TargetKind,
    ) {
        for holder in parent.select(pattern) {
            let mut has_keys = false;
            for key in holder.select("key").into_iter().chain(holder.select("items.*.key")) {
                let Some(text) = key.value.as_str() else { continue };
                has_keys = true;
                if let Some(reference) = self.add(&holder, name_key, target) {
                    reference.part = Some((key.path(), ReferencedPart::Key(text.into())));
                }
            }
            if !has_keys {
                self.add(&holder, name_key, target);
            }
        }
    }

    /// Adds a reference that may have a `namespace` of its own, unless that is unknown.
    fn add_cross_namespace(
        &mut self,
        holder: &Field<'_>,
        target: TargetKind,
    ) -> Option<&mut Reference> {
        let namespace = holder.get("namespace");
        if namespace.is_unknown() {
            return None;
        }
        let reference = self.add(holder, "name", target)?;
        if let Some(namespace) = namespace.text() {
            reference.namespace = Some(namespace.into());
        }
        Some(reference)
    }

    /// Adds the object that `holder` names in its field `name_key`, if that is a known string.
    fn add(
        &mut self,
        holder: &Field<'_>,
        name_key: &str,
        target: TargetKind,
    ) -> Option<&mut Reference> {
        let name = holder.key(name_key);
        let text = name.value.as_str()?;
        let optional = holder.key("optional");
        let namespace = if target.namespaced { self.namespace } else { None };
        Some(self.references.push_mut(Reference {
            path: name.path(),
            gvk: Gvk::new(target.api_version, target.kind),
            name: text.into(),
            namespace: namespace.map(SmolStr::from),
            namespaced: target.namespaced,
            part: None,
            optional: optional.is_true() || optional.is_unknown() || text.is_empty(),
        }))
    }
}

/// Whether a Gateway API reference is to this core kind, which is also its default.
fn refers_to_core_kind(reference: &Field<'_>, kind: &str) -> bool {
    let written_kind = reference.get("kind");
    reference.get("group").is_unset() && (written_kind.is_unset() || written_kind.is(kind))
}

fn port(field: &Field<'_>) -> Option<(FieldPath, ReferencedPart)> {
    if !field.is_set() || field.int() == Some(0) {
        return None;
    }
    Some((field.path(), ReferencedPart::Port(field.value.clone())))
}
