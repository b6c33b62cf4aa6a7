//! Rules for compute resources: a container's requests and limits, quotas and limit ranges.

use crate::error_list::ErrorList;
use crate::field::Field;
use crate::quantity::Quantity;

const CONTAINER_RESOURCES: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];

const QUOTA_RESOURCES: [&str; 20] = [
    "cpu",
    "memory",
    "ephemeral-storage",
    "storage",
    "requests.cpu",
    "requests.memory",
    "requests.storage",
    "requests.ephemeral-storage",
    "limits.cpu",
    "limits.memory",
    "limits.ephemeral-storage",
    "pods",
    "services",
    "secrets",
    "configmaps",
    "resourcequotas",
    "replicationcontrollers",
    "persistentvolumeclaims",
    "services.nodeports",
    "services.loadbalancers",
];

/// Mirrors `validateResourceRequirements` in `pkg/apis/core/validation`.
pub(super) fn requirements(resources: &Field<'_>, errors: &mut ErrorList<'_>) {
    let limits = resources.get("limits");
    let requests = resources.get("requests");
    for (name, amount) in limits.entries().chain(requests.entries()) {
        if amount.is_set() {
            container_resource(name, &amount, errors);
        }
    }
    for (name, request) in requests.entries() {
        request_within_limit(name, &request, &limits.key(name), errors);
    }
}

/// Mirrors `validateContainerResourceName` and `ValidateResourceQuantityValue` in
/// `pkg/apis/core/validation`.
fn container_resource(name: &str, amount: &Field<'_>, errors: &mut ErrorList<'_>) {
    errors.not_negative(amount);
    let is_valid_name =
        name.contains('/') || name.starts_with("hugepages-") || CONTAINER_RESOURCES.contains(&name);
    if !is_valid_name {
        let must = "be `cpu`, `memory`, `ephemeral-storage`, `hugepages-SIZE` or `domain/name`";
        errors.invalid_key(amount, must).suggest_key(name, CONTAINER_RESOURCES);
    } else if is_extended(name) && amount.quantity().is_some_and(|amount| !amount.is_whole()) {
        errors.invalid(amount, "be a whole number");
    }
}

fn request_within_limit(
    name: &str,
    request: &Field<'_>,
    limit: &Field<'_>,
    errors: &mut ErrorList<'_>,
) {
    let Some(requested) = request.quantity() else { return };
    match limit.quantity() {
        Some(max) if !is_overcommit_allowed(name) && requested != max => {
            errors.invalid(request, "equal its limit").quoting(limit);
        }
        // A negative limit has an error of its own.
        Some(max) if requested > max && max >= Quantity::ZERO => {
            errors.invalid(request, "not be above its limit").quoting(limit);
        }
        None if !is_overcommit_allowed(name) => {
            errors.require_when(limit, " for a resource that cannot be overcommitted");
        }
        _ => {}
    }
}

/// Mirrors `IsOvercommitAllowed` in `pkg/apis/core/helper`.
fn is_overcommit_allowed(name: &str) -> bool {
    !is_extended(name) && !name.starts_with("hugepages-")
}

/// Mirrors `IsExtendedResourceName` in `pkg/apis/core/helper`.
fn is_extended(name: &str) -> bool {
    name.contains('/') && !name.contains("kubernetes.io/")
}

/// Mirrors `ValidateResourceQuotaSpec` in `pkg/apis/core/validation`.
pub(super) fn quota(spec: &Field<'_>, errors: &mut ErrorList<'_>) {
    for (name, amount) in spec.get("hard").entries() {
        if amount.is_null() {
            continue;
        }
        errors.not_negative(&amount);
        let is_valid_name = name.contains('/')
            || name.contains("hugepages-")
            || QUOTA_RESOURCES.contains(&name.as_str());
        if !is_valid_name {
            let must = "be a standard resource, or have a prefix as `count/jobs.batch` has";
            errors.invalid_key(&amount, must).suggest_key(name, QUOTA_RESOURCES);
        }
    }
}

/// Mirrors `ValidateLimitRange` in `pkg/apis/core/validation`.
pub(super) fn limit_range_item(item: &Field<'_>, errors: &mut ErrorList<'_>) {
    let limit_type = item.get("type");
    if limit_type.text().is_some_and(|name| !name.contains('/')) {
        errors.one_of(&limit_type, &["Container", "Pod", "PersistentVolumeClaim"]);
    }
    if limit_type.is("Pod") {
        for defaults in [item.get("default"), item.get("defaultRequest")] {
            if defaults.entries().any(|(_, amount)| amount.is_set()) {
                errors.forbid(&defaults, " when `type` is \"Pod\"");
            }
        }
    }
    limit_range_order(item, errors);
}

fn limit_range_order(item: &Field<'_>, errors: &mut ErrorList<'_>) {
    const ASCENDING: [&str; 4] = ["min", "defaultRequest", "default", "max"];

    for (index, key) in ASCENDING.iter().enumerate() {
        for (name, amount) in item.get(key).entries() {
            let Some(quantity) = amount.quantity() else { continue };
            let exceeded = ASCENDING[index + 1..]
                .iter()
                .map(|higher| item.get(higher).key(name))
                .find(|bound| bound.quantity().is_some_and(|bound| quantity > bound));
            if let Some(bound) = exceeded {
                errors
                    .invalid(&amount, format_args!("not be above `{}`", bound.path()))
                    .quoting(&bound);
            }
        }
    }
}
