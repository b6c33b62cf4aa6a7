//! A container: its ports, environment, probes, mounts and resources.

use super::pod;
use super::syntax::{Syntax, optional_port_number, port_number, port_number_or_name};
use crate::field::Field;
use crate::json::Json;
use crate::quantity::Quantity;
use crate::validate::{ErrorList, FieldEdit};

pub(super) fn container(container: &Field<'_>, report: &mut ErrorList<'_>) {
    Syntax::DnsLabel.check(&container.get("name"), report);
    report.require(&container.get("image"), "");
    report.unique(container.select("ports.*.name"));
    for protocol in ["TCP", "UDP", "SCTP"] {
        let shares = |port: &Field<'_>| {
            port.get("protocol").text_or("TCP") == Some(protocol) && port.get("hostIP").is_unset()
        };
        report
            .unique(container.get("ports").items().filter(shares).map(|port| port.get("hostPort")));
    }
    report.unique(container.select("volumeMounts.*.mountPath"));
    for mount in container.get("volumeMounts").items() {
        Syntax::RelativePath.check(&mount.get("subPath"), report);
        Syntax::RelativePath.check(&mount.get("subPathExpr"), report);
        report.at_most_one(&mount, &["subPath", "subPathExpr"]);
        let (propagation, privileged) =
            (mount.get("mountPropagation"), container.get("securityContext.privileged"));
        if propagation.is("Bidirectional") && !privileged.is_true() && !privileged.is_unknown() {
            report.invalid(&propagation, "be so only in a privileged container");
        }
    }
    for threshold in ["livenessProbe.successThreshold", "startupProbe.successThreshold"]
        .map(|it| container.get(it))
    {
        if threshold.int().is_some_and(|count| count > 1) {
            report.invalid(&threshold, "be 1").edit = Some(FieldEdit::Set(Json::Int(1)));
        }
    }
    report.forbid(
        &container.get("readinessProbe.terminationGracePeriodSeconds"),
        " on a readiness probe",
    );
    resources(&container.get("resources"), report);
}

pub(super) fn init_container(container: &Field<'_>, report: &mut ErrorList<'_>) {
    if container.get("restartPolicy").is_unset() {
        for key in ["lifecycle", "livenessProbe", "readinessProbe", "startupProbe"] {
            report.forbid(
                &container.get(key),
                " on an init container, unless its `restartPolicy` is \"Always\"",
            );
        }
    }
}

pub(super) fn port(port: &Field<'_>, report: &mut ErrorList<'_>) {
    Syntax::PortName.check(&port.get("name"), report);
    port_number(&port.get("containerPort"), report);
    optional_port_number(&port.get("hostPort"), report);
}

pub(super) fn env(variable: &Field<'_>, report: &mut ErrorList<'_>) {
    const RESOURCES: [&str; 6] = [
        "limits.cpu",
        "limits.memory",
        "limits.ephemeral-storage",
        "requests.cpu",
        "requests.memory",
        "requests.ephemeral-storage",
    ];
    Syntax::EnvVarName.check(&variable.get("name"), report);
    let source = variable.get("valueFrom");
    if !source.is_set() {
        return;
    }
    if variable.get("value").is_set() {
        report.forbid(&source, " together with `value`");
    }
    report.exactly_one(
        &source,
        &["configMapKeyRef", "secretKeyRef", "fieldRef", "resourceFieldRef", "fileKeyRef"],
    );
    for reference in ["configMapKeyRef", "secretKeyRef"]
        .map(|key| source.get(key))
        .iter()
        .filter(|it| it.is_set())
    {
        report.require(&reference.get("name"), "");
        Syntax::DnsSubdomain.check(&reference.get("name"), report);
        Syntax::ConfigMapKey.check(&reference.get("key"), report);
    }
    field_path(&source.get("fieldRef.fieldPath"), report);
    let resource = source.get("resourceFieldRef.resource");
    if resource.text().is_some_and(|name| !name.contains(".hugepages-")) {
        report.one_of(&resource, &RESOURCES);
    }
}

fn field_path(path: &Field<'_>, report: &mut ErrorList<'_>) {
    const FIELDS: [&str; 9] = [
        "metadata.name",
        "metadata.namespace",
        "metadata.uid",
        "spec.nodeName",
        "spec.serviceAccountName",
        "status.hostIP",
        "status.hostIPs",
        "status.podIP",
        "status.podIPs",
    ];
    let is_one_key = |text: &str| {
        text.ends_with("']")
            && ["metadata.labels['", "metadata.annotations['"]
                .iter()
                .any(|map| text.starts_with(map))
    };
    // `spec.host` is an old name of `spec.nodeName`.
    if path.text().is_some_and(|text| !is_one_key(text) && text != "spec.host") {
        report.one_of(path, &FIELDS);
    }
}

