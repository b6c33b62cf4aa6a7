#!/usr/bin/env bash
set -euo pipefail
kubectl create namespace guarded
kubectl label namespace guarded pod-security.kubernetes.io/enforce=baseline
kubectl create namespace guarded-batch
kubectl apply -f - <<'YAML'
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: guarded-owner}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: guarded}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [configmaps]}]
  validations: [{expression: "has(object.metadata.labels)", message: "every ConfigMap needs an owner label"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: guarded-owner}
spec: {policyName: guarded-owner, validationActions: [Deny]}
YAML
while kubectl -n guarded create configmap probe --dry-run=server; do sleep 0.2; done
terraform init
