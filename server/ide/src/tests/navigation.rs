//! Definitions, references and symbols.

use super::{Editor, WIDGET_CRD, describe_location};

const SHOP: &str = r#"
resource "kubernetes_namespace_v1" "shop" {
  metadata { name = "shop" }
}
resource "kubernetes_config_map_v1" "settings" {
  metadata {
    name      = "settings"
    namespace = "shop"
  }
  data = { colour = "red" }
}
resource "kubernetes_manifest" "elsewhere" {
  manifest = { apiVersion = "v1", kind = "ConfigMap", metadata = { name = "settings", namespace = "blog" } }
}
resource "kubectl_manifest" "web" {
  yaml_body = file("web.yaml")
}
resource "kubernetes_manifest" "service" {
  manifest = {
    apiVersion = "v1"
    kind       = "Service"
    metadata   = { name = "web", namespace = "shop" }
    spec       = { selector = { app = "web" } }
  }
}
resource "kubernetes_manifest" "widget" {
  manifest = { apiVersion = "example.com/v1", kind = "Widget", metadata = { name = sensitive("w"), namespace = "blog" } }
}
#- web.yaml
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  template:
    metadata: {labels: {app: web, tier: front}}
    spec:
      volumes: [{name: cache}]
      containers:
        - volumeMounts: [{mountPath: /c, name: cache}]
          env: [{name: A, valueFrom: {configMapKeyRef: {name: settings, key: colour}}}]"#;

/// `marked` is some text of the fixture with `$0` in it.
fn follow(
    find: fn(&kubetf_analysis::Analysis, &std::path::Path, usize) -> Vec<kubetf_hcl::Location>,
    marked: &str,
) -> Vec<String> {
    let editor =
        Editor::new(&format!("{SHOP}{WIDGET_CRD}").replacen(&marked.replace("$0", ""), marked, 1));
    find(&editor.analysis, &editor.path, editor.offset).iter().map(describe_location).collect()
}

#[test]
fn from_a_name_to_what_creates_it() {
    for (marked, expected) in [
        ("{name: set$0tings", r#"main.tf:4 resource "kubernetes_config_map_v1" "settings""#),
        ("key: col$0our", "main.tf:9 colour"),
        ("namespace = \"sh$0op", r#"main.tf:1 resource "kubernetes_namespace_v1" "shop""#),
        ("/c, name: ca$0che", "web.yaml:8 name"),
        ("sele$0ctor", r#"main.tf:14 resource "kubectl_manifest" "web""#),
        ("app = \"w$0eb", r#"main.tf:14 resource "kubectl_manifest" "web""#),
        ("\"Wid$0get", r#"crd.tf:1 resource "kubernetes_manifest" "crd""#),
    ] {
        assert_eq!(follow(crate::definitions, marked), [expected], "{marked}");
    }
    assert!(follow(crate::definitions, "namespace = \"bl$0og").is_empty());
}

#[test]
fn from_a_resource_to_what_names_it() {
    assert_eq!(follow(crate::references, "\"kubernetes_config$0_map_v1"), ["web.yaml:11 name"]);
    assert_eq!(follow(crate::references, "name      = \"set$0tings"), ["web.yaml:11 name"]);
    assert_eq!(follow(crate::references, "\"kubectl_$0manifest"), ["main.tf:22 selector"]);
    assert_eq!(follow(crate::references, "\"cr$0d\""), ["main.tf:26 kind"]);
    assert_eq!(
        follow(crate::references, "name = \"sh$0op"),
        ["main.tf:7 namespace", "main.tf:21 namespace", "web.yaml:3 namespace"]
    );
    assert!(follow(crate::references, "\"else$0where").is_empty());
}

#[test]
fn symbols_are_found_by_any_words() {
    let editor = Editor::new(SHOP);
    let names = |query| {
        crate::symbols(&editor.analysis, query)
            .into_iter()
            .map(|symbol| symbol.name)
            .collect::<Vec<_>>()
    };
    assert_eq!(names("web deploy"), ["Deployment shop/web"]);
    assert_eq!(names("elsewhere"), ["ConfigMap blog/settings"]);
    assert_eq!(names("widget"), ["Widget"]);
    assert_eq!(names("").len(), 6);
}
