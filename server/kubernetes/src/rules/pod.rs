//! A pod's spec, in a Pod or a template.

use super::syntax::Syntax;
use super::{container, metadata};
use crate::field::Field;
use crate::validate::ErrorList;

pub(super) fn pod(pod: &Field<'_>, report: &mut ErrorList<'_>) {
    let spec = pod.get("spec");
    mounts(&spec, None, report);
    for image in containers(&spec).map(|container| container.get("image")) {
        if let Some(text) = image.text().filter(|text| text.trim() != *text) {
            report.invalid(&image, "not start or end with white space").propose(text.trim().into());
        }
    }
}

pub(super) fn spec(spec: &Field<'_>, report: &mut ErrorList<'_>) {
    report.unique(containers(spec).map(|container| container.get("name")));
    report.unique(spec.select("volumes.*.name"));
    spec.get("initContainers").items().for_each(|init| container::init_container(&init, report));
    metadata::labels(&spec.get("nodeSelector"), report);
    for name in [
        "serviceAccountName",
        "priorityClassName",
        "runtimeClassName",
        "nodeName",
        "hostAliases.*.hostnames.*",
    ] {
        Syntax::DnsSubdomain.check_each(spec, name, report);
    }
    Syntax::DnsLabel.check(&spec.get("hostname"), report);
    Syntax::DnsLabel.check(&spec.get("subdomain"), report);
    Syntax::Ip.check_each(spec, "hostAliases.*.ip", report);
    Syntax::QualifiedName.check_each(spec, "readinessGates.*.conditionType", report);
    report.at_least(&spec.get("activeDeadlineSeconds"), 1);
    report.one_of(&spec.get("os.name"), &["linux", "windows"]);
    if spec.get("hostPID").is_true() && spec.get("shareProcessNamespace").is_true() {
        report.forbid(&spec.get("shareProcessNamespace"), " together with `hostPID`");
    }
    if spec.get("hostNetwork").is_true() {
        host_ports(spec, report);
    }
    dns(spec, report);
}

fn containers<'a>(spec: &Field<'a>) -> impl Iterator<Item = Field<'a>> + use<'a> {
    spec.get("containers").items().chain(spec.get("initContainers").items())
}

/// Each mount needs a volume, or in a StatefulSet one of its claim templates.
pub(super) fn mounts(
    spec: &Field<'_>,
    claim_templates: Option<&Field<'_>>,
    report: &mut ErrorList<'_>,
) {
    let volumes = spec.get("volumes");
    let claims =
        claim_templates.into_iter().flat_map(Field::items).map(|claim| claim.get("metadata.name"));
    let names: Vec<_> = volumes.items().map(|volume| volume.get("name")).chain(claims).collect();
    if volumes.is_unknown()
        || claim_templates.is_some_and(Field::is_unknown)
        || names.iter().any(Field::is_unknown)
    {
        return;
    }
    let uses = containers(spec).flat_map(|container| {
        ["volumeMounts.*.name", "volumeDevices.*.name"].map(|it| container.select(it))
    });
    for name in uses
        .flatten()
        .filter(|name| name.text().is_some_and(|text| !names.iter().any(|known| known.is(text))))
    {
        let or_claim = if claim_templates.is_some() { " or claim templates" } else { "" };
        let violation =
            report.invalid(&name, format_args!("name one of the pod's volumes{or_claim}"));
        violation.suggest(&name, names.iter().filter_map(Field::text));
        violation.quoted_paths.extend(names.iter().map(Field::path));
    }
}

fn host_ports(spec: &Field<'_>, report: &mut ErrorList<'_>) {
    for port in spec.select("containers.*.ports.*") {
        let (host, own) = (port.get("hostPort"), port.get("containerPort"));
        if host.int().zip(own.int()).is_some_and(|(host, own)| host != 0 && host != own) {
            report.invalid(&host, "with `hostNetwork` equal `containerPort`").quoting(&own);
        }
    }
}

fn dns(spec: &Field<'_>, report: &mut ErrorList<'_>) {
    let servers = spec.get("dnsConfig.nameservers");
    if spec.get("dnsPolicy").is("None") {
        report.require(&servers, " when `dnsPolicy` is \"None\"");
    }
    if servers.value.items().len() > 3 {
        report.invalid(&servers, "have at most 3 items");
    }
    Syntax::Ip.check_each(&servers, "*", report);
}

pub(super) fn security_context(context: &Field<'_>, report: &mut ErrorList<'_>) {
    for pattern in ["runAsUser", "runAsGroup", "fsGroup", "supplementalGroups.*"] {
        context.select(pattern).iter().for_each(|id| report.range(id, 0, i32::MAX.into()));
    }
    report.unique(context.select("sysctls.*.name"));
}

pub(super) fn profile(profile: &Field<'_>, report: &mut ErrorList<'_>) {
    let local = profile.get("localhostProfile");
    match profile.get("type").text() {
        Some("Localhost") if !local.is("") => {
            report.require(&local, " when `type` is \"Localhost\"")
        }
        Some("Localhost") | None => {}
        Some(_) => report.forbid(&local, " unless `type` is \"Localhost\""),
    }
}
