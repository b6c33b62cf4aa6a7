//! Completion and navigation for every kind of reference.

use super::{Editor, describe_location};

const OTHERS: &str = r#"
resource "kubectl_manifest" "others" {
  for_each  = toset(["web", "service", "gateway", "issuer", "keys"])
  yaml_body = file("${each.key}.yaml")
}
#- web.yaml
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    metadata: {labels: {app: web, tier: front}}
    spec: {containers: [{name: web, ports: [{name: http, containerPort: 8080}]}]}
#- service.yaml
{apiVersion: v1, kind: Service, metadata: {name: front, labels: {team: shop}}, spec: {ports: [{name: main, port: 80}]}}
#- gateway.yaml
{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: public}, spec: {listeners: [{name: https}]}}
#- issuer.yaml
{apiVersion: cert-manager.io/v1, kind: ClusterIssuer, metadata: {name: acme}}
#- keys.yaml
{apiVersion: bitnami.com/v1alpha1, kind: SealedSecret, metadata: {name: keys}, spec: {encryptedData: {token: x}}}"#;

/// `kind` is an `apiVersion` and a kind, with a space between them.
fn editor(kind: &str, body: &str) -> Editor {
    let (version, kind) = kind.split_once(' ').unwrap();
    Editor::new(&format!(
        "resource \"kubernetes_manifest\" \"a\" {{\n  manifest = {{\n    apiVersion = \"{version}\"\n    \
         kind = \"{kind}\"\n    metadata = {{ name = \"a\", namespace = \"default\" }}\n    {body}\n  }}\n}}{OTHERS}"
    ))
}

const ROUTE: &str = "gateway.networking.k8s.io/v1 HTTPRoute";
const MONITOR: &str = "monitoring.coreos.com/v1 ServiceMonitor";
const ROLE: &str = "rbac.authorization.k8s.io/v1 Role";

#[test]
fn each_kind_of_reference_is_completed() {
    for (kind, body, expected) in [
        ("v1 Service", r#"spec = { selector = { tier = "$0" } }"#, "front"),
        ("v1 Service", r#"spec = { selector = { app = "web", $0 } }"#, "tier"),
        (
            "v1 Service",
            r#"spec = { selector = { app = "web" }, ports = [{ targetPort = "$0" }] }"#,
            "http 8080",
        ),
        (
            "v1 Service",
            r#"spec = { selector = { app = "db" }, ports = [{ targetPort = "$0" }] }"#,
            "",
        ),
        (
            MONITOR,
            r#"spec = { selector = { matchLabels = { team = "shop" } }, endpoints = [{ port = "$0" }] }"#,
            "main",
        ),
        (
            "v1 Pod",
            r#"spec = { containers = [{ ports = [{ name = "up" }], livenessProbe = { httpGet = { port = "$0" } } }] }"#,
            "up",
        ),
        ("v1 Pod", r#"spec = { imagePullSecrets = [{ name = "$0" }] }"#, "keys"),
        (
            "v1 Pod",
            r#"spec = { volumes = [{ secret = { secretName = "keys", items = [{ key = "$0" }] } }] }"#,
            "token",
        ),
        (
            "autoscaling/v2 HorizontalPodAutoscaler",
            r#"spec = { scaleTargetRef = { kind = "Deployment", name = "$0" } }"#,
            "web",
        ),
        (ROUTE, r#"spec = { parentRefs = [{ name = "$0" }] }"#, "public"),
        (ROUTE, r#"spec = { parentRefs = [{ name = "public", sectionName = "$0" }] }"#, "https"),
        (ROUTE, r#"spec = { rules = [{ backendRefs = [{ name = "front", port = $0 }] }] }"#, "80"),
        (
            "gateway.networking.k8s.io/v1 Gateway",
            r#"spec = { listeners = [{ tls = { certificateRefs = [{ name = "$0" }] } }] }"#,
            "keys",
        ),
        (
            "cert-manager.io/v1 Certificate",
            r#"spec = { issuerRef = { kind = "ClusterIssuer", name = "$0" } }"#,
            "acme",
        ),
        (ROLE, r#"rules = [{ apiGroups = ["batch"], resources = ["jobs", "$0"] }]"#, "cronjobs"),
    ] {
        assert_eq!(editor(kind, body).labels().join(" "), expected, "{body}");
    }
    assert!(editor(ROLE, r#"rules = [{ apiGroups = ["$0"] }]"#).labels().contains(&"apps".into()));
    assert_eq!(
        editor(ROLE, r#"rules = [{ verbs = ["get", "$0"] }]"#).labels()[..2],
        ["list", "watch"]
    );
}

#[test]
fn a_typed_selector_is_completed_too() {
    let service = |selector: &str| {
        let head = "resource \"kubernetes_service_v1\" \"a\" {\n  metadata { name = \"a\" }";
        Editor::new(&format!(
            "{head}\n  spec {{\n    selector = {{ {selector} }}\n  }}\n}}{OTHERS}"
        ))
    };
    assert_eq!(service("$0").labels(), ["app", "tier"]);
    assert_eq!(service(r#"app = "$0""#).labels(), ["web"]);
}

#[test]
fn a_part_leads_to_its_declaration() {
    for (kind, body, expected) in [
        (
            "v1 Service",
            r#"spec = { selector = { app = "web" }, ports = [{ targetPort = "ht$0tp" }] }"#,
            "web.yaml:7 name",
        ),
        (
            ROUTE,
            r#"spec = { parentRefs = [{ name = "public", sectionName = "ht$0tps" }] }"#,
            "gateway.yaml:1 name",
        ),
        (
            "v1 Pod",
            r#"spec = { volumes = [{ secret = { secretName = "keys", items = [{ key = "to$0ken" }] } }] }"#,
            "keys.yaml:1 token",
        ),
    ] {
        let editor = editor(kind, body);
        let found = crate::definitions(&editor.analysis, &editor.path, editor.offset);
        assert_eq!(Vec::from_iter(found.iter().map(describe_location)), [expected]);
    }
}