pub(super) fn env_from(source: &Field<'_>, report: &mut ErrorList<'_>) {
    Syntax::EnvVarName.check(&source.get("prefix"), report);
    report.exactly_one(source, &["configMapRef", "secretRef"]);
    for reference in
        ["configMapRef", "secretRef"].map(|key| source.get(key)).iter().filter(|it| it.is_set())
    {
        let name = reference.get("name");
        report.require(&name, "");
        // The server reads these as prefixes, which may end in a dash.
        if name.text().is_some_and(|name| !name.ends_with('-')) {
            Syntax::DnsSubdomain.check(&name, report);
        }
    }
}

pub(super) fn probe(probe: &Field<'_>, report: &mut ErrorList<'_>) {
    report.exactly_one(probe, &["httpGet", "tcpSocket", "exec", "grpc"]);
    command(probe, report);
    for key in [
        "initialDelaySeconds",
        "timeoutSeconds",
        "periodSeconds",
        "successThreshold",
        "failureThreshold",
    ] {
        report.at_least(&probe.get(key), 0);
    }
    report.at_least(&probe.get("terminationGracePeriodSeconds"), 1);
}

pub(super) fn lifecycle_handler(handler: &Field<'_>, report: &mut ErrorList<'_>) {
    report.exactly_one(handler, &["exec", "httpGet", "tcpSocket", "sleep"]);
    command(handler, report);
}

fn command(handler: &Field<'_>, report: &mut ErrorList<'_>) {
    if handler.get("exec").is_set() {
        report.require(&handler.get("exec.command"), "");
    }
}

pub(super) fn network_action(action: &Field<'_>, report: &mut ErrorList<'_>) {
    port_number_or_name(&action.get("port"), report);
    for name in action.select("httpHeaders.*.name") {
        if name
            .text()
            .is_some_and(|name| !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'))
        {
            report.invalid(&name, "be letters, digits and `-`");
        }
    }
}

pub(super) fn security_context(context: &Field<'_>, report: &mut ErrorList<'_>) {
    pod::security_context(context, report);
    let escalation = context.get("allowPrivilegeEscalation");
    let is_admin = context
        .select("capabilities.add.*")
        .iter()
        .any(|capability| capability.is("CAP_SYS_ADMIN"));
    if *escalation.value == Json::Bool(false) && (context.get("privileged").is_true() || is_admin) {
        report
            .invalid(&escalation, "be true in a container that is privileged or has CAP_SYS_ADMIN");
    }
}

fn resources(resources: &Field<'_>, report: &mut ErrorList<'_>) {
    const STANDARD: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];
    let (limits, requests) = (resources.get("limits"), resources.get("requests"));
    for (name, amount) in
        limits.entries().chain(requests.entries()).filter(|(_, amount)| amount.is_set())
    {
        not_negative(&amount, report);
        if !name.contains('/')
            && !name.starts_with("hugepages-")
            && !STANDARD.contains(&name.as_str())
        {
            let violation = report.invalid_key(
                &amount,
                "be `cpu`, `memory`, `ephemeral-storage`, `hugepages-SIZE` or `domain/name`",
            );
            violation.suggest_key(name, STANDARD);
        } else if is_extended(name) && amount.quantity().is_some_and(|amount| !amount.is_whole()) {
            report.invalid(&amount, "be a whole number");
        }
    }
    for (name, request) in requests.entries() {
        let (limit, is_exact) =
            (limits.key(name), is_extended(name) || name.starts_with("hugepages-"));
        match (request.quantity(), limit.quantity()) {
            (Some(asked), Some(most)) if is_exact && asked != most => {
                report.invalid(&request, "equal its limit").quoting(&limit);
            }
            (Some(asked), Some(most)) if asked > most && most >= Quantity::ZERO => {
                report.invalid(&request, "not be above its limit").quoting(&limit);
            }
            (Some(_), None) if is_exact => {
                report.require(&limit, " for a resource that cannot be overcommitted")
            }
            _ => {}
        }
    }
}

fn is_extended(resource: &str) -> bool {
    resource.contains('/') && !resource.contains("kubernetes.io/")
}

pub(super) fn not_negative(amount: &Field<'_>, report: &mut ErrorList<'_>) {
    if amount.quantity().is_some_and(|amount| amount < Quantity::ZERO) {
        report.invalid(amount, "not be negative");
    }
}
