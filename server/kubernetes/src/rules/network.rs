//! Rules for Ingresses and network policies.

use ipnet::IpNet;

use super::syntax::{Syntax, is_ip, optional_port_number, port_number, port_number_or_name};
use crate::error_list::ErrorList;
use crate::field::Field;

/// Mirrors `ValidateIngressCreate` and `ValidateIngressSpec` in `pkg/apis/networking/validation`.
pub(super) fn ingress(ingress: &Field<'_>, errors: &mut ErrorList<'_>) {
    let spec = ingress.get("spec");
    if spec.get("defaultBackend").is_unset() {
        errors.require_when(&spec.get("rules"), " when there is no `defaultBackend`");
    }

    let class = spec.get("ingressClassName");
    let annotation = ingress.get("metadata.annotations").key("kubernetes.io/ingress.class");
    Syntax::DnsSubdomain.check_non_empty(&class, errors);
    if class.is_set() && annotation.is_set() && class.value != annotation.value {
        errors.invalid(&annotation, "equal `spec.ingressClassName`").quoting(&class);
    }

    Syntax::DnsSubdomain.check_each(&spec, "tls.*.secretName", errors);
    ingress_hosts(&spec, errors);
    for path in spec.select("rules.*.http.paths.*") {
        ingress_path(&path, errors);
    }
}

/// Mirrors `validateIngressRules` and `validateIngressTLS` in `pkg/apis/networking/validation`.
fn ingress_hosts(spec: &Field<'_>, errors: &mut ErrorList<'_>) {
    let rule_hosts = spec.select("rules.*.host");
    let tls_hosts = spec.select("tls.*.hosts.*");
    for host in rule_hosts.iter().chain(&tls_hosts) {
        let Some(name) = host.text() else { continue };
        if !Syntax::DnsSubdomain.accepts(name.strip_prefix("*.").unwrap_or(name)) {
            let must =
                "be a lower-case DNS name with no scheme or port; only its first label may be `*`";
            errors.invalid(host, must);
        }
    }
    for host in &rule_hosts {
        if host.text().is_some_and(is_ip) {
            errors.invalid(host, "be a DNS name, not an IP address");
        }
    }
}

/// Mirrors `validateHTTPIngressPath` in `pkg/apis/networking/validation`.
fn ingress_path(entry: &Field<'_>, errors: &mut ErrorList<'_>) {
    let path = entry.get("path");
    let is_literal = matches!(entry.get("pathType").text(), Some("Exact" | "Prefix"));
    if is_literal {
        errors.require_when(&path, " when `pathType` is \"Exact\" or \"Prefix\"");
    }

    let Some(text) = path.text() else { return };
    if !text.starts_with('/') {
        errors.invalid(&path, "start with `/`").propose(format!("/{text}").as_str().into());
    } else if is_literal && has_invalid_sequence(text) {
        errors.invalid(&path, "have no empty, `.` or `..` segment, and no `%2f`");
    }
}

fn has_invalid_sequence(path: &str) -> bool {
    ["//", "/./", "/../", "%2f", "%2F"].iter().any(|sequence| path.contains(sequence))
        || path.ends_with("/.")
        || path.ends_with("/..")
}

/// Mirrors `validateIngressBackend` in `pkg/apis/networking/validation`.
pub(super) fn ingress_backend(backend: &Field<'_>, errors: &mut ErrorList<'_>) {
    errors.exactly_one(backend, &["service", "resource"]);
    let service = backend.get("service");
    if !service.is_set() {
        return;
    }
    Syntax::DnsLabel.check(&service.get("name"), errors);

    let port = service.get("port");
    let name = port.get("name");
    let number = port.get("number");
    errors.require(&port);
    Syntax::PortName.check(&name, errors);
    optional_port_number(&number, errors);
    // The number 0 means unset, which is valid only beside a name.
    if number.int() != Some(0) {
        errors.exactly_one(&port, &["number", "name"]);
    } else if name.is_unset() {
        port_number(&number, errors);
    }
}

/// Mirrors `validateIngressClassSpec` in `pkg/apis/networking/validation`.
pub(super) fn ingress_class(class: &Field<'_>, errors: &mut ErrorList<'_>) {
    let controller = class.get("spec.controller");
    errors.require(&controller);
    if controller.text().is_some_and(|text| !has_domain_prefix(text)) {
        errors.invalid(&controller, "be a domain and a path, such as example.com/ingress");
    }
}

fn has_domain_prefix(text: &str) -> bool {
    text.split_once('/').is_some_and(|(domain, _)| Syntax::DnsSubdomain.accepts(domain))
}

/// Mirrors `ValidateNetworkPolicyPeer` in `pkg/apis/networking/validation`.
pub(super) fn policy_peer(peer: &Field<'_>, errors: &mut ErrorList<'_>) {
    // The two selectors may be used together, so they count as one choice.
    let selector =
        if peer.get("podSelector").is_unset() { "namespaceSelector" } else { "podSelector" };
    errors.exactly_one(peer, &[selector, "ipBlock"]);
}

/// Mirrors `ValidateNetworkPolicyPort` in `pkg/apis/networking/validation`.
pub(super) fn policy_port(entry: &Field<'_>, errors: &mut ErrorList<'_>) {
    let port = entry.get("port");
    let end_port = entry.get("endPort");
    port_number_or_name(&port, errors);
    port_number(&end_port, errors);

    if port.is_unset() || port.text().is_some() {
        errors.forbid(&end_port, " unless `port` is a number");
    } else if let Some(start) = port.int()
        && let Some(end) = end_port.int()
        && end < start
    {
        errors.invalid(&end_port, "not be below `port`").quoting(&port);
    }
}

/// Mirrors `ValidateIPBlock` in `pkg/apis/networking/validation`.
pub(super) fn ip_block(block: &Field<'_>, errors: &mut ErrorList<'_>) {
    let cidr = block.get("cidr");
    Syntax::Cidr.check(&cidr, errors);
    for exception in block.get("except").items() {
        Syntax::Cidr.check(&exception, errors);
        if let Some(outer) = parse_network(&cidr)
            && let Some(inner) = parse_network(&exception)
            && !is_strict_subnet(inner, outer)
        {
            errors.invalid(&exception, "lie strictly inside `cidr`").quoting(&cidr);
        }
    }
}

fn parse_network(field: &Field<'_>) -> Option<IpNet> {
    field.text()?.parse().ok()
}

fn is_strict_subnet(inner: IpNet, outer: IpNet) -> bool {
    outer.contains(&inner.addr()) && outer.prefix_len() < inner.prefix_len()
}
