//! Services.

use super::metadata;
use super::syntax::{Syntax, is_cidr, optional_port_number, port_number, port_number_or_name};
use crate::field::Field;
use crate::json::Json;
use crate::validate::ErrorList;

pub(super) fn service(service: &Field<'_>, report: &mut ErrorList<'_>) {
    let spec = service.get("spec");
    ports(&spec, report);
    metadata::labels(&spec.get("selector"), report);
    Syntax::QualifiedName.check_non_empty(&spec.get("loadBalancerClass"), report);
    Syntax::Ip.check_each(&spec, "externalIPs.*", report);
    for range in spec.select("loadBalancerSourceRanges.*") {
        if range.text().is_some_and(|range| !is_cidr(range.trim())) {
            Syntax::Cidr.check(&range, report);
        }
    }
    if spec.get("sessionAffinity").is("ClientIP") {
        report.range(&spec.get("sessionAffinityConfig.clientIP.timeoutSeconds"), 1, 86400);
    }
    match spec.get("type").text_or("ClusterIP") {
        Some("ExternalName") => external_name(&spec, report),
        Some(service_type) => proxied(&spec, service_type, report),
        None => {}
    }
}

fn ports(spec: &Field<'_>, report: &mut ErrorList<'_>) {
    let ports: Vec<_> = spec.get("ports").items().collect();
    report.unique(ports.iter().map(|port| port.get("name")));
    for port in &ports {
        if ports.len() > 1 && port.is_set() {
            report.require(&port.get("name"), " when a Service has several ports");
        }
        Syntax::DnsLabel.check(&port.get("name"), report);
        Syntax::QualifiedName.check_non_empty(&port.get("appProtocol"), report);
        port_number(&port.get("port"), report);
        optional_port_number(&port.get("nodePort"), report);
        if port.get("targetPort").int() != Some(0) {
            port_number_or_name(&port.get("targetPort"), report);
        }
    }
    for protocol in ["TCP", "UDP", "SCTP"] {
        let same =
            || ports.iter().filter(|port| port.get("protocol").text_or("TCP") == Some(protocol));
        report.unique(same().map(|port| port.get("port")));
        report.unique(same().map(|port| port.get("nodePort")));
    }
}

fn external_name(spec: &Field<'_>, report: &mut ErrorList<'_>) {
    let name = spec.get("externalName");
    report.require(&name, " when `type` is \"ExternalName\"");
    if name
        .text()
        .is_some_and(|name| !Syntax::DnsSubdomain.accepts(name.strip_suffix('.').unwrap_or(name)))
    {
        Syntax::DnsSubdomain.check(&name, report);
    }
    report.forbid(&spec.get("clusterIP"), " when `type` is \"ExternalName\"");
}

fn proxied(spec: &Field<'_>, service_type: &str, report: &mut ErrorList<'_>) {
    let address = spec.get("clusterIP");
    if !address.is("None") {
        Syntax::Ip.check(&address, report);
        if !address.is_unknown() && spec.get("clusterIPs").is_unset() {
            report.require(&spec.get("ports"), " unless the Service is headless");
        }
    } else if service_type != "ClusterIP" {
        report.invalid(&address, "not be headless in a NodePort or LoadBalancer Service");
    }
    if service_type == "ClusterIP" {
        for port in
            spec.select("ports.*.nodePort").iter().filter(|port| *port.value != Json::Int(0))
        {
            report.forbid(port, " when `type` is \"ClusterIP\"");
        }
        if spec.get("externalIPs").is_unset() {
            report.forbid(
                &spec.get("externalTrafficPolicy"),
                " in a Service that cannot be reached from outside",
            );
        }
    }
    if service_type != "LoadBalancer" {
        for key in
            ["loadBalancerSourceRanges", "loadBalancerClass", "allocateLoadBalancerNodePorts"]
        {
            report.forbid(&spec.get(key), " unless `type` is \"LoadBalancer\"");
        }
    }
}
