//! Completion of keys, values, names and paths.

use kubetf_kubernetes::Gvk;
use kubetf_kubernetes::snapshot::CollectionRef;

use super::{Editor, WIDGET_CRD};
use crate::CompletionKind;

/// The places where a Pod can be written. Each holds `POD` for HCL or `DOCUMENT` for YAML.
const PLACES: &[&str] = &[
    "resource \"kubernetes_manifest\" \"a\" {\n  manifest = POD\n}",
    "resource \"kubectl_manifest\" \"a\" {\n  yaml_body = yamlencode(POD)\n}",
    "locals {\n  pod = POD\n}\nresource \"kubernetes_manifest\" \"a\" {\n  \
     manifest = merge({}, local.pod)\n}",
    "resource \"kubectl_manifest\" \"a\" {\n  yaml_body = yamlencode(local.pod)\n}\n#- locals.tf\n\
     locals {\n  pod = POD\n}",
    "module \"m\" {\n  source = \"./m\"\n  pod = POD\n}\n#- m/main.tf\nvariable \"pod\" {}\n\
     resource \"kubernetes_manifest\" \"a\" {\n  manifest = var.pod\n}",
    "resource \"kubernetes_manifest\" \"a\" {\n  count = 0\n  manifest = POD\n}",
    "resource \"kubernetes_manifest\" \"a\" {\n  for_each = {}\n  manifest = false ? POD : null\n}",
    "resource \"kubernetes_manifest\" \"a\" {\n  manifest = one([for x in [] : POD if x.on])\n}",
    "resource \"kubectl_manifest\" \"a\" {\n  yaml_body = <<EOT\nDOCUMENT\nEOT\n}",
    "resource \"kubernetes_manifest\" \"a\" {\n  manifest = yamldecode(<<-EOT\nDOCUMENT\n  EOT\n  \
     )\n}",
    "resource \"kubernetes_manifest\" \"a\" {\n  manifest = yamldecode(file(\"pod.yaml\"))\n}\n\
     #- pod.yaml\nDOCUMENT",
    "variable \"x\" {}\nresource \"kubectl_manifest\" \"a\" {\n  \
     yaml_body = templatefile(\"pod.tftpl\", { x = var.x })\n}\n#- pod.tftpl\n# ${x}\nDOCUMENT",
];
const POD: &str = r#"{
    apiVersion = "v1"
    kind       = "Pod"
    metadata   = { name = "é", namespace = "shop" }
    spec = {
      volumes = [{ name = "cache" }]
      containers = [{
        name = "web"
        LINE
        args = []
      }]
    }
  }"#;
const DOCUMENT: &str = "apiVersion: v1\nkind: Pod\nmetadata: {name: é, namespace: shop}\nspec:\n  \
    volumes:\n  - name: cache\n  containers:\n  - name: web\n    LINE\n    args: []";

/// Checks the labels for a line of the Pod's container, in every place and with both line endings.
#[track_caller]
fn everywhere(hcl: &str, yaml: &str, check: impl Fn(&[String]) -> bool) {
    for place in PLACES {
        let text = place
            .replace("POD", &POD.replace("LINE", hcl))
            .replace("DOCUMENT", &DOCUMENT.replace("LINE", yaml));
        let windows: String = text
            .split("\n#- ")
            .map(|file| file.replacen('\n', "\0", 1).replace('\n', "\r\n").replace('\0', "\n"))
            .collect::<Vec<_>>()
            .join("\n#- ");
        for text in [text, windows] {
            let labels = Editor::new(&text).labels();
            assert!(check(&labels), "{text}\n{labels:?}");
        }
    }
}

fn manifest(body: &str) -> String {
    format!("resource \"kubernetes_manifest\" \"a\" {{\n  manifest = {{\n{body}\n  }}\n}}")
}

fn labels(text: &str) -> Vec<String> {
    Editor::new(text).labels()
}

