#!/usr/bin/env bash
set -euo pipefail
kubectl create namespace ignoring
terraform init
terraform apply -auto-approve -var cpu=500m
kubectl -n ignoring annotate configmap by-key reloader=1
kubectl -n ignoring patch configmap body --patch '{"data": {"level": "debug"}}'
kubectl -n ignoring patch deployment web --type json \
  --patch '[{"op": "add", "path": "/spec/template/spec/containers/-", "value": {"name": "side", "image": "side:1"}}]'
