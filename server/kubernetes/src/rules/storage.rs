//! Rules for volumes, claims and storage classes.

use std::ops::RangeInclusive;

use super::syntax::{Syntax, has_parent_segment};
use crate::error_list::ErrorList;
use crate::field::Field;
use crate::json::Json;

const FILE_MODES: RangeInclusive<i64> = 0..=0o777;

/// Every other field of a PersistentVolume's spec is a volume source.
const NON_SOURCE_FIELDS: &[&str] = &[
    "accessModes",
    "capacity",
    "claimRef",
    "mountOptions",
    "nodeAffinity",
    "persistentVolumeReclaimPolicy",
    "storageClassName",
    "volumeAttributesClassName",
    "volumeMode",
];

/// Mirrors `ValidateVolumes` and `validateVolumeSource` in `pkg/apis/core/validation`.
pub(super) fn volume(volume: &Field<'_>, errors: &mut ErrorList<'_>) {
    Syntax::DnsLabel.check(&volume.get("name"), errors);
    let sources: Vec<_> =
        volume.entries().map(|(key, _)| key.as_str()).filter(|key| *key != "name").collect();
    errors.at_most_one(volume, &sources);
    for (source, required_key) in
        [("secret", "secretName"), ("configMap", "name"), ("ephemeral", "volumeClaimTemplate")]
    {
        if volume.get(source).is_set() {
            errors.require(&volume.get(source).key(required_key));
        }
    }

    for source in ["secret", "configMap", "downwardAPI", "projected"] {
        files(&volume.get(source), errors);
    }
    projections(&volume.get("projected.sources"), errors);
    for file in volume.select("downwardAPI.items.*") {
        errors.exactly_one(&file, &["fieldRef", "resourceFieldRef"]);
    }
    errors.not_negative(&volume.get("emptyDir.sizeLimit"));
    for template in volume.select("ephemeral.volumeClaimTemplate") {
        claim(&template, errors);
    }
    source_paths(volume, errors);
}

/// Mirrors `validateProjectionSources` in `pkg/apis/core/validation`.
fn projections(projections: &Field<'_>, errors: &mut ErrorList<'_>) {
    for projection in projections.items() {
        for (_, source) in projection.entries() {
            files(&source, errors);
        }
    }
    for token in projections.select("*.serviceAccountToken") {
        errors.at_least(&token.get("expirationSeconds"), 600);
        Syntax::RelativePath.check(&token.get("path"), errors);
    }
    for pattern in ["*.secret", "*.configMap"] {
        for source in projections.select(pattern) {
            if source.is_set() {
                errors.require(&source.get("name"));
            }
        }
    }
}

/// Checks the modes and paths of the files that a source writes.
///
/// Mirrors `validateKeyToPath` and `validateDownwardAPIVolumeFile` in `pkg/apis/core/validation`.
fn files(source: &Field<'_>, errors: &mut ErrorList<'_>) {
    file_mode(&source.get("defaultMode"), errors);
    for mode in source.select("items.*.mode") {
        file_mode(&mode, errors);
    }
    Syntax::RelativePath.check_each(source, "items.*.path", errors);
}

fn file_mode(mode: &Field<'_>, errors: &mut ErrorList<'_>) {
    let Some(written) = mode.int() else { return };
    if FILE_MODES.contains(&written) {
        return;
    }
    let error = errors.invalid(mode, "be a file mode between 0 and 511, which is octal 0777");
    // A number such as 644 was probably meant as octal.
    if let Ok(intended) = i64::from_str_radix(&written.to_string(), 8)
        && FILE_MODES.contains(&intended)
    {
        error.propose(Json::Int(intended));
    }
}

/// Mirrors `validateHostPathVolumeSource`, `validateLocalVolumeSource` and
/// `validateNFSVolumeSource` in `pkg/apis/core/validation`.
fn source_paths(volume: &Field<'_>, errors: &mut ErrorList<'_>) {
    for path in [volume.get("hostPath.path"), volume.get("local.path")] {
        if path.text().is_some_and(has_parent_segment) {
            errors.invalid(&path, "not contain `..`");
        }
    }
    let nfs_path = volume.get("nfs.path");
    if nfs_path.text().is_some_and(|text| !text.starts_with('/')) {
        errors.invalid(&nfs_path, "start with `/`");
    }
}

/// Checks a claim, or a template of one.
///
/// Mirrors `ValidatePersistentVolumeClaimSpec` in `pkg/apis/core/validation`.
pub(super) fn claim(claim: &Field<'_>, errors: &mut ErrorList<'_>) {
    let spec = claim.get("spec");
    errors.require(&spec);
    if spec.is_set() {
        storage_spec(&spec, "resources.requests.storage", errors);
    }
}

/// Mirrors `ValidatePersistentVolumeSpec` in `pkg/apis/core/validation`.
pub(super) fn persistent_volume(volume: &Field<'_>, errors: &mut ErrorList<'_>) {
    let spec = volume.get("spec");
    storage_spec(&spec, "capacity.storage", errors);
    source_paths(&spec, errors);

    let mut sources: Vec<_> = spec
        .entries()
        .filter(|(key, value)| !value.is_null() && !NON_SOURCE_FIELDS.contains(&key.as_str()))
        .map(|(key, _)| key.as_str())
        .collect();
    if sources.is_empty() {
        // The message for a missing source lists only the common ones.
        sources = vec!["csi", "nfs", "local", "hostPath"];
    }
    errors.exactly_one(&spec, &sources);

    if spec.get("local").is_set() {
        errors.require_when(&spec.get("nodeAffinity"), " for a local volume");
    }
    if spec.get("nodeAffinity").is_set() {
        errors.require(&spec.get("nodeAffinity.required"));
    }
}

/// Checks what is common to a claim and a PersistentVolume: access modes, size and class.
fn storage_spec(spec: &Field<'_>, size_path: &'static str, errors: &mut ErrorList<'_>) {
    const ACCESS_MODES: &[&str] =
        &["ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod"];

    let modes = spec.get("accessModes");
    errors.require(&modes);
    for mode in modes.items() {
        errors.one_of(&mode, ACCESS_MODES);
        if mode.is("ReadWriteOncePod")
            && modes.items().any(|other| other.is_set() && other.value != mode.value)
        {
            errors.invalid(&mode, "not be combined with other access modes");
        }
    }

    let size = spec.get(size_path);
    errors.require(&size);
    errors.positive(&size);
    Syntax::DnsSubdomain.check(&spec.get("storageClassName"), errors);
}

/// Mirrors `validateCSIDriverSpec` in `pkg/apis/storage/validation`.
pub(super) fn csi_driver(driver: &Field<'_>, errors: &mut ErrorList<'_>) {
    errors.one_of(&driver.get("spec.fsGroupPolicy"), &["File", "None", "ReadWriteOnceWithFSType"]);
    for mode in driver.select("spec.volumeLifecycleModes.*") {
        errors.one_of(&mode, &["Persistent", "Ephemeral"]);
    }
}

/// Mirrors `ValidateStorageClass` and `validateProvisioner` in `pkg/apis/storage/validation`.
pub(super) fn storage_class(class: &Field<'_>, errors: &mut ErrorList<'_>) {
    let provisioner = class.get("provisioner");
    if provisioner.text().is_some_and(|name| !Syntax::QualifiedName.accepts(&name.to_lowercase())) {
        errors.invalid(&provisioner, Syntax::QualifiedName.requirement());
    }
    errors.one_of(&class.get("reclaimPolicy"), &["Delete", "Retain"]);
}
