#!/usr/bin/env bash
set -euo pipefail
kubectl create namespace freed
mkdir earlier
sed 's/"entry"/"front"/' main.tf >earlier/main.tf
terraform -chdir=earlier init
terraform -chdir=earlier apply -auto-approve
mv earlier/terraform.tfstate .
rm -r earlier
