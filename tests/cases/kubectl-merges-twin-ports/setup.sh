#!/usr/bin/env bash
set -euo pipefail
kubectl create namespace twins
terraform init
terraform apply -auto-approve -var udp=false
