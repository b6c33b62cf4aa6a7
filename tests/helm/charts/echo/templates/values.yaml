apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  json: {{ toJson .Values | quote }}
  # JSON does not tell an integer from a float, which a template prints differently.
  printed: {{ printf "%v" .Values | quote }}
