use crate::Code;
use crate::fixture::check;

fn namespace(name: &str) -> String {
    format!("{{apiVersion: v1, kind: Namespace, metadata: {{name: {name}}}}}")
}

fn block(label: &str, name: &str, mark: &str, extra: &str) -> String {
    format!(
        "resource \"kubernetes_manifest\" \"{label}\" {{ {mark}\n \
         manifest = {{ apiVersion = \"v1\", kind = \"Namespace\", metadata = {{ name = \"{name}\" }} }}\n {extra}\n}}\n"
    )
}

/// The live namespaces, and the state's by address.
fn world(live: &[&str], held: &[(&str, &str)]) -> String {
    let live: Vec<_> = live.iter().map(|name| namespace(name)).collect();
    let held: Vec<_> = held
        .iter()
        .map(|(address, name)| format!("'{address}': {{manifest: {}}}", namespace(name)))
        .collect();
    format!("\n#- live\n{}\n#- state\n{}", live.join("\n---\n"), held.join("\n"))
}

#[test]
fn a_rename_deletes_the_object_unless_something_carries_it_over() {
    let old = world(&["shop"], &[("kubernetes_manifest.old", "shop")]);
    let removed = "removed {\n from = kubernetes_manifest.old\n lifecycle { destroy = false }\n}\n";
    let import = "import {\n to = kubernetes_manifest.new\n id = \"apiVersion=v1,kind=Namespace,name=shop\"\n}\n";
    let moved = |from, to| {
        format!(
            "moved {{\n from = kubernetes_manifest.{from}\n to = kubernetes_manifest.{to}\n}}\n"
        )
    };
    for insufficient in ["", removed, import] {
        check(&(block("new", "shop", "# expect: renamed", "") + insufficient + &old));
    }
    for sufficient in [
        moved("old", "new"),
        moved("between", "new") + &moved("old", "between"),
        removed.to_owned() + import,
    ] {
        check(&(block("new", "shop", "", "") + &sufficient + &old));
    }
}

#[test]
fn terraform_carries_a_new_count_over_for_a_resource_but_not_for_a_module() {
    check(
        &(block("a", "shop", "", "count = 1")
            + &world(&["shop"], &[("kubernetes_manifest.a", "shop")])),
    );
    let held = world(&["shop"], &[("module.m.kubernetes_manifest.a", "shop")]);
    let call = "module \"m\" {\n source = \"./m\"\n count = 1\n}\n";
    let marked = call.replace("count = 1", "count = 1 # expect: renamed");
    check(&format!("{marked}\n#- m/main.tf\n{}{held}", block("a", "shop", "", "")));
    check(&format!(
        "{call}moved {{\n from = module.m\n to = module.m[0]\n}}\n#- m/main.tf\n{}{held}",
        block("a", "shop", "", "")
    ));
}

#[test]
fn data_is_lost_only_where_the_destroy_is_certain_and_the_object_live() {
    let held = [("kubernetes_manifest.a[0]", "shop")];
    check(&(block("a", "shop", "", "count = 0 # expect: data-loss") + &world(&["shop"], &held)));
    check(&("locals {} # expect: data-loss".to_owned() + &world(&["shop"], &held)));
    check(&(block("a", "shop", "", "count = 0") + &world(&[], &held)));
    check(
        &(block("a", "shop", "", "count = var.n") + "variable \"n\" {}" + &world(&["shop"], &held)),
    );
    check(&("locals { a = } # expect: syntax".to_owned() + &world(&["shop"], &held)));
    let in_module = world(&["shop"], &[("module.m.kubernetes_manifest.a", "shop")]);
    check(&("module \"m\" { source = \"example/m/kubernetes\" }".to_owned() + &in_module));
}

#[test]
fn a_new_name_replaces_the_object() {
    let renamed = |extra| {
        block("a", "store", "", extra) + &world(&["shop"], &[("kubernetes_manifest.a", "shop")])
    };
    check(&renamed("").replacen("} }\n", "} } # expect: data-loss\n", 1));
    check(&renamed("lifecycle { ignore_changes = [manifest.metadata] }"));
}

#[test]
fn an_object_on_one_side_only() {
    check(
        &(block("a", "shop", "# expect: missing-object", "")
            + &world(&[], &[("kubernetes_manifest.a", "shop")])),
    );
    check(&(block("a", "shop", "# expect: unmanaged-object", "") + &world(&["shop"], &[])));
    check(&(block("a", "shop", "", "") + "\n#- live\n" + &namespace("shop")));
    check(&(block("a", "shop", "", "") + &block("b", "shop", "# expect: duplicate-object", "")));
    check(&(block("a", "shop", "", "") + &block("b", "shop", "", "provider = kubernetes.other")));
}

#[test]
fn a_cluster_with_none_of_the_objects_is_one_finding() {
    let held = [
        ("kubernetes_manifest.a", "a"),
        ("kubernetes_manifest.b", "b"),
        ("kubernetes_manifest.c", "c"),
    ];
    let blocks = |marks: [&str; 3]| {
        block("a", "a", marks[0], "")
            + &block("b", "b", marks[1], "")
            + &block("c", "c", marks[2], "")
    };
    let analysis = check(&(blocks(["# expect: wrong-cluster", "", ""]) + &world(&[], &held)));
    assert!(analysis.findings.iter().all(|finding| finding.code == Code::WrongCluster));
    check(
        &(blocks(["", "# expect: missing-object", "# expect: missing-object"])
            + &world(&["a"], &held)),
    );
}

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
fn an_object_that_shifts_to_another_index_is_not_unmanaged() {
    let held = [
        ("kubernetes_manifest.a[0]", "a"),
        ("kubernetes_manifest.a[1]", "b"),
        ("kubernetes_manifest.a[2]", "c"),
    ];
    let shifted = |names: &str, mark| {
        let block = block(
            "a",
            &format!("${{{names}[count.index]}}"),
            mark,
            &format!("count = length({names})"),
        );
        check(
            &(block.replacen("} }\n", "} } # expect: data-loss\n", 1)
                + &world(&["a", "b", "c", "d"], &held)),
        );
    };
    shifted(r#"["b", "c"]"#, "# expect: renamed");
    shifted(r#"["c", "b", "a"]"#, "");
    shifted(r#"["a", "b", "d"]"#, "# expect: unmanaged-object");
}

#[test]
fn labelling_an_object_does_not_carry_it_over() {
    let labels = r#"resource "kubernetes_labels" "a" { # expect: data-loss
  api_version = "v1"
  kind        = "Namespace"
  metadata { name = "shop" }
  labels = { a = "b" }
}"#;
    check(&(labels.to_owned() + &world(&["shop"], &[("kubernetes_manifest.old", "shop")])));
}
