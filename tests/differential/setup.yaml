{apiVersion: v1, kind: Namespace, metadata: {name: mutants}}
---
# Quotas and limit ranges go here, where they hinder no other mutant.
{apiVersion: v1, kind: Namespace, metadata: {name: limited}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: queues.differential.example.com}
spec:
  group: differential.example.com
  scope: Namespaced
  names: {kind: Queue, plural: queues}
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
              required: [engine, partitions]
              properties:
                engine:
                  type: string
                  enum: [Disk, Memory]
                  x-kubernetes-validations: [{rule: self == oldSelf, message: the engine is fixed}]
                partitions: {type: integer, minimum: 1, maximum: 64}
                durable: {type: boolean, default: false}
                retention: {type: string, pattern: '^[0-9]+[hm]$'}
                port: {x-kubernetes-int-or-string: true}
                consumers:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: {type: string, maxLength: 20}
                      weight: {type: integer, default: 1}
                tags: {type: array, items: {type: string}}
                options: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: web, namespace: mutants}}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: mutants}, value: 5}