/// The file after taking an item, with the snippet's tab stops left in.
fn accept(text: &str, label: &str) -> String {
    let editor = Editor::new(text);
    let completions = editor.complete();
    let item = completions
        .items
        .iter()
        .find(|item| item.label == label)
        .unwrap_or_else(|| panic!("no {label} in {text}"));
    let mut text = editor.text().to_owned();
    let indent = " ".repeat(kubetf_hcl::syntax::token::indent_at(&text, editor.offset));
    text.replace_range(
        completions.range.clone(),
        &item.snippet.as_ref().unwrap_or(&item.insert_text).replace('\n', &format!("\n{indent}")),
    );
    if let Some((offset, line)) = &item.additional_insert {
        text.insert_str(*offset, line);
    }
    text
}

#[test]
fn keys_come_needed_first_and_without_those_present() {
    for (hcl, yaml) in [
        ("$0", "$0"),
        ("ima$0", "ima$0"),
        ("\"ima$0", "\"ima$0"),
        ("im$0age = \"x\"", "im$0age: x"),
    ] {
        everywhere(hcl, yaml, |labels| {
            let has = |label: &str| labels.iter().any(|other| other == label);
            labels.first().is_some_and(|first| first == "image")
                && has("ports")
                && !has("name")
                && !has("args")
        });
    }
}

#[test]
fn keys_inside_brackets_that_are_not_closed_yet() {
    for (hcl, yaml) in [
        ("ports = [{ $0", "ports: [{ $0"),
        ("ports = [{\n cont$0", "ports:\n    - cont$0"),
        ("ports = [{ $0 }]", "ports:\n      $0"),
    ] {
        everywhere(hcl, yaml, |labels| {
            labels.first().is_some_and(|first| first == "containerPort")
        });
    }
}

#[test]
fn enum_values_on_half_typed_lines() {
    for (hcl, yaml) in
        [("$0", "$0"), ("\"$0", "\"$0"), ("\"Al$0\"", "'Al$0'"), ("Al$0 # note", "Al$0 # note")]
    {
        let (hcl, yaml) = (format!("imagePullPolicy = {hcl}"), format!("imagePullPolicy: {yaml}"));
        everywhere(&hcl, &yaml, |labels| labels == ["Always", "IfNotPresent", "Never"]);
    }
    everywhere("stdin = $0", "stdin: $0", |labels| labels == ["true", "false"]);
    everywhere("volumeMounts = [{ name = \"$0\" }]", "volumeMounts:\n    - name: $0", |labels| {
        labels == ["cache"]
    });
}

#[test]
fn other_lines_may_be_half_typed_too() {
    for (hcl, yaml) in [
        ("ima", "ima"),
        ("image = \"é", "image: \"é"),
        ("image\"a\"", "image:a"),
        ("ports = [{ name = \"a\" }, 1 1]", "ports: [{name: a}"),
        ("env = [{ na }]", "env:\n    - na\n      value: a"),
    ] {
        for lines in ["OTHER|imagePullPolicy: $0", "imagePullPolicy: $0|OTHER"] {
            let hcl = lines.replace(':', " =").replace('|', "\n        ").replace("OTHER", hcl);
            let yaml = lines.replace('|', "\n    ").replace("OTHER", yaml);
            everywhere(&hcl, &yaml, |labels| labels == ["Always", "IfNotPresent", "Never"]);
        }
    }
}

#[test]
fn nothing_in_expressions_comments_or_text() {
    for (hcl, yaml) in [
        ("# ima$0", "# ima$0"),
        ("image = var.$0", "image: a # $0"),
        ("image = \"${$0}\"", "image: |\n      ima$0"),
    ] {
        everywhere(hcl, yaml, <[String]>::is_empty);
    }
}

#[test]
fn nothing_outside_kubernetes_objects() {
    for text in [
        "resource \"aws_s3_bucket\" \"a\" {\n  tags = { apiVersion = \"v1\", kind = \"Pod\", \
         $0 }\n}",
        "locals {\n  unused = { $0 }\n}",
        "resource \"kubernetes_manifest\" \"a\" {\n  $0\n}",
        "resource \"kubernetes_pod_v1\" \"a\" {\n  spec {\n    $0\n  }\n}",
        "resource \"helm_release\" \"a\" {\n  values = [<<EOT\n$0\nEOT\n  ]\n}",
        "$0",
    ] {
        assert_eq!(labels(text), [""; 0], "{text}");
    }
}

