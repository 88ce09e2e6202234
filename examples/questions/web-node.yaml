# A template for the nodes that `stowage survive` adds. It has no zone, so its copies are dealt over the zones.
apiVersion: v1
kind: Node
metadata:
  name: web
  labels: {pool: web}
status:
  allocatable: {cpu: 8, memory: 32Gi, pods: 110}
