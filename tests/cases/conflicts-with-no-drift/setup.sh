#!/usr/bin/env bash
set -euo pipefail
kubectl create namespace handover
kubectl -n handover create configmap imported --from-literal mode=old
kubectl -n handover create configmap labelled
kubectl -n handover label configmap labelled tier=gold
terraform init
terraform apply -auto-approve -var manager=Terraform -var mode=old \
  -target kubernetes_manifest.renamed -target kubernetes_manifest.imported -target kubernetes_manifest.relabelled
kubectl -n handover label configmap relabelled team=other --overwrite
