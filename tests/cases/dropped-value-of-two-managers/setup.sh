#!/usr/bin/env bash
set -euo pipefail
kubectl create namespace two-managers
kubectl --namespace two-managers create configmap partial
terraform init
terraform apply -auto-approve -var before=true
kubectl --namespace two-managers apply --server-side --validate=false -f - <<'YAML'
apiVersion: v1
kind: List
items:
  - { apiVersion: apps/v1, kind: Deployment, metadata: { name: property }, spec: { replicas: 3 } }
  - { apiVersion: v1, kind: ConfigMap, metadata: { name: label, labels: { b: "2" } } }
  - { apiVersion: v1, kind: ConfigMap, metadata: { name: map }, data: { b: "2" } }
  - { apiVersion: v1, kind: ConfigMap, metadata: { name: key }, data: { b: "2" } }
  - { apiVersion: v1, kind: ConfigMap, metadata: { name: partial }, data: { b: "2" } }
  - { apiVersion: v1, kind: Service, metadata: { name: item }, spec: { ports: [{ name: b, port: 81 }] } }
  - { apiVersion: v1, kind: Service, metadata: { name: kubectl-item }, spec: { ports: [{ name: b, port: 81 }] } }
YAML
kubectl --namespace two-managers patch podtemplate edited \
  --patch '{"template": {"spec": {"containers": [{"name": "web", "env": [{"name": "b", "value": "3"}]}]}}}'