#[test]
fn values_in_typed_resources() {
    let pod = |line: &str| {
        let secret = "resource \"kubernetes_secret_v1\" \"s\" {\n  metadata { name = \"db\" }\n  \
            data = { password = \"x\" }\n}";
        labels(&format!(
            "{secret}\nresource \"kubernetes_pod_v1\" \"a\" {{\n  metadata {{ name = \"a\" }}\n  \
             spec {{\n    container {{\n      {line}\n    }}\n  }}\n}}"
        ))
    };
    assert_eq!(pod("image_pull_policy = $0"), ["Always", "IfNotPresent", "Never"]);
    assert_eq!(pod("port {\n protocol = \"$0\n}"), ["TCP", "UDP"]);
    assert_eq!(
        pod("dynamic \"port\" {\n for_each = []\n content {\n protocol = \"$0\"\n}\n}"),
        ["TCP", "UDP"]
    );
    assert_eq!(pod("env_from {\n secret_ref {\n name = \"$0\"\n}\n}"), ["db"]);
    assert_eq!(
        pod("env {\n value_from {\n secret_key_ref {\n name = \"db\"\n key = \"$0\"\n}\n}\n}"),
        ["password"]
    );
}

#[test]
fn versions_and_kinds_narrow_each_other() {
    assert_eq!(
        labels(&manifest("kind = \"HorizontalPodAutoscaler\"\napiVersion = \"$0\"")),
        ["autoscaling/v2", "autoscaling/v1"]
    );
    assert_eq!(labels(&manifest("apiVersion = \"batch/v1\"\nkind = $0")), ["CronJob", "Job"]);
    assert!(
        labels(&(manifest("apiVersion = \"$0") + WIDGET_CRD)).contains(&"example.com/v1".into())
    );
    assert_eq!(
        labels(&manifest(
            "apiVersion = \"v1\"\nkind = \"Namespace\"\nmetadata = { name = \"a\" }\n$0"
        )),
        ["spec"]
    );
    assert!(
        !labels(&manifest("apiVersion = \"v1\"\nkind = \"Namespace\"\nmetadata = { $0 }"))
            .iter()
            .any(|key| key == "namespace" || key == "uid")
    );
    assert_eq!(labels(&manifest("$0"))[..3], ["apiVersion", "kind", "metadata"]);
}

#[test]
fn what_is_inserted() {
    let yaml = |text: &str| {
        format!(
            "resource \"kubectl_manifest\" \"a\" {{\n  yaml_body = <<-EOT\n    {}\n  EOT\n}}",
            text.replace('\n', "\n    ")
        )
    };
    let widget = "    apiVersion = \"example.com/v1\"\n    kind       = \"Widget\"";
    let cases = [
        ("resource \"kubernetes_manifest\" \"a\" {\n  manifest = $0\n}".into(), "Deployment"),
        (yaml("Dep$0"), "Deployment"),
        (manifest("    kind = \"Cron$0"), "CronJob"),
        (manifest(&format!("{widget}\n    $0")) + WIDGET_CRD, "Widget"),
        (manifest(&format!("{widget}\n    spec = {{\n      pa$0\n    }}")) + WIDGET_CRD, "parts"),
        (manifest(&format!("{widget}\n    spec = {{ mode = $0 }}")) + WIDGET_CRD, "${x}"),
        (yaml("apiVersion: example.com/v1\nkind: Widget\nspec:\n  mode: $0") + WIDGET_CRD, "On"),
        (yaml("apiVersion: v1\nkind: Pod\nspec:\n  containers:\n  - po$0"), "ports"),
        (yaml("apiVersion: v1\nkind: Pod\nspec:\n  containers:\n    $0"), "name"),
        (
            yaml("apiVersion: v1\nkind: PersistentVolumeClaim\nspec:\n  accessModes:\n  - Re$0"),
            "ReadWriteOnce",
        ),
    ];
    insta::assert_snapshot!(
        cases.map(|(text, label)| format!("-- {label}\n{}", accept(&text, label))).join("\n")
    );
}

