#!/usr/bin/env bash
set -euo pipefail
kubectl create namespace patches
terraform init
terraform apply -auto-approve -var applied=true
kubectl -n patches patch rolebinding revoked --type json -p '[{"op":"remove","path":"/subjects"}]'
