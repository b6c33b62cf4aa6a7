//! Hover, hints and lenses.

use std::ops::Range;

use kubetf_hcl::syntax::token::line_start;
use kubetf_kubernetes::snapshot::WarningEvent;

use super::{Editor, WIDGET_CRD};
use crate::IdeContext;

const SHOP: &str = r#"
variable "unset" {}
locals {
  name = "web"
  spec = { replicas = 2, paused = var.unset }
}
resource "kubernetes_manifest" "web" {
  manifest = {
    apiVersion = "apps/v1"
    kind       = "Deployment"
    metadata   = { name = "${local.name}-app", namespace = "shop" }
    spec = merge(local.spec, {
      template = { spec = { containers = [{ name = "web", image = "web:1", args = [sensitive("hunter2"), "-v"] }] } }
    })
  }
}
resource "kubernetes_service_v1" "web" {
  for_each = toset(["a", "b"])
  metadata {
    name      = each.key
    namespace = "shop"
  }
  spec {
    port { port = 80 }
    port {
      port     = 53
      protocol = "UDP"
    }
  }
}
resource "kubectl_manifest" "secret" {
  yaml_body = templatefile("secret.yaml", { name = local.name })
}
#- secret.yaml
apiVersion: v1
kind: Secret
metadata:
  name: "${name}"
  namespace: shop
type: Opaque
stringData:
  password: hunter2
#- live
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web-app
  namespace: shop
  managedFields:
    - {manager: "kube`ctl", operation: Update, subresource: scale, time: "2025-01-02T03:04:05Z", fieldsV1: {"f:spec": {"f:replicas": {}}}}
spec:
  replicas: 5
  template: {spec: {containers: [{name: proxy, image: "proxy:1"}, {name: web, image: "web:1", args: [-q, hunter2]}]}}
status: {replicas: 5, updatedReplicas: 5, readyReplicas: 1, availableReplicas: 1}
---
{apiVersion: v1, kind: Secret, metadata: {name: web, namespace: shop}, type: Opaque, data: {password: aHVudGVyMw==}}
"#;

/// With the cursor just inside the first place where `needle` is.
fn editor_on(text: &str, needle: &str) -> Editor {
    Editor::new(&text.replacen(needle, &format!("{}$0{}", &needle[..1], &needle[1..]), 1))
}

fn hover(editor: &Editor) -> String {
    match crate::hover(editor.context(), &editor.path, editor.offset) {
        Some(hover) => format!("-- {}\n{}\n", &editor.text()[hover.range], hover.markdown),
        None => "-- nothing\n".into(),
    }
}

#[test]
fn hover_on_fields() {
    let needles = [
        "replicas = 2",
        "paused",
        "name = \"${",
        "image",
        "kind  ",
        "protocol",
        "port {\n",
        "type: Opaque",
        "password",
        "name: \"${",
        "variable",
    ];
    insta::assert_snapshot!(needles.map(|needle| hover(&editor_on(SHOP, needle))).join("\n"));
}

#[test]
fn hover_on_a_custom_resource() {
    let widget = "resource \"kubectl_manifest\" \"w\" {\n  yaml_body = <<EOT\n\
        apiVersion: example.com/v1\nkind: Widget\nspec: {size: 2, mode: \"On\", parts: [{id: a}]}\n\
        EOT\n}";
    insta::assert_snapshot!(
        ["size", "mode", "id:"]
            .map(|needle| hover(&editor_on(&format!("{widget}{WIDGET_CRD}"), needle)))
            .join("\n")
    );
}

#[test]
fn hover_on_resources() {
    let mut deployment = editor_on(SHOP, "resource");
    let target = deployment
        .analysis
        .objects
        .iter()
        .find(|object| object.label().contains("web-app"))
        .unwrap()
        .object_ref
        .clone()
        .unwrap();
    let event = WarningEvent {
        reason: "Failed".into(),
        message: "[bad](x) argument\nhunter2".into(),
        time: "2025-01-02T03:04:05Z".into(),
    };
    deployment
        .observe(|snapshot| _ = snapshot.events.insert(target.clone(), [event.clone()].into()));
    let offline = editor_on(SHOP.split("#- live").next().unwrap(), "resource");
    insta::assert_snapshot!(
        [deployment, editor_on(SHOP, "\"kubernetes_service_v1"), offline]
            .map(|editor| hover(&editor))
            .join("\n")
    );
}

#[test]
fn no_place_shows_a_secret() {
    let editor = Editor::new(SHOP);
    for path in editor.context().sources().paths() {
        let length = editor.context().sources().source(path).unwrap().text.len();
        let hovers: Vec<_> =
            (0..length).filter_map(|offset| crate::hover(editor.context(), path, offset)).collect();
        let shown = format!(
            "{hovers:?} {:?} {:?}",
            crate::hints(editor.context(), path, 0..length, true),
            crate::lenses(editor.context(), path, "shop")
        );
        assert!(
            shown.contains("(sensitive)")
                && !shown.contains("hunter")
                && !shown.contains("aHVudGVy"),
            "{shown}"
        );
    }
}

/// The lines that have hints, with the hints in them.
fn hinted(editor: &Editor, with_live: bool) -> String {
    let mut text = editor.text().to_owned();
    for hint in crate::hints(editor.context(), &editor.path, 0..text.len(), with_live).iter().rev()
    {
        text.insert_str(hint.offset, &format!("«{}»", hint.label));
    }
    text.lines()
        .filter(|line| line.contains('«'))
        .map(|line| format!("{}\n", line.trim()))
        .collect()
}

#[test]
fn hints_show_computed_names_and_live_values_that_differ() {
    let (main, template) = (Editor::new(SHOP), editor_on(SHOP, "stringData"));
    insta::assert_snapshot!(
        [hinted(&main, true), hinted(&main, false), hinted(&template, true)].join("\n")
    );
}

#[test]
fn lenses_say_how_each_resource_stands() {
    let shown = |context: IdeContext, editor: &Editor| {
        let header =
            |range: Range<usize>| &editor.text()[line_start(editor.text(), range.start)..range.end];
        let line = |lens: crate::Lens| match lens.action {
            crate::LensAction::Plan(Some(target)) => {
                format!("{} | Plan {target}\n", header(lens.range))
            }
            _ => format!("{} | {}\n", header(lens.range), lens.title),
        };
        crate::lenses(context, &editor.path, "shop").into_iter().map(line).collect::<String>()
    };
    let (bound, offline) = (Editor::new(SHOP), Editor::new(SHOP.split("#- live").next().unwrap()));
    let planned = IdeContext {
        planned_action: &|address| {
            Some(if address.name == "web" { "replace" } else { "no change" })
        },
        ..bound.context()
    };
    insta::assert_snapshot!(
        [
            shown(bound.context(), &bound),
            shown(planned, &bound),
            shown(offline.context(), &offline)
        ]
        .join("\n")
    );
}
