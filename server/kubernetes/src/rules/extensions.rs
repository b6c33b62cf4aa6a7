//! Rules for the kinds that extend the API: CRDs, API services, webhooks and admission policies.

use super::syntax::{Syntax, port_number};
use crate::error_list::ErrorList;
use crate::field::Field;

/// Mirrors `ValidateCustomResourceDefinition` in
/// `k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation`.
pub(super) fn crd(crd: &Field<'_>, errors: &mut ErrorList<'_>) {
    name_ends_in_group(crd, "spec.names.plural", errors);

    let spec = crd.get("spec");
    let group = spec.get("group");
    if group.text().is_some_and(|name| !name.contains('.') || !Syntax::DnsSubdomain.accepts(name)) {
        errors.invalid(&group, "be a lower-case domain with at least one dot");
    }
    errors.one_of(&spec.get("scope"), &["Namespaced", "Cluster"]);
    for pattern in ["names.plural", "names.singular", "names.shortNames.*", "versions.*.name"] {
        Syntax::Dns1035Label.check_each(&spec, pattern, errors);
    }
    crd_versions(&spec.get("versions"), errors);
}

fn crd_versions(versions: &Field<'_>, errors: &mut ErrorList<'_>) {
    errors.unique(versions.select("*.name"));

    let storage_flags: Vec<_> = versions.items().map(|version| version.get("storage")).collect();
    if !storage_flags.is_empty()
        && !storage_flags.iter().any(Field::is_unknown)
        && storage_flags.iter().filter(|flag| flag.is_true()).count() != 1
    {
        errors.invalid(versions, "have exactly one version with `storage` true");
    }

    for version in versions.items().filter(Field::is_set) {
        let schema = version.get("schema.openAPIV3Schema");
        errors.require(&schema);
        structural_schema(&schema, errors);
    }
}

/// Checks that every field of a CRD's schema has a type.
///
/// Mirrors `validateStructuralInvariants` in `k8s.io/apiextensions-apiserver/pkg/apiserver/schema`.
fn structural_schema(schema: &Field<'_>, errors: &mut ErrorList<'_>) {
    if schema.value.as_map().is_none() {
        return;
    }

    let schema_type = schema.get("type");
    let items = schema.get("items");
    if schema.key("x-kubernetes-int-or-string").is_null_or_false()
        && schema.key("x-kubernetes-preserve-unknown-fields").is_null_or_false()
    {
        errors.require_when(&schema_type, " in a structural schema");
    }
    errors.one_of(&schema_type, &["object", "array", "string", "integer", "number", "boolean"]);
    if schema_type.is("array") {
        errors.require_when(&items, " when `type` is \"array\"");
    }

    for (_, property) in schema.get("properties").entries() {
        structural_schema(&property, errors);
    }
    structural_schema(&items, errors);
    structural_schema(&schema.get("additionalProperties"), errors);
}

/// Mirrors `ValidateAPIService` in `k8s.io/kube-aggregator/pkg/apis/apiregistration/validation`.
pub(super) fn api_service(service: &Field<'_>, errors: &mut ErrorList<'_>) {
    name_ends_in_group(service, "spec.version", errors);
    errors.range(&service.get("spec.groupPriorityMinimum"), 1, 20000);
    errors.range(&service.get("spec.versionPriority"), 1, 1000);
}

/// Checks that the object's name is the value at `prefix_path`, a dot, and `spec.group`.
fn name_ends_in_group(object: &Field<'_>, prefix_path: &'static str, errors: &mut ErrorList<'_>) {
    let prefix = object.get(prefix_path);
    let group = object.get("spec.group");
    let Some(prefix_text) = prefix.text() else { return };
    let Some(group_text) = group.text() else { return };

    let expected = format!("{prefix_text}.{group_text}");
    let name = object.get("metadata.name");
    if name.text().is_some_and(|name| name != expected) {
        let must = format!("be `{prefix_path}` and `spec.group` joined by a dot");
        let error = errors.invalid(&name, must);
        error.propose(expected.as_str().into());
        error.quoted_paths.extend([prefix.path(), group.path()]);
    }
}

/// Mirrors `validateValidatingWebhook` and `validateMutatingWebhook` in
/// `pkg/apis/admissionregistration/validation`.
pub(super) fn webhooks(configuration: &Field<'_>, errors: &mut ErrorList<'_>) {
    errors.unique(configuration.select("webhooks.*.name"));
    for webhook in configuration.get("webhooks").items() {
        let name = webhook.get("name");
        if name.text().is_some_and(|name| !is_fully_qualified(name)) {
            let must = "be a lower-case domain of at least three labels, such as check.example.com";
            errors.invalid(&name, must);
        }
        errors.one_of(&webhook.get("sideEffects"), &["None", "NoneOnDryRun"]);
        errors.range(&webhook.get("timeoutSeconds"), 1, 30);

        let client_config = webhook.get("clientConfig");
        errors.exactly_one(&client_config, &["service", "url"]);
        port_number(&client_config.get("service.port"), errors);
        let url = client_config.get("url");
        if url.text().is_some_and(|url| !url.to_lowercase().starts_with("https://")) {
            errors.invalid(&url, "start with `https://`");
        }
    }
}

/// Mirrors `IsFullyQualifiedName` in `k8s.io/apimachinery/pkg/util/validation`.
fn is_fully_qualified(name: &str) -> bool {
    name.split('.').count() >= 3 && Syntax::DnsSubdomain.accepts(name)
}

/// Mirrors `validateValidatingAdmissionPolicySpec` in `pkg/apis/admissionregistration/validation`.
pub(super) fn admission_policy(policy: &Field<'_>, errors: &mut ErrorList<'_>) {
    let spec = policy.get("spec");
    errors.require(&spec.get("matchConstraints.resourceRules"));
    if spec.get("auditAnnotations").is_unset() {
        errors.require_when(&spec.get("validations"), " when there are no `auditAnnotations`");
    }
}

/// Mirrors `validateRuleWithOperations` and `validateRule` in
/// `pkg/apis/admissionregistration/validation`.
pub(super) fn rule_with_operations(rule: &Field<'_>, errors: &mut ErrorList<'_>) {
    for key in ["operations", "apiGroups", "apiVersions", "resources"] {
        errors.require(&rule.get(key));
    }
    errors.one_of(&rule.get("scope"), &["Cluster", "Namespaced", "*"]);
}
