#!/usr/bin/env bash
set -euo pipefail
kubectl create namespace stale-games
terraform init
terraform apply -auto-approve -var strategy=RollingUpdate -var 'ports=["play"]'
