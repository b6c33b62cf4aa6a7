//! Ingresses and network policies.

use ipnet::IpNet;

use super::syntax::{Syntax, is_ip, optional_port_number, port_number, port_number_or_name};
use crate::field::Field;
use crate::validate::ErrorList;

pub(super) fn ingress(ingress: &Field<'_>, report: &mut ErrorList<'_>) {
    let spec = ingress.get("spec");
    if spec.get("defaultBackend").is_unset() {
        report.require(&spec.get("rules"), " when there is no `defaultBackend`");
    }
    let (class, annotation) = (
        spec.get("ingressClassName"),
        ingress.get("metadata.annotations").key("kubernetes.io/ingress.class"),
    );
    Syntax::DnsSubdomain.check_non_empty(&class, report);
    if class.is_set() && annotation.is_set() && class.value != annotation.value {
        report.invalid(&annotation, "equal `spec.ingressClassName`").quoting(&class);
    }
    Syntax::DnsSubdomain.check_each(&spec, "tls.*.secretName", report);
    for host in spec.select("rules.*.host").iter().chain(&spec.select("tls.*.hosts.*")) {
        if host.text().is_some_and(|name| {
            !Syntax::DnsSubdomain.accepts(name.strip_prefix("*.").unwrap_or(name))
        }) {
            report.invalid(
                host,
                "be a lower-case DNS name with no scheme or port; only its first label may be `*`",
            );
        }
    }
    for host in spec.select("rules.*.host").iter().filter(|host| host.text().is_some_and(is_ip)) {
        report.invalid(host, "be a DNS name, not an IP address");
    }
    spec.select("rules.*.http.paths.*").iter().for_each(|entry| http_path(entry, report));
}

fn http_path(entry: &Field<'_>, report: &mut ErrorList<'_>) {
    let path = entry.get("path");
    let is_literal = matches!(entry.get("pathType").text(), Some("Exact" | "Prefix"));
    if is_literal {
        report.require(&path, " when `pathType` is \"Exact\" or \"Prefix\"");
    }
    let Some(text) = path.text() else { return };
    let has_detour = ["//", "/./", "/../", "%2f", "%2F"].iter().any(|part| text.contains(part))
        || text.ends_with("/.")
        || text.ends_with("/..");
    if !text.starts_with('/') {
        report.invalid(&path, "start with `/`").propose(format!("/{text}").as_str().into());
    } else if is_literal && has_detour {
        report.invalid(&path, "have no empty, `.` or `..` segment, and no `%2f`");
    }
}

pub(super) fn ingress_backend(backend: &Field<'_>, report: &mut ErrorList<'_>) {
    report.exactly_one(backend, &["service", "resource"]);
    let service = backend.get("service");
    if !service.is_set() {
        return;
    }
    Syntax::DnsLabel.check(&service.get("name"), report);
    let port = service.get("port");
    report.require(&port, "");
    Syntax::PortName.check(&port.get("name"), report);
    optional_port_number(&port.get("number"), report);
    if port.get("number").int() != Some(0) {
        report.exactly_one(&port, &["number", "name"]);
    } else if port.get("name").is_unset() {
        port_number(&port.get("number"), report);
    }
}

pub(super) fn ingress_class(class: &Field<'_>, report: &mut ErrorList<'_>) {
    let controller = class.get("spec.controller");
    report.require(&controller, "");
    let has_domain = |text: &str| {
        text.split_once('/').is_some_and(|(domain, _)| Syntax::DnsSubdomain.accepts(domain))
    };
    if controller.text().is_some_and(|text| !has_domain(text)) {
        report.invalid(&controller, "be a domain and a path, such as example.com/ingress");
    }
}

pub(super) fn policy_peer(peer: &Field<'_>, report: &mut ErrorList<'_>) {
    let selector =
        if peer.get("podSelector").is_unset() { "namespaceSelector" } else { "podSelector" };
    report.exactly_one(peer, &[selector, "ipBlock"]);
}

pub(super) fn policy_port(entry: &Field<'_>, report: &mut ErrorList<'_>) {
    let (port, end) = (entry.get("port"), entry.get("endPort"));
    port_number_or_name(&port, report);
    port_number(&end, report);
    if port.is_unset() || port.text().is_some() {
        report.forbid(&end, " unless `port` is a number");
    } else if end.int().zip(port.int()).is_some_and(|(end, start)| end < start) {
        report.invalid(&end, "not be below `port`").quoting(&port);
    }
}

pub(super) fn ip_block(block: &Field<'_>, report: &mut ErrorList<'_>) {
    let network = |field: &Field<'_>| field.text()?.parse::<IpNet>().ok();
    let whole = block.get("cidr");
    Syntax::Cidr.check(&whole, report);
    for part in block.get("except").items() {
        Syntax::Cidr.check(&part, report);
        let is_inside = |(whole, part): (IpNet, IpNet)| {
            whole.contains(&part.addr()) && whole.prefix_len() < part.prefix_len()
        };
        if network(&whole).zip(network(&part)).is_some_and(|pair| !is_inside(pair)) {
            report.invalid(&part, "lie strictly inside `cidr`").quoting(&whole);
        }
    }
}
