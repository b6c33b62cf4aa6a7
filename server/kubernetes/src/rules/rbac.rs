//! Roles and their bindings.

use super::syntax::Syntax;
use crate::field::Field;
use crate::validate::ErrorList;

const GROUP: &str = "rbac.authorization.k8s.io";

pub(super) fn role(role: &Field<'_>, report: &mut ErrorList<'_>) {
    role.select("rules.*.nonResourceURLs")
        .iter()
        .for_each(|urls| report.forbid(urls, " in a Role: use a ClusterRole"));
    cluster_role(role, report);
}

pub(super) fn cluster_role(role: &Field<'_>, report: &mut ErrorList<'_>) {
    for rule in role.get("rules").items().filter(Field::is_set) {
        let urls = rule.get("nonResourceURLs");
        if urls.is_unset() {
            report.require(&rule.get("apiGroups"), "; the core group is \"\"");
            report.require(&rule.get("resources"), "");
        } else if let Some(key) =
            ["apiGroups", "resources", "resourceNames"].iter().find(|key| rule.get(key).is_set())
        {
            report.forbid(&urls, &format!(" together with `{key}`"));
        }
    }
    if role.get("aggregationRule").is_set() {
        report.require(&role.get("aggregationRule.clusterRoleSelectors"), "");
    }
}

pub(super) fn role_binding(binding: &Field<'_>, report: &mut ErrorList<'_>) {
    self::binding(binding, &["Role", "ClusterRole"], report);
}

pub(super) fn cluster_role_binding(binding: &Field<'_>, report: &mut ErrorList<'_>) {
    self::binding(binding, &["ClusterRole"], report);
    for account in
        binding.get("subjects").items().filter(|subject| subject.get("kind").is("ServiceAccount"))
    {
        report.require(&account.get("namespace"), " for a ServiceAccount in a ClusterRoleBinding");
    }
}

fn binding(binding: &Field<'_>, role_kinds: &[&str], report: &mut ErrorList<'_>) {
    report.one_of(&binding.get("roleRef.apiGroup"), &[GROUP]);
    report.one_of(&binding.get("roleRef.kind"), role_kinds);
    Syntax::PathSegment.check(&binding.get("roleRef.name"), report);
    for subject in binding.get("subjects").items() {
        let (kind, group) = (subject.get("kind"), subject.get("apiGroup"));
        report.one_of(&kind, &["ServiceAccount", "User", "Group"]);
        match kind.text() {
            Some("ServiceAccount") => {
                Syntax::DnsSubdomain.check(&subject.get("name"), report);
                report.forbid(&group, " for a ServiceAccount, which is in the core group");
            }
            Some("User" | "Group") => report.one_of(&group, &[GROUP]),
            _ => {}
        }
    }
}
