#!/usr/bin/env bash
set -euo pipefail
kubectl create namespace growth
kubectl apply -f - <<'YAML'
apiVersion: v1
kind: PersistentVolume
metadata: {name: growing}
spec: {storageClassName: growing, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /disk}}
YAML
terraform init
terraform apply -auto-approve -var grown=false
kubectl -n growth patch pvc data --patch '{"spec": {"volumeName": "growing"}}'
kubectl -n growth patch pvc data --subresource status --patch '{"status": {"phase": "Bound", "capacity": {"storage": "1Gi"}}}'
