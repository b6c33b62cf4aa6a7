//! The objects that the samples name.

use kubetf_kubernetes::references::{self, Reference, ReferencedPart};

use crate::samples::{edit, gvk_of, sample};

fn listed(object: &kubetf_kubernetes::Json) -> Vec<String> {
    let line = |reference: Reference| {
        assert_eq!(object.at(&reference.path), Some(&reference.name.as_str().into()));
        let namespace = reference.namespace.map(|name| format!("{name}/")).unwrap_or_default();
        let part = match reference.part {
            Some((_, ReferencedPart::Key(key))) => format!(" key {key}"),
            Some((_, ReferencedPart::Port(port))) => format!(" port {port}"),
            None => String::new(),
        };
        format!(
            "{} {namespace}{}{part}{}",
            reference.gvk.kind,
            reference.name,
            if reference.optional { "?" } else { "" }
        )
    };
    references::find(&gvk_of(object), object).into_iter().map(line).collect()
}

#[test]
fn finds_what_a_pod_names() {
    let expected = "ServiceAccount web, Secret registry, Secret s key k?, ConfigMap c key k, Secret s, ConfigMap c, \
                    ConfigMap c key k, Secret s, PersistentVolumeClaim data, Secret s";
    assert_eq!(listed(&sample("pod")).join(", "), expected);
}

#[test]
fn a_certificate_that_is_asked_for_is_optional() {
    let ingress = edit(&sample("ingress"), "metadata.namespace", r#""shop""#);
    let expected = [
        "IngressClass edge",
        "Secret shop/tls",
        "Service shop/web port 80",
        r#"Service shop/api port "http""#,
    ];
    assert_eq!(listed(&ingress), expected);
    assert_eq!(
        listed(&edit(&ingress, "metadata.annotations[cert-manager.io/issuer]", r#""a""#))[1],
        "Secret shop/tls?"
    );
}

#[test]
fn a_subject_has_its_own_namespace_and_an_unknown_one_names_nothing() {
    let binding = edit(&sample("binding"), "metadata.namespace", r#""team""#);
    assert_eq!(listed(&binding), ["Role team/reader", "ServiceAccount shop/web"]);
    assert_eq!(listed(&edit(&binding, "subjects[0].namespace", "?")), ["Role team/reader"]);
}
