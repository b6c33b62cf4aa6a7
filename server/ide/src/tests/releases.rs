//! The editor features in a `helm_release`.

use super::Editor;
use crate::{chart_definition, hover};

const CHART: &str = r#"
#- chart/Chart.yaml
{name: shop, version: 1.0.0}
#- chart/values.yaml
# -- How many pods. See ![x](http://example.com/x.png)
replicaCount: 1
image:
  # The image's tag.
  tag: "1.0"
  pullPolicy: Always
debug: false
adminPassword: change-me
annotations:
  example.com/team: shop
resources: {}
#- chart/values.schema.json
{"properties": {"image": {"properties": {"pullPolicy": {"type": "string", "enum": ["Always", "Never"]}}}}}
#- chart/templates/pod.yaml
apiVersion: v1
kind: Pod
spec:
  priority: {{ .Values.undocumented }}
  containers:
    - resources: {{ toJson .Values.resources }}
"#;

fn editor(lines: &str, sections: &str) -> Editor {
    Editor::new(&format!(
        "resource \"helm_release\" \"shop\" {{\n  name = \"shop\"\n  chart = \"./chart\"\n  \
         {lines}\n}}{CHART}{sections}"
    ))
}

fn hover_text(editor: &Editor) -> String {
    hover(editor.context(), &editor.path, editor.offset).map(|at| at.markdown).unwrap_or_default()
}

#[test]
fn keys_and_values_are_completed_wherever_values_are_written() {
    let top_level = "adminPassword annotations debug image replicaCount resources undocumented";
    for (lines, sections, labels) in [
        ("values = [yamlencode({ $0 })]", "", top_level),
        ("values = [yamlencode({ image = { tag = 1, $0 } })]", "", "pullPolicy"),
        ("values = [yamlencode({ image = { pullPolicy = $0 } })]", "", "Always Never"),
        ("values = [yamlencode({ debug = $0 })]", "", "true false"),
        ("values = [yamlencode({ adminPassword = \"$0\" })]", "", ""),
        ("values = [yamlencode({ resources = { $0 } })]", "", "claims limits requests"),
        ("values = [<<-EOT\n    image:\n      t$0\n  EOT\n  ]", "", "pullPolicy tag"),
        ("values = [file(\"v.yaml\")]", "#- v.yaml\nimage:\n  pullPolicy: $0", "Always Never"),
        ("set = [{ name = \"image.$0\" }]", "", "image.pullPolicy image.tag"),
        ("set {\n name = \"annotations.e$0\"\n }", "", r"annotations.example\.com/team"),
        ("set = [{ name = \"debug\", value = \"$0\" }]", "", "true false"),
        ("count = 0\n  values = [yamlencode({ image = { $0 } })]", "", "pullPolicy tag"),
        ("timeout = $0", "", ""),
    ] {
        assert_eq!(editor(lines, sections).labels().join(" "), labels, "{lines}");
    }
}

#[test]
fn a_key_comes_with_its_default_its_comment_and_the_shape_of_its_value() {
    let items = editor("values = [yamlencode({ $0 })]", "").complete().items;
    let described = items.iter().map(|item| {
        format!("{:?} {:?} {:?}", item.snippet.as_ref().unwrap(), item.detail, item.documentation)
    });
    insta::assert_snapshot!(described.collect::<Vec<_>>().join("\n"));
}

#[test]
fn hover_shows_the_comment_the_default_and_the_deployed_value() {
    let live = "#- live
{kind: Release, name: shop, revision: 3, values: {replicaCount: 5, adminPassword: hunter2}}";
    let hovers = [
        "values = [yamlencode({ replica$0Count = 2 })]",
        "values = [yamlencode({ replica$0Count = 2 }), \"replicaCount: 4\"]",
        "set = [{ name = \"image.pull$0Policy\", value = \"Never\" }]",
        "values = [yamlencode({ admin$0Password = \"other\" })]",
        "values = [yamlencode({ resources = { lim$0its = {} } })]",
        "time$0out = 5",
    ]
    .map(|lines| format!("# {lines}\n{}\n", hover_text(&editor(lines, live))));
    insta::assert_snapshot!(hovers.join("\n"));
}

#[test]
fn a_value_leads_to_its_default_or_to_the_nearest_key_around_it() {
    for (lines, key) in [
        ("set = [{ name = \"image.t$0ag\", value = 1 }]", Some("tag")),
        ("values = [yamlencode({ resources = { lim$0its = {} } })]", Some("resources")),
        ("values = [yamlencode({ undocu$0mented = 1 })]", None),
    ] {
        let editor = editor(lines, "");
        let found = chart_definition(&editor.analysis, &editor.path, editor.offset);
        let text = found.map(|found| found.file.text()[found.range].to_owned());
        assert_eq!(text.as_deref(), key, "{lines}");
    }
}
