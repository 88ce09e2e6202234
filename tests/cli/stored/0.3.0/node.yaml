apiVersion: v1
kind: Node
metadata:
  name: medium
  labels: {topology.kubernetes.io/zone: a}
status:
  allocatable: {cpu: 8, memory: 32Gi, pods: 110}
