#!/usr/bin/env bash
set -euo pipefail
kubectl create namespace nulls
terraform init
