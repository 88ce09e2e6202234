# docs/policy.md describes the fields. Unknown ones are kept, so that stowage names a misspelt field instead of the API
# server dropping it.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: queues.stowage.io
spec:
  group: stowage.io
  scope: Cluster
  names: {kind: Queue, plural: queues}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                parent: {type: string}
                share: {x-kubernetes-preserve-unknown-fields: true}
                quota: {type: object, x-kubernetes-preserve-unknown-fields: true}
                borrow: {type: boolean}
                reclaim: {type: boolean}
                nodeSelector: {type: object, x-kubernetes-preserve-unknown-fields: true}
                slotsPerNode: {type: integer, minimum: 0}
                subordinateTo: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                nodeOrder: {type: string, enum: [Score, RoundRobin]}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: queuepolicies.stowage.io
spec:
  group: stowage.io
  scope: Cluster
  names: {kind: QueuePolicy, plural: queuepolicies}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                poolSelector: {type: object, x-kubernetes-preserve-unknown-fields: true}
                units: {type: object, x-kubernetes-preserve-unknown-fields: true}
                maxReservations: {type: integer, minimum: 0, maximum: 10000}
                defaultRunSeconds: {type: integer, minimum: 1}
                now: {type: string, format: date-time}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: limitsets.stowage.io
spec:
  group: stowage.io
  scope: Cluster
  names: {kind: LimitSet, plural: limitsets}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                rules: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
