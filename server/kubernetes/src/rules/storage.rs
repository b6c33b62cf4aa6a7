//! Volumes, claims and storage classes.

use super::container::not_negative;
use super::syntax::Syntax;
use crate::field::Field;
use crate::json::Json;
use crate::quantity::Quantity;
use crate::validate::ErrorList;

pub(super) fn volume(volume: &Field<'_>, report: &mut ErrorList<'_>) {
    Syntax::DnsLabel.check(&volume.get("name"), report);
    let sources: Vec<_> =
        volume.entries().map(|(key, _)| key.as_str()).filter(|key| *key != "name").collect();
    report.at_most_one(volume, &sources);
    for (source, name) in
        [("secret", "secretName"), ("configMap", "name"), ("ephemeral", "volumeClaimTemplate")]
    {
        if volume.get(source).is_set() {
            report.require(&volume.get(source).key(name), "");
        }
    }
    let own = ["secret", "configMap", "downwardAPI", "projected"].map(|key| volume.get(key));
    let projected =
        volume.select("projected.sources.*").into_iter().flat_map(|source| source.entries());
    for files in own.into_iter().chain(projected.map(|(_, source)| source)) {
        mode(&files.get("defaultMode"), report);
        files.select("items.*.mode").iter().for_each(|field| mode(field, report));
        Syntax::RelativePath.check_each(&files, "items.*.path", report);
    }
    for token in volume.select("projected.sources.*.serviceAccountToken") {
        report.at_least(&token.get("expirationSeconds"), 600);
        Syntax::RelativePath.check(&token.get("path"), report);
    }
    for source in ["projected.sources.*.secret", "projected.sources.*.configMap"] {
        volume
            .select(source)
            .iter()
            .filter(|it| it.is_set())
            .for_each(|it| report.require(&it.get("name"), ""));
    }
    for file in volume.select("downwardAPI.items.*") {
        report.exactly_one(&file, &["fieldRef", "resourceFieldRef"]);
    }
    not_negative(&volume.get("emptyDir.sizeLimit"), report);
    volume
        .select("ephemeral.volumeClaimTemplate")
        .iter()
        .for_each(|template| claim(template, report));
    paths(volume, report);
}

fn mode(mode: &Field<'_>, report: &mut ErrorList<'_>) {
    let Some(written) = mode.int().filter(|bits| !(0..=0o777).contains(bits)) else { return };
    let violation = report.invalid(mode, "be a file mode between 0 and 511, which is octal 0777");
    if let Some(meant) =
        i64::from_str_radix(&written.to_string(), 8).ok().filter(|bits| (0..=0o777).contains(bits))
    {
        violation.propose(Json::Int(meant));
    }
}

fn paths(source: &Field<'_>, report: &mut ErrorList<'_>) {
    for path in [source.get("hostPath.path"), source.get("local.path")] {
        if path.text().is_some_and(|text| text.split('/').any(|part| part == "..")) {
            report.invalid(&path, "not contain `..`");
        }
    }
    let export = source.get("nfs.path");
    if export.text().is_some_and(|text| !text.starts_with('/')) {
        report.invalid(&export, "start with `/`");
    }
}

/// A claim, or a template of one.
pub(super) fn claim(claim: &Field<'_>, report: &mut ErrorList<'_>) {
    let spec = claim.get("spec");
    if !spec.is_set() {
        return report.require(&spec, "");
    }
    access_and_size(&spec, "resources.requests.storage", report);
}

pub(super) fn persistent_volume(volume: &Field<'_>, report: &mut ErrorList<'_>) {
    const SETTINGS: &str = "accessModes capacity claimRef mountOptions nodeAffinity persistentVolumeReclaimPolicy \
                            storageClassName volumeAttributesClassName volumeMode";
    let spec = volume.get("spec");
    access_and_size(&spec, "capacity.storage", report);
    paths(&spec, report);
    let keys =
        spec.entries().filter(|(_, value)| *value.value != Json::Null).map(|(key, _)| key.as_str());
    let sources: Vec<_> =
        keys.filter(|key| !SETTINGS.split(' ').any(|setting| setting == *key)).collect();
    report.exactly_one(
        &spec,
        if sources.is_empty() { &["csi", "nfs", "local", "hostPath"] } else { &sources },
    );
    if spec.get("local").is_set() {
        report.require(&spec.get("nodeAffinity"), " for a local volume");
    }
    if spec.get("nodeAffinity").is_set() {
        report.require(&spec.get("nodeAffinity.required"), "");
    }
}

fn access_and_size(spec: &Field<'_>, size: &str, report: &mut ErrorList<'_>) {
    let (modes, size) = (spec.get("accessModes"), spec.get(size));
    report.require(&modes, "");
    for mode in modes.items() {
        report
            .one_of(&mode, &["ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod"]);
        if mode.is("ReadWriteOncePod")
            && modes.items().any(|other| other.is_set() && other.value != mode.value)
        {
            report.invalid(&mode, "then be the only access mode");
        }
    }
    report.require(&size, "");
    if size.quantity().is_some_and(|size| size <= Quantity::ZERO) {
        report.invalid(&size, "be above 0");
    }
    Syntax::DnsSubdomain.check(&spec.get("storageClassName"), report);
}

pub(super) fn driver(driver: &Field<'_>, report: &mut ErrorList<'_>) {
    report.one_of(&driver.get("spec.fsGroupPolicy"), &["File", "None", "ReadWriteOnceWithFSType"]);
    for mode in driver.select("spec.volumeLifecycleModes.*") {
        report.one_of(&mode, &["Persistent", "Ephemeral"]);
    }
}

pub(super) fn class(class: &Field<'_>, report: &mut ErrorList<'_>) {
    let provisioner = class.get("provisioner");
    if provisioner.text().is_some_and(|name| !Syntax::QualifiedName.accepts(&name.to_lowercase())) {
        report.invalid(&provisioner, Syntax::QualifiedName.requirement());
    }
    report.one_of(&class.get("reclaimPolicy"), &["Delete", "Retain"]);
}
