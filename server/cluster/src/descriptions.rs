//! The descriptions of built-in kinds and their fields, for when no cluster gives them.
//!
//! They are in this crate because it alone depends on k8s-openapi, which is slow to build.

use std::sync::LazyLock;

use k8s_openapi::{api, apiextensions_apiserver, kube_aggregator};
use rustc_hash::FxHashMap;
use schemars::SchemaGenerator;
use serde_json::Value;

/// By the name of a definition and of its field, which is empty for the definition itself.
static DESCRIPTIONS: LazyLock<FxHashMap<String, FxHashMap<String, Box<str>>>> =
    LazyLock::new(|| {
        let described = |(name, schema): (&str, &Value)| {
            Some((name.to_owned(), schema.get("description")?.as_str()?.into()))
        };
        let of_definition = |schema: &Value| {
            let fields = schema.get("properties").and_then(Value::as_object).into_iter().flatten();
            fields
                .map(|(name, field)| (name.as_str(), field))
                .chain([("", schema)])
                .filter_map(described)
                .collect()
        };
        definitions().into_iter().map(|(name, schema)| (name, of_definition(&schema))).collect()
    });

/// Of a definition such as `io.k8s.api.apps.v1.DeploymentSpec`, or of one of its fields.
pub fn describe(schema_name: &str, field: Option<&str>) -> Option<String> {
    DESCRIPTIONS.get(schema_name)?.get(field.unwrap_or_default()).map(|text| text.to_string())
}

fn definitions() -> serde_json::Map<String, Value> {
    let mut generator = SchemaGenerator::default();
    macro_rules! add {
        ($($group:ident::$version:ident: $($kind:ident)*;)*) => {
            $($(generator.subschema_for::<api::$group::$version::$kind>();)*)*
        };
    }
    add! {
        admissionregistration::v1: MutatingWebhookConfiguration ValidatingAdmissionPolicy
            ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration;
        apps::v1: ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet;
        autoscaling::v1: HorizontalPodAutoscaler;
        autoscaling::v2: HorizontalPodAutoscaler;
        batch::v1: CronJob Job;
        certificates::v1: CertificateSigningRequest;
        coordination::v1: Lease;
        core::v1: ConfigMap Endpoints LimitRange Namespace Node PersistentVolume PersistentVolumeClaim Pod PodTemplate
            ReplicationController ResourceQuota Secret Service ServiceAccount;
        discovery::v1: EndpointSlice;
        flowcontrol::v1: FlowSchema PriorityLevelConfiguration;
        networking::v1: IPAddress Ingress IngressClass NetworkPolicy ServiceCIDR;
        node::v1: RuntimeClass;
        policy::v1: PodDisruptionBudget;
        rbac::v1: ClusterRole ClusterRoleBinding Role RoleBinding;
        resource::v1: DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice;
        scheduling::v1: PriorityClass;
        storage::v1: CSIDriver CSINode CSIStorageCapacity StorageClass VolumeAttachment VolumeAttributesClass;
    }
    generator.subschema_for::<apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition>();
    generator.subschema_for::<kube_aggregator::pkg::apis::apiregistration::v1::APIService>();
    generator.take_definitions(false)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn describes_kinds_and_the_fields_of_what_they_hold() {
        assert!(describe("io.k8s.api.apps.v1.Deployment", None).unwrap().contains("Pods"));
        assert!(describe("io.k8s.api.core.v1.Container", Some("image")).unwrap().contains("image"));
        assert!(
            describe("io.k8s.api.apps.v1.DeploymentSpec", Some("template"))
                .unwrap()
                .contains("pods")
        );
        assert_eq!(describe("io.k8s.api.core.v1.Container", Some("imag")), None);
    }
}
