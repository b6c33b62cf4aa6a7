#!/usr/bin/env bash
set -euo pipefail
kubectl apply -f - <<'YAML'
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: beacons.moment.example.com}
spec:
  group: moment.example.com
  scope: Cluster
  names: {kind: Beacon, plural: beacons}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          status: {type: object, properties: {phase: {type: string}}}
YAML
until kubectl api-resources --api-group moment.example.com -o name | grep -q beacons; do sleep 0.1; done
