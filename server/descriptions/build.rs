//! Takes the descriptions out of k8s-openapi's schemas. The code that makes those schemas is
//! several megabytes, so it runs here and stays out of the program.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use k8s_openapi::api;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::kube_aggregator::pkg::apis::apiregistration::v1::APIService;
use schemars::SchemaGenerator;
use serde_json::Value;

fn main() -> Result<(), Box<dyn Error>> {
    let definitions = definitions();
    let table: BTreeMap<_, _> =
        definitions.iter().map(|(name, schema)| (name, descriptions_in(schema))).collect();
    let folder = PathBuf::from(env::var_os("OUT_DIR").ok_or("Cargo has not set OUT_DIR")?);
    fs::write(folder.join("descriptions.json"), serde_json::to_string(&table)?)?;
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}

/// Returns the description of each field, and that of the definition itself under the empty key.
fn descriptions_in(schema: &Value) -> BTreeMap<&str, &str> {
    let fields = schema["properties"].as_object().into_iter().flatten();
    let all = fields.map(|(name, field)| (name.as_str(), field)).chain([("", schema)]);
    all.filter_map(|(name, schema)| Some((name, schema["description"].as_str()?))).collect()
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
