//! Finds the other objects that an object refers to by name.

use smol_str::SmolStr;

use super::kinds::*;
use super::{Need, Part, any_pod_spec_path, containers};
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
    /// This is `None` for a cluster-scoped kind, and if the namespace is unknown.
    pub namespace: Option<SmolStr>,
    pub namespaced: bool,
    /// The part that is used, and the field that names it. Each part has a reference of its own.
    pub part: Option<(FieldPath, Part)>,
    pub need: Need,
}

/// Returns the object's references, except those whose names are unknown.
pub fn find(gvk: &Gvk, object: &Json) -> Vec<Reference> {
    let object = Field::root(object);
    let spec = object.get("spec");
    let namespace = object.get("metadata.namespace").text_or("default");
    let mut collector = Collector { namespace, references: Vec::new() };

    if let Some(path) = any_pod_spec_path(gvk, object.value) {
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
        ("autoscaling", "HorizontalPodAutoscaler") | ("keda.sh", "ScaledObject") => {
            collector.workload(&spec.get("scaleTargetRef"));
        }
        ("autoscaling.k8s.io", "VerticalPodAutoscaler") => {
            collector.workload(&spec.get("targetRef"));
        }
        ("admissionregistration.k8s.io", _) => {
            for service in object.select("webhooks.*.clientConfig.service") {
                collector.service_reference(&service);
            }
        }
        ("apiregistration.k8s.io", "APIService") => {
            collector.service_reference(&spec.get("service"));
        }
        ("gateway.networking.k8s.io", "Gateway") => collector.gateway(&object),
        ("gateway.networking.k8s.io", _) => collector.route(&spec),
        ("cert-manager.io", "Certificate") => {
            collector.one_of(&spec.get("issuerRef"), ISSUER, CLUSTER_ISSUER);
        }
        ("cert-manager.io", "Issuer") => collector.add_each(&spec, "ca", "secretName", SECRET),
        ("external-secrets.io", "ExternalSecret") => {
            collector.one_of(&spec.get("secretStoreRef"), STORE, CLUSTER_STORE);
        }
        _ => {}
    }
    collector.references
}

