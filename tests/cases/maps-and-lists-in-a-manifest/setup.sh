#!/usr/bin/env bash
set -euo pipefail
kubectl create namespace collections
kubectl apply -f - <<'YAML'
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: apps.collections.example.com}
spec:
  group: collections.example.com
  scope: Namespaced
  names: {kind: App, plural: apps}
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
              properties:
                values: {type: object, x-kubernetes-preserve-unknown-fields: true}
                child: {type: object, x-kubernetes-preserve-unknown-fields: true, x-kubernetes-embedded-resource: true}
                config: {type: object, additionalProperties: {x-kubernetes-preserve-unknown-fields: true}}
                extra: {type: object, additionalProperties: true}
                pools:
                  type: object
                  additionalProperties:
                    type: object
                    properties:
                      zone: {type: string}
                      tls: {type: object, required: [name], properties: {name: {type: string}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: notes.collections.example.com}
spec:
  group: collections.example.com
  scope: Namespaced
  names: {kind: Note, plural: notes}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
YAML
kubectl wait --for condition=Established crd/apps.collections.example.com crd/notes.collections.example.com
