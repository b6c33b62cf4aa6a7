//! Reports `dangling-reference` for a group, a resource or a verb in a Role that no request can
//! have. The API server accepts any word there, and the rule then grants nothing.

use kubetf_finding::Code;
use kubetf_kubernetes::references::rbac::{UNLISTED_RESOURCES, VERBS, is_role};
use kubetf_kubernetes::{Catalog, Field, mistyped};

use super::dangling_reference::with_suggestion;
use crate::check::CheckContext;
use crate::context::KnownResource;
use crate::object::Object;

pub(super) fn check(cx: &CheckContext<'_>, role: &Object) {
    if !role.gvk().is_some_and(is_role) || !role.instance().existence_known {
        return;
    }
    let resources = cx.known_resources(&role.instance().provider);
    let checker = RuleChecker { cx, role, resources: &resources };
    for rule in Field::root(&role.prepared.object).select("rules.*") {
        checker.check(&rule);
    }
}

struct RuleChecker<'a> {
    cx: &'a CheckContext<'a>,
    role: &'a Object,
    resources: &'a [KnownResource<'a>],
}

impl RuleChecker<'_> {
    fn check(&self, rule: &Field<'_>) {
        let written = rule.select("apiGroups.*");
        let groups: Vec<_> = written.iter().filter_map(|group| group.value.as_str()).collect();
        let unknown: Vec<_> = written.iter().filter(|group| !self.is_served(group)).collect();
        for group in &unknown {
            self.check_group(group);
        }

        let are_groups_known = unknown.is_empty() && !groups.is_empty();
        let are_builtin = are_groups_known && groups.iter().all(|group| is_builtin(group));
        if are_groups_known {
            for resource in rule.select("resources.*") {
                self.check_resource(&resource, &groups, are_builtin);
            }
        }
        // The verbs of a rule for URLs are those of HTTP.
        if rule.get("nonResourceURLs").is_unset() {
            for verb in rule.select("verbs.*") {
                self.check_verb(&verb, are_builtin);
            }
        }
    }

    fn is_served(&self, group: &Field<'_>) -> bool {
        self.resources.iter().any(|resource| group.is(resource.group))
    }

    /// A Role often names the groups of operators that are not installed, so only a slip counts.
    fn check_group(&self, field: &Field<'_>) {
        let Some(group) = field.text().filter(|group| *group != "*") else { return };
        let served = self.resources.iter().map(|resource| resource.group);
        let meant = match group.split_once('/') {
            Some((group, _)) => Some(group),
            None if matches!(group, "core" | "v1") => Some(""),
            None => mistyped(group, served.clone())
                .or_else(|| served.clone().find(|other| other.split('.').next() == Some(group))),
        };
        if meant.is_some() {
            self.report(field, format!("there is no API group \"{group}\""), meant);
        }
    }

    /// An operator may yet add a resource to its own group, so there only a slip counts.
    fn check_resource(&self, field: &Field<'_>, groups: &[&str], are_builtin: bool) {
        let Some(text) = field.text() else { return };
        let (name, subresource) = text.split_at(text.find('/').unwrap_or(text.len()));
        let mut own = self.resources.iter().filter(|resource| groups.contains(&resource.group));
        let plurals = own.clone().map(|resource| resource.plural);
        if name == "*" || plurals.clone().chain(UNLISTED_RESOURCES).any(|other| other == name) {
            return;
        }

        let of_kind = own.find(|resource| resource.kind.eq_ignore_ascii_case(name));
        let meant = of_kind.map(|resource| resource.plural).or_else(|| mistyped(name, plurals));
        let mut message = format!("the rule's API groups have no resource \"{name}\"");
        let elsewhere = self.resources.iter().filter(|other| other.plural == name);
        if let Some(group) = elsewhere.map(|other| other.group).min().filter(|_| meant.is_none()) {
            message += &format!(", which is in \"{group}\"");
        }
        if are_builtin || meant.is_some() {
            self.report(field, message, meant.map(|it| format!("{it}{subresource}")).as_deref());
        }
    }

    /// An operator may ask about verbs of its own, so for its groups only a slip counts.
    fn check_verb(&self, field: &Field<'_>, are_builtin: bool) {
        let is_right =
            |verb: &&str| *verb == "*" || VERBS.contains(verb) || verb.contains(['-', ':']);
        let Some(verb) = field.text().filter(|verb| !is_right(verb)) else { return };
        let meant = mistyped(verb, VERBS);
        if are_builtin || meant.is_some() {
            self.report(field, format!("no request has the verb \"{verb}\""), meant);
        }
    }

    fn report(&self, field: &Field<'_>, message: String, meant: Option<&str>) {
        let path = field.path();
        if !self.role.desired.is_sensitive(&path) {
            let code = Code::DanglingReference;
            self.cx.report(with_suggestion(self.role, code, &path, message, meant));
        }
    }
}

fn is_builtin(group: &str) -> bool {
    Catalog::builtin().discovered_resources().any(|resource| resource.gvk.group == group)
}

#[cfg(test)]
mod tests {
    use crate::fixture::{Fixture, listing};

    fn notes(groups: &str, resources: &str, verbs: &str) -> String {
        let role = format!(
            r#"resource "kubernetes_cluster_role_v1" "reader" {{
  metadata {{ name = "reader" }}
  rule {{
    api_groups = [{groups}]
    resources  = [{resources}]
    verbs      = [{verbs}]
  }}
}}
variable "unset" {{}}
resource "kubectl_manifest" "widgets" {{
  yaml_body = <<-YAML
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {{name: widgets.example.com}}
    spec:
      group: example.com
      scope: Cluster
      names: {{kind: Widget, plural: widgets}}
      versions: [{{name: v1, served: true, storage: true, schema: {{openAPIV3Schema: {{type: object}}}}}}]
  YAML
}}"#
        );
        listing(&Fixture::new(&role).analyse()).join("\n")
    }

    #[test]
    fn a_word_that_no_request_has_is_a_note() {
        let all = [
            notes(r#""apps/v1", "core", "networking", "btach""#, r#""jobs""#, r#""get""#),
            notes(r#""""#, r#""pod/log""#, r#""read""#),
            notes(r#""""#, r#""deployments""#, r#""lsit""#),
            notes(r#""example.com""#, r#""Widget""#, r#""GET""#),
        ];
        insta::assert_snapshot!(all.join("\n"));
    }

    #[test]
    fn what_may_be_right_is_left_alone() {
        for (groups, resources, verbs) in [
            (r#""", "apps""#, r#""deployments/scale", "nodes/metrics", "*/status""#, r#""*""#),
            (r#""""#, r#""users", "serviceaccounts""#, r#""impersonate""#),
            (r#""route.openshift.io", "extensions""#, r#""routes""#, r#""admit""#),
            (r#""example.com""#, r#""widgets", "gears""#, r#""spin""#),
            (r#""*""#, r#""anything""#, r#""get""#),
            (r#""", var.unset"#, r#""deployments""#, r#""get""#),
        ] {
            assert_eq!(notes(groups, resources, verbs), "", "{groups}");
        }
    }
}
