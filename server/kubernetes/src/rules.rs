//! The rules that the API server enforces in Go code, and that no schema shows.
//!
//! A rule belongs here only if every supported release enforces it, whatever its flags. The rest is
//! left to a dry run.

mod container;
mod cron;
mod data;
mod extensions;
mod metadata;
mod network;
mod pod;
mod rbac;
mod resources;
mod scaling;
mod scheduling;
mod security;
mod service;
mod storage;
pub(crate) mod syntax;
mod workloads;

use crate::api_resource::ApiResource;
use crate::error_list::ErrorList;
use crate::field::Field;
use crate::schema::Schema;

const KINDS_REQUIRING_SPEC: &[&str] = &[
    "APIService",
    "CronJob",
    "DaemonSet",
    "Deployment",
    "HorizontalPodAutoscaler",
    "Ingress",
    "IngressClass",
    "Job",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "Pod",
    "ReplicaSet",
    "ReplicationController",
    "Service",
    "StatefulSet",
    "ValidatingAdmissionPolicy",
];

type Rule = fn(&Field<'_>, &mut ErrorList<'_>);

pub(crate) fn check(object: &Field<'_>, resource: &ApiResource, errors: &mut ErrorList<'_>) {
    metadata::object(object, resource, errors);

    // An aggregated API has Go types too, but its rules are its own.
    if resource.is_custom || !resource.schema.name.starts_with("io.k8s.") {
        return;
    }
    let kind = resource.gvk.kind.as_str();
    if KINDS_REQUIRING_SPEC.contains(&kind) && object.get("spec").is_unset() {
        errors.require(&object.get("spec"));
        return;
    }

    if let Some(rule) = rule_for_kind(kind) {
        rule(object, errors);
    }
    apply_type_rules(object, &resource.schema, errors);
}

fn apply_type_rules(field: &Field<'_>, schema: &Schema, errors: &mut ErrorList<'_>) {
    if field.value.as_map().is_some()
        && let Some(rule) = rule_for_type(schema.short_name())
    {
        rule(field, errors);
    }

    for (key, member) in field.entries() {
        let is_nested = member.value.as_map().is_some() || !member.value.items().is_empty();
        if is_nested && let Some(member_schema) = schema.property(key) {
            apply_type_rules(&member, member_schema, errors);
        }
    }
    if let Some(item_schema) = schema.items() {
        for item in field.items() {
            apply_type_rules(&item, item_schema, errors);
        }
    }
}

/// Returns the rule that runs once on a whole object of this kind.
fn rule_for_kind(kind: &str) -> Option<Rule> {
    Some(match kind {
        "APIService" => extensions::api_service,
        "CSIDriver" => storage::csi_driver,
        "ClusterRole" => rbac::cluster_role,
        "ClusterRoleBinding" => rbac::cluster_role_binding,
        "ConfigMap" => data::config_map,
        "CronJob" => workloads::cron_job,
        "CustomResourceDefinition" => extensions::crd,
        "DaemonSet" => workloads::daemon_set,
        "Deployment" => workloads::deployment,
        "HorizontalPodAutoscaler" => scaling::autoscaler,
        "Ingress" => network::ingress,
        "IngressClass" => network::ingress_class,
        "Job" => workloads::job,
        "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => extensions::webhooks,
        "PersistentVolume" => storage::persistent_volume,
        "PersistentVolumeClaim" => storage::claim,
        "Pod" => pod::pod,
        "PriorityClass" => scheduling::priority_class,
        "ReplicaSet" => workloads::replica_set,
        "ReplicationController" => workloads::replication_controller,
        "Role" => rbac::role,
        "RoleBinding" => rbac::role_binding,
        "RuntimeClass" => scheduling::runtime_class,
        "Secret" => data::secret,
        "Service" => service::service,
        "StatefulSet" => workloads::stateful_set,
        "StorageClass" => storage::storage_class,
        "ValidatingAdmissionPolicy" => extensions::admission_policy,
        _ => return None,
    })
}

/// Returns the rule that runs on each value of this Go type, wherever it is in an object.
fn rule_for_type(name: &str) -> Option<Rule> {
    Some(match name {
        "Container" => container::container,
        "ContainerPort" => container::port,
        "EnvFromSource" => container::env_from,
        "EnvVar" => container::env_var,
        "HPAScalingRules" => scaling::scaling_rules,
        "HTTPGetAction" | "TCPSocketAction" | "GRPCAction" => container::network_action,
        "IPBlock" => network::ip_block,
        "IngressBackend" => network::ingress_backend,
        "JobSpec" => workloads::job_spec,
        "LabelSelector" => metadata::selector,
        "LifecycleHandler" => container::lifecycle_handler,
        "LimitRangeItem" => resources::limit_range_item,
        "MetricSpec" => scaling::metric,
        "NetworkPolicyPeer" => network::policy_peer,
        "NetworkPolicyPort" => network::policy_port,
        "NodeSelectorTerm" => scheduling::node_selector_term,
        "PodAffinityTerm" => scheduling::pod_affinity_term,
        "PodDisruptionBudgetSpec" => scaling::disruption_budget,
        "PodSecurityContext" => security::pod_context,
        "PodSpec" => pod::spec,
        "PodTemplateSpec" => pod::template,
        "PreferredSchedulingTerm" | "WeightedPodAffinityTerm" => scheduling::weighted_term,
        "Probe" => container::probe,
        "ResourceQuotaSpec" => resources::quota,
        "RuleWithOperations" | "NamedRuleWithOperations" => extensions::rule_with_operations,
        "SeccompProfile" | "AppArmorProfile" => security::profile,
        "SecurityContext" => security::container_context,
        "Toleration" => scheduling::toleration,
        "TopologySpreadConstraint" => scheduling::spread_constraint,
        "Volume" => storage::volume,
        _ => return None,
    })
}
