//! Rules for Services.

use super::metadata;
use super::syntax::{Syntax, is_cidr, optional_port_number, port_number, port_number_or_name};
use crate::error_list::ErrorList;
use crate::field::Field;
use crate::json::Json;

/// Mirrors `validateService` in `pkg/apis/core/validation`.
pub(super) fn service(service: &Field<'_>, errors: &mut ErrorList<'_>) {
    let spec = service.get("spec");
    ports(&spec, errors);
    metadata::labels(&spec.get("selector"), errors);
    Syntax::QualifiedName.check_non_empty(&spec.get("loadBalancerClass"), errors);
    Syntax::Ip.check_each(&spec, "externalIPs.*", errors);
    for range in spec.select("loadBalancerSourceRanges.*") {
        // The server allows white space around these.
        if range.text().is_some_and(|range| !is_cidr(range.trim())) {
            Syntax::Cidr.check(&range, errors);
        }
    }
    if spec.get("sessionAffinity").is("ClientIP") {
        errors.range(&spec.get("sessionAffinityConfig.clientIP.timeoutSeconds"), 1, 86400);
    }

    match spec.get("type").text_or("ClusterIP") {
        Some("ExternalName") => external_name(&spec, errors),
        Some(service_type) => {
            cluster_ip(&spec, service_type, errors);
            type_dependent_fields(&spec, service_type, errors);
        }
        None => {}
    }
}

/// Mirrors `validateServicePort` in `pkg/apis/core/validation`.
fn ports(spec: &Field<'_>, errors: &mut ErrorList<'_>) {
    let ports: Vec<_> = spec.get("ports").items().collect();
    errors.unique(ports.iter().map(|port| port.get("name")));
    for port in &ports {
        if ports.len() > 1 && port.is_set() {
            errors.require_when(&port.get("name"), " when a Service has several ports");
        }
        Syntax::DnsLabel.check(&port.get("name"), errors);
        Syntax::QualifiedName.check_non_empty(&port.get("appProtocol"), errors);
        port_number(&port.get("port"), errors);
        optional_port_number(&port.get("nodePort"), errors);
        if port.get("targetPort").int() != Some(0) {
            port_number_or_name(&port.get("targetPort"), errors);
        }
    }

    for protocol in ["TCP", "UDP", "SCTP"] {
        let same_protocol =
            ports.iter().filter(|port| port.get("protocol").text_or("TCP") == Some(protocol));
        errors.unique(same_protocol.clone().map(|port| port.get("port")));
        errors.unique(same_protocol.map(|port| port.get("nodePort")));
    }
}

fn external_name(spec: &Field<'_>, errors: &mut ErrorList<'_>) {
    let name = spec.get("externalName");
    errors.require_when(&name, " when `type` is \"ExternalName\"");
    // The name may end in a dot, which marks it as fully qualified.
    if let Some(text) = name.text()
        && !Syntax::DnsSubdomain.accepts(text.strip_suffix('.').unwrap_or(text))
    {
        Syntax::DnsSubdomain.check(&name, errors);
    }
    errors.forbid(&spec.get("clusterIP"), " when `type` is \"ExternalName\"");
}

fn cluster_ip(spec: &Field<'_>, service_type: &str, errors: &mut ErrorList<'_>) {
    let cluster_ip = spec.get("clusterIP");
    if cluster_ip.is("None") {
        if service_type != "ClusterIP" {
            errors.invalid(&cluster_ip, "not be headless in a NodePort or LoadBalancer Service");
        }
        return;
    }

    Syntax::Ip.check(&cluster_ip, errors);
    if !cluster_ip.is_unknown() && spec.get("clusterIPs").is_unset() {
        errors.require_when(&spec.get("ports"), " unless the Service is headless");
    }
}

/// Mirrors `validateServiceExternalTrafficPolicy` and `validateLoadBalancerClassField` in
/// `pkg/apis/core/validation`.
fn type_dependent_fields(spec: &Field<'_>, service_type: &str, errors: &mut ErrorList<'_>) {
    if service_type == "ClusterIP" {
        for node_port in spec.select("ports.*.nodePort") {
            if *node_port.value != Json::Int(0) {
                errors.forbid(&node_port, " when `type` is \"ClusterIP\"");
            }
        }
        if spec.get("externalIPs").is_unset() {
            let when = " in a Service that cannot be reached from outside";
            errors.forbid(&spec.get("externalTrafficPolicy"), when);
        }
    }

    if service_type != "LoadBalancer" {
        for key in
            ["loadBalancerSourceRanges", "loadBalancerClass", "allocateLoadBalancerNodePorts"]
        {
            errors.forbid(&spec.get(key), " unless `type` is \"LoadBalancer\"");
        }
    }
}
