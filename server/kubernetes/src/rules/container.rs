//! Rules for a container's ports, mounts, environment and probes.

use super::resources;
use super::syntax::{Syntax, optional_port_number, port_number, port_number_or_name};
use crate::error_list::ErrorList;
use crate::field::Field;
use crate::field_error::FieldEdit;
use crate::json::Json;

/// Mirrors `validateContainerCommon` in `pkg/apis/core/validation`.
pub(super) fn container(container: &Field<'_>, errors: &mut ErrorList<'_>) {
    Syntax::DnsLabel.check(&container.get("name"), errors);
    errors.require(&container.get("image"));
    errors.unique(container.select("ports.*.name"));
    unique_host_ports(container, errors);
    volume_mounts(container, errors);
    probes(container, errors);
    resources::requirements(&container.get("resources"), errors);
}

/// Mirrors `validateInitContainers` in `pkg/apis/core/validation`.
pub(super) fn init_container(container: &Field<'_>, errors: &mut ErrorList<'_>) {
    if container.get("restartPolicy").is_unset() {
        let when = " on an init container, unless its `restartPolicy` is \"Always\"";
        for key in ["lifecycle", "livenessProbe", "readinessProbe", "startupProbe"] {
            errors.forbid(&container.get(key), when);
        }
    }
}

/// Mirrors `validateContainerPorts` in `pkg/apis/core/validation`.
pub(super) fn port(port: &Field<'_>, errors: &mut ErrorList<'_>) {
    Syntax::PortName.check(&port.get("name"), errors);
    port_number(&port.get("containerPort"), errors);
    optional_port_number(&port.get("hostPort"), errors);
}

/// Mirrors `AccumulateUniqueHostPorts` in `pkg/apis/core/validation`.
fn unique_host_ports(container: &Field<'_>, errors: &mut ErrorList<'_>) {
    for protocol in ["TCP", "UDP", "SCTP"] {
        let ports = container.get("ports").items().filter(|port| {
            port.get("protocol").text_or("TCP") == Some(protocol) && port.get("hostIP").is_unset()
        });
        errors.unique(ports.map(|port| port.get("hostPort")));
    }
}

/// Mirrors `ValidateVolumeMounts` and `validateMountPropagation` in `pkg/apis/core/validation`.
fn volume_mounts(container: &Field<'_>, errors: &mut ErrorList<'_>) {
    errors.unique(container.select("volumeMounts.*.mountPath"));
    for mount in container.get("volumeMounts").items() {
        Syntax::RelativePath.check(&mount.get("subPath"), errors);
        Syntax::RelativePath.check(&mount.get("subPathExpr"), errors);
        errors.at_most_one(&mount, &["subPath", "subPathExpr"]);

        let propagation = mount.get("mountPropagation");
        let privileged = container.get("securityContext.privileged");
        if propagation.is("Bidirectional") && !privileged.is_true() && !privileged.is_unknown() {
            errors.invalid(
                &propagation,
                "be \"None\" or \"HostToContainer\" unless the container is privileged",
            );
        }
    }
}

/// Mirrors `ValidateEnv` and `validateEnvVarValueFrom` in `pkg/apis/core/validation`.
pub(super) fn env_var(variable: &Field<'_>, errors: &mut ErrorList<'_>) {
    const SOURCES: &[&str] =
        &["configMapKeyRef", "secretKeyRef", "fieldRef", "resourceFieldRef", "fileKeyRef"];

    Syntax::EnvVarName.check(&variable.get("name"), errors);
    let source = variable.get("valueFrom");
    if !source.is_set() {
        return;
    }

    if variable.get("value").is_set() {
        errors.forbid(&source, " together with `value`");
    }
    errors.exactly_one(&source, SOURCES);
    key_selector(&source.get("configMapKeyRef"), errors);
    key_selector(&source.get("secretKeyRef"), errors);
    downward_api_field(&source.get("fieldRef.fieldPath"), errors);
    downward_api_resource(&source.get("resourceFieldRef.resource"), errors);
}

/// Mirrors `validateConfigMapKeySelector` and `validateSecretKeySelector` in
/// `pkg/apis/core/validation`.
fn key_selector(selector: &Field<'_>, errors: &mut ErrorList<'_>) {
    if selector.is_set() {
        errors.require(&selector.get("name"));
        Syntax::DnsSubdomain.check(&selector.get("name"), errors);
        Syntax::ConfigMapKey.check(&selector.get("key"), errors);
    }
}

