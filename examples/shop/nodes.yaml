# Six nodes in three zones. A real cluster's come from `kubectl get nodes -o yaml`.
apiVersion: v1
kind: NodeList
items:
  - metadata:
      name: web-a
      labels: {kubernetes.io/hostname: web-a, topology.kubernetes.io/zone: a}
    status:
      allocatable: {cpu: 4, memory: 16Gi, pods: 110}
  - metadata:
      name: web-b
      labels: {kubernetes.io/hostname: web-b, topology.kubernetes.io/zone: b}
    status:
      allocatable: {cpu: 4, memory: 16Gi, pods: 110}
  - metadata:
      name: web-c
      labels: {kubernetes.io/hostname: web-c, topology.kubernetes.io/zone: c}
    status:
      allocatable: {cpu: 4, memory: 16Gi, pods: 110}
  - metadata:
      name: large-a
      labels: {kubernetes.io/hostname: large-a, topology.kubernetes.io/zone: a}
    status:
      allocatable: {cpu: 16, memory: 64Gi, pods: 110}
  - metadata:
      name: large-b
      labels: {kubernetes.io/hostname: large-b, topology.kubernetes.io/zone: b}
    status:
      allocatable: {cpu: 16, memory: 64Gi, pods: 110}
  - metadata:
      name: gpu-c
      labels: {kubernetes.io/hostname: gpu-c, topology.kubernetes.io/zone: c}
    spec:
      taints: [{key: nvidia.com/gpu, effect: NoSchedule}]
    status:
      allocatable: {cpu: 32, memory: 128Gi, pods: 110, nvidia.com/gpu: 4}
