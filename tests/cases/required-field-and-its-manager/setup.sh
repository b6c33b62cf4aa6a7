#!/usr/bin/env bash
set -euo pipefail
kubectl create namespace managers
terraform init
terraform apply -auto-approve -var 'schedule={schedule="@daily"}'
kubectl apply --server-side -f - <<'YAML'
{ apiVersion: batch/v1, kind: CronJob, metadata: { name: shared, namespace: managers }, spec: { schedule: "@daily" } }
YAML
