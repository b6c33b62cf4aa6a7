apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
data:
  login: {{ .Values.database.login | b64enc | quote }}
