#!/usr/bin/env bash
set -euo pipefail
kubectl create namespace additions
terraform init
terraform apply -auto-approve
for name in typed manifest kubectl; do
  kubectl -n additions label deployment "$name" cost=ops
  kubectl -n additions set env "deployment/$name" DEBUG=1
  kubectl -n additions rollout restart "deployment/$name"
done
kubectl -n additions patch deployment manifest -p '{"spec":{"template":{"spec":{"containers":[{"name":"web","args":["-v"]}]}}}}'
