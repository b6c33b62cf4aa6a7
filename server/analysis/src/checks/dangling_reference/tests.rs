use kubetf_finding::Code;

use crate::fixture::{Fixture, check, check_absent, listing, shop};

#[test]
fn a_reference_to_nothing_offers_the_nearest_name() {
    let analysis = check(
        r#"
resource "kubectl_manifest" "settings" {
  yaml_body = yamlencode({ apiVersion = "v1", kind = "ConfigMap", metadata = { name = "settings" }, data = { colour = "red" } })
}
resource "kubectl_manifest" "pod" {
  yaml_body = <<-YAML
    apiVersion: v1
    kind: Pod
    metadata: {name: web}
    spec:
      containers:
        - name: web
          image: web
          envFrom:
            - configMapRef: {name: setings} # expect: dangling-reference
            - configMapRef: {name: extra, optional: true}
          env:
            - {name: A, valueFrom: {configMapKeyRef: {name: settings, key: color}}} # expect: dangling-reference
            - {name: B, valueFrom: {configMapKeyRef: {name: settings, key: colour}}}
  YAML
}
#- live
{apiVersion: v1, kind: Namespace, metadata: {name: default}}"#,
    );
    let titles: Vec<_> =
        analysis.findings.iter().map(|finding| finding.fixes[0].title.as_str()).collect();
    assert_eq!(titles, [r#"Change to "settings""#, r#"Change to "colour""#]);
}

#[test]
fn a_part_needs_its_object() {
    for (name, mark) in [("shop", ""), ("absent", "# expect: dangling-reference")] {
        let analysis = check(&format!(
            "resource \"kubernetes_labels\" \"team\" {{\n api_version = \"v1\"\n kind = \"Namespace\"\n \
             metadata {{ name = \"{name}\" }} {mark}\n labels = {{ team = 1 }}\n}}\n\
             #- live\n{{apiVersion: v1, kind: Namespace, metadata: {{name: shop}}}}"
        ));
        assert_eq!(analysis.findings.is_empty(), mark.is_empty());
    }
}

#[test]
fn an_environment_needs_its_container() {
    let env = |argument: &str| {
        format!(
            "resource \"kubernetes_env\" \"mode\" {{\n api_version = \"apps/v1\"\n kind = \"Deployment\"\n {argument}\n \
             metadata {{ name = \"web\" }}\n env {{\n name = \"MODE\"\n value = \"calm\"\n}}\n}}\n"
        )
    };
    let live = "#- live\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: default}, \
                spec: {template: {spec: {containers: [{name: server, image: web}]}}}}";
    assert!(
        check(&(env("container = \"server\"") + live))
            .findings
            .iter()
            .all(|finding| finding.code != Code::DanglingReference)
    );
    check(&(env("init_container = \"server\" # expect: dangling-reference") + live));
    let misspelt = check(&(env("container = \"sever\" # expect: dangling-reference") + live));
    assert!(listing(&misspelt).concat().contains("did you mean \"server\""));

    for containers in ["[{ name = \"proxy\" }]", "[{ name = var.unset }]", "var.unset"] {
        let creator = format!(
            "variable \"unset\" {{}}\nresource \"kubernetes_manifest\" \"web\" {{\n manifest = {{\n \
             apiVersion = \"apps/v1\"\n kind = \"Deployment\"\n metadata = {{ name = \"web\", namespace = \"default\" }}\n \
             spec = {{ template = {{ spec = {{ containers = {containers} }} }} }}\n}}\n}}\n"
        );
        let analysis = Fixture::new(&(env("container = \"proxy\"") + &creator + live)).analyse();
        assert!(
            analysis.findings.iter().all(|finding| finding.code != Code::DanglingReference),
            "{containers}"
        );
    }
}

fn offline_notes(edit: &str) -> String {
    let analysis = Fixture::new(&shop::resources(&[edit])).analyse();
    let notes = analysis.findings.iter().filter(|finding| finding.code == Code::DanglingReference);
    notes
        .map(|note| format!("{}: {}\n", note.address.as_ref().unwrap().name, note.message))
        .collect()
}

#[test]
fn offline_a_slip_is_found_where_the_configuration_has_the_target() {
    let edits = [
        "service: targetPort: http => targetPort: htpp",
        "web: port: http => port: health",
        "service: app: website => app: webiste",
        "policy: tier: front => teir: front",
        "policy: name: deny}, spec: {podSelector: {matchLabels: {tier: front => name: website}, spec: {podSelector: {matchLabels: {tier: back",
        "monitor: port: stats => port: metrics",
        "scaler: name: website => name: websit",
        "scaler: kind: Deployment => kind: StatefulSet",
        "route: name: public => name: pubilc",
        "route: sectionName: https => sectionName: http",
        "route: port: 80 => port: 8080",
        "gateway: shop-tls => shop-tsl",
        "certificate: kind: ClusterIssuer, => ",
        "certificate: letsencrypt => lets-encrypt",
        "web: key: token => key: tokn",
    ];
    insta::assert_snapshot!(edits.map(offline_notes).concat());
}

#[test]
fn offline_a_name_that_may_be_someone_elses_is_left_alone() {
    for edit in [
        "",
        "service: app: website => app: legacy",
        "service: app: website => app: website-2",
        "service: app: website => statefulset.kubernetes.io/pod-name: website-0",
        "scaler: name: website => name: website-b",
        "route: name: public => name: internal",
        "certificate: kind: ClusterIssuer => kind: AWSPCAIssuer, group: awspca.cert-manager.io",
        "keys: data: [{secretKey: token}] => dataFrom: [{extract: {key: all}}]",
    ] {
        assert_eq!(offline_notes(edit), "", "{edit}");
    }
}

fn in_default(objects: &[&str], live: &str) -> String {
    let mut text = String::new();
    for (index, object) in objects.iter().enumerate() {
        let (object, mark) = object.split_at(object.find(" # ").unwrap_or(object.len()));
        text += &format!(
            "resource \"kubectl_manifest\" \"o{index}\" {{ yaml_body = \"{object}\" }}{mark}\n"
        );
    }
    text + "#- live\n{apiVersion: v1, kind: Namespace, metadata: {name: default}}\n" + live
}

#[test]
fn a_secret_that_an_operator_produces_exists() {
    let account = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: a}, imagePullSecrets: [{name: login}]}";
    let notes = |producer: &str| {
        let analysis = Fixture::new(&in_default(&[account, producer], "")).analyse();
        listing(&analysis).iter().filter(|line| line.contains("Secret default/login")).count()
    };
    let external = "apiVersion: external-secrets.io/v1, kind: ExternalSecret";
    for producer in [
        format!("{{{external}, metadata: {{name: login}}}}"),
        format!("{{{external}, metadata: {{name: b}}, spec: {{target: {{name: login}}}}}}"),
        "{apiVersion: bitnami.com/v1alpha1, kind: SealedSecret, metadata: {name: login}}".into(),
        "{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: b}, spec: {secretName: login}}".into(),
    ] {
        assert_eq!(notes(&producer), 0, "{producer}");
    }
    assert_eq!(notes(&format!("{{{external}, metadata: {{name: login, namespace: b}}}}")), 1);
}

#[test]
fn with_a_cluster_a_selector_must_match_something() {
    let service = "{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {selector: {app: web}, ports: [{port: 80}]}}";
    check(&in_default(&[&format!("{service} # expect: dangling-reference")], ""));
    let idle = "---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: b, namespace: default, labels: {app: web}}}";
    check_absent(Code::DanglingReference, &in_default(&[service], idle));
}
