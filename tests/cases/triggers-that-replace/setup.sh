#!/usr/bin/env bash
set -euo pipefail
kubectl create namespace triggered
terraform init
terraform apply -auto-approve -var release=1
