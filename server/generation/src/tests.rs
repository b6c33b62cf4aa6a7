//! Tests of converting YAML.

use crate::{ConvertError, ConvertOptions, Style, convert};

fn yaml_to_hcl(yaml: &str) -> Result<String, ConvertError> {
    Ok(convert(yaml, ConvertOptions::default())?.hcl)
}

#[test]
fn writes_a_block_for_each_document_in_its_own_key_order() {
    let yaml = "kind: Namespace\napiVersion: v1\nmetadata: {name: shop, namespace: ignored}\n---\n\
        # nothing\n---\n\
        apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: start.sh\n  namespace: shop\n  \
        labels: {}\n\
        data:\n  run: |\n    echo ${HOME}\n\n      %{x}\n  a.b/c: \"größe\"\n";
    let expected = r#"resource "kubernetes_manifest" "namespace_shop" {
  manifest = {
    kind       = "Namespace"
    apiVersion = "v1"
    metadata = {
      name = "shop"
    }
  }
}

resource "kubernetes_manifest" "config_map_start_sh" {
  manifest = {
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata = {
      name      = "start.sh"
      namespace = "shop"
    }
    data = {
      run     = <<-EOT
        echo $${HOME}

          %%{x}
      EOT
      "a.b/c" = "größe"
    }
  }

  depends_on = [kubernetes_manifest.namespace_shop]
}
"#;
    assert_eq!(yaml_to_hcl(yaml).unwrap(), expected);
    assert_eq!(yaml_to_hcl(&format!("\u{feff}{}", yaml.replace('\n', "\r\n"))).unwrap(), expected);
}

#[test]
fn strips_what_the_server_sets() {
    let service = |namespace: &str, extra: &str| {
        format!(
            "- apiVersion: v1\n  kind: Service\n  metadata:\n    name: web\n    \
             namespace: {namespace}\n{extra}  \
             spec: {{clusterIP: 10.0.0.{}}}\n  status: {{}}\n",
            namespace.len()
        )
    };
    let from_server =
        "    uid: u\n    annotations: {kubectl.kubernetes.io/last-applied-configuration: x}\n";
    let yaml = format!(
        "apiVersion: v1\nkind: List\nitems:\n{}{}",
        service("a", from_server),
        service("bb", "")
    );
    let hcl = yaml_to_hcl(&yaml).unwrap();
    for gone in ["uid", "annotations", "status", "10.0.0.1"] {
        assert!(!hcl.contains(gone), "{gone} in {hcl}");
    }
    for kept in ["\"service_web\"", "\"service_bb_web\"", "10.0.0.2"] {
        assert!(hcl.contains(kept), "no {kept} in {hcl}");
    }
}

#[test]
fn spells_values_as_the_server_stores_them() {
    let pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec:\n  hostNetwork: false\n  \
        volumes: [{name: v, secret: {defaultMode: 0644}}]\n  \
        containers: [{name: c, resources: {limits: {cpu: 0.5}}}]\n";
    let hcl = yaml_to_hcl(pod).unwrap();
    assert!(hcl.contains("cpu = \"500m\"") && hcl.contains("defaultMode = 420"), "{hcl}");
    assert!(hcl.contains("namespace = \"default\"") && !hcl.contains("hostNetwork"), "{hcl}");
}

#[test]
fn names_the_line_of_what_it_cannot_convert() {
    let error = |yaml| yaml_to_hcl(yaml).unwrap_err().to_string();
    assert_eq!(error("# only\n"), "there is no Kubernetes object in the YAML");
    assert_eq!(
        error("---\n---\nkind: Pod\n"),
        "line 3: this is no Kubernetes object: it has no `apiVersion`"
    );
    assert!(
        error("apiVersion: v1\nkind: Pod\nmetadata: {generateName: p}\n")
            .ends_with("`metadata.name`")
    );
    assert!(error("a: 1\nb: c: d\n").starts_with("line 2: invalid YAML"));
}

fn deployment(pod: &str) -> String {
    format!(
        "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: web, namespace: shop}}, spec: {{\
         selector: {{matchLabels: {{a: b}}}}, template: {{metadata: {{labels: {{a: b}}}}, spec: {{{pod}}}}}}}}}"
    )
}

fn typed(yaml: &str) -> String {
    convert(yaml, ConvertOptions { style: Style::Typed, ..ConvertOptions::default() }).unwrap().hcl
}

#[test]
fn a_typed_resource_keeps_what_a_pod_inherits() {
    let account = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: web, namespace: shop}, \
                   automountServiceAccountToken: false}";
    let pod = "serviceAccountName: web, securityContext: {runAsNonRoot: true}, \
               containers: [{name: web, image: web, securityContext: {runAsUser: 7}}]";
    let hcl = typed(&format!("{account}\n---\n{}", deployment(pod)));
    assert_eq!(hcl.matches("automount_service_account_token = false").count(), 2, "{hcl}");
    assert_eq!(hcl.matches("run_as_non_root = true").count(), 2, "{hcl}");
}

#[test]
fn a_field_that_the_type_lacks_makes_a_manifest() {
    let hcl = typed(&deployment("hostUsers: false, containers: [{name: web, image: web}]"));
    let comment = "# This is a manifest because kubernetes_deployment_v1 would not keep \
                   `spec.template.spec.hostUsers`.\nresource \"kubernetes_manifest\"";
    assert!(hcl.starts_with(comment) && hcl.contains("hostUsers = false"), "{hcl}");
}
