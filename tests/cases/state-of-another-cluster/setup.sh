#!/usr/bin/env bash
set -euo pipefail
kubectl create namespace elsewhere
terraform init
terraform apply -auto-approve
# The same names with other UIDs are what another cluster would hold.
kubectl -n elsewhere delete configmap one two three
kubectl -n elsewhere create configmap one --from-literal a=other
