//! Tests which objects the samples refer to.

use kubetf_kubernetes::Json;
use kubetf_kubernetes::references::{self, Reference, ReferencedPart};

use crate::samples::{edit, gvk_of, sample};

/// Describes each reference in a line, which ends in `?` if the reference is optional.
fn listed(object: &Json) -> Vec<String> {
    let mut lines = Vec::new();
    for reference in references::find(&gvk_of(object), object) {
        let Reference { path, gvk, name, namespace, part, optional, .. } = reference;
        assert_eq!(object.at(&path), Some(&name.as_str().into()));

        let namespace = namespace.map(|namespace| format!("{namespace}/")).unwrap_or_default();
        let part = match part {
            Some((_, ReferencedPart::Key(key))) => format!(" key {key}"),
            Some((_, ReferencedPart::Port(port))) => format!(" port {port}"),
            None => String::new(),
        };
        let mark = if optional { "?" } else { "" };
        lines.push(format!("{} {namespace}{name}{part}{mark}", gvk.kind));
    }
    lines
}

#[test]
fn finds_the_references_of_a_pod() {
    let expected = [
        "ServiceAccount web",
        "Secret registry",
        "Secret s key k?",
        "ConfigMap c key k",
        "Secret s",
        "ConfigMap c",
        "ConfigMap c key k",
        "Secret s",
        "PersistentVolumeClaim data",
        "Secret s",
    ];
    assert_eq!(listed(&sample("pod")), expected);
}

#[test]
fn a_secret_that_cert_manager_creates_is_optional() {
    let ingress = edit(&sample("ingress"), "metadata.namespace", r#""shop""#);
    let expected = [
        "IngressClass edge",
        "Secret shop/tls",
        "Service shop/web port 80",
        r#"Service shop/api port "http""#,
    ];
    assert_eq!(listed(&ingress), expected);

    let annotated = edit(&ingress, "metadata.annotations[cert-manager.io/issuer]", r#""a""#);
    assert_eq!(listed(&annotated)[1], "Secret shop/tls?");
}

#[test]
fn a_subject_uses_its_own_namespace_and_is_left_out_if_that_is_unknown() {
    let binding = edit(&sample("binding"), "metadata.namespace", r#""team""#);
    assert_eq!(listed(&binding), ["Role team/reader", "ServiceAccount shop/web"]);
    assert_eq!(listed(&edit(&binding, "subjects[0].namespace", "?")), ["Role team/reader"]);
}
