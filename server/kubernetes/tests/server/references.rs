//! Tests which objects the samples refer to.

use kubetf_kubernetes::Json;
use kubetf_kubernetes::references::{self, Need, Reference};

use crate::samples::{edit, gvk_of, sample};

/// Describes each reference in a line, which ends in `?` if the reference is optional.
fn listed(object: &Json) -> Vec<String> {
    let mut lines = Vec::new();
    for reference in references::find(&gvk_of(object), object) {
        let Reference { path, gvk, name, namespace, part, need, .. } = reference;
        assert_eq!(object.at(&path), Some(&name.as_str().into()));

        let namespace = namespace.filter(|namespace| namespace != "default");
        let namespace = namespace.map(|namespace| format!("{namespace}/")).unwrap_or_default();
        let part = part.map(|(_, part)| format!(" {part}")).unwrap_or_default();
        let mark = if need == Need::Optional { "?" } else { "" };
        lines.push(format!("{} {namespace}{name}{part}{mark}", gvk.kind));
    }
    lines
}

#[test]
fn finds_the_references_of_a_pod() {
    let expected = [
        "ServiceAccount web",
        "Secret registry",
        r#"Secret s key "k"?"#,
        r#"ConfigMap c key "k""#,
        "Secret s",
        "ConfigMap c",
        r#"ConfigMap c key "k""#,
        "Secret s",
        "PersistentVolumeClaim data",
        "Secret s",
    ];
    assert_eq!(listed(&sample("pod")), expected);
}

#[test]
fn an_ingress_that_names_an_issuer_produces_its_secret() {
    let ingress = edit(&sample("ingress"), "metadata.namespace", r#""shop""#);
    let expected = [
        "IngressClass edge",
        "Secret shop/tls",
        "Service shop/web port 80",
        r#"Service shop/api port "http""#,
    ];
    assert_eq!(listed(&ingress), expected);

    let annotated = edit(&ingress, "metadata.annotations[cert-manager.io/issuer]", r#""a""#);
    assert_eq!(listed(&annotated)[2], "Issuer shop/a");
    let names =
        |object| references::products(&gvk_of(object), object).into_iter().map(|it| it.name);
    assert_eq!(Vec::from_iter(names(&annotated)), [Some("tls".into())]);
    assert_eq!(names(&ingress).count(), 0);
}

#[test]
fn a_subject_uses_its_own_namespace_and_is_left_out_if_that_is_unknown() {
    let binding = edit(&sample("binding"), "metadata.namespace", r#""team""#);
    assert_eq!(listed(&binding), ["Role team/reader", "ServiceAccount shop/web"]);
    assert_eq!(listed(&edit(&binding, "subjects[0].namespace", "?")), ["Role team/reader"]);
}
