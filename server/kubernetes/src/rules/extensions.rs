//! The kinds that extend the API: CRDs, webhooks and API services.

use super::syntax::{Syntax, port_number};
use crate::field::Field;
use crate::json::Json;
use crate::validate::ErrorList;

pub(super) fn definition(crd: &Field<'_>, report: &mut ErrorList<'_>) {
    let spec = crd.get("spec");
    let group = spec.get("group");
    named_after(crd, ["spec.names.plural", "spec.group"], report);
    if group
        .text()
        .is_some_and(|group| !group.contains('.') || !Syntax::DnsSubdomain.accepts(group))
    {
        report.invalid(&group, "be a lower-case domain with at least one dot");
    }
    report.one_of(&spec.get("scope"), &["Namespaced", "Cluster"]);
    for name in ["names.plural", "names.singular", "names.shortNames.*", "versions.*.name"] {
        Syntax::Dns1035Label.check_each(&spec, name, report);
    }
    report.unique(spec.select("versions.*.name"));
    let versions = spec.get("versions");
    let stored: Vec<_> = versions.items().map(|version| version.get("storage")).collect();
    if !stored.is_empty()
        && !stored.iter().any(Field::is_unknown)
        && stored.iter().filter(|it| it.is_true()).count() != 1
    {
        report.invalid(&versions, "have exactly one version with `storage` true");
    }
    for schema in
        versions.items().filter(Field::is_set).map(|version| version.get("schema.openAPIV3Schema"))
    {
        report.require(&schema, "");
        structural(&schema, report);
    }
}

/// Every field of a CRD's schema needs a type.
fn structural(schema: &Field<'_>, report: &mut ErrorList<'_>) {
    if schema.value.as_map().is_none() {
        return;
    }
    let may_be_on = |key| !matches!(schema.key(key).value, Json::Null | Json::Bool(false));
    let (ty, items) = (schema.get("type"), schema.get("items"));
    if !may_be_on("x-kubernetes-int-or-string")
        && !may_be_on("x-kubernetes-preserve-unknown-fields")
    {
        report.require(&ty, " in a structural schema");
    }
    report.one_of(&ty, &["object", "array", "string", "integer", "number", "boolean"]);
    if ty.is("array") {
        report.require(&items, " when `type` is \"array\"");
    }
    let properties = schema.get("properties").entries().map(|(_, property)| property);
    properties
        .chain([items, schema.get("additionalProperties")])
        .for_each(|below| structural(&below, report));
}

pub(super) fn api_service(service: &Field<'_>, report: &mut ErrorList<'_>) {
    named_after(service, ["spec.version", "spec.group"], report);
    report.range(&service.get("spec.groupPriorityMinimum"), 1, 20000);
    report.range(&service.get("spec.versionPriority"), 1, 1000);
}

fn named_after(object: &Field<'_>, parts: [&str; 2], report: &mut ErrorList<'_>) {
    let (name, fields) = (object.get("metadata.name"), parts.map(|part| object.get(part)));
    let (Some(first), Some(second)) = (fields[0].text(), fields[1].text()) else { return };
    let expected = format!("{first}.{second}");
    if name.text().is_some_and(|name| name != expected) {
        let violation = report
            .invalid(&name, format_args!("be `{}` and `{}` joined by a dot", parts[0], parts[1]));
        violation.propose(expected.as_str().into());
        violation.quoted_paths.extend(fields.iter().map(Field::path));
    }
}

pub(super) fn webhooks(configuration: &Field<'_>, report: &mut ErrorList<'_>) {
    report.unique(configuration.select("webhooks.*.name"));
    for webhook in configuration.get("webhooks").items() {
        let (name, client) = (webhook.get("name"), webhook.get("clientConfig"));
        if name
            .text()
            .is_some_and(|name| name.split('.').count() < 3 || !Syntax::DnsSubdomain.accepts(name))
        {
            report.invalid(
                &name,
                "be a lower-case domain of at least three labels, such as check.example.com",
            );
        }
        report.one_of(&webhook.get("sideEffects"), &["None", "NoneOnDryRun"]);
        report.range(&webhook.get("timeoutSeconds"), 1, 30);
        report.exactly_one(&client, &["service", "url"]);
        port_number(&client.get("service.port"), report);
        if client.get("url").text().is_some_and(|url| !url.to_lowercase().starts_with("https://")) {
            report.invalid(&client.get("url"), "start with `https://`");
        }
    }
}

pub(super) fn admission_policy(policy: &Field<'_>, report: &mut ErrorList<'_>) {
    report.require(&policy.get("spec.matchConstraints.resourceRules"), "");
    if policy.get("spec.auditAnnotations").is_unset() {
        report.require(&policy.get("spec.validations"), " when there are no `auditAnnotations`");
    }
}

pub(super) fn operation_rule(rule: &Field<'_>, report: &mut ErrorList<'_>) {
    for key in ["operations", "apiGroups", "apiVersions", "resources"] {
        report.require(&rule.get(key), "");
    }
    report.one_of(&rule.get("scope"), &["Cluster", "Namespaced", "*"]);
}
