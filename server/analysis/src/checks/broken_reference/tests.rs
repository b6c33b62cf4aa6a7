use kubetf_finding::Code;

use crate::fixes::tests::check_fix;
use crate::fixture::{Fixture, check, shop};

/// The findings about references after the edits, each with its resource and its fixes.
fn after(edits: &[&str]) -> String {
    let analysis = Fixture::new(&(shop::resources(edits) + &shop::state())).analyse();
    let mut text = String::new();
    for finding in &analysis.findings {
        if matches!(finding.code, Code::BrokenReference | Code::DanglingReference) {
            let (name, code) = (&finding.address.as_ref().unwrap().name, finding.code.name());
            text += &format!("  {name} {code}: {}\n", finding.message);
            text.extend(finding.fixes.iter().map(|fix| format!("    {}\n", fix.title)));
        }
    }
    text
}

#[test]
fn each_kind_of_change_is_reported_on_the_reference() {
    let edits = [
        "db: name: db => name: shop-db",
        "db",
        "db: password => passphrase",
        "db: password: x, => ",
        "extra: name: extra => name: more",
        "account: runner => robot",
        "role",
        "web: name: website => name: storefront",
        "web",
        "web: name: http => name: plain",
        "web: 9090 => 9100",
        "web: tier: front => tier: edge",
        "policy: tier: front => tier: back",
        "service: port: 80 => port: 81",
        "service: stats => statistics",
        "service: team: shop => owner: shop",
        "keys: api-keys => tokens",
        "keys: secretKey: token => secretKey: bearer",
        "keys",
        "issuer: letsencrypt => acme",
        "certificate: shop-tls => tls",
        "gateway: name: https => name: secure",
        "web: key: password => key: pasword",
        "web: serviceAccountName: runner => serviceAccountName: runer",
        "service: targetPort: http => targetPort: web",
        // A reference that is only added has never worked.
        "web: env: [ => env: [{name: C, valueFrom: {secretKeyRef: {name: db, key: host}}}, ",
    ];
    let listing: String = edits.iter().map(|edit| format!("{edit}\n{}", after(&[edit]))).collect();
    insta::assert_snapshot!(listing);
}

#[test]
fn a_change_that_its_references_follow_breaks_nothing() {
    for edits in [
        &[][..],
        &["db: name: db => name: shop-db", "web: name: db => name: shop-db"],
        &["db: user: y => login: y"],
        &["web: tier: front => tier: edge", "policy: tier: front => tier: edge"],
        &["web: name: website => name: storefront", "scaler: website => storefront"],
        &["web: , {name: metrics, containerPort: 9090} => "],
        &["web", "scaler", "service", "policy", "route", "monitor", "db"],
        // The reference is optional.
        &["extra"],
        // cert-manager leaves the Secret in place.
        &["certificate"],
        // Another resource takes the name over.
        &[
            "keys",
            "extra: ConfigMap => Secret",
            "extra: extra => api-keys",
            "extra: data: {debug => stringData: {token",
        ],
    ] {
        assert_eq!(after(edits), "", "{edits:?}");
    }
}

#[test]
fn an_unknown_value_or_a_kept_object_breaks_nothing() {
    let removed = "removed {\n from = kubectl_manifest.db\n lifecycle { destroy = false }\n}\n";
    for (edit, extra) in [
        ("db", removed),
        ("db: name: db => name: db${var.unset}", ""),
        ("web: tier: front => tier: ${var.unset}", ""),
        ("web: name: http => name: ${var.unset}", ""),
        ("keys: api-keys => ${var.unset}", ""),
    ] {
        let text = shop::resources(&[edit]) + extra + "variable \"unset\" {}\n" + &shop::state();
        let findings = Fixture::new(&text).analyse().findings;
        assert!(findings.iter().all(|finding| finding.code != Code::BrokenReference), "{edit}");
    }
}

fn relabelled(mark: &str, other_pod: &str) -> String {
    let pod = |name: &str, tier: &str| {
        format!(
            "{{apiVersion: v1, kind: Pod, metadata: {{name: {name}, namespace: shop, labels: {{tier: {tier}}}}}, \
             spec: {{containers: [{{name: web, image: web}}]}}}}"
        )
    };
    format!(
        r#"resource "kubectl_manifest" "web" {{ yaml_body = "{}" }}
resource "kubernetes_pod_disruption_budget_v1" "web" {{
  metadata {{
    name      = "web"
    namespace = "shop"
  }}
  spec {{
    selector {{
      match_labels = {{ tier = "front" }} {mark}
    }}
  }}
}}
#- live
{{apiVersion: v1, kind: Namespace, metadata: {{name: shop}}}}
---
{}
---
{}"#,
        pod("web", "edge"),
        pod("web", "front"),
        pod("by-hand", other_pod)
    )
}

#[test]
fn a_selector_that_still_matches_a_live_pod_is_not_broken() {
    check(&relabelled("# expect: broken-reference", "back"));
    check(&relabelled("", "front"));
}

#[test]
fn the_fix_takes_the_new_name() {
    check_fix(
        "Update the reference",
        r#"
resource "kubernetes_secret_v1" "db" {
  metadata { name = "shop-db" }
}
resource "kubernetes_service_account_v1" "web" {
  metadata { name = "web" }
-|  image_pull_secret { name = "db" }
+|  image_pull_secret { name = "shop-db" }
}
#- state
kubernetes_secret_v1.db: {id: default/db, metadata: [{name: db, namespace: default}]}"#,
    );
}

#[test]
fn a_sensitive_new_name_is_not_shown() {
    let found = after(&[r#"db: name: db => name: ${sensitive("hunter2")}"#]);
    assert!(found.contains("broken-reference") && !found.contains("hunter2"), "{found}");
}
