use super::{chart, yaml};
use crate::values::unread;

/// Gives the unread keys, each with the key that was probably meant.
fn find(chart_text: &str, values: &str) -> String {
    let keys = unread::find(&chart(chart_text), &yaml(values), true).into_iter();
    let described = keys.map(|key| match (key.nearest, key.elsewhere) {
        (Some(nearest), _) => format!("{}>{nearest}", key.path),
        (None, Some(elsewhere)) => format!("{}>{elsewhere}", key.path),
        (None, None) => key.path.to_string(),
    });
    described.collect::<Vec<_>>().join(" ")
}

fn in_template(template: &str, values: &str) -> String {
    find(&format!("#- templates/a.yaml\n{template}"), values)
}

#[test]
fn a_key_is_read_however_a_template_reaches_it() {
    for template in [
        "{{ .Values.db.port }}",
        "{{ if false }}{{ $.Values.db.port }}{{ end }}",
        "{{ with .Values.db }}{{ .port }}{{ end }}",
        "{{ $db := .Values.db | default dict }}{{ $db.port }}",
        r#"{{ index .Values "db" "port" }}"#,
        r#"{{ dig "db" "port" 1 .Values.AsMap }}"#,
        r#"{{ hasKey .Values.db "port" }}"#,
        r#"{{ range list "db" }}{{ (get $.Values .).port }}{{ end }}"#,
        r#"{{ define "p" }}{{ .db.port }}{{ end }}{{ include "p" (dict "db" .Values.db) }}"#,
        r#"{{ define "p" }}{{ (index . 1).port }}{{ index . 2 }}{{ end }}
           {{ include "p" (list . .Values.db "text") }}"#,
        "{{ (mergeOverwrite (dict) (deepCopy .Values.db)).port }}",
        "{{ (.Values.db | toYaml | fromYaml).port }}",
        "{{/* .Values.colour */}}{{ .Values.db.port }} {{ toYaml .Values | sha256sum }}",
    ] {
        let found = in_template(template, "db: {port: 1, prot: 2}\ncolour: red");
        assert_eq!(found, "colour db.prot>port", "{template}");
    }
}

#[test]
fn any_key_of_a_map_that_is_used_whole_is_read() {
    for template in [
        "{{ toYaml .Values.db }}",
        "{{ range $key, $value := .Values.db }}{{ $key }}={{ $value }}{{ end }}",
        "{{ index .Values.db .Release.Name }}",
        "{{ if .Values.db }}on{{ end }}",
        r#"{{ include "not.at.hand" .Values.db }}"#,
        r#"{{ tpl "{{ .x }}" .Values.db }}"#,
        "{{ toJson .Values }}",
        "{{ (index (rest (list 1 .Values.db)) 0) | toYaml }}",
    ] {
        assert_eq!(in_template(template, "db: {prot: 2}"), "", "{template}");
    }
}

#[test]
fn the_items_of_a_loop_are_checked() {
    let template = "{{ range .Values.hosts }}{{ .name }}{{ end }}";
    assert_eq!(in_template(template, "hosts: [{name: a}, {nmae: b}]"), "hosts[1].nmae>name");
}

#[test]
fn a_template_in_the_values_reads_other_values() {
    let values = "text: '{{ .Values.mine }}'\nmine: 1\ncolour: red";
    assert_eq!(in_template("{{ tpl .Values.text . }}", values), "colour");
    assert_eq!(in_template("{{ .Values.text }}", values), "colour mine");
}

#[test]
fn only_a_typo_counts_where_the_chart_cannot_be_followed() {
    let template = r#"{{ .Values.replicas }}{{ include "not.at.hand" . }}"#;
    assert_eq!(
        in_template(template, "replcas: 1\nmaxReplicas: 2\ncolour: red"),
        "replcas>replicas"
    );
}

#[test]
fn a_key_that_only_forces_an_upgrade_or_deletes_nothing_is_left_alone() {
    let values = "chartHash: abc\nx-anchors: {a: 1}\nnothing: null";
    assert_eq!(in_template("{{ .Values.replicas }}", values), "");
}

#[test]
fn a_key_at_the_wrong_level_is_shown_its_place() {
    assert_eq!(in_template("{{ .Values.image.tag }}", "tag: a"), "tag>image.tag");
}

#[test]
fn subcharts_count_under_their_aliases_with_their_conditions_and_globals() {
    let text = "#- Chart.yaml
name: shop
version: 1.0.0
dependencies:
  - {name: db, alias: orders, condition: orders.enabled, tags: [storage]}
  - {name: absent}
#- charts/db/Chart.yaml
{name: db, version: 1.0.0}
#- charts/db/templates/a.yaml
{{ .Values.size }} {{ .Values.global.zone }}";
    let right = "orders: {enabled: true, size: 1}\nglobal: {zone: a}\ntags: {storage: true}";
    assert_eq!(find(text, &format!("{right}\nabsent: {{any: 1}}")), "");
    assert_eq!(find(text, "orders: {sise: 1}\nordres: {}"), "orders.sise>size ordres>orders");
}

#[test]
fn a_typo_in_a_copy_into_a_built_in_object_is_found() {
    let template = "apiVersion: v1
kind: Pod
metadata:
  labels: {{- toYaml .Values.labels | nindent 4 }}
spec:
  containers:
    - name: web
      {{- with .Values.resources }}
      resources:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      env: {{ toJson .Values.env }}
{{- range .Values.extra }}
---
{{ toYaml . }}
{{- end }}";
    let values = "labels: {nmae: a}
resources: {limit: {}, requests: {cpu: 1}, fieldOfTheFuture: 1}
env: [{name: a, vlaue: b}]
extra: [{apiVersion: v1, kind: ConfigMap, dta: {}}, {apiVersion: a/v1, kind: B, sepc: {}}]";
    assert_eq!(
        in_template(template, values),
        "env[0].vlaue>value extra[0].dta>data resources.limit>limits"
    );
}

#[test]
fn templates_that_call_each_other_or_do_not_parse_end_with_no_finding() {
    let recursive = r#"{{ define "a" }}{{ include "a" (dict "x" . "y" .) }}{{ end }}
        {{ include "a" .Values.db }}"#;
    let deep = format!("{{{{ {} .Values.db {} }}}}", "(".repeat(10_000), ")".repeat(10_000));
    for template in [recursive, &deep, "{{ if .Values.db.port }}"] {
        assert_eq!(in_template(template, "db: {colour: red}"), "", "{template:.60}");
    }
}
