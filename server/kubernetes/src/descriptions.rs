//! The descriptions of built-in kinds and their fields, for use when no cluster provides them.
//!
//! They come from k8s-openapi, which is slow to build, so this module needs the `descriptions`
//! feature.

use std::sync::LazyLock;

use k8s_openapi::api;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::kube_aggregator::pkg::apis::apiregistration::v1::APIService;
use rustc_hash::FxHashMap;
use schemars::SchemaGenerator;
use serde_json::Value;

/// The key is the name of a definition.
static DESCRIPTIONS: LazyLock<FxHashMap<String, Descriptions>> = LazyLock::new(|| {
    definitions().into_iter().map(|(name, schema)| (name, Descriptions::read(&schema))).collect()
});

/// Describes a definition such as `io.k8s.api.apps.v1.DeploymentSpec`, or one of its fields.
pub fn describe(schema_name: &str, field: Option<&str>) -> Option<String> {
    let descriptions = DESCRIPTIONS.get(schema_name)?;
    let text = match field {
        None | Some("") => descriptions.own.as_deref()?,
        Some(field) => descriptions.fields.get(field)?,
    };
    Some(text.to_owned())
}

struct Descriptions {
    own: Option<Box<str>>,
    fields: FxHashMap<String, Box<str>>,
}

impl Descriptions {
    fn read(schema: &Value) -> Descriptions {
        let mut fields = FxHashMap::default();
        if let Some(properties) = schema.get("properties").and_then(Value::as_object) {
            for (name, property) in properties {
                if let Some(text) = description(property) {
                    fields.insert(name.clone(), text);
                }
            }
        }
        Descriptions { own: description(schema), fields }
    }
}

fn description(schema: &Value) -> Option<Box<str>> {
    Some(schema.get("description")?.as_str()?.into())
}

/// Returns the schemas of the built-in kinds and of every type that they contain.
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
        core::v1: ConfigMap Endpoints LimitRange Namespace Node PersistentVolume
            PersistentVolumeClaim Pod PodTemplate ReplicationController ResourceQuota Secret Service
            ServiceAccount;
        discovery::v1: EndpointSlice;
        flowcontrol::v1: FlowSchema PriorityLevelConfiguration;
        networking::v1: IPAddress Ingress IngressClass NetworkPolicy ServiceCIDR;
        node::v1: RuntimeClass;
        policy::v1: PodDisruptionBudget;
        rbac::v1: ClusterRole ClusterRoleBinding Role RoleBinding;
        resource::v1: DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice;
        scheduling::v1: PriorityClass;
        storage::v1: CSIDriver CSINode CSIStorageCapacity StorageClass VolumeAttachment
            VolumeAttributesClass;
    }
    generator.subschema_for::<CustomResourceDefinition>();
    generator.subschema_for::<APIService>();
    generator.take_definitions(false)
}

#[cfg(test)]
mod tests {
    use super::describe;

    #[test]
    fn describes_kinds_and_the_fields_of_nested_types() {
        assert!(describe("io.k8s.api.apps.v1.Deployment", None).unwrap().contains("Pods"));
        assert!(describe("io.k8s.api.core.v1.Container", Some("image")).unwrap().contains("image"));
        let template = describe("io.k8s.api.apps.v1.DeploymentSpec", Some("template"));
        assert!(template.unwrap().contains("pods"));
        assert_eq!(describe("io.k8s.api.core.v1.Container", Some("imag")), None);
    }
}
