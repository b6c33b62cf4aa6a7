//! Reports `cluster` where a cluster cannot be chosen or read. It also gives the skips for all that
//! could not be seen: a cluster, the state or a module.

use kubetf_finding::{Code, Finding, ProposedFix, Skip, SkipCause};
use kubetf_hcl::{Evaluation, ProviderAddress, Span};
use kubetf_kubernetes::snapshot::{ConnectionStatus, Unobserved};
use kubetf_kubernetes::{KindLookup, Live, Snapshot, releases};

use crate::check::CheckContext;
use crate::input::ClusterBinding;
use crate::object::Object;
use crate::report::start_of_root;

pub(super) fn check(cx: &CheckContext<'_>) {
    let unread: Vec<_> =
        cx.objects().iter().map(AsRef::as_ref).filter(|object| may_be_unread(object)).collect();
    let mut reasons = Vec::new();
    for (provider, binding) in &cx.clusters().bindings {
        let Some((cause, fixes)) = why_unseen(provider, binding, &unread) else { continue };
        let message = format!("not checked against {cause}");
        if reasons.contains(&message) {
            continue;
        }
        // Whoever asked for no cluster needs no finding about it.
        if !matches!(binding, ClusterBinding::Offline) {
            let finding = Finding::new(Code::Cluster, provider_span(cx, provider), &message);
            cx.report(finding.with_fixes(fixes.to_vec()));
        }
        reasons.push(message);
    }

    if let Err(why) = cx.state()
        && !cx.objects().is_empty()
    {
        reasons.push(format!("not checked against the state: {why}"));
    }
    if cx.base().is_some() && !reasons.is_empty() {
        reasons =
            vec!["not checked against a cluster, and the base stands in for the state".into()];
    }
    if !reasons.is_empty() {
        cx.skip(Skip::of_checks(reasons.join("; ")).because(SkipCause::NoClusterOrState));
    }
    skip_unread_modules(cx);
    if let Some(minor) = cx.options().kubernetes_minor
        && minor > *releases::known().end()
        && cx.clusters().bindings.keys().any(|provider| cx.catalog(provider).is_none())
    {
        cx.skip(Skip::of_checks(format!(
            "kubetf knows Kubernetes up to 1.{}, so a field or a value that may be new in 1.{minor} \
             is not reported: bind a cluster, or update kubetf",
            releases::known().end()
        )));
    }
}

/// Most modules that are not downloaded have nothing to do with Kubernetes. One is worth a skip only
/// if its root module uses a Kubernetes provider, or if its source hints at one.
fn skip_unread_modules(cx: &CheckContext<'_>) {
    let evaluation = cx.evaluation();
    let mut unread = evaluation.calls.iter().filter(|call| call.folder.is_err()).peekable();
    if unread.peek().is_none() {
        return;
    }
    let uses_kubernetes = !evaluation.resources.is_empty()
        || !evaluation.providers.is_empty()
        || !cx.clusters().bindings.is_empty()
        || evaluation.required_providers().any(|source| hints_at_kubernetes(source));
    for call in unread {
        let Err(why) = &call.folder else { continue };
        let source = call.block.body.attribute("source");
        let source = source.and_then(|source| evaluation.sources.locate(source.value.span));
        let is_relevant = source.is_none_or(|source| {
            source.text().starts_with("\".") || hints_at_kubernetes(source.text())
        });
        if uses_kubernetes || is_relevant {
            let reason = format!("the module `{}` is not checked: {why}", call.name);
            cx.skip(Skip::of_checks(reason).because(SkipCause::ModuleNotRead));
        }
    }
}

fn hints_at_kubernetes(source: &str) -> bool {
    ["kube", "k8s", "helm"].iter().any(|word| source.contains(word))
}

fn may_be_unread(object: &Object) -> bool {
    object.schema_skip().is_some() && !object.is_release()
        || matches!(object.live, Live::Unobserved(Unobserved::Refused(_)))
}

/// Gives the end of the sentence "not checked against ...", and the fixes.
fn why_unseen<'a>(
    provider: &ProviderAddress,
    binding: &'a ClusterBinding,
    unread: &[&Object],
) -> Option<(String, &'a [ProposedFix])> {
    match binding {
        ClusterBinding::Offline => Some(("the cluster: kubetf is offline".to_owned(), &[])),
        ClusterBinding::Unbound { reason, fixes } => Some((format!("a cluster: {reason}"), fixes)),
        ClusterBinding::Bound { name, snapshot, alternatives, .. } => {
            if let ConnectionStatus::Failed(why) = &snapshot.connection {
                return Some((format!("{name}: {why}"), alternatives));
            }
            let mut own = unread.iter().filter(|object| object.instance().provider == *provider);
            let why = match own.clone().find_map(|object| why_refused(object)) {
                Some(why) => why,
                None => own.find_map(|object| why_api_is_down(object, snapshot))?,
            };
            Some((format!("all of {name}: {why}"), &[]))
        }
    }
}

fn why_refused(object: &Object) -> Option<String> {
    let Live::Unobserved(Unobserved::Refused(why)) = &object.live else { return None };
    // The server's message names the object.
    if object.has_sensitive_name() {
        return Some(format!("`{}` cannot be read", object.address()));
    }
    Some(why.to_string())
}

/// The objects of a group that does not answer are never requested, since their URLs are unknown.
fn why_api_is_down(object: &Object, snapshot: &Snapshot) -> Option<String> {
    let catalog = snapshot.catalog.as_ref()?;
    let gvk = object.gvk()?;
    if catalog.discovered_resource(gvk).is_some() {
        return None;
    }
    match catalog.lookup(gvk) {
        KindLookup::Unavailable(why) => Some(why.to_string()),
        _ => None,
    }
}

/// The `provider` block, or else the first resource that uses the provider.
pub(super) fn provider_span(cx: &CheckContext<'_>, provider: &ProviderAddress) -> Span {
    if let Some(block) = cx.provider(provider) {
        return block.header;
    }
    let evaluation = cx.evaluation();
    first_resource(evaluation, provider).unwrap_or_else(|| start_of_root(evaluation))
}

/// The outermost module comes first, and then the order of files and lines.
fn first_resource(evaluation: &Evaluation, provider: &ProviderAddress) -> Option<Span> {
    let mut candidates = Vec::new();
    for batch in evaluation.instances.batches() {
        for instance in batch.iter().filter(|instance| instance.provider == *provider) {
            let header = instance.editable_header();
            if let Some(location) = evaluation.sources.locate(header) {
                candidates.push((instance.address.module.0.len(), location, header));
            }
            // A batch of the root module is in the order of its file, but several called modules
            // may share a batch.
            if instance.address.module.is_root() {
                break;
            }
        }
    }
    let (_, _, header) = candidates
        .iter()
        .min_by_key(|(depth, location, _)| (*depth, &location.file.path, location.range.start))?;
    Some(*header)
}

#[cfg(test)]
mod tests {
    use crate::fixes::tests::describe;
    use crate::fixture::samples::namespace_block;

    #[test]
    fn what_could_not_be_seen_gives_skips_and_no_finding_offline() {
        let text = namespace_block("a", "shop", "", "") + r#"module "m" { source = "./absent" }"#;
        insta::assert_snapshot!(describe(&text), @r"
        skipped: not checked against the cluster: kubetf is offline; not checked against the state: there is none
        skipped: the module `m` is not checked: `absent` cannot be read: it does not exist
        ");
    }
}
