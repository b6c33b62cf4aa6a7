# What something else installed, and the partial types add to.
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: default}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: installed, namespace: default, labels: {theirs: kept}}, data: {theirs: kept}}
---
{apiVersion: v1, kind: Secret, metadata: {name: installed, namespace: default}, stringData: {theirs: kept}}
---
{apiVersion: v1, kind: Node, metadata: {name: installed}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: installed, namespace: default}
spec:
  selector: {matchLabels: {app: installed}}
  template:
    metadata: {labels: {app: installed}, annotations: {theirs: kept}}
    spec:
      containers:
        - {name: sidecar, image: "sidecar:1"}
        - {name: main, image: "main:1", env: [{name: THEIRS, value: kept}]}
