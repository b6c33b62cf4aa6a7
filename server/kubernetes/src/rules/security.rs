//! Rules for the security contexts of pods and containers.

use crate::error_list::ErrorList;
use crate::field::Field;
use crate::json::Json;

/// Mirrors `validatePodSpecSecurityContext` in `pkg/apis/core/validation`.
pub(super) fn pod_context(context: &Field<'_>, errors: &mut ErrorList<'_>) {
    for pattern in ["runAsUser", "runAsGroup", "fsGroup", "supplementalGroups.*"] {
        for id in context.select(pattern) {
            errors.range(&id, 0, i32::MAX.into());
        }
    }
    errors.unique(context.select("sysctls.*.name"));
}

/// Mirrors `ValidateSecurityContext` in `pkg/apis/core/validation`.
pub(super) fn container_context(context: &Field<'_>, errors: &mut ErrorList<'_>) {
    // A container's user and group have the same limits as a pod's.
    pod_context(context, errors);

    let escalation = context.get("allowPrivilegeEscalation");
    let capabilities = context.select("capabilities.add.*");
    let always_escalates = context.get("privileged").is_true()
        || capabilities.iter().any(|capability| capability.is("CAP_SYS_ADMIN"));
    if *escalation.value == Json::Bool(false) && always_escalates {
        let must = "be true in a container that is privileged or has CAP_SYS_ADMIN";
        errors.invalid(&escalation, must);
    }
}

/// Mirrors `validateSeccompProfileField` and `ValidateAppArmorProfileField` in
/// `pkg/apis/core/validation`.
pub(super) fn profile(profile: &Field<'_>, errors: &mut ErrorList<'_>) {
    let localhost_profile = profile.get("localhostProfile");
    let Some(profile_type) = profile.get("type").text() else { return };
    if profile_type != "Localhost" {
        errors.forbid(&localhost_profile, " unless `type` is \"Localhost\"");
    } else if !localhost_profile.is("") {
        errors.require_when(&localhost_profile, " when `type` is \"Localhost\"");
    }
}
