//! Gives a skip for each resource that puts objects into a cluster and that kubetf does not read,
//! such as a type of a newer provider. A type that the provider lacks is an `unknown-kind`.

use std::collections::BTreeSet;

use kubetf_finding::{Code, Finding, Skip};
use kubetf_hcl::evaluation::Expansion;
use kubetf_hcl::{Evaluation, InstanceKey};

use crate::check::CheckContext;
use crate::input::Options;

pub(super) fn check(cx: &CheckContext<'_>) {
    for finding in unknown_types(cx.evaluation(), cx.options()) {
        cx.report(finding);
    }

    let mut instances = BTreeSet::new();
    let mut blocks_with_unknown_keys = BTreeSet::new();
    for resource in &cx.evaluation().other_resources {
        let block = &resource.address;
        match resource.details.as_ref().map(|details| &details.expansion) {
            None => {}
            Some(Expansion::Single) => {
                instances.insert(block.clone());
            }
            Some(Expansion::Repeated { keys: Some(keys), .. }) => {
                instances.extend(keys.iter().map(|key| block.with_key(key.clone())));
            }
            Some(Expansion::Repeated { keys: None, .. }) => {
                blocks_with_unknown_keys.insert(block.clone());
            }
        }
    }

    // A resource that has left the configuration is destroyed, with whatever it holds.
    if let Ok(state) = cx.state() {
        for address in &state.unread {
            if !blocks_with_unknown_keys.contains(&address.with_key(InstanceKey::None)) {
                instances.insert(address.clone());
            }
        }
    }

    for address in instances.into_iter().chain(blocks_with_unknown_keys) {
        if let Some(reason) = kubetf_provider::why_unread(&address.resource_type) {
            cx.skip(Skip { risks_data: true, ..Skip::of_object(address, reason) });
        }
    }
}

/// Terraform refuses such a block even while it is switched off.
pub(crate) fn unknown_types(evaluation: &Evaluation, options: &Options) -> Vec<Finding> {
    let mut findings = Vec::new();
    for resource in &evaluation.other_resources {
        let Some(details) = &resource.details else { continue };
        let (source, name) = (&details.provider.source, &resource.address.resource_type);
        if !kubetf_provider::lacks_type(source, name, options.provider_version) {
            continue;
        }
        let mut message = format!("`{name}` is not a resource type of {source}");
        if let Some(nearest) = kubetf_provider::nearest_type(name) {
            message += &format!("; did you mean `{nearest}`?");
        }
        findings.push(Finding::new(Code::UnknownKind, details.header, message));
    }
    findings
}

#[cfg(test)]
mod tests {
    use crate::fixes::tests::describe;

    #[test]
    fn each_instance_of_an_unknown_type_is_skipped() {
        insta::assert_snapshot!(describe("resource \"kubernetes_novelty\" \"a\" { count = 2 }"), @r"
        main.tf:1 unknown-kind `kubernetes_novelty` is not a resource type of hashicorp/kubernetes
        skipped kubernetes_novelty.a[0]: kubetf does not know this resource type
        skipped kubernetes_novelty.a[1]: kubetf does not know this resource type
        ");
    }
}
