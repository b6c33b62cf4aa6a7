//! Completes the groups, resources and verbs in the rules of a Role.

use std::collections::BTreeSet;

use kubetf_kubernetes::references::rbac::{VERBS, is_role};
use kubetf_kubernetes::{Json, Step};

use super::{Completion, CompletionContext, CompletionKind};

pub(super) fn complete(cx: &CompletionContext) -> Vec<Completion> {
    let path = &cx.probe.path;
    let [_, Step::Index(_), Step::Key(list), Step::Index(_)] = &path.0[..] else {
        return Vec::new();
    };
    let Some(rule) = cx.object.at(&path.prefix(2)).filter(|_| cx.gvk().is_some_and(is_role)) else {
        return Vec::new();
    };
    let written = |name: &str| rule.get(name).map_or(&[][..], Json::items);

    let resources = cx.ide.analysis.known_resources(&cx.probe.desired.instance.provider);
    let groups = written("apiGroups");
    let is_in_rule = |group: &str| {
        groups.is_empty()
            || groups.iter().any(|own| [Some(group), Some("*")].contains(&own.as_str()))
    };
    let (words, detail): (Vec<_>, _) = match list.as_str() {
        "apiGroups" => (sorted(resources.iter().map(|resource| resource.group)), "API group"),
        "resources" => {
            let own = resources.iter().filter(|resource| is_in_rule(resource.group));
            (sorted(own.map(|resource| resource.plural)), "resource")
        }
        "verbs" => (VERBS.to_vec(), "verb"),
        _ => return Vec::new(),
    };
    let new = words.into_iter().map(Json::from).filter(|word| !written(list).contains(word));
    new.map(|word| cx.value_item(CompletionKind::Value, &word, detail)).collect()
}

fn sorted<'a>(words: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    BTreeSet::from_iter(words).into_iter().collect()
}
