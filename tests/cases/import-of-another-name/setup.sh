#!/usr/bin/env bash
set -euo pipefail
kubectl create namespace misnamed
terraform init
kubectl -n misnamed apply -f - <<'YAML'
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-postgres-0}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
YAML
terraform apply -auto-approve -target terraform_data.none
