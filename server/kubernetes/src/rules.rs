//! The rules that the API server has in code and in no schema. Only those that every supported
//! release enforces, whatever its flags, belong here: the rest is left to a dry run.

mod container;
mod cron;
mod data;
mod extensions;
mod metadata;
mod network;
mod pod;
mod rbac;
mod scaling;
mod scheduling;
mod service;
mod storage;
pub(crate) mod syntax;
mod workloads;

use crate::api_resource::ApiResource;
use crate::field::Field;
use crate::schema::Schema;
use crate::validate::ErrorList;

pub(crate) fn check(object: &Field<'_>, kind: &ApiResource, report: &mut ErrorList<'_>) {
    metadata::object(object, kind, report);
    // Aggregated APIs have Go types too, with rules of their own.
    if kind.is_custom || !kind.schema.name.starts_with("io.k8s.") {
        return;
    }
    if KINDS_REQUIRING_SPEC.split(' ').any(|name| name == kind.gvk.kind)
        && object.get("spec").is_unset()
    {
        return report.require(&object.get("spec"), "");
    }
    if let Some(rule) = kind_rule(&kind.gvk.kind) {
        rule(object, report);
    }
    visit(object, &kind.schema, report);
}

const KINDS_REQUIRING_SPEC: &str = "APIService CronJob DaemonSet Deployment HorizontalPodAutoscaler Ingress IngressClass Job \
                         PersistentVolume PersistentVolumeClaim Pod ReplicaSet ReplicationController Service StatefulSet \
                         ValidatingAdmissionPolicy";

type Rule = fn(&Field<'_>, &mut ErrorList<'_>);

fn visit(field: &Field<'_>, schema: &Schema, report: &mut ErrorList<'_>) {
    if let Some(rule) = type_rule(schema.short_name()).filter(|_| field.value.as_map().is_some()) {
        rule(field, report);
    }
    let is_nested =
        |field: &Field<'_>| field.value.as_map().is_some() || !field.value.items().is_empty();
    for (key, member) in field.entries().filter(|(_, member)| is_nested(member)) {
        if let Some(schema) = schema.property(key) {
            visit(&member, schema, report);
        }
    }
    if let Some(schema) = schema.items() {
        field.items().for_each(|item| visit(&item, schema, report));
    }
}

fn kind_rule(kind: &str) -> Option<Rule> {
    Some(match kind {
        "APIService" => extensions::api_service,
        "CSIDriver" => storage::driver,
        "ClusterRole" => rbac::cluster_role,
        "ClusterRoleBinding" => rbac::cluster_role_binding,
        "ConfigMap" => data::config_map,
        "CronJob" => workloads::cron_job,
        "CustomResourceDefinition" => extensions::definition,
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
        "Role" => rbac::role,
        "RoleBinding" => rbac::role_binding,
        "RuntimeClass" => scheduling::runtime_class,
        "Secret" => data::secret,
        "Service" => service::service,
        "StatefulSet" => workloads::stateful_set,
        "StorageClass" => storage::class,
        "ValidatingAdmissionPolicy" => extensions::admission_policy,
        _ => return None,
    })
}

/// Rules that hold for a Go type wherever it is used.
fn type_rule(name: &str) -> Option<Rule> {
    Some(match name {
        "Container" => container::container,
        "ContainerPort" => container::port,
        "EnvFromSource" => container::env_from,
        "EnvVar" => container::env,
        "HPAScalingRules" => scaling::scaling_rules,
        "HTTPGetAction" | "TCPSocketAction" | "GRPCAction" => container::network_action,
        "IPBlock" => network::ip_block,
        "IngressBackend" => network::ingress_backend,
        "JobSpec" => workloads::job_spec,
        "LabelSelector" => metadata::selector,
        "LifecycleHandler" => container::lifecycle_handler,
        "LimitRangeItem" => scaling::limit_range_item,
        "MetricSpec" => scaling::metric,
        "NetworkPolicyPeer" => network::policy_peer,
        "NetworkPolicyPort" => network::policy_port,
        "NodeSelectorTerm" => scheduling::node_selector_term,
        "PodAffinityTerm" => scheduling::pod_affinity_term,
        "PodDisruptionBudgetSpec" => scaling::disruption_budget,
        "PodSecurityContext" => pod::security_context,
        "PodSpec" => pod::spec,
        "PodTemplateSpec" => metadata::template,
        "PreferredSchedulingTerm" | "WeightedPodAffinityTerm" => scheduling::weighted_term,
        "Probe" => container::probe,
        "ResourceQuotaSpec" => scaling::quota,
        "SeccompProfile" | "AppArmorProfile" => pod::profile,
        "SecurityContext" => container::security_context,
        "RuleWithOperations" | "NamedRuleWithOperations" => extensions::operation_rule,
        "Toleration" => scheduling::toleration,
        "TopologySpreadConstraint" => scheduling::spread_constraint,
        "Volume" => storage::volume,
        _ => return None,
    })
}