/// Whether cert-manager makes the TLS Secrets of an Ingress or a Gateway, or may do so.
pub(super) fn requests_certificates(object: &Field<'_>) -> bool {
    let annotations = object.get("metadata.annotations");
    let mut keys = annotations.entries().map(|(key, _)| key);
    keys.any(|key| key.starts_with("cert-manager.io/") || key == "kubernetes.io/tls-acme")
        || annotations.is_unknown()
        || annotations.value.is_open()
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

        for container in containers(spec) {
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
            service.need = Need::Expected;
        }
    }

    fn ingress(&mut self, ingress: &Field<'_>) {
        let spec = ingress.get("spec");
        self.add(&spec, "ingressClassName", INGRESS_CLASS);
        self.add_each(&spec, "tls.*", "secretName", SECRET);
        self.annotated_issuer(ingress);

        for pattern in ["defaultBackend.service", "rules.*.http.paths.*.backend.service"] {
            for backend in spec.select(pattern) {
                let Some(service) = self.add(&backend, "name", SERVICE) else { continue };
                let port_name = backend.get("port.name");
                service.part =
                    Part::port(&port_name).or_else(|| Part::port(&backend.get("port.number")));
                // The AWS load balancer controller reads such a backend from an annotation.
                if port_name.is("use-annotation") {
                    service.need = Need::Optional;
                }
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

    /// KEDA takes a Deployment if no kind is given.
    fn workload(&mut self, target: &Field<'_>) {
        let api_version = target.get("apiVersion").text_or(DEPLOYMENT.api_version);
        if let Some((api_version, kind)) = api_version.zip(target.get("kind").text_or("Deployment"))
            && (api_version.contains('.') || api_version == "apps/v1")
        {
            self.add(target, "name", namespaced(api_version, kind));
        }
    }

    fn gateway(&mut self, gateway: &Field<'_>) {
        self.add(&gateway.get("spec"), "gatewayClassName", GATEWAY_CLASS);
        for certificate in gateway.select("spec.listeners.*.tls.certificateRefs.*") {
            if is_to(&certificate, SECRET, SECRET) {
                self.add_cross_namespace(&certificate, SECRET);
            }
        }
        self.annotated_issuer(gateway);
    }

    fn route(&mut self, spec: &Field<'_>) {
        for parent in spec.select("parentRefs.*") {
            if is_to(&parent, GATEWAY, GATEWAY)
                && let Some(gateway) = self.add_cross_namespace(&parent, GATEWAY)
            {
                let section = parent.get("sectionName");
                let listener = section.text().map(|name| Part::Listener(name.into()));
                let listener = listener.map(|listener| (section.path(), listener));
                gateway.part = listener.or_else(|| Part::port(&parent.get("port")));
            }
        }
        for pattern in ["rules.*.backendRefs.*", "rules.*.filters.*.requestMirror.backendRef"] {
            for backend in spec.select(pattern) {
                if is_to(&backend, SERVICE, SERVICE) {
                    self.service_reference(&backend);
                }
            }
        }
    }

    fn annotated_issuer(&mut self, object: &Field<'_>) {
        let annotations = object.get("metadata.annotations");
        self.add(&annotations, "cert-manager.io/cluster-issuer", CLUSTER_ISSUER);
        // These two choose an issuer of another kind.
        let others = ["cert-manager.io/issuer-kind", "cert-manager.io/issuer-group"];
        if others.iter().all(|key| annotations.key(key).is_null()) {
            self.add(&annotations, "cert-manager.io/issuer", ISSUER);
        }
    }

    /// Adds an object whose `kind` is one of two, of which the first is the default.
    fn one_of(&mut self, holder: &Field<'_>, default: TargetKind<'_>, other: TargetKind<'_>) {
        if let Some(target) = [default, other].into_iter().find(|it| is_to(holder, *it, default)) {
            self.add(holder, "name", target);
        }
    }

    /// Adds a Service that is given by `name`, `namespace` and `port`.
    fn service_reference(&mut self, holder: &Field<'_>) {
        if let Some(service) = self.add_cross_namespace(holder, SERVICE) {
            service.part = Part::port(&holder.get("port"));
        }
    }

    fn add_each(
        &mut self,
        parent: &Field<'_>,
        pattern: &str,
        name_key: &str,
        target: TargetKind<'_>,
    ) {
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
        target: TargetKind<'_>,
    ) {
        for holder in parent.select(pattern) {
            let mut has_keys = false;
            for key in holder.select("key").into_iter().chain(holder.select("items.*.key")) {
                let Some(text) = key.value.as_str() else { continue };
                has_keys = true;
                if let Some(reference) = self.add(&holder, name_key, target) {
                    reference.part = Some((key.path(), Part::Key(text.into())));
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
        target: TargetKind<'_>,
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
        target: TargetKind<'_>,
    ) -> Option<&mut Reference> {
        let name = holder.key(name_key);
        let text = name.value.as_str()?;
        let is_optional = !holder.key("optional").is_null_or_false() || text.is_empty();
        let namespace = if target.namespaced { self.namespace } else { None };
        Some(self.references.push_mut(Reference {
            path: name.path(),
            gvk: target.gvk(),
            name: text.into(),
            namespace: namespace.map(SmolStr::from),
            namespaced: target.namespaced,
            part: None,
            need: if is_optional { Need::Optional } else { Need::Required },
        }))
    }
}

/// Whether a reference that may give its own `group` and `kind` is to this kind.
fn is_to(reference: &Field<'_>, target: TargetKind<'_>, default: TargetKind<'_>) -> bool {
    let group = reference.get("group");
    let group = if group.is_null() { Some(default.group()) } else { group.value.as_str() };
    // cert-manager reads an empty group as its own.
    let is_own_group = group == Some("") && target.group() == ISSUER.group();
    (group == Some(target.group()) || is_own_group)
        && reference.get("kind").text_or(default.kind) == Some(target.kind)
}
