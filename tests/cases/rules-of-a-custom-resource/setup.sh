#!/usr/bin/env bash
set -euo pipefail
kubectl create namespace rules-db
kubectl apply -f - <<'YAML'
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: databases.rules-db.example.com}
spec:
  group: rules-db.example.com
  scope: Namespaced
  names: {kind: Database, plural: databases}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            x-kubernetes-validations:
            - {rule: "self.min <= self.max", message: "min exceeds max", fieldPath: .min}
            properties:
              engine:
                type: string
                x-kubernetes-validations: [{rule: "self == oldSelf", message: "the engine is fixed"}]
              disk:
                type: integer
                x-kubernetes-validations: [{rule: "self >= oldSelf", message: "disks only grow"}]
              min: {type: integer, default: 1}
              max: {type: integer, default: 3}
              tuning: {type: object, x-kubernetes-preserve-unknown-fields: true}
YAML
kubectl wait --for condition=Established crd/databases.rules-db.example.com
terraform init
terraform apply -auto-approve -var edited=false
kubectl -n rules-db patch database tuned --type merge --field-manager db-operator -p '{"spec":{"tuning":{"cache":"auto"}}}'
