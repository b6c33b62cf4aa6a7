//! Rules for a pod's spec, in a Pod or in a template.

use super::syntax::Syntax;
use super::{container, metadata};
use crate::error_list::ErrorList;
use crate::field::Field;

/// Mirrors `validateContainerOnlyForPod` in `pkg/apis/core/validation`.
pub(super) fn pod(pod: &Field<'_>, errors: &mut ErrorList<'_>) {
    let spec = pod.get("spec");
    mounted_volumes(&spec, None, errors);
    for container in all_containers(&spec) {
        let image = container.get("image");
        if let Some(text) = image.text()
            && text.trim() != text
        {
            errors.invalid(&image, "not start or end with white space").propose(text.trim().into());
        }
    }
}

/// Mirrors `ValidatePodTemplateSpec` in `pkg/apis/core/validation`.
pub(super) fn template(template: &Field<'_>, errors: &mut ErrorList<'_>) {
    metadata::labels_and_annotations(&template.get("metadata"), errors);
    errors.require(&template.get("spec"));
}

/// Mirrors `ValidatePodSpec` in `pkg/apis/core/validation`.
pub(super) fn spec(spec: &Field<'_>, errors: &mut ErrorList<'_>) {
    errors.unique(all_containers(spec).map(|container| container.get("name")));
    errors.unique(spec.select("volumes.*.name"));
    for init_container in spec.get("initContainers").items() {
        container::init_container(&init_container, errors);
    }

    metadata::labels(&spec.get("nodeSelector"), errors);
    for pattern in [
        "serviceAccountName",
        "priorityClassName",
        "runtimeClassName",
        "nodeName",
        "hostAliases.*.hostnames.*",
    ] {
        Syntax::DnsSubdomain.check_each(spec, pattern, errors);
    }
    Syntax::DnsLabel.check(&spec.get("hostname"), errors);
    Syntax::DnsLabel.check(&spec.get("subdomain"), errors);
    Syntax::Ip.check_each(spec, "hostAliases.*.ip", errors);
    Syntax::QualifiedName.check_each(spec, "readinessGates.*.conditionType", errors);
    errors.at_least(&spec.get("activeDeadlineSeconds"), 1);
    errors.one_of(&spec.get("os.name"), &["linux", "windows"]);

    if spec.get("hostPID").is_true() && spec.get("shareProcessNamespace").is_true() {
        errors.forbid(&spec.get("shareProcessNamespace"), " together with `hostPID`");
    }
    if spec.get("hostNetwork").is_true() {
        host_ports(spec, errors);
    }
    dns_config(spec, errors);
}

/// Checks that each mount names a volume or, in a StatefulSet, one of its claim templates.
///
/// Mirrors `ValidateVolumeMounts` and `ValidateVolumeDevices` in `pkg/apis/core/validation`.
pub(super) fn mounted_volumes(
    spec: &Field<'_>,
    claim_templates: Option<&Field<'_>>,
    errors: &mut ErrorList<'_>,
) {
    let volumes = spec.get("volumes");
    let mut declared: Vec<_> = volumes.items().map(|volume| volume.get("name")).collect();
    if let Some(templates) = claim_templates {
        declared.extend(templates.items().map(|claim| claim.get("metadata.name")));
    }
    if volumes.is_unknown()
        || claim_templates.is_some_and(Field::is_unknown)
        || declared.iter().any(Field::is_unknown)
    {
        return;
    }

    let or_claims = if claim_templates.is_some() { " or claim templates" } else { "" };
    for container in all_containers(spec) {
        let mounts = container.select("volumeMounts.*.name");
        let devices = container.select("volumeDevices.*.name");
        for name in mounts.iter().chain(&devices) {
            let Some(text) = name.text() else { continue };
            if declared.iter().any(|volume_name| volume_name.is(text)) {
                continue;
            }
            let error =
                errors.invalid(name, format_args!("name one of the pod's volumes{or_claims}"));
            error.suggest_value(name, declared.iter().filter_map(Field::text));
            error.quoted_paths.extend(declared.iter().map(Field::path));
        }
    }
}

/// Mirrors `validatePodHostNetworkDeps` in `pkg/apis/core/validation`.
fn host_ports(spec: &Field<'_>, errors: &mut ErrorList<'_>) {
    for port in spec.select("containers.*.ports.*") {
        let host_port = port.get("hostPort");
        let container_port = port.get("containerPort");
        if let Some(host_number) = host_port.int()
            && let Some(container_number) = container_port.int()
            && host_number != 0
            && host_number != container_number
        {
            errors
                .invalid(&host_port, "equal `containerPort` when `hostNetwork` is true")
                .quoting(&container_port);
        }
    }
}

/// Mirrors `validatePodDNSConfig` in `pkg/apis/core/validation`.
fn dns_config(spec: &Field<'_>, errors: &mut ErrorList<'_>) {
    let nameservers = spec.get("dnsConfig.nameservers");
    if spec.get("dnsPolicy").is("None") {
        errors.require_when(&nameservers, " when `dnsPolicy` is \"None\"");
    }
    if nameservers.value.items().len() > 3 {
        errors.invalid(&nameservers, "have at most 3 items");
    }
    Syntax::Ip.check_each(&nameservers, "*", errors);
    for option in spec.select("dnsConfig.options.*") {
        errors.require(&option.key("name"));
    }
}

fn all_containers<'a>(spec: &Field<'a>) -> impl Iterator<Item = Field<'a>> + use<'a> {
    spec.get("containers").items().chain(spec.get("initContainers").items())
}
