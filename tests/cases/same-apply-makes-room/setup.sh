#!/usr/bin/env bash
set -euo pipefail
kubectl create namespace room
terraform init
terraform apply -auto-approve -var applied=true

# No controller counts what is in use here.
quota() {
  kubectl -n room create quota "$1" --hard "$2=$3"
  kubectl -n room patch quota "$1" --subresource status --type merge \
    --patch "{\"status\": {\"hard\": {\"$2\": \"$3\"}, \"used\": {\"$2\": \"$4\"}}}"
}
quota maps configmaps 1 1
quota secrets secrets 0 0
quota memory limits.memory 1Gi 0

# A policy takes a moment to come into force.
for _ in $(seq 50); do
  kubectl -n room create serviceaccount probe --dry-run=server || exit 0
  sleep 0.2
done
exit 1
