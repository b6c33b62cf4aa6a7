#!/usr/bin/env bash
set -euo pipefail
kubectl create namespace lifted
kubectl -n lifted create service nodeport by-hand --tcp 80 --node-port 30062
terraform init
terraform apply -auto-approve -var applied=true
kubectl wait --for condition=Established crd/lamps.lifted.example.com