/// Mirrors `validateObjectFieldSelector` in `pkg/apis/core/validation`.
fn downward_api_field(field_path: &Field<'_>, errors: &mut ErrorList<'_>) {
    const FIELDS: &[&str] = &[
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

    let Some(text) = field_path.text() else { return };
    let is_subscript = text.ends_with("']")
        && (text.starts_with("metadata.labels['") || text.starts_with("metadata.annotations['"));
    // `spec.host` is an old name of `spec.nodeName`.
    if !is_subscript && text != "spec.host" {
        errors.one_of(field_path, FIELDS);
    }
}

/// Mirrors `validateContainerResourceFieldSelector` in `pkg/apis/core/validation`.
fn downward_api_resource(resource: &Field<'_>, errors: &mut ErrorList<'_>) {
    const RESOURCES: &[&str] = &[
        "limits.cpu",
        "limits.memory",
        "limits.ephemeral-storage",
        "requests.cpu",
        "requests.memory",
        "requests.ephemeral-storage",
    ];

    if resource.text().is_some_and(|name| !name.contains(".hugepages-")) {
        errors.one_of(resource, RESOURCES);
    }
}

/// Mirrors `ValidateEnvFrom` in `pkg/apis/core/validation`.
pub(super) fn env_from(source: &Field<'_>, errors: &mut ErrorList<'_>) {
    const REFERENCES: &[&str] = &["configMapRef", "secretRef"];

    Syntax::EnvVarName.check(&source.get("prefix"), errors);
    errors.exactly_one(source, REFERENCES);
    for key in REFERENCES {
        let reference = source.get(key);
        if !reference.is_set() {
            continue;
        }
        let name = reference.get("name");
        errors.require(&name);
        // The server validates these names as prefixes, which may end in a dash.
        if name.text().is_some_and(|name| !name.ends_with('-')) {
            Syntax::DnsSubdomain.check(&name, errors);
        }
    }
}

/// Mirrors `validateLivenessProbe`, `validateStartupProbe` and `validateReadinessProbe` in
/// `pkg/apis/core/validation`.
fn probes(container: &Field<'_>, errors: &mut ErrorList<'_>) {
    for path in ["livenessProbe.successThreshold", "startupProbe.successThreshold"] {
        let threshold = container.get(path);
        if threshold.int().is_some_and(|count| count > 1) {
            errors.invalid(&threshold, "be 1").edit = Some(FieldEdit::Set(Json::Int(1)));
        }
    }
    let grace_period = container.get("readinessProbe.terminationGracePeriodSeconds");
    errors.forbid(&grace_period, " on a readiness probe");
}

/// Mirrors `validateProbe` in `pkg/apis/core/validation`.
pub(super) fn probe(probe: &Field<'_>, errors: &mut ErrorList<'_>) {
    errors.exactly_one(probe, &["httpGet", "tcpSocket", "exec", "grpc"]);
    exec_action(&probe.get("exec"), errors);
    for key in [
        "initialDelaySeconds",
        "timeoutSeconds",
        "periodSeconds",
        "successThreshold",
        "failureThreshold",
    ] {
        errors.at_least(&probe.get(key), 0);
    }
    errors.at_least(&probe.get("terminationGracePeriodSeconds"), 1);
}

/// Mirrors `validateHandler` in `pkg/apis/core/validation`.
pub(super) fn lifecycle_handler(handler: &Field<'_>, errors: &mut ErrorList<'_>) {
    errors.exactly_one(handler, &["exec", "httpGet", "tcpSocket", "sleep"]);
    exec_action(&handler.get("exec"), errors);
}

/// Mirrors `validateExecAction` in `pkg/apis/core/validation`.
fn exec_action(action: &Field<'_>, errors: &mut ErrorList<'_>) {
    if action.is_set() {
        errors.require(&action.get("command"));
    }
}

/// Mirrors `validateHTTPGetAction`, `validateTCPSocketAction` and `validateGRPCAction` in
/// `pkg/apis/core/validation`.
pub(super) fn network_action(action: &Field<'_>, errors: &mut ErrorList<'_>) {
    port_number_or_name(&action.get("port"), errors);
    for name in action.select("httpHeaders.*.name") {
        if name.text().is_some_and(|name| !is_http_header_name(name)) {
            errors.invalid(&name, "be letters, digits and `-`");
        }
    }
}

/// Mirrors `IsHTTPHeaderName` in `k8s.io/apimachinery/pkg/util/validation`.
fn is_http_header_name(name: &str) -> bool {
    name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}
