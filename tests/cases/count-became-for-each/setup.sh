#!/usr/bin/env bash
set -euo pipefail
kubectl create namespace keyed-teams
mkdir before
cp -r team before/
cat >before/main.tf <<'HCL'
resource "kubernetes_service_account_v1" "bot" {
  count = 2
  metadata {
    name      = ["build", "deploy"][count.index]
    namespace = "keyed-teams"
  }
}
module "red" {
  source = "./team"
  name   = "red"
}
module "blue" {
  source = "./team"
  name   = "blue"
}
resource "kubectl_manifest" "kept" {
  yaml_body = "{apiVersion: v1, kind: Namespace, metadata: {name: keyed-kept}}"
}
HCL
terraform -chdir=before init
terraform -chdir=before apply -auto-approve
mv before/terraform.tfstate .
rm -r before
terraform init
