use kubetf_kubernetes::FieldPath;

use super::{chart, yaml};
use crate::manifest::ManifestObject;
use crate::trace::{Trace, may_replace_objects};

const CHART: &str = r#"#- templates/_helpers.tpl
{{- define "image" }}{{ .repository }}:{{ .tag }}{{ end }}
#- templates/web.yaml
apiVersion: v1
kind: Pod
metadata:
  name: web
  annotations:
    restart: {{ randAlphaNum 5 }}
spec:
  containers:
    - name: web
      image: {{ include "image" .Values.image }}
      resources: {{- toYaml .Values.resources | nindent 8 }}
      env:
        - name: A
          value: {{ .Values.a }}
        - name: B
          value: {{ .Values.b }}
{{- if .Values.uploads.enabled }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ .Values.uploads.name }}
{{- end }}"#;

#[test]
fn a_field_is_traced_to_the_value_that_sets_it() {
    let chart = chart(CHART);
    let values = yaml("{image: {tag: '2'}, resources: {limits: {cpu: 1}}, a: same, b: same}");
    let body = yaml(
        "{apiVersion: v1, kind: Pod, metadata: {name: web, annotations: {restart: x}},
          spec: {containers: [{name: web, image: 'shop:2', resources: {limits: {cpu: 1}},
          env: [{name: A, value: same}, {name: B, value: same}]}]}}",
    );
    let pod = ManifestObject::new("shop/templates/web.yaml", body);
    let trace = Trace::new(&chart, &pod);

    let container = FieldPath::from_dotted("spec.containers").index(0);
    for (field, value) in [
        (container.key("image"), Some("image.tag")),
        (container.key("resources").key("limits").key("cpu"), Some("resources.limits.cpu")),
        (container.key("env").index(1).key("value"), Some("b")),
        (container.key("name"), None),
    ] {
        let sources = trace.field(&field).sources(&values, pod.body.at(&field));
        let first = sources.first().map(|source| source.path.to_string());
        assert_eq!(first.as_deref(), value, "{field}");
    }
    assert!(trace.inputs_at(&FieldPath::from_dotted("metadata.annotations.restart")).random);
    assert!(!trace.inputs_at(&container.key("image")).is_volatile());
}

#[test]
fn only_a_value_that_decides_on_a_claim_may_replace_objects() {
    let chart = chart(CHART);
    for (value, may_replace) in
        [("uploads.enabled", true), ("uploads.name", true), ("image.tag", false), ("a", false)]
    {
        assert_eq!(
            may_replace_objects(&chart, &FieldPath::from_dotted(value), None),
            may_replace,
            "{value}"
        );
    }
}

#[test]
fn a_value_that_can_only_add_a_claim_replaces_nothing() {
    let path = FieldPath::from_dotted("uploads.enabled");
    assert!(!may_replace_objects(&chart(CHART), &path, Some(&[])));
}
