#!/usr/bin/env bash
set -euo pipefail
kubectl create namespace refused
terraform init
terraform apply -auto-approve -var kind=Group
terraform apply -auto-approve || true
kubectl -n refused patch service web --type json --patch '[{"op": "move", "from": "/spec/ports/0", "path": "/spec/ports/1"}]'
