#!/usr/bin/env bash
set -euo pipefail
kubectl create namespace refused
terraform init
terraform apply -auto-approve -var kind=Group
terraform apply -auto-approve || true