#[test]
fn descriptions_stay_text() {
    let text =
        manifest("apiVersion = \"example.com/v1\"\nkind = \"Widget\"\nspec = { $0 }") + WIDGET_CRD;
    let size = Editor::new(&text).complete().items.remove(0);
    assert_eq!((size.kind, size.detail.as_str()), (CompletionKind::Key, "integer, required"));
    assert_eq!(
        size.documentation.unwrap(),
        "How big. !\\[x](http://example.com/x.png) \\<img src=x> \\`a\\` snake_case\n\\# Title"
    );
}

#[test]
fn names_come_from_the_configuration_and_then_the_cluster() {
    let others = r#"
resource "kubernetes_manifest" "secrets" {
  for_each = { here = "shop", elsewhere = "blog" }
  manifest = { apiVersion = "v1", kind = "Secret", metadata = { name = each.key, namespace = each.value } }
}
resource "kubernetes_manifest" "hidden" {
  manifest = { apiVersion = "v1", kind = "Secret", metadata = { name = sensitive("hidden"), namespace = "shop" } }
}
#- live
{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: shop}, data: {user: eA==}}"#;
    let pod = |line| {
        format!(
            "resource \"kubernetes_manifest\" \"a\" {{\n  manifest = {}\n}}{others}",
            POD.replace("LINE", line)
        )
    };
    let secrets = CollectionRef { gvk: Gvk::new("v1", "Secret"), namespace: Some("shop".into()) };
    let mut editor = Editor::new(&pod("envFrom = [{ secretRef = { name = \"$0\" } }]"));
    let early = editor.complete();
    assert!(early.is_incomplete && early.requests.unwrap().1.names.contains(&secrets));
    assert_eq!(editor.labels(), ["here"]);
    editor.observe(|snapshot| {
        _ = snapshot.names.insert(secrets.clone(), ["db".into(), "here".into()].into())
    });
    assert_eq!(
        (editor.labels(), editor.complete().is_incomplete),
        (vec!["here".into(), "db".into()], false)
    );
    assert_eq!(
        labels(&pod(
            "env = [{ name = \"A\", valueFrom = { secretKeyRef = { name = \"db\", key = \"$0\" } } \
             }]"
        )),
        ["user"]
    );
    let widget = manifest(
        "apiVersion = \"example.com/v1\"\nkind = \"Widget\"\nmetadata = { namespace = \"blog\" }\n\
         spec = { secretName = $0 }",
    );
    assert_eq!(labels(&format!("{widget}{others}{WIDGET_CRD}")), ["elsewhere"]);
    let namespace =
        "\nresource \"kubernetes_namespace_v1\" \"n\" {\n  metadata { name = \"shop\" }\n}";
    assert_eq!(labels(&(manifest("metadata = { namespace = \"$0\" }") + namespace)), ["shop"]);
}

#[test]
fn paths_are_spelt_as_the_provider_matches_them() {
    let service = |argument: &str| {
        let object = "{ apiVersion = \"v1\", kind = \"Service\", metadata = { name = \"a\", \
            annotations = { \"a.b/c\" = \"d\" } }, spec = { ports = [{ port = 80 }] } }";
        format!(
            "resource \"kubernetes_manifest\" \"a\" {{\n  manifest = {object}\n  {argument}\n}}"
        )
    };
    let has = |labels: &[String], path: &str| labels.iter().any(|label| label == path);
    let wait = service("wait {\n    fields = {\n      \"$0\"\n    }\n  }");
    let paths = labels(&wait);
    assert!(
        paths[0].starts_with("status.")
            && has(&paths, "status.loadBalancer.ingress[0].ip")
            && !has(&paths, "spec.ports")
    );
    assert!(
        accept(&wait, "metadata.annotations[\"a.b/c\"]")
            .contains(r#""metadata.annotations[\"a.b/c\"]""#)
    );
    let paths = labels(&service("computed_fields = [\"metadata.labels\", $0]"));
    assert!(has(&paths, "spec.ports[0].nodePort") && has(&paths, "metadata.annotations"));
    assert!(!paths.iter().any(|path| path.contains('"') || path.starts_with("status")));
    assert!(has(
        &labels(&service("computed_fields = [\"spec.sessionAffinityConfig.$0")),
        "spec.sessionAffinityConfig.clientIP"
    ));
    assert_eq!(
        labels(&service("wait {\n condition {\n status = $0\n}\n}")),
        ["True", "False", "Unknown"]
    );
}
