//! Reports `wrong-cluster` where a bound cluster has none of the state's objects.

use kubetf_finding::{Code, Finding, Skip};

use super::cluster::provider_span;
use crate::check::CheckContext;
use crate::clusters::WrongCluster;
use crate::input::ClusterBinding;

pub(super) fn check(cx: &CheckContext<'_>) {
    let clusters = cx.clusters();
    for WrongCluster { provider, missing_objects } in &clusters.wrong {
        let Some(ClusterBinding::Bound { name, alternatives, .. }) =
            clusters.bindings.get(provider)
        else {
            continue;
        };
        let message = format!(
            "{name} holds none of the {missing_objects} objects in the state: it is probably not \
             the cluster that this was applied to, so nothing is checked against it"
        );
        let finding = Finding::new(Code::WrongCluster, provider_span(cx, provider), message);
        cx.report(finding.with_fixes(alternatives.clone()));
        cx.skip(Skip::of_checks(format!(
            "not checked against {name}, which holds none of the state's objects"
        )));
    }
}

#[cfg(test)]
mod tests {
    use kubetf_finding::Code;

    use crate::fixture::check;
    use crate::fixture::samples::{namespace_block, namespaces};

    #[test]
    fn a_cluster_with_none_of_the_objects_is_one_finding() {
        let applied = [
            ("kubernetes_manifest.a", "a"),
            ("kubernetes_manifest.b", "b"),
            ("kubernetes_manifest.c", "c"),
        ];
        let blocks = |marks: [&str; 3]| {
            namespace_block("a", "a", marks[0], "")
                + &namespace_block("b", "b", marks[1], "")
                + &namespace_block("c", "c", marks[2], "")
        };
        let analysis =
            check(&(blocks(["# expect: wrong-cluster", "", ""]) + &namespaces(&[], &applied)));
        assert!(analysis.findings.iter().all(|finding| finding.code == Code::WrongCluster));
        check(
            &(blocks(["", "# expect: missing-object", "# expect: missing-object"])
                + &namespaces(&["a"], &applied)),
        );
    }
}
