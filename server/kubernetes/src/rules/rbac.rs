//! Rules for roles and their bindings.

use super::syntax::Syntax;
use crate::error_list::ErrorList;
use crate::field::Field;

const RBAC_GROUP: &str = "rbac.authorization.k8s.io";

/// Mirrors `ValidateRole` in `pkg/apis/rbac/validation`.
pub(super) fn role(role: &Field<'_>, errors: &mut ErrorList<'_>) {
    for urls in role.select("rules.*.nonResourceURLs") {
        errors.forbid(&urls, " in a Role: use a ClusterRole");
    }
    cluster_role(role, errors);
}

/// Mirrors `ValidateClusterRole` in `pkg/apis/rbac/validation`.
pub(super) fn cluster_role(role: &Field<'_>, errors: &mut ErrorList<'_>) {
    for rule in role.get("rules").items().filter(Field::is_set) {
        policy_rule(&rule, errors);
    }
    if role.get("aggregationRule").is_set() {
        errors.require(&role.get("aggregationRule.clusterRoleSelectors"));
    }
}

/// Mirrors `ValidatePolicyRule` in `pkg/apis/rbac/validation`.
fn policy_rule(rule: &Field<'_>, errors: &mut ErrorList<'_>) {
    let urls = rule.get("nonResourceURLs");
    if urls.is_unset() {
        errors.require_when(&rule.get("apiGroups"), "; the core group is \"\"");
        errors.require(&rule.get("resources"));
        return;
    }

    let resource_keys = ["apiGroups", "resources", "resourceNames"];
    if let Some(key) = resource_keys.iter().find(|key| rule.get(key).is_set()) {
        errors.forbid(&urls, &format!(" together with `{key}`"));
    }
}

/// Mirrors `ValidateRoleBinding` in `pkg/apis/rbac/validation`.
pub(super) fn role_binding(binding: &Field<'_>, errors: &mut ErrorList<'_>) {
    role_ref_and_subjects(binding, &["Role", "ClusterRole"], errors);
}

/// Mirrors `ValidateClusterRoleBinding` in `pkg/apis/rbac/validation`.
pub(super) fn cluster_role_binding(binding: &Field<'_>, errors: &mut ErrorList<'_>) {
    role_ref_and_subjects(binding, &["ClusterRole"], errors);
    for subject in binding.get("subjects").items() {
        if subject.get("kind").is("ServiceAccount") {
            let when = " for a ServiceAccount in a ClusterRoleBinding";
            errors.require_when(&subject.get("namespace"), when);
        }
    }
}

fn role_ref_and_subjects(binding: &Field<'_>, role_kinds: &[&str], errors: &mut ErrorList<'_>) {
    errors.one_of(&binding.get("roleRef.apiGroup"), &[RBAC_GROUP]);
    errors.one_of(&binding.get("roleRef.kind"), role_kinds);
    Syntax::PathSegment.check(&binding.get("roleRef.name"), errors);
    for item in binding.get("subjects").items() {
        subject(&item, errors);
    }
}

/// Mirrors `ValidateRoleBindingSubject` in `pkg/apis/rbac/validation`.
fn subject(subject: &Field<'_>, errors: &mut ErrorList<'_>) {
    let kind = subject.get("kind");
    let group = subject.get("apiGroup");
    errors.one_of(&kind, &["ServiceAccount", "User", "Group"]);
    match kind.text() {
        Some("ServiceAccount") => {
            Syntax::DnsSubdomain.check(&subject.get("name"), errors);
            errors.forbid(&group, " for a ServiceAccount, which is in the core group");
        }
        Some("User" | "Group") => errors.one_of(&group, &[RBAC_GROUP]),
        _ => {}
    }
}
