#!/usr/bin/env bash
set -euo pipefail
kubectl create namespace minimal
kubectl -n minimal create serviceaccount default
terraform init
terraform apply -auto-approve
terraform plan -detailed-exitcode
