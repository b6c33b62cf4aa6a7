#!/usr/bin/env bash
set -euo pipefail
kubectl create namespace classless
terraform init
